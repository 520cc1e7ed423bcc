// How Python calls this module. A call's arguments are a list of 64-bit words, and its result is one word. The comment
// on each function lists its words. Calls must not overlap, since the oracle's allowances are global.
#pragma once

#include <cstdint>
#include <cstring>
#include <exception>
#include <span>
#include <stdexcept>

#include "core/base/element_types.h"
#include "oracle/estimate.h"

#define WARPCHECK_EXPORT extern "C" [[gnu::visibility("default")]]

namespace warpcheck::oracle {

class Words {
 public:
  explicit Words(const int64_t* first) : next_(first) {}

  int64_t integer() { return *next_++; }
  double floating() { return bit_cast<double>(integer()); }
  ElementType type() { return static_cast<ElementType>(integer()); }

  template <class T>
  T* pointer() {
    return reinterpret_cast<T*>(integer());
  }

  std::span<const int64_t> integers(size_t count) {
    next_ += count;
    return {next_ - count, count};
  }

  // A rank, and that many extents.
  std::span<const int64_t> shape() { return integers(integer()); }

 private:
  const int64_t* next_;
};

template <class Precision>
using DefaultRule = Arithmetic<Precision, false, true, Adder::kIeee, false, true>;

// What holds besides the allowances. An array must be read under the setting that it was made under.
struct Setting {
  bool is_double = false;
  bool cuts_to_tf32 = false;
  KernelTraits kernel = 0;
  KernelTraits declared_types = kRoundsToAny;  // of the reference's tensors
};

#ifdef WARPCHECK_DEVICE_CODE
extern "C" {
__constant__ Setting setting;
}
#else
inline Setting setting;
#endif

// Keeps the message for this thread's wc_failure, and gives the result of a call that failed.
int64_t note_failure(const std::exception& error);

// Runs `function(words)` with the arithmetic of the current precision as its template argument.
template <class Function>
int64_t serve(const int64_t* first, Function function) noexcept try {
  Words words(first);
  return setting.is_double ? function.template operator()<DefaultRule<f64>>(words)
                           : function.template operator()<DefaultRule<f32>>(words);
} catch (const std::exception& error) {
  return note_failure(error);
}

// Runs `function()` with the oracle's name for an element type as its template argument.
template <class Function>
WC_HOST_DEVICE auto with_type(ElementType type, Function function) {
  // clang-format off
  switch (type) {
    case ElementType::kF8E4M3: return function.template operator()<f8e4m3>();
    case ElementType::kF8E5M2: return function.template operator()<f8e5m2>();
    case ElementType::kF16: return function.template operator()<f16>();
    case ElementType::kBF16: return function.template operator()<bf16>();
    case ElementType::kF32: return function.template operator()<f32>();
    case ElementType::kF64: return function.template operator()<f64>();
    case ElementType::kBool: return function.template operator()<bool>();
    case ElementType::kI8: return function.template operator()<i8>();
    case ElementType::kU8: return function.template operator()<u8>();
    case ElementType::kI16: return function.template operator()<i16>();
    case ElementType::kU16: return function.template operator()<u16>();
    case ElementType::kI32: return function.template operator()<i32>();
    case ElementType::kU32: return function.template operator()<u32>();
    case ElementType::kI64: return function.template operator()<i64>();
    case ElementType::kU64: return function.template operator()<u64>();
#ifdef WARPCHECK_DEVICE_CODE
    default: __builtin_unreachable();
#else
    default: throw std::invalid_argument("PyTorch has no such element type");
#endif
  }
  // clang-format on
}

}  // namespace warpcheck::oracle
