// What `body` runs on in the screen: each thread takes some tuples of `each`, and writes what it expects to memory.
#pragma once

#include <cstdint>

#include "oracle/each.h"
#include "oracle/output_access.h"
#include "oracle/screen_abi.h"

namespace warpcheck::oracle {

// The case of this block, and the tuple of each of its threads.
static __shared__ ScreenCase* block_case;
static __shared__ uint32_t tuple_of[kScreenThreads];

__device__ inline void refer(ScreenCase& screened, Referral why) {
  atomicMax(reinterpret_cast<uint32_t*>(&screened.result->referral), static_cast<uint32_t>(why));
}

[[noreturn]] __device__ inline void end_thread(Referral why) {
  refer(*block_case, why);
  asm volatile("exit;");
  __builtin_unreachable();
}

[[noreturn]] static __device__ void refer_to_host() { end_thread(Referral::kUnclear); }

// Memory that a thread has until its iteration ends. The thread keeps its latest part of the heap for the next one.
class ThreadHeap {
 public:
  __device__ static ThreadHeap& own() {
    __shared__ ThreadHeap heaps[kScreenThreads];
    return heaps[threadIdx.x];
  }

  __device__ void open() { start_ = top_ = end_ = nullptr; }
  __device__ void start_iteration() { top_ = start_; }

  __device__ __noinline__ void* allocate(uint64_t count, uint64_t size) {
    ScreenHeap& heap = *block_case->heap;
    if (count > kMostItems) refer_to_host();
    const uint64_t bytes = padded(count * size);
    if (bytes > static_cast<uint64_t>(end_ - top_)) {
      const uint64_t taken = bytes + (end_ - start_);
      const uint64_t at = atomicAdd(reinterpret_cast<unsigned long long*>(&heap.used), taken);
      if (at + taken > heap.bytes) end_thread(Referral::kOutOfHeap);
      start_ = top_ = heap.start + at;
      end_ = start_ + taken;
    }
    top_ += bytes;
    return top_ - bytes;
  }

  // Only the latest allocation is given back, which is enough for a vector inside a loop.
  __device__ void release(void* memory, uint64_t bytes) {
    if (bytes != 0 && memory >= start_ && static_cast<std::byte*>(memory) + padded(bytes) == top_)
      top_ -= padded(bytes);
  }

 private:
  static constexpr uint64_t kMostItems = uint64_t{1} << 28;

  __device__ static uint64_t padded(uint64_t bytes) { return (bytes + 63) / 64 * 64; }

  std::byte* start_;
  std::byte* top_;
  std::byte* end_;
};

// An element's claim names the one tuple that may touch it, and says whether that has written it.
struct Claim {
  static constexpr uint32_t kWritten = 1;

  __device__ static uint32_t by(uint32_t tuple) { return (tuple + 1) << 1; }
  __device__ static bool is_written(uint32_t claim) { return (claim & kWritten) != 0; }
  __device__ static uint32_t tuple_in(uint32_t claim) { return (claim >> 1) - 1; }
};

// Of any type, it takes the same room.
template <class A, class T>
struct alignas(kExpectedValueBytes) StoredValue {
  ExpectedValue<A, T> value;
};

// The Output of an OutputAccess. The element that was named last stays in registers, as in `y(i) += x(i, j)`.
template <class A, class T>
class ScreenedOutput {
 public:
  using Value = ExpectedValue<A, T>;
  static_assert(sizeof(StoredValue<A, T>) == kExpectedValueBytes);

  __device__ void open(const CaseView& /*view*/, int tensor) {
    values_ = reinterpret_cast<StoredValue<A, T>*>(block_case->outputs[tensor].values);
    claims_ = block_case->outputs[tensor].claims;
  }

  __device__ __forceinline__ Written read(Place place, int /*line*/, Value& value) {
    move_to(place.position);
    if (!is_written_) return Written::kNot;
    value = value_;
    return Written::kByThisIteration;
  }

  __device__ void overwrite_foreign() {}

  __device__ __forceinline__ void write(Place place, const Value& value) {
    move_to(place.position);
    value_ = value;
    is_written_ = true;
  }

  __device__ __forceinline__ void flush() {
    if (is_written_) {
      values_[position_].value = value_;
      atomicOr(claims_ + position_, Claim::kWritten);
    }
    position_ = -1;
    is_written_ = false;
  }

 private:
  __device__ __forceinline__ void move_to(int64_t position) {
    if (position == position_) return;
    flush();
    position_ = position;
    const uint32_t own = Claim::by(tuple_of[threadIdx.x]);
    const uint32_t claim = atomicCAS(claims_ + position, 0, own);
    if (claim != 0 && (claim & ~Claim::kWritten) != own) refer_to_host();
    is_written_ = Claim::is_written(claim);
    if (is_written_) value_ = values_[position].value;
  }

  StoredValue<A, T>* values_;
  uint32_t* claims_;
  int64_t position_ = -1;
  bool is_written_ = false;
  Value value_;
};

template <class A, class T>
using ScreenAccess = OutputAccess<A, T, ScreenedOutput<A, T>>;

template <size_t Rank>
class ScreenEach : Each<Rank> {
 public:
  template <class... Extents>
  __device__ explicit ScreenEach(Extents... extents) : Each<Rank>(extents...) {}

  template <class Body, class... Outputs>
  __device__ __forceinline__ void run_all(const CaseData& /*data*/, const Body& body, Outputs&... outputs) const {
    const int64_t tuples = block_case->tuples;
    if (this->size() != tuples) refer_to_host();
    ThreadHeap::own().open();
    for (int64_t tuple = blockIdx.x * kScreenThreads + threadIdx.x; tuple < tuples;
         tuple += gridDim.x * kScreenThreads) {
      int64_t index[Rank + 1] = {};
      this->seek(tuple, index);
      tuple_of[threadIdx.x] = static_cast<uint32_t>(tuple);
      ThreadHeap::own().start_iteration();
      in_doubt = false;
      this->call(body, index, std::make_index_sequence<Rank>());
      (outputs.flush(), ...);
      if (!in_doubt) continue;
      block_case->doubts[tuple] = 1;
      atomicOr(&block_case->has_doubt, 1);
    }
  }
};

}  // namespace warpcheck::oracle
