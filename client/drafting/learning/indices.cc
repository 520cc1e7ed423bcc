#include "client/drafting/learning/indices.h"

#include <algorithm>

#include "client/drafting/learning/formulas.h"
#include "client/drafting/learning/shapes.h"

namespace warpcheck::drafting {
namespace {

constexpr auto kLimits = std::to_array<int64_t>({17, 6, 23, 14, 100, 9, 19, 5, 21, 15});

class IndexLearner {
 public:
  IndexLearner(const RunTrial& run, Model& model) : run_(run), model_(model) {
    for (const Sample& sample : most_telling(explore(run, model, Breadth::kFew), kLimits.size()))
      points_.push_back(sample.point);
  }

  void learn(size_t tensor) {
    tensor_ = tensor;
    const Argument& argument = model_.arguments[tensor];
    const Sample usual = run_at(run_, model_, points_[0]);
    if (!usual.seen.footprints[tensor].reads_first) return set({});
    floor_ = samples_with({"0"});
    find_reached(false);
    // Offsets show only in their differences.
    const bool is_sorted =
        (reached_.empty() ? find_reached(true)
                          : mentions(argument.name, {"offset", "ptr", "cu_seq", "first_", "start"})) ||
        needs_order();
    if (reached_.empty() && is_safe(samples_with({}))) return set({});
    if (usual.seen.footprints[tensor].is_atomic) return set({"0"}, "it is a counter, which starts at 0");
    const std::string highest = std::to_string(static_cast<int64_t>(highest_integer(argument.type)));
    if (size_of(argument.type) == 1 && !is_sorted && is_safe(samples_with({highest}))) return set({highest});
    for (const size_t i : reached_) model_.arguments[i].is_indexed = true;
    choose_limit(is_sorted);
  }

 private:
  // The better is the greater: by the tensors that it explains, and then by being new and simple.
  using Score = std::tuple<int, bool, int>;

  void set(const Values& values, const std::string& guess = "") {
    model_.arguments[tensor_].values = values;
    if (!guess.empty()) model_.arguments[tensor_].guess = guess;
  }

  Samples samples_with(const Values& values) const {
    Model model = model_;
    model.arguments[tensor_].values = values;
    Samples samples;
    for (const Point& point : points_) samples.push_back(run_at(run_, model, point));
    return samples;
  }

  // Whether larger values reach further into any tensor.
  bool find_reached(bool is_sorted) {
    reached_.clear();
    const Samples low = samples_with({"1", is_sorted});
    const Samples high = samples_with({"3", is_sorted});
    for (size_t i = 0; i < model_.arguments.size(); ++i) {
      for (size_t k = 0; k < high.size(); ++k) {
        if (!high[k].ran() || low[k].extent(i) == 0 || high[k].extent(i) <= low[k].extent(i)) continue;
        reached_.push_back(i);
        break;
      }
    }
    return !reached_.empty();
  }

  // Whether small values do harm in a random order, and none if they never fall.
  bool needs_order() const {
    const Samples rising = samples_with({"3", true});
    const Samples level = samples_with({"3"});
    Model model = model_;
    model.arguments[tensor_].values = {"3"};
    const auto shuffle = [&](Trial& trial) { trial.arguments[tensor_].contents.kind = Contents::Kind::kRandom; };
    for (size_t k = 0; k < points_.size(); ++k) {
      if (is_safe(rising[k], floor_[k]) && is_safe(level[k], floor_[k]) &&
          !is_safe(run_at(run_, model, points_[k], {.change = shuffle}), floor_[k]))
        return true;
    }
    return false;
  }

  // Whether the sample has no trouble that it lacks with all of the values at 0.
  bool is_safe(const Sample& sample, const Sample& floor) const {
    if (!sample.ran())
      return sample.seen.ending == floor.seen.ending && sample.seen.fault_line == floor.seen.fault_line;
    for (size_t i = 0; i < model_.arguments.size(); ++i) {
      const Footprint& footprint = sample.seen.footprints[i];
      if (footprint.first < std::min<int64_t>(floor.seen.footprints[i].first, 0)) return false;
      if (sample.extent(i) > floor.extent(i) && !can_grow(model_, i) &&
          sample.extent(i) > span_of(model_.arguments[i], sample.values))
        return false;
    }
    return std::ranges::equal(sample.seen.allocations, floor.seen.allocations,
                              [](const Allocated& a, const Allocated& b) {
                                return a.footprint.first >= std::min<int64_t>(b.footprint.first, 0) &&
                                       a.footprint.end <= std::max(a.bytes, b.footprint.end);
                              });
  }

  size_t count_of_safe(const Samples& samples) const {
    size_t count = 0;
    for (size_t k = 0; k < samples.size(); ++k) count += is_safe(samples[k], floor_[k]) ? 1 : 0;
    return count;
  }

  bool is_safe(const Samples& samples) const { return count_of_safe(samples) == samples.size(); }

  // A top explains a tensor whose footprint it makes a plain product. It is also right if one more is too much.
  std::optional<Score> score_of(const Values& values, bool is_new) const {
    const Samples samples = samples_with(values);
    if (!is_safe(samples)) return std::nullopt;
    int explained = 2 * count_of_safe(samples_with({values.top + " + 1", values.is_sorted})) < samples.size() ? 1 : 0;
    int length = 0;
    for (const size_t i : reached_) {
      Measurements measurements;
      for (const Sample& sample : samples) {
        if (sample.ran() && sample.extent(i) > 0) measurements.push_back({sample.values, sample.extent(i)});
      }
      const auto factors = can_grow(model_, i) ? exact_factors(measurements, model_.dim_names()) : std::nullopt;
      explained += factors ? 1 : 0;
      length += factors ? static_cast<int>(std::ranges::count(product(*factors), ' ')) : 0;
    }
    return Score{explained, is_new, -length};
  }

  Extents limits_among_dims() const {
    Extents dims;
    for (const Dim& dim : model_.dims) {
      if (dim.is_free() && dim.choices.empty()) dims.push_back(dim.name);
    }
    Extents limits = dims;
    for (size_t a = 0; a < dims.size(); ++a) {
      for (size_t b = a + 1; b < dims.size(); ++b) limits.push_back(dims[a] + " * " + dims[b]);
    }
    return limits;
  }

  void choose_limit(bool is_sorted) {
    Extents limits = limits_among_dims();
    const size_t single_limits =
        std::ranges::count_if(limits, [](const std::string& limit) { return term(limit) == limit; });
    const std::string fresh = model_.add_dim(model_.arguments[tensor_].name + "_limit", 4).name;
    // What is indexed is usually the outermost axis.
    std::ranges::rotate(model_.dims, model_.dims.end() - 1);
    for (size_t k = 0; k < points_.size(); ++k) points_[k][fresh] = kLimits[(k + tensor_) % kLimits.size()];
    limits.insert(limits.begin(), fresh);

    Values best{fresh + " - 1", is_sorted};
    Score best_score{0, true, 0};
    const auto growing = std::ranges::count_if(reached_, [&](size_t i) { return can_grow(model_, i); });
    for (size_t k = 0; k < limits.size(); ++k) {
      if ((k == 1 && std::get<0>(best_score) >= std::max<int64_t>(growing, 1)) ||
          (k > single_limits && std::get<0>(best_score) > 0))
        break;
      for (const std::string& top : {limits[k] + " - 1", limits[k]}) {
        const std::optional<Score> score = score_of({top, is_sorted}, k == 0);
        if (!score || *score <= best_score) continue;
        best = {top, is_sorted};
        best_score = *score;
      }
    }
    best.is_distinct = best.top.ends_with(" - 1") && !is_sorted && is_scattered_to(best);
    set(best, is_sorted                    ? "it holds offsets"
              : best.is_distinct           ? "it holds indices, and no two are equal"
              : best.top.ends_with(" - 1") ? "it holds indices"
                                           : "it holds lengths");
    model_.prune();
    if (model_.dim(fresh) != nullptr) name_limit(fresh);
  }

  // Whether equal indices would have the function write one element twice, other than atomically.
  bool is_scattered_to(const Values& values) const {
    const Sample same = samples_with(values)[0];
    Model model = model_;
    model.arguments[tensor_].values = values;
    const Sample varied = run_at(run_, model, points_[0], {.has_random_indices = true});
    const auto is_scattered = [](const Footprint& a, const Footprint& b) {
      return !b.is_atomic && b.written > a.written;
    };
    return !std::ranges::equal(same.seen.footprints, varied.seen.footprints, std::not_fn(is_scattered)) ||
           !std::ranges::equal(same.seen.allocations, varied.seen.allocations, std::not_fn(is_scattered),
                               &Allocated::footprint, &Allocated::footprint);
  }

  // A size that the function takes, and at most compares the indices with, is their limit.
  void name_limit(const std::string& fresh) {
    const std::optional<std::string> size = idle_size(run_, model_);
    if (!size) return;
    for (Point& point : points_) point[*size] = point[fresh];
    model_.define(fresh, *size);
  }

  const RunTrial& run_;
  Model& model_;
  std::vector<Point> points_;
  size_t tensor_ = 0;
  Samples floor_;                // with all of its values at 0
  std::vector<size_t> reached_;  // the tensors whose footprints its values move
};

}  // namespace

void learn_indices(const RunTrial& run, Model& model) {
  const auto holds_integers = [](const Argument& each) { return each.is_memory() && !is_floating(each.type); };
  if (std::ranges::none_of(model.arguments, holds_integers)) return;
  IndexLearner learner(run, model);
  for (size_t i = 0; i < model.arguments.size(); ++i) {
    if (holds_integers(model.arguments[i])) learner.learn(i);
  }
}

}  // namespace warpcheck::drafting
