#include "worker/engine/run/batch_run.h"

#include <utility>

#include "core/case/values.h"
#include "worker/backends/executor/screening.h"
#include "worker/engine/run/blame.h"
#include "worker/engine/run/frames.h"

namespace warpcheck {
namespace {

using executor::Ending;
using executor::Task;
using Memory = BatchPlan::Memory;

constexpr int64_t kMostPreparedElements = 4096;
constexpr int64_t kMostExpectedElements = 1 << 17;
constexpr int kWidestVector = 16;
// A first call imports modules and loads libraries.
constexpr Seconds kInterpreterAllowance{3};
// Its work can grow much faster than its tensors, and one slow case would use up the later stages of the search.
constexpr Seconds kOvertimeOfPythonReference{0.3};

}  // namespace

SharedResources::SharedResources(const Testbed& bed, const CaseSizes& case_sizes)
    : testbed(bed),
      sizes(case_sizes),
      slots(bed.threads),
      kernels(testbed, slots),
      screens(testbed),
      back_to_back(bed.traits().shares_executor && bed.subject->info().keeps_to_stream_order) {}

BatchRun::BatchRun(SharedResources& shared, int thread, ExecutorSupervisor& reference, const Assignment& assignment,
                   const BatchPlan& plan)
    : shared_(shared),
      thread_(thread),
      reference_(reference),
      assignment_(assignment),
      plan_(plan),
      slot_(plan.has_huge_slot(shared.testbed.traits()) ? shared.slots.for_huge_cases() : thread),
      batch_(shared.slots.batch(slot_)),
      provocation_(shared.testbed.backend->provocation(case_at(0))),
      states_(plan.entries.size()) {
  batch_.count = static_cast<int>(size());
  batch_.stays_pinned = slot_ == shared.slots.for_huge_cases();
  batch_.is_screened = plan.is_screened();
  batch_.parts = 1;
  batch_.result_bytes = 0;
  batch_.sample.is_in_use = plan.memory == Memory::kSampled;
  batch_.grid.tensor = assignment.mapped_tensor;
  batch_.grid.cell_rows = 0;
  write_promises(testbed().job(), assignment.exemptions, batch_.promises);
}

void BatchRun::reserve_images(int64_t bytes) {
  const int64_t at = plan_.memory == Memory::kSmall ? executor::kSmallImagesAt : executor::kLargeImagesAt;
  before_ = shared_.slots.start(slot_) + at;
  bytes_ = bytes;
  batch_.before_at = at;
  batch_.after_at = at + bytes;
  batch_.bytes = bytes;
}

// A lost executor takes one case with it. The other cases whose results it held are sent again.
void BatchRun::perform(Task task) {
  const bool kernels = runs_kernels(task);
  ExecutorSupervisor& supervisor =
      kernels ? shared_.kernels.get(thread_, task == Task::kRun ? provocation_ : Provocation::kNone) : reference_;
  TimeLimits limits = limits_for(task);
  std::vector<size_t> pending;
  for (size_t i = 0; i < size(); ++i) {
    if (is_open(i) && needs(task, i)) pending.push_back(i);
  }
  for (bool is_retry = false; !pending.empty(); is_retry = true) {
    std::unique_lock turn = supervisor.take_turn();
    // Cases that have run are worth judging even when the budget is over.
    const bool out_of_time = (limits.budget_end.has_passed() && (is_retry || task != Task::kJudge)) ||
                             (kernels && !is_retry && assignment_.last_start.has_passed());
    for (const size_t i : pending)
      states_[i].is_open = !out_of_time && assignment_.is_wanted(plan_.entries[i].position);
    std::erase_if(pending, [&](size_t i) { return !is_open(i); });
    if (pending.empty()) return;
    // What a call in between does to a graph depends on what the process has allocated so far.
    if (task == Task::kRun && purpose(size() - 1) == CallPurpose::kBetween) supervisor.retire_when_idle();
    for (size_t i = 0; i < size(); ++i) {
      batch_.cases[i].selected = std::ranges::binary_search(pending, i);
      if (batch_.cases[i].selected) batch_.cases[i].report.reset();
    }
    batch_.current = static_cast<int>(pending.front());
    const bool back_to_back = kernels && shared_.back_to_back && may_overlap(pending.size());
    batch_.back_to_back = back_to_back;
    if (plan_.is_screened()) executor::Screening::of(batch_).refers_all = shared_.screens.is_given_up();
    const Response response = supervisor.request(slot_, task, limits, turn);
    if (has_lost_screen(response)) continue;
    if (kernels && response.executor_lost) shared_.back_to_back = false;
    if (back_to_back && response.executor_lost) {
      // One of the calls trapped or hangs. They are made again one by one, however late it is, to learn which.
      if (response.end != Response::End::kAbandoned) limits.budget_end = {};
      continue;
    }
    // After a trap the turn is kept until the outcome is delivered, which may make other threads' cases unwanted.
    if (!response.executor_lost) turn = {};
    if (std::erase_if(pending, [&](size_t i) { return settle(task, i, response, limits); }) == 0) {
      throw Untestable("an executor came back without a result");
    }
  }
}

// Then the batch is sent again, for the host to judge. If `body` itself is at fault, the host will say so.
bool BatchRun::has_lost_screen(const Response& response) const {
  if (!plan_.is_screened() || executor::Screening::of(batch_).refers_all) return false;
  if (!response.executor_lost || response.stage != executor::Stage::kScreening ||
      response.end == Response::End::kAbandoned)
    return false;
  const std::string failure = executor::Screening::of(batch_).failure.get();
  shared_.screens.give_up(failure.empty() ? "`body` did not finish there" : "`body` failed there with " + failure);
  return true;
}

bool BatchRun::run_again(const Perturbation& perturbation) {
  ExecutorSupervisor& supervisor = shared_.kernels.get(thread_, provocation_);
  std::unique_lock turn = supervisor.take_turn();
  executor::CaseFrame& frame = batch_.cases[0];
  frame.perturbation = perturbation;
  frame.report.reset();
  batch_.back_to_back = false;
  const Response response = supervisor.request(slot_, Task::kRun, limits_for(Task::kRun), turn);
  return response.end == Response::End::kReplied && frame.report.ending == Ending::kCompleted && !frame.report.refused;
}

void BatchRun::keep_observations(Task task, size_t i) {
  const executor::Report& report = batch_.cases[i].report;
  State& state = states_[i];
  std::ranges::move(lines_of(report.notes.get()), std::back_inserter(state.notes));
  if (task != Task::kRun) return;
  state.waived = report.waived;
  if (testbed().traits().has_checkers && report.ending == Ending::kCompleted) state.trace = report.trace;
  state.launches.assign(report.launches.begin(),
                        report.launches.begin() + std::clamp(report.launch_count, 0, executor::kMostLaunchShapes));
  for (const executor::Tuning& tuning :
       std::span(report.tunings).first(std::clamp(report.tuning_count, 0, executor::kMostTunings)))
    state.tunings.push_back({tuning.kernel.get(), tuning.offered, tuning.chosen});
}

// Takes in what a request did for one case. False if the case must be sent again.
bool BatchRun::settle(Task task, size_t i, const Response& response, const TimeLimits& limits) {
  const Job& job = testbed().job();
  const executor::Report& report = batch_.cases[i].report;
  const Ending ending = report.ending;
  const Expression* duty_to_refuse = plan_.entries[i].duty_to_refuse;
  State& state = states_[i];
  keep_observations(task, i);
  std::optional<Outcome> outcome;
  if (ending == Ending::kCompleted && task == Task::kJudge) {
    outcome = report.refused ? outcome_outside_domain(report) : std::move(state.held);
  } else if (ending == Ending::kCompleted) {
    if (report.refused || duty_to_refuse != nullptr) outcome = outcome_of_refusal(report, duty_to_refuse);
  } else if (ending != Ending::kPending) {
    outcome = outcome_of_report(testbed().subject->info(), testbed().traits(), report, response);
  } else if (response.end == Response::End::kAbandoned) {
    state.is_open = false;
  } else if (response.end == Response::End::kReplied || std::cmp_not_equal(i, response.current)) {
    return false;
  } else {
    outcome =
        runs_kernels(task)
            ? outcome_of_lost_kernel(testbed().subject->info(), testbed().traits(), report, response, limits)
            : outcome_of_lost_reference(testbed().subject->info(), response, limits, at_dims(testbed(), case_at(i)));
  }
  if (outcome && task == Task::kExpect)
    outcome = blamed_on_reference(job, std::move(*outcome), at_dims(testbed(), case_at(i)));
  if (outcome && outcome->failure && task == Task::kRun && job.reference.is_in_subject &&
      purpose(i) == CallPurpose::kCase) {
    batch_.cases[i].only_asks_domain = true;
    state.held = std::move(outcome);
  } else if (outcome) {
    close(i, std::move(*outcome));
  }
  return true;
}

bool BatchRun::needs(Task task, size_t i) const {
  if (task == Task::kRun) return purpose(i) == CallPurpose::kCase || is_other_batch(purpose(i));
  // There is no right answer to a case that must be turned down.
  if (plan_.entries[i].duty_to_refuse != nullptr) return false;
  return purpose(i) == CallPurpose::kCase || (task == Task::kPrepare && !is_other_batch(purpose(i)));
}

bool BatchRun::runs_kernels(Task task) const {
  return task == Task::kRun || (task == Task::kExpect && testbed().job().reference.runs_on_device);
}

// A batch that does not overlap has the executor to itself, so the other threads cannot queue theirs meanwhile. A small
// case therefore overlaps even when it is alone in its batch. A stream that is held up needs waits of its own.
bool BatchRun::may_overlap(size_t pending_cases) const {
  if (plan_.is_screened() || delays_streams(provocation_)) return false;
  return pending_cases > 1 || (assignment_.is_among_others && plan_.memory == Memory::kSmall);
}

TimeLimits BatchRun::limits_for(Task task) const {
  int64_t elements = 0;
  for (const BatchEntry& entry : plan_.entries) elements = std::max(elements, entry.layout.elements);
  // All of a replayed case's calls are made in one go.
  const double patience = assignment_.patience * (case_at(0).serving.is_replayed ? 4 : 1);
  const bool is_sampled = plan_.memory == Memory::kSampled;
  const Seconds of_reference(30 + (is_sampled ? 0 : 1e-5 * static_cast<double>(elements)));
  const Seconds of_host = testbed().subject->info().is_interpreted ? kInterpreterAllowance * patience : Seconds(0);
  return {.per_case = runs_kernels(task) ? testbed().backend->time_limit(elements, is_sampled, patience) + of_host
                                         : of_reference,
          .budget_end = assignment_.budget_end,
          .expendable = elements > shared_.sizes.large_above,
          .is_interpreted = testbed().subject->info().is_interpreted,
          .overtime = testbed().job().python && !runs_kernels(task) ? kOvertimeOfPythonReference : Seconds::max(),
          .stop = testbed().stop};
}

void BatchRun::close(size_t i, Outcome outcome) {
  State& state = states_[i];
  state.is_open = false;
  // The delays are our doing, and so may be a refused launch or a long wait.
  if (outcome.failure && provocation_ == Provocation::kDelays &&
      (outcome.failure->overdue || outcome.failure->kind == FindingKind::kLaunchError)) {
    outcome = {.skipped = "it could not run with delays added"};
  }
  if (purpose(i) != CallPurpose::kCase) {
    state.held = std::move(outcome);
    return;
  }
  outcome.sampled = plan_.memory == Memory::kSampled;
  outcome.screened =
      plan_.is_screened() && executor::Screening::of(batch_).cases[i].end != executor::Screened::kReferred;
  if (const std::string& note = plan_.entries[i].screen.note; !note.empty()) state.notes.push_back(note);
  outcome.waived = state.waived;
  outcome.trace = state.trace;
  outcome.launches = std::move(state.launches);
  outcome.notes = std::move(state.notes);
  outcome.tunings = std::move(state.tunings);
  const Reference& reference = testbed().job().reference;
  const int64_t elements = outcome.elements = layout(i).elements;
  const bool shows_prepared = outcome.failure && !outcome.sampled &&
                              ((reference.prepare && elements <= kMostPreparedElements) ||
                               (reference.implementation && elements <= kMostExpectedElements));
  for (const TensorLayout& tensor : layout(i).tensors) {
    outcome.misaligned |= tensor.offset % kWidestVector != 0;
    outcome.padded |= tensor.shape.is_padded();
    if (shows_prepared) outcome.prepared.push_back(read_values(tensor.type, tensor.shape, before(i) + tensor.at));
  }
  assignment_.deliver(plan_.entries[i].position, std::move(outcome));
}

}  // namespace warpcheck
