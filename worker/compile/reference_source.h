#pragma once

#include <string>
#include <vector>

#include "core/job/variant.h"
#include "oracle/abi.h"

namespace warpcheck::oracle {

// A C++20 source file that exports the entries of oracle/abi.h for one variant of a job. It includes only the standard
// library and our shipped headers, and its #line directives point diagnostics at the job file.
std::string reference_source(const Job& job, const Variant& variant);

// The host compiler's flags that the source needs, besides the standard, optimisation and include path. They depend
// on this machine's processor, so they belong in a cache's key.
std::vector<std::string> reference_flags();

// Likewise for its screen (oracle/screen.cuh), which is CUDA and serves a kernel with these traits. The job must have
// `body` and `each`, and the variant a precision below f64. nvcc rejects it if `body` uses what a GPU lacks.
// Its vectors of reals are several times slower if they are plain, but only then can `body` refer to their items.
std::string screen_source(const Job& job, const Variant& variant, KernelTraits kernel, bool has_plain_vectors);
std::vector<std::string> screen_flags();

}  // namespace warpcheck::oracle
