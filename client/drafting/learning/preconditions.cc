#include "client/drafting/learning/preconditions.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <set>

#include "client/drafting/learning/conditions.h"
#include "client/drafting/learning/ties.h"
#include "client/drafting/learning/troubles.h"
#include "client/drafting/learning/usage.h"
#include "core/job/cpp_text.h"

namespace warpcheck::drafting {
namespace {

using enum Trouble::Kind;

struct Failure {
  const Sample* sample;
  Trouble trouble;

  std::string quoted() const { return fmt::format("with {}, {}", describe(sample->values), trouble.text); }
};

using Failures = std::vector<Failure>;

// Removes those that `is_taken` holds for, and returns them.
Failures take(Failures& failures, const std::function<bool(const Failure&)>& is_taken) {
  Failures taken;
  std::ranges::copy_if(failures, std::back_inserter(taken), is_taken);
  std::erase_if(failures, is_taken);
  return taken;
}

// What is left out without the launcher having turned it down.
std::string guess_about(const Failures& failures, std::string_view assumption) {
  const auto fault = std::ranges::find_if(failures, [](const Failure& each) { return each.trouble.kind != kRejected; });
  return fault == failures.end() ? "" : fmt::format("{}: {}", assumption, fault->quoted());
}

class PreconditionLearner {
 public:
  PreconditionLearner(const RunTrial& run, Model& model) : run_(run), model_(model) {}

  Samples learn(std::span<const Point> counterexamples) {
    move_usual_case();
    collect_samples(counterexamples);
    std::erase_if(model_.results, [&](const Result& result) { return !is_always_as_described(result); });
    learn_roles(run_, model_, samples_);
    excuse_constant_overruns();
    if (const Failure usual{samples_.data(), trouble_in(model_, samples_[0], excused_)}; usual.trouble.kind == kOverrun)
      model_.doubts.push_back(usual.quoted());
    const Model start = model_;
    // An output that is partly unwritten for no reason in the dims is one that need not be written whole.
    for (Extents partial; true; model_ = start) {
      for (Argument& tensor : model_.arguments)
        tensor.role = std::ranges::count(partial, tensor.name) > 0 ? Role::kInOut : tensor.role;
      for (Result& result : model_.results) result.is_partial |= std::ranges::count(partial, result.name) > 0;
      explain();
      const auto underrun =
          std::ranges::find(failures_, kUnderrun, [](const Failure& each) { return each.trouble.kind; });
      if (underrun == failures_.end() || std::ranges::count(partial, underrun->trouble.tensor) > 0) break;
      partial.push_back(underrun->trouble.tensor);
    }
    if (!good_.empty() && could_miss_a_relation()) narrow();
    conclude();
    Samples good;
    for (const Sample* sample : good_) good.push_back(*sample);
    return good;
  }

 private:
  Sample sample_at(const Point& point, Depth depth = Depth::kLoose) const {
    return run_at(run_, model_, point, {.depth = depth, .has_random_indices = true});
  }

  // The others are explored from the usual case, so it should keep to its tensors and write its outputs whole.
  void move_usual_case() {
    const auto merit = [&](const Point& point) {
      const Sample sample = run_at(run_, model_, point);
      int whole = 0;
      for (size_t i = 0; i < model_.arguments.size() && sample.ran(); ++i) {
        const Argument& tensor = model_.arguments[i];
        const int64_t written = sample.seen.footprints[i].written;
        whole += written > 0 && written < count_of(*tensor.shape, sample.values) * sample.units[i] ? -1 : 0;
      }
      const Trouble::Kind kind = trouble_in(model_, sample).kind;
      return std::pair(kind == kNone || kind == kUnderrun, whole);
    };
    Point best;
    auto most = merit(best);
    for (const int64_t value : {16, 32, 64, 128, 256, 512, 1024}) {
      if (most == std::pair(true, 0)) break;
      Point point = all_at(model_, value);
      std::erase_if(point, [&](const auto& dim) { return !model_.is_size(dim.first); });
      const auto found = merit(point);
      if (found > most && found.first) std::tie(best, most) = std::pair(point, found);
    }
    for (auto& [name, value] : best) {
      while (value / 2 >= model_.dim(name)->usual && merit(with(best, name, value / 2)) >= most) value /= 2;
      model_.dim(name)->usual = value;
    }
  }

  void collect_samples(std::span<const Point> counterexamples) {
    const TypeKey* key = model_.type_keys.empty() ? nullptr : model_.type_keys.data();
    std::vector<Model> retyped;
    for (size_t k = 1; key != nullptr && k < key->types.size(); ++k)
      retyped.push_back(with_type(model_, key->types[k]));
    // Offsets usually give all to the first part. At 0, they give all to a last part that runs to the end.
    const auto clear_offsets = [&](Trial& trial) {
      for (size_t i = 0; i < model_.arguments.size(); ++i) {
        if (model_.arguments[i].values.is_sorted) trial.arguments[i].contents.high = 0;
      }
    };
    // A case counts as its worst type does. A type that is refused is only skipped.
    const auto worst_at = [&](const Point& point) {
      Sample worst = sample_at(point);
      if (model_.has_offsets() && trouble_in(model_, worst).kind == kNone) {
        Sample sample = run_at(run_, model_, point, {.has_random_indices = true, .change = clear_offsets});
        if (trouble_in(model_, sample).kind > kRejected) worst = std::move(sample);
      }
      for (const Model& other : retyped) {
        if (trouble_in(model_, worst).kind != kNone || worst.seen.steps > kShort) break;
        Sample sample = run_at(run_, other, point, {.has_random_indices = true});
        if (trouble_in(other, sample).kind > kRejected) worst = std::move(sample);
      }
      return worst;
    };
    samples_ = explore(model_, Breadth::kWide, worst_at);
    for (const Point& values : counterexamples) samples_.push_back(worst_at(point_with(values)));
    for (const Dim& dim : model_.dims) {
      if (dim.is_free() && dim.choices.empty() && dim.floor.empty()) add_rare_values(dim, worst_at);
    }
  }

  // A pitch's place in a point has its padding.
  Point point_with(const Point& values) const {
    Point point;
    for (const Dim& dim : model_.dims) {
      if (dim.is_free() && values.contains(dim.name)) point[dim.name] = values.at(dim.name);
    }
    for (auto& [name, value] : point)
      value -= model_.dim(name)->floor.empty() ? 0 : evaluate(model_.dim(name)->floor, values);
    return point;
  }

  // A dim such as a head's size may have a few values, which a sweep would miss.
  void add_rare_values(const Dim& dim, const std::function<Sample(const Point&)>& sample_at_point) {
    constexpr int64_t kLargestRare = 576;
    constexpr size_t kMostRare = 12;
    std::set<int64_t> taken;
    for (const Sample& sample : samples_) {
      if (!sample.is_rejected()) taken.insert(sample.values.at(dim.name));
    }
    for (int64_t value = 1; value <= std::min(dim.high, kLargestRare) && taken.size() <= kMostRare; ++value) {
      if (sample_at({{dim.name, value}}, Depth::kDry).seen.ending == Ending::kUnknown && taken.insert(value).second)
        samples_.push_back(sample_at_point({{dim.name, value}}));
    }
  }

  bool is_always_as_described(const Result& result) const {
    return std::ranges::all_of(samples_, [&](const Sample& sample) {
      const Trouble::Kind kind = trouble_in(model_, sample).kind;
      if (!sample.ran() || kind == kUnknown) return true;
      return is_as_described(result, sample) || has_zero_size(sample);
    });
  }

  static bool is_as_described(const Result& result, const Sample& sample) {
    const Returned& returned = sample.seen.results[result.index];
    return returned.is_new_tensor &&
           std::ranges::equal(result.shape, std::span(returned.shape).first(returned.rank), {},
                              [&](const std::string& extent) { return evaluate(extent, sample.values); });
  }

  bool has_zero_size(const Sample& sample) const {
    return std::ranges::any_of(sample.values,
                               [&](const auto& dim) { return dim.second == 0 && model_.is_size(dim.first); });
  }

  // A step just outside a tensor in every case is the code's own fault, and must not hide what else is to be learnt.
  void excuse_constant_overruns() {
    constexpr int64_t kSlip = 4;
    for (Trouble usual;
         (usual = trouble_in(model_, samples_[0], excused_)).kind == kOverrun && usual.excess <= kSlip;) {
      excused_.push_back(usual.tensor);
      model_.has_own_fault = true;
    }
  }

  void explain() {
    good_.clear();
    failures_.clear();
    for (const Sample& sample : samples_) {
      Trouble trouble = trouble_in(model_, sample, excused_);
      if (trouble.kind == kNone && has_zero_size(sample) && !is_empty_problem(sample)) trouble.kind = kRejected;
      if (trouble.kind == kNone) good_.push_back(&sample);
      if (trouble.kind > kUnknown) failures_.push_back({&sample, trouble});
    }
    for (Dim& dim : model_.dims) {
      if (dim.is_free() && dim.floor.empty()) dim.choices.empty() ? decide_zero(dim) : keep_good_choices(dim);
    }
    if (good_.empty()) return;
    const auto outgrows_device = [&](const Failure& each) {
      return !model_.launch && each.sample->seen.fault == FindingKind::kLaunchError &&
             !mentions(each.trouble.text, {"empty"});
    };
    model_.has_own_fault |= !take(failures_, outgrows_device).empty();
    Extents assertions;
    for (const Failure& failure : failures_) {
      const auto assertion = assertion_in(failure.sample->seen.message.get(), failure.sample->values);
      if (assertion && std::ranges::count(assertions, *assertion) == 0) assertions.push_back(*assertion);
    }
    for (const std::string& assertion : assertions) {
      model_.requirements.push_back({assertion});
      take(failures_, [&](const Failure& each) { return !Condition{.text = assertion}.holds(each.sample->values); });
    }
    std::vector<Condition> conditions = conditions_of(model_, good_);
    std::erase_if(conditions, [&](const Condition& each) { return is_false_limit(each); });
    cover(conditions, true);
    cover(conditions, false);
    // A job only skips these.
    std::erase_if(failures_, [](const Failure& each) { return each.sample->seen.ending == Ending::kRefused; });
  }

  // A dim may be turned down alone, and taken once the others have grown with it.
  bool is_false_limit(const Condition& condition) const {
    if (condition.kind != Condition::Kind::kAtMost || model_.dim(condition.subject) == nullptr) return false;
    const auto beyond = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(condition.numbers[0]) + 1));
    return sample_at({{condition.subject, beyond}}, Depth::kDry).is_rejected() &&
           beyond <= model_.dim(condition.subject)->high &&
           sample_at(all_at(model_, beyond), Depth::kDry).seen.ending == Ending::kUnknown;
  }

  // A sum or a maximum of no elements has no agreed answer, so a size may be 0 only where that leaves nothing to write.
  bool is_empty_problem(const Sample& sample) const {
    return std::ranges::all_of(sample.seen.footprints, [](const Footprint& each) { return each.written == 0; }) &&
           std::ranges::all_of(model_.results, [&](const Result& result) {
             return is_as_described(result, sample) && count_of(result.shape, sample.values) == 0;
           });
  }

  void decide_zero(Dim& dim) {
    const auto is_zero = [&](const Sample* sample) { return sample->values.at(dim.name) == 0; };
    if (std::ranges::none_of(good_, is_zero)) {
      dim.low = 1;
      const Failures failures = take(failures_, [&](const Failure& each) { return is_zero(each.sample); });
      if (model_.is_size(dim.name) && !model_.launch) dim.guess = guess_about(failures, "callers never pass 0");
    }
    if (model_.is_size(dim.name)) std::erase_if(good_, is_zero);
  }

  void keep_good_choices(Dim& dim) {
    const auto is_harmless = [&](int64_t choice) {
      const auto has_it = [&](const Sample* sample) { return sample->values.at(dim.name) == choice; };
      return std::ranges::any_of(good_, has_it) || std::ranges::any_of(failures_, [&](const Failure& each) {
               return has_it(each.sample) && each.trouble.kind == kUnderrun && dim.choices.size() == 2;
             });
    };
    std::vector<int64_t> kept;
    std::ranges::copy_if(dim.choices, std::back_inserter(kept), is_harmless);
    if (kept.empty()) return;
    dim.choices = kept;
    const auto is_dropped = [&](const Failure& each) {
      return std::ranges::count(kept, each.sample->values.at(dim.name)) == 0;
    };
    const std::string guess = guess_about(take(failures_, is_dropped), "callers pass no other value");
    if (!guess.empty()) dim.guess = guess;
  }

  // Each round takes the condition that rules out the most of what is left.
  void cover(const std::vector<Condition>& conditions, bool of_rejections) {
    const auto count_for = [&](const Condition& condition) {
      const bool is_list = condition.kind == Condition::Kind::kOneOf;
      const bool limits_product =
          condition.kind == Condition::Kind::kAtMost && model_.dim(condition.subject) == nullptr;
      const int64_t count = std::ranges::count_if(failures_, [&](const Failure& each) {
        // These two fit nearly anything, and a job skips what is refused in any case.
        if ((is_list || limits_product) && each.sample->seen.ending == Ending::kRefused) return false;
        if (is_list && !of_rejections) return false;
        return (!of_rejections || each.trouble.kind == kRejected) && !condition.holds(each.sample->values);
      });
      return is_list ? std::min<int64_t>(count, 1) : 2 * count;
    };
    const auto is_tiling = [&](const Condition& each) {
      return each.kind == Condition::Kind::kMultiple && model_.dim(each.subject) != nullptr && count_for(each) > 0;
    };
    const bool has_tiles = std::ranges::count_if(conditions, is_tiling) > 1;
    while (!conditions.empty()) {
      const Condition& best = *std::ranges::max_element(conditions, {}, count_for);
      if (count_for(best) == 0) return;
      const Failures failures = take(failures_, [&](const Failure& each) { return !best.holds(each.sample->values); });
      if (!of_rejections && is_own_fault(best, failures, has_tiles)) {
        model_.has_own_fault = true;
      } else {
        require(best, of_rejections ? "" : guess_about(failures, "callers keep to this"));
      }
    }
  }

  // Code that needs whole tiles along several dims was written for those. Along one, it has forgotten a bounds check,
  // if it adds a block for the rest.
  bool is_own_fault(const Condition& condition, const Failures& failures, bool has_tiles) const {
    constexpr int64_t kLeastBlock = 16;
    const Dim* dim = model_.dim(condition.subject);
    if (dim != nullptr && !model_.is_size(dim->name)) return false;
    const auto questions_a_shape = [&](const Failure& each) {
      return each.trouble.kind == kOverrun && (!each.trouble.tensor.empty() || model_.has_offsets());
    };
    if (condition.kind == Condition::Kind::kAtMost)
      return !model_.launch && std::ranges::none_of(failures, questions_a_shape);
    const auto overruns = [](const Failure& each) {
      return each.trouble.kind == kOverrun || each.sample->seen.fault == FindingKind::kOutOfBounds;
    };
    return condition.kind == Condition::Kind::kMultiple && !has_tiles && condition.numbers[0] >= kLeastBlock &&
           std::ranges::all_of(failures, overruns) &&
           (dim == nullptr || sample_at({{dim->name, dim->usual + 1}}).seen.geometry != samples_[0].seen.geometry);
  }

  void require(const Condition& condition, const std::string& guess) {
    using enum Condition::Kind;
    Dim* dim = condition.kind == kMultiple ? nullptr : model_.dim(condition.subject);
    if (dim == nullptr) return model_.requirements.push_back({condition.text, guess});
    if (condition.kind == kAtLeast) dim->low = std::max(dim->low, condition.numbers[0]);
    if (condition.kind == kOneOf) {
      dim->choices = condition.numbers;
      std::erase_if(model_.requirements, [&](const Requirement& each) {
        return each.condition.starts_with(dim->name + " % ") && identifiers_in(each.condition).size() == 1;
      });
    }
    if (condition.kind == kAtMost)
      dim->high = guess.empty() ? largest_taken(*dim, condition.numbers[0]) : condition.numbers[0];
    if (!guess.empty()) dim->guess = guess;
  }

  // By bisection among the multiples of the usual value, with the other dims at their usual, and then in smaller steps.
  int64_t largest_taken(const Dim& dim, int64_t taken) const {
    const auto is_taken = [&](int64_t value) {
      const Sample sample = sample_at({{dim.name, value}}, Depth::kDry);
      return !sample.is_rejected() && sample.seen.ending != Ending::kCompleted;
    };
    if (is_taken(dim.high / std::max<int64_t>(dim.usual, 1) * dim.usual)) return dim.high;
    for (int64_t step = int64_t{1} << 22; step > 0; step /= 2) {
      if (taken + step <= dim.high && is_taken(taken + step)) taken += step;
    }
    return taken;
  }

  // No condition fits what is left, so some good cases are given up too. The failures go at the least cost in those.
  void narrow() {
    constexpr int kMostNarrowings = 6;
    const std::vector<Condition> conditions = narrowings_of(model_);
    for (int round = 0; round < kMostNarrowings && !failures_.empty(); ++round) {
      const Condition* best = nullptr;
      double most = 0;
      for (const Condition& condition : conditions) {
        const auto breaks = [&](const Sample* sample) { return !condition.holds(sample->values); };
        const double worth = static_cast<double>(std::ranges::count_if(failures_, breaks, &Failure::sample)) /
                             static_cast<double>(1 + std::ranges::count_if(good_, breaks));
        if (worth > most) std::tie(best, most) = std::pair(&condition, worth);
      }
      if (best == nullptr) return;
      const Failures failures = take(failures_, [&](const Failure& each) { return !best->holds(each.sample->values); });
      std::erase_if(good_, [&](const Sample* sample) { return !best->holds(sample->values); });
      require(*best, "this is narrow enough to avoid a failure: " + failures[0].quoted());
    }
  }

  // With one dim and nothing else guessed, there is no relation that could have been missed.
  bool could_miss_a_relation() const {
    const auto is_open = [](const Dim& dim) { return dim.is_free() && dim.choices.empty() && dim.floor.empty(); };
    const auto is_guessed = [](const Argument& each) { return each.is_memory() && each.rests_on_guess(); };
    return std::ranges::count_if(model_.dims, is_open) > 1 || std::ranges::any_of(model_.arguments, is_guessed);
  }

  void conclude() {
    for (Dim& dim : model_.dims) {
      // A limit that the host checks may lie beyond all that was run.
      if (!dim.is_free() || !dim.choices.empty() || dim.high != kLargestSize || good_.empty()) continue;
      const int64_t largest = largest_taken(dim, largest_good(dim));
      if (!is_false_limit({.kind = Condition::Kind::kAtMost, .subject = dim.name, .numbers = {largest}}))
        dim.high = largest;
    }
    if (failures_.empty() || !model_.doubts.empty()) return;
    if (good_.empty() || could_miss_a_relation()) {
      model_.doubts.push_back(failures_[0].quoted());
    } else {
      model_.has_own_fault = true;
    }
  }

  int64_t largest_good(const Dim& dim) const {
    int64_t largest = 0;
    for (const Sample* sample : good_) largest = std::max(largest, sample->values.at(dim.name));
    return largest;
  }

  static constexpr uint64_t kShort = 30'000;

  const RunTrial& run_;
  Model& model_;
  Samples samples_;
  Extents excused_;
  std::vector<const Sample*> good_;
  Failures failures_;  // that nothing explains yet
};

}  // namespace

Samples learn_preconditions(const RunTrial& run, Model& model, std::span<const Point> counterexamples) {
  return PreconditionLearner(run, model).learn(counterexamples);
}

}  // namespace warpcheck::drafting
