// What python/warpcheck/device/simulator/native.py calls, besides CUDA's own functions. None of them throws.
#pragma once

#include <cuda_runtime_api.h>

#include <array>
#include <cstddef>
#include <cstdint>

namespace warpcheck::cudart {

// Views of device memory are passed as one array of numbers: how many views there are, and then for each its address,
// the bytes of an element, its rank, its shape, and its strides in elements. Each has elements, and no negative stride.
using Views = const int64_t*;

struct LaunchRecord {
  const char* kernel;
  const char* ptx;
  std::array<uint32_t, 3> grid;
  std::array<uint32_t, 3> block;
  uint32_t shared_bytes;
};

// Its pointers are valid until the next case ends.
struct CaseReport {
  const char* kind;  // null without a fault. The names are those of Fault in interface.py
  const char* message;
  const char* memory;
  const char* file;
  const char* other_file;
  const char* other_role;
  int32_t line;
  int32_t other_line;
  const LaunchRecord* launches;
  size_t launch_count;
  const void* trace;
  size_t trace_bytes;
  const char* caveat;  // as in CaseSummary
};

enum class Reading : int32_t { kFaulted = -1, kDefined = 0, kUndefined = 1 };

extern "C" {

// start.cc. Call the first once, and the second whenever PyTorch may have been loaded. It gives null or an error.
void wc_start(int architecture);
const char* wc_take_over(int devices);

// cases.cc. Between cases the device works too, and prints its faults.
// With places, the case is sampled, as in simulator/sampling/sampler.h.
void wc_begin_case(uint64_t schedule, uint32_t poison, uint64_t step_limit, int tensors_device, const double* places,
                   size_t place_count);
// Makes the bytes of an allocation from `address` on repeat `period`, which must outlive the case.
void wc_repeat(uint64_t address, const std::byte* period, size_t period_bytes);
// Names the allocation of one view, whose elements the host has filled.
void wc_add_input(const char* name, Views view);
// Gives the stream on which the inputs are ready.
cudaStream_t wc_begin_call();
// Uninitialised memory must not have reached this view.
void wc_add_output(const char* name, Views view);
// If the user's code `has_raised`, the last CUDA error that it saw is the cause.
const CaseReport* wc_end_case(bool has_raised);
// The message of the fault that has stopped the device, or null.
const char* wc_fault();

// Whether the present case is too large to be run whole.
bool wc_is_sampling();
// Stops the device with the kind "unsupported".
void wc_lacks(const char* message);
// The same with "skipped".
void wc_skip(const char* message);

// operators.cc, for PyTorch's operators, which run on the host. Each checks its views as work on `stream`.
// Where the bytes behind a device address are, or null unless they all lie in one allocation.
std::byte* wc_host_memory(uint64_t address, uint64_t bytes);
Reading wc_read(const char* name, cudaStream_t stream, Views views);
// Follows the write, and marks the views as initialised. Returns false if the device has faulted.
bool wc_write(const char* name, cudaStream_t stream, Views views);
// The bits that would differ from `address` on had fresh memory held zeros, or null if there are none.
const std::byte* wc_difference(uint64_t address);
// As wc_write, for one view whose values depend on what the last wc_read found uninitialised. `difference` holds the
// new bits from the view's address on. Unless the view `is_new`, bytes whose bits stay the same were not written.
bool wc_write_undefined(const char* name, cudaStream_t stream, Views view, const std::byte* difference, bool is_new);
// In a sampled case, these two come first. One says whether the host can work on these views, and readies them if so.
bool wc_can_compute(Views reads, Views writes);
// The other is for views that an operator writes but that are not computed.
void wc_forget(Views views);
bool wc_is_of_capture(uint64_t address);  // whether the tensor there was allocated during a capture
bool wc_is_capturing(cudaStream_t stream);
// Adds an operator to the graph that `stream` is capturing, and each replay calls run(number). False if the capture is
// spoilt.
bool wc_capture(cudaStream_t stream, void (*run)(int64_t), int64_t number);
// Whether a graph still has that operator.
bool wc_is_in_graph(int64_t number);
// Reports that what the last wc_read found uninitialised reaches `harm`, such as "an index".
void wc_blame(const char* name, cudaStream_t stream, const char* harm);
}

}  // namespace warpcheck::cudart
