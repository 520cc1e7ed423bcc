#include "worker/engine/run/runner.h"

#include <atomic>
#include <map>
#include <utility>

#include "core/base/parallel.h"
#include "core/case/names.h"
#include "core/case/tiling.h"

namespace warpcheck {
namespace {

constexpr Seconds kGraceAfterDeadline{0.25};

// A Python reference maps whichever output is wrong.
int output_to_map(const Job& job, const std::string& name) {
  return job.python && !name.empty() ? 0 : index_of_output(job, name);
}

CaseSizes sizes_for(const Testbed& testbed, const CaseSpace& space, bool gives_up_large_cases) {
  int64_t usual = testbed.traits().sizes.usual;
  for (const int variant : space.usable_variants()) {
    usual = std::max(usual, space.dims(variant).elements(space.smallest_dims(variant)));
  }
  // A job whose every case is huge is still judged whole where it can be, unless `each` makes sampling as good.
  const bool can_sample = testbed.job().reference.can_be_split();
  return {.large_above = gives_up_large_cases ? 8 * usual : INT64_MAX,
          .sampled_above = can_sample ? kHugeElements : std::max(kHugeElements, 8 * usual)};
}

// Leaves the check or the output that gave `failure` out of the next run. False if that cannot be done.
bool exempt(const Testbed& testbed, const Outcome& outcome, Exemptions& exemptions) {
  const Job& job = testbed.job();
  const Failure& failure = *outcome.failure;
  if (failure.kind == FindingKind::kWrongValue || failure.kind == FindingKind::kUnwrittenOutput) {
    const int output = outcome.index_of_output(job, failure.tensor);
    if (output < 0 || (exemptions.ignored_tensors >> output & 1) != 0) return false;
    exemptions.ignored_tensors |= uint64_t{1} << output;
    return true;
  }
  const Waiver waiver{
      .check = std::string(name_of(failure.kind)), .file = failure.location.file, .line = failure.location.line};
  const auto is_it = [&](const Waiver& other) {
    return other.check == waiver.check && other.file == waiver.file && other.line == waiver.line;
  };
  if (!testbed.traits().has_checkers || !info_of(failure.kind).waivable ||
      std::ranges::any_of(exemptions.waivers, is_it) || job.waivers.size() + exemptions.waivers.size() == kMaxWaivers) {
    return false;
  }
  exemptions.waivers.push_back(waiver);
  return true;
}

// Hands out ranges of cases to threads, and commits their results in order.
class SweepState {
 public:
  SweepState(const Sweep& sweep, const Testbed& testbed, const Screens& screens, const IsAccepted& is_accepted,
             int threads, int executors, int64_t clean_cases)
      : sweep_(sweep),
        testbed_(testbed),
        screens_(screens),
        is_accepted_(is_accepted),
        threads_(threads),
        executors_(executors),
        clean_cases_(clean_cases),
        horizon_(sweep.count) {}

  void work(Pipeline& pipeline) {
    try {
      for (auto [start, size] = take(); size > 0; std::tie(start, size) = take()) run(pipeline, start, size);
    } catch (...) {
      const std::scoped_lock lock(mutex_);
      if (!error_) error_ = std::current_exception();
      horizon_ = 0;
    }
    pipeline.release_memory();
  }

  SweepEnd end() {
    if (error_) std::rethrow_exception(error_);
    end_.excused_seconds = excused_seconds_;
    return std::move(end_);
  }

 private:
  struct Results {
    std::vector<Case> cases;
    std::vector<std::optional<Outcome>> outcomes;
  };

  // Batches start small, so that an early hit wastes little, and end small, so that the threads finish together. That
  // does not hold for screened cases: the GPU judges one batch at a time, and needs many cases to fill it.
  std::pair<int64_t, int64_t> take() {
    const std::scoped_lock lock(mutex_);
    if (Deadline{sweep_.deadline, &excused_seconds_}.has_passed() || testbed_.stop.stop_requested()) return {};
    const int64_t left = horizon_ - taken_;
    const int64_t fair = sweep_.is_of_usual_cases && screens_.takes_most()
                             ? left
                             : 1 + std::min((clean_cases_ + taken_) / (2 * threads_), left / threads_);
    const int64_t most = sweep_.is_isolated ? 1 : testbed_.traits().largest_batch;
    const int64_t size = std::clamp<int64_t>(left, 0, std::clamp<int64_t>(fair, 1, most));
    return {std::exchange(taken_, taken_ + size), size};
  }

  void run(Pipeline& pipeline, int64_t start, int64_t size) {
    Results results{.outcomes = std::vector<std::optional<Outcome>>(size)};
    results.cases.reserve(size);
    for (int64_t i = 0; i < size; ++i) results.cases.push_back(sweep_.case_at(start + i));
    const auto finish = [&](size_t i, std::optional<Outcome> outcome) {
      if (outcome && is_hit(*outcome)) {
        const std::scoped_lock lock(mutex_);
        horizon_ = std::min<int64_t>(horizon_, start + static_cast<int64_t>(i) + 1);
      }
      results.outcomes[i] = std::move(outcome);
    };
    for (int64_t i = 0; i < size; ++i) {
      if (sweep_.is_isolated) pipeline.refresh(results.cases[i]);
      if (!results.cases[i].serving.is_replayed) make_earlier_calls(pipeline, results.cases[i], start + i);
    }
    std::map<size_t, Outcome> accepted;
    pipeline.run(assignment(results.cases, start, [&](size_t i, Outcome outcome) {
      if (is_accepted(results.cases[i], outcome)) {
        accepted.emplace(i, std::move(outcome));
      } else {
        finish(i, std::move(outcome));
      }
    }));
    for (auto& [i, outcome] : accepted)
      finish(i, look_past(pipeline, results.cases[i], start + static_cast<int64_t>(i), std::move(outcome)));

    const std::scoped_lock lock(mutex_);
    finished_.emplace(start, std::move(results));
    for (auto next = finished_.begin(); next != finished_.end() && next->first == end_.next && !end_.hit;
         next = finished_.erase(next)) {
      commit(next->second);
    }
  }

  // Only what they leave behind matters. They go to the same executor, which the schedule chooses.
  void make_earlier_calls(Pipeline& pipeline, const Case& test_case, int64_t number) {
    for (Case call : test_case.earlier) {
      call.schedule = test_case.schedule;
      pipeline.run(assignment({&call, 1}, number, [](size_t /*i*/, const Outcome& /*outcome*/) {}));
    }
  }

  // `start` is the number of the first of `cases` in the sweep.
  Assignment assignment(std::span<const Case> cases, int64_t start, std::function<void(size_t, Outcome)> deliver) {
    const bool has_deadline = sweep_.deadline != Clock::time_point::max();
    return {
        .cases = cases,
        .is_wanted =
            [this, start](size_t i) {
              return start + static_cast<int64_t>(i) < horizon_ && !testbed_.stop.stop_requested();
            },
        .deliver = std::move(deliver),
        .patience = sweep_.patience,
        // One of the usual cases is as good as another, and a slow stage would keep the next one waiting for them.
        .last_start = {sweep_.is_of_usual_cases ? sweep_.deadline : Clock::time_point::max(), &excused_seconds_},
        .budget_end = {has_deadline ? sweep_.deadline + std::chrono::duration_cast<Clock::duration>(kGraceAfterDeadline)
                                    : sweep_.deadline,
                       &excused_seconds_, executors_},
        .mapped_tensor = output_to_map(testbed_.job(), sweep_.mapped_tensor),
        .is_among_others = threads_ > 1,
        .ranges = sweep_.ranges};
  }

  // Runs a case again for each accepted fault that it shows. Nothing if the case was given up.
  std::optional<Outcome> look_past(Pipeline& pipeline, const Case& test_case, int64_t number, Outcome first) {
    const int64_t judged_at_first = first.judged;
    std::optional<Outcome> outcome = std::move(first);
    Assignment again =
        assignment({&test_case, 1}, number, [&](size_t /*i*/, Outcome next) { outcome = std::move(next); });
    while (outcome && is_accepted(test_case, *outcome)) {
      if (exempt(testbed_, *outcome, again.exemptions)) {
        outcome.reset();
        pipeline.run(again);
      } else {
        outcome->failure.reset();
        outcome->cut_short = true;
      }
    }
    if (!outcome) return std::nullopt;
    outcome->accepted = true;
    outcome->judged = std::max(outcome->judged, judged_at_first);
    return outcome;
  }

  void commit(Results& results) {
    for (size_t i = 0; i < results.cases.size() && !end_.hit; ++i) {
      ++end_.next;
      if (!results.outcomes[i]) continue;
      Trial trial{std::move(results.cases[i]), std::move(*results.outcomes[i])};
      if (sweep_.commit) sweep_.commit(trial);
      if (is_hit(trial.outcome)) end_.hit = std::move(trial);
    }
  }

  bool is_hit(const Outcome& outcome) const { return sweep_.is_hit && sweep_.is_hit(outcome); }

  bool is_accepted(const Case& test_case, const Outcome& outcome) const {
    return outcome.failure && is_accepted_ && is_accepted_(test_case, *outcome.failure);
  }

  const Sweep& sweep_;
  const Testbed& testbed_;
  const Screens& screens_;
  const IsAccepted& is_accepted_;
  int threads_;
  int executors_;
  std::atomic<double> excused_seconds_ = 0;
  int64_t clean_cases_;
  std::mutex mutex_;
  std::atomic<int64_t> horizon_;  // cases from here on no longer matter
  int64_t taken_ = 0;
  std::map<int64_t, Results> finished_;
  SweepEnd end_;
  std::exception_ptr error_;
};

}  // namespace

Runner::Runner(const Testbed& testbed, const CaseSpace& space, bool gives_up_large_cases)
    : shared_(testbed, sizes_for(testbed, space, gives_up_large_cases)) {
  for (int thread = 0; thread < testbed.threads; ++thread) pipelines_.emplace_back(shared_, thread);
}

SweepEnd Runner::sweep(const Sweep& sweep) {
  const int threads = sweep.serial ? 1 : static_cast<int>(std::clamp<int64_t>(sweep.count, 1, std::ssize(pipelines_)));
  SweepState state(sweep, testbed(), shared_.screens, is_accepted_, threads, std::min(threads, shared_.kernels.count()),
                   sweep.is_of_usual_cases ? clean_cases_ : 0);
  in_parallel(threads, [&](int thread) { state.work(pipelines_[thread]); });
  // The pages of huge cases are kept until a sweep has none.
  const bool had_huge_case = std::exchange(shared_.had_huge_case, false);
  if (std::exchange(holds_huge_images_, had_huge_case) && !had_huge_case) {
    shared_.kernels.unpin(shared_.slots.for_huge_cases());
    shared_.slots.trim_large_images(shared_.slots.for_huge_cases(), 0);
  }
  SweepEnd end = state.end();
  clean_cases_ = end.hit ? 0 : clean_cases_ + end.next;
  return end;
}

std::optional<Trial> Runner::run_once(const Case& test_case, double patience) {
  return sweep({.count = 1,
                .case_at = [&](int64_t /*index*/) { return test_case; },
                .is_hit = [](const Outcome& /*outcome*/) { return true; },
                .patience = patience})
      .hit;
}

}  // namespace warpcheck
