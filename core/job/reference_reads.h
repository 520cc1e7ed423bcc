// What a job's reference reads for each output.
#pragma once

#include <vector>

#include "core/job/job.h"

namespace warpcheck {

// Indices into the job's lists.
struct Reads {
  std::vector<int> tensors;
  std::vector<int> scalars;
  std::vector<int> dims;  // that `body` itself names; an extent of `each` does not count
};

// What the values that `body` writes to `output` may depend on, through its variables and its conditions. It goes by
// names and not by types or scopes, so it may find too much. It finds nothing if there is no `body`, or if that only
// ever writes one constant to the output, wherever it does.
Reads reads_for(const Job& job, const Tensor& output);

// False only if `body` names `output` just to assign to its elements, and so never sees what it has written there.
bool may_read_back(const Job& job, const Tensor& output);

}  // namespace warpcheck
