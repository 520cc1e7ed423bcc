// The boundary between a job's screen (oracle/screen.cuh) and the process that launches it. Pointers are the device's.
#pragma once

#include <cstddef>
#include <cstdint>

#include "oracle/abi.h"

namespace warpcheck::oracle {

inline constexpr int kMostAxes = 8;
inline constexpr int kMostSuspects = 8;
inline constexpr int64_t kNoSuspect = INT64_MAX;
inline constexpr int64_t kMostScreenedTuples = INT32_MAX;
inline constexpr int64_t kMostScreenedElements = INT32_MAX;  // of a tensor, with its gaps

// Why the screen does not pass a case. Of several reasons, the last one here counts.
enum class Referral : uint32_t {
  kNone,
  kWrongElement,  // the tuple of the first such element is in `suspects`
  // `body` met a mistake, two of its iterations touch one output element, an element that it does not write is wrong,
  // or an input is not finite though the job draws no such value.
  kUnclear,
  kOutOfHeap,
};

struct ScreenResult {
  Referral referral = Referral::kNone;
  // Some of the tuples for which the kernel gave NaN or infinity, and whose bound says nothing. The host looks into
  // those.
  int64_t suspects[kMostSuspects] = {kNoSuspect, kNoSuspect, kNoSuspect, kNoSuspect,
                                     kNoSuspect, kNoSuspect, kNoSuspect, kNoSuspect};
  Verdict verdict;  // unless there is a referral
};

// Where the vectors of `body` come from. The cases of a launch share it.
struct ScreenHeap {
  std::byte* start;
  uint64_t bytes;
  uint64_t used;  // beyond `bytes` if it was too small
};

// The room that the screen needs for an output.
constexpr int64_t expected_bytes(int64_t element_bytes) { return element_bytes < 8 ? 16 : 4 * element_bytes; }
inline constexpr int64_t kValueBytes = 64;
inline constexpr int64_t kTallyBytes = 128;  // for each block of the kernel that compares

// The first three have an entry for each element.
struct ScreenOutput {
  std::byte* expected;
  std::byte* values;  // as `body` wrote them; null if it never reads them back
  uint64_t* claims;   // zeros at first
  std::byte* tallies;
};

struct ScreenCase {
  CaseData data;  // it points to the next three, and `tensors` point to the two after those
  int64_t dims[kMostTensors];
  unsigned __int128 scalars[kMostTensors];
  TensorData tensors[kMostTensors];
  int64_t shapes[kMostTensors][kMostAxes];
  int64_t strides[kMostTensors][kMostAxes];
  ScreenOutput outputs[kMostTensors];
  int64_t tuples;
  uint8_t* doubts;  // for each tuple; zeros at first
  ScreenHeap* heap;
  ScreenResult* result;
  // What the kernels tell each other.
  uint32_t has_doubt = 0;
  uint32_t has_non_finite_input = 0;
  int64_t first_wrong = INT64_MAX;

  // Sets the pointers to its own members, for a copy of it that will lie at `address`.
  void point_into(uintptr_t address) {
    const auto in_copy = [&](auto* member) {
      return reinterpret_cast<decltype(member)>(
          address + (reinterpret_cast<uintptr_t>(member) - reinterpret_cast<uintptr_t>(this)));
    };
    data = {in_copy(dims), in_copy(scalars), in_copy(tensors)};
    for (int i = 0; i < kMostTensors; ++i) {
      tensors[i].shape = in_copy(shapes[i]);
      tensors[i].strides = in_copy(strides[i]);
    }
  }
};

// The kernels, in the order of their launches. Each takes an array of ScreenCase and a number of tallies for each
// output, and has a row of blocks of kScreenThreads for each case.
enum ScreenKernel : uint8_t {
  kMeasureInputs,   // any number of blocks in a row
  kRunBody,         // likewise
  kCompareOutputs,  // one for each tally
  kConclude,        // one
};
inline constexpr const char* kScreenKernels[] = {"wc_measure_inputs", "wc_run_body", "wc_compare_outputs",
                                                 "wc_conclude"};

}  // namespace warpcheck::oracle
