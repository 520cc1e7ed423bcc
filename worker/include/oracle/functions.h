// The mathematical functions of `real`. Each allows the larger of the ulps that CUDA documents for f32 and for f64.
#pragma once

#include <cmath>
#include <type_traits>

#include "oracle/real.h"

namespace warpcheck::oracle {

// What a function gives for an argument that comes `from` there. An ulp is at most two roundings, and CUDA counts ulps
// from the correctly rounded result. The instructions for 16-bit types are within three roundings.
template <class A>
[[gnu::always_inline]] WC_HOST_DEVICE inline Real<A> within_ulps(Origin from, Estimate<A> exact, typename A::Wide ulps,
                                                                 typename A::Wide absolute = 0) {
  if constexpr (A::kAnyAlgebra) {
    const Allowance& extra = allowances.by_types[from & kRoundsToAny];
    absolute += 3 * (extra.unit * exact.reach() + extra.floor);
  }
  return {exact.widened(2 * ulps + 1, (ulps + 1) * A::kFloor + absolute), 0, static_cast<Origin>(from & kRoundsToAny)};
}

// Whether logarithms, sines and powers may be CUDA's intrinsics.
template <class A>
WC_HOST_DEVICE bool may_use_intrinsics() {
  return A::kFast || (A::kAnyAlgebra && allowances.intrinsics);
}

// The default rule lets exponentials be intrinsics always. Those flush their results.
template <class A>
inline constexpr bool kFastExponentials = A::kFast || (A::kAnyAlgebra && std::is_same_v<typename A::Precision, f32>);

template <class A>
[[gnu::always_inline]] WC_HOST_DEVICE inline Real<A> exponential(const Real<A>& exponent, Estimate<A> exact,
                                                                 typename A::Wide ulps) {
  constexpr double kFlushed = kFastExponentials<A> && !A::kFast ? Format<f32>::kSmallestNormal : 0;
  const Real<A> power = within_ulps(exponent.origin(), exact, ulps, kFlushed);
  return {{power.value(), power.bound()}, 0, static_cast<Origin>(exponent.origin() | kFromExponential)};
}

// The image of x under a function that only rises or only falls, and is NaN outside its domain.
template <class A, class Function>
[[gnu::noinline]] WC_HOST_DEVICE Estimate<A> monotone(Estimate<A> x, Function function) {
  using Wide = typename A::Wide;
  if (A::is_unbounded()) return Estimate<A>::unknown(Unbounded<Wide>::image(function, x.value));
  if (x.vacuous()) return Estimate<A>::unknown(function(x.value));
  if (x.error == 0 && !x.may_overflow()) return {function(x.value), 0};
  const Wide first = function(x.low());
  const Wide last = function(x.high());
  if (std::isnan(first) || std::isnan(last)) {
    const Wide nominal = function(x.value);
    const bool outside = std::isnan(first) && std::isnan(last) && x.has_sign() && std::isnan(nominal);
    return outside ? Estimate<A>{nominal, 0} : Estimate<A>::unknown(nominal);
  }
  const Wide nominal = A::centres() && std::isfinite(first - last) ? first : function(x.value);
  return Estimate<A>::between(nominal, lesser(first, last), greater(first, last));
}

// Likewise for a `real`. An input at the very end of the domain, as in acos(1), is not moved out of it.
template <class A, class Function>
WC_HOST_DEVICE Estimate<A> monotone(const Real<A>& x, Function function) {
  const Estimate<A> image = monotone(x.estimate(), function);
  return A::kAnyAlgebra && image.vacuous() && (x.origin() & kIsInput) != 0 ? monotone(x.for_decision(), function)
                                                                           : image;
}

// Past this, exponentials are beyond A::kLargest, and still within Wide.
template <class A>
inline constexpr typename A::Wide kLargestExponent =
    std::is_same_v<typename A::Wide, double> ? (A::kIgnoresOverflow ? 694 : 300) : (A::kIgnoresOverflow ? 11341 : 5000);

// e^x - offset, for an x that is special, large or poorly known.
template <class A>
[[gnu::noinline]] WC_HOST_DEVICE Estimate<A> extreme_exponential(Estimate<A> x, int offset) {
  using Wide = typename A::Wide;
  const auto function = [offset](Wide v) { return offset == 0 ? std::exp(v) : std::expm1(v); };
  if (A::is_unbounded() && (offset == 0 || x.value > 100))
    return Estimate<A>::unknown(Unbounded<Wide>::exp2(x.value / std::log(Wide{2})));
  if (x.vacuous()) return Estimate<A>::unknown(function(x.value));
  if (!std::isfinite(x.value)) return {function(x.value), 0};
  const Wide low = function(lesser(x.low(), kLargestExponent<A>));
  if (low > A::kLargest) return {A::centres() ? low : function(x.value), 0};
  return Estimate<A>::between(function(x.value), low, function(x.high()));
}

template <class A>
[[gnu::always_inline]] WC_HOST_DEVICE inline Real<A> exp(const Real<A>& real) {
  using Wide = typename A::Wide;
  const Estimate<A> x = real.estimate();
  Estimate<A> power{0, 0};
  if (x.error <= 1 && x.value < kLargestExponent<A> && !A::is_unbounded()) [[likely]] {
    // Far below the floor, the library's underflow path is only slow.
    if (!A::centres() || x.value > -kLargestExponent<A>) power.value = std::exp(x.value);
    power.error = power.value * x.error * (1 + x.error);
  } else {
    power = extreme_exponential(x, 0);
  }
  const Wide ulps = kFastExponentials<A> ? 2 + Wide{1.173} * lesser(x.reach(), Wide{128}) : 2;
  return exponential(real, power, ulps);
}

template <class A>
WC_HOST_DEVICE Real<A> expm1(const Real<A>& real) {
  const Estimate<A> x = real.estimate();
  const bool plain = x.error == 0 && x.value < kLargestExponent<A> && !A::is_unbounded();
  return within_ulps(real.origin(), plain ? Estimate<A>{std::expm1(x.value), 0} : extreme_exponential(x, 1), 1);
}

template <class A>
WC_HOST_DEVICE Real<A> exp2(const Real<A>& real) {
  using Wide = typename A::Wide;
  const Estimate<A> x = real.estimate();
  if (x.value + x.error < kLargestExponent<A> && !A::is_unbounded())
    return exponential(real, monotone(x, [](Wide v) { return std::exp2(v); }), 2);
  constexpr auto kLn2 = static_cast<Wide>(0.693147180559945309417232121458L);
  return exponential(real, extreme_exponential(Estimate<A>{x.value * kLn2, x.error * kLn2}, 0), 3);
}

// As loose as rsqrt, because kernels swap one for the other. Zero and powers of four are exact.
template <class A>
WC_HOST_DEVICE Real<A> sqrt(const Real<A>& real) {
  const Estimate<A> root = monotone(real, [](auto v) { return std::sqrt(v); });
  const bool exact = root.error == 0 && real.value() == real.grain() && root.value == lowest_bit<double>(root.value);
  return exact || root.is_zero() ? Real<A>(root.value) : within_ulps(real.origin(), root, 2);
}

template <class A>
WC_HOST_DEVICE Real<A> rsqrt(const Real<A>& x) {
  return within_ulps(x.origin(), monotone(x, [](auto v) { return 1 / std::sqrt(v); }), 2);
}

// NAME is monotone, within ULPS; with fast math, within FAST_ULPS and FAST_ABSOLUTE more.
#define WARPCHECK_MONOTONE(NAME, ULPS, FAST_ULPS, FAST_ABSOLUTE)                                                  \
  template <class A>                                                                                              \
  WC_HOST_DEVICE Real<A> NAME(const Real<A>& x) {                                                                 \
    const bool fast = may_use_intrinsics<A>();                                                                    \
    return within_ulps(x.origin(), monotone(x, [](auto v) { return std::NAME(v); }), fast ? (FAST_ULPS) : (ULPS), \
                       fast ? (FAST_ABSOLUTE) : 0);                                                               \
  }
WARPCHECK_MONOTONE(log, 1, 3, 0x1p-21)
WARPCHECK_MONOTONE(log2, 1, 2, 0x1p-22)
WARPCHECK_MONOTONE(log10, 2, 3, 0x1p-22)
// NOLINTBEGIN(bugprone-branch-clone): these have no faster form
WARPCHECK_MONOTONE(erf, 2, 2, 0)
WARPCHECK_MONOTONE(cbrt, 1, 1, 0)
WARPCHECK_MONOTONE(asin, 2, 2, 0)
WARPCHECK_MONOTONE(acos, 2, 2, 0)
WARPCHECK_MONOTONE(atan, 2, 2, 0)
WARPCHECK_MONOTONE(sinh, 3, 3, 0)
WARPCHECK_MONOTONE(asinh, 3, 3, 0)
WARPCHECK_MONOTONE(acosh, 4, 4, 0)
WARPCHECK_MONOTONE(atanh, 3, 3, 0)
// NOLINTEND(bugprone-branch-clone)
#undef WARPCHECK_MONOTONE

template <class A>
WC_HOST_DEVICE Real<A> tanh(const Real<A>& x) {
  const bool is_coarse = A::kFast || (A::kAnyAlgebra && allowances.coarse_tanh);
  return within_ulps(x.origin(), monotone(x, [](auto v) { return std::tanh(v); }),
                     is_coarse ? greater(2.0, kSteps<typename A::Precision> * kErrorOfCoarseTanh / 2) : 2);
}

// It may be computed as 1 - erf(x).
template <class A>
WC_HOST_DEVICE Real<A> erfc(const Real<A>& x) {
  // Beyond this it underflows, faster than any power.
  if (A::is_unbounded() && x.value() > 24) truth_is_lost = true;
  return within_ulps(x.origin(), monotone(x, [](auto v) { return std::erfc(v); }), 5,
                     A::kAnyAlgebra ? x.allowance().tail : 0);
}

// Of an exponential, as in softplus, it may be computed as log(1 + x).
template <class A>
WC_HOST_DEVICE Real<A> log1p(const Real<A>& x) {
  const bool is_tail = A::kAnyAlgebra && (x.origin() & kFromExponential) != 0;
  return within_ulps(x.origin(), monotone(x, [](auto v) { return std::log1p(v); }), 1,
                     is_tail ? x.allowance().tail + (may_use_intrinsics<A>() ? 0x1p-21 : 0) : 0);
}

// `value` is the sine or cosine of x. The fast ones have an absolute error, which grows with the angle.
template <class A>
WC_HOST_DEVICE Real<A> sinusoid(const Real<A>& angle, typename A::Wide value) {
  const Estimate<A> x = angle.estimate();
  if (x.vacuous() || x.may_overflow()) return {Estimate<A>::unknown(value), 0};
  return within_ulps<A>(angle.origin(), {value, lesser<typename A::Wide>(x.error, 2)}, 2,
                        may_use_intrinsics<A>() ? 0x1p-22 * (2 + x.reach()) : 0);
}

template <class A>
WC_HOST_DEVICE Real<A> sin(const Real<A>& x) {
  return sinusoid(x, std::sin(x.value()));
}

template <class A>
WC_HOST_DEVICE Real<A> cos(const Real<A>& x) {
  return sinusoid(x, std::cos(x.value()));
}

template <class A>
WC_HOST_DEVICE Real<A> tan(const Real<A>& x) {
  return sin(x) / cos(x);
}

// A power is monotone in each operand while the base keeps its sign, so its extremes are at the corners, or at zero.
template <class A>
[[gnu::noinline]] WC_HOST_DEVICE Real<A> power(Origin from, Estimate<A> base, Estimate<A> exponent) {
  using Wide = typename A::Wide;
  if (A::is_unbounded()) return {Estimate<A>::unknown(Unbounded<Wide>::power(base.value, exponent.value)), 0};
  const Wide nominal = std::pow(base.value, exponent.value);
  const Real<A> unknown(Estimate<A>::unknown(nominal), 0);
  if (base.vacuous() || exponent.vacuous() || base.may_overflow() || exponent.may_overflow()) return unknown;
  if (std::isinf(nominal) && base.value != 0 && std::isfinite(base.value + exponent.value)) return unknown;
  Estimate<A> image{nominal, 0};
  if (base.error != 0 || exponent.error != 0) {
    const bool whole = exponent.error == 0 && exponent.value == std::rint(exponent.value);
    if (std::isnan(nominal) || (base.low() < 0 && !whole) || (!base.has_sign() && exponent.low() <= 0)) return unknown;
    Wide low = base.has_sign() ? nominal : 0;
    Wide high = low;
    for (int corner = 0; corner < (exponent.error == 0 ? 2 : 4); ++corner) {
      const Wide value =
          std::pow(corner % 2 == 0 ? base.low() : base.high(), corner < 2 ? exponent.low() : exponent.high());
      low = lesser(low, value);
      high = greater(high, value);
    }
    image = Estimate<A>::between(nominal, low, high);
  }
  if (may_use_intrinsics<A>() && std::isfinite(image.value) && image.reach() != 0) {
    // The fast power is exp2(exponent * log2(base)).
    const Wide logarithm =
        greater(std::abs(std::log(base.reach())), std::abs(std::log(greater(std::abs(base.value), A::kFloor))));
    image.error += image.reach() * std::expm1(exponent.reach() * (0x1p-22 + 8 * A::kUnit * logarithm));
  }
  return within_ulps(from, image, 4);
}

}  // namespace warpcheck::oracle
