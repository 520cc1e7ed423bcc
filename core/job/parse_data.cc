#include "core/job/parse_data.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/job/keys.h"
#include "core/job/parse_numbers.h"
#include "core/job/parse_structs.h"
#include "core/job/wording.h"

namespace warpcheck {
namespace {

constexpr std::array<double, 3> kSpecialValues = {NAN, INFINITY, -INFINITY};
constexpr int kAlignOfReturned = 256;  // there is no offset to draw

Scalar parse_scalar(const Node& node, const Scope& scope) {
  if (node.kind != Node::Kind::kTable) node.fail_expecting(R"(a table such as { type = "f32", values = [1.0] })");
  node.allow_only(keys_of(JobTable::kScalar));
  Scalar scalar{.name = node.key, .type = scope.type(node.at("type")), .location = node.location};
  const std::vector<ElementType> types = scope.types_of(scalar.type);
  if (const Node* values = node.find("values")) {
    if (node.find("range") != nullptr) node.fail("give 'values' or 'range', not both");
    if (values->items().empty()) values->fail("the list is empty");
    for (const Node& item : values->items()) scalar.values.push_back(parse_value(item, types, scope));
  }
  if (const Node* range = node.find("range")) scalar.range = parse_range(*range, types, scope);
  for (const Node& item : node.items_of("labels")) scalar.labels.push_back(item.as_string());
  if (!scalar.labels.empty() && scalar.labels.size() != scalar.values.size())
    node.at("labels").fail("expected one for each of 'values'");
  return scalar;
}

int parse_align(const Node& table, int fallback) {
  const Node* node = table.find("align");
  return node == nullptr ? fallback : parse_alignment(*node);
}

void parse_layout(const Node& node, const Scope& scope, Tensor& tensor) {
  const Node& shape = node.at("shape");
  if (shape.items().size() > kMaxRank) shape.fail(fmt::format("a tensor has at most {} axes", kMaxRank));
  for (const Node& item : shape.items()) {
    tensor.shape.push_back(scope.expression(item));
    if (constant_value(tensor.shape.back()).value_or(0) < 0) item.fail("an extent cannot be negative");
  }
  const Node* strides = node.find("strides");
  if (strides == nullptr) return;
  if (strides->items().size() != tensor.shape.size()) {
    strides->fail(fmt::format("expected one stride for each axis of the shape, which has {}, but found {}",
                              tensor.shape.size(), strides->items().size()));
  }
  for (const Node& item : strides->items()) tensor.strides.push_back(scope.expression(item));
}

// An absent tensor has no elements, so a reference cannot use it by mistake.
void parse_presence(const Node& node, const Scope& scope, Tensor& tensor) {
  const Node* when = node.find("when");
  if (when == nullptr) return;
  const std::string condition(scope.expression(*when, when->as_string()).text());
  // The expression is also pasted into `call` as C++, where functions such as min and max follow other rules.
  if (condition.find_first_of(",\n") != std::string::npos)
    when->fail("this must be on one line, without min, max or cdiv");
  if (tensor.shape.empty()) when->fail("an optional tensor needs an axis; write shape = [1]");
  tensor.optional = true;
  tensor.shape[0] = scope.expression(*when, fmt::format("({}) ? ({}) : 0", condition, tensor.shape[0].text()));
}

double parse_special(const Node& node, std::span<const ElementType> types, const Scope& scope) {
  if (node.kind == Node::Kind::kInteger) {
    if (std::ranges::any_of(types, is_floating)) node.fail("only a tensor of integers can have an integer among these");
    const Number number = parse_value(node, types, scope);
    if (std::abs(number.floating) >= 0x1p53) node.fail("an integer among these must be within ±2^53");
    return number.floating;
  }
  const bool bare = node.kind == Node::Kind::kFloat && !std::isfinite(node.floating);
  const double value = bare ? node.floating : kSpecialValues[node.as_one_of(kSpecialNames)];
  for (const ElementType type : types) {
    if (!holds_float(type, value)) node.fail(fmt::format("{} has no {}", name_of(type), value));
  }
  return value;
}

void parse_contents(const Node& node, const Scope& scope, Tensor& tensor) {
  const std::vector<ElementType> types = scope.types_of(tensor.type);
  if (const Node* range = node.find("range")) tensor.range = parse_range(*range, types, scope);
  for (const Node& item : node.items_of("specials")) tensor.specials.push_back(parse_special(item, types, scope));
  if (const Node* order = node.find("order")) {
    tensor.order = order->as_one_of(kOrders) == 0 ? Order::kSorted : Order::kDistinct;
  }
}

void parse_role(const Node& node, const Build& build, Tensor& tensor) {
  if (const Node* role = node.find("role")) tensor.role = static_cast<Role>(role->as_one_of(kRoles));
  if (node.flag("partial") && tensor.role == Role::kIn)
    node.at("partial").fail(R"(this needs role = "out" or "inout")");
  if (node.flag("returned") && tensor.role != Role::kOut) node.at("returned").fail(R"(this needs role = "out")");
  tensor.partial = node.flag("partial");
  tensor.returned = node.flag("returned");
  if (tensor.returned && !build.torch) node.at("returned").fail("this needs torch = true in [build]");
  if (tensor.returned) tensor.align = kAlignOfReturned;
}

void parse_sharing(const Node& node, std::span<const Tensor> tensors, Tensor& tensor) {
  const Node* alias = node.find("alias");
  const Node* overlap = node.find("overlap");
  if (alias == nullptr && overlap == nullptr) return;
  if (alias != nullptr && overlap != nullptr) overlap->fail("give 'alias' or 'overlap', which includes it, not both");
  const Node& partner = alias != nullptr ? *alias : *overlap;
  if (tensor.role == Role::kIn) partner.fail(R"(this belongs on the output, which has role = "out" or "inout")");
  const auto found = std::ranges::find(tensors, partner.as_string(), &Tensor::name);
  if (found == tensors.end()) {
    std::vector<std::string_view> inputs;
    for (const Tensor& other : tensors) {
      if (other.role == Role::kIn) inputs.emplace_back(other.name);
    }
    partner.fail("unknown tensor " + in_quotes(partner.text) + suggestion(partner.text, inputs));
  }
  if (found->role != Role::kIn) partner.fail(fmt::format(R"('{}' is not a tensor with role = "in")", found->name));
  if (tensor.within || found->within) partner.fail("a view has its place already, by 'within'");
  if (tensor.struct_type != found->struct_type) partner.fail("structs can share memory only with the same structs");
  if (overlap != nullptr && !tensor.struct_type.empty()) partner.fail("structs can have 'alias', but not 'overlap'");
  tensor.shares_with = static_cast<int>(found - tensors.begin());
  tensor.may_overlap = overlap != nullptr;
}

void parse_view(const Node& node, const Scope& scope, std::span<const Tensor> earlier, Tensor& tensor) {
  const Node* within = node.find("within");
  if (within == nullptr) {
    if (const Node* offset = node.find("offset"))
      offset->fail("this needs 'within', to name the tensor it counts from");
    return;
  }
  const auto found = std::ranges::find(earlier, within->as_string(), &Tensor::name);
  if (found == earlier.end()) within->fail(in_quotes(within->text) + " is not a tensor above this one");
  if (found->within)
    within->fail(fmt::format("'{}' is a view itself; count from the tensor that it is within", found->name));
  tensor.within = static_cast<int>(found - earlier.begin());
  tensor.offset = scope.expression(node.at("offset"));
}

// Adds an array of structs: one tensor for their bytes, and a view for each field.
void add_structs(const Node& node, const StructType& type, const Scope& scope, Tensor structs,
                 std::vector<Tensor>& tensors) {
  for (const std::string_view key : {"range", "specials", "order"}) {
    if (const Node* stray = node.find(key)) stray->fail("this belongs on a field, in [structs]");
  }
  if (structs.within) node.at("within").fail("a tensor of structs cannot be a view");
  const int index = static_cast<int>(tensors.size());
  tensors.emplace_back();
  for (const StructType::Field& field : type.fields) {
    tensors.push_back(field_view(structs, index, type, field, scope));
    if (field.node->kind == Node::Kind::kTable) parse_contents(*field.node, scope, tensors.back());
  }
  turn_into_bytes(structs, type, node, scope);
  tensors[index] = std::move(structs);
}

}  // namespace

std::vector<Scalar> parse_scalars(const Node& root, const Scope& scope) {
  std::vector<Scalar> scalars;
  for (const Node& entry : root.entries_of("scalars")) scalars.push_back(parse_scalar(entry, scope));
  return scalars;
}

std::vector<Tensor> parse_tensors(const Node& root, const Scope& scope, const Build& build) {
  const int job_align = parse_align(root, 0);
  const std::span<const Node> entries = root.entries_of("tensors");
  const std::vector<StructType> structs = parse_structs(root, scope);
  std::vector<Tensor> tensors;
  for (const Node& node : entries) {
    node.allow_only(keys_of(JobTable::kTensor));
    const auto struct_type = std::ranges::find(structs, node.at("type").as_string(), &StructType::name);
    // A view's address follows from that of another tensor.
    Tensor tensor{.name = node.key,
                  .align = parse_align(node, node.find("within") == nullptr ? job_align : 0),
                  .location = node.location};
    if (struct_type == structs.end()) tensor.type = scope.type(node.at("type"));
    parse_layout(node, scope, tensor);
    tensor.strided = node.flag("strided");
    if (tensor.strided && root.find("python") == nullptr)
      node.at("strided").fail("only a Python function can take any view; give 'strides' here");
    parse_presence(node, scope, tensor);
    parse_role(node, build, tensor);
    parse_view(node, scope, tensors, tensor);
    if (struct_type == structs.end()) {
      parse_contents(node, scope, tensor);
      tensors.push_back(std::move(tensor));
    } else {
      add_structs(node, *struct_type, scope, std::move(tensor), tensors);
    }
    if (tensors.size() > kMaxNames)
      node.fail(fmt::format("each field counts too, toward at most {} tensors", kMaxNames));
  }
  for (const Node& node : entries) parse_sharing(node, tensors, *std::ranges::find(tensors, node.key, &Tensor::name));
  return tensors;
}

std::string nulls_for_absent_tensors(const Node& root) {
  std::string text;
  for (const Node& tensor : root.entries_of("tensors")) {
    if (const Node* when = tensor.find("when")) text += fmt::format("if (!({})) {} = {{}}; ", when->text, tensor.key);
  }
  return text;
}

}  // namespace warpcheck
