// What a reference expects of an element, and whether the kernel's element agrees with that.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>

#include "oracle/formats.h"

namespace warpcheck::oracle {

// Before a correct kernel rounds its result to the output's type, that result is within `error` of `value`. An
// infinite error says that nothing is known. Wide is double, or long double where that is needed to judge f64.
template <class Wide>
struct Expected {
  Wide value;
  Wide error;

  WC_HOST_DEVICE bool vacuous() const { return !(error < std::numeric_limits<Wide>::infinity()); }
};

// A correct kernel stores one of the integers from `low` to `high`. If it is `vacuous`, nothing is known.
template <class T>
struct IntegerRange {
  T low = 0;
  T high = 0;
  bool vacuous = false;
};

// What the job says about comparing.
struct Tolerances {
  double relative = 0;  // `rtol`
  double absolute = 0;  // `atol`
  // If false, bounds are ignored, and an element may only be the expected value as rounded, or within the two above.
  bool uses_bounds = true;
  // Of the type that the kernel computes in: a result may overflow or be rounded there on its way to the output.
  double largest = Format<f64>::kLargest;
  double (*round)(double) = rounded_to<f64>;

  template <class Precision>
  WC_HOST_DEVICE static Tolerances in(double relative = 0, double absolute = 0, bool uses_bounds = true) {
    return {relative, absolute, uses_bounds, Format<Precision>::kLargest, rounded_to<Precision>};
  }

  template <class Wide>
  WC_HOST_DEVICE Wide at(Wide expected) const {
    return absolute + relative * std::abs(expected);
  }
};

enum class Outcome : uint8_t { kAgrees, kWrong, kUnjudged };

// How far a number may be from `expected` before it is rounded to the output's type.
template <class Wide>
WC_HOST_DEVICE Wide allowance(Expected<Wide> expected, const Tolerances& tolerances) {
  return (tolerances.uses_bounds ? expected.error : 0) + tolerances.at(expected.value);
}

// The allowance, and the rounding to T of a number within it.
template <class T, class Wide>
[[gnu::always_inline]] WC_HOST_DEVICE inline Wide tolerance(double got, Expected<Wide> expected,
                                                            const Tolerances& tolerances) {
  const Wide allowed = allowance(expected, tolerances);
  if (!tolerances.uses_bounds) return allowed;
  return allowed + half_gap<T>(lesser<Wide>(std::abs(got), std::abs(expected.value) + allowed));
}

// The usual way to pass, far from overflow. `compare` knows the others.
template <class T, class Wide>
[[gnu::always_inline]] WC_HOST_DEVICE inline bool is_plainly_within(Wide error, Wide size, Wide allowed) {
  return error <= allowed && size + allowed <= Format<T>::kLargest;
}

struct IntegerError {
  double size;     // of the step from an integer to the nearest one that is expected
  double allowed;  // by the job's tolerances, which do not apply to a bool
  i128 nearest;
};

template <class T>
WC_HOST_DEVICE IntegerError integer_error(i128 got, const IntegerRange<T>& expected, const Tolerances& tolerances) {
  // NOLINTNEXTLINE(bugprone-signed-char-misuse): an i8 is a number
  const i128 nearest = lesser<i128>(greater<i128>(got, expected.low), expected.high);
  const u128 step = got < nearest ? static_cast<u128>(nearest) - got : static_cast<u128>(got) - nearest;
  return {static_cast<double>(step), std::is_same_v<T, bool> ? 0 : tolerances.at(static_cast<double>(nearest)),
          nearest};
}

// Whether `got` is what T makes of a number as large as `high`. The 8-bit types may saturate.
template <class T, class Wide>
WC_HOST_DEVICE bool overflows_to(double got, Wide high, const Tolerances& tolerances) {
  constexpr Wide kLargest = Format<T>::kLargest;
  if (tolerances.uses_bounds && high > tolerances.largest && std::isfinite(high) && got >= tolerances.largest)
    return true;
  if (high < kLargest + half_gap<T>(kLargest)) return false;
  if (sizeof(T) == 1 && got == kLargest) return true;
  return Format<T>::kHasInfinity ? got > kLargest : std::isnan(got);
}

// Whether `got` is the value rounded to T, directly or by way of the type that the kernel computes in.
template <class T, class Wide>
WC_HOST_DEVICE bool is_rounding_of(double got, Expected<Wide> expected, const Tolerances& tolerances) {
  const auto value = static_cast<double>(expected.value);
  if (got == rounded_to<T>(value) || got == rounded_to<T>(tolerances.round(value))) return true;
  // The reference's own rounding to long double may have made a tie of what was none.
  return std::is_same_v<T, f64> && expected.error != 0 &&
         std::abs(got - expected.value) <= half_gap<T>(std::abs(expected.value));
}

// `got` is an element of the floating type T.
template <class T, class Wide>
[[gnu::noinline]] WC_HOST_DEVICE Outcome compare(double got, Expected<Wide> expected, const Tolerances& tolerances) {
  const auto outcome = [](bool agrees) { return agrees ? Outcome::kAgrees : Outcome::kWrong; };
  const Wide value = expected.value;
  if (tolerances.uses_bounds && expected.vacuous()) return Outcome::kUnjudged;
  if (std::isnan(value)) return outcome(std::isnan(got));
  if (std::isinf(value)) return outcome(overflows_to<T>(value > 0 ? got : -got, std::abs(value), tolerances));
  const Wide allowed = allowance(expected, tolerances);
  if (allowed - std::abs(value) >= Format<T>::kLargest) return Outcome::kUnjudged;
  // Where the result itself may overflow, so may its parts, and their infinities can meet.
  const bool may_overflow = tolerances.uses_bounds && std::abs(value) + allowed > tolerances.largest;
  if (may_overflow && std::isnan(got) && Format<T>::kHasInfinity) return Outcome::kUnjudged;
  return outcome(std::abs(got - value) <= tolerance<T>(got, expected, tolerances) ||
                 overflows_to<T>(got, value + allowed, tolerances) ||
                 overflows_to<T>(-got, allowed - value, tolerances) ||
                 (!tolerances.uses_bounds && is_rounding_of<T>(got, expected, tolerances)));
}

}  // namespace warpcheck::oracle
