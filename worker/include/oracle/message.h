// The text of a verdict, built without allocating.
#pragma once

#include <cmath>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "oracle/abi.h"
#include "oracle/formats.h"

namespace warpcheck::oracle {

// What does not fit a verdict is cut off, between UTF-8 characters.
class Message {
 public:
  [[gnu::cold, gnu::noinline, gnu::format(printf, 2, 3)]] Message& add(const char* format, ...) {
    const size_t used = std::strlen(text_);
    va_list arguments;
    va_start(arguments, format);
    const int wanted = std::vsnprintf(text_ + used, sizeof text_ - used, format, arguments);
    va_end(arguments);
    if (used + wanted >= sizeof text_) {
      size_t end = sizeof text_ - 1;
      while (end > 0 && (text_[end - 1] & 0xc0) == 0x80) --end;
      if (end > 0 && (text_[end - 1] & 0x80) != 0) text_[end - 1] = '\0';
    }
    return *this;
  }

  [[gnu::cold, gnu::noinline]] Message& add_integer(i128 value) {
    char digits[41] = {};
    char* first = digits + sizeof digits - 1;
    u128 rest = value < 0 ? -static_cast<u128>(value) : value;
    do {
      *--first = static_cast<char>('0' + rest % 10);
      rest /= 10;
    } while (rest != 0);
    return add("%s%s", value < 0 ? "-" : "", first);
  }

  // With enough digits to tell it from its neighbours in the type that `round` rounds to.
  [[gnu::cold, gnu::noinline]] Message& add_element(double value, double (*round)(double)) {
    if (std::isnan(value)) return add("nan");
    char text[32];
    for (int digits = 6;; ++digits) {
      std::snprintf(text, sizeof text, "%.*g", digits, value);
      if (digits == 17 || round(std::strtod(text, nullptr)) == value) return add("%s", text);
    }
  }

  // "0.43121 ± 0.0003": the value is printed to a digit beyond the tolerance's first.
  [[gnu::cold, gnu::noinline]] Message& add_expected(long double value, long double tolerance) {
    if (std::isnan(value)) return add("nan");
    if (std::isinf(value) || tolerance == 0) return add_element(static_cast<double>(value), rounded_to<f64>);
    const long double digits = std::floor(std::log10(std::abs(value))) - std::floor(std::log10(tolerance)) + 2;
    return add("%.*Lg ± %.2Lg", digits > 19 ? 19 : digits > 4 ? static_cast<int>(digits) : 4, value, tolerance);
  }

  void copy_to(Verdict& verdict) const { std::memcpy(verdict.message, text_, sizeof text_); }

 private:
  char text_[sizeof(Verdict::message)] = {};
};

// Thrown for a mistake in the job.
struct ReferenceError {
  int line;
  Message message;
  bool is_bad_index = false;
};

// Ends a run of the reference for such a mistake. The screen leaves it to the host to meet the mistake and describe it.
#ifdef WARPCHECK_DEVICE_CODE
[[noreturn]] static __device__ void refer_to_host();
#define WARPCHECK_REJECT(...) refer_to_host()
#else
#define WARPCHECK_REJECT(...) throw ReferenceError(__VA_ARGS__)
#endif

}  // namespace warpcheck::oracle
