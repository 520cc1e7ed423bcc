// The names that a job's reference sees. Its code is compiled inside namespace wc.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cfloat>
#include <climits>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numeric>
#include <vector>

#include "oracle/element_handle.h"
#include "oracle/functions.h"
#include "oracle/packed.h"
#include "oracle/piecewise.h"
#include "oracle/views.h"

// Applies a macro to each function that C also spells with the suffix f.
// clang-format off
#define WARPCHECK_FOR_C_FUNCTIONS(APPLY) \
  APPLY(sqrt) APPLY(cbrt) APPLY(exp) APPLY(exp2) APPLY(expm1) APPLY(log) APPLY(log2) APPLY(log10) APPLY(log1p) \
  APPLY(tanh) APPLY(erf) APPLY(erfc) APPLY(sin) APPLY(cos) APPLY(tan) APPLY(asin) APPLY(acos) APPLY(sinh) APPLY(cosh) APPLY(asinh) APPLY(acosh) APPLY(atanh) APPLY(atan) \
  APPLY(pow) APPLY(fma) APPLY(copysign) APPLY(rint) APPLY(nearbyint) APPLY(round) APPLY(floor) APPLY(ceil) \
  APPLY(trunc) APPLY(fabs) APPLY(fmin) APPLY(fmax)
// clang-format on

namespace warpcheck::oracle {

// With plain numbers alone, these spellings are left to the C library.
#define WARPCHECK_SPELLING(SPELLING, NAME)                               \
  template <class... Operands, If<!(kIsNumber<Operands> && ...)> = true> \
  WC_HOST_DEVICE auto SPELLING(const Operands&... operands) {            \
    return NAME(operands...);                                            \
  }
#define WARPCHECK_SUFFIXED(NAME) WARPCHECK_SPELLING(NAME##f, NAME)
WARPCHECK_SPELLING(fabs, abs)
WARPCHECK_SPELLING(fmin, min)
WARPCHECK_SPELLING(fmax, max)
WARPCHECK_FOR_C_FUNCTIONS(WARPCHECK_SUFFIXED)
#undef WARPCHECK_SUFFIXED
#undef WARPCHECK_SPELLING

// std::numeric_limits of a floating format, as numbers of type Result.
template <class T, class Result>
struct Limits {
  static constexpr bool is_specialized = true;
  static constexpr bool is_signed = true;
  static constexpr bool is_integer = false;
  static constexpr bool has_infinity = Format<T>::kHasInfinity;
  static constexpr int digits = Format<T>::kDigits;

  static constexpr Result min() { return Format<T>::kSmallestNormal; }
  static constexpr Result denorm_min() { return Format<T>::kSmallest; }
  static constexpr Result max() { return Format<T>::kLargest; }
  static constexpr Result lowest() { return -Format<T>::kLargest; }
  static constexpr Result epsilon() { return 2 / kSteps<T>; }
  static constexpr Result infinity() { return INFINITY; }
  static constexpr Result quiet_NaN() { return NAN; }
};

}  // namespace warpcheck::oracle

// Unspecialised, these would compile and give 0.
// NOLINTBEGIN(bugprone-std-namespace-modification): the standard allows it for our own types
template <class A>
struct std::numeric_limits<warpcheck::oracle::Real<A>>
    : warpcheck::oracle::Limits<typename A::Precision, warpcheck::oracle::Real<A>> {};

template <class Codec, class Word>
struct std::numeric_limits<warpcheck::oracle::Narrow<Codec, Word>>
    : warpcheck::oracle::Limits<warpcheck::oracle::Narrow<Codec, Word>, double> {};
// NOLINTEND(bugprone-std-namespace-modification)

// Functions of a real are found through its type. The ones here also take plain numbers.
namespace wc {

// By name, so that they hide a kernel's own u64 or f16 where both are in one file.
using ::warpcheck::oracle::f8e4m3, ::warpcheck::oracle::f8e5m2, ::warpcheck::oracle::f16, ::warpcheck::oracle::bf16,
    ::warpcheck::oracle::f32, ::warpcheck::oracle::f64, ::warpcheck::oracle::i8, ::warpcheck::oracle::u8,
    ::warpcheck::oracle::i16, ::warpcheck::oracle::u16, ::warpcheck::oracle::i32, ::warpcheck::oracle::u32,
    ::warpcheck::oracle::i64, ::warpcheck::oracle::u64, ::warpcheck::oracle::i128, ::warpcheck::oracle::u128;

using ::warpcheck::oracle::u4, ::warpcheck::oracle::i4, ::warpcheck::oracle::f4e2m1, ::warpcheck::oracle::unpack;

using ::std::abs;
using ::std::isfinite;
using ::std::isinf;
using ::std::isnan;
using ::warpcheck::oracle::clamp;
using ::warpcheck::oracle::max;
using ::warpcheck::oracle::min;

// Rounds up, whatever the signs.
constexpr i64 cdiv(i64 a, i64 b) { return a / b + (a % b != 0 && (a < 0) == (b < 0) ? 1 : 0); }

template <class View>
[[gnu::always_inline]] WC_HOST_DEVICE inline auto old(const View& tensor) {
  return tensor.original();
}

// Stands in for ::std, so that std::exp(x(i)) keeps its bound without our adding overloads there.
namespace std {

using namespace ::std;

#define WARPCHECK_BOTH(NAME) \
  using ::std::NAME;         \
  using ::warpcheck::oracle::NAME;
WARPCHECK_FOR_C_FUNCTIONS(WARPCHECK_BOTH)
WARPCHECK_BOTH(abs)
WARPCHECK_BOTH(min)
WARPCHECK_BOTH(max)
WARPCHECK_BOTH(clamp)
WARPCHECK_BOTH(swap)
WARPCHECK_BOTH(isnan)
WARPCHECK_BOTH(isinf)
WARPCHECK_BOTH(isfinite)
#undef WARPCHECK_BOTH
#undef WARPCHECK_FOR_C_FUNCTIONS

// As in C++, these give their first operand if either is NaN, or both are zero. Unlike C++'s, they take no decision to
// doubt. The second parameter keeps them out of std::min<i64>(a, b).
template <class A, bool = A::kBounded>
WC_HOST_DEVICE auto max(const ::warpcheck::oracle::Real<A>& a, const ::warpcheck::oracle::Real<A>& b) {
  return ::std::isnan(a.value()) || (a.for_decision().is_zero() && b.for_decision().is_zero())
             ? a
             : ::warpcheck::oracle::max(a, b);
}

template <class A, bool = A::kBounded>
WC_HOST_DEVICE auto min(const ::warpcheck::oracle::Real<A>& a, const ::warpcheck::oracle::Real<A>& b) {
  return -max(-a, -b);
}

}  // namespace std
}  // namespace wc

// Declares, in the namespace of one stage of a reference, the names that depend on its `warpcheck_arithmetic`.
#define WARPCHECK_DECLARE_REAL                                                               \
  using real = ::warpcheck::oracle::Real<warpcheck_arithmetic>;                              \
  WC_HOST_DEVICE inline real rsqrt(const real& x) { return ::warpcheck::oracle::rsqrt(x); }  \
  WC_HOST_DEVICE inline real rsqrtf(const real& x) { return ::warpcheck::oracle::rsqrt(x); } \
  template <class T>                                                                         \
  WC_HOST_DEVICE real round_to(const real& x) {                                              \
    return ::warpcheck::oracle::rounded_within<T>(x);                                        \
  }                                                                                          \
  template <class T>                                                                         \
  WC_HOST_DEVICE real from_bits(u64 bits) {                                                  \
    return real::from_input<T>(reinterpret_cast<::std::byte*>(&bits));                       \
  }
