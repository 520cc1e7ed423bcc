#include "worker/engine/run/stages.h"

#include <fmt/format.h>

#include "core/case/image.h"
#include "core/case/sampling.h"
#include "worker/engine/run/blame.h"
#include "worker/engine/run/frames.h"
#include "worker/engine/run/other_batches.h"
#include "worker/engine/run/rounding_noise.h"

namespace warpcheck {
namespace {

using executor::Task;

// With several parts for each core, a slow part holds up no other.
constexpr int64_t kMostPartsOfCore = 8;
constexpr int64_t kLeastTuplesOfPart = 64;

// Calls visit(position) with the byte position of each element, relative to element 0.
template <class Visit>
void for_each_element(const TensorLayout& tensor, Visit visit) {
  for_each_row(tensor.shape, [&](const Index& /*index*/, int64_t row) {
    for (int64_t i = 0; i < tensor.shape.row_length(); ++i)
      visit((row + i * tensor.shape.row_stride()) * size_of(tensor.type));
  });
}

void start_expected(const Job& job, const Layout& layout, int expected, std::byte* before) {
  const int output = *job.tensors[expected].expected_of;
  const TensorLayout& tensor = layout.tensors[expected];
  const Bits poison = poison_of(job, output, Poison::kNan, tensor.type);
  for_each_element(tensor, [&](int64_t at) {
    const bool is_read = job.tensors[output].role == Role::kInOut;
    store_element(tensor.type, is_read ? load_element(tensor.type, before + layout.tensors[output].at + at) : poison,
                  before + tensor.at + at);
  });
}

// False if an element was left unwritten. Only a signalling NaN can be no one's answer.
bool keep_expected(const Job& job, const Layout& layout, int expected, const std::byte* after, std::byte* before) {
  const int output = *job.tensors[expected].expected_of;
  const TensorLayout& tensor = layout.tensors[expected];
  const Bits poison = poison_of(job, output, Poison::kNan, tensor.type);
  bool holds_poison = false;
  for_each_element(tensor, [&](int64_t at) {
    const Bits bits = load_element(tensor.type, after + tensor.at + at);
    holds_poison |= bits == poison;
    store_element(tensor.type, bits, before + tensor.at + at);
  });
  return !holds_poison || job.tensors[output].role != Role::kOut || !is_floating(tensor.type) ||
         size_of(tensor.type) == 1;
}

// Only one huge case is in memory at a time, so it gets every core.
int threads_for(const BatchRun& batch) {
  return batch.plan().memory == BatchPlan::Memory::kHuge ? batch.testbed().threads : 1;
}

void split_judging(BatchRun& batch) {
  const Testbed& testbed = batch.testbed();
  const int threads = threads_for(batch);
  if (threads == 1 || !testbed.job().reference.can_be_split() || batch.assignment().mapped_tensor >= 0) return;
  const Case& test_case = batch.case_at(0);
  const int64_t tuples = tuples_to_sample(testbed.job(), testbed.variant(test_case), test_case, batch.layout(0));
  batch.memory().processes = threads;
  batch.memory().parts =
      threads * static_cast<int>(std::clamp<int64_t>(tuples / kLeastTuplesOfPart / threads, 1, kMostPartsOfCore));
}

void write_frames(BatchRun& batch) {
  for (size_t i = 0; i < batch.size(); ++i) {
    write_frame(batch.testbed(), batch.assignment(), batch.plan().entries[i], batch.memory().cases[i]);
  }
}

// Gets the expected values from another implementation. That call writes each output into the tensor of its expected
// values, which the generated `body` then reads as an input.
void run_other_implementation(BatchRun& batch) {
  const Job& job = batch.testbed().job();
  for (size_t i = 0; i < batch.size(); ++i) {
    executor::CaseFrame& frame = batch.memory().cases[i];
    frame.calls_reference = true;
    frame.serving = {};
    frame.schedule = 0;
    frame.poison_word = poison_word(Poison::kNan);
    for (int tensor = 0; tensor < std::ssize(job.tensors); ++tensor) {
      if (!job.tensors[tensor].expected_of) continue;
      start_expected(job, batch.layout(i), tensor, batch.before(i));
      executor::TensorFrame& output = frame.tensors[*job.tensors[tensor].expected_of];
      output.buffer = frame.tensors[tensor].buffer;
      output.at = frame.tensors[tensor].at;
    }
  }
  // The reference has promised nothing about streams.
  batch.memory().promises.stream_ordered = false;
  batch.perform(Task::kExpect);
  batch.memory().promises.stream_ordered = job.stream_ordered;
  write_frames(batch);

  for (size_t i = 0; i < batch.size(); ++i) {
    if (batch.plan().entries[i].duty_to_refuse != nullptr || batch.purpose(i) != CallPurpose::kCase) continue;
    for (int tensor = 0; tensor < std::ssize(job.tensors) && batch.is_open(i); ++tensor) {
      const std::optional<int> output = job.tensors[tensor].expected_of;
      if (!output || keep_expected(job, batch.layout(i), tensor, batch.after(i), batch.before(i))) continue;
      const JobError error(job.reference.implementation->location,
                           fmt::format("the reference leaves part of {} unwritten{}", job.tensors[*output].name,
                                       at_dims(batch.testbed(), batch.case_at(i))));
      batch.close(i, {.error = std::make_exception_ptr(error)});
    }
  }
}

// For a job that promises the same bits on every run: runs the cases in another order of threads, and returns the
// images that they left.
std::vector<std::byte> run_in_another_order(BatchRun& batch) {
  for (size_t i = 0; i < batch.size(); ++i) {
    const Case& test_case = batch.case_at(i);
    const Provocation provocation = batch.testbed().backend->provocation(test_case);
    batch.memory().cases[i].schedule =
        provocation == Provocation::kNone ? 0 : schedule_for(provocation, seed_of(test_case.schedule) + 1);
  }
  batch.perform(Task::kRun);
  for (size_t i = 0; i < batch.size(); ++i) batch.memory().cases[i].schedule = batch.case_at(i).schedule;
  return {batch.after(0), batch.after(0) + batch.plan().bytes()};
}

// Whether it is a wrong value that will be shown to the user, and that no narrow type or approximate instruction
// accounts for. Only the cases of findings are mapped, and each is alone in its batch. A Python function's results
// are not in the images.
bool is_unexplained(const BatchRun& batch, const Outcome& outcome) {
  const oracle::Verdict& verdict = batch.memory().cases[0].verdict;
  return outcome.failure && outcome.failure->kind == FindingKind::kWrongValue && verdict.lost_by == 0 &&
         verdict.tensor >= 0 && verdict.tensor == batch.assignment().mapped_tensor &&
         batch.testbed().traits().has_checkers && !batch.testbed().job().mutation && !batch.testbed().job().python;
}

}  // namespace

void prepare(BatchRun& batch) {
  batch.perform(Task::kPrepare);
  for (size_t i = 0; i < batch.size(); ++i) {
    if (!batch.is_open(i) || batch.plan().entries[i].duty_to_refuse != nullptr || is_other_batch(batch.purpose(i)) ||
        batch.memory().cases[i].verdict.kind == oracle::VerdictKind::kAgrees)
      continue;
    batch.close(i, conclude(batch, i, [](const Outcome& /*outcome*/) { return std::nullopt; }));
  }
  // A case cannot be replayed without the calls that lead up to that.
  for (size_t i = 1; i < batch.size() && batch.is_open(0); ++i) {
    if (batch.purpose(i) != CallPurpose::kCase && !batch.is_open(i))
      batch.close(0, batch.outcome_of_companion(i).value_or(Outcome{.skipped = "its time ran out"}));
  }
}

void run_whole(BatchRun& batch) {
  const Testbed& testbed = batch.testbed();
  const Job& job = testbed.job();
  const Job& ranges = batch.assignment().ranges != nullptr ? *batch.assignment().ranges : job;
  batch.reserve_images(batch.plan().bytes());
  split_judging(batch);
  write_frames(batch);
  if (batch.plan().is_screened()) {
    write_screened(batch, ranges, threads_for(batch));
  } else {
    for (size_t i = 0; i < batch.size(); ++i) {
      const Case& test_case = batch.case_at(i);
      write_images(ranges, testbed.variant(test_case), test_case, batch.layout(i), batch.before(i), threads_for(batch));
    }
  }
  if (job.reference.prepare) prepare(batch);
  if (job.reference.implementation) run_other_implementation(batch);
  fill_other_batches(batch);
  std::vector<std::byte> other_order;
  if (job.deterministic) other_order = run_in_another_order(batch);
  batch.perform(Task::kRun);
  if (batch.plan().is_screened()) {
    judge_screened(batch);
  } else {
    batch.perform(Task::kJudge);
  }

  for (size_t i = 0; i < batch.size(); ++i) {
    if (!batch.is_open(i) || batch.purpose(i) != CallPurpose::kCase) continue;
    // Before `damage`, which may reset the outputs.
    const BatchComparison comparison = compare_with_other_batches(batch);
    const auto damage = [&](const Outcome& judged) -> std::optional<Damage> {
      // A Python function works on tensors of its own, which its executors watch.
      if (job.python) return std::nullopt;
      const Layout& layout = batch.layout(i);
      // The outputs are compared first, since looking for stray writes may reset them.
      std::optional<Damage> difference;
      if (job.deterministic && !judged.failure)
        difference =
            find_difference(job, layout, other_order.data() + batch.plan().entries[i].images_at, batch.after(i));
      const std::optional<Damage> stray = find_damage(job, layout, batch.before(i), batch.after(i), threads_for(batch));
      return stray ? stray : difference;
    };
    Outcome outcome = conclude(batch, i, damage);
    if (is_unexplained(batch, outcome)) blame_rounding(batch, *outcome.failure);
    outcome.compared_batches = comparison.has_parts;
    if (!outcome.failure && !outcome.skipped && !outcome.error) outcome.failure = comparison.failure;
    batch.close(i, std::move(outcome));
  }
}

Outcome conclude(const BatchRun& batch, size_t i,
                 const std::function<std::optional<Damage>(const Outcome&)>& find_damage) {
  const Job& job = batch.testbed().job();
  const oracle::Verdict& verdict = batch.memory().cases[i].verdict;
  const bool is_job_error = verdict.kind == oracle::VerdictKind::kJobError;
  const executor::Report& report = batch.memory().cases[i].report;
  Outcome outcome = outcome_of_verdict(job, verdict, lines_of(report.outputs.get()),
                                       is_job_error ? at_dims(batch.testbed(), batch.case_at(i)) : "");
  if (outcome.error || outcome.skipped) return outcome;
  if (outcome.failure && !report.message.get().empty()) outcome.failure->message += "\n" + report.message.get();
  if (outcome.failure && verdict.tensor >= 0 &&
      batch.memory().grid.tensor == (outcome.outputs.empty() ? verdict.tensor : batch.assignment().mapped_tensor))
    outcome.failure->errors = read_errors(outcome.failure->tensor, batch.memory().grid);
  if (outcome.failure && verdict.lost_by != 0 && report.other_line > 0) {
    outcome.failure->related.push_back(
        {.location = {report.other_file.get(), report.other_line}, .role = "precision is lost here"});
  }
  if (const std::optional<Damage> damage = find_damage(outcome)) {
    outcome.failure =
        Failure{.kind = damage->kind, .message = damage->message, .tensor = job.tensors[damage->tensor].name};
  }
  return outcome;
}

}  // namespace warpcheck
