// The elements of one output that were not wrong, and what they count for in a verdict.
#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>

#include "oracle/abi.h"
#include "oracle/case_view.h"
#include "oracle/significance.h"
#include "oracle/tolerance.h"

namespace warpcheck::oracle {

// T is the output's type.
template <class T>
class Passes {
 public:
  // For an element that `is_plainly_within` its tolerance.
  [[gnu::always_inline]] WC_HOST_DEVICE void add(double value, double size, double allowed) {
    ++passed_;
    range_.add({value, value});
    significance_.add(size, allowed);
  }

  // For one that passed in any way. Of an infinity or a NaN, only `atol` says what the job would let pass.
  WC_HOST_DEVICE void add(double got, double value, double allowed, const Tolerances& tolerances) {
    const bool finite = std::isfinite(got) && std::abs(value) <= Format<T>::kLargest;
    add(value, finite ? std::abs(value) : 0, finite ? allowed : tolerances.absolute);
  }

  [[gnu::always_inline]] WC_HOST_DEVICE void add(const IntegerRange<T>& expected, const Tolerances& tolerances) {
    const auto low = static_cast<double>(expected.low);
    const auto high = static_cast<double>(expected.high);
    const double allowed = std::is_same_v<T, bool> ? 0 : (high - low) / 2 + tolerances.at(low);
    add(low, greater(-low, high), allowed < 1 ? 0 : allowed);
  }

  WC_HOST_DEVICE void add_unjudged() { ++unjudged_; }

  WC_HOST_DEVICE void add(const Passes& other) {
    passed_ += other.passed_;
    unjudged_ += other.unjudged_;
    range_.add(other.range_);
    significance_.add(other.significance_);
  }

  // Adds them to `verdict`, whose counts of judged and unjudged elements must include them already.
  [[gnu::noinline]] WC_HOST_DEVICE void credit(int tensor, const TensorInfo& info, const Tolerances& tolerances,
                                               Verdict& verdict) const {
    const uint64_t bit = uint64_t{1} << tensor;
    // The job's tolerances do not apply to a bool.
    const Tolerances applied = std::is_same_v<T, bool> ? Tolerances{} : tolerances;
    const int64_t insignificant = significance_.discount(passed_, applied, verdict);
    if (passed_ > insignificant && significance_.shows_tolerance_suits(applied)) verdict.judged_tensors |= bit;
    if (unjudged_ + insignificant > 0) verdict.unjudged_tensors |= bit;
    if (passed_ > insignificant) verdict.expected[tensor] = range_;
    if (info.is_computed) verdict.computed_tensors |= bit;
  }

 private:
  int64_t passed_ = 0;
  int64_t unjudged_ = 0;
  ValueRange range_;
  Significance<std::conditional_t<kIsInteger<T>, f64, T>> significance_;
};

}  // namespace warpcheck::oracle
