// Lets a GPU compute the elements of large arrays, while python/warpcheck/reference/screen.py asks for that.
//
// All work is queued on the default stream, which is PyTorch's too. Functions throw gpu::DriverError.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "python/native/oracle/gpu_steps.h"

namespace warpcheck::oracle::on_gpu {

// The most elements that are computed at once, which bounds the memory of an array that is not stored.
inline constexpr int64_t kChunk = 1 << 20;

// Whether work on that many elements is now for the GPU.
bool takes(int64_t elements);

void* allocate(size_t bytes);
void release(void* memory) noexcept;

// Either side may be the host's. The host's memory is free to be used when it returns.
void copy(void* to, const void* from, size_t bytes);

// The kernel sees the allowances and the setting that the host has now.
void launch(const char* kernel, const void* step, int64_t count);

template <class Step>
void launch(const Step& step, int64_t count) {
  launch(Step::kKernel, &step, count);
}

template <class T>
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(int64_t size) : memory_(allocate(size * sizeof(T))), size_(size) {}
  explicit Buffer(std::span<const T> host) : Buffer(std::ssize(host)) { copy(data(), host.data(), host.size_bytes()); }

  T* data() const { return static_cast<T*>(memory_.get()); }
  int64_t size() const { return size_; }

  std::vector<T> downloaded() const {
    std::vector<T> host(size_);
    copy(host.data(), data(), size_ * sizeof(T));
    return host;
  }

 private:
  struct Release {
    void operator()(void* memory) const { release(memory); }
  };

  std::unique_ptr<void, Release> memory_;
  int64_t size_ = 0;
};

// Positions or addresses.
using Indices = Buffer<int64_t>;

// Row-major positions in `rows` rows that are `row_length` apart, column by column.
inline Indices window(int64_t first, int64_t columns, int64_t rows = 1, int64_t row_length = 0) {
  Indices positions(rows * columns);
  launch(Enumerate{first, rows, row_length, positions.data()}, positions.size());
  return positions;
}

// The chunk of the positions below `size` that starts at `first`.
inline Indices chunk_at(int64_t first, int64_t size) { return window(first, std::min(kChunk, size - first)); }

// Gives the host what the GPU computes for each position in turn.
template <class T>
class Download {
 public:
  Download(int64_t size, std::function<Buffer<T>(const Indices& positions)> compute)
      : size_(size), compute_(std::move(compute)), part_(std::min(size, kPart)) {}

  // The result for `position`, which those up to the next multiple of kPart follow. No such multiple may be skipped.
  T* at(int64_t position) {
    if (position % kChunk == 0) chunk_ = compute_(chunk_at(position, size_));
    if (position % kPart == 0)
      copy(part_.data(), chunk_.data() + position % kChunk, std::min(kPart, size_ - position) * sizeof(T));
    return &part_[position % kPart];
  }

 private:
  // It stays in the host's cache.
  static constexpr int64_t kPart = 1 << 15;

  int64_t size_;
  std::function<Buffer<T>(const Indices&)> compute_;
  Buffer<T> chunk_;
  std::vector<T> part_;
};

}  // namespace warpcheck::oracle::on_gpu
