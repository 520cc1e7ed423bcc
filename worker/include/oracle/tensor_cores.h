// What tensor cores lose in a sum. They take up to 32 exact products and the old sum, align them to the largest
// exponent among them, cut each off some bits below it, add them, and cut the total off too, or round it to f16.
#pragma once

#include <cmath>

#include "oracle/estimate.h"
#include "oracle/formats.h"

namespace warpcheck::oracle {

// The last bit that is kept, relative to the largest term.
template <class A>
inline constexpr double kLastBitKept = A::kEightBitCores ? kLastBitOf8BitCores : kLastBitOfCores;

// The error of one addition, relative to the largest partial sum. Cutting off loses twice as much as rounding.
template <class A>
inline constexpr typename A::Wide kAdditionUnit =
    A::kTensorCores ? A::kUnit * greater(2.0, kLastBitKept<A>* kSteps<typename A::Precision>) : A::kUnit;

// Multiples of a power of two add exactly, as long as no partial sum exceeds this many of them.
template <class A>
inline constexpr double kExactSteps =
    A::kTensorCores ? lesser(kSteps<typename A::Precision>, 2 / kLastBitKept<A> - 1) : kSteps<typename A::Precision>;

// The smallest normal number of a type in which a factor may be subnormal, or else 0. One that was rounded to such a
// type need not count: its own error is larger than what it costs the other terms.
template <class A>
[[gnu::always_inline]] WC_HOST_DEVICE inline double subnormal_below(Estimate<A> factor, double grain) {
  const double least = greater(std::abs(factor.value) - factor.error, grain);
  if (A::kEightBitCores && grain >= Format<f8e4m3>::kSmallest && least < Format<f8e4m3>::kSmallestNormal)
    return Format<f8e4m3>::kSmallestNormal;
  if (least >= Format<f16>::kSmallestNormal) return 0;
  if (grain >= Format<f16>::kSmallest) return Format<f16>::kSmallestNormal;
  return least < Format<f32>::kSmallestNormal ? Format<f32>::kSmallestNormal : 0;
}

// What a product can make its neighbours in a sum lose. Products are not normalised, so a subnormal factor aligns them
// as if it were the smallest normal number.
template <class A>
[[gnu::always_inline]] WC_HOST_DEVICE inline double misalignment(Estimate<A> a, double a_grain, Estimate<A> b,
                                                                 double b_grain) {
  const double a_normal = subnormal_below(a, a_grain);
  const double b_normal = subnormal_below(b, b_grain);
  if (a_normal + b_normal == 0 || a.is_zero() || b.is_zero()) return 0;
  return kMostTermsAtOnce * kLastBitKept<A> * greater(a.reach(), a_normal) * greater(b.reach(), b_normal);
}

}  // namespace warpcheck::oracle
