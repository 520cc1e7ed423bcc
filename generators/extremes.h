// Generates cases at the far ends of a job's dims, which the usual sizes seldom reach. `space` must outlive the
// generators.
#pragma once

#include <optional>

#include "generators/case_space.h"

namespace warpcheck {

// One dim is at `value` or at its upper bound, whichever is lower. The others are within `slack` of their least
// positive value. Integer tensors cover their whole range, since they may be indices. A draw gives nothing if
// `require` cannot be met.
rc::Gen<std::optional<Case>> stretched_cases(const CaseSpace& space, int variant, int dim, int64_t value, int slack);

// A case whose largest tensor is only just past `elements`, or else as large as the dims allow. The dims grow one after
// another, from their least. A draw gives nothing if `require` cannot be met.
rc::Gen<std::optional<Case>> grown_cases(const CaseSpace& space, int variant, int64_t elements);

// The same case, to be sampled. Nothing if it is too small for that, or if its inputs cannot repeat.
std::optional<Case> as_sampled(const CaseSpace& space, Case test_case);

// Index tensors start at the top of their range. If they hold lengths, the last rows have work only if they stay there.
enum class Indices : uint8_t { kFalling, kAllAtTop };

// Sampled cases whose largest tensor is a little past `elements`, or else as large as the dims and `most_bytes` allow.
// A draw gives nothing unless that tensor is past 2^31 bytes.
rc::Gen<std::optional<Case>> huge_cases(const CaseSpace& space, int variant, int64_t elements, int64_t most_bytes,
                                        Indices indices = Indices::kFalling);

// The same case at about a third of its size, or nothing if no one dim allows that. Its largest dim may not: a row
// stride, for one, stays above the row's length.
std::optional<Case> at_a_third(const CaseSpace& space, Case test_case);

// Whether the bounds of the dims leave room for a tensor past 2^31 bytes. Bounds that were guessed promise nothing.
bool allows_huge_cases(const CaseSpace& space, int variant);

}  // namespace warpcheck
