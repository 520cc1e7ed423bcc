// Turns one back end's failures into findings, one for each fault, and decides what has become of known witnesses.
#pragma once

#include <map>
#include <set>

#include "worker/engine/context.h"
#include "worker/engine/triage/replay.h"

namespace warpcheck {

class Triage {
 public:
  struct Setting {
    Runner& runner;
    const CaseSpace& space;
    const RunOptions& options;
    const EngineContext& context;
    JobResult& result;  // gets the findings, fixes and notes
    std::function<void()> on_step;
    Triage* explainer;  // optional: that of a back end with checkers, which is asked to explain each failure
  };

  explicit Triage(Setting setting) : setting_(std::move(setting)) {}

  // Call it before the search. Each witness is found again, fixed, or gets a note that says why neither. `on_trial`
  // gets the first run of each.
  void retry(std::span<const Finding> known, const std::function<void(const Trial&)>& on_trial);

  // Whether this is a failure that no finding accounts for. It may be called from any thread during a sweep.
  bool is_news(const Outcome& outcome) const;

  // Confirms, shrinks and reports a failure.
  void follow_up(Trial trial);

  // Reports that no case of this one's variant launched a kernel.
  void report_lack_of_kernel(Trial trial);

  // Whether the run has been stopped, or has as many findings as it may.
  bool is_over() const;

  // Multiplies the limits on time. It grows if the kernel turns out to be slow.
  double patience() const { return patience_; }

  // Describes a failure that could not be confirmed.
  const std::optional<std::string>& unexplained() const { return unexplained_; }

 private:
  std::optional<Trial> retry(const Finding& known, const std::function<void(const Trial&)>& on_trial);
  void conclude_pass(const Finding& known, const std::optional<std::string>& doubt);
  void look_past_accepted();
  bool recognise_accepted(const Confirmed& confirmed, const Finding& finding);
  bool hand_over(const Trial& trial);
  bool explains(const Case& test_case, const Failure& seen);
  std::optional<Failure> locate(const Trial& trial) const;
  bool is_merely_slow(const Trial& trial) const;
  bool excuse_long_loop(const Trial& trial);
  void count_vanishing(const Failure& failure);
  void give_up_on(const Trial& trial);
  Finding finding_of(Confirmed confirmed) const;
  void keep_new(Finding finding, const Confirmed& confirmed);
  void report(Finding finding);

  const Testbed& testbed() const { return setting_.runner.testbed(); }

  Setting setting_;
  double patience_ = 1;
  bool expects_overdue_cases_ = false;       // several were no hangs, so no more are looked into
  std::set<std::string> settled_causes_;     // of failures that need no more looking into
  std::set<std::string> settled_witnesses_;  // the ids of known ones that did not fail, or could not be run
  std::map<std::string, int> vanishings_;    // by cause: failures that did not happen again
  std::optional<std::string> unexplained_;
};

// The findings that fail the job.
int64_t count_unaccepted(const std::vector<Finding>& findings);

}  // namespace warpcheck
