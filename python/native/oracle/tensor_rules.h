// What a PyTorch reference needs of `real` beyond the reference language: casts that may turn out to be the store of an
// output, decisions that are doubted one element at a time, and sums of products that are added up elsewhere.
#pragma once

#include <cmath>
#include <limits>
#include <type_traits>

#include "oracle/piecewise.h"
#include "python/native/oracle/call.h"

namespace warpcheck::oracle {

// Of a `real` with the precision f32, on the host and on a GPU alike.
inline constexpr size_t kRealBytes = 64;

// How the floating elements of a tensor are taken.
enum class Role : uint8_t {
  kInput,
  kConstant,  // as a number that is written in a reference
  kExact,     // as the very doubles that they are
};

// What sees a number. From 0 on, it is an output of the ElementType with that value.
enum class Use : int8_t { kArithmetic = -2, kComparison = -1 };

template <class A>
struct TensorRules {
  using R = Real<A>;
  using Wide = typename A::Wide;

  // The judge allows for the rounding of an output, so a cast must not count as well if its result is only stored. A
  // number therefore owes its cast, in the top bits of its origin, until it is computed with.
  static constexpr int kOwedShift = 13;
  static constexpr Origin kOwed = 7 << kOwedShift;

  WC_HOST_DEVICE static R owing(R x, ElementType type) {
    x.origin_ |= (static_cast<int>(type) + 1) << kOwedShift;
    return x;
  }

  WC_HOST_DEVICE static bool owes(const R& x, ElementType type) {
    return x.origin_ >> kOwedShift == static_cast<int>(type) + 1;
  }

  WC_HOST_DEVICE static R forgiven(R x) {
    x.origin_ &= ~kOwed;
    return x;
  }

  [[gnu::always_inline]] WC_HOST_DEVICE static void settle(R& x) {
    if ((x.origin_ & kOwed) != 0) [[unlikely]]
      pay(x);
  }

  // From then on, the number counts as an input of that type.
  [[gnu::noinline]] WC_HOST_DEVICE static void pay(R& x) {
    const auto type = static_cast<ElementType>((x.origin_ >> kOwedShift) - 1);
    x = with_type(type, [&]<class T>() -> R {
      if constexpr (kIsInteger<T>) {
        return forgiven(x);
      } else {
        R rounded = rounded_within<T>(forgiven(x));
        if (Format<T>::kDigits < Format<typename A::Precision>::kDigits && (x.origin_ & ~(kOwed | kStartsAtZero)) != 0)
          rounded.origin_ |= kRoundsTo<T>;
        return rounded;
      }
    });
  }

  // As an element of an output of that type.
  WC_HOST_DEVICE static R as_stored(R x, ElementType type) {
    if (owes(x, type) || !is_floating(type)) return forgiven(x);
    settle(x);
    return x;
  }

  WC_HOST_DEVICE static Estimate<A> estimate_for(R x, Use use) {
    const auto type = static_cast<ElementType>(use);
    if (use > Use::kComparison) x = as_stored(x, type);
    settle(x);
    if (use == Use::kArithmetic) return x.estimate();
    return use > Use::kComparison && is_floating(type) ? x.stored_estimate() : x.for_decision();
  }

  // `largest` is the largest magnitude in an input.
  template <class T>
  [[gnu::always_inline]] WC_HOST_DEVICE static R from_element(const std::byte* element, Role role, double largest) {
    if constexpr (kIsInteger<T>) {
      return from_integer(load<T>(element));
    } else if (std::is_same_v<T, f64> && role != Role::kInput) {
      const auto value = load<f64>(element);
      return role == Role::kConstant ? R(value) : R({value, 0}, 0);
    } else {
      return role == Role::kInput ? R::template from_input<T>(element, largest) : R::template from_input<T>(element);
    }
  }

  // An integer is exact as long as it stays one.
  template <class T>
  WC_HOST_DEVICE static R from_integer(T integer) {
    const R converted(integer);
    if (converted.error_ == 0) return converted;
    const auto value = static_cast<Wide>(integer);
    const bool is_held = std::abs(value) < 1 / std::numeric_limits<Wide>::epsilon();
    const R exact({value, is_held ? 0 : std::abs(value) * std::numeric_limits<Wide>::epsilon()}, 1);
    return owing(exact, std::is_same_v<Wide, double> ? ElementType::kF32 : ElementType::kF64);
  }

  // Not even the formula's own value is known, so the judge cannot hold a NaN against the kernel.
  WC_HOST_DEVICE static R unknown() { return {Estimate<A>::unknown(NAN), 0}; }

  // Runs one of the oracle's decisions. One that it doubts is anything from 0 to 1.
  template <class Decision>
  WC_HOST_DEVICE static R decided(Decision decision) {
    in_doubt = false;
    const bool holds = decision();
    if (!in_doubt) return R(holds ? 1 : 0);
    return A::centres() ? R({0.5, 0.5}, 1) : unknown();
  }

  // The kernel may have either of them.
  [[gnu::noinline]] WC_HOST_DEVICE static R either(R a, R b) {
    settle(a);
    settle(b);
    const Estimate<A> x = a.stored_estimate();
    const Estimate<A> y = b.stored_estimate();
    if (x.error == 0 && y.error == 0 && (x.value == y.value || (x.is_nan() && y.is_nan()))) return a;
    if (!A::centres() || !std::isfinite(x.reach() + y.reach())) return unknown();
    const Estimate<A> first = a.estimate();
    const Estimate<A> second = b.estimate();
    return {Estimate<A>::between(x.value, lesser(first.low(), second.low()), greater(first.high(), second.high())),
            lesser(a.grain(), b.grain()), static_cast<Origin>(a.origin() | b.origin())};
  }

  WC_HOST_DEVICE static R as_factor(const R& x) { return setting.cuts_to_tf32 ? x.cut_to_tf32() : x; }

  // The worst of the factors on one side of a sum of products.
  struct Factors {
    Wide grain = R::kGrainOfZero;
    Wide span = 0;
    Wide largest = 1;
    Origin origin = 0;
    int16_t chain = 0;
    bool has_unknown_sign = false;

    WC_HOST_DEVICE void add(const Factors& other) {
      grain = lesser(grain, other.grain);
      span = greater(span, other.span);
      largest = greater(largest, other.largest);
      origin |= other.origin;
      chain = greater(chain, other.chain);
      has_unknown_sign |= other.has_unknown_sign;
    }

    WC_HOST_DEVICE R worst() const {
      R x;
      x.grain_ = grain;
      x.span_ = span;
      x.value_ = x.largest_factor_ = largest;
      x.origin_ = origin;
      x.chain_ = chain;
      return x;
    }
  };

  // Adds x to `factors`, and writes it to six planes: its value, its finite size, its error, the sum of those two, 1 if
  // that is not 0, and its span. Unless it `multiplies`, it is only added.
  [[gnu::always_inline]] WC_HOST_DEVICE static void split_factor(R x, bool multiplies, double* planes,
                                                                 int64_t plane_size, Factors& factors) {
    settle(x);
    if (multiplies) x = as_factor(x);
    const Estimate<A> known = x.estimate();
    const bool is_bounded = std::isfinite(known.reach());
    factors.has_unknown_sign |= known.error != 0 && !known.has_sign();
    if (is_bounded) factors.add({x.grain_, x.span_as_factor(), x.as_factor(), x.origin_, x.chain_});
    const auto value = static_cast<double>(known.value);
    const bool is_finite = std::isfinite(known.value);
    const double size = is_finite ? std::abs(value) : 0;
    const double error = known.error + (is_finite ? std::abs(known.value - value) : 0);
    const double span = is_bounded ? x.span_as_factor() : 0;
    const double entries[] = {value, size, error, size + error, known.is_zero() ? 0.0 : 1.0, span};
    for (const double entry : entries) {
      *planes = entry;
      planes += plane_size;
    }
  }

  // Each is a sum over the products.
  struct Totals {
    Wide value;
    Wide magnitude;
    Wide carried;  // the error that a product has from its factors
    Wide terms;    // other than zero
    Wide span;

    WC_HOST_DEVICE static Totals at(const double* const* planes, int64_t i) {
      return {planes[0][i], planes[1][i], planes[2][i], planes[3][i], planes[4][i]};
    }
  };

  // The open sum that adding the products up from 0 would give, or a slightly wider one. `length` counts zeros too.
  WC_HOST_DEVICE static R sum_of_products(const Factors& a, const Factors& b, Totals totals, int64_t length) {
    if (!std::isfinite(totals.magnitude + totals.carried)) return {Estimate<A>::unknown(totals.value), 0};
    if (!std::isfinite(totals.value))
      return {{totals.value, a.has_unknown_sign || b.has_unknown_sign ? Estimate<A>::kInfinity : 0}, 0};
    if (totals.terms < 0.5) return R(0);
    // The totals were added up in double, which is no better than a kernel in f64.
    if constexpr (!std::is_same_v<Wide, double>) totals.carried += (totals.terms + 1) * A::kUnit * totals.magnitude;
    // A product's error is affine in its size, so the mean product stands for all of them. Dividing the grain as well
    // makes it count as rounded if any of them may be.
    const Wide terms = std::rint(totals.terms);
    const Wide grain = a.grain * b.grain;
    const Estimate<A> unrounded{totals.magnitude / terms, totals.carried / terms};
    const R mean = R::scaled(a.worst(), b.worst(), unrounded, grain / terms, 1, b.span, b.largest);
    R sum = R(0) + mean;
    sum.value_ = totals.value;
    sum.error_ = terms * (mean.error_ + A::kFloor);
    sum.sides_ = typename R::Sides{(totals.magnitude + totals.value) / 2 + sum.error_,
                                   (totals.magnitude - totals.value) / 2 + sum.error_};
    sum.grain_ = grain;
    sum.terms_ =
        static_cast<int>(lesser<Wide>(allowances.rescales ? greater<Wide>(length, terms) : terms, R::kMostTerms));
    sum.origin_ |= kIsInexact;
    sum.span_ = lesser(totals.span, mean.span_);
    return sum;
  }
};

}  // namespace warpcheck::oracle
