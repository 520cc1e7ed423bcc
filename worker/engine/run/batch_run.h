// Takes one batch through its executors. It retries what a lost executor took with it, and finds the case to blame.
#pragma once

#include "worker/engine/run/batching.h"
#include "worker/engine/run/kernel_executors.h"

namespace warpcheck {

// What the threads of a Runner share.
struct SharedResources {
  SharedResources(const Testbed& bed, const CaseSizes& case_sizes);

  Testbed testbed;
  CaseSizes sizes;
  Slots slots;
  KernelExecutors kernels;
  Screens screens;
  // Whether a call may be made before the last has finished. That ends when an executor is first lost, since from then
  // on it matters which call trapped or hangs.
  std::atomic<bool> back_to_back;
  std::timed_mutex huge_slot;  // held by the thread whose case is in it
  bool had_huge_case = false;  // in this sweep
};

// A case is open until it has an outcome, or is given up because it is no longer wanted or the budget is over.
class BatchRun {
 public:
  // `thread` chooses among the kernels' executors, and `reference` is that thread's own.
  BatchRun(SharedResources& shared, int thread, ExecutorSupervisor& reference, const Assignment& assignment,
           const BatchPlan& plan);

  const Testbed& testbed() const { return shared_.testbed; }
  const Assignment& assignment() const { return assignment_; }
  Screens& screens() const { return shared_.screens; }
  const BatchPlan& plan() const { return plan_; }
  size_t size() const { return plan_.entries.size(); }
  const Case& case_at(size_t i) const { return plan_.entries[i].test_case(assignment_); }
  CallPurpose purpose(size_t i) const { return plan_.entries[i].purpose(); }
  const Layout& layout(size_t i) const { return plan_.entries[i].layout; }
  bool is_open(size_t i) const { return states_[i].is_open; }

  // The memory that the executors see, and where the images of a case lie in it.
  executor::Batch& memory() const { return batch_; }
  std::byte* before(size_t i) const { return before_ + plan_.entries[i].images_at; }
  std::byte* after(size_t i) const { return before(i) + bytes_; }

  // Sets the size of the images. Call it once, before anything is written to them.
  void reserve_images(int64_t bytes);

  // Has `task` done for every open case, and for those companions that need it. A case stays open if it completed, and
  // is closed if it ended in another way.
  void perform(executor::Task task);

  // Calls the kernel of a batch's only case once more, and returns whether that completed. The case stays open.
  bool run_again(const Perturbation& perturbation);

  // Delivers the outcome of an open case, with what its run showed. That of a companion is only kept.
  void close(size_t i, Outcome outcome);
  const std::optional<Outcome>& outcome_of_companion(size_t i) const { return states_[i].held; }

 private:
  struct State {
    bool is_open = true;
    uint32_t waived = 0;
    std::vector<LaunchShape> launches;
    std::optional<Trace> trace;
    std::vector<std::string> notes;
    std::vector<Autotuning> tunings;
    std::optional<Outcome> held;  // a companion's, or a failure that counts only if the reference takes the case
  };

  bool has_lost_screen(const Response& response) const;
  bool needs(executor::Task task, size_t i) const;
  bool runs_kernels(executor::Task task) const;
  bool may_overlap(size_t pending_cases) const;
  TimeLimits limits_for(executor::Task task) const;
  void keep_observations(executor::Task task, size_t i);
  bool settle(executor::Task task, size_t i, const Response& response, const TimeLimits& limits);

  SharedResources& shared_;
  int thread_;
  ExecutorSupervisor& reference_;
  const Assignment& assignment_;
  const BatchPlan& plan_;
  int slot_;
  executor::Batch& batch_;
  Provocation provocation_;
  std::vector<State> states_;
  // The user's code can write to `batch_`, so these are kept apart from it.
  std::byte* before_ = nullptr;
  int64_t bytes_ = 0;
};

}  // namespace warpcheck
