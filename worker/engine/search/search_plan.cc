// Which cases a Search runs, and when.
#include <algorithm>
#include <utility>

#include "generators/example.h"
#include "generators/extremes.h"
#include "worker/engine/search/limits.h"
#include "worker/engine/search/search.h"
#include "worker/engine/search/thresholds.h"

namespace warpcheck {
namespace {

constexpr int64_t kProbeCases = 16;
constexpr int64_t kSmallCases = 200;
constexpr int64_t kMostCasesPerClimb = 4096;
constexpr int64_t kRoundsOfEqualSize = 12;
constexpr int64_t kShareOfExample = 8;  // of the largest case. An example is off the clock
constexpr int64_t kCutOfExample = 32;
constexpr int64_t kSizesOfThresholdCase = 4;
constexpr int kSlackBesideListedSize = 2;
constexpr int kMostHugeCases = 6;
constexpr int kHugeCasesOffClock = 2;
constexpr int64_t kMostStreamCases = 96;
constexpr int64_t kMostDelayedCases = 1 << 20;

// Shares of the budget. Each stage ends early if its cases run out, and drawn cases get what is left.
constexpr double kSmallShare = 0.3;
constexpr double kListedShare = 0.1;
constexpr double kThresholdsShare = 0.15;
constexpr double kLimitsShare = 0.3;
constexpr double kHugeShare = 0.2;
constexpr double kShareBeforeSteering = 0.55;
constexpr double kClimbingShare = 0.15;
constexpr double kStreamsShare = 0.08;
constexpr double kDelaysShare = 0.15;

void learn_from_launches(const Outcome& outcome, Hints& hints) {
  for (const LaunchShape& launch : outcome.launches) {
    int64_t threads = 1;
    for (int axis = 0; axis < 3; ++axis) {
      hints.add_size(launch.block[axis]);
      hints.add_size(int64_t{launch.block[axis]} * launch.grid[axis]);
      threads *= launch.block[axis] % 65536;
    }
    hints.add_size(threads);
  }
}

// Those of a search are past 2^31 elements and past 2^32 in turn, and spread over the variants.
std::optional<Case> huge_case(const CaseSpace& space, uint64_t seed, int number, int64_t most_bytes) {
  const std::vector<int>& variants = space.usable_variants();
  const int variant = variants[number / 2 * (variants.size() - 1) / (kMostHugeCases / 2 - 1)];
  if (!allows_huge_cases(space, variant)) return std::nullopt;
  const Indices indices = number / 2 == 1 ? Indices::kAllAtTop : Indices::kFalling;
  const auto cases = huge_cases(space, variant, int64_t{1} << (31 + number % 2), most_bytes, indices);
  return cases(random_of_case(seed, -2 - number)).value();
}

}  // namespace

void Search::follow_plan() {
  // The first cases load every variant, off the clock: a busy GPU can take seconds to give a process its context.
  // The next few show the launch dimensions that the rest aim at.
  const auto variants = std::ssize(space_->usable_variants());
  if (testbed_.job().python && testbed_.job().python->example) try_examples();
  draw_cases(variants, std::nullopt);
  if (testbed_.subject->info().is_interpreted) draw_cases(testbed_.threads, std::nullopt);
  draw_cases(kProbeCases, 1);
  space_.emplace(testbed_.job(), testbed_.variants(), hints_);
  draw_cases(std::min(kSmallCases, share_.cases.value_or(INT64_MAX) / 2), kSmallShare);

  try_serving();
  if (options_.shard == 0) {
    try_listed_sizes();
    try_thresholds();
    if (share_.is_last) try_limits();
    if (can_sample()) try_huge_cases();
  }
  draw_cases(allowance(INT64_MAX, 0.4), kShareBeforeSteering);
  if (!testbed_.traits().follows_schedule) {
    if (testbed_.subject->info().may_misorder_streams()) {
      provoke(std::array{Provocation::kLateJobStream, Provocation::kLateOtherStreams}, kMostStreamCases, kStreamsShare);
    }
    provoke(std::array{Provocation::kDelays}, kMostDelayedCases, kDelaysShare);
  }
  climb();
  draw_cases(INT64_MAX, 1);
  if (testbed_.job().python && testbed_.job().python->must_launch && share_.is_last) require_launches();
}

// An example that is too slow or too large to get a verdict is cut down further.
void Search::try_examples() {
  std::vector<int> waiting = space_->usable_variants();
  int64_t most_elements = testbed_.traits().sizes.largest / kShareOfExample;
  for (; !waiting.empty() && most_elements > 0; most_elements /= kCutOfExample) {
    std::vector<Case> cases;
    for (const int variant : std::exchange(waiting, {})) {
      std::optional<Case> example = example_case(*space_, variant, most_elements);
      if (!example) continue;
      if (std::ranges::any_of(examples_, [&](const Trial& earlier) { return earlier.test_case == *example; })) {
        waiting.push_back(variant);
      } else {
        cases.push_back(std::move(*example));
      }
    }
    const auto on_trial = [&](const Trial& trial) {
      const std::optional<Failure>& failure = trial.outcome.failure;
      // At another size that would be a finding. Here it means that the code never worked.
      if (failure && failure->message.starts_with(executor::kDoesNotCompile))
        throw JobError(failure->location, failure->message);
      learn_from_launches(trial.outcome, hints_);
      examples_.push_back(trial);
      if (failure ? failure->overdue : trial.outcome.skipped && !trial.outcome.refused)
        waiting.push_back(trial.test_case.variant);
    };
    run_stage({.count = std::ssize(cases),
               .case_at = [&](int64_t i) { return cases[i]; },
               .on_trial = on_trial,
               .is_steered = false});
  }
}

// A solution may leave some sizes to PyTorch, so the witness is the case that is most like the example.
void Search::require_launches() {
  for (const Trial& example : examples_) {
    if (!tally_.has_launched(example.test_case.variant) && lack_of_kernel(example.outcome))
      triage_->report_lack_of_kernel(example);
  }
}

// Goes on with the numbered cases, up to `end`.
void Search::draw_cases(int64_t end, std::optional<double> until) {
  const int64_t first = next_drawn_;
  Stage stage{.count = end - first, .until = until, .is_usual = true};
  stage.case_at = [&](int64_t i) {
    return unprovoked(space_->numbered_case(options_.seed, index_in_shard(first + i, options_.shard, options_.shards),
                                            testbed_.traits().sizes));
  };
  if (first < kProbeCases) stage.on_trial = [&](const Trial& trial) { learn_from_launches(trial.outcome, hints_); };
  next_drawn_ += run_stage(stage);
}

// In rounds, each of which starts from what the last one found. All threads wait at the end of one, so they grow.
void Search::climb() {
  const double until = after_share(kClimbingShare);
  const int64_t first_round = testbed_.traits().first_climb_round;
  const int64_t most = allowance(INT64_MAX, kClimbingShare);
  for (int64_t done = 0, round = 0; done < most && climb_.has_lead(); done += round) {
    round = std::clamp(done / kRoundsOfEqualSize, first_round, kMostCasesPerClimb);
    // From a copy, since the threads propose cases while the original learns from them.
    auto case_at = [&, leads = climb_](int64_t i) {
      const int64_t index = index_in_shard(done + i, options_.shard, options_.shards);
      return unprovoked(leads.proposals(*space_)(random_of_case(options_.seed + 2, index)).value());
    };
    const Stage stage{
        .count = std::min(most - done, round), .case_at = std::move(case_at), .until = until, .is_usual = true};
    if (run_stage(stage) < round) return;
  }
}

// Sizes are listed because they matter, yet drawn cases are seldom large enough for the larger ones.
void Search::try_listed_sizes() {
  const int variant = space_->usable_variants().front();
  const DimSpace& dims = space_->dims(variant);
  const std::vector<Named<Span>> judged = tally_.reach().judged();
  std::vector<Case> cases;
  for (int dim = 0; dim < std::ssize(judged); ++dim) {
    if (testbed_.job().dims[dim].values.empty()) continue;
    const DimRange range = dims.range(space_->smallest_dims(variant), dim);
    for (int64_t rank = range.rank_of(judged[dim].value.high) + 1; rank <= range.rank_of(range.high()); ++rank) {
      const auto stretched = stretched_cases(*space_, variant, dim, range.at(rank), kSlackBesideListedSize);
      std::optional<Case> drawn = stretched(random_of_case(options_.seed + 3, rank)).value();
      if (drawn && dims.elements(drawn->dims) <= testbed_.traits().sizes.largest) cases.push_back(std::move(*drawn));
    }
  }
  if (cases.empty() || is_over()) return;
  std::ranges::stable_sort(cases, {}, [&](const Case& test_case) { return dims.elements(test_case.dims); });
  run_stage({.count = allowance(std::ssize(cases), kListedShare),
             .case_at = [&](int64_t i) { return unprovoked(cases[i]); },
             .until = after_share(kListedShare)});
}

void Search::try_limits() {
  if (is_over()) return;
  const double until = after_share(kLimitsShare);
  const auto try_all = [&](const std::vector<Case>& cases, const std::function<void(const Trial&)>& on_trial) {
    run_stage({allowance(std::ssize(cases), kLimitsShare / 2), [&](int64_t i) { return unprovoked(cases[i]); }, until,
               on_trial});
  };
  LimitPlan plan(*space_, options_.seed, 4 * testbed_.traits().sizes.largest - 1);
  try_all(plan.probes(), [&](const Trial& trial) { plan.learn(trial); });
  try_all(plan.cases(), {});
}

void Search::try_thresholds() {
  if (is_over()) return;
  const SizeBudget sizes = testbed_.traits().sizes;
  ThresholdPlan plan(*space_, options_.seed, sizes, can_sample());
  // With a budget of cases, these may together be as large as their share of usual ones, several times over.
  int64_t cases = allowance(INT64_MAX, kThresholdsShare);
  int64_t elements = share_.cases ? kSizesOfThresholdCase * std::min<int64_t>(cases, 1 << 30) * sizes.usual : INT64_MAX;
  const auto try_all = [&](const std::vector<Case>& list, double until, int64_t parts) {
    int64_t count = 0;
    for (const int64_t most = std::min(std::ssize(list), cases / parts); count < most; ++count) {
      const int64_t size = space_->dims(list[count].variant).elements(list[count].dims);
      if (size > elements / parts) break;
      elements -= share_.cases ? size : 0;
    }
    cases -= count;
    return run_stage({.count = count,
                      .case_at = [&](int64_t i) { return unprovoked(list[i]); },
                      .until = until,
                      .on_trial = [&](const Trial& trial) { plan.learn(trial); }});
  };
  const double start = after_share(0);
  try_all(plan.survey(), start + kThresholdsShare / 2, 2);
  while (const std::optional<Case> probe = plan.next_probe()) {
    if (try_all({*probe}, start + kThresholdsShare * 3 / 4, 2) == 0) break;
  }
  try_all(plan.follow_ups(), start + kThresholdsShare, 1);
}

// A Python reference cannot be shown a huge case's values. If it has turned down some others, it might turn those down.
bool Search::can_sample() const {
  const auto is_integer_input = [](const Tensor& tensor) {
    return tensor.role != Role::kOut &&
           (tensor.type.matrix_key ? tensor.range && tensor.range->high.expression : !is_floating(tensor.type.fixed));
  };
  return testbed_.can_sample() &&
         !(tally_.has_case_outside_domain() && std::ranges::any_of(testbed_.job().tensors, is_integer_input));
}

// However short the budget, there is one past 2^31 elements and one past 2^32.
void Search::try_huge_cases() {
  const double until = after_share(kHugeShare);
  const int64_t count = allowance(kMostHugeCases, 0.02);
  bool is_slow = false;
  const auto on_trial = [&](const Trial& trial) { is_slow |= trial.outcome.failure && trial.outcome.failure->overdue; };
  for (int i = 0; i < count && !is_over() && !is_slow;) {
    const bool is_on_clock = i >= kHugeCasesOffClock;
    // The simulator runs them side by side.
    const int64_t end = !testbed_.traits().samples_blocks ? i + 1
                        : is_on_clock                     ? count
                                                          : std::min<int64_t>(count, kHugeCasesOffClock);
    std::vector<Case> cases;
    for (; i < end; ++i) {
      if (std::optional<Case> test_case = huge_case(*space_, options_.seed, i, testbed_.traits().most_sampled_bytes))
        cases.push_back(std::move(*test_case));
    }
    run_stage({.count = std::ssize(cases),
               .case_at = [&](int64_t index) { return unprovoked(cases[index]); },
               .until = is_on_clock ? std::optional(until) : std::nullopt,
               .on_trial = on_trial});
  }
}

void Search::provoke(std::span<const Provocation> provocations, int64_t most, double share) {
  const int64_t count = allowance(most, share);
  if (count == 0 || cases_left_ == 0 || is_over()) return;
  const SizeBudget sizes{.usual = testbed_.traits().sizes.usual / 4, .largest = testbed_.traits().sizes.usual * 4};
  const auto case_at = [&](int64_t i) {
    // Past the smallest, which seldom have two of anything.
    const int64_t number = index_in_shard(kSmallCases / 2 + i, options_.shard, options_.shards);
    Case test_case = space_->numbered_case(options_.seed + 1, number, sizes);
    const uint64_t seed = random_of_case(options_.seed, number).next() >> 32;
    test_case.schedule = schedule_for(provocations[i % provocations.size()], seed);
    return test_case;
  };
  try {
    const Clock::time_point started = Clock::now();
    runner_->expect_refresh(case_at(0));
    result_.compile_seconds += since(started).count();
  } catch (const Untestable& reason) {
    if (!is_over()) result_.notes.push_back(std::string("races were not provoked on the GPU: ") + reason.what());
    return;
  }
  // Its process starts off the clock.
  run_stage({.count = 1, .case_at = case_at, .is_provoked = true});
  run_stage({.count = count - 1,
             .case_at = [&](int64_t i) { return case_at(i + 1); },
             .until = after_share(share),
             .is_provoked = true,
             .is_usual = true});
}

// With a budget of cases, a stage has its share of them too.
int64_t Search::allowance(int64_t most, double share) const {
  return share_.cases ? std::min(most, static_cast<int64_t>(static_cast<double>(*share_.cases) * share)) : most;
}

double Search::after_share(double share) const { return share + (share_.seconds ? seconds_ / *share_.seconds : 0); }

}  // namespace warpcheck
