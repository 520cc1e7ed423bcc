// How the case is written down.
#pragma once

#include <cmath>
#include <cstdint>
#include <vector>

#include "core/base/element_types.h"

namespace warpcheck::repro {

using Type = ElementType;
enum Role { kIn, kOut, kInOut };
enum Placement { kRedZones, kUnmappedAfter, kUnmappedBefore, kExactBounds };

enum Purpose {
  kJudged,
  kEarlier,    // it comes first, and only what it leaves behind matters
  kWarmUp,     // the judged call starts with these values, and is then captured in a graph and replayed
  kBetween,    // it comes between that capture and the replays
  kPart,       // a batch of some items of the judged call, whose results must have the same bits
  kAmongNans,  // likewise, with NaN for the odd items
};

// One allocation: `bytes` bytes between two red zones. All that is not an input repeats `poison`.
struct Buffer {
  int64_t before = 0;
  int64_t bytes = 0;
  int64_t after = 0;
  int64_t align = 1;  // that callers promise
  Type type = Type::kU32;
  uint64_t poison = 0;  // an element's bits; twice, for a 128-bit one
  Placement placement = kRedZones;
};

// Values that are too many to list.
struct Recipe {
  const char* pattern = nullptr;
  uint64_t seed = 0;
  double centre = 0;
  double spread = 0;
  const char* low = nullptr;
  const char* high = nullptr;
  const char* order = "any";
  const char* sprinkle = "none";
  std::vector<double> specials = {};
  int64_t period = 0;  // unless 0, one row of this many elements is repeated through the buffer, gaps included
};

// Lists are row-major. In them, "0*3" is "0 0 0", "1..2" is anything from 1 to 2, and "?" is anything.
struct Tensor {
  const char* name = nullptr;
  Type type = Type::kF32;
  Role role = kIn;
  std::vector<int64_t> shape = {};
  std::vector<int64_t> strides = {};
  int buffer = 0;
  int64_t at = 0;  // element 0, in bytes after the first red zone
  const char* values = nullptr;
  const char* accepted = nullptr;
  Recipe recipe = {};
};

struct Scalar {
  Type type;
  const char* value;
};

struct Case {
  std::vector<Buffer> buffers = {};
  std::vector<Tensor> tensors = {};
  std::vector<int64_t> dims = {};  // these three are for the reference
  std::vector<Scalar> scalars = {};
  uint32_t kernel_traits = 0;
  void (*expand)(const Tensor& tensor, unsigned char* origin) = nullptr;  // follows a recipe
  uint32_t poison = 0;                                                    // of scratch and shared memory
  int runs = 1;
  int calls = 1;  // in each run, on the same buffers
  unsigned watchdog_seconds = 0;
  bool dirty_shared_memory = false;
  bool try_guard_pages = false;  // also with unmapped memory at each end of every buffer
  bool late_stream = false;      // the inputs arrive on `stream`, after a delay
  bool deterministic = false;
  bool must_refuse = false;
  const long* held = nullptr;  // a count of resources, which must not keep growing
  const char* passed = "passed: the fault did not show";
  int tensors_device = 0;
  int current_device = 0;
  std::vector<int> batch_axes = {};  // for each tensor, or -1
  std::vector<int> compared = {};    // the tensors whose items are compared between batches
  std::vector<Case> others = {};     // further calls, which the rest describes
  Purpose purpose = kJudged;
  int number = 0;          // for wc::by_call
  int64_t first_item = 0;  // of the judged call's batch
};

inline void expand(const Tensor& tensor, unsigned char* origin);

}  // namespace warpcheck::repro
