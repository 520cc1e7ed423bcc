// Groups cases into batches. A batch is what one request to an executor carries.
#pragma once

#include <functional>
#include <span>

#include "core/case/layout.h"
#include "generators/companions.h"
#include "worker/engine/run/deadline.h"
#include "worker/engine/run/outcome.h"
#include "worker/engine/run/screens.h"
#include "worker/engine/run/testbed.h"

namespace warpcheck {

// Some cases of a sweep, for one thread to run.
struct Assignment {
  std::span<const Case> cases;
  std::function<bool(size_t)> is_wanted;         // asked before each step; once false, false for later cases too
  std::function<void(size_t, Outcome)> deliver;  // as soon as each is known, in any order
  double patience = 1;                           // multiplies the limits on time
  Deadline last_start;                           // no kernel is called after this
  Deadline budget_end;                           // and work that is under way is given up
  int mapped_tensor = -1;                        // failures come with a map of this output's errors
  bool is_among_others = false;                  // other threads have assignments too
  Exemptions exemptions;
  const Job* ranges = nullptr;  // if set, its ranges of values take the place of the job's
};

// In elements.
struct CaseSizes {
  int64_t large_above = 0;  // such a case runs alone, and is given up when the budget ends
  int64_t sampled_above = 0;
};

struct BatchEntry {
  size_t position = 0;  // in the assignment
  Layout layout;
  int64_t images_at = 0;  // from the start of the batch's images
  const Expression* duty_to_refuse = nullptr;
  std::optional<Companion> companion;  // if it is not the case at `position`, but goes with it
  ScreenChoice screen;

  CallPurpose purpose() const { return companion ? companion->purpose : CallPurpose::kCase; }
  const Case& test_case(const Assignment& assignment) const {
    return companion ? companion->test_case : assignment.cases[position];
  }
};

struct BatchPlan {
  // Where its images lie. All but the first are for a batch of one case, as is any with companions. Only a screened
  // batch can have several cases in the second.
  enum class Memory : uint8_t {
    kSmall,    // in the part of the thread's slot that always has pages
    kLarge,    // in the rest of that slot
    kHuge,     // in the one slot for huge cases
    kSampled,  // in their short forms, in either of those two
  };

  Memory memory = Memory::kSmall;
  std::vector<BatchEntry> entries;

  // Only one such batch runs at a time. A GPU holds all of a sampled case, but the simulator only a little of it.
  bool has_huge_slot(const BackendTraits& backend) const {
    return memory == Memory::kHuge || (memory == Memory::kSampled && !backend.samples_blocks);
  }
  bool is_screened() const { return entries.front().screen.module != nullptr; }
  int64_t bytes() const { return entries.back().images_at + entries.back().layout.bytes; }
};

// The batches keep the order of the screened cases, and that of the others. A case that cannot be run is left out, and
// gets its outcome at once.
std::vector<BatchPlan> plan_batches(const Testbed& testbed, const CaseSizes& sizes, Screens& screens,
                                    const Assignment& assignment);

// " (at rows=1, cols=258)", to end a message with.
std::string at_dims(const Testbed& testbed, const Case& test_case);

}  // namespace warpcheck
