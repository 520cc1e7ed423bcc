// The cases of a screened batch stay on the GPU. Their images are drawn there where that can be done, and the job's
// screen (oracle/screen.cuh) judges them there. Only the cases that the host must see come back to the slot.
#pragma once

#include <array>
#include <cstddef>

#include "oracle/screen_abi.h"
#include "worker/backends/executor/protocol.h"
#include "worker/backends/gpu/driver/drawn_tensor.h"

namespace warpcheck::executor {

inline constexpr int kMostAuditedRanges = 16;

struct ScreenedBuffer {
  bool is_drawn;  // else its image is in the slot
  std::array<std::byte, gpu::kScannedWordBytes> poison;
  gpu::Footprint output;
};

// After either of the first two, the case's frame has the screen's verdict. After any but the first, its images from
// before and after the call are in the slot.
enum class Screened : uint8_t {
  kPassed,
  kToSample,  // it passed, but is audited or has suspects
  kAccused,   // its suspect seems wrong
  kReferred,  // the host must judge all of it
};

struct ScreenedCase {
  int64_t module_at;  // in Screening::modules(); the same for all cases of a variant
  int64_t tuples;
  bool is_audited;
  std::array<ScreenedBuffer, kMaxNames> buffers;
  int drawn_count;
  std::array<gpu::DrawnTensor, kMaxNames> drawn;  // in order. Their origins count from the start of the batch's images

  Screened end;
  std::array<int64_t, oracle::kMostSuspects> suspects;

  // Unless there are none, the reference judges only these.
  int range_count;
  std::array<oracle::TupleRange, kMostAuditedRanges + oracle::kMostSuspects> ranges;
};

struct alignas(kAllocationAlign) Screening {
  bool refers_all;     // the screen is not to run
  uint64_t read_back;  // a bit for each output that `body` may read
  Text<256> failure;   // of the screen, if that ended the executor
  std::array<ScreenedCase, kMostCases> cases;

  // It lies in the room of a Python function's results, which such a batch never has.
  static Screening& of(Batch& batch) { return *reinterpret_cast<Screening*>(batch.results()); }
  std::byte* modules() { return reinterpret_cast<std::byte*>(this + 1); }
};

inline ScreenedCase& screened_case(Batch& batch, const CaseFrame& frame) {
  return Screening::of(batch).cases[&frame - batch.cases.data()];
}

static_assert(oracle::kMostAxes == kMaxRank);

}  // namespace warpcheck::executor
