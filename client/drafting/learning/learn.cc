#include "client/drafting/learning/learn.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <utility>

#include "client/drafting/learning/first_case.h"
#include "client/drafting/learning/formulas.h"
#include "client/drafting/learning/indices.h"
#include "client/drafting/learning/preconditions.h"
#include "client/drafting/learning/shapes.h"
#include "client/drafting/learning/ties.h"
#include "client/drafting/learning/usage.h"
#include "core/job/cpp_text.h"
#include "core/job/wording.h"

namespace warpcheck::drafting {
namespace {

using Kind = Argument::Kind;

constexpr int64_t kLargestOption = 16;
constexpr int64_t kMostBlocksInYOrZ = 65'535;
constexpr const char* kWhyLimited = "no tensor is larger, or an int could not index it";

// Whether a matrix is more to the launcher than a list of its elements, all of which it uses.
bool minds_rows(const RunTrial& run, const Model& matrices, const Model& lists, const Sample& usual) {
  Point wide;
  Point tall;
  bool uses_a_matrix = false;
  for (size_t i = 0; i < matrices.arguments.size(); ++i) {
    const Argument& tensor = matrices.arguments[i];
    if (tensor.kind != Kind::kTensor || !tensor.is_shape_open || tensor.shape->size() != 2) continue;
    uses_a_matrix |= lists.arguments[i].shape->size() == 1 && usual.extent(i) == span_of(tensor, usual.values);
    for (const size_t axis : {0, 1}) {
      const Dim& dim = *matrices.dim((*tensor.shape)[axis]);
      wide[dim.name] = axis == 0 ? dim.usual : 4 * dim.usual;
      tall[dim.name] = axis == 0 ? 4 * dim.usual : dim.usual;
    }
  }
  return uses_a_matrix && !run_at(run, matrices, wide).acts_like(run_at(run, matrices, tall));
}

Sample start_running(const RunTrial& run, Model& model, const Hints& hints) {
  if (!hints.blocks.empty()) return find_launch(run, model, hints.blocks, hints.grid_axes);
  const bool has_open_rank = std::ranges::any_of(
      model.arguments, [](const Argument& each) { return each.kind == Kind::kTensor && !each.shape; });
  Model matrices = model;
  give_axes(model, 1);
  Sample first = find_first_case(run, model, hints.strings);
  if (!has_open_rank || first.seen.ending == Ending::kUnsupported) return first;
  give_axes(matrices, 2);
  Sample second = find_first_case(run, matrices, hints.strings);
  if (!second.ran() || (first.ran() && !minds_rows(run, matrices, model, second))) return first;
  model = std::move(matrices);
  return second;
}

void give_names(Model& model, const Hints& hints) {
  for (const bool from_source : {true, false}) {
    for (const Argument& tensor : model.arguments) {
      const int rank = tensor.kind == Kind::kTensor ? static_cast<int>(tensor.shape->size()) : 0;
      for (int axis = 0; axis < rank; ++axis) {
        const Dim* dim = model.dim((*tensor.shape)[axis]);
        if (dim == nullptr || !is_unnamed(*dim)) continue;
        std::string stem = tensor.name.substr(0, tensor.name.find_last_not_of('_') + 1);
        stem.erase(0, stem.find_first_not_of("_0123456789"));
        const bool is_only = std::ranges::count_if(model.dims, is_unnamed) == 1 && rank == 1;
        const std::string made_up = model.new_name(is_only ? "n" : fmt::format("{}_size{}", stem, axis));
        auto name = from_source ? hints.name_of_size(tensor.name, axis, rank) : made_up;
        // A launcher often works on a contiguous copy, of nearly the same name.
        if (!name) name = hints.name_of_size(stem, axis, rank);
        if (name) model.rename(dim->name, *name);
      }
    }
  }
  for (const Dim& dim : model.dims) {
    if (is_unnamed(dim)) model.rename(dim.name, model.new_name("size"));
  }
  for (Result& result : model.results) {
    const bool has_name = result.index < std::ssize(hints.result_names);
    result.name = model.new_name(has_name ? hints.result_names[result.index] : "result");
  }
}

void add_requirement(Model& model, const Requirement& requirement) {
  if (std::ranges::count(model.requirements, requirement.condition, &Requirement::condition) == 0)
    model.requirements.push_back(requirement);
}

std::vector<Extents> shapes_of(const Model& model) {
  std::vector<Extents> shapes;
  for (const Argument& tensor : model.arguments) {
    if (tensor.is_memory()) shapes.push_back(*tensor.shape);
  }
  for (const Result& result : model.results) shapes.push_back(result.shape);
  return shapes;
}

// An enumeration has no more values than ways to behave.
void keep_distinct_modes(const RunTrial& run, const Model& model, Dim& dim) {
  std::set<std::tuple<size_t, uint64_t, uint64_t>> behaviours;
  std::erase_if(dim.choices, [&](int64_t choice) {
    const Observation seen = run_at(run, model, {{dim.name, choice}}).seen;
    return !behaviours.emplace(std::hash<Marks>()(seen.marks), seen.steps, seen.geometry).second && choice != dim.usual;
  });
}

// From here on flags vary too, and what is no size stays small.
void open_choices(const RunTrial& run, Model& model) {
  for (Dim& dim : std::vector(model.dims)) {
    if (is_unnamed(dim) && dim.is_frozen) model.define(dim.name, std::to_string(dim.usual));
  }
  for (Dim& dim : model.dims) {
    if (dim.is_frozen && dim.choices.size() > 2) keep_distinct_modes(run, model, dim);
    dim.is_frozen = false;
    if (!model.is_size(dim.name))
      dim.high = std::min(dim.high, dim.usual > kLargestOption ? 16 * dim.usual : kLargestOption);
  }
  for (Argument& tensor : model.arguments) {
    if (!tensor.is_optional || tensor.is_absent) continue;
    Dim& dim = model.add_dim("has_" + tensor.name, 1);
    dim.choices = {0, 1};
    tensor.when = dim.name;
  }
}

void require_possible_extents(Model& model) {
  for (const Extents& shape : shapes_of(model)) {
    for (const std::string& extent : shape) {
      if (const std::string domain = domain_of(extent); !domain.empty()) add_requirement(model, {domain + " >= 0"});
    }
  }
}

void require_possible_launch(Model& model) {
  if (!model.launch) return;
  for (const std::string& blocks : std::span(model.launch->grid).subspan(1)) {
    if (!is_number(blocks)) add_requirement(model, {fmt::format("{} <= {}", blocks, kMostBlocksInYOrZ)});
  }
  if (const std::string& bytes = model.launch->shared_bytes; !is_number(bytes))
    add_requirement(model, {fmt::format("{} <= {}", bytes, kMostSharedBytes)});
}

double largest_of(const Model& model, const std::string& extent) {
  double largest = is_number(extent) ? std::stod(extent) : 1;
  for (const std::string_view word : identifiers_in(extent)) {
    const Dim* dim = model.dim(std::string(word));
    if (dim == nullptr) continue;
    const auto high = static_cast<double>(dim->choices.empty() ? dim->high : std::ranges::max(dim->choices));
    largest = mentions(extent, {") / ", "min("}) ? std::max(largest, high) : largest * high;
  }
  return largest;
}

// Most code indexes with an int, and most callers never notice. These limits come first, so that no other requirement
// is evaluated where its products would overflow.
void limit_elements(Model& model) {
  std::vector<Extents> shapes = shapes_of(model);
  if (model.launch && !model.launch->grid[0].starts_with("cdiv"))
    shapes.push_back({model.launch->grid[0], std::to_string(model.launch->block[0])});
  std::ranges::stable_sort(shapes, std::greater(), &Extents::size);
  const std::vector<Requirement> others = std::exchange(model.requirements, {});
  // A negative extent would pass any limit.
  require_possible_extents(model);
  std::vector<std::multiset<std::string>> limited;
  for (const Extents& shape : shapes) {
    const std::multiset<std::string> extents(shape.begin(), shape.end());
    if (std::ranges::any_of(limited, [&](const auto& other) { return std::ranges::includes(other, extents); }))
      continue;
    limited.push_back(extents);
    // A part of the product is limited first wherever the next factor could make it overflow.
    Extents conditions;
    Extents factors;
    double largest = 1;
    for (const std::string& extent : shape) {
      if (!factors.empty() && largest * largest_of(model, extent) > 0x1p62) {
        conditions.push_back(product(factors) + " <= 1 << 30");
        largest = 0x1p30;
      }
      // An empty axis must not let the product of the others grow without bound.
      const Dim* dim = model.dim(extent);
      const bool may_be_empty = shape.size() > 2 && dim != nullptr && dim->low == 0 && dim->choices.empty();
      factors.push_back(may_be_empty ? fmt::format("max({}, 1)", extent) : extent);
      largest *= largest_of(model, extent);
    }
    if (largest <= 0x1p30) continue;
    conditions.push_back(product(factors) + " <= 1 << 30");
    add_requirement(model, {fmt::to_string(fmt::join(conditions, " && ")), kWhyLimited});
  }
  // The gaps that a pitch leaves count too.
  for (const Argument& tensor : model.arguments) {
    if (tensor.kind != Kind::kPointer || tensor.strides.empty()) continue;
    add_requirement(model, {product({tensor.shape->front(), tensor.strides[0]}) + " <= 1 << 30", kWhyLimited});
  }
  for (const Requirement& requirement : others) add_requirement(model, requirement);
}

void fold_constants(Model& model) {
  for (const Dim& dim : std::vector(model.dims)) {
    const bool is_constant = dim.choices.empty() ? dim.low == dim.high : dim.choices.size() == 1;
    if (is_constant && !dim.is_parameter && dim.guess.empty())
      model.define(dim.name, std::to_string(dim.choices.empty() ? dim.low : dim.choices[0]));
  }
  for (Argument& tensor : model.arguments) {
    if (tensor.when == "1") tensor.when.clear();
  }
}

Model learn_from(const RunTrial& run, Model model, const Hints& hints) {
  const Sample first = start_running(run, model, hints);
  if (!first.ran()) throw Untestable(describe(first.seen));
  choose_types(run, model);
  tie_dims(run, model);
  tie_commented_dims(run, model);
  freeze_ignored_axes(run, model);
  learn_indices(run, model);
  learn_shapes(run, model);
  open_choices(run, model);
  give_names(model, hints);
  require_possible_extents(model);
  require_possible_launch(model);
  const Samples good = learn_preconditions(run, model, hints.counterexamples);
  if (!good.empty()) {
    learn_value_ranges(run, model, good);
    learn_alignments(run, model, good);
    learn_views(run, model, good);
  }
  model.ignores_stream = first.seen.uses_default_stream;
  fold_constants(model);
  limit_elements(model);
  return model;
}

// A comment may spell a parameter in other letter case.
bool is_parameter(std::string_view word, const Model& model) {
  return std::ranges::any_of(
      model.dims, [&](const Dim& dim) { return dim.is_parameter && lower_case(dim.name) == lower_case(word); });
}

// A pointer's comment must be in terms of the parameters.
std::optional<std::string> in_terms_of_dims(std::string extent, const Model& model) {
  const std::string written = extent;
  for (const std::string_view word : identifiers_in(written)) {
    const auto is_it = [&](const Dim& dim) { return lower_case(dim.name) == lower_case(word); };
    const auto dim = std::ranges::find_if(model.dims, is_it);
    if (dim == model.dims.end()) return std::nullopt;
    if (model.dim(std::string(word)) == nullptr) extent.replace(word.data() - written.data(), word.size(), dim->name);
  }
  return extent;
}

}  // namespace

void take_commented_shapes(Model& model) {
  constexpr int64_t kUsualExtent = 8;
  for (Argument& tensor : model.arguments) {
    Extents shape;
    for (const std::string& extent : tensor.commented_shape) {
      for (const std::string_view word : identifiers_in(tensor.kind == Kind::kTensor ? std::string_view(extent) : "")) {
        if (model.new_name(std::string(word)) == word && !is_parameter(word, model))
          model.add_dim(std::string(word), kUsualExtent);
      }
      if (const auto known = in_terms_of_dims(extent, model)) shape.push_back(*known);
    }
    if (!tensor.is_memory() || shape.empty() || shape.size() < tensor.commented_shape.size() || tensor.components > 1)
      continue;
    tensor.shape = shape;
    tensor.is_shape_open = false;
  }
  model.prune();
}

Model learn(const RunTrial& run, const Model& start, const Hints& hints) {
  Model commented = start;
  take_commented_shapes(commented);
  if (std::ranges::all_of(commented.arguments, &Argument::is_shape_open)) return learn_from(run, start, hints);
  // A comment may be out of date, or about something else.
  std::optional<Model> doubtful;
  try {
    doubtful = learn_from(run, commented, hints);
    if (doubtful->doubts.empty()) return *doubtful;
    Model plain = learn_from(run, start, hints);
    return plain.doubts.empty() ? plain : *doubtful;
  } catch (const Untestable&) {
    return doubtful ? *doubtful : learn_from(run, start, hints);
  }
}

}  // namespace warpcheck::drafting
