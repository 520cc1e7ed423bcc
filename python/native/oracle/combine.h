// The ways in which a reduction or a scatter combines elements.
#pragma once

#include "oracle/piecewise.h"
#include "python/native/oracle/tensor_rules.h"

namespace warpcheck::oracle {

// In the order of `Combine` in warpcheck/reference/reals.py.
enum class Combine : uint8_t { kSum, kProduct, kMaximum, kMinimum, kEither };

template <class A>
Real<A> identity_of(Combine how) {
  if (how == Combine::kSum || how == Combine::kProduct) return how == Combine::kSum ? 0 : 1;
  return how == Combine::kMaximum ? -HUGE_VAL : HUGE_VAL;
}

template <class A>
[[gnu::noinline]] WC_HOST_DEVICE void combine_slowly(Combine how, Real<A>& total, const Real<A>& x) {
  if (how == Combine::kProduct) {
    total *= x;
  } else if (how == Combine::kEither) {
    total = TensorRules<A>::either(total, x);
  } else {
    total = how == Combine::kMaximum ? maximum(total, x) : minimum(total, x);
  }
}

// `total` owes no cast.
template <class A>
[[gnu::always_inline]] WC_HOST_DEVICE inline void combine(Combine how, Real<A>& total, Real<A>& x) {
  TensorRules<A>::settle(x);
  if (how == Combine::kSum) {
    total += x;
  } else {
    combine_slowly(how, total, x);
  }
}

// One step along a row, where `total` starts as 0. A sum is gathered from that, as a reference's loop would do.
template <class A>
[[gnu::always_inline]] WC_HOST_DEVICE inline void accumulate(Combine how, Real<A>& total, Real<A>& x, bool is_first) {
  if (is_first && how != Combine::kSum) {
    TensorRules<A>::settle(total = x);
  } else {
    combine(how, total, x);
  }
}

}  // namespace warpcheck::oracle
