// Chooses which parts of a sampled case are looked at.
#pragma once

#include <span>
#include <vector>

#include "core/case/layout.h"

namespace warpcheck {

// [first, last), row-major over the extents of `each`.
struct Tuples {
  int64_t first = 0;
  int64_t last = 0;

  bool operator==(const Tuples&) const = default;
};

inline constexpr int kMostPlaces = 64;

// So many fractions of the way through a case, those most likely to show a fault first: the two ends, where a tensor
// passes 2^31 and 2^32 bytes and elements, and then some that are spread over the rest.
std::vector<double> places_to_sample(const Layout& layout);

// Whether an input holds positions along a dim, as a table of pages does.
bool is_index(const Job& job, const Tensor& tensor);

// The case's number of iterations. It is 0 if there is no `body` with `each`, or if one iteration would take too long.
int64_t tuples_to_sample(const Job& job, const Variant& variant, const Case& test_case, const Layout& layout);

// Disjoint ranges, ascending, around the first of `places`. Iterations are assumed to walk tensors evenly.
std::vector<Tuples> choose_sample(int64_t tuples, const Job& job, const Layout& layout, std::span<const double> places);

// A range of `length` iterations at each place, within the `tuples` that there are.
std::vector<Tuples> ranges_around(std::span<const double> places, int64_t length, int64_t tuples);

// The same iterations, as disjoint ranges in ascending order.
std::vector<Tuples> joined(std::vector<Tuples> ranges);

}  // namespace warpcheck
