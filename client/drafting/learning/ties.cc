#include "client/drafting/learning/ties.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace warpcheck::drafting {
namespace {

using Kind = Argument::Kind;

struct Tie {
  Extents leaders;
  int64_t offset = 0;  // as in n + 1
};

bool is_taken(const Sample& sample) { return sample.ran() || sample.seen.ending == Ending::kUnknown; }

int64_t scaled(int64_t value, bool up) { return up ? 2 * value : value / 2; }

// The dims that must be scaled along with `leader`, each with its offset. Each must take the host further along the
// path that the usual case took.
std::optional<Point> followers_of(const RunTrial& run, const Model& model, const Sample& usual, const Dim& leader,
                                  std::span<const Dim* const> others, bool up) {
  const auto progress = [&](const Sample& sample) { return (sample.seen.marks & usual.seen.marks).count(); };
  Point point = {{leader.name, scaled(leader.usual, up)}};
  Point offsets;
  Sample reached = run_at(run, model, point);
  const auto follows = [&](const Dim* other) {
    for (const int64_t offset : {0, 1}) {
      if (point.contains(other->name) || (offset == 1 && other->usual % 2 == 0)) break;
      Sample sample = run_at(run, model, with(point, other->name, scaled(other->usual - offset, up) + offset));
      if (!is_taken(sample) && progress(sample) <= progress(reached)) continue;
      reached = std::move(sample);
      point = reached.point;
      offsets[other->name] = offset;
      return true;
    }
    return false;
  };
  while (!is_taken(reached)) {
    if (std::ranges::none_of(others, follows)) return std::nullopt;
  }
  return offsets;
}

std::string definition_of(const Model& model, const Dim& dim, const Tie& tie) {
  int64_t divisor = 1;
  for (const std::string& leader : tie.leaders) divisor *= model.dim(leader)->usual;
  const int64_t common = std::gcd(dim.usual - tie.offset, divisor);
  Extents factors = tie.leaders;
  factors.insert(factors.begin(), std::to_string((dim.usual - tie.offset) / common));
  return product(factors) + (divisor == common ? "" : " / " + std::to_string(divisor / common)) +
         (tie.offset == 0 ? "" : " + 1");
}

int count_of_filled_tensors(const Model& model, const Sample& sample) {
  int count = 0;
  for (size_t i = 0; i < model.arguments.size(); ++i) {
    const Argument& tensor = model.arguments[i];
    if (tensor.kind == Kind::kTensor && tensor.is_memory() && sample.extent(i) == span_of(tensor, sample.values))
      ++count;
  }
  return count;
}

// A launcher that casts data_ptr() takes any type, and only the width of its accesses shows which it means.
void narrow_cast_tensors(const RunTrial& run, Model& model) {
  const Sample usual = run_at(run, model);
  for (size_t i = 0; i < model.arguments.size(); ++i) {
    Argument& tensor = model.arguments[i];
    const int widest = usual.seen.footprints[i].widest_access;
    if (tensor.kind != Kind::kTensor || widest == 0 || widest >= size_of(tensor.type)) continue;
    const ElementType narrow = widest == 1 ? ElementType::kU8 : widest == 2 ? ElementType::kF16 : ElementType::kI32;
    const ElementType wide = std::exchange(tensor.type, narrow);
    const Sample sample = run_at(run, model);
    if (!sample.ran() || sample.seen.marks != usual.seen.marks ||
        sample.seen.footprints[i].end != usual.seen.footprints[i].end)
      tensor.type = wide;
  }
}

// The key is for all of `tensors`, or for all but those that the launcher wants in one type.
Model with_key(const RunTrial& run, Model model, const std::vector<size_t>& tensors, const std::string& key) {
  const ElementType first = model.arguments[tensors[0]].type;
  const ElementType other = first == ElementType::kF32 ? ElementType::kF64 : ElementType::kF32;
  for (const size_t i : tensors) model.arguments[i].type_key = key;
  for (const ElementType type : {ElementType::kF16, ElementType::kBF16, other}) {
    if (type == first) continue;
    Model keyed = model;
    Sample reached = run_at(run, with_type(keyed, type));
    for (size_t k = 0; k < tensors.size() && !reached.ran(); ++k) {
      Model fewer = keyed;
      fewer.arguments[tensors[k]].type_key.clear();
      Sample sample = run_at(run, with_type(fewer, type));
      const bool has_key = std::ranges::count(fewer.arguments, key, &Argument::type_key) > 0;
      if (!has_key || (!sample.ran() && sample.seen.marks.count() <= reached.seen.marks.count())) continue;
      reached = std::move(sample);
      keyed = std::move(fewer);
    }
    if (reached.ran()) return keyed;
  }
  return model;
}

}  // namespace

void tie_dims(const RunTrial& run, Model& model) {
  const Sample usual = run_at(run, model);
  std::vector<const Dim*> bound;
  for (const Dim& dim : model.dims) {
    if (!dim.is_free() || !dim.choices.empty() || dim.usual == 0) continue;
    const auto moves = [&](bool up) { return is_taken(run_at(run, model, {{dim.name, scaled(dim.usual, up)}})); };
    if (!moves(true) && (dim.usual == 1 || !moves(false))) bound.push_back(&dim);
  }
  // A product is larger than its factors, so it comes to follow them.
  std::ranges::stable_sort(bound, {}, [](const Dim* dim) { return std::pair(dim->usual, !dim->is_parameter); });

  std::map<std::string, Tie> ties;
  for (auto leader = bound.begin(); leader != bound.end(); ++leader) {
    if (ties.contains((*leader)->name)) continue;
    std::vector<const Dim*> others(leader + 1, bound.end());
    std::ranges::stable_partition(others, [&](const Dim* other) { return !ties.contains(other->name); });
    std::optional<Point> followers = followers_of(run, model, usual, **leader, others, true);
    if (!followers && (*leader)->usual % 2 == 0) followers = followers_of(run, model, usual, **leader, others, false);
    for (const auto& [name, offset] : followers.value_or(Point())) {
      ties[name].leaders.push_back((*leader)->name);
      ties[name].offset = offset;
    }
  }
  for (const auto& [name, tie] : ties) model.define(name, definition_of(model, *model.dim(name), tie));
}

void tie_commented_dims(const RunTrial& run, Model& model) {
  const Sample usual = run_at(run, model);
  std::map<std::string, Sample> doubled;
  Extents ignored;
  for (const Dim& dim : model.dims) {
    if (!dim.is_free() || !dim.choices.empty()) continue;
    const Sample& sample = doubled[dim.name] = run_at(run, model, {{dim.name, 2 * dim.usual}});
    if (!dim.is_parameter && sample.acts_like(usual) && sample.seen.steps == usual.seen.steps)
      ignored.push_back(dim.name);
  }
  // Doubling `leader` reaches further into just the tensors whose comments name one of the two.
  const auto stands_for = [&](const std::string& name, const std::string& leader) {
    const Sample& sample = doubled.at(leader);
    bool is_seen = false;
    for (size_t i = 0; i < model.arguments.size(); ++i) {
      const Argument& tensor = model.arguments[i];
      if (!tensor.is_memory() || tensor.is_shape_open || usual.extent(i) == 0) continue;
      const std::string size = product(*tensor.shape);
      const int count = (names(size, name) ? 1 : 0) + (names(size, leader) ? 1 : 0);
      if (count != (sample.extent(i) > usual.extent(i) ? 1 : 0)) return false;
      is_seen |= names(size, name);
    }
    return is_seen && sample.ran();
  };
  for (const std::string& name : ignored) {
    const auto leader = std::ranges::find_if(doubled, [&](const auto& each) { return stands_for(name, each.first); });
    if (leader != doubled.end()) model.define(name, leader->first);
  }
}

Model with_type(Model model, ElementType type) {
  for (Argument& argument : model.arguments) {
    if (!argument.type_key.empty()) argument.type = type;
  }
  for (Result& result : model.results) {
    if (!result.type_key.empty()) result.type = type;
  }
  return model;
}

void choose_types(const RunTrial& run, Model& model) {
  narrow_cast_tensors(run, model);
  std::vector<size_t> alike;
  for (size_t i = 0; i < model.arguments.size(); ++i) {
    const Argument& tensor = model.arguments[i];
    if (tensor.kind != Kind::kTensor || tensor.is_absent || !is_floating(tensor.type)) continue;
    if (alike.empty() || tensor.type == model.arguments[alike[0]].type) alike.push_back(i);
  }
  if (alike.empty() || !model.type_keys.empty()) return;

  const Sample usual = run_at(run, model);
  TypeKey key{model.new_name("Element"), {model.arguments[alike[0]].type}};
  Model keyed = with_key(run, model, alike, key.name);
  for (const ElementType type : {ElementType::kF32, ElementType::kF16, ElementType::kBF16, ElementType::kF64}) {
    const Model changed = with_type(keyed, type);
    const Sample sample = run_at(run, changed);
    if (type == key.types[0] || !sample.ran()) continue;
    const auto has_same_elements = [&](size_t i) { return sample.extent(i) == usual.extent(i); };
    if (sample.seen.marks != usual.seen.marks && std::ranges::all_of(alike, has_same_elements)) {
      key.types.push_back(type);
    } else if (sample.seen.marks == usual.seen.marks &&
               count_of_filled_tensors(changed, sample) > count_of_filled_tensors(model, usual)) {
      for (const size_t i : alike) model.arguments[i].type = changed.arguments[i].type;
      return;
    }
  }
  if (key.types.size() == 1) return;
  model = std::move(keyed);
  model.type_keys.push_back(key);
}

}  // namespace warpcheck::drafting
