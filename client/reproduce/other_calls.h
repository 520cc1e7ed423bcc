// The calls that a witness needs besides its own.
#pragma once

#include <vector>

#include "client/reproduce/failing_case.h"
#include "core/case/companion.h"

namespace warpcheck {

struct OtherCall {
  CallPurpose purpose;  // kCase for an earlier call, of which only what it leaves behind matters
  FailingCase call;     // of another batch, its values are only placeholders
  int64_t first_item;   // of the witness's batch
};

// In the order in which they are made. Other batches are among them only if one of those showed the fault.
std::vector<OtherCall> other_calls_of(const FailingCase& failure);

}  // namespace warpcheck
