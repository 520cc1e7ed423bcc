#include "client/reproduce/case_source.h"

#include <fmt/format.h>

#include <array>
#include <cmath>

#include "client/reproduce/value_lists.h"
#include "core/case/batch_items.h"
#include "core/case/image.h"
#include "core/case/names.h"
#include "core/case/tiling.h"
#include "core/case/values.h"

namespace warpcheck {
namespace {

std::string type_constant(ElementType type) {
  std::string name(name_of(type));
  for (char& c : name) c = static_cast<char>(std::toupper(c));
  return type == ElementType::kBool ? "Type::kBool" : "Type::k" + name;
}

std::string double_literal(double value) {
  if (std::isnan(value)) return "NAN";
  if (std::isinf(value)) return value > 0 ? "INFINITY" : "-INFINITY";
  return value == 0 && std::signbit(value) ? "-0.0" : fmt::format("{}", value);
}

std::string buffer_source(const FailingCase& failure, int index) {
  constexpr std::array kPlacings = {"", ", .placing = kUnmappedAfter", ", .placing = kUnmappedBefore"};
  const BufferLayout& buffer = failure.layout.buffers[index];
  const ElementType type = failure.layout.tensors[buffer.owner].type;
  int align = 1;
  std::vector<std::string> names;
  for (int i = 0; i < std::ssize(failure.job.tensors); ++i) {
    if (failure.layout.tensors[i].buffer != index) continue;
    align = std::max(align, align_of(failure.job, failure.variant, i));
    names.push_back(failure.job.tensors[i].name);
  }
  const int64_t before = buffer.data_at - buffer.image_at;
  return fmt::format(
      "    {{.before = {}, .bytes = {}, .after = {}, .align = {}, .type = {}, .poison = {:#x}{}}},  // {}\n", before,
      buffer.data_bytes, buffer.image_bytes - before - buffer.data_bytes, align, type_constant(type),
      static_cast<uint64_t>(poison_of(failure.job, buffer.owner, failure.test_case.poison, type)),
      kPlacings[static_cast<size_t>(buffer.guard)], fmt::join(names, " and "));
}

Domain domain_of(const FailingCase& failure, int tensor) {
  return Domain::of(failure.layout.tensors[tensor].type, failure.job.tensors[tensor].range,
                    symbol_values(failure.variant, failure.test_case.dims));
}

std::string recipe_source(const FailingCase& failure, int index) {
  constexpr std::array kOrders = {"any", "sorted", "distinct"};
  const Tensor& tensor = failure.job.tensors[index];
  const Fill& fill = failure.test_case.tensors[index].fill;
  const Domain domain = domain_of(failure, index);
  const BufferLayout& buffer = failure.layout.buffers[failure.layout.tensors[index].buffer];
  const bool periodic =
      is_tiled(failure.job, failure.test_case, failure.layout) && Tiling::of(buffer.image_bytes).repeats > 0;
  std::vector<std::string> specials;
  std::ranges::transform(tensor.specials, std::back_inserter(specials), double_literal);
  return fmt::format(
      "{{.pattern = \"{}\", .seed = {:#x}, .centre = {}, .spread = {},\n                .low = \"{}\", .high = \"{}\", "
      ".order = \"{}\", .sprinkle = \"{}\", .specials = {{{}}}{}}}",
      name_of(fill.pattern), fill.seed, double_literal(fill.centre), double_literal(fill.spread),
      entry_for(domain.type, from_ordinal(domain.type, domain.lowest)),
      entry_for(domain.type, from_ordinal(domain.type, domain.highest)), kOrders[static_cast<size_t>(tensor.order)],
      name_of(fill.sprinkle), fmt::join(specials, ", "),
      periodic ? fmt::format(", .period = {}", kPeriodBytes / size_of(domain.type)) : "");
}

std::string tensor_source(const FailingCase& failure, const TensorLists* lists, int index) {
  constexpr std::array kRoles = {"kIn", "kOut", "kInOut"};
  const Tensor& tensor = failure.job.tensors[index];
  const TensorLayout& placed = failure.layout.tensors[index];
  const Shape& shape = placed.shape;
  std::string text =
      fmt::format("    {{.name = \"{}\", .type = {}, .role = {}, .shape = {{{}}}, .strides = {{{}}}, .buffer = {}",
                  tensor.name, type_constant(placed.type), kRoles[static_cast<size_t>(tensor.role)],
                  fmt::join(std::span(shape.extents).first(shape.rank), ", "),
                  fmt::join(std::span(shape.strides).first(shape.rank), ", "), placed.buffer);
  // CUDA 12.0 rejects designated initialisers that skip a member of such a struct.
  text += fmt::format(", .at = {}", placed.at - failure.layout.buffers[placed.buffer].data_at);
  const auto add_list = [&](const std::string& member, const std::vector<std::string>& entries) {
    text += ",\n" + member + list_literal(entries, shape, std::string(member.size(), ' '));
  };
  if (lists == nullptr) return text + "},\n";
  const bool has_recipe = uses_recipe(failure, index);
  if (tensor.role != Role::kOut && !has_recipe) {
    add_list("     .values = ", lists->values[index]);
  } else {
    text += ",\n     .values = nullptr";
  }
  if (!lists->accepted[index].empty()) {
    add_list("     .accepted = ", lists->accepted[index]);
  } else if (has_recipe) {
    text += ", .accepted = nullptr";
  }
  if (has_recipe) text += ",\n     .recipe = " + recipe_source(failure, index);
  return text + "},\n";
}

// Statements that define `test`. Without `lists`, its inputs have no values.
std::string members_source(const FailingCase& failure, const TensorLists* lists, bool for_reference) {
  std::string text = "  Case test;\n  test.buffers = {\n";
  for (int i = 0; i < std::ssize(failure.layout.buffers); ++i) text += buffer_source(failure, i);
  text += "  };\n  test.tensors = {\n";
  for (int i = 0; i < std::ssize(failure.job.tensors); ++i) text += tensor_source(failure, lists, i);
  text += "  };\n";
  if (for_reference) {
    std::vector<std::string> scalars;
    for (size_t i = 0; i < failure.test_case.scalars.size(); ++i) {
      const ElementType type = failure.variant.scalar_types[i];
      scalars.push_back(
          fmt::format("{{{}, \"{}\"}}", type_constant(type), entry_for(type, failure.test_case.scalars[i])));
    }
    text += fmt::format("  test.dims = {{{}}};\n  test.scalars = {{{}}};\n", fmt::join(failure.test_case.dims, ", "),
                        fmt::join(scalars, ", "));
    text += fmt::format("  test.kernel_traits = {:#x};\n", failure.finding.kernel_traits);
  }
  if (lists != nullptr && uses_recipes(failure)) text += "  test.expand = expand;\n";
  if (const Serving& serving = failure.test_case.serving; serving.tensors_device + serving.current_device > 0) {
    text += fmt::format("  test.tensors_device = {};\n  test.current_device = {};\n", serving.tensors_device,
                        serving.current_device);
  }
  return text;
}

std::string items_source(const Job& job) {
  std::vector<int> axes;
  std::vector<size_t> compared;
  for (const Tensor& tensor : job.tensors) {
    if (has_results_by_item(tensor)) compared.push_back(axes.size());
    axes.push_back(tensor.batch_axis.value_or(-1));
  }
  return fmt::format("  test.batch_axes = {{{}}};\n  test.compared = {{{}}};\n", fmt::join(axes, ", "),
                     fmt::join(compared, ", "));
}

std::string other_call_source(const OtherCall& other, size_t number, bool for_reference) {
  constexpr std::array kPurposes = {"kEarlier", "kWarmUp", "kBetween", "kPart", "kAmongNans"};
  const TensorLists lists = stored_lists(other.call);
  const bool has_values = !is_other_batch(other.purpose);
  return fmt::format(
      "\n  test.others.push_back([&whole = test] {{\n{}  test.purpose = {};\n  test.number = {};\n  test.first_item = "
      "{};\n"
      "  test.poison = whole.poison;\n  test.calls = whole.calls;\n  return test;\n  }}());\n",
      members_source(other.call, has_values ? &lists : nullptr, for_reference && has_values),
      kPurposes[static_cast<size_t>(other.purpose)], number, other.first_item);
}

}  // namespace

bool uses_recipe(const FailingCase& failure, int tensor) {
  return failure.job.tensors[tensor].role != Role::kOut &&
         failure.test_case.tensors[tensor].fill.pattern != Pattern::kExplicit;
}

bool uses_recipes(const FailingCase& failure) {
  for (int i = 0; i < std::ssize(failure.job.tensors); ++i) {
    if (uses_recipe(failure, i)) return true;
  }
  return false;
}

TensorLists stored_lists(const FailingCase& failure) {
  TensorLists lists;
  lists.values.resize(failure.job.tensors.size());
  lists.accepted = lists.values;
  for (int i = 0; i < std::ssize(lists.values); ++i) {
    if (failure.job.tensors[i].role == Role::kOut || uses_recipe(failure, i)) continue;
    const ElementType type = failure.layout.tensors[i].type;
    for (const Bits bits : elements_of(type, failure.test_case.tensors[i].fill))
      lists.values[i].push_back(entry_for(type, bits));
  }
  return lists;
}

std::string case_source(const FailingCase& failure, const TensorLists& lists, bool for_reference,
                        const std::vector<std::string>& settings, std::span<const OtherCall> others) {
  std::string text = "namespace warpcheck::repro {\n\nstatic const Case kCase = [] {\n" +
                     members_source(failure, &lists, for_reference);
  for (const std::string& setting : settings) text += "  test" + setting + ";\n";
  if (!others.empty() && is_other_batch(others.back().purpose)) text += items_source(failure.job);
  for (size_t i = 0; i < others.size(); ++i) text += other_call_source(others[i], i + 1, for_reference);
  return text + "  return test;\n}();\n\n}  // namespace warpcheck::repro\n";
}

}  // namespace warpcheck
