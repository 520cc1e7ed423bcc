// Moves and compares the items of a batch, for a job that promises `batch_invariant`.
#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "core/case/companion.h"
#include "core/case/damage.h"

namespace warpcheck {

// Another batch that is made of the items of a whole one, from `first_item` on.
struct OtherBatch {
  CallPurpose purpose = CallPurpose::kPart;
  int64_t first_item = 0;
  const Layout& layout;
};

// Overwrites the other batch's inputs with those of the whole one. Among NaNs, the odd items then become NaN.
void copy_items(const Job& job, const Layout& whole, const std::byte* from, const OtherBatch& other, std::byte* to);

// Whether the items of this tensor are compared between batches.
bool has_results_by_item(const Tensor& tensor);

// The first element of an item whose bits differ between the results of the two batches.
std::optional<Damage> find_dependent_item(const Job& job, const Layout& whole, const std::byte* results,
                                          const OtherBatch& other, const std::byte* other_results);

// "when items 1 to 2 are a batch of their own", to go in a message.
std::string describe(const Job& job, const OtherBatch& other);

}  // namespace warpcheck
