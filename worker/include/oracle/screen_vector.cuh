// The part of std::vector that references use, for the screen. A body that needs more does not compile there, and is
// left to the host. An index outside a vector refers the case, so that it cannot damage other memory.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <new>

#include "oracle/screen_body.cuh"

namespace warpcheck::oracle {

template <class T>
class ScreenVector {
 public:
  using value_type = T;

  ScreenVector() = default;
  __device__ explicit ScreenVector(size_t count) { resize(count); }
  __device__ ScreenVector(size_t count, const T& item) { resize(count, item); }
  __device__ ScreenVector(std::initializer_list<T> items) { append(items.begin(), items.size()); }
  __device__ ScreenVector(const ScreenVector& other) { append(other.items_, other.size_); }

  __device__ ScreenVector& operator=(const ScreenVector& other) {
    if (this == &other) return *this;
    clear();
    append(other.items_, other.size_);
    return *this;
  }

  __device__ ~ScreenVector() { ThreadHeap::own().release(items_, capacity_ * sizeof(T)); }

  __device__ size_t size() const { return size_; }
  __device__ bool empty() const { return size_ == 0; }
  __device__ T* begin() const { return items_; }
  __device__ T* end() const { return begin() + size_; }
  __device__ T* data() const { return begin(); }
  __device__ T& at(size_t index) const { return (*this)[index]; }
  __device__ T& front() const { return (*this)[0]; }
  __device__ T& back() const { return (*this)[size_ - 1]; }

  __device__ T& operator[](size_t index) const {
    if (index >= size_) refer_to_host();
    return begin()[index];
  }

  __device__ void clear() { size_ = 0; }
  __device__ void pop_back() { size_ = &back() - begin(); }

  // Each of these takes `item` by value, since it may be one of the vector's own.
  __device__ void push_back(T item) {
    if (size_ == capacity_) reserve(2 * size_ + 8);
    new (end()) T(item);
    ++size_;
  }

  __device__ void resize(size_t count, T item = T()) {
    reserve(count);
    for (size_t i = size_; i < count; ++i) new (begin() + i) T(item);
    size_ = count;
  }

  __device__ void assign(size_t count, T item) {
    clear();
    resize(count, item);
  }

  __device__ void reserve(size_t count) {
    if (count <= capacity_) return;
    const T* old = items_;
    items_ = static_cast<T*>(ThreadHeap::own().allocate(count, sizeof(T)));
    capacity_ = count;
    for (size_t i = 0; i < size_; ++i) new (begin() + i) T(old[i]);
  }

 private:
  __device__ void append(const T* items, size_t count) {
    reserve(size_ + count);
    for (size_t i = 0; i < count; ++i) new (begin() + size_++) T(items[i]);
  }

  T* items_ = nullptr;
  size_t size_ = 0;
  size_t capacity_ = 0;
};

}  // namespace warpcheck::oracle

// It hides the standard one from a reference.
namespace wc::std {
template <class T>
using vector = ::warpcheck::oracle::ScreenVector<T>;
}
