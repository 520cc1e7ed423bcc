// What a search that found nothing has not shown.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "generators/case_space.h"
#include "worker/engine/search/tally.h"

namespace warpcheck {

// Why it is no pass, if it is not.
std::optional<std::string> doubt_about(const CaseSpace& space, const Tally& tally);

// The same for a promise about serving. `coverage` is that of all back ends, and `has_two_devices` whether any of them
// has.
std::optional<std::string> doubt_about_promises(const Job& job, const Coverage& coverage, bool has_two_devices);

// Cases without a verdict, values of dims that were not judged, matrix choices without a case, and doubtful answers.
std::vector<std::string> notes_on_gaps(const CaseSpace& space, const Tally& tally);

// Each dim whose upper bound was not judged, and any product of dims that makes cases larger than `most_elements`.
// `coverage` is that of all back ends, and `tally` that of the last.
std::vector<std::string> notes_on_reach(const CaseSpace& space, const Coverage& coverage, const Tally& tally,
                                        int64_t most_elements);

// What the values of each input tensor are drawn from.
std::vector<Named<std::string>> ranges_of_inputs(const CaseSpace& space);

// `used` has a bit for each waiver that hid something; nothing if the simulator did not run.
std::vector<std::string> notes_on_waivers(const Job& job, std::optional<uint32_t> used);

// Leaves out those that it has already.
void add_notes(std::vector<std::string> notes, JobResult& result);

}  // namespace warpcheck
