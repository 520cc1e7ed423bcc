// Whether comparisons that passed could have failed. One could not if its tolerance is as wide as the largest value
// that the case expects: any of those values, or 0, might then stand in for another.
#pragma once

#include <cstdint>

#include "oracle/abi.h"
#include "oracle/tolerance.h"

namespace warpcheck::oracle {

// For the comparisons of one output, of floating type T, in one case.
template <class T>
class Significance {
 public:
  // Notes one that passed. Both numbers are finite.
  [[gnu::always_inline]] WC_HOST_DEVICE void add(double size, double tolerance) {
    largest_ = greater(largest_, size);
    if (tolerance < largest_ || tolerance == 0) return;
    ++doubtful_;
    widest_ = greater(widest_, tolerance);
  }

  WC_HOST_DEVICE void add(const Significance& other) {
    largest_ = greater(largest_, other.largest_);
    doubtful_ += other.doubtful_;
    widest_ = greater(widest_, other.widest_);
  }

  // Of `passed` comparisons, counts those that could not have failed as unjudged, and returns how many that is. Where
  // only zeros are expected, a plausible wrong value is 1.
  [[gnu::noinline]] WC_HOST_DEVICE int64_t discount(int64_t passed, const Tolerances& tolerances,
                                                    Verdict& verdict) const {
    if (verdict.wrong > 0) return 0;
    const int64_t insignificant = tolerances.relative >= 1                  ? passed
                                  : widest_ < (only_zeros() ? 1 : largest_) ? 0
                                                                            : doubtful_;
    verdict.judged -= insignificant;
    verdict.unjudged += insignificant;
    return insignificant;
  }

  // Whether the case shows that the job can judge this output. Zeros do not show that `atol` suits its values.
  WC_HOST_DEVICE bool shows_tolerance_suits(const Tolerances& tolerances) const {
    return !only_zeros() || tolerances.absolute == 0 || doubtful_ == 0;
  }

 private:
  WC_HOST_DEVICE bool only_zeros() const { return largest_ < Format<T>::kSmallest; }

  double largest_ = 0;
  int64_t doubtful_ = 0;  // comparisons whose tolerance was not below the largest value until then
  double widest_ = 0;     // of their tolerances
};

}  // namespace warpcheck::oracle
