// The oracle's functions on single elements, listed once for the host's loops and for the GPU's kernel.
#pragma once

#include "oracle/piecewise.h"
#include "python/native/oracle/tensor_rules.h"

namespace warpcheck::oracle {

template <class A>
WC_HOST_DEVICE Real<A> product(const Real<A>& a, const Real<A>& b) {
  return TensorRules<A>::as_factor(a) * TensorRules<A>::as_factor(b);
}

// A condition is exactly 0 or 1, or else in doubt.
template <class A>
WC_HOST_DEVICE Real<A> where(const Real<A>& condition, const Real<A>& a, const Real<A>& b) {
  if (condition.for_decision().error != 0) return TensorRules<A>::either(a, b);
  return condition.value() != 0 ? a : b;
}

// A conversion to the integer type that holds `least` to `most`. Kernels differ in what they make of other numbers.
template <class A>
WC_HOST_DEVICE Real<A> to_integer(const Real<A>& x, const Real<A>& least, const Real<A>& most) {
  const Real<A> number = TensorRules<A>::forgiven(x);
  const Estimate<A> known = number.for_decision();
  const bool is_whole = number.grain() >= 1;
  const auto low = is_whole ? std::ceil(known.low()) : std::trunc(known.low());
  const auto high = is_whole ? std::floor(known.high()) : std::trunc(known.high());
  if (!(low >= least.value() && high <= most.value() && (low == high || A::centres())))
    return TensorRules<A>::unknown();
  return low == high && std::abs(low) < 0x1p63 ? TensorRules<A>::from_integer(static_cast<int64_t>(low))
                                               : Real<A>(Estimate<A>::between(low, low, high), 1);
}

template <class A>
WC_HOST_DEVICE Real<A> cast(Real<A> x, ElementType type) {
  if (TensorRules<A>::owes(x, type)) return x;
  TensorRules<A>::settle(x);
  return TensorRules<A>::owing(x, type);
}

// APPLY(NAME, OPERANDS, SETTLED, RESULT) is given each in turn, and they are numbered in this order. NAME gives RESULT
// for the operands x, y and z, as many as it has. The first SETTLED of them are computed with.
// clang-format off
#define WARPCHECK_UNARY(APPLY, NAME) APPLY(NAME, 1, 1, NAME(x))
#define WARPCHECK_DECISION(APPLY, NAME, OPERANDS, CONDITION) \
  APPLY(NAME, OPERANDS, OPERANDS, TensorRules<A>::decided([&] { return CONDITION; }))
#define WARPCHECK_FOR_OPERATIONS(APPLY) \
  APPLY(neg, 1, 0, -x) \
  WARPCHECK_UNARY(APPLY, abs) WARPCHECK_UNARY(APPLY, sqrt) WARPCHECK_UNARY(APPLY, rsqrt) \
  WARPCHECK_UNARY(APPLY, exp) WARPCHECK_UNARY(APPLY, exp2) WARPCHECK_UNARY(APPLY, expm1) \
  WARPCHECK_UNARY(APPLY, log) WARPCHECK_UNARY(APPLY, log2) WARPCHECK_UNARY(APPLY, log10) WARPCHECK_UNARY(APPLY, log1p) \
  WARPCHECK_UNARY(APPLY, sin) WARPCHECK_UNARY(APPLY, cos) \
  WARPCHECK_UNARY(APPLY, asin) WARPCHECK_UNARY(APPLY, acos) WARPCHECK_UNARY(APPLY, atan) \
  WARPCHECK_UNARY(APPLY, sinh) WARPCHECK_UNARY(APPLY, cosh) WARPCHECK_UNARY(APPLY, tanh) \
  WARPCHECK_UNARY(APPLY, asinh) WARPCHECK_UNARY(APPLY, acosh) WARPCHECK_UNARY(APPLY, atanh) \
  WARPCHECK_UNARY(APPLY, erf) WARPCHECK_UNARY(APPLY, erfc) \
  WARPCHECK_UNARY(APPLY, rint) WARPCHECK_UNARY(APPLY, floor) WARPCHECK_UNARY(APPLY, ceil) WARPCHECK_UNARY(APPLY, trunc) \
  APPLY(add, 2, 2, x + y) \
  APPLY(sub, 2, 2, x - y) \
  APPLY(mul, 2, 2, product(x, y)) \
  APPLY(div, 2, 2, x / y) \
  APPLY(pow, 2, 2, pow(x, y)) \
  APPLY(maximum, 2, 2, maximum(x, y)) \
  APPLY(minimum, 2, 2, minimum(x, y)) \
  APPLY(fmax, 2, 2, max(x, y)) \
  WARPCHECK_DECISION(APPLY, lt, 2, x < y) \
  WARPCHECK_DECISION(APPLY, le, 2, x <= y) \
  WARPCHECK_DECISION(APPLY, eq, 2, x == y) \
  WARPCHECK_DECISION(APPLY, ne, 2, x != y) \
  WARPCHECK_DECISION(APPLY, isnan, 1, isnan(x)) \
  WARPCHECK_DECISION(APPLY, isinf, 1, isinf(x)) \
  WARPCHECK_DECISION(APPLY, signbit, 1, copysign(Real<A>(1), x).value() < 0) \
  /* A sum that is closed has its roundings charged, and is one term of any later sum. */ \
  APPLY(close, 1, 1, selected(x, x.estimate())) \
  APPLY(either, 2, 0, TensorRules<A>::either(x, y)) \
  APPLY(where, 3, 0, where(x, y, z)) \
  /* x, unless y is not exactly known. */ \
  APPLY(relying_on, 2, 0, TensorRules<A>::forgiven(y).for_decision().error == 0 ? x : TensorRules<A>::unknown()) \
  /* The value alone, for a number that has no effect on the mathematics, such as the shift in a softmax. */ \
  APPLY(nominal, 1, 1, Real<A>({x.value(), 0}, 0)) \
  /* Anything from y to z, in place of x. */ \
  APPLY(between, 3, 1, Real<A>(Estimate<A>::between(x.value(), y.value(), z.value()), 0, x.origin())) \
  /* The value x with the error y, as a function of z gives it. */ \
  APPLY(estimate, 3, 0, within_ulps<A>(z.origin(), {x.value(), y.value()}, 4)) \
  APPLY(to_integer, 3, 0, to_integer(x, y, z)) \
  /* y is the number of an element type. */ \
  APPLY(cast, 2, 0, cast(x, static_cast<ElementType>(y.value()))) \
  APPLY(copy, 1, 0, x)
// clang-format on

}  // namespace warpcheck::oracle
