// One call of the function that `init` is drafting a job for, and what the simulator saw of it. Both are plain data,
// since they lie in memory that `init` shares with warpcheck-probe.
#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <string_view>

#include "client/drafting/probe/abi.h"
#include "core/base/element.h"
#include "core/base/finding_kinds.h"
#include "worker/backends/executor/protocol.h"

namespace warpcheck::drafting {

using executor::Text;
using wc::probe::kMostArguments;
using wc::probe::kMostResults;

inline constexpr int kMostAllocations = 16;
inline constexpr int kMostSteps = 24;
// The dynamic loader's words, which a mangled name follows.
inline constexpr std::string_view kUndefinedSymbol = "undefined symbol: ";

// What a tensor holds, however far it is read.
struct Contents {
  enum class Kind : uint8_t {
    kHighest,  // `high` throughout
    kStep,     // `low`, and then `high` throughout
    kRandom,
    kAnyBits,
  };

  Kind kind = Kind::kRandom;
  double low = 0;
  double high = 0;
};

struct TrialArgument {
  wc::probe::Argument given{};
  Text<64> name{};  // of its memory; empty if it has none
  ElementType type = ElementType::kF32;
  Contents contents;
  int offset = 0;     // in bytes, past an aligned address
  int64_t bytes = 0;  // only in a strict trial
};

enum class Depth : uint8_t {
  kLoose,   // every tensor has room to spare, so an overrun is measured and is no fault. No other check runs
  kStrict,  // with all of the simulator's checks
  kDry,     // it ends, as kUnknown, when the device is given work. That shows only whether the host takes the case
};

struct Trial {
  Depth depth = Depth::kLoose;
  bool only_describes = false;
  std::array<TrialArgument, kMostArguments> arguments{};
  LaunchShape launch{};  // of a kernel
};

// The bytes that a call used, counted from a tensor's start.
struct Footprint {
  int64_t first = 0;     // negative if it went before the start
  int64_t end = 0;       // 0 if it used none
  int64_t accessed = 0;  // each as often as it was
  int64_t touched = 0;
  int64_t written = 0;
  bool reads_first = false;  // some byte before writing it
  bool is_atomic = false;
  int widest_access = 0;
  std::array<uint32_t, 3> blocks{};         // on each axis of the grid, up to the last that came to a new byte
  std::array<int64_t, kMostSteps> steps{};  // distances that one instruction moved by, of which strides are made
};

struct Allocated {
  int64_t bytes = 0;
  Footprint footprint;
};

struct Returned {
  bool is_new_tensor = false;  // on the device, and none of the arguments
  ElementType type = ElementType::kF32;
  int rank = 0;
  std::array<int64_t, wc::probe::kMostAxes> shape{};
  int64_t written = 0;  // bytes
};

enum class Ending : uint8_t {
  kCompleted,
  kRefused,  // in a way that a job counts as a skip
  kAborted,  // the host threw, failed an assertion or exited, before the device had any fault
  kFault,
  kUnknown,  // it was too long or too large
  kUnsupported,
};

// The blocks and calls of the user's own host code that ran, hashed.
using Marks = std::bitset<1 << 14>;

struct Observation {
  Ending ending = Ending::kCompleted;
  FindingKind fault = FindingKind::kCrash;
  int fault_line = 0;
  Text<512> message{};
  Marks marks;

  int launches = 0;
  uint64_t geometry = 0;  // a hash of their grids and blocks
  uint64_t steps = 0;
  bool uses_default_stream = false;
  int64_t dynamic_shared_bytes = 0;  // that were used
  std::array<Footprint, kMostArguments> footprints{};
  int allocation_count = 0;  // of PyTorch's tensors
  std::array<Allocated, kMostAllocations> allocations{};

  wc::probe::Packing packing = wc::probe::Packing::kAlone;
  int result_count = 0;
  std::array<Returned, kMostResults> results{};
};

// warpcheck-probe gets it as executor::kMemoryDescriptor. A byte on executor::kSocketDescriptor asks for `trial`, and
// one in return says that the rest is ready.
struct Mailbox {
  Trial trial;
  Observation seen;
  int parameter_count = 0;
  std::array<wc::probe::Parameter, kMostArguments> parameters{};
};

}  // namespace warpcheck::drafting
