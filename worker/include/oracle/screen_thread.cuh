// What each thread of the screen has while it runs `body`: its case, its tuple, and memory for its vectors.
#pragma once

#include <cstddef>
#include <cstdint>

#include "oracle/formats.h"
#include "oracle/message.h"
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

// Pieces of 16 bytes, `stride` bytes apart.
struct Column {
  std::byte* start = nullptr;
  uint32_t stride = 0;

  __device__ uint4& operator[](uint32_t row) const { return *reinterpret_cast<uint4*>(start + uint64_t{row} * stride); }
};

// Memory that a thread has until its iteration ends. The thread keeps its latest part of the heap for the next one.
//
// With `Interleaves`, the lanes that ask together get neighbouring columns, so that a warp reads a row in one access.
// Without, a column is contiguous.
template <bool Interleaves>
class ThreadHeap {
 public:
  __device__ static ThreadHeap& own() {
    __shared__ ThreadHeap heaps[kScreenThreads];
    return heaps[threadIdx.x];
  }

  __device__ void open() { start_ = nullptr, stride_ = top_ = rows_ = 0; }
  __device__ void start_iteration() { top_ = 0; }

  __device__ __noinline__ Column allocate(uint64_t rows) {
    if (rows > kMostRows || rows_ > kMostRows) refer_to_host();
    if (rows > rows_ - top_) take_part(rows + rows_);
    top_ += rows;
    return {start_ + (top_ - rows) * stride_, stride_};
  }

  // Only the latest allocation is given back, which is enough for a vector inside a loop.
  __device__ void release(Column column, uint32_t rows) {
    if (rows <= top_ && column.start == start_ + uint64_t{top_ - rows} * stride_) top_ -= rows;
  }

 private:
  static constexpr uint32_t kMostRows = 1 << 30;
  static constexpr uint64_t kLineBytes = 128;

  __device__ void take_part(uint32_t rows) {
    const unsigned own = 1U << threadIdx.x % warpSize;
    const unsigned lanes = Interleaves ? __activemask() : own;
    rows_ = top_ = 0;
    for (unsigned rest = lanes; rest != 0; rest &= rest - 1)
      rows_ = greater(rows_, __shfl_sync(lanes, rows, __ffs(rest) - 1));
    stride_ = __popc(lanes) * sizeof(uint4);
    const int rank = __popc(lanes & (own - 1));

    ScreenHeap& heap = *block_case->heap;
    const uint64_t bytes = (uint64_t{rows_} * stride_ + kLineBytes - 1) / kLineBytes * kLineBytes;
    const uint64_t taken = rank == 0 ? atomicAdd(reinterpret_cast<unsigned long long*>(&heap.used), bytes) : 0;
    const uint64_t at = __shfl_sync(lanes, taken, __ffs(lanes) - 1);
    if (at + bytes > heap.bytes) end_thread(Referral::kOutOfHeap);
    start_ = heap.start + at + rank * sizeof(uint4);
  }

  std::byte* start_;
  uint32_t stride_;
  uint32_t top_;
  uint32_t rows_;
};

}  // namespace warpcheck::oracle
