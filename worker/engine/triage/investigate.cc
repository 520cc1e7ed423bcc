#include "worker/engine/triage/investigate.h"

#include <tuple>

#include "generators/simplicity.h"
#include "worker/engine/triage/earlier_calls.h"
#include "worker/engine/triage/minimise.h"

namespace warpcheck {
namespace {

constexpr Seconds kShrinkLimit{60};
constexpr Seconds kFlakyShrinkLimit{15};
constexpr Seconds kCostlyShrinkLimit{6};
constexpr Seconds kRepeatLimit{5};
constexpr Seconds kSteadinessLimit{0.3};
constexpr int kRunsOfFlakyCase = 300;
constexpr int kRunsToSeeVariety = 3;
// Each trap starts new processes, and while they start, a rare trap is far more likely. Two in a row prove little.
constexpr int kRunsOfTrap = 4;
constexpr int kRunsOfSampledCase = 2;
constexpr int64_t kFewestRepeats = 4;
constexpr int64_t kMostRepeats = 32;
constexpr int64_t kRepeatedElements = 1 << 20;
constexpr double kShortPatience = 0.1;
// A case that is next to one that finishes within the short limit needs less patience before it is called a hang.
constexpr double kPatienceBesideQuickCase = 2;

bool differs(const Outcome& outcome, const Failure& failure) {
  return !outcome.failure || outcome.failure->message != failure.message;
}

struct Confirmation : Confirmed {
  bool varies = false;  // its runs did not all end in the very same way
};

// Runs it in a fresh process. Nothing unless it fails every time, or else often enough for a replay to see it.
std::optional<Confirmation> confirm(Runner& runner, const Trial& trial, double patience) {
  const Failure& failure = *trial.outcome.failure;
  int runs = runner.testbed().traits().confirming_runs;
  if (failure.costly || !trial.test_case.earlier.empty()) runs = std::min(runs, kRunsOfTrap);
  if (trial.outcome.sampled) runs = kRunsOfSampledCase;
  Confirmation result;
  Sweep sweep{.count = failure.overdue ? 1 : runs,
              .case_at = [&](int64_t /*index*/) { return trial.test_case; },
              .is_hit = [](const Outcome& outcome) { return outcome.error != nullptr; },
              .patience = patience,
              .serial = true,
              .is_isolated = !trial.test_case.earlier.empty(),
              .mapped_tensor = failure.tensor};
  sweep.commit = [&](const Trial& run) {
    ++result.runs;
    result.varies |= differs(run.outcome, failure);
    if (run.outcome.failure && run.outcome.failure->kind == failure.kind && ++result.failures == 1) result.trial = run;
  };
  runner.refresh(trial.test_case);
  runner.sweep(sweep);
  const bool always_fails = result.runs > 0 && result.failures == result.runs;
  if (always_fails &&
      (runner.testbed().traits().follows_schedule || failure.costly || trial.outcome.sampled || sweep.is_isolated))
    return result;
  if (always_fails) {
    // A race that shows in nine runs of ten often gets this far, and must not be stored as certain.
    const auto counts = std::tuple(result.failures, result.runs, result.varies);
    sweep.count = kRunsOfFlakyCase;
    sweep.deadline = after(kSteadinessLimit);
    runner.sweep(sweep);
    // How many runs fitted in that time would make equal findings differ.
    if (result.failures == result.runs) std::tie(result.failures, result.runs, result.varies) = counts;
    return result;
  }
  if (failure.overdue) return std::nullopt;
  sweep.count = kRunsOfFlakyCase;
  sweep.deadline = after(kRepeatLimit);
  runner.sweep(sweep);
  return result.failures >= 2 ? std::optional(result) : std::nullopt;
}

class Investigator {
 public:
  Investigator(Runner& runner, const CaseSpace& space, double patience, const std::function<void()>& on_step)
      : runner_(runner), backend_(*runner.testbed().backend), space_(space), patience_(patience), on_step_(on_step) {}

  Investigation run(const Trial& start) {
    const bool may_need_earlier_call = (space_.job().python || space_.job().devices > 1) &&
                                       !start.test_case.serving.is_replayed && !start.outcome.sampled;
    if (may_need_earlier_call && !start.outcome.failure->overdue) {
      add_earlier_call_ = find_earlier_call(runner_, space_, start, patience_);
      if (add_earlier_call_)
        return {shrink({(*add_earlier_call_)(start.test_case), start.outcome}, false, kFlakyShrinkLimit)};
    }
    keeps_replay_ = start.test_case.serving.is_replayed && !fails_without_replay(start.test_case);
    const Trial first = without_coincidence(start);
    const bool may_vary = !backend_.traits().follows_schedule;
    const std::optional<Trial> delayed = may_vary && seems_to_race(first) ? with_delays(first) : std::nullopt;
    const bool has_delays = delayed || backend_.provocation(first.test_case) == Provocation::kDelays;
    std::optional<Confirmation> best = shrink(delayed.value_or(first), has_delays, kShrinkLimit);
    if (!best && delayed) best = shrink(first, true, kFlakyShrinkLimit);
    // That ran each candidate once, and so passed over those that fail only sometimes.
    if (may_vary && !has_delays && best && best->varies && !is_costly(best->trial) && !best->trial.outcome.sampled) {
      if (std::optional<Confirmation> better = shrink(best->trial, true, kFlakyShrinkLimit)) {
        better->path.insert(better->path.begin(), best->path.begin(), best->path.end() - 1);
        better->shrink_steps += best->shrink_steps;
        best = std::move(better);
      }
    }
    if (may_vary && best && best->failures < best->runs) steady(*best);
    if (best) best->needs_its_poison = needs_its_poison(best->trial);
    if (lead_ && !is_smaller(*lead_, best ? best->trial : start)) lead_.reset();
    return {best, lead_};
  }

 private:
  // Whether each case that fails in this way costs a good part of a second.
  bool is_costly(const Trial& trial) const {
    const Failure& failure = *trial.outcome.failure;
    return failure.overdue || (failure.costly && backend_.traits().shares_executor);
  }

  // A replay can leave a counter out of step, so that any later call fails too. Only a fresh process can tell.
  bool fails_without_replay(Case test_case) const {
    test_case.serving.is_replayed = false;
    test_case.earlier.clear();
    runner_.refresh(test_case);
    const std::optional<Trial> plain = runner_.run_once(test_case, patience_);
    return plain && plain->outcome.failure;
  }

  // A narrow element can be written, wrongly, with the very bits of its poison. A run with other poison shows that.
  Trial without_coincidence(const Trial& trial) const {
    if (trial.outcome.failure->kind != FindingKind::kUnwrittenOutput) return trial;
    Case repoisoned = trial.test_case;
    repoisoned.poison = repoisoned.poison == Poison::kNan ? Poison::kHigh : Poison::kNan;
    const std::optional<Trial> again = runner_.run_once(repoisoned, patience_);
    return again && again->outcome.failure && again->outcome.failure->kind == FindingKind::kWrongValue ? *again : trial;
  }

  bool needs_its_poison(const Trial& trial) const {
    if (trial.test_case.poison == Poison::kNan || trial.outcome.failure->costly || trial.outcome.sampled) return true;
    Case plain = trial.test_case;
    plain.poison = Poison::kNan;
    const std::optional<Trial> again = runner_.run_once(plain, patience_);
    return !again || !again->outcome.failure;
  }

  bool seems_to_race(const Trial& trial) const {
    const Failure& failure = *trial.outcome.failure;
    if (trial.test_case.schedule != 0 || failure.costly || trial.outcome.sampled ||
        failure.kind == FindingKind::kNondeterministic)
      return false;
    const Sweep sweep{.count = kRunsToSeeVariety,
                      .case_at = [&](int64_t /*index*/) { return trial.test_case; },
                      .is_hit = [&](const Outcome& outcome) { return differs(outcome, failure); },
                      .patience = patience_};
    return runner_.sweep(sweep).hit.has_value();
  }

  // Delays let a race show in cases that are too small to keep a GPU busy.
  std::optional<Trial> with_delays(const Trial& trial) {
    Case delayed = trial.test_case;
    delayed.schedule = schedule_for(Provocation::kDelays, 0);
    try {
      runner_.expect_refresh(delayed);
    } catch (const Untestable&) {
      return std::nullopt;
    }
    deadline_ = after(kFlakyShrinkLimit);
    return first_failing({&delayed, 1}, {delayed, trial.outcome}, true);
  }

  // A witness that fails only sometimes is hard to replay. If a late stream makes it fail more often, that is its
  // cause.
  void steady(Confirmation& flaky) {
    if (flaky.trial.test_case.schedule != 0 || !runner_.testbed().subject->info().may_misorder_streams()) return;
    for (const Provocation provocation : {Provocation::kLateJobStream, Provocation::kLateOtherStreams}) {
      Case late = flaky.trial.test_case;
      late.schedule = schedule_for(provocation, UINT32_MAX);
      deadline_ = after(kRepeatLimit);
      const SweepEnd end = sweep({&late, 1}, {late, flaky.trial.outcome}, kFewestRepeats, false);
      std::optional<Confirmation> better =
          end.hit ? confirm(runner_, *end.hit, patience_ * kConfirmingPatience) : std::nullopt;
      if (!better || 3 * better->failures < better->runs ||
          better->failures * flaky.runs < 2 * flaky.failures * better->runs)
        continue;
      better->shrink_steps = flaky.shrink_steps;
      better->path = std::move(flaky.path);
      flaky = std::move(*better);
      return;
    }
  }

  // Time may run out before shrinking gets to the conditions, and those that were left would be reported as needed.
  // So a costly failure is first tried without any, and any other is tried so when its time has run out.
  std::optional<Trial> without_conditions(const Trial& trial, bool repeat) {
    Case plain = trial.test_case;
    for (TensorChoice& choice : plain.tensors) choice = {.fill = choice.fill};
    plain.poison = Poison::kNan;
    plain.schedule = 0;
    plain.tuning = 0;
    make_legal(space_.job(), space_.variant(plain), plain);
    return plain == trial.test_case ? std::nullopt : first_failing({&plain, 1}, trial, repeat);
  }

  std::optional<Confirmation> shrink(const Trial& start, bool repeat, Seconds limit) {
    runner_.expect_refresh(start.test_case);
    const bool is_overdue = start.outcome.failure->overdue;
    // The threshold of a huge case is what tells the user that an index overflowed, so it gets its time.
    const bool is_hurried = is_costly(start) && !start.outcome.sampled;
    deadline_ = after(is_hurried ? kCostlyShrinkLimit : limit);
    const std::optional<Trial> plain = is_hurried ? without_conditions(start, repeat) : std::nullopt;
    ShrinkPath path = minimise(
        space_, plain.value_or(start),
        [&](std::span<const Case> candidates, const Trial& like) { return first_failing(candidates, like, repeat); },
        [&] { return Clock::now() > deadline_ || is_stopped(); },
        is_overdue && is_hurried ? ShrinkScope::kShape : ShrinkScope::kAll);
    if (plain) {
      path.trials.insert(path.trials.begin(), start);
      ++path.steps;
    }
    if (!is_hurried && Clock::now() > deadline_ && !is_stopped()) {
      deadline_ = after(kCostlyShrinkLimit);
      if (std::optional<Trial> late = without_conditions(path.trials.back(), repeat)) {
        path.trials.push_back(std::move(*late));
        ++path.steps;
      }
    }

    // A flaky fault can shrink, by luck, to a case that hardly ever shows it, so this steps back ever further. An
    // overdue case can shrink to one that is merely slow, and then only the first one is worth another wait.
    const int64_t last = std::ssize(path.trials) - 1;
    for (int64_t back = 0; !is_stopped(); back = is_overdue ? last : std::min(2 * back + 1, last)) {
      on_step_();
      const bool is_beside_quick = is_overdue && back == 0 && saw_quick_case_;
      const double patience = patience_ * (is_beside_quick ? kPatienceBesideQuickCase : kConfirmingPatience);
      if (std::optional<Confirmation> confirmed = confirm(runner_, path.trials[last - back], patience)) {
        confirmed->shrink_steps = path.steps - static_cast<int>(back);
        for (int64_t i = 0; i <= last - back; ++i) confirmed->path.push_back(path.trials[i].test_case);
        return confirmed;
      }
      if (back == last) break;
    }
    return std::nullopt;
  }

  // With repeats, a candidate must fail in two rounds of them, so that luck alone takes no step.
  std::optional<Trial> first_failing(std::span<const Case> candidates, const Trial& current, bool repeat) {
    std::vector<Case> replayed;
    if (keeps_replay_) {
      std::ranges::copy_if(candidates, std::back_inserter(replayed),
                           [](const Case& one) { return one.serving.is_replayed; });
      candidates = replayed;
    }
    const int64_t elements = space_.dims(current.test_case.variant).elements(current.test_case.dims);
    const int64_t repeats = repeat ? std::clamp(kRepeatedElements / (elements + 1), kFewestRepeats, kMostRepeats) : 1;
    while (!candidates.empty()) {
      SweepEnd end = sweep(candidates, current, repeats, true);
      if (!end.hit || repeats == 1 || sweep({&end.hit->test_case, 1}, *end.hit, repeats, false).hit)
        return std::move(end.hit);
      candidates = candidates.subspan((end.next - 1) / repeats + 1);
    }
    return std::nullopt;
  }

  SweepEnd sweep(std::span<const Case> candidates, const Trial& current, int64_t repeats, bool vary_delays) {
    on_step_();
    const Failure& like = *current.outcome.failure;
    const Case& from = current.test_case;
    const bool leaving_alias =
        std::ranges::any_of(from.tensors, &TensorChoice::shared) &&
        std::ranges::all_of(candidates, [&](const Case& other) { return other.dims == from.dims; });
    const auto case_at = [&](int64_t index) {
      Case test_case = candidates[index / repeats];
      if (add_earlier_call_) test_case = (*add_earlier_call_)(std::move(test_case));
      if (backend_.traits().follows_schedule) return test_case;
      // A candidate that was drawn afresh has a schedule that would name some other provocation.
      if (test_case.schedule != 0 || test_case.dims != from.dims) test_case.schedule = from.schedule;
      if (vary_delays && backend_.provocation(test_case) == Provocation::kDelays) {
        test_case.schedule = schedule_for(Provocation::kDelays, seed_of(test_case.schedule) + index % repeats);
      }
      return test_case;
    };
    const double patience =
        current.outcome.sampled ? patience_ : patience_for_shrinking(backend_.traits(), like, patience_);
    Sweep sweep{
        .count = std::ssize(candidates) * repeats,
        .case_at = case_at,
        .is_hit =
            [&](const Outcome& outcome) { return outcome.failure && outcome.failure->repeats(like, leaving_alias); },
        .deadline = deadline_,
        .patience = patience,
        .serial = (like.costly && backend_.traits().shares_executor) ||
                  (current.outcome.sampled && !backend_.traits().samples_blocks) || add_earlier_call_,
        .is_isolated = add_earlier_call_.has_value()};
    sweep.commit = [&](const Trial& trial) {
      const Outcome& outcome = trial.outcome;
      const Dims& dims = trial.test_case.dims;
      // An empty case may not launch at all, and says nothing about how long the others take.
      saw_quick_case_ |=
          patience < patience_ && !outcome.failure && outcome.judged > 0 && std::ranges::count(dims, 0) == 0;
      if (outcome.failure && !sweep.is_hit(outcome) && (!lead_ || is_smaller(trial, *lead_))) lead_ = trial;
    };
    return runner_.sweep(sweep);
  }

  bool is_smaller(const Trial& a, const Trial& b) const {
    return simplicity_of(space_, a.test_case).has_smaller_dims_than(simplicity_of(space_, b.test_case));
  }

  bool is_stopped() const { return runner_.testbed().stop.stop_requested(); }

  Runner& runner_;
  const Backend& backend_;
  const CaseSpace& space_;
  double patience_;
  const std::function<void()>& on_step_;
  Clock::time_point deadline_;
  bool saw_quick_case_ = false;  // a simpler case passed within the short limit
  bool keeps_replay_ = false;    // the fault needs a graph
  std::optional<Trial> lead_;
  std::optional<AddEarlierCall> add_earlier_call_;  // if the fault needs one
};

}  // namespace

Investigation investigate(Runner& runner, const CaseSpace& space, const Trial& start, double patience, bool shrinks,
                          const std::function<void()>& on_step) {
  if (!shrinks) return {confirm(runner, start, patience * kConfirmingPatience)};
  return Investigator(runner, space, patience, on_step).run(start);
}

std::vector<Condition> conditions_needed(const CaseSpace& space, const Backend& backend, const Confirmed& confirmed) {
  std::vector<Condition> conditions = conditions_of(space, backend, confirmed.trial.test_case);
  std::erase_if(conditions, [&](const Condition& condition) {
    return condition.text.empty() || (condition.trait == kLargePoisonTrait && !confirmed.needs_its_poison);
  });
  return conditions;
}

double patience_for_shrinking(const BackendTraits& backend, const Failure& failure, double patience) {
  return failure.overdue && !backend.follows_schedule ? patience * kShortPatience : patience;
}

}  // namespace warpcheck
