// The part of std::vector that references use, for the screen. A body that needs more does not compile there, and is
// left to the host. An index outside a vector refers the case, so that it cannot damage other memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>

#include "oracle/screen_items.cuh"

namespace warpcheck::oracle {

template <class T>
class ScreenVector {
 public:
  using value_type = T;

  ScreenVector() = default;
  __device__ explicit ScreenVector(size_t count) { resize(count); }
  __device__ ScreenVector(size_t count, const T& item) { resize(count, item); }
  __device__ ScreenVector(const ScreenVector& other) { *this = other; }

  __device__ ScreenVector(std::initializer_list<T> items) {
    reserve(items.size());
    for (const T& item : items) items_.make(size_++, item);
  }

  __device__ ScreenVector& operator=(const ScreenVector& other) {
    if (this == &other) return *this;
    clear();
    reserve(other.size_);
    for (; size_ < other.size_; ++size_) items_.make(size_, other.items_.at(size_));
    return *this;
  }

  __device__ ~ScreenVector() { Items::Heap::own().release(items_.column, Items::rows_for(capacity_)); }

  __device__ size_t size() const { return size_; }
  __device__ bool empty() const { return size_ == 0; }
  __device__ auto begin() const { return items_.begin(); }
  __device__ auto end() const { return items_.end(size_); }
  __device__ T* data() const { return begin(); }
  __device__ decltype(auto) at(size_t index) const { return (*this)[index]; }
  __device__ decltype(auto) front() const { return (*this)[0]; }
  __device__ decltype(auto) back() const { return (*this)[size() - 1]; }

  __device__ __forceinline__ decltype(auto) operator[](size_t index) const {
    if (index >= size_) refer_to_host();
    return items_.at(index);
  }

  __device__ void clear() { size_ = 0; }

  __device__ void pop_back() {
    if (empty()) refer_to_host();
    --size_;
  }

  // Each of these takes `item` by value, since it may be one of the vector's own.
  __device__ void push_back(T item) {
    if (size_ == capacity_) reserve(2 * size() + 8);
    items_.make(size_++, item);
  }

  __device__ void resize(size_t count, T item = T()) {
    reserve(count);
    for (uint32_t i = size_; i < count; ++i) items_.make(i, item);
    size_ = count;
  }

  __device__ void assign(size_t count, T item) {
    clear();
    resize(count, item);
  }

  __device__ void reserve(size_t count) {
    if (count <= capacity_) return;
    if (count > kMostItems) refer_to_host();
    const Items old = items_;
    items_ = {Items::Heap::own().allocate(Items::rows_for(count))};
    capacity_ = count;
    for (uint32_t i = 0; i < size_; ++i) items_.make(i, old.at(i));
  }

 private:
  using Items = decltype(items_for(static_cast<T*>(nullptr)));

  static constexpr size_t kMostItems = 1 << 28;

  Items items_;
  uint32_t size_ = 0;
  uint32_t capacity_ = 0;
};

}  // namespace warpcheck::oracle

// It hides the standard one from a reference.
namespace wc::std {
template <class T>
using vector = ::warpcheck::oracle::ScreenVector<T>;
}
