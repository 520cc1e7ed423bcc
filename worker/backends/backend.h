// A back end runs a subject's kernels. The engine asks it how cases are best run there, and never which back end it is.
//
// To add one, implement this interface beside an executor program, add it to registry.cc, and give it a BackendId and a
// name. The suite in tests/pipeline then runs against it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/base/clock.h"
#include "core/case/provocation.h"
#include "core/sandbox/process.h"
#include "generators/case_space.h"
#include "worker/backends/subject.h"

namespace warpcheck {

struct BackendTraits {
  BackendId id = BackendId::kSim;
  std::string executor_name;  // for messages: "the simulator"
  std::string device;         // the name of the hardware, if there is any
  DeviceCode code = DeviceCode::kPtx;

  // A usual case costs about as much as the overhead of running one, and the largest takes a second or two.
  SizeBudget sizes;
  int64_t most_case_bytes = 0;     // of a case that the host holds whole
  int64_t most_sampled_bytes = 0;  // of a case that it does not (executor/sample.h); 0 if such cases cannot be run
  int64_t largest_batch = 1;
  int64_t first_climb_round = 64;  // cases

  // Whether the order of threads follows a case's `schedule`, so that a case always ends in the same way. Otherwise
  // the order is the hardware's, and a schedule names a Provocation that disturbs it.
  bool follows_schedule = false;
  // Whether it watches every access: it finds races and uninitialised reads, names their lines, and heeds waivers.
  bool has_checkers = false;
  // Whether all of the engine's threads share one executor, which is slow to start, pins their memory, and can begin
  // a batch before the last has ended. Otherwise each thread has an executor of its own.
  bool shares_executor = false;

  // Whether it runs only some blocks of a sampled case, and checks only their addresses.
  bool samples_blocks = false;
  // Whether a case's tensors can be on another device than the current one (Serving in core/case/case.h).
  bool has_two_devices = false;

  // Whether it can judge cases where they lie (executor/screening.h).
  bool screens = false;

  int confirming_runs = 2;  // of a new witness
  int replay_runs = 2;      // of a stored witness that failed every time
};

// Every member may be called from any thread.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual const BackendTraits& traits() const = 0;

  // Starts a process that speaks executor/protocol.h, for the cases that have this provocation. The two that delay
  // streams share one. Throws Untestable if such cases cannot be run.
  virtual Command executor(const Subject& subject, Provocation provocation) const = 0;

  // How long one call may take before it counts as overdue. `patience` is 1 during a search.
  virtual Seconds time_limit(int64_t elements, bool is_sampled, double patience) const = 0;

  Provocation provocation(const Case& test_case) const {
    return traits().follows_schedule ? Provocation::kNone : provocation_of(test_case.schedule);
  }

  // Drawn cases have a schedule to follow. Where it would name a provocation instead, this clears it.
  Case unprovoked(Case test_case) const {
    if (!traits().follows_schedule) test_case.schedule = 0;
    return test_case;
  }
};

}  // namespace warpcheck
