// The parts of a reproducer that surround the job's sources.
#pragma once

#include <span>
#include <string>

#include "client/reproduce/build_options.h"
#include "client/reproduce/listing.h"
#include "client/reproduce/other_calls.h"

namespace warpcheck {

// What the sources expect ahead of them: defines, the headers of element types, and the matrix's choices.
std::string choices_source(const FailingCase& failure, const BuildOptions& options);

// Adds warpcheck_setup() and warpcheck_call(), as client/reproduce/runtime/attempt.cuh declares them.
void add_call(const FailingCase& failure, std::span<const OtherCall> others, const Project& project, Listing& listing);

}  // namespace warpcheck
