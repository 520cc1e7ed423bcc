// The boundary between a job's compiled reference and the process that loads it.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>

namespace warpcheck::oracle {

struct TensorData {
  std::byte* before;       // element 0 as the kernel got it; `prepare` rewrites inputs here
  const std::byte* after;  // element 0 as the kernel left it
  const int64_t* shape;
  const int64_t* strides;  // in elements
  double largest = 0;      // of its finite magnitudes. Only the screen (oracle/screen.cuh) keeps that here
};

inline constexpr int kMostTensors = 32;
inline constexpr int kScreenThreads = 64;  // in each block of the screen
// Where a bound says nothing, finite results are judged by their conditioning only if no tensor is larger than this.
inline constexpr int64_t kMostConditionedElements = 1 << 14;
inline constexpr int kMostCellRows = 64;
inline constexpr int kMostCellColumns = 128;

// The caller sets `tensor`, and judging fills in the rest, as ErrorMap (core/case/finding.h) describes.
struct ErrorGrid {
  int tensor;
  int cell_rows;
  int cell_columns;
  int64_t rows;
  int64_t columns;
  float ratios[kMostCellRows * kMostCellColumns];
};

// [first, last), row-major over the extents of `each`.
struct TupleRange {
  int64_t first;
  int64_t last;
};

// What a kernel may leave in an element: anything from `low` to `high`, or if those are NaN, any NaN.
struct Expectation {
  int tensor;
  int64_t position;
  bool complete;  // false if something else is allowed as well, such as NaN for an overflow
  double value;   // what the reference gives
  double low;
  double high;
  __int128 low_integer;  // these count for integer types
  __int128 high_integer;
};

// What a kernel's code does with floating-point numbers, as far as the default rule depends on it.
using KernelTraits = uint32_t;
// It rounds a result to that type and computes on with it.
inline constexpr KernelTraits kRoundsToF32 = 1 << 0;
inline constexpr KernelTraits kRoundsToF16 = 1 << 1;
inline constexpr KernelTraits kRoundsToBF16 = 1 << 2;
inline constexpr KernelTraits kRoundsToE4M3 = 1 << 3;
inline constexpr KernelTraits kRoundsToE5M2 = 1 << 4;
inline constexpr KernelTraits kRoundsToAny = (1 << 5) - 1;
inline constexpr KernelTraits kRoundsToTf32 = 1 << 5;
inline constexpr KernelTraits kHasNarrowAccumulator = 1 << 6;  // a loop carries a value of 16 bits or fewer along
inline constexpr KernelTraits kUsesTensorCores = 1 << 7;
inline constexpr KernelTraits kUses8BitTensorCores = 1 << 8;
inline constexpr KernelTraits kFlushes = 1 << 9;          // subnormal f32 numbers may become 0
inline constexpr KernelTraits kUsesIntrinsics = 1 << 10;  // lg2.approx, sin.approx or cos.approx
inline constexpr KernelTraits kUsesCoarseTanh = 1 << 11;  // tanh.approx in f32
// An output comes from a sum, so it may be small while its rounding errors are not.
inline constexpr KernelTraits kCancels = 1 << 12;
// It scales the terms of a sum, or the total so far, while it adds them up.
inline constexpr KernelTraits kRescales = 1 << 13;
// Each function that rounds to two narrow types does so to the coarser one only in passing: it never stores that type.
inline constexpr KernelTraits kNarrowsFurther = 1 << 14;
// A total that it carries around a loop depends on a quotient, as a running mean does.
inline constexpr KernelTraits kAverages = 1 << 15;
// What has to be assumed of code that cannot be read, such as a library's.
inline constexpr KernelTraits kUnseenCode = kRoundsToF32 | kRoundsToF16 | kRoundsToBF16 | kUsesTensorCores | kFlushes |
                                            kUsesIntrinsics | kCancels | kRescales | kAverages;

// Lists are indexed like the job's. Aliased tensors point into the same memory.
struct CaseData {
  const int64_t* dims;
  const unsigned __int128* scalars;  // each one's bytes, as a little-endian number
  const TensorData* tensors;
  ErrorGrid* grid = nullptr;  // only when a failure is being explained
  // For a job with `body` and `each`: only these disjoint ranges are run, and only what they write is judged. `check`
  // is skipped. Time and resident memory then do not grow with the tensors.
  const TupleRange* sample = nullptr;
  int sample_count = 0;
  bool has_all_pages = false;  // then a sample gets the same bounds as in the whole case, at the cost of a pass over it
  // Is told what `body` expects of each element that it writes, in place of judging those and running `check`.
  void (*listener)(const Expectation& expectation) = nullptr;
  // For a job with `body`, `each` and no `check`: only this one of so many equal ranges is run and judged.
  int part = 0;
  int parts = 1;
  // A bit for each output that is left out: it is neither accused nor counted. A `check` that fails after it has read
  // one of them ends without a finding.
  uint64_t ignored_tensors = 0;
  KernelTraits kernel = 0;
  // For a sample of a call that was not run to its end: whether these bytes of `after` are what the whole call would
  // leave. Other elements are neither read nor counted.
  bool (*is_final)(const std::byte* element, size_t bytes) = nullptr;
};

enum class VerdictKind : uint8_t {
  kAgrees,
  kWrongValue,       // an element outside its tolerance, or a failed `expect`
  kUnwrittenOutput,  // the first wrong element is of an `out` tensor, and its bytes are as they were before
  kJobError,
  kOutOfMemory,  // the case is too large for the reference here; nothing was judged
};

// The least and the greatest of some numbers, leaving out NaN. With none, `low` is above `high`.
struct ValueRange {
  double low = HUGE_VAL;
  double high = -HUGE_VAL;

  constexpr void add(ValueRange other) {
    low = other.low < low ? other.low : low;
    high = other.high > high ? other.high : high;
  }
};

struct WrongElement {
  int64_t position = -1;  // row-major
  double expected = 0;
  double share = 0;  // its error over its tolerance; infinite for NaN
};

// Plain data: it crosses a process boundary.
struct Verdict {
  VerdictKind kind = VerdictKind::kAgrees;
  int tensor = -1;       // of the first wrong element; -1 for a failed `expect`
  int64_t element = -1;  // its row-major position
  int line = 0;          // in the job file, of a failed `expect` or a job error; 0 if unknown
  int64_t judged = 0;    // elements compared and `expect`s evaluated
  int64_t unjudged = 0;
  int64_t wrong = 0;
  uint64_t judged_tensors = 0;    // a bit for each output with an element that was judged, or that `check` read
  uint64_t unjudged_tensors = 0;  // likewise, for one that was not
  double worst_error = 0;         // the largest passing error, as a share of its tolerance
  uint64_t coverage_balance = 0;  // of a part. Those of all parts add up to 0 if they wrote each element once
  // By output, the values that `body` expected of the elements that passed. If one of `computed_tensors` has the same
  // single value in every case, a kernel that ignores its inputs would pass too.
  ValueRange expected[kMostTensors];
  uint64_t computed_tensors = 0;        // a bit for each output that `body` computes from inputs
  int64_t nans_from_finite_inputs = 0;  // elements expected to be NaN, in a case whose input tensors are all finite
  // For a wrong value. Of the finite wrong elements of `tensor`: the largest error, and what was expected there.
  double largest_error = 0;
  double expected_at_largest_error = 0;
  WrongElement worst;       // of `tensor`, by its share
  KernelTraits kernel = 0;  // as in CaseData
  // With a `grid`: the kind of error in words, and the kernel's trait that can account for it, if one can.
  KernelTraits lost_by = 0;
  char diagnosis[256] = {};
  char message[512] = {};  // "y[0,257] is 0, expected 0.4312 ± 0.0003"
};

// What a reference exports, with C linkage. Neither throws, and neither is called from two threads at once.
using Entry = void(const CaseData* data, Verdict* verdict);
inline constexpr const char* kPrepareSymbol = "wc_prepare";
inline constexpr const char* kJudgeSymbol = "wc_judge";

}  // namespace warpcheck::oracle
