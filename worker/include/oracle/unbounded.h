// Arithmetic that neither overflows nor underflows, for the runs of a reference that look for its true value.
//
// A number near either end of Wide's range stands for a much larger or smaller one: its distance from that end's
// threshold counts powers of two. This keeps signs and order, so comparisons, `abs`, `min` and `max` need not know.
#pragma once

#include <cmath>
#include <limits>

#include "oracle/allowances.h"
#include "oracle/formats.h"

namespace warpcheck::oracle {

// Set when such a run takes a step whose true result it cannot tell.
#ifdef WARPCHECK_DEVICE_CODE
static __device__ bool truth_is_lost;  // the screen makes no such run
#else
inline bool truth_is_lost = false;
#endif

template <class Wide>
class Unbounded {
 public:
  // Whether `x` stands for another number.
  WC_HOST_DEVICE static bool is_extreme(Wide x) {
    return std::isfinite(x) && x != 0 && (std::abs(x) > threshold() || std::abs(x) < 1 / threshold());
  }

  // Of its magnitude.
  WC_HOST_DEVICE static Wide log2(Wide x) {
    const Wide size = std::abs(x);
    if (!is_extreme(x)) return std::log2(size);
    return size > 1 ? kExponent + (size / threshold() - 1) : -kExponent - (1 / threshold() / size - 1);
  }

  [[gnu::cold, gnu::noinline]] WC_HOST_DEVICE static Wide exp2(Wide power) {
    const Wide excess = std::abs(power) - kExponent;
    if (!(excess > 0 && excess < kMostExcess)) return std::exp2(power);
    return power > 0 ? threshold() * (1 + excess) : 1 / threshold() / (1 + excess);
  }

  // In a perturbed run, a sum that has cancelled nearly all of Wide's own digits is moved by the last of them, so that
  // its result does not pass for a steady one.
  [[gnu::cold, gnu::noinline, gnu::pure]] WC_HOST_DEVICE static Wide sum(Wide a, Wide b) {
    constexpr Wide kLastDigit = std::numeric_limits<Wide>::epsilon();
    const Wide large = std::abs(a) > std::abs(b) ? a : b;
    const Wide small = std::abs(a) > std::abs(b) ? b : a;
    if (small == 0 || !std::isfinite(a + b)) return a + b;
    const Wide doubt = allowances.perturbation == 0 ? 0 : allowances.perturbation % 2 == 0 ? kLastDigit : -kLastDigit;
    if (!is_extreme(a) && !is_extreme(b) && !is_extreme(a + b))
      return std::abs(a + b) < 0x1p16 * kLastDigit * std::abs(a) ? a + b + doubt * a : a + b;
    const Wide factor =
        1 + std::copysign(std::exp2(log2(small) - log2(large)), std::signbit(a) == std::signbit(b) ? 1 : -1);
    return product(large, factor + doubt * (1 + std::abs(log2(large))));
  }

  WC_HOST_DEVICE static Wide product(Wide a, Wide b) { return combined(a, b, a * b, 1); }
  WC_HOST_DEVICE static Wide quotient(Wide a, Wide b) { return combined(a, b, a / b, -1); }

  WC_HOST_DEVICE static Wide power(Wide base, Wide exponent) {
    const Wide plain = std::pow(base, exponent);
    if (base == 0 || !std::isfinite(base + exponent) || (is_ordinary(plain) && !is_extreme(base))) return plain;
    return std::isnan(plain) ? plain : std::copysign(exp2(exponent * log2(base)), plain);
  }

  // Far enough out, a function that is finite there is a constant, a logarithm or a power. Three points tell which.
  template <class Function>
  WC_HOST_DEVICE static Wide image(Function function, Wide x) {
    if (!is_extreme(x)) {
      const Wide y = function(x);
      truth_is_lost |= is_extreme(y) || (std::isinf(y) && std::isfinite(x) && x != 0);
      return y;
    }
    const Wide step = std::abs(x) > 1 ? kExponent / 4 : -kExponent / 4;
    const auto at = [&](int steps) { return function(std::copysign(std::exp2(steps * step), x)); };
    return extrapolated(at(1), at(2), at(3), log2(x) / step - 3);
  }

 private:
  static constexpr int kExponent = std::numeric_limits<Wide>::max_exponent - 128;
  static constexpr Wide kMostExcess = 0x1p90;

  WC_HOST_DEVICE static Wide threshold() { return std::ldexp(Wide{1}, kExponent); }
  WC_HOST_DEVICE static bool is_ordinary(Wide x) { return std::isnormal(x) && !is_extreme(x); }

  [[gnu::cold, gnu::noinline]] WC_HOST_DEVICE static Wide combined(Wide a, Wide b, Wide plain, int power_of_b) {
    const bool is_special = a == 0 || b == 0 || !std::isfinite(a) || !std::isfinite(b);
    if (is_special || (is_ordinary(plain) && !is_extreme(a) && !is_extreme(b))) return plain;
    return std::copysign(exp2(log2(a) + power_of_b * log2(b)), plain);
  }

  // The value so many `steps` beyond the third of three that are one step apart.
  [[gnu::cold, gnu::noinline]] WC_HOST_DEVICE static Wide extrapolated(Wide first, Wide second, Wide third,
                                                                       Wide steps) {
    truth_is_lost |= !std::isfinite(third);
    const bool is_linear = std::abs(first - 2 * second + third) <= 0x1p-30 * std::abs(second);
    if (is_linear) return third + steps * (third - second);
    return std::copysign(exp2(log2(third) + steps * (log2(third) - log2(second))), third);
  }
};

}  // namespace warpcheck::oracle
