// What `y(i)` is in `body`, where y is an output.
#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>

#include "oracle/real.h"
#include "oracle/views.h"

namespace warpcheck::oracle {

// What `body` has written to an element of type T.
template <class A, class T>
using ExpectedValue = std::conditional_t<kIsInteger<T>, IntegerRange<T>, Real<A>>;

template <class A>
[[gnu::always_inline]] WC_HOST_DEVICE inline auto for_judge(const Real<A>& real) {
  return real.stored_estimate().expected();
}

template <class T>
WC_HOST_DEVICE IntegerRange<T> for_judge(const IntegerRange<T>& range) {
  return range;
}

// The integers within a real's bound, and those that a number within it truncates to. Conversions from outside T's
// range differ between kernels.
template <class T, class A>
WC_HOST_DEVICE IntegerRange<T> integers_of(const Real<A>& real) {
  if constexpr (std::is_same_v<T, bool>) {
    const bool value = real != 0;
    return {value, value};
  } else {
    const Estimate<A> x = real.for_decision();
    const bool whole = real.grain() >= 1;
    const auto first = !A::kBounded ? std::trunc(x.value) : whole ? std::ceil(x.low()) : std::trunc(x.low());
    const auto last = !A::kBounded ? first : whole ? std::floor(x.high()) : std::trunc(x.high());
    if (!Real<A>::template holds<T>(first) || !Real<A>::template holds<T>(last)) return {0, 0, true};
    return {static_cast<T>(first), static_cast<T>(last)};
  }
}

enum class Written : uint8_t { kNot, kByThisIteration, kByAnother };

// Until it is written, an `inout` element reads as its original, and an `out` one as 0.
//
// The Output keeps what is written. Its `read` says who has written an element, and gives the value if that was this
// iteration. Where it was another, `overwrite_foreign` says that the element was only named in order to assign to it.
template <class A, class T, class Output>
class OutputAccess {
 public:
  template <class Case>
  [[gnu::always_inline]] WC_HOST_DEVICE OutputAccess(Case& view, int tensor, Output& output)
      : output_(&output),
        originals_(view.info(tensor).starts_as_poison ? nullptr : view.data(tensor).before),
        largest_(largest_in<A, T>(view, tensor)) {
    output.open(view, tensor);
  }

  [[gnu::always_inline]] WC_HOST_DEVICE auto at(Place place, int line) const {
    Value current;
    const Written written = output_->read(place, line, current);
    if (written == Written::kNot && originals_ != nullptr)
      current = value_of(read_input<A, T>(originals_ + place.offset, largest_));
    const Sink sink{output_, place, written == Written::kByAnother};
    if constexpr (kIsInteger<T>) {
      return IntegerElement<T, Sink>(current.low, current.low == current.high && !current.vacuous, sink);
    } else {
      return RealHandle<A, Sink>(current, sink);
    }
  }

 private:
  using Value = ExpectedValue<A, T>;

  template <class Number>
  [[gnu::always_inline]] WC_HOST_DEVICE static Value value_of(const Number& number) {
    if constexpr (!kIsInteger<T>) {
      return number;
    } else if constexpr (kIsInteger<Number>) {
      return {number, number};
    } else {
      return integers_of<T>(number);
    }
  }

  struct Sink {
    Output* output;
    Place place;
    bool foreign;

    template <class Number>
    [[gnu::always_inline]] WC_HOST_DEVICE void update(const Number& value) const {
      output->write(place, value_of(value));
    }

    template <class Number>
    [[gnu::always_inline]] WC_HOST_DEVICE void assign(const Number& value) const {
      if (foreign) output->overwrite_foreign();
      update(value);
    }
  };

  Output* output_;
  const std::byte* originals_;
  double largest_;
};

}  // namespace warpcheck::oracle
