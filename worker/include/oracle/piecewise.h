// The functions of `real` that choose or round. They map the ends of an interval, so none of them casts doubt.
#pragma once

#include <cmath>
#include <type_traits>

#include "oracle/functions.h"
#include "oracle/real.h"

namespace warpcheck::oracle {

template <class A>
Real<A> real_among(const Real<A>& a, const Real<A>& b);
template <class A, class T, If<kIsNumber<T>> = true>
Real<A> real_among(const Real<A>& a, const T& b);
template <class A, class T, If<kIsNumber<T>> = true>
Real<A> real_among(const T& a, const Real<A>& b);

// The type of `real` among two operands. It does not exist if both are plain numbers.
template <class X, class Y>
using RealAmong = decltype(real_among(std::declval<X>(), std::declval<Y>()));

template <class A>
[[gnu::noinline]] WC_HOST_DEVICE Estimate<A> overlapping_maximum(Estimate<A> a, Estimate<A> b) {
  if (a.is_nan()) return b;
  if (b.is_nan()) return a;
  const auto nominal = greater(a.value, b.value);
  // Whether a computed NaN is passed on or ignored is not worked out without bounds.
  if (A::is_unbounded() && std::isunordered(a.value, b.value)) truth_is_lost = true;
  if (a.vacuous() || b.vacuous()) return Estimate<A>::unknown(nominal);
  if (a.low() >= b.high()) return a;
  if (b.low() >= a.high()) return b;
  return Estimate<A>::between(nominal, greater(a.low(), b.low()), greater(a.high(), b.high()));
}

// One of the operands of a selection, whose estimate for that was `known`. The default rule must know what it is.
template <class A>
[[gnu::always_inline]] WC_HOST_DEVICE inline Real<A> selected(const Real<A>& operand, Estimate<A> known) {
  if (A::kAnyAlgebra && (operand.origin() & kIsInexact) == 0) return operand;
  return {known, operand.grain(), operand.origin()};
}

// Like CUDA's, min and max ignore one NaN, and put -0 below 0.
template <class X, class Y, class R = RealAmong<X, Y>>
[[gnu::always_inline]] WC_HOST_DEVICE inline R max(const X& x, const Y& y) {
  const R a = x;
  const R b = y;
  const auto first = a.for_decision();
  const auto second = b.for_decision();
  const auto error = first.error + second.error;
  const bool ordinary = first.reach() + second.reach() <= Format<typename R::Precision>::kLargest;
  const bool negative_zero = bit_cast<uint64_t>(static_cast<double>(first.value)) == uint64_t{1} << 63;
  if (first.value - second.value >= error && ordinary && !negative_zero) return selected(a, first);
  if (second.value - first.value >= error && ordinary) return selected(b, second);
  const auto larger = overlapping_maximum(first, second);
  if (error == 0) return larger.value == second.value || first.is_nan() ? selected(b, larger) : selected(a, larger);
  return R(larger, std::isfinite(first.value + second.value) ? lesser(a.grain(), b.grain()) : 0,
           a.origin() | b.origin());
}

template <class X, class Y, class R = RealAmong<X, Y>>
[[gnu::always_inline]] WC_HOST_DEVICE inline R min(const X& x, const Y& y) {
  return -max(-R(x), -R(y));
}

template <class X, class Y, If<kIsNumber<X> && kIsNumber<Y>> = true>
constexpr auto max(const X& x, const Y& y) {
  using Common = std::common_type_t<decltype(plain(x)), decltype(plain(y))>;
  return greater<Common>(plain(x), plain(y));
}

template <class X, class Y, If<kIsNumber<X> && kIsNumber<Y>> = true>
constexpr auto min(const X& x, const Y& y) {
  using Common = std::common_type_t<decltype(plain(x)), decltype(plain(y))>;
  return lesser<Common>(plain(x), plain(y));
}

// Like PyTorch's, these give NaN if either operand is NaN.
template <class X, class Y, class R = RealAmong<X, Y>>
WC_HOST_DEVICE R maximum(const X& x, const Y& y) {
  const R a = x;
  const R b = y;
  return a.estimate().is_nan() ? a : b.estimate().is_nan() ? b : max(a, b);
}

template <class X, class Y, class R = RealAmong<X, Y>>
WC_HOST_DEVICE R minimum(const X& x, const Y& y) {
  return -maximum(-R(x), -R(y));
}

template <class X, class Low, class High>
constexpr auto clamp(const X& x, const Low& low, const High& high) {
  return min(max(x, low), high);
}

template <class X, class Y, class R = RealAmong<X, Y>>
WC_HOST_DEVICE R pow(const X& base, const Y& exponent) {
  const R b = base;
  const R e = exponent;
  // A negative base needs a whole exponent.
  return power(b.origin() | e.origin(), b.estimate(), e.grain() >= 1 ? e.for_decision() : e.estimate());
}

template <class X, class Y, class Z, class R = decltype(std::declval<X>() * std::declval<Y>() + std::declval<Z>()),
          If<!kIsNumber<R>> = true>
WC_HOST_DEVICE R fma(const X& x, const Y& y, const Z& z) {
  return R(x) * y + z;
}

template <class A>
WC_HOST_DEVICE Real<A> abs(const Real<A>& real) {
  const Estimate<A> x = real.for_decision();
  if (x.error == 0 || x.has_sign() || x.vacuous())
    return selected<A>(std::signbit(x.value) ? -real : real, {std::abs(x.value), x.error});
  return {Estimate<A>::between(std::abs(x.value), 0, x.reach()), real.grain(), real.origin()};
}

template <class A>
WC_HOST_DEVICE Real<A> cosh(const Real<A>& x) {
  return within_ulps(x.origin(), monotone(abs(x).estimate(), [](auto v) { return std::cosh(v < 0 ? 0 : v); }), 2);
}

template <class X, class Y, class R = RealAmong<X, Y>>
WC_HOST_DEVICE R copysign(const X& magnitude, const Y& sign) {
  const auto source = R(sign).for_decision();
  if (source.error != 0 && !source.has_sign()) in_doubt = true;
  return std::signbit(source.value) ? -abs(R(magnitude)) : abs(R(magnitude));
}

#define WARPCHECK_TO_WHOLE(NAME)                                                               \
  template <class A>                                                                           \
  WC_HOST_DEVICE Real<A> NAME(const Real<A>& x) {                                              \
    const Estimate<A> whole = monotone(x.for_decision(), [](auto v) { return std::NAME(v); }); \
    return {whole, 1, x.origin()};                                                             \
  }
WARPCHECK_TO_WHOLE(rint)
WARPCHECK_TO_WHOLE(nearbyint)
WARPCHECK_TO_WHOLE(round)
WARPCHECK_TO_WHOLE(floor)
WARPCHECK_TO_WHOLE(ceil)
WARPCHECK_TO_WHOLE(trunc)
#undef WARPCHECK_TO_WHOLE

// The kernel may round to T here, or not. Beyond T's range that may give infinity or NaN, and an 8-bit type may
// saturate, even for infinity.
template <class T, class A>
WC_HOST_DEVICE Real<A> rounded_within(const Real<A>& real) {
  const Estimate<A> x = real.estimate();
  const bool stays = std::isnan(x.value) || (std::isinf(x.value) && sizeof(T) > 1);
  if (real.template fits<T>() || stays) return selected(real, x);
  if (A::is_unbounded() && std::abs(x.value) <= Format<T>::kLargest) {
    // Its true value is that without the rounding, which each perturbed run makes in another way.
    const bool is_odd = (bit_cast<uint64_t>(static_cast<double>(x.value)) >> 29 & 1) != allowances.perturbation % 2;
    const auto rounding = allowances.perturbation == 0 ? 0 : std::abs(x.value) / kSteps<T> + Format<T>::kSmallest;
    return {Estimate<A>::unknown(is_odd ? x.value + rounding : x.value - rounding), 0};
  }
  const typename A::Wide nominal = A::centres() ? x.value : rounded_to<T>(x.value);
  if (!(x.reach() < Format<T>::kLargest + half_gap<T>(typename A::Wide{Format<T>::kLargest})))
    return {Estimate<A>::unknown(A::kBounded && !A::centres() ? NAN : nominal), 0};
  const auto rounding = x.reach() / kSteps<T> + Format<T>::kSmallest;
  return {{nominal, x.error + rounding + std::abs(nominal - x.value)}, real.grain(), real.origin()};
}

template <class A>
WC_HOST_DEVICE bool isnan(const Real<A>& real) {
  if (real.estimate().vacuous()) in_doubt = true;
  return std::isnan(real.value());
}

template <class A>
WC_HOST_DEVICE bool isinf(const Real<A>& real) {
  const Estimate<A> x = real.for_decision();
  const bool may_overflow = std::isfinite(x.value) && x.reach() > Format<typename A::Precision>::kLargest;
  if (x.vacuous() || may_overflow) in_doubt = true;
  return std::isinf(x.value);
}

template <class A>
WC_HOST_DEVICE bool isfinite(const Real<A>& x) {
  return !isinf(x) && !isnan(x);
}

}  // namespace warpcheck::oracle
