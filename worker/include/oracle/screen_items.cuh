// The two ways in which the screen's vectors keep their items.
#pragma once

#include <cstddef>
#include <cstdint>
#include <new>

#include "oracle/element_handle.h"
#include "oracle/screen_thread.cuh"

namespace warpcheck::oracle {

// An array, as on the host.
template <class T>
struct PlainItems {
  using Heap = ThreadHeap<false>;

  Column column;

  __device__ static uint64_t rows_for(uint32_t count) {
    return (uint64_t{count} * sizeof(T) + sizeof(uint4) - 1) / sizeof(uint4);
  }

  __device__ void make(uint32_t index, const T& item) const { new (begin() + index) T(item); }
  __device__ T& at(uint32_t index) const { return begin()[index]; }
  __device__ T* begin() const { return reinterpret_cast<T*>(column.start); }
  __device__ T* end(uint32_t size) const { return begin() + size; }
};

// A `real` in as few bytes as give the same bounds, or very slightly stricter ones.
template <class A>
struct PackedReal {
  double2 estimate;
  uint4 tags;
  double2 sides;  // of a sum. Those of any other number follow from its estimate

  __device__ static PackedReal of(const Real<A>& real) {
    const uint32_t small = (__double2hiint(real.grain_) & kExponent) | (real.chain_ + 1) << kChainShift | real.origin_;
    return {{real.value_, real.error_},
            make_uint4(small, real.terms_, __double2hiint(real.span_), __double2hiint(real.largest_factor_)),
            {real.sides_.positive, real.sides_.negative}};
  }

  __device__ bool is_sum() const { return chain() == Real<A>::kSum; }

  __device__ Real<A> unpacked() const {
    Real<A> real({estimate.x, estimate.y}, __hiloint2double(tags.x & kExponent, 0));
    if (is_sum()) real.sides_ = {sides.x, sides.y};
    real.chain_ = chain();
    real.origin_ = static_cast<Origin>(tags.x);
    real.terms_ = tags.y;
    real.span_ = __hiloint2double(tags.z, 0);
    real.largest_factor_ = __hiloint2double(tags.w, 0);
    return real;
  }

  __device__ bool differs_from(const PackedReal& other) const {
    const auto differ = [](double2 a, double2 b) {
      return bit_cast<uint64_t>(a.x) != bit_cast<uint64_t>(b.x) || bit_cast<uint64_t>(a.y) != bit_cast<uint64_t>(b.y);
    };
    return differ(estimate, other.estimate) || tags.x != other.tags.x || tags.y != other.tags.y ||
           tags.z != other.tags.z || tags.w != other.tags.w || (is_sum() && differ(sides, other.sides));
  }

 private:
  static constexpr uint32_t kExponent = 0x7ff00000;
  static constexpr int kChainShift = 16;

  __device__ int16_t chain() const { return static_cast<int16_t>((tags.x >> kChainShift & 15) - 1); }
};

// Reals that are packed, and interleaved with those of the warp's other lanes. Moving an array of them for each thread
// would take most of the screen's time. There is no `real` in memory to refer to, so `at` gives a handle, as `y(i)`
// does, and only a range-based `for` can walk over them.
template <class A>
struct InterleavedReals {
  using Heap = ThreadHeap<true>;

  Column column;

  __device__ static uint64_t rows_for(uint32_t count) { return uint64_t{count} * kRows; }

  __device__ __forceinline__ void make(uint32_t index, const Real<A>& item) const {
    store(index, PackedReal<A>::of(item));
  }

  struct Sink {
    InterleavedReals items;
    uint32_t index;

    __device__ __forceinline__ void assign(const Real<A>& value) const { items.make(index, value); }
    __device__ __forceinline__ void update(const Real<A>& value) const { assign(value); }
  };

  __device__ __forceinline__ RealHandle<A, Sink> at(uint32_t index) const {
    return {load(index).unpacked(), {*this, index}};
  }

  // It lends a copy of its item, and stores that when it moves on, if it was changed.
  class Iterator {
   public:
    __device__ explicit Iterator(InterleavedReals items) : items_(items) {}
    Iterator(const Iterator&) = delete;
    __device__ __forceinline__ ~Iterator() { take_back(); }

    __device__ bool operator!=(uint32_t end) const { return index_ != end; }

    __device__ __forceinline__ Real<A>& operator*() {
      lent_ = items_.load(index_).unpacked();
      original_ = PackedReal<A>::of(lent_);
      is_lent_ = true;
      return lent_;
    }

    __device__ __forceinline__ void operator++() {
      take_back();
      ++index_;
    }

   private:
    __device__ __forceinline__ void take_back() {
      const PackedReal<A> now = PackedReal<A>::of(lent_);
      if (is_lent_ && now.differs_from(original_)) items_.store(index_, now);
      is_lent_ = false;
    }

    InterleavedReals items_;
    uint32_t index_ = 0;
    bool is_lent_ = false;
    Real<A> lent_;
    PackedReal<A> original_{};
  };

  __device__ Iterator begin() const { return Iterator(*this); }
  __device__ uint32_t end(uint32_t size) const { return size; }

 private:
  static constexpr uint32_t kRows = 3;

  __device__ double2& doubles(uint32_t row) const { return reinterpret_cast<double2&>(column[row]); }

  __device__ __forceinline__ PackedReal<A> load(uint32_t index) const {
    PackedReal<A> packed{doubles(kRows * index), column[kRows * index + 1]};
    if (packed.is_sum()) packed.sides = doubles(kRows * index + 2);
    return packed;
  }

  __device__ __forceinline__ void store(uint32_t index, const PackedReal<A>& packed) const {
    doubles(kRows * index) = packed.estimate;
    column[kRows * index + 1] = packed.tags;
    if (packed.is_sum()) doubles(kRows * index + 2) = packed.sides;
  }
};

// The Items for a vector of T. The source of a `body` that needs references to its reals defines this macro.
template <class T>
PlainItems<T> items_for(const T*);

#ifndef WARPCHECK_PLAIN_VECTORS
template <class A>
InterleavedReals<A> items_for(const Real<A>*);
#endif

}  // namespace warpcheck::oracle
