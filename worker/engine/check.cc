#include "worker/engine/check.h"

#include <fmt/format.h>

#include <list>

#include "worker/engine/search/caveats.h"
#include "worker/engine/search/outside.h"
#include "worker/engine/search/search.h"
#include "worker/engine/triage/explain.h"
#include "worker/engine/triage/extent.h"

namespace warpcheck {
namespace {

// Why finding nothing is no pass, if it is not.
using Doubt = std::optional<std::string>;

// Builds the job, and turns whatever `work` does or throws into a status.
JobResult concluded(const Job& job, const BuildTestbeds& build, const EngineContext& context,
                    const std::function<Doubt(std::span<const Testbed>, JobResult&)>& work) {
  JobResult result{.name = job.name};
  Doubt doubt;
  try {
    if (context.on_progress) context.on_progress({.phase = Phase::kCompiling});
    const Clock::time_point started = Clock::now();
    const std::vector<Testbed> testbeds = build(result);
    result.compile_seconds = since(started).count();
    doubt = work(testbeds, result);
  } catch (const JobError& error) {
    result.status = Status::kInvalid;
    result.message = error.what();
    return result;
  } catch (const std::exception& error) {
    doubt = error.what();
    if (count_unaccepted(result.findings) > 0) result.notes.push_back("the search ended early: " + *doubt);
  }
  result.status =
      count_unaccepted(result.findings) > 0 ? Status::kFail : (doubt ? Status::kInconclusive : Status::kPass);
  if (result.status == Status::kInconclusive) result.message = *doubt;
  return result;
}

Doubt search(std::span<const Testbed> testbeds, const RunOptions& options, const EngineContext& context,
             JobResult& result) {
  const Job& job = testbeds.front().job();
  std::list<Search> searches;
  Search* with_checkers = nullptr;
  std::set<BackendId> left_out;  // of those in `testbeds`, since they cannot run this job
  for (size_t i = 0; i < testbeds.size() && (!options.fail_fast || count_unaccepted(result.findings) == 0); ++i) {
    const Testbed& testbed = testbeds[i];
    SearchShare share = share_for(i, testbeds.size(), options);
    const bool is_last = share.is_last;
    // A known witness runs where it was found, or else on the last back end.
    std::ranges::copy_if(context.known, std::back_inserter(share.known), [&](const Finding& known) {
      const auto found_it = [&](const Testbed& other) { return other.traits().id == known.backend; };
      return found_it(testbed) ||
             (is_last && (left_out.contains(known.backend) || std::ranges::none_of(testbeds, found_it)));
    });
    if (with_checkers != nullptr) share.explainer = &with_checkers->triage();
    try {
      searches.emplace_back(testbed, options, std::move(share), context, result).run();
      if (testbed.traits().has_checkers) with_checkers = &searches.back();
    } catch (const Untestable& reason) {
      if (is_last) throw;
      left_out.insert(testbed.traits().id);
      result.notes.push_back(
          fmt::format("judged on the GPU, without the simulator's checks for races, uninitialised reads, barriers, "
                      "leaks and exact bounds: {}",
                      reason.what()));
    }
  }

  add_notes(
      notes_on_waivers(job, with_checkers != nullptr ? std::optional(with_checkers->tally().waived()) : std::nullopt),
      result);
  if (count_unaccepted(result.findings) > 0) {
    if (!job.reference.judges_values() && !job.python)
      result.notes.emplace_back("values were not judged: the job has no reference");
    return std::nullopt;
  }
  // Only the first shard aims at the bounds.
  if (options.shard == 0) {
    add_notes(notes_on_reach(searches.back().space(), result.coverage, searches.back().tally(),
                             testbeds.back().traits().sizes.largest),
              result);
  }
  // No other back end can clear a failure that was not confirmed.
  const auto unexplained = std::ranges::find_if(searches, &Search::saw_unexplained_failure);
  if (Doubt doubt = unexplained != searches.end() ? unexplained->doubt() : searches.back().doubt()) return doubt;
  const bool has_two_devices = std::ranges::any_of(testbeds, [&](const Testbed& testbed) {
    return testbed.traits().has_two_devices && !left_out.contains(testbed.traits().id);
  });
  if (Doubt doubt = doubt_about_promises(job, result.coverage, has_two_devices)) return doubt;
  // A fault there costs the simulator nothing, and a GPU its context.
  const Search& looker = with_checkers != nullptr ? *with_checkers : searches.back();
  if (options.shard == 0 && result.findings.empty())
    add_notes(look_outside(*looker.runner(), looker.space(), options), result);
  return std::nullopt;
}

Doubt replay_once(const Testbed& testbed, const Finding& finding, bool measures_extent, JobResult& result) {
  const CaseSpace space(testbed.job(), testbed.variants(), {});
  Runner runner(testbed, space, false);
  Tally tally(testbed);
  const Clock::time_point started = Clock::now();
  const Replayed replayed = replay(runner, finding, [&](const Trial& trial) { tally.add(trial); });
  result.seconds = since(started).count();
  result.backends = {testbed.traits().id};
  result.device = testbed.traits().device;
  result.cases = tally.cases();
  result.coverage = tally.coverage();
  if (replayed.failed) {
    Finding& again =
        result.findings.emplace_back(explain(testbed, space, *replayed.failed, RunOptions().most_stored_bytes));
    again.id = finding.id;
    again.shrink_path = finding.shrink_path;
    if (measures_extent) again.extent = measure_extent(runner, space, *replayed.failed, 1);
  }
  if (replayed.doubt) return "it cannot be told whether the fault is there: " + *replayed.doubt;
  return std::nullopt;
}

}  // namespace

JobResult check_on(const Job& job, const BuildTestbeds& build, const RunOptions& options,
                   const EngineContext& context) {
  JobResult checked = concluded(job, build, context, [&](std::span<const Testbed> testbeds, JobResult& result) {
    return search(testbeds, options, context, result);
  });
  checked.seed = options.seed;
  return checked;
}

JobResult replay_on(const Job& job, const BuildTestbeds& build, const Finding& finding, const EngineContext& context) {
  return concluded(job, build, context, [&](std::span<const Testbed> testbeds, JobResult& result) {
    return replay_once(testbeds.front(), finding, context.measures_extent, result);
  });
}

}  // namespace warpcheck
