// The small steps that the bounds of `real` are made of. Each has the form that is cheapest where it runs: a GPU has no
// minimum or maximum of doubles, and converts to them slowly.
#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>

#include "oracle/formats.h"

namespace warpcheck::oracle {

// The most that some terms can add to a sum, and the most that they can take away.
template <class Wide>
struct PlainSides {
  Wide positive;
  Wide negative;

  WC_HOST_DEVICE Wide operator[](int side) const { return side == 0 ? positive : negative; }
  WC_HOST_DEVICE PlainSides operator+(const PlainSides& other) const {
    return {positive + other.positive, negative + other.negative};
  }
};

using LongSides = PlainSides<long double>;

#ifdef WARPCHECK_DEVICE_CODE

WC_HOST_DEVICE inline PlainSides<double> sides_of(double value, double error) {
  return {greater(0.0, error + value), greater(0.0, error - value)};
}

WC_HOST_DEVICE inline PlainSides<double> sides_of_finite(double value, double error) {
  const auto clipped = [](double end) { return (end + std::abs(end)) / 2; };
  return {clipped(error + value), clipped(error - value)};
}

// `largest` is the largest finite size in the input's tensor. Only the host may have seen just a part of that.
WC_HOST_DEVICE inline double span_in_tensor(double /*size*/, double largest) { return largest; }

WC_HOST_DEVICE inline double multiply_add(double a, double b, double c) { return std::fma(a, b, c); }

// These two see only the high word of numbers that are not negative. That is all of a power of two, and of any other
// number it is a little less, which only makes a GPU stricter.
WC_HOST_DEVICE inline double roughly_lesser(double a, double b) {
  return bit_cast<double>(uint64_t{::umin(bit_cast<uint64_t>(a) >> 32, bit_cast<uint64_t>(b) >> 32)} << 32);
}

WC_HOST_DEVICE inline double roughly_greater(double a, double b) {
  return bit_cast<double>(uint64_t{::umax(bit_cast<uint64_t>(a) >> 32, bit_cast<uint64_t>(b) >> 32)} << 32);
}

// What an element of type T is taken apart in.
template <class T>
using Unpacked = std::conditional_t<std::is_same_v<T, f64>, double, float>;

#define WARPCHECK_IS_KNOWN_ZERO(ERROR) false

#else

// Doubles go in a vector, because the compiler would otherwise branch on each term's sign.
using DoubleSides = double __attribute__((vector_size(16)));

[[gnu::always_inline]] inline DoubleSides sides_of(double value, double error) {
  const DoubleSides ends = DoubleSides{value, -value} + error;
  return ends < 0 ? DoubleSides{} : ends;
}

[[gnu::always_inline]] inline LongSides sides_of(long double value, long double error) {
  const auto clipped = [](long double end) { return (end + std::abs(end)) / 2; };
  if (!std::isfinite(value)) return {greater(0.0L, value), greater(0.0L, -value)};
  return {clipped(error + value), clipped(error - value)};
}

template <class Wide>
[[gnu::always_inline]] inline auto sides_of_finite(Wide value, Wide error) {
  return sides_of(value, error);
}

template <class Wide>
Wide span_in_tensor(Wide size, double largest) {
  return greater<Wide>(size, largest);
}

template <class Wide>
Wide multiply_add(Wide a, Wide b, Wide c) {
  return a * b + c;
}

template <class Wide>
Wide roughly_lesser(Wide a, Wide b) {
  return lesser(a, b);
}

template <class Wide>
Wide roughly_greater(Wide a, Wide b) {
  return greater(a, b);
}

template <class T>
using Unpacked = double;

// The compiler often knows that an error is 0, as an input's is, but may not itself simplify x + 0 or x * 0.
#define WARPCHECK_IS_KNOWN_ZERO(ERROR) (__builtin_constant_p(ERROR) && (ERROR) == 0)

#endif

template <class Wide>
[[gnu::always_inline]] WC_HOST_DEVICE inline Wide plus(Wide error, Wide other) {
  if (WARPCHECK_IS_KNOWN_ZERO(error)) return other;
  return WARPCHECK_IS_KNOWN_ZERO(other) ? error : error + other;
}

template <class Wide>
[[gnu::always_inline]] WC_HOST_DEVICE inline Wide times(Wide error, Wide factor) {
  return WARPCHECK_IS_KNOWN_ZERO(error) ? 0 : error * factor;
}

// error * factor + other
template <class Wide>
[[gnu::always_inline]] WC_HOST_DEVICE inline Wide times_plus(Wide error, Wide factor, Wide other) {
  if (WARPCHECK_IS_KNOWN_ZERO(error) || WARPCHECK_IS_KNOWN_ZERO(other)) return plus(times(error, factor), other);
  return multiply_add(error, factor, other);
}

}  // namespace warpcheck::oracle
