#include "worker/engine/triage/triage.h"

#include <fmt/format.h>

#include <utility>

#include "core/case/names.h"
#include "core/case/witness.h"
#include "generators/extremes.h"
#include "worker/engine/search/caveats.h"
#include "worker/engine/triage/explain.h"
#include "worker/engine/triage/extent.h"
#include "worker/engine/triage/identity.h"
#include "worker/engine/triage/long_loops.h"

namespace warpcheck {
namespace {

constexpr int64_t kMostFindings = 10;
constexpr int kMostVanishings = 3;
constexpr int kMostLeads = 3;
constexpr int64_t kMostExplainedElements = 1 << 18;
// A hundredth of the time that a sampled case is allowed.
constexpr double kQuickSeconds = 0.04;
// The first call of a new process is slow, and the one that hung may still hold the GPU.
constexpr int kRunsToBeQuick = 3;

bool is_accepted(const Finding& finding) { return !finding.accepted.empty(); }

bool has_decided(const JobResult& result, const Finding& known) {
  return std::ranges::count(result.findings, known.id, &Finding::id) + std::ranges::count(result.fixed, known.id) > 0;
}

}  // namespace

int64_t count_unaccepted(const std::vector<Finding>& findings) {
  return std::ranges::count_if(findings, std::not_fn(is_accepted));
}

bool Triage::is_news(const Outcome& outcome) const {
  if (!outcome.failure || settled_causes_.contains(outcome.failure->cause())) return false;
  return !outcome.failure->overdue || outcome.sampled || !expects_overdue_cases_;
}

bool Triage::is_over() const {
  return setting_.context.stop.stop_requested() ||
         count_unaccepted(setting_.result.findings) >= (setting_.options.fail_fast ? 1 : kMostFindings);
}

void Triage::retry(std::span<const Finding> known, const std::function<void(const Trial&)>& on_trial) {
  // Accepted witnesses go first. One of them may show only behind another, so they go round until none is added.
  for (size_t before = SIZE_MAX; before != setting_.result.findings.size(); look_past_accepted()) {
    before = setting_.result.findings.size();
    for (const Finding& witness : known) {
      if (is_accepted(witness)) retry(witness, on_trial);
    }
  }
  std::vector<Trial> leads;
  for (const Finding& witness : known) {
    if (std::optional<Trial> lead = retry(witness, on_trial)) leads.push_back(std::move(*lead));
  }
  // A search seldom draws plain values, which show a new fault behind one that was accepted for its values alone.
  for (const Finding& finding : setting_.result.findings) {
    if (!is_accepted(finding) || !needs_other_values_than_ones(finding) || finding.backend != testbed().traits().id ||
        settled_witnesses_.contains(finding.id))
      continue;
    const Case witness = case_of(testbed().job(), testbed().variants(), finding.witness);
    if (auto lead = setting_.runner.run_once(with_all_ones(witness), patience_)) leads.push_back(std::move(*lead));
  }
  for (Trial& lead : leads) {
    if (is_news(lead.outcome) && !is_over()) follow_up(std::move(lead));
  }
}

// Returns the witness's run if it failed in a way that is not its own.
std::optional<Trial> Triage::retry(const Finding& known, const std::function<void(const Trial&)>& on_trial) {
  if (is_over() || has_decided(setting_.result, known) || settled_witnesses_.contains(known.id)) return std::nullopt;
  try {
    case_of(testbed().job(), testbed().variants(), known.witness);
  } catch (const Untestable& misfit) {
    setting_.result.notes.push_back(fmt::format("witness {} was not run: {}", known.id, misfit.what()));
    settled_witnesses_.insert(known.id);
    return std::nullopt;
  }
  bool counted = false;
  const Replayed replayed = replay(setting_.runner, known, [&](const Trial& trial) {
    if (!std::exchange(counted, true)) on_trial(trial);
  });
  if (!replayed.failed) {
    conclude_pass(known, replayed.doubt);
    return std::nullopt;
  }
  const Confirmed& confirmed = *replayed.failed;
  Finding again = finding_of(confirmed);
  const bool is_at_home = again.backend == known.backend;
  // Another back end may see the same fault as another kind. That is enough to report it, but not to accept it.
  if ((is_at_home || is_accepted(known)) && !is_recurrence_of(known, again)) return confirmed.trial;
  // An accepted fault has this cause and yet does not account for the witness, so it is a fault of its own.
  const auto has_its_cause = [&](const Finding& other) { return is_accepted(other) && other.cause == known.cause; };
  if (!is_accepted(known) && std::ranges::any_of(setting_.result.findings, has_its_cause)) return confirmed.trial;
  if (!is_accepted(known)) settled_causes_.insert(confirmed.trial.outcome.failure->cause());
  Finding finding = is_at_home ? in_place_of(known, std::move(again)) : known;
  if (!finding.extent && is_at_home)
    finding.extent = measure_extent(setting_.runner, setting_.space, confirmed, patience_);
  report(std::move(finding));
  return std::nullopt;
}

void Triage::conclude_pass(const Finding& known, const std::optional<std::string>& doubt) {
  JobResult& result = setting_.result;
  settled_witnesses_.insert(known.id);
  if (known.backend != testbed().traits().id) return;
  const auto build = other_build(known, testbed().subject->info().arch, setting_.context.overrides);
  if (!doubt && !build) return result.fixed.push_back(known.id);
  if (known.state == WitnessState::kFixed) return;
  result.notes.push_back(
      doubt ? fmt::format("it cannot be told whether witness {} is fixed: {}", known.id, *doubt)
            : fmt::format("witness {} passes, but is not fixed until it does in a build {}", known.id, *build));
}

void Triage::look_past_accepted() {
  std::vector<Finding> accepted;
  std::ranges::copy_if(setting_.result.findings, std::back_inserter(accepted), is_accepted);
  if (accepted.empty()) return;
  setting_.runner.look_past([this, accepted](const Case& test_case, const Failure& failure) {
    return std::ranges::any_of(accepted, [&](const Finding& finding) {
      return accounts_for(finding, setting_.space, *testbed().backend, test_case, failure);
    });
  });
}

// An accepted witness may not have failed here: it is flaky, or of another back end, or the job no longer allows it.
// If the search then finds its fault, that is still accepted.
bool Triage::recognise_accepted(const Confirmed& confirmed, const Finding& finding) {
  for (const Finding& known : setting_.context.known) {
    if (!is_accepted(known) || has_decided(setting_.result, known) || !is_recurrence_of(known, finding)) continue;
    Finding moved = known;
    moved.location = finding.location;
    moved.source_line = finding.source_line;
    const Trial& trial = confirmed.trial;
    if (!accounts_for(moved, setting_.space, *testbed().backend, trial.test_case, *trial.outcome.failure)) continue;
    report(std::move(moved));
    look_past_accepted();
    return true;
  }
  return false;
}

void Triage::follow_up(Trial trial) {
  std::vector<std::pair<Finding, Confirmed>> found;
  for (int leads = 0; leads <= kMostLeads && !is_merely_slow(trial) && !hand_over(trial) && !excuse_long_loop(trial);
       ++leads) {
    Investigation investigation =
        investigate(setting_.runner, setting_.space, trial, patience_, setting_.options.shrinks, setting_.on_step);
    if (const std::optional<Confirmed>& confirmed = investigation.confirmed) {
      Finding finding = finding_of(*confirmed);
      if (recognise_accepted(*confirmed, finding)) {
        // The first case may have had another fault, and have shrunk from that to the accepted one.
        investigation.lead = setting_.runner.run_once(trial.test_case, patience_);
      } else {
        settled_causes_.insert({trial.outcome.failure->cause(), confirmed->trial.outcome.failure->cause()});
        if (confirmed->shrink_steps == 0 || !hand_over(confirmed->trial))
          found.emplace_back(std::move(finding), *confirmed);
      }
    } else {
      give_up_on(trial);
    }
    if (!investigation.lead || !is_news(investigation.lead->outcome)) break;
    trial = std::move(*investigation.lead);
  }
  std::ranges::stable_sort(found, is_smaller, &std::pair<Finding, Confirmed>::first);
  for (auto& [finding, confirmed] : found) {
    if (!setting_.options.fail_fast || count_unaccepted(setting_.result.findings) == 0)
      keep_new(std::move(finding), confirmed);
  }
}

void Triage::report_lack_of_kernel(Trial trial) {
  trial.outcome.failure = lack_of_kernel(trial.outcome);
  if (!is_news(trial.outcome) || is_over()) return;
  const Confirmed confirmed{.trial = std::move(trial), .failures = 1, .runs = 1};
  settled_causes_.insert(confirmed.trial.outcome.failure->cause());
  keep_new(finding_of(confirmed), confirmed);
}

// True if a finding of the explainer's, which names a line, now accounts for this failure.
bool Triage::hand_over(const Trial& trial) {
  const Failure& failure = *trial.outcome.failure;
  const int64_t elements = setting_.space.dims(trial.test_case.variant).elements(trial.test_case.dims);
  if (setting_.explainer == nullptr || elements > kMostExplainedElements) return false;
  const size_t findings_before = setting_.result.findings.size();
  if (!setting_.explainer->explains(trial.test_case, failure)) return false;
  settled_causes_.insert(failure.cause());
  if (setting_.result.findings.size() > findings_before) {
    setting_.result.notes.push_back("the simulator explained a failure that the GPU showed first: " + failure.message);
  }
  return true;
}

bool Triage::explains(const Case& test_case, const Failure& seen) {
  const std::optional<Trial> trial = setting_.runner.run_once(test_case);
  if (!trial || !trial->outcome.failure) return false;
  const Failure& failure = *trial->outcome.failure;
  if (!names_kernel_line(failure.kind, failure.location) || (failure.overdue && !seen.overdue)) return false;
  if (is_news(trial->outcome)) follow_up(*trial);
  // A fault in one output does not explain a failure in another.
  const Job& job = testbed().job();
  if (failure.tensor != seen.tensor && index_of_output(job, failure.tensor) >= 0 &&
      index_of_output(job, seen.tensor) >= 0)
    return false;
  return !is_news(trial->outcome) && !vanishings_.contains(failure.cause());
}

// A huge case that is overdue may hang on an index that wraps round. That is likely only if a smaller case is quick.
bool Triage::is_merely_slow(const Trial& trial) const {
  if (!trial.outcome.sampled || !trial.outcome.failure->overdue) return false;
  const std::optional<Case> smaller = at_a_third(setting_.space, trial.test_case);
  for (int run = 0; smaller && run < kRunsToBeQuick; ++run) {
    const std::optional<Trial> timed = setting_.runner.run_once(*smaller);
    if (!timed || !timed->outcome.call_seconds) break;
    if (*timed->outcome.call_seconds <= kQuickSeconds) return false;
  }
  return true;
}

// True if the case is overdue only because the kernel has so much to do. To a mutant that is as fatal as a hang.
bool Triage::excuse_long_loop(const Trial& trial) {
  if (!trial.outcome.failure->overdue || trial.outcome.sampled || testbed().job().mutation ||
      !is_long_loop(setting_.runner, setting_.space, trial, patience_, setting_.on_step))
    return false;
  // More patience is worth its cost only if it gives such a case a verdict.
  if (patience_ == 1 && !vanishings_.contains(trial.outcome.failure->cause())) {
    const std::optional<Trial> again = setting_.runner.run_once(trial.test_case, kConfirmingPatience);
    if (again && !(again->outcome.failure && again->outcome.failure->overdue)) {
      patience_ = kConfirmingPatience;
      return true;
    }
  }
  add_notes({"a case that ran past the time limit was not taken for a hang, since the kernel's time grows step by step "
             "with its values or dims. Narrow their ranges to have such cases judged"},
            setting_.result);
  count_vanishing(*trial.outcome.failure);
  return true;
}

void Triage::count_vanishing(const Failure& failure) {
  if (++vanishings_[failure.cause()] < kMostVanishings) return;
  // All hangs have one cause, and one that is proven must still be reported.
  if (failure.overdue) {
    expects_overdue_cases_ = true;
  } else {
    settled_causes_.insert(failure.cause());
  }
}

void Triage::give_up_on(const Trial& trial) {
  const Failure& failure = *trial.outcome.failure;
  const bool stopped = setting_.context.stop.stop_requested();
  if (failure.overdue && !stopped && patience_ == 1) {
    // The kernel is just slow, so from now on it gets longer.
    patience_ = kConfirmingPatience;
    return;
  }
  if (!failure.overdue || stopped) {
    unexplained_ = fmt::format(
        "a case failed ({} at {}: {}), but {}", name_of(failure.kind),
        describe_dims(testbed().job(), setting_.space.variant(trial.test_case), trial.test_case.dims), failure.message,
        stopped ? "the run was stopped before that was confirmed" : "not when it was run again");
  }
  count_vanishing(failure);
}

// The wrong value of another back end as this one sees it, if that comes with a line.
std::optional<Failure> Triage::locate(const Trial& trial) const {
  const Failure& seen = *trial.outcome.failure;
  if (seen.kind != FindingKind::kWrongValue || !seen.related.empty() ||
      trial.outcome.elements > kMostExplainedElements || testbed().job().mutation || testbed().job().python)
    return std::nullopt;
  const auto names_line = [&](const Outcome& outcome) {
    return outcome.failure && outcome.failure->repeats(seen, false) && !outcome.failure->related.empty();
  };
  const SweepEnd end = setting_.runner.sweep({.count = 1,
                                              .case_at = [&](int64_t /*index*/) { return trial.test_case; },
                                              .is_hit = names_line,
                                              .mapped_tensor = seen.tensor});
  return end.hit ? end.hit->outcome.failure : std::nullopt;
}

Finding Triage::finding_of(Confirmed confirmed) const {
  if (const auto located = setting_.explainer != nullptr ? setting_.explainer->locate(confirmed.trial) : std::nullopt) {
    confirmed.trial.outcome.failure->diagnosis = located->diagnosis;
    confirmed.trial.outcome.failure->related = located->related;
  }
  return explain(testbed(), setting_.space, confirmed, setting_.options.most_stored_bytes);
}

void Triage::keep_new(Finding finding, const Confirmed& confirmed) {
  JobResult& result = setting_.result;
  const auto same = std::ranges::find_if(
      result.findings, [&](const Finding& other) { return !is_accepted(other) && is_same_fault(other, finding); });
  if (same != result.findings.end()) {
    if (same->kind != finding.kind || same->location.line != finding.location.line) {
      result.notes.push_back(fmt::format("also seen on {}, and taken for the same fault as the {}: {}",
                                         name_of(finding.backend), name_of(same->kind), finding.message));
    }
    return;
  }
  // A cause has one history and one acceptance, so a different fault that would have the same cause gets a number.
  const std::vector<Finding>& known = setting_.context.known;
  const std::string plain_cause = finding.cause;
  const auto has_cause = [&](const Finding& other) { return other.cause == finding.cause; };
  for (int number = 2;
       std::ranges::any_of(result.findings, has_cause) ||
       std::ranges::any_of(known, [&](const Finding& other) { return is_accepted(other) && has_cause(other); });
       ++number) {
    finding.cause = fmt::format("{} ({})", plain_cause, number);
  }
  for (const Finding& other : result.findings) {
    if (is_accepted(other) && is_recurrence_of(other, finding)) {
      result.notes.push_back(
          fmt::format("the {} is like accepted witness {}, but shows in a case that that fault did not",
                      name_of(finding.kind), other.id));
    }
  }
  // The witness of this cause may have passed, as when the fault has moved to another size. It is not fixed.
  for (const Finding& other : known) {
    if (has_cause(other)) std::erase(result.fixed, other.id);
  }
  // Shrinking ends at an error that is only just too large, which would read as noise.
  const LargestError own = confirmed.trial.outcome.failure->largest_error;
  LargestError worst = own;
  if (setting_.options.shrinks && !testbed().job().mutation)
    finding.extent = measure_extent(setting_.runner, setting_.space, confirmed, patience_, &worst);
  if (finding.kind == FindingKind::kWrongValue && worst.size > own.size) {
    finding.message += fmt::format("\nthe largest error seen in other cases was {:.2g}, where {:.4g} was expected",
                                   worst.size, worst.expected);
  }
  report(std::move(finding));
}

void Triage::report(Finding finding) {
  if (setting_.context.on_finding) setting_.context.on_finding(finding);
  setting_.result.findings.push_back(std::move(finding));
}

}  // namespace warpcheck
