// What is known about a number in a correct kernel, and the rules for overflow, infinities and NaN.
#pragma once

#include <cmath>
#include <limits>
#include <type_traits>

#include "oracle/allowances.h"
#include "oracle/formats.h"
#include "oracle/tolerance.h"
#include "oracle/unbounded.h"

namespace warpcheck::oracle {

// What may add up a sum. Tensor cores keep fewer bits when their factors have 8.
enum class Adder : uint8_t { kIeee, kTensorCores, kTensorCoresOf8Bits };

// The arithmetic that a kernel promises. With `Bounded`, outputs are judged by their bound, so a value may move to the
// middle of its interval; without, it stays what the formula gives. With `Tf32`, factors may be cut to tf32. With
// `AnyAlgebra`, the bound is that of the default rule (oracle/allowances.h); without, it covers only the same formula.
template <class T, bool Fast = false, bool Bounded = true, Adder Sums = Adder::kIeee, bool Tf32 = false,
          bool AnyAlgebra = false>
struct Arithmetic {
  using Precision = T;
  using Wide = std::conditional_t<std::is_same_v<T, f64>, long double, double>;
  static_assert(std::numeric_limits<Wide>::digits >= Format<T>::kDigits + 11, "long double is too narrow to judge f64");

  static constexpr bool kFast = Fast && !std::is_same_v<T, f64>;
  static constexpr bool kBounded = Bounded;
  // Tensor cores follow IEEE 754 in f64.
  static constexpr bool kTensorCores = Sums != Adder::kIeee && !std::is_same_v<T, f64>;
  static constexpr bool kEightBitCores = kTensorCores && Sums == Adder::kTensorCoresOf8Bits;
  static constexpr bool kTf32 = Tf32 && std::is_same_v<T, f32>;
  static constexpr bool kAnyAlgebra = AnyAlgebra;
  // Then the formula states the mathematics, and its steps need not fit the precision. A job that promises only 16 bits
  // or fewer also promises no more than their range.
  static constexpr bool kIgnoresOverflow = AnyAlgebra && Format<T>::kDigits >= Format<f32>::kDigits;
  // A number beyond this may be infinite, and the reciprocal of one near it underflows.
  static constexpr Wide kLargest = kIgnoresOverflow ? std::numeric_limits<Wide>::max() * 0x1p-24 : Format<T>::kLargest;
  static constexpr Wide kSmallestNormal = kIgnoresOverflow ? 4 / kLargest : Format<T>::kSmallestNormal;
  // The relative error of one rounding. The excess pays for our own roundings in Wide.
  static constexpr Wide kUnit = (1 + 0x1p-8) / kSteps<T>;
  // The absolute error of one rounding that underflows.
  static constexpr Wide kFloor = kFast ? Format<T>::kSmallestNormal : Format<T>::kSmallest;

  // Whether a value may move to the middle of its interval.
  WC_HOST_DEVICE static bool centres() { return Bounded && !(AnyAlgebra && allowances.nominal); }
  WC_HOST_DEVICE static bool is_unbounded() { return kIgnoresOverflow && Bounded && allowances.unbounded; }
};

// The kernel's number is within `error` of `value`. Where that reaches past A::kLargest, it may be
// anything further out on that side, infinity included. An infinite or NaN value with no error is just that. An
// infinite error is vacuous: the number may be anything, even NaN.
template <class A>
struct Estimate {
  using Wide = typename A::Wide;
  static constexpr Wide kInfinity = std::numeric_limits<Wide>::infinity();

  Wide value;
  Wide error;

  WC_HOST_DEVICE static Estimate unknown(Wide value) { return {value, kInfinity}; }

  // Covers [low, high]. `nominal` is what the formula gives.
  WC_HOST_DEVICE static Estimate between(Wide nominal, Wide low, Wide high) {
    if (low == high) return {low, 0};
    if (!std::isfinite(high - low)) return unknown(nominal);
    const Wide value = A::centres() ? (low + high) / 2 : nominal;
    const Wide error = greater(high - value, value - low);
    const bool covers = value - error <= low && value + error >= high;
    return {value, covers ? error : error * (1 + 4 * std::numeric_limits<Wide>::epsilon())};
  }

  WC_HOST_DEVICE bool vacuous() const { return !(error < kInfinity); }
  WC_HOST_DEVICE bool is_nan() const { return std::isnan(value) && !vacuous(); }
  WC_HOST_DEVICE bool is_zero() const { return value == 0 && error == 0; }
  WC_HOST_DEVICE bool has_sign() const { return std::abs(value) > error; }
  WC_HOST_DEVICE bool may_overflow() const { return std::isfinite(value) && reach() > A::kLargest; }
  WC_HOST_DEVICE Wide reach() const { return std::abs(value) + error; }
  WC_HOST_DEVICE Wide low() const { return value - error < -A::kLargest ? -kInfinity : value - error; }
  WC_HOST_DEVICE Wide high() const { return value + error > A::kLargest ? kInfinity : value + error; }

  WC_HOST_DEVICE Expected<Wide> expected() const { return {value, error}; }

  // With the error of `roundings` more roundings, and `absolute` more.
  WC_HOST_DEVICE Estimate widened(Wide roundings, Wide absolute) const {
    if (!std::isfinite(value)) return *this;
    return {value, error + roundings * A::kUnit * reach() + absolute};
  }
};

// Completes `product`, which is right as long as no operand is special or may have overflowed.
// Without `cold` and `pure`, its calls into the math library would cost a dot product a quarter of its speed.
template <class A>
[[gnu::cold, gnu::noinline, gnu::pure]] WC_HOST_DEVICE Estimate<A> extreme_product(Estimate<A> a, Estimate<A> b,
                                                                                   Estimate<A> product) {
  if (A::is_unbounded()) return Estimate<A>::unknown(Unbounded<typename A::Wide>::product(a.value, b.value));
  const auto unknown = Estimate<A>::unknown(product.value);
  if (a.is_nan() || b.is_nan()) return {product.value, 0};
  if (a.vacuous() || b.vacuous()) return unknown;
  if (std::isinf(a.value) || std::isinf(b.value)) {
    const Estimate<A>& other = std::isinf(a.value) ? b : a;
    return other.has_sign() || other.is_zero() ? Estimate<A>{product.value, 0} : unknown;
  }
  if (!std::isfinite(product.reach())) return unknown;
  const bool covers_infinity = product.may_overflow() && product.has_sign();
  return (a.may_overflow() || b.may_overflow()) && !covers_infinity ? unknown : product;
}

// Likewise, and for a divisor that may be zero or too small to have a reciprocal.
template <class A>
[[gnu::cold, gnu::noinline, gnu::pure]] WC_HOST_DEVICE Estimate<A> extreme_quotient(Estimate<A> a, Estimate<A> b,
                                                                                    Estimate<A> quotient) {
  if (A::is_unbounded()) return Estimate<A>::unknown(Unbounded<typename A::Wide>::quotient(a.value, b.value));
  const auto unknown = Estimate<A>::unknown(quotient.value);
  const Estimate<A> exact{quotient.value, 0};
  if (a.is_nan() || b.is_nan()) return exact;
  if (a.vacuous() || b.vacuous()) return unknown;
  if (b.is_zero()) return a.has_sign() || a.is_zero() ? exact : unknown;
  if (std::isinf(b.value)) return a.may_overflow() ? unknown : exact;
  if ((std::abs(b.value) - b.error) * Format<typename A::Precision>::kLargest < 1) return unknown;
  const bool reciprocal_underflows = b.reach() * A::kSmallestNormal > 1;
  if (std::isinf(a.value)) return reciprocal_underflows ? unknown : exact;
  if (!std::isfinite(quotient.reach())) return unknown;
  if (a.may_overflow())
    return !reciprocal_underflows && quotient.may_overflow() && quotient.has_sign() ? quotient : unknown;
  if (b.may_overflow()) quotient.error = greater(quotient.error, std::abs(quotient.value));
  if (reciprocal_underflows) quotient.error += a.reach() * lesser(A::kFloor, A::kSmallestNormal);
  return quotient;
}

// Set when the reference takes a decision that a correct kernel may take the other way.
#ifdef WARPCHECK_DEVICE_CODE
struct FlagOfThread {
  __device__ static bool& flag() {
    __shared__ bool flags[kScreenThreads];
    return flags[threadIdx.x];
  }
  __device__ void operator=(bool value) const { flag() = value; }
  __device__ operator bool() const { return flag(); }
};
__device__ constexpr FlagOfThread in_doubt;
#else
inline bool in_doubt = false;
#endif

// Doubts `a < b`, and so `a >= b`, unless it is the same for all numbers that they may be.
template <class A>
[[gnu::noinline]] WC_HOST_DEVICE void doubt_order(Estimate<A> a, Estimate<A> b) {
  if (a.is_nan() || b.is_nan()) return;
  if (a.vacuous() || b.vacuous() || (a.high() >= b.low() && a.low() < b.high())) in_doubt = true;
}

template <class A>
[[gnu::noinline]] WC_HOST_DEVICE void doubt_equality(Estimate<A> a, Estimate<A> b) {
  if (a.is_nan() || b.is_nan()) return;
  const bool apart = a.high() < b.low() || b.high() < a.low();
  const bool points = a.low() == a.high() && b.low() == b.high();
  if (a.vacuous() || b.vacuous() || !(apart || points)) in_doubt = true;
}

}  // namespace warpcheck::oracle
