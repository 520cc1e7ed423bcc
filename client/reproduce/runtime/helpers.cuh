// What a job's `call` may use.
#pragma once

#include <cuda_runtime.h>
#include <stdint.h>
#include <string.h>

#include <initializer_list>

namespace wc {
namespace helpers {

// Any function of the sources with the same name is a better match than one that takes this.
struct AnyInteger {
  template <class T>
  __host__ __device__ constexpr AnyInteger(T number) : value(static_cast<int64_t>(number)) {}
  int64_t value;
};

inline cudaStream_t stream;
inline void* scratch(AnyInteger bytes);

__host__ __device__ constexpr int64_t cdiv(AnyInteger a, AnyInteger b) {
  return a.value / b.value + (a.value % b.value != 0 && (a.value < 0) == (b.value < 0));
}

}  // namespace helpers

using namespace helpers;

inline int device = 0;                // of the tensors and the stream
inline void* allocate(size_t bytes);  // as `scratch`, but on the current device

// The value for the present call: the first for the one that is judged, and then one for each of its Case::others.
inline int call_number = 0;
template <class T>
T by_call(std::initializer_list<T> values) {
  return values.begin()[call_number];
}

inline bool skipped = false;
inline void skip(const char* /*reason*/ = "") { skipped = true; }

template <class T>
T with_bits(uint64_t low, uint64_t high = 0) {
  const uint64_t words[] = {low, high};
  T value;
  memcpy(static_cast<void*>(&value), words, sizeof value);
  return value;
}

}  // namespace wc
