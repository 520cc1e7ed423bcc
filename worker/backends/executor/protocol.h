// How the engine and its executors talk. Cases travel in shared memory, in one slot for each of the engine's threads.
// A message on a socket names the slot, and another says that it is done. Replies keep the order of requests.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <string>
#include <string_view>

#include "core/base/perturbation.h"
#include "core/base/trace.h"
#include "core/case/companion.h"
#include "core/case/finding.h"
#include "core/job/job.h"
#include "harness/harness_abi.h"
#include "oracle/abi.h"
#include "worker/backends/executor/sample.h"

namespace warpcheck::executor {

inline constexpr int kSocketDescriptor = 3;
inline constexpr int kMemoryDescriptor = 4;
inline constexpr int kMostCases = 64;
inline constexpr int kMostLaunchShapes = 4;
inline constexpr int kMostTunings = 4;

// Starts the message of a fault that is a JIT compiler's error.
inline constexpr std::string_view kDoesNotCompile = "a kernel does not compile";

// Text that either side may have scribbled over.
template <size_t Capacity>
struct Text {
  std::array<char, Capacity> bytes;

  void set(std::string_view text) { bytes[text.copy(bytes.data(), Capacity - 1)] = '\0'; }
  std::string get() const { return {bytes.data(), strnlen(bytes.data(), Capacity)}; }
};

// Byte positions count from the start of the batch's images.
struct BufferFrame {
  int64_t image_at;
  int64_t image_bytes;
  int64_t data_at;
  int64_t data_bytes;
  bool guard_before;  // else the unmapped pages follow the image
  Text<128> name;
};

struct TensorFrame {
  int buffer;
  int64_t at;
  std::array<int64_t, kMaxRank> shape;
  std::array<int64_t, kMaxRank> strides;
  int rank;
  int element_bytes;
  Role role;
  bool partial;
  bool returned;
  // A Python executor places each tensor itself, by these.
  View view;
  int offset;
  Guard guard;
  ElementType type;
  int batch_axis;  // -1 if it has none
  Text<128> name;
};

enum class Ending : uint8_t {
  kPending,     // not run, or its results were lost with the executor
  kCompleted,   // the images after the run are in place
  kFault,       // see `kind`
  kOverdue,     // it may hang
  kSkipped,     // too long or too large to finish
  kUntestable,  // the back end cannot run this job
  kJobError,
};

// What an autotuner did in one call. Its configs share 64 bits.
struct Tuning {
  Text<64> kernel;
  uint64_t offered;
  uint64_t chosen;
};

struct Report {
  Ending ending;
  FindingKind kind;
  Text<1024> message;
  Text<128> memory;
  Text<4096> file;
  int line;
  Text<1024> other_file;  // with `other_line` and `other_role`: see RelatedPlace
  int other_line;
  Text<128> other_role;
  uint32_t waived;  // a bit for each waiver that hid something
  bool refused;     // by wc::skip
  Text<256> refusal;
  Trace trace;  // of a case that the simulator completed
  int launch_count;
  std::array<LaunchShape, kMostLaunchShapes> launches;  // the first few, then the last
  // The rest is from Python executors. Each text has one entry to a line.
  int tuning_count;
  std::array<Tuning, kMostTunings> tunings;
  Text<512> outputs;  // what the tensors of the verdict are called, since the job does not list them
  Text<512> notes;    // for the result

  void reset();
  void end(Ending how, std::string_view why = {});
  void fail(FindingKind how, std::string_view why, std::string_view where = {});
};

static_assert(oracle::kMostTensors == kMaxNames);

struct CaseFrame {
  bool selected;          // executors pass over the others
  bool calls_reference;   // in place of `call`
  bool only_asks_domain;  // the call failed, so the reference is only to say whether it takes these inputs
  // A case's companions follow it in its batch. Those of a replayed case are never selected for Task::kRun, since the
  // executor makes their calls as part of the case's.
  CallPurpose purpose;
  int64_t first_item;  // of the case's batch, for another batch
  Serving serving;
  int calls;
  int tuning;
  int variant;
  int tensor_count;
  int buffer_count;
  uint32_t poison_word;
  uint64_t schedule;
  uint64_t step_limit;
  Perturbation perturbation;  // for a back end with checkers, which reports its line as `other_file` and `other_line`
  uint64_t ignored_tensors;   // a bit for each output whose values are not to be judged
  int64_t results_at;         // where in Batch::results() a Python function's results lie
  int dim_count;
  int scalar_count;
  std::array<int64_t, kMaxNames> dims;
  std::array<Bits, kMaxNames> scalars;
  std::array<ElementType, kMaxNames> scalar_types;
  std::array<TensorFrame, kMaxNames> tensors;
  std::array<BufferFrame, kMaxNames> buffers;
  Report report;
  oracle::Verdict verdict;
};

struct WaiverFrame {
  FindingKind check;
  Text<256> kernel;
  Text<1024> file;
  int line;
};

// The same in every batch of a job.
struct Promises {
  bool stream_ordered;
  int devices;
  int waiver_count;
  std::array<WaiverFrame, kMaxWaivers> waivers;
};

// Who is to blame if the executor dies or stalls now. A call is `kCompiling` while it waits for a JIT compiler.
enum class Stage : uint8_t { kOurs, kLoading, kUsers, kCompiling, kScreening };

struct Batch {
  int count;
  bool back_to_back;  // a GPU need not wait for each case, or batch. If the executor is lost, all reports are void
  bool stays_pinned;  // its large images keep their pages until a Task::kUnpin
  bool is_screened;   // see executor/screening.h
  int parts;          // in which a case is judged
  int processes;      // that share them
  int64_t before_at;  // from the start of the slot
  int64_t after_at;
  int64_t bytes;
  int64_t result_bytes;  // that are in use
  std::atomic<int> current;
  std::atomic<Stage> stage;
  std::atomic<bool> is_past_budget;  // a Python executor then replies after its current case
  Promises promises;
  Sample sample;
  oracle::ErrorGrid grid;  // of the first case, if its `tensor` is not negative
  std::array<CaseFrame, kMostCases> cases;

  std::byte* before() { return reinterpret_cast<std::byte*>(this) + before_at; }
  std::byte* after() { return reinterpret_cast<std::byte*>(this) + after_at; }
  std::byte* results();
};

// A slot has its Batch, then room for small images, then sparse room for a Python function's results and for large
// images.
inline constexpr int64_t kHugePageBytes = 2 << 20;
inline constexpr int64_t kSmallImagesAt = kHugePageBytes;
inline constexpr int64_t kSmallImageBytes = 4 << 20;
inline constexpr int64_t kResultsAt = kSmallImagesAt + 2 * kSmallImageBytes;
inline constexpr int64_t kResultBytes = int64_t{2} << 30;
inline constexpr int64_t kLargeImagesAt = kResultsAt + kResultBytes;
inline constexpr int64_t kLargeImageBytes = int64_t{2} << 30;
inline constexpr int64_t kSlotBytes = kLargeImagesAt + 2 * kLargeImageBytes;
// The last slot is for huge cases, and is longer.
inline constexpr int64_t kHugeImageBytes = int64_t{10} << 30;
inline constexpr int64_t kLastSlotBytes = kLargeImagesAt + 2 * kHugeImageBytes;
static_assert(sizeof(Batch) <= kSmallImagesAt);

constexpr int64_t in_huge_pages(int64_t bytes) {
  return (bytes + kHugePageBytes - 1) / kHugePageBytes * kHugePageBytes;
}

// The steps that a simulated call may take before it counts as overdue.
constexpr uint64_t step_limit(int64_t elements, double patience) {
  return static_cast<uint64_t>(static_cast<double>(10'000'000 + 100 * elements) * patience);
}

enum class Task : uint8_t { kRun, kPrepare, kJudge, kSurvey, kExpect, kUnpin };

struct Request {
  int slot;
  Task task;
  int64_t slot_bytes;
};

// After kSpent the executor exits: a trap has ruined its context.
enum class Reply : uint8_t { kReady, kSpent };

inline std::byte* Batch::results() { return reinterpret_cast<std::byte*>(this) + kResultsAt; }

inline void Report::reset() {
  end(Ending::kPending);
  memory.set("");
  file.set("");
  line = 0;
  other_line = 0;
  waived = 0;
  refused = false;
  launch_count = 0;
  tuning_count = 0;
  outputs.set("");
  notes.set("");
}

inline void Report::end(Ending how, std::string_view why) {
  message.set(why);
  ending = how;
}

inline void Report::fail(FindingKind how, std::string_view why, std::string_view where) {
  kind = how;
  memory.set(where);
  end(Ending::kFault, why);
}

}  // namespace warpcheck::executor
