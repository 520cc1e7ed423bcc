#include "worker/engine/run/pipeline.h"

#include <utility>

#include "worker/engine/run/stages.h"

namespace warpcheck {

Pipeline::Pipeline(SharedResources& shared, int thread)
    : shared_(shared), thread_(thread), reference_(shared.testbed.reference->executor(), shared.slots) {}

void Pipeline::run(const Assignment& assignment) {
  // A shared executor pins all of these pages. Another touches few of them.
  if (!std::exchange(has_run_, true) && shared_.testbed.traits().shares_executor)
    shared_.slots.prepare_small_images(thread_);
  for (const BatchPlan& plan : plan_batches(shared_.testbed, shared_.sizes, shared_.screens, assignment))
    run(assignment, plan);
}

void Pipeline::refresh(const Case& test_case) {
  ExecutorSupervisor& supervisor = shared_.kernels.get(thread_, shared_.testbed.backend->provocation(test_case));
  supervisor.retire();
  supervisor.warm_up();
}

void Pipeline::release_memory() {
  if (std::exchange(holds_large_images_, false)) shared_.slots.trim_large_images(thread_, 0);
}

void Pipeline::run(const Assignment& assignment, const BatchPlan& plan) {
  using enum BatchPlan::Memory;
  const auto is_worth_starting = [&] {
    return assignment.is_wanted(plan.entries.front().position) && !assignment.last_start.has_passed() &&
           !assignment.budget_end.has_passed();
  };
  if (!is_worth_starting()) return;
  // Each case has an image from before its call, and one from after it.
  const int64_t bytes = 2 * plan.bytes();
  if (plan.memory == kLarge) {
    holds_large_images_ = true;
    // Few of a screened batch's bytes pass through the slot.
    const int64_t needed = plan.is_screened() ? 0 : bytes;
    shared_.slots.trim_large_images(thread_, needed);
    shared_.slots.prepare_large_images(thread_, needed);
  } else {
    release_memory();
  }
  std::unique_lock huge_slot(shared_.huge_slot, std::defer_lock);
  if (plan.has_huge_slot(shared_.testbed.traits())) {
    // With try_lock_for, g++'s ThreadSanitizer would not see the lock being taken.
    while (!huge_slot.try_lock_until(std::chrono::system_clock::now() + std::chrono::milliseconds(20))) {
      if (!is_worth_starting()) return;
    }
    shared_.had_huge_case = true;
  } else {
    holds_large_images_ |= plan.memory == kSampled;
  }
  // It takes over the pages of the last huge case, which are pinned already.
  if (plan.memory == kHuge)
    shared_.slots.prepare_large_images(shared_.slots.for_huge_cases(), bytes, shared_.testbed.threads);
  BatchRun batch(shared_, thread_, reference_, assignment, plan);
  (plan.memory == kSampled ? run_sampled : run_whole)(batch);
}

}  // namespace warpcheck
