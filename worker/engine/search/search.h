// Searches one back end for faults, and adds what it covered and found to a result.
#pragma once

#include <optional>

#include "worker/engine/search/climb.h"
#include "worker/engine/search/preconditions.h"
#include "worker/engine/search/tally.h"
#include "worker/engine/triage/triage.h"

namespace warpcheck {

inline constexpr double kDefaultSeconds = 10;

// This back end's part of a run.
struct SearchShare {
  std::optional<double> seconds;
  std::optional<int64_t> cases;
  double progress_before = 0;  // as shares of the whole run
  double progress = 1;
  bool is_last = true;  // else another back end follows, and takes the large cases
  std::vector<Finding> known;
  std::vector<Case> first_cases;   // run next, beside the budget
  Triage* explainer = nullptr;     // see Triage::Setting
  std::shared_ptr<Runner> runner;  // optional: that of an earlier search of the same build
};

// The part of the budget for back end number `index` of `count`.
SearchShare share_for(size_t index, size_t count, const RunOptions& options);

class Search {
 public:
  Search(const Testbed& testbed, const RunOptions& options, SearchShare share, const EngineContext& context,
         JobResult& result);

  // Throws JobError or Untestable, having added what it had.
  void run();

  // These are for afterwards.
  Triage& triage() { return *triage_; }
  std::shared_ptr<Runner> runner() const { return runner_; }
  const Tally& tally() const { return tally_; }
  const CaseSpace& space() const { return *space_; }
  std::optional<std::string> doubt() const;  // why finding nothing is no pass, if it is not
  bool saw_unexplained_failure() const { return triage_ && triage_->unexplained(); }

 private:
  // A list of cases. `until` is the share of the budget at which they are given up.
  struct Stage {
    int64_t count = 0;
    std::function<Case(int64_t)> case_at;
    std::optional<double> until;                 // none for cases that are off the clock
    std::function<void(const Trial&)> on_trial;  // optional
    bool serial = false;
    bool is_steered = true;  // toward what the launcher takes
    bool is_provoked = false;
    bool is_usual = false;  // see Sweep
  };

  // search_plan.cc: which cases are run, and when.
  void follow_plan();
  void draw_cases(int64_t end, std::optional<double> until);
  void try_examples();
  void require_launches();
  void climb();
  void try_listed_sizes();
  void try_limits();
  void try_thresholds();
  bool can_sample() const;
  void try_huge_cases();
  void provoke(std::span<const Provocation> provocations, int64_t most, double share);
  int64_t allowance(int64_t most, double share) const;
  double after_share(double share) const;

  // serving_plan.cc: the cases that test the job's promises about serving.
  void try_serving();
  void try_served(int64_t most, double share, const std::function<void(Case&, int64_t)>& change);

  // Returns how many of its cases it got through.
  int64_t run_stage(const Stage& stage);
  void load_kept_cases();
  void keep(std::span<const Case> cases) const;
  void show_progress(Phase phase);
  void add_totals();
  double seconds_searched() const;
  bool is_over() const { return triage_->is_over(); }
  Case unprovoked(Case test_case) const { return testbed_.backend->unprovoked(std::move(test_case)); }

  const Testbed& testbed_;
  const RunOptions& options_;
  SearchShare share_;
  const EngineContext& context_;
  JobResult& result_;
  std::optional<CaseSpace> space_;
  std::shared_ptr<Runner> runner_;
  std::optional<Triage> triage_;
  Tally tally_;
  Hints hints_;
  Climb climb_;
  Preconditions preconditions_;
  std::vector<Trial> examples_;
  int64_t next_drawn_ = 0;
  int64_t cases_left_;
  double seconds_ = 0;
  std::optional<Clock::time_point> sweeping_since_;
  Clock::time_point next_progress_;
};

}  // namespace warpcheck
