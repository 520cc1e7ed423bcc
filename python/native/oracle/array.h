// Flat arrays of `real`, and strided views of them.
//
// A `real` takes 64 bytes, so a large array is usually not stored: it keeps its operands, and computes the elements
// that it is asked for. Arrays never change once two owners share them.
//
// They are asked for a block at a time on the host, or for a chunk at a time on a GPU (gpu.h). Any array can be read in
// either place, whichever made it.
#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <memory>
#include <numeric>
#include <optional>
#include <span>
#include <stdexcept>
#include <vector>

#include "oracle/real.h"
#include "python/native/oracle/call.h"
#include "python/native/oracle/gpu.h"

namespace warpcheck::oracle {

// The most elements that are read at once.
inline constexpr int kBlock = 64;

template <class T>
using Block = std::array<T, kBlock>;

struct AnyArray {
  explicit AnyArray(int64_t count) : size(count) {}
  virtual ~AnyArray() = default;

  int64_t size;
  int64_t cost = 0;  // how many steps it takes to compute an element
};

// Python owns these, by their addresses.
using Handle = std::shared_ptr<AnyArray>;

template <class A>
struct Array : AnyArray {
  using AnyArray::AnyArray;

  virtual void read(std::span<const int64_t> addresses, Real<A>* out) const = 0;

  // Unless a kind of array knows better, the host computes them.
  virtual on_gpu::Buffer<Real<A>> read_on_gpu(const on_gpu::Indices& addresses) const {
    const std::vector<int64_t> wanted = addresses.downloaded();
    std::vector<Real<A>> elements(wanted.size());
    for (size_t first = 0; first < wanted.size(); first += kBlock)
      read(std::span(wanted).subspan(first, std::min<size_t>(kBlock, wanted.size() - first)), &elements[first]);
    return on_gpu::Buffer<Real<A>>(elements);
  }
};

// Calls `function` with the positions from 0 up to `size`, a block at a time.
template <class Function>
void for_each_block(int64_t size, Function function) {
  Block<int64_t> positions;
  for (int64_t first = 0; first < size; first += kBlock) {
    const auto count = static_cast<size_t>(std::min<int64_t>(kBlock, size - first));
    std::iota(positions.begin(), positions.begin() + count, first);
    function(std::span<const int64_t>(positions.data(), count));
  }
}

using warpcheck::size_of;

inline int64_t size_of(std::span<const int64_t> shape) {
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies{});
}

// Turns row-major positions in a shape into addresses.
class Layout {
 public:
  // Words: an offset, and a stride for each extent. Every address must be below `limit`.
  Layout(Words& words, std::span<const int64_t> shape, int64_t limit)
      : offset_(words.integer()), size_(size_of(shape)) {
    const std::span<const int64_t> strides = words.integers(shape.size());
    int64_t last = offset_;
    for (size_t i = shape.size(); i-- > 0;) {
      if (shape[i] == 1) continue;
      if (strides[i] < 0) throw std::out_of_range("a view has a negative stride");
      last += (shape[i] - 1) * strides[i];
      if (!axes_.empty() && strides[i] == axes_.back().extent * axes_.back().stride) {
        axes_.back().extent *= shape[i];
      } else {
        axes_.push_back({shape[i], strides[i]});
      }
    }
    if (axes_.empty()) axes_.push_back({1, 0});
    if (size_ > 0 && (offset_ < 0 || last >= limit)) throw std::out_of_range("a view reaches outside its array");
  }

  int64_t size() const { return size_; }

  void locate(std::span<const int64_t> positions, int64_t* addresses) const {
    const Axis inner = axes_.front();
    int64_t row_first = 0;  // the positions of the row that the last one was in
    int64_t row_last = 0;
    int64_t row_address = 0;
    for (const int64_t position : positions) {
      if (position < row_first || position >= row_last) {
        int64_t rest = position / inner.extent;
        row_first = rest * inner.extent;
        row_last = row_first + inner.extent;
        row_address = offset_;
        for (size_t i = 1; i < axes_.size(); rest /= axes_[i++].extent)
          row_address += rest % axes_[i].extent * axes_[i].stride;
      }
      *addresses++ = row_address + (position - row_first) * inner.stride;
    }
  }

  on_gpu::Indices locate(const on_gpu::Indices& positions) const {
    if (axes_.size() > on_gpu::Locate::kMostAxes) throw std::length_error("a tensor has too many axes for the GPU");
    on_gpu::Indices addresses(positions.size());
    on_gpu::Locate step{offset_, axes_.size(), positions.data(), addresses.data(), {}};
    std::ranges::copy(axes_, step.axes);
    on_gpu::launch(step, positions.size());
    return addresses;
  }

  // Calls `function(address, count, stride)` for each run along the innermost axis.
  template <class Function>
  void for_each_run(Function function) const {
    for (int64_t position = 0, address = 0; position < size_; position += axes_.front().extent) {
      locate({&position, 1}, &address);
      function(address, axes_.front().extent, axes_.front().stride);
    }
  }

 private:
  using Axis = on_gpu::Axis;

  int64_t offset_;
  int64_t size_;
  std::vector<Axis> axes_;  // the innermost first
};

template <class A>
class Strided {
 public:
  // Words: a handle, and a layout.
  Strided(Words& words, std::span<const int64_t> shape)
      : array_(std::dynamic_pointer_cast<const Array<A>>(*words.pointer<Handle>())),
        layout_(words, shape, array_ ? array_->size : throw std::logic_error("an array has another precision")) {}

  // Words: a shape, a handle, and a layout.
  explicit Strided(Words& words) : Strided(words, words.shape()) {}

  int64_t size() const { return layout_.size(); }
  int64_t cost() const { return array_->cost; }

  void read(std::span<const int64_t> positions, Real<A>* out) const {
    Block<int64_t> addresses;
    layout_.locate(positions, addresses.data());
    array_->read({addresses.data(), positions.size()}, out);
  }

  on_gpu::Buffer<Real<A>> read_on_gpu(const on_gpu::Indices& positions) const {
    return array_->read_on_gpu(layout_.locate(positions));
  }

  // Calls `function(positions, elements)` for each block in turn.
  template <class Function>
  void read_all(Function function) const {
    std::optional<on_gpu::Download<Real<A>>> from_gpu;
    if (cost() > 0 && on_gpu::takes(size()))
      from_gpu.emplace(size(), [this](const on_gpu::Indices& positions) { return read_on_gpu(positions); });
    Block<Real<A>> block;
    for_each_block(size(), [&](std::span<const int64_t> positions) {
      if (!from_gpu) read(positions, block.data());
      function(positions, from_gpu ? from_gpu->at(positions.front()) : block.data());
    });
  }

  // Calls `function(position, element)` for each element in turn.
  template <class Function>
  void for_each(Function function) const {
    read_all([&](std::span<const int64_t> positions, Real<A>* block) {
      for (size_t i = 0; i < positions.size(); ++i) function(positions[i], block[i]);
    });
  }

  // The same with each element's Estimate, which is a quarter as much to fetch from a GPU.
  template <class Function>
  void for_each_estimate(Use use, Function function) const {
    std::optional<on_gpu::Download<Estimate<A>>> from_gpu;
    if (on_gpu::takes(size()))
      from_gpu.emplace(size(), [=, this](const on_gpu::Indices& positions) { return estimate_on_gpu(use, positions); });
    Block<Estimate<A>> block;
    for_each_block(size(), [&](std::span<const int64_t> positions) {
      const Estimate<A>* known = from_gpu ? from_gpu->at(positions.front()) : estimate(use, positions, block.data());
      for (size_t i = 0; i < positions.size(); ++i) function(positions[i], known[i]);
    });
  }

 private:
  [[gnu::noinline]] Estimate<A>* estimate(Use use, std::span<const int64_t> positions, Estimate<A>* out) const {
    Block<Real<A>> block;
    read(positions, block.data());
    for (size_t i = 0; i < positions.size(); ++i) out[i] = TensorRules<A>::estimate_for(block[i], use);
    return out;
  }

  on_gpu::Buffer<Estimate<A>> estimate_on_gpu(Use use, const on_gpu::Indices& positions) const {
    on_gpu::Buffer<Estimate<A>> out(positions.size());
    on_gpu::launch(on_gpu::EstimateFor<A>{use, read_on_gpu(positions).data(), out.data()}, out.size());
    return out;
  }

  std::shared_ptr<const Array<A>> array_;
  Layout layout_;
};

// Its elements lie where they were computed, and are copied when they are first read in the other place.
template <class A>
class Stored final : public Array<A> {
 public:
  explicit Stored(std::vector<Real<A>> elements) : Array<A>(std::ssize(elements)), on_host_(std::move(elements)) {}
  explicit Stored(on_gpu::Buffer<Real<A>> elements) : Array<A>(elements.size()), on_gpu_(std::move(elements)) {}

  explicit Stored(const Array<A>& source) : Array<A>(source.size) {
    if (!on_gpu::takes(source.size)) {
      on_host_.resize(source.size);
      for_each_block(source.size, [&](std::span<const int64_t> at) { source.read(at, &on_host_[at.front()]); });
      return;
    }
    on_gpu_ = on_gpu::Buffer<Real<A>>(source.size);
    for (int64_t first = 0; first < source.size; first += on_gpu::kChunk) {
      const on_gpu::Buffer<Real<A>> chunk = source.read_on_gpu(on_gpu::chunk_at(first, source.size));
      on_gpu::copy(on_gpu_.data() + first, chunk.data(), chunk.size() * sizeof(Real<A>));
    }
  }

  void read(std::span<const int64_t> addresses, Real<A>* out) const override {
    if (on_host_.empty()) on_host_ = on_gpu_.downloaded();
    for (const int64_t address : addresses) *out++ = on_host_[address];
  }

  on_gpu::Buffer<Real<A>> read_on_gpu(const on_gpu::Indices& addresses) const override {
    if (on_gpu_.size() == 0) on_gpu_ = on_gpu::Buffer<Real<A>>(on_host_);
    on_gpu::Buffer<Real<A>> out(addresses.size());
    on_gpu::launch(on_gpu::Gather<A>{on_gpu_.data(), addresses.data(), out.data()}, out.size());
    return out;
  }

 private:
  mutable std::vector<Real<A>> on_host_;
  mutable on_gpu::Buffer<Real<A>> on_gpu_;
};

// The result of a call.
inline int64_t handle_of(Handle array) { return reinterpret_cast<int64_t>(new Handle(std::move(array))); }

// Likewise, for a vector or a buffer of elements.
template <class A, class Elements>
int64_t handle_of_stored(Elements elements) {
  return handle_of(std::make_shared<Stored<A>>(std::move(elements)));
}

// Stores an array if it is small, or if computing its elements again and again would cost too much time or stack.
template <class A>
std::shared_ptr<Array<A>> stored_if_worthwhile(std::shared_ptr<Array<A>> array) {
  constexpr int64_t kSmall = 1 << 16;
  constexpr int64_t kMostCost = 48;
  if ((array->size > kSmall || on_gpu::takes(array->size)) && array->cost <= kMostCost) return array;
  return std::make_shared<Stored<A>>(*array);
}

}  // namespace warpcheck::oracle
