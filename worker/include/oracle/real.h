// A number computed more precisely than a kernel does, with a bound on how far a correct kernel may be from it.
// docs/oracle.md derives the rules.
#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>

#include "oracle/bound_steps.h"
#include "oracle/estimate.h"
#include "oracle/formats.h"
#include "oracle/number_errors.h"
#include "oracle/tensor_cores.h"

namespace warpcheck::oracle {

// Where a number comes from, which only the default rule asks. Its low bits are the types of the inputs, as traits.
using Origin = uint16_t;
inline constexpr Origin kFromExponential = 1 << 5;  // it is a sum or a multiple of exponentials, so it may be huge
inline constexpr Origin kInherited = kRoundsToAny | kFromExponential;
inline constexpr Origin kIsInput = 1 << 6;  // as it is, but for its sign
inline constexpr Origin kIsComputed = 1 << 7;
inline constexpr Origin kIsInexact = 1 << 8;     // it is more than a sum, or one exact product, of inputs and constants
inline constexpr Origin kStartsAtZero = 1 << 9;  // a constant 0, or a sum that is gathered in one, and not written out
inline constexpr Origin kIsFiniteInput = 1 << 10;  // known when the code is compiled, which then has fewer tests

// A screen is compiled for one job, and so knows whether that draws only finite values.
#ifdef WARPCHECK_FINITE_TENSORS
inline constexpr bool kTensorsAreFinite = true;
#else
inline constexpr bool kTensorsAreFinite = false;
#endif

// A GPU then moves it in wide loads and stores.
#ifdef WARPCHECK_DEVICE_CODE
#define WARPCHECK_ALIGNED_ON_DEVICE alignas(16)
#else
#define WARPCHECK_ALIGNED_ON_DEVICE
#endif

// Arithmetic is always inlined, so that the fields which a formula does not need cost nothing.
template <class A>
class WARPCHECK_ALIGNED_ON_DEVICE Real {
 public:
  using Wide = typename A::Wide;
  using Precision = typename A::Precision;

  Real() = default;

#ifdef WARPCHECK_DEVICE_CODE
  Real(const Real&) = default;
  Real& operator=(const Real&) & = default;
#else
  // Field by field, because block copies of long doubles stall.
  [[gnu::always_inline]] Real(const Real& other) noexcept { *this = other; }

  // NOLINTNEXTLINE(bugprone-unhandled-self-assignment): copying a field to itself is harmless
  [[gnu::always_inline]] Real& operator=(const Real& other) & noexcept {
    value_ = other.value_;
    error_ = other.error_;
    if constexpr (std::is_same_v<Sides, LongSides>) {
      sides_.positive = other.sides_.positive;
      sides_.negative = other.sides_.negative;
    } else {
      sides_ = other.sides_;
    }
    grain_ = other.grain_;
    terms_ = other.terms_;
    chain_ = other.chain_;
    if constexpr (A::kAnyAlgebra) {
      origin_ = other.origin_;
      span_ = other.span_;
      largest_factor_ = other.largest_factor_;
    }
    return *this;
  }
#endif

  // A number that the precision cannot hold is rounded.
  template <class T, If<kIsWhole<T>> = true>
  [[gnu::always_inline]] WC_HOST_DEVICE Real(const T& number) : Real(converted(static_cast<Wide>(plain(number)), 1)) {}

  template <class T, If<std::is_floating_point_v<T>> = true>
  [[gnu::always_inline]] WC_HOST_DEVICE Real(const T& number) : Real(from_floating(static_cast<Wide>(number))) {}

  // Every number that the kernel may have is a multiple of `grain`: a power of two, or 0 if none is known.
  [[gnu::always_inline]] WC_HOST_DEVICE Real(Estimate<A> estimate, Wide grain, Origin from = 0)
      : value_(estimate.value), error_(estimate.error), sides_(sides_of(value_, error_)), grain_(grain), terms_(1) {
    if constexpr (A::kAnyAlgebra) {
      origin_ = (from & kInherited) | kIsComputed | kIsInexact;
      span_ = std::abs(value_);
    }
  }

  template <class T>
  [[gnu::always_inline]] WC_HOST_DEVICE static Real from_element(T element) {
    return from_value_of<T>(Format<T>::decode(element));
  }

  // The default rule lets an input be off by a few roundings.
  template <class T, bool IsFinite = false>
  [[gnu::always_inline]] WC_HOST_DEVICE static Real from_input(const std::byte* element) {
    double value = Format<T>::decode(load<T>(element));
    if constexpr (!A::kAnyAlgebra) {
      return from_value_of<T>(value);
    } else {
      constexpr Origin kType = Format<T>::kDigits < Format<Precision>::kDigits ? kRoundsTo<T> : 0;
      if (allowances.perturbation != 0) [[unlikely]]
        value = allowances.perturbed<Precision>(value, kType, element);
      const Allowance& allowance = allowances.by_types[kType];
      const Wide size = IsFinite ? std::abs(value)
                                 : lesser<Unpacked<T>>(std::abs(static_cast<Unpacked<T>>(value)), Format<T>::kLargest);
      Wide error = allowance.input_unit * size;
      if (allowance.input_floor > 0) error += lesser<Wide>(size, allowance.input_floor);
      Real real = from_value_of<T>(value);
      // Unlike an addition of 0, the test for it is compiled away.
      real.error_ = real.error_ == 0 ? error : real.error_ + error;
      real.sides_ = sides_of(real.value_, real.error_);
      real.origin_ = (real.origin_ & ~kStartsAtZero) | kType | kIsInput | (IsFinite ? kIsFiniteInput : 0);
      real.span_ = size;
      return real;
    }
  }

  // An element of a tensor whose largest magnitude is `largest`.
  template <class T>
  [[gnu::always_inline]] WC_HOST_DEVICE static Real from_input(const std::byte* element, double largest) {
    Real real = from_input<T, kTensorsAreFinite>(element);
    if constexpr (A::kAnyAlgebra) real.span_ = span_in_tensor(real.span_, largest);
    return real;
  }

  template <class T>
  [[gnu::always_inline]] WC_HOST_DEVICE static Real from_value_of(double value) {
    if constexpr (Format<T>::kDigits <= Format<Precision>::kDigits &&
                  Format<T>::kLargest <= Format<Precision>::kLargest &&
                  Format<T>::kSmallest >= Format<Precision>::kSmallest) {
      return representable(static_cast<Unpacked<T>>(value));
    } else {
      return converted(value, 1);
    }
  }

  template <class T>
  __attribute__((unavailable(
      "this is read-only: `body` writes tensors whose role is out or inout, and `prepare` writes inputs"))) void
  operator=(const T& value) &&;

  WC_HOST_DEVICE Wide value() const { return value_; }
  WC_HOST_DEVICE Wide grain() const { return grain_; }
  WC_HOST_DEVICE Origin origin() const { return origin_; }
  WC_HOST_DEVICE const Allowance& allowance() const { return allowances.by_types[origin_ & kRoundsToAny]; }
  // Conditions use this in place of the field. g++ would test neighbouring fields in one wide load, and that stalls.
  WC_HOST_DEVICE int terms() const { return terms_; }

  // The total size of the terms of an open sum.
  WC_HOST_DEVICE Wide magnitude() const { return sides_[0] + sides_[1]; }

  // The size of its largest partial sum, in any order.
  [[gnu::always_inline]] WC_HOST_DEVICE Wide peak() const {
    return terms_ <= 1 ? std::abs(value_) : greater(sides_[0], sides_[1]);
  }

  // The error of estimate(), provided that peak() + bound() is within A::kLargest.
  [[gnu::always_inline]] WC_HOST_DEVICE Wide bound() const {
    if (chain_ != kSum) return error_;
    Wide error = error_;
    if constexpr (A::kAnyAlgebra) {
      const Allowance& extra = allowance();
      error += extra.noise * span_ + 2 * extra.unit * peak();
    }
    // With 8-bit factors, tensor cores cut even the term that they start from.
    constexpr int kFreeTerms = A::kEightBitCores ? 0 : 1;
    if (terms_ <= kFreeTerms) return error;
    const auto additions = static_cast<Wide>(terms_ - kFreeTerms);
    const Wide drift = additions * addition_unit();
    Wide rounding = drift * (1 + 2 * drift) * peak();
    if (adds_exactly()) {
      // Other algebra may round where this sum does not. Unless the kernel rescales in a loop, that stays below a
      // quarter of the mean term, so that one dropped term still shows.
      if (!A::kAnyAlgebra) {
        rounding = 0;
      } else if (!allowances.rescales) {
        rounding = lesser(additions * A::kUnit * peak(), magnitude() / (4 * Wide(terms_)));
      }
    }
    if constexpr (A::kFast) rounding += grain_ < A::kFloor ? 2 * additions * A::kFloor : 0;
    return plus(error, rounding);
  }

  [[gnu::always_inline]] WC_HOST_DEVICE Estimate<A> estimate() const {
    const Wide error = bound();
    if (plus(error, peak()) <= A::kLargest) [[likely]] {
      return {value_, error};
    }
    return extreme_estimate({value_, error}, error_, sides_[0], sides_[1]);
  }

  // For comparing, selecting and rounding to a whole number. An input, and one exact step from inputs, have no other
  // algebra, so these see them as they are.
  [[gnu::always_inline]] WC_HOST_DEVICE Estimate<A> for_decision() const {
    if constexpr (A::kAnyAlgebra) {
      const bool is_one_step = chain_ != kSum || (adds_exactly() && (terms_ <= 2 || grain_ >= 1));
      if ((origin_ & kIsInexact) == 0 && ((origin_ & kIsComputed) == 0 || (is_one_step && allowance().unit == 0)))
        return {value_, 0};
    }
    return estimate();
  }

  // As an output.
  [[gnu::always_inline]] WC_HOST_DEVICE Estimate<A> stored_estimate() const {
    if constexpr (A::kAnyAlgebra) {
      if ((origin_ & (kIsComputed | kIsInexact)) == 0) return {value_, 0};
      const Estimate<A> x = estimate();
      return {x.value, x.error + (x.error > 0 ? allowances.stored_floor : 0)};
    } else {
      // A sum may have been made by atomicAdd, which in f32 flushes subnormal terms and totals to zero.
      constexpr Wide kSmallestNormal = Format<f32>::kSmallestNormal;
      const bool may_flush = std::is_same_v<Precision, f32> && chain_ == kSum && grain_ < kSmallestNormal;
      return may_flush ? estimate().widened(0, 2 * terms_ * kSmallestNormal) : estimate();
    }
  }

  // Whether T holds every number that the kernel may have.
  template <class T>
  [[gnu::always_inline]] WC_HOST_DEVICE bool fits() const {
    const Wide reach = std::abs(value_) + bound();
    return reach <= grain_ * kSteps<T> && grain_ >= Format<T>::kSmallest && reach <= Format<T>::kLargest;
  }

  // To a floating type, this drops the bound. To an integer it truncates, which is a decision like a comparison.
  template <class T, If<kIsInteger<T> || std::is_floating_point_v<T>> = true>
  WC_HOST_DEVICE explicit operator T() const {
    if constexpr (std::is_same_v<T, bool>) {
      return *this != 0;
    } else if constexpr (kIsInteger<T>) {
      const Estimate<A> known = for_decision();
      if (!(std::trunc(known.low()) == std::trunc(known.high()))) in_doubt = true;
      if (holds<T>(std::trunc(value_))) return static_cast<T>(value_);
      in_doubt = true;
      return 0;
    } else {
      return static_cast<T>(value_);
    }
  }

  // Whether the integer type T holds a whole number.
  template <class T>
  WC_HOST_DEVICE static bool holds(Wide whole) {
    constexpr bool kSigned = static_cast<T>(-1) < 0;
    constexpr Wide kHalf = static_cast<Wide>(u128{1} << (8 * sizeof(T) - 1));
    return kSigned ? whole >= -kHalf && whole < kHalf : whole >= 0 && whole < 2 * kHalf;
  }

  [[gnu::always_inline]] WC_HOST_DEVICE friend Real operator+(const Real& a) { return a; }

  [[gnu::always_inline]] WC_HOST_DEVICE friend Real operator-(const Real& a) {
    Real negated = a;
    negated.value_ = -a.value_;
    negated.sides_ = Sides{a.sides_[1], a.sides_[0]};
    return negated;
  }

  // The sum stays open: its roundings are charged by bound(), for the worst order of its terms.
  [[gnu::always_inline]] WC_HOST_DEVICE friend Real operator+(const Real& a, const Real& b) {
    Real sum;
    sum.value_ = a.value_ + b.value_;
    if (A::is_unbounded()) [[unlikely]]
      sum.value_ = Unbounded<Wide>::sum(a.value_, b.value_);
    sum.error_ = plus(a.error_, b.error_);
    sum.sides_ = a.sides_ + b.sides_;
    sum.grain_ = roughly_lesser(a.grain_, b.grain_);
    // A kernel that rescales its total rounds it even where it adds a zero.
    const int fewest = A::kAnyAlgebra && allowances.rescales ? 1 : 0;
    sum.terms_ = lesser(a.terms_ + greater(b.terms_, fewest), kMostTerms);
    sum.chain_ = kSum;
    if constexpr (A::kAnyAlgebra) {
      // Rounding to nearest loses no more than the term itself, so most of a softmax's long row costs next to nothing.
      if ((b.origin_ & kFromExponential) != 0 && b.terms() == 1 && a.terms() > 2 && !A::kTensorCores &&
          allowances.absorbs_tiny_terms && 4 * b.magnitude() < A::kUnit * a.peak()) {
        sum.terms_ = a.terms_;
        sum.error_ += 2 * b.magnitude();
      }
      const auto passed_on = [](const Real& term) __attribute__((always_inline)) {
        return (term.origin_ & ~(kIsInput | kIsFiniteInput)) | (term.chain_ > 0 ? kIsInexact : 0);
      };
      sum.origin_ = passed_on(a) | passed_on(b) | kIsComputed;
      // An algorithm that mixes elements has products, or gathers many terms. Adding a mask or a bias is neither.
      const auto span_of = [&](const Real& term) __attribute__((always_inline)) {
        const bool is_gathered = (term.origin_ & kIsInput) != 0 && (sum.origin_ & kStartsAtZero) != 0;
        return term.chain_ != 0 || is_gathered ? term.span_ : 0;
      };
      sum.span_ = roughly_greater(span_of(a), span_of(b));
    }
    return sum;
  }

  [[gnu::always_inline]] WC_HOST_DEVICE friend Real operator-(const Real& a, const Real& b) { return a + -b; }

  [[gnu::always_inline]] WC_HOST_DEVICE friend Real operator*(const Real& a, const Real& b) {
    if constexpr (A::kTf32) {
      // Grouped in another way, three factors have another product to cut.
      const Real product = multiplied(a.cut_to_tf32(), b.cut_to_tf32());
      return greater(a.chain_, b.chain_) > 0 ? product.cut_to_tf32() : product;
    } else {
      return multiplied(a, b);
    }
  }

  // Two roundings, since the kernel may multiply by a reciprocal; none if the divisor is a power of two.
  [[gnu::always_inline]] WC_HOST_DEVICE friend Real operator/(const Real& a, const Real& b) {
    constexpr Wide kSmallestNormal = Format<Precision>::kSmallestNormal;
    const Wide a_error = a.bound();
    const Wide b_error = b.bound();
    const Wide value = a.value_ / b.value_;
    const Wide least = std::abs(b.value_) - b_error;
    const Wide inverse = 1 / least;
    const Wide grain = b_error == 0 && least == b.grain_ ? a.grain_ * inverse : 0;
    Wide carried = times(plus(a_error, times(b_error, std::abs(value))), inverse);
    if constexpr (A::kAnyAlgebra) {
      // x / (1 + exp(z)) is x times a logistic, which may be computed as a difference from 1, or through tanh.
      const bool is_logistic = b.chain_ == kSum && b.terms() == 2 && (b.origin() & ~a.origin() & kFromExponential) != 0;
      if (is_logistic) carried += b.allowance().tail * std::abs(a.value_);
      // A divisor beyond the precision makes the quotient 0, which is as good where that is tiny.
      if (A::kIgnoresOverflow && b.peak() + b_error > 1 / kSmallestNormal)
        carried += lesser<Wide>(std::abs(a.value_), kSteps<Precision>) * kSmallestNormal;
    }
    Real quotient = scaled(a, b, {value, carried}, grain, A::kFast || A::kAnyAlgebra ? 5 : 2, inverse, inverse);
    if (!(least >= kSmallestNormal && b.peak() + b_error <= 1 / A::kSmallestNormal &&
          a.peak() + a_error + quotient.peak() <= A::kLargest)) [[unlikely]] {
      quotient = Real(extreme_quotient(a.estimate(), b.estimate(), {value, quotient.error_}), 0, quotient.origin_);
    }
    quotient.origin_ &= ~(b.origin_ & kFromExponential);
    return quotient;
  }

  [[gnu::always_inline]] WC_HOST_DEVICE Real& operator+=(const Real& other) & { return *this = *this + other; }
  [[gnu::always_inline]] WC_HOST_DEVICE Real& operator-=(const Real& other) & { return *this = *this - other; }
  [[gnu::always_inline]] WC_HOST_DEVICE Real& operator*=(const Real& other) & { return *this = *this * other; }
  [[gnu::always_inline]] WC_HOST_DEVICE Real& operator/=(const Real& other) & { return *this = *this / other; }
  WC_HOST_DEVICE Real& operator++() & { return *this += 1; }
  WC_HOST_DEVICE Real& operator--() & { return *this -= 1; }

  WC_HOST_DEVICE Real operator++(int) & {
    const Real before = *this;
    ++*this;
    return before;
  }

  WC_HOST_DEVICE Real operator--(int) & {
    const Real before = *this;
    --*this;
    return before;
  }

  [[gnu::always_inline]] WC_HOST_DEVICE friend bool operator<(const Real& a, const Real& b) {
    if (!clearly_ordered(a, b)) doubt_order(a.for_decision(), b.for_decision());
    return a.value_ < b.value_;
  }

  [[gnu::always_inline]] WC_HOST_DEVICE friend bool operator>=(const Real& a, const Real& b) {
    if (!clearly_ordered(a, b)) doubt_order(a.for_decision(), b.for_decision());
    return a.value_ >= b.value_;
  }

  [[gnu::always_inline]] WC_HOST_DEVICE friend bool operator==(const Real& a, const Real& b) {
    if (!clearly_ordered(a, b)) doubt_equality(a.for_decision(), b.for_decision());
    return a.value_ == b.value_;
  }

  [[gnu::always_inline]] WC_HOST_DEVICE friend bool operator!=(const Real& a, const Real& b) { return !(a == b); }
  [[gnu::always_inline]] WC_HOST_DEVICE friend bool operator>(const Real& a, const Real& b) { return b < a; }
  [[gnu::always_inline]] WC_HOST_DEVICE friend bool operator<=(const Real& a, const Real& b) { return b >= a; }

 private:
  // What the Python package adds for whole tensors, in python/native/oracle.
  template <class>
  friend struct TensorRules;
  // How the screen keeps a vector of them.
  template <class>
  friend struct PackedReal;

  using Sides = decltype(sides_of(Wide{}, Wide{}));

  static constexpr Wide kGrainOfZero = largest_power_of_two<Precision>();
  static constexpr int kMostTerms = (1 << 30) - 1;
  static constexpr int16_t kSum = -1;

  template <class Float>
  [[gnu::always_inline]] WC_HOST_DEVICE static Real representable(Float value) {
    const bool may_flush = A::kFast && std::abs(value) < A::kFloor;
    const bool zero = value == 0;
    Real real({value, may_flush ? std::abs(value) : 0}, zero ? static_cast<Float>(kGrainOfZero) : lowest_bit(value));
    real.terms_ = zero ? 0 : 1;
    if constexpr (A::kAnyAlgebra) real.origin_ = zero ? kStartsAtZero : may_flush ? kIsInexact : 0;
    return real;
  }

  [[gnu::always_inline]] WC_HOST_DEVICE static Real converted(Wide value, int roundings) {
    const Real exact = representable(static_cast<double>(value));
    if (!std::isfinite(value) || (value == exact.value_ && exact.fits<Precision>())) return exact;
    return Real({value, roundings * A::kUnit * std::abs(value) + A::kFloor}, 0);
  }

  // An f32 kernel may compute a constant such as 1 / d itself, so that is allowed two ulps. A number that came of a
  // function, which the compiler cannot know, is allowed the error remembered for it.
  [[gnu::always_inline]] WC_HOST_DEVICE static Real from_floating(Wide value) {
    Real real = converted(value, std::is_same_v<Precision, f32> ? 4 : 1);
#ifndef WARPCHECK_DEVICE_CODE  // which only makes the screen stricter
    if (!__builtin_constant_p(value) && NumberErrors::any()) {
      const Wide error = NumberErrors::error_of(key_of<A>(value));
      if (error > 0) real = Real({value, greater(real.error_, error + A::kUnit * std::abs(value))}, 0);
    }
#endif
    return real;
  }

  WC_HOST_DEVICE static Wide addition_unit() {
    if constexpr (A::kAnyAlgebra) return greater<Wide>(kAdditionUnit<A>, allowances.addition_unit * (1 + 0x1p-8));
    return kAdditionUnit<A>;
  }

  [[gnu::always_inline]] WC_HOST_DEVICE bool adds_exactly() const {
    return peak() <= grain_ * (A::kAnyAlgebra ? lesser(kExactSteps<A>, allowances.exact_steps) : kExactSteps<A>);
  }

  [[gnu::always_inline]] WC_HOST_DEVICE Wide span_as_factor() const {
    return chain_ == kSum ? std::abs(value_) : span_;
  }
  [[gnu::always_inline]] WC_HOST_DEVICE Wide as_factor() const {
    return chain_ > 0 ? largest_factor_ : std::abs(value_);
  }

  // Rounded or truncated.
  [[gnu::always_inline]] WC_HOST_DEVICE Real cut_to_tf32() const {
    if (fits<tf32>()) return *this;
    Real cut(estimate().widened(2 * kSteps<f32> / kSteps<tf32>, Format<tf32>::kSmallest), grain_, origin_);
    cut.chain_ = greater<int16_t>(chain_, 0);
    cut.span_ = span_as_factor();
    return cut;
  }

  [[gnu::always_inline]] WC_HOST_DEVICE static Real multiplied(const Real& a, const Real& b) {
    const Wide a_error = a.bound();
    const Wide b_error = b.bound();
    Wide carried = times_plus(b_error, std::abs(a.value_), times(a_error, plus(b_error, std::abs(b.value_))));
    if constexpr (A::kTensorCores)
      carried += misalignment<A>({a.value_, a_error}, a.grain_, {b.value_, b_error}, b.grain_);
    Real product =
        scaled(a, b, {a.value_ * b.value_, carried}, a.grain_ * b.grain_, 1, b.span_as_factor(), b.as_factor());
    // Inputs and constants lie far within that limit, unless their product is not finite.
    const bool are_plain = A::kIgnoresOverflow && ((a.origin_ | b.origin_) & (kIsComputed | kIsInexact)) == 0;
    if (are_plain && (a.origin_ & b.origin_ & kIsFiniteInput) != 0) return product;
    const Wide factors = are_plain ? carried : plus(a_error, a.peak()) + plus(b_error, b.peak());
    if (!(factors + product.peak() <= A::kLargest)) [[unlikely]] {
      product = Real(extreme_product(a.estimate(), b.estimate(), {product.value_, product.error_}), 0, product.origin_);
    }
    return product;
  }

  // The product or quotient of a and b, given what it is before its own `roundings`. The kernel may group three or more
  // factors differently: then it rounds where we did not, and later factors magnify an underflow. The last two
  // parameters are of b, or of its reciprocal. The caller replaces a result that is not finite.
  [[gnu::always_inline]] WC_HOST_DEVICE static Real scaled(const Real& a, const Real& b, Estimate<A> unrounded,
                                                           Wide grain, int roundings, Wide b_span, Wide b_factor) {
    const int unpaid = greater(a.chain_ - 1, 0) + greater(b.chain_ - 1, 0);
    const bool is_chain = greater(a.chain_, b.chain_) > 0;
    const Wide floor = is_chain ? A::kFloor * kSteps<Precision> : A::kFloor;
    const Wide reach = plus(unrounded.error, std::abs(unrounded.value));
    // `|` and `&` spare a GPU two branches for each product.
    const bool rounds = (reach > grain * kSteps<Precision>) | ((grain < floor) & (reach > 0));
    const Origin from = a.origin_ | b.origin_;
    const Wide largest_factor = greater(greater(a.as_factor(), b_factor), Wide{1});
    Wide error = unrounded.error;
    if (rounds) [[likely]]
      error = plus(error, multiply_add((roundings + unpaid) * A::kUnit, reach, floor));
    if constexpr (A::kAnyAlgebra) {
      const Allowance& extra = allowances.by_types[from & kRoundsToAny];
      const Wide magnified = is_chain ? lesser<Wide>(largest_factor, Format<f16>::kLargest) : 1;
      if (extra.unit + extra.floor > 0 && reach > 0)
        error += multiply_add(Wide{extra.unit}, reach, extra.floor * magnified);
    }
    Real result({unrounded.value, error}, reach > 0 ? grain : kGrainOfZero, from);
    result.sides_ = sides_of_finite(unrounded.value, error);
    result.terms_ = reach > 0 ? 1 : 0;
    result.chain_ = static_cast<int16_t>(rounds ? 1 : lesser(unpaid + 2, 8));
    if constexpr (A::kAnyAlgebra) {
      if (!rounds && (from & (kIsComputed | kIsInexact)) == 0) result.origin_ &= ~kIsInexact;
      result.span_ = a.span_as_factor() * b_span;
      result.largest_factor_ = largest_factor;
    }
    return result;
  }

  [[gnu::always_inline]] WC_HOST_DEVICE static bool clearly_ordered(const Real& a, const Real& b) {
    const Wide error = a.bound() + b.bound();
    return (error == 0 || std::abs(a.value_ - b.value_) > error) && a.peak() + b.peak() + error <= A::kLargest;
  }

  // A partial sum may overflow where the total does not, or in the other direction, and then nothing is known.
  [[gnu::noinline]] WC_HOST_DEVICE static Estimate<A> extreme_estimate(Estimate<A> total, Wide inherited, Wide positive,
                                                                       Wide negative) {
    const auto unknown = Estimate<A>::unknown(total.value);
    if (!std::isfinite(inherited)) return unknown;
    if (std::isnan(total.value)) return {total.value, 0};
    if (!std::isinf(total.value) && greater(positive, negative) + (total.error - inherited) <= A::kLargest)
      return total;
    if (4 * lesser(positive, negative) > A::kLargest) return unknown;
    if (std::isinf(total.value)) return {total.value, 0};
    return total.may_overflow() && total.has_sign() ? total : unknown;
  }

  Wide value_ = 0;
  Wide error_ = 0;  // of the terms, without that of adding them up
  Sides sides_{};
  Wide grain_ = kGrainOfZero;
  int terms_ = 0;      // exact zeros and negligible exponentials aside
  int16_t chain_ = 0;  // for a product, 1 plus the multiplications in it that were exact; for a sum, kSum; else 0
  // Only the default rule uses the rest.
  Origin origin_ = A::kAnyAlgebra ? kStartsAtZero : 0;
  Wide span_ = 0;            // its size, or for a sum that of its largest term, were each input its tensor's largest
  Wide largest_factor_ = 1;  // of a product; it magnifies the underflow of the others
};

}  // namespace warpcheck::oracle
