#include "client/drafting/learning/shapes.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <numeric>
#include <ranges>

#include "client/drafting/learning/first_case.h"
#include "client/drafting/learning/formulas.h"
#include "client/drafting/learning/ties.h"

namespace warpcheck::drafting {
namespace {

using Kind = Argument::Kind;
using Measure = std::function<int64_t(const Sample&)>;  // 0 where a sample shows nothing

constexpr int64_t kWidePitch = 1024;
constexpr int64_t kMostPadding = 16;

bool is_ignored(const Model& model, const std::string& extent) {
  const Dim* dim = model.dim(extent);
  return dim != nullptr && dim->is_frozen && is_unnamed(*dim);
}

Measurements measured(const Samples& samples, const Measure& measure) {
  Measurements measurements;
  for (const Sample& sample : samples) {
    if (const int64_t number = measure(sample); number > 0) measurements.push_back({sample.values, number});
  }
  return measurements;
}

// A pitch spreads the same accesses further apart, in proportion. Returns by how much it must grow to move them by
// whole elements: 1 if it counts those, and their size if it counts bytes. It is 0 for any other dim.
int64_t step_of_pitch(const RunTrial& run, const Model& model, const Sample& usual, const Dim& dim) {
  const int64_t pitch = usual.point.contains(dim.name) ? usual.point.at(dim.name) : dim.usual;
  const Sample twice = run_at(run, model, with(usual.point, dim.name, 2 * pitch));
  const Sample wide = run_at(run, model, with(usual.point, dim.name, 65 * pitch));
  if (!usual.ran() || !twice.ran() || !wide.ran() || model.uses(dim.name)) return 0;
  int64_t step = 0;
  for (size_t i = 0; i < model.arguments.size(); ++i) {
    const Footprint& before = usual.seen.footprints[i];
    const Footprint& after = wide.seen.footprints[i];
    const int64_t growth = twice.seen.footprints[i].end - before.end;
    if (before.accessed != after.accessed || after.end - before.end != 64 * growth) return 0;
    if (growth == 0) continue;
    const Argument& pointer = model.arguments[i];
    if (pointer.kind != Kind::kPointer || !pointer.is_shape_open || before.first != after.first) return 0;
    const int64_t whole = pitch * pointer.unit_bytes();
    step = std::lcm(std::max<int64_t>(step, 1), whole / std::gcd(whole, growth));
  }
  return step;
}

// A pitch has no effect while its axis has the length 1, so each such dim is also tried at 2.
int64_t step_of_pitch(const RunTrial& run, const Model& model, const Dim& dim) {
  const Sample usual = run_at(run, model);
  if (!run_at(run, model, {{dim.name, 2 * dim.usual}}).acts_like(usual)) return step_of_pitch(run, model, usual, dim);
  for (const Dim& length : model.dims) {
    if (&length == &dim || !length.is_free() || length.usual != 1) continue;
    // It differs from the other pitches, since neighbouring threads that meet at an address count once.
    const Sample longer = run_at(run, model, {{length.name, 2}, {dim.name, 64 * dim.usual}});
    if (const int64_t step = step_of_pitch(run, model, longer, dim)) return step;
  }
  return 0;
}

class ShapeLearner {
 public:
  ShapeLearner(const RunTrial& run, Model& model) : run_(run), model_(model) {
    std::vector<std::pair<std::string, int64_t>> steps;
    for (const Dim& dim : model.dims) {
      if (dim.is_free() && dim.is_parameter && dim.choices.empty())
        steps.emplace_back(dim.name, step_of_pitch(run, model, dim));
    }
    for (const auto& [name, step] : steps) {
      if (step == 0) continue;
      // A job's strides count elements.
      Dim& pitch = step == 1 ? *model.dim(name) : model.add_dim(name + "_elements", 0);
      pitch.usual = kWidePitch;
      pitch.is_frozen = true;
      pitches_.push_back(pitch.name);
      if (step > 1) model.define(name, product({std::to_string(step), pitch.name}));
    }
    samples_ = explore(run, model, Breadth::kWide);
    fix_constants();
    std::erase_if(samples_, [](const Sample& sample) { return !sample.ran(); });
    telling_ = most_telling(samples_, 24);
  }

  void learn() {
    for (size_t i = 0; i < model_.arguments.size(); ++i) {
      const Argument& argument = model_.arguments[i];
      if (argument.is_memory() && argument.is_shape_open)
        argument.kind == Kind::kTensor ? shape_tensor(i) : shape_pointer(i);
    }
    for (const std::string& pitch : pitches_) {
      Dim& dim = *model_.dim(pitch);
      dim = {.name = pitch, .high = kMostPadding, .floor = dim.floor.empty() ? "1" : dim.floor, .is_parameter = true};
    }
    if (model_.launch) {
      const Measure used = [](const Sample& sample) { return sample.seen.dynamic_shared_bytes; };
      const Measurements bytes = measured(samples_, used);
      const std::optional<Extents> exact = exact_factors(bytes, dims());
      model_.launch->shared_bytes = bytes.empty() ? "0" : product(exact ? *exact : covering_factors(bytes, dims()));
    }
    model_.prune();
    // An ignored axis may have given a result its shape.
    if (samples_[0].seen.result_count > 0) describe_results();
  }

 private:
  struct Fit {
    Extents factors;
    bool is_exact = true;
    std::string guess;
  };

  Extents dims() const {
    Extents names = model_.dim_names();
    std::erase_if(names, [&](const std::string& name) { return !samples_[0].values.contains(name); });
    return names;
  }

  // An axis that the launcher takes at one length only, such as the 3 of a point's coordinates.
  void fix_constants() {
    for (const Dim& dim : std::vector(model_.dims)) {
      const auto moves = [&](const Sample& sample) {
        return !sample.is_rejected() && sample.values.at(dim.name) != dim.usual;
      };
      if (!dim.is_parameter && dim.is_free() && std::ranges::none_of(samples_, moves))
        model_.define(dim.name, std::to_string(dim.usual));
    }
  }

  // Cases whose dims are all multiples of `tile_`, which hides a missing bounds check.
  const Samples& round_samples() {
    constexpr uint64_t kMostSteps = 150'000;
    if (tile_ != 0) return round_;
    tile_ = 1;
    for (const int64_t tile : {4, 16, 32, 64, 128, 256, 1024}) {
      Point point = all_at(model_, tile);
      // A count of blocks is as round as it can be.
      for (auto& [name, value] : point) value = model_.launch && !model_.dim(name)->is_parameter ? 2 : value;
      const Sample sample = run_at(run_, model_, point);
      if (sample.seen.ending == Ending::kUnknown || sample.seen.steps > kMostSteps) break;
      if (!sample.ran()) continue;
      tile_ = tile;
      round_ = {sample};
    }
    for (const auto& [name, value] : round_.empty() ? Point() : Point(round_[0].point)) {
      for (const int64_t times : {2, 3}) {
        const Sample sample = run_at(run_, model_, with(round_[0].point, name, times * value));
        if (sample.ran()) round_.push_back(sample);
      }
    }
    return round_;
  }

  std::optional<Extents> factors_of_whole_tiles(const Measure& measure, const Measurements& all) {
    std::optional<Extents> factors = exact_factors(measured(round_samples(), measure), dims());
    const auto explains = [&](Measurement measurement) {
      for (auto& [name, value] : measurement.values) value = (value + tile_ - 1) / tile_ * tile_;
      return measurement.number <= evaluate(product(*factors), measurement.values);
    };
    if (!factors || !std::ranges::all_of(all, explains)) return std::nullopt;
    for (std::string& factor : *factors) {
      const size_t at = factor.find(" / ");
      if (at != std::string::npos && !factor.starts_with('('))
        factor = fmt::format("cdiv({}, {})", factor.substr(0, at), factor.substr(at + 3));
    }
    return factors;
  }

  // Whether the function keeps exactly to this dim in another tensor, so that rounding it up is likely to be meant.
  bool is_guarded_elsewhere(size_t tensor, const std::string& factor) const {
    for (size_t other = 0; other < model_.arguments.size(); ++other) {
      const Measure extent = [&](const Sample& sample) { return other != tensor ? sample.extent(other) : 0; };
      const Extents factors = exact_factors(measured(samples_, extent), dims()).value_or(Extents());
      if (std::ranges::any_of(factors, [&](const std::string& dim) { return names(factor, dim); })) return true;
    }
    return false;
  }

  // The shape is not grown to hide a rounding to whole tiles, or a step of one element past a matrix.
  Fit fit(size_t tensor, const Measure& measure) {
    const Measurements all = measured(samples_, measure);
    if (const std::optional<Extents> exact = exact_factors(all, dims())) {
      const Extents plain = without_rounding(*exact);
      if (samples_[0].seen.footprints[tensor].written > 0 && plain != without_rounding(*exact, true) &&
          is_guarded_elsewhere(tensor, product(*exact))) {
        return {without_rounding(*exact, true), true, "it is written in whole tiles, so callers pad it"};
      }
      const bool is_longer =
          !model_.arguments[tensor].values.is_sorted && std::ranges::any_of(plain, [](const std::string& factor) {
            return factor.ends_with(" + 1") && !factor.starts_with('(');
          });
      return {plain, true,
              is_longer ? "callers give it that one more element; if they do not, the code overruns it" : ""};
    }
    const Measure all_but_one = [&](const Sample& sample) { return measure(sample) - 1; };
    if (const auto factors = exact_factors(measured(samples_, all_but_one), dims()))
      return {model_.arguments[tensor].values.is_sorted ? Extents{product(*factors) + " + 1"} : *factors};
    if (const std::optional<Extents> factors = factors_of_whole_tiles(measure, all)) return {*factors};
    return {covering_factors(all, dims()), false, "its shape was large enough in every trial, and may be too large"};
  }

  // A count of blocks and the threads in each make one axis.
  Extents with_threads(Extents factors) const {
    for (size_t axis = 0; axis < 3 && model_.launch && !factors.empty() && is_number(factors.back()); ++axis) {
      const int64_t threads = model_.launch->block[axis];
      const int64_t constant = std::stoll(factors.back());
      const auto blocks = std::ranges::find(factors, model_.launch->grid[axis]);
      if (blocks == factors.end() || is_number(*blocks) || constant % threads != 0 || threads == 1) continue;
      *blocks = product({*blocks, std::to_string(threads)});
      factors.back() = std::to_string(constant / threads);
      std::erase(factors, "1");
    }
    return factors;
  }

  // Strides show in the distances by which an instruction moves between elements.
  Extents in_order_of_strides(size_t tensor, Extents factors) const {
    constexpr size_t kMostOrdered = 5;
    for (const Argument& other : model_.arguments) {
      const bool is_launchers = other.kind == Kind::kTensor && &other != &model_.arguments[tensor];
      if (is_launchers && std::ranges::is_permutation(*other.shape, factors) && factors.size() > 2) return *other.shape;
    }
    if (factors.size() > kMostOrdered) return factors;
    const auto evidence = [&](const Extents& shape) {
      int count = 0;
      for (const Sample& sample : telling_) {
        int64_t stride = 1;
        for (size_t axis = shape.size(); axis-- > 1;) {
          stride *= evaluate(shape[axis], sample.values);
          const auto is_made_of_it = [&, bytes = stride * sample.units[tensor]](int64_t step) {
            return bytes > 0 && step % bytes == 0 && std::has_single_bit(static_cast<uint64_t>(step / bytes));
          };
          const bool is_telling =
              stride > 0 && (is_number(shape[axis]) || !std::has_single_bit(static_cast<uint64_t>(stride)));
          count += is_telling && std::ranges::any_of(sample.seen.footprints[tensor].steps, is_made_of_it) ? 1 : 0;
        }
      }
      return count;
    };
    std::vector<size_t> order(factors.size());
    std::iota(order.begin(), order.end(), 0);
    Extents best = factors;
    // Some distances are right by chance.
    int most = evidence(best) + static_cast<int>(telling_.size()) / 5;
    while (std::ranges::next_permutation(order).found) {
      Extents shape;
      for (const size_t axis : order) shape.push_back(factors[axis]);
      if (const int count = evidence(shape); count > most) std::tie(best, most) = std::pair(shape, count);
    }
    return best;
  }

  void adopt(size_t tensor, const Fit& found) {
    Argument& argument = model_.arguments[tensor];
    argument.is_shape_exact &= found.is_exact;
    if (!found.guess.empty()) argument.guess = found.guess;
  }

  void shape_pointer(size_t i) {
    const Measure extent = [i](const Sample& sample) { return sample.extent(i); };
    Argument& pointer = model_.arguments[i];
    if (measured(samples_, extent).empty()) {
      pointer.shape = Extents{"1"};
      return adopt(i, {.is_exact = false, .guess = "no trial used it, so its shape is unknown"});
    }
    if (shape_pitched(i)) return;
    const Fit found = fit(i, extent);
    pointer.shape = in_order_of_strides(i, with_threads(found.factors));
    adopt(i, found);
  }

  // How far the footprint grows for each step of a pitch. That is the length of its axis, less one.
  int64_t growth(size_t i, const Sample& sample, const std::string& pitch) {
    constexpr int64_t kStep = 16;
    const Point point = with(sample.point, pitch, kWidePitch + kStep);
    if (!wider_.contains(point)) wider_[point] = run_at(run_, model_, point);
    const Sample& wider = wider_[point];
    return wider.ran() && sample.extent(i) > 0 ? (wider.extent(i) - sample.extent(i)) / kStep : -1;
  }

  Extents adopted(size_t i, const Measure& measure) {
    const Fit found = measured(samples_, measure).empty() ? Fit{.is_exact = false} : fit(i, measure);
    adopt(i, found);
    return found.factors;
  }

  bool shape_pitched(size_t i) {
    Extents shape;
    Extents strides;
    for (const std::string& pitch : pitches_) {
      if (std::ranges::none_of(telling_, [&](const Sample& sample) { return growth(i, sample, pitch) > 0; })) continue;
      shape.push_back(product(adopted(i, [&](const Sample& sample) { return growth(i, sample, pitch) + 1; })));
      strides.push_back(pitch);
    }
    if (shape.empty()) return false;

    const Measure dense = [&](const Sample& sample) {
      int64_t rest = sample.extent(i);
      for (const std::string& pitch : strides) {
        const int64_t steps = growth(i, sample, pitch);
        rest = steps < 0 ? 0 : rest - steps * kWidePitch;
      }
      return rest;
    };
    const Extents inner = in_order_of_strides(i, with_threads(adopted(i, dense)));
    for (size_t axis = 0; axis < strides.size(); ++axis) {
      const std::string least =
          axis + 1 < strides.size() ? product({shape[axis + 1], strides[axis + 1]}) : product(inner);
      std::string& floor = model_.dim(strides[axis])->floor;
      if (least != "1" && least != floor) floor = floor.empty() ? least : fmt::format("max({}, {})", floor, least);
    }
    for (auto axis = inner.begin(); axis != inner.end(); ++axis) {
      shape.push_back(*axis);
      strides.push_back(product({axis + 1, inner.end()}));
    }
    model_.arguments[i].shape = shape;
    model_.arguments[i].strides = strides;
    return true;
  }

  // The elements that the tensor needs. It also answers for what the launcher allocates in its image.
  Measure demand_on(size_t i) const {
    const Argument tensor = model_.arguments[i];
    std::vector<int> images;
    const auto ignored =
        std::ranges::find_if(*tensor.shape, [&](const auto& axis) { return is_ignored(model_, axis); });
    if (ignored != tensor.shape->end()) {
      const Observation usual = run_at(run_, model_).seen;
      const Observation twice = run_at(run_, model_, {{*ignored, 2 * model_.dim(*ignored)->usual}}).seen;
      for (int k = 0; k < usual.allocation_count; ++k) {
        if (twice.allocations[k].bytes == 2 * usual.allocations[k].bytes) images.push_back(k);
      }
    }
    return [i, images, tensor](const Sample& sample) {
      int64_t demand = sample.extent(i);
      for (const int k : images) {
        const Allocated& image = sample.seen.allocations[k];
        if (image.footprint.end > image.bytes && image.bytes > 0)
          demand = std::max(demand, image.footprint.end * span_of(tensor, sample.values) / image.bytes);
      }
      return demand;
    };
  }

  void shape_tensor(size_t i) {
    const Extents axes = *model_.arguments[i].shape;
    Extents ignored;
    Extents noticed;
    for (const std::string& axis : axes) (is_ignored(model_, axis) ? ignored : noticed).push_back(axis);
    const Measure demand = demand_on(i);
    const Measure rest = [&](const Sample& sample) {
      const int64_t known = evaluate(product(noticed), sample.values);
      return known > 0 ? (demand(sample) + known - 1) / known : 0;
    };
    if (measured(samples_, rest).empty()) return;
    const Fit found = fit(i, rest);
    const Extents factors = noticed.empty() ? in_order_of_strides(i, found.factors) : found.factors;
    if (ignored.empty() && (factors.empty() || !found.is_exact)) return;
    if (reshape(i, axes, factors) || ignored.empty()) return adopt(i, found);

    // The launcher checks its rank, or ties it to another tensor.
    const size_t surplus = factors.size() - std::min(factors.size(), ignored.size());
    for (size_t k = 0; k < ignored.size(); ++k) {
      const size_t from_end = ignored.size() - k;
      const std::string extent = from_end > factors.size() ? "1"
                                 : k == 0
                                     ? product({factors.begin(), factors.begin() + static_cast<ptrdiff_t>(surplus) + 1})
                                     : factors[factors.size() - from_end];
      if (model_.dim(ignored[k]) != nullptr) model_.define(ignored[k], extent);
    }
    adopt(i, found);
  }

  // Puts `factors` in place of the ignored axes, or else at either end, if the launcher then does the same.
  bool reshape(size_t i, const Extents& axes, const Extents& factors) {
    const auto first = std::ranges::find_if(axes, [&](const std::string& axis) { return is_ignored(model_, axis); });
    Extents noticed = axes;
    std::erase_if(noticed, [&](const std::string& axis) { return is_ignored(model_, axis); });
    Extents in_turn = axes;
    auto next = factors.begin();
    for (std::string& axis : in_turn) {
      if (is_ignored(model_, axis) && next != factors.end()) axis = *next++;
    }
    std::vector<Extents> shapes;
    if (axes.size() == noticed.size() + factors.size()) shapes.push_back(in_turn);
    for (const ptrdiff_t at : {first - axes.begin(), ptrdiff_t{0}}) {
      Extents& shape = shapes.emplace_back(noticed);
      shape.insert(shape.begin() + at, factors.begin(), factors.end());
      // A single number is more often passed as a tensor of one element than of no axes.
      if (shape.empty()) shapes.insert(shapes.end() - 1, {"1"});
    }
    return std::ranges::any_of(shapes, [&](const Extents& shape) {
      Model changed = model_;
      changed.arguments[i].shape = shape;
      const auto is_same = [&](const Sample& sample) { return run_at(run_, changed, sample.point).acts_like(sample); };
      if (!std::ranges::all_of(telling_ | std::views::take(6), is_same)) return false;
      model_.arguments[i].shape = shape;
      return true;
    });
  }

  void describe_results() {
    Samples samples = run_again(run_, model_, samples_);
    std::erase_if(samples, [](const Sample& sample) {
      return std::ranges::any_of(sample.values, [](const auto& entry) { return entry.second == 0; }) &&
             std::ranges::any_of(sample.seen.results,
                                 [](const Returned& each) { return each.rank > 0 && each.written == 0; });
    });
    if (samples.empty()) return;
    const Observation& usual = samples[0].seen;
    const bool has_key = !model_.type_keys.empty() && model_.type_keys[0].types.size() > 1;
    const Sample retyped = has_key ? run_at(run_, with_type(model_, model_.type_keys[0].types[1])) : samples[0];
    model_.packing = usual.packing;
    for (int k = 0; k < usual.result_count; ++k) {
      const Returned& first = usual.results[k];
      Result result{.index = k, .type = first.type};
      if (retyped.seen.results[k].type != first.type && has_key) result.type_key = model_.type_keys[0].name;
      for (int axis = 0; axis < first.rank; ++axis) {
        const Measure length = [&](const Sample& sample) { return sample.seen.results[k].shape[axis]; };
        if (const auto factors = exact_factors(measured(samples, length), dims()))
          result.shape.push_back(product(*factors));
      }
      if (first.is_new_tensor && std::ssize(result.shape) == first.rank) model_.results.push_back(result);
    }
  }

  const RunTrial& run_;
  Model& model_;
  Extents pitches_;
  Samples samples_;  // that ran
  Samples telling_;
  std::map<Point, Sample> wider_;
  Samples round_;
  int64_t tile_ = 0;  // until round_ is known
};

}  // namespace

void freeze_ignored_axes(const RunTrial& run, Model& model) {
  const Sample usual = run_at(run, model);
  for (Dim& dim : model.dims) {
    if (!is_unnamed(dim)) continue;
    const Sample longer = run_at(run, model, {{dim.name, 2 * dim.usual}});
    dim.is_frozen = longer.acts_like(usual) && longer.seen.steps == usual.seen.steps;
  }
}

bool can_grow(const Model& model, size_t argument) {
  const Argument& tensor = model.arguments[argument];
  const auto is_open = [&](const std::string& axis) { return is_ignored(model, axis); };
  return tensor.is_shape_open && (tensor.kind == Kind::kPointer || std::ranges::any_of(*tensor.shape, is_open));
}

void learn_shapes(const RunTrial& run, Model& model) { ShapeLearner(run, model).learn(); }

}  // namespace warpcheck::drafting
