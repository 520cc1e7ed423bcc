// Drives the simulated device behind the CUDA runtime calls that this library exports.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/perturbation.h"
#include "core/base/trace.h"
#include "simulator/check/tensors.h"
#include "simulator/check/waivers.h"
#include "simulator/fault.h"
#include "simulator/memory.h"

namespace warpcheck::cudart {

// Call before loading a shared object: the kernels and variables of the first source file that `library`, or else any,
// registers are looked up in `ptx`, whose .target decides the device's limits. `ptxas_log` is the output of `ptxas -v`.
// A process may load several modules. Throws Untestable if the PTX cannot be read; an unknown instruction is a fault
// only once it is reached.
void expect_module(std::string_view ptx, std::string_view ptxas_log, const std::string& library = "");

struct CaseSettings {
  uint64_t schedule = 0;    // seeds the order of warps and blocks; 0 is the plainest
  uint32_t poison = 0;      // the word that fresh shared, local and cudaMalloc memory repeats
  uint64_t step_limit = 0;  // in warp instructions, or 0 for none; see NoVerdict::kStalled and kTooLong
  std::vector<sim::Waiver> waivers;
  Perturbation perturbation;
  int tensors_device = 0;  // of the job's stream, and of what is mapped
  int current_device = 0;
  std::vector<double> sampled_places;  // if there are any, see Device::start_sampling
};

// Call it before any case. There is one device otherwise.
void set_device_count(int count);

// Also called around a job's `setup`. What the job itself allocated or created outlives a case.
void begin_case(const CaseSettings& settings);

// Makes `memory` device memory, with byte-exact bounds, until the case ends. Returns a device pointer that lies
// `offset` bytes past a 4096-byte boundary and faults on the host. Messages call it `name`.
void* map_memory(const std::string& name, std::span<std::byte> memory, size_t offset);

// The same in a sampled case, for memory that is read from `source` as it is used.
void* map_sparse(const std::string& name, uint64_t bytes, sim::SparseBytes::Source source, size_t offset);

// Memory that repeats `word` and whose contents nobody may rely on, until the case ends. Null if there is no room.
void* allocate_scratch(const std::string& name, uint64_t bytes, uint32_t word, bool is_on_current_device);

// For a sampled case that has not ended. Null unless a live allocation starts there.
const sim::Allocation* allocation_at(const void* pointer);

// Says what the mapped memory holds. If the call is `stream_ordered`, the tensors become ready on the job's stream and
// are used there afterwards; otherwise the device is idle before the call and synchronised after it.
void begin_call(std::vector<sim::Tensor> tensors, bool stream_ordered);

// A non-blocking cudaStream_t for the job.
void* job_stream();

// `listener` is called as soon as a case's first fault is recorded: a launcher that then sees the error may never
// return.
void on_fault(std::function<void(const sim::Fault&)> listener);

// Says which call of this case failed last and why, or is null. Safe in a signal handler.
const char* last_error();

// Finishes all work and unmaps the case's memory. Returns the first fault, or as kLaunchError the CUDA error that is
// pending, or was taken and is named by `raised`. The device is then fit for another case, whatever happened.
std::optional<sim::Fault> end_case(const char* raised = nullptr);

// Describes the last case, once it has ended.
struct CaseSummary {
  uint64_t steps = 0;
  uint32_t used_waivers = 0;      // a bit for each
  uint64_t held_bytes = 0;        // all that the job has allocated and not freed, in any case
  std::string new_allocation;     // the name of one of those that this case made, if any
  SourceLocation perturbed_line;  // the one that its Perturbation names, if it met so many
  std::string caveat;             // what a result should say about how its kernels were simulated, if anything
};
CaseSummary case_summary();
Trace trace();

// Whether the case's waivers switch the check for leaks off.
bool waive_leak();

// Whether this thread is inside the simulator, so that a crash is not the job's doing. Safe in a signal handler.
bool is_simulating();

}  // namespace warpcheck::cudart
