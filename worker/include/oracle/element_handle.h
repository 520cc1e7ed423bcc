// What `y(i)` is where y can be written. A handle is the element's value, and assigning to the expression `y(i)` itself
// also stores through its Sink; a handle kept in a variable is just a copy.
#pragma once

#include <type_traits>
#include <utility>

#include "oracle/real.h"

namespace warpcheck::oracle {

// A Sink has assign(value), and update(value) for a value that depends on the element's previous one.
template <class A, class Sink>
class RealHandle : public Real<A> {
 public:
  [[gnu::always_inline]] WC_HOST_DEVICE RealHandle(const Real<A>& value, const Sink& sink)
      : Real<A>(value), sink_(sink) {}
  RealHandle(const RealHandle&) = default;

  // For `condition ? y(i) : 0`.
  template <class T, If<kIsNumber<T>> = true>
  WC_HOST_DEVICE RealHandle(const T& number) : Real<A>(number) {}

  RealHandle& operator=(const RealHandle&) & = default;

  template <class T>
  WC_HOST_DEVICE RealHandle& operator=(const T& value) & {
    static_cast<Real<A>&>(*this) = Real<A>(value);
    return *this;
  }

  template <class T>
  [[gnu::always_inline]] WC_HOST_DEVICE Real<A> operator=(const T& value) && {
    const auto& real = static_cast<const Real<A>&>(value);
    sink_.assign(real);
    return real;
  }

#define WARPCHECK_COMPOUND(OPERATOR, COMPOUND)                                                                  \
  WC_HOST_DEVICE RealHandle& operator COMPOUND(const Real<A>& other) & { return *this = *this OPERATOR other; } \
  [[gnu::always_inline]] WC_HOST_DEVICE Real<A> operator COMPOUND(const Real<A>& other) && {                    \
    Real<A> result = *this OPERATOR other;                                                                      \
    sink_.update(result);                                                                                       \
    return result;                                                                                              \
  }
  WARPCHECK_COMPOUND(+, +=)
  WARPCHECK_COMPOUND(-, -=)
  WARPCHECK_COMPOUND(*, *=)
  WARPCHECK_COMPOUND(/, /=)
#undef WARPCHECK_COMPOUND

  WC_HOST_DEVICE Real<A> operator++() && { return std::move(*this) += 1; }

  WC_HOST_DEVICE Real<A> operator++(int) && {
    sink_.update(*this + 1);
    return *this;
  }

 private:
  Sink sink_{};
};

// Its Sink takes a T or a real.
template <class T, class Sink>
class IntegerElement {
 public:
  using Plain = T;

  // The element is not `certain` if it was given a real that leaves the kernel a choice.
  WC_HOST_DEVICE IntegerElement(T value, bool certain, const Sink& sink)
      : value_(value), certain_(certain), sink_(sink) {}
  IntegerElement(const IntegerElement&) = default;
  IntegerElement& operator=(const IntegerElement&) & = default;

  WC_HOST_DEVICE operator T() const {
    if (!certain_) in_doubt = true;
    return value_;
  }

  template <class Value>
  WC_HOST_DEVICE IntegerElement& operator=(const Value& value) & {
    value_ = static_cast<T>(value);
    certain_ = true;
    return *this;
  }

  template <class Value>
  [[gnu::always_inline]] WC_HOST_DEVICE auto operator=(const Value& value) && {
    const auto result = storable(value);
    sink_.assign(result);
    return result;
  }

#define WARPCHECK_COMPOUND(OPERATOR, COMPOUND)                             \
  template <class Value>                                                   \
  WC_HOST_DEVICE IntegerElement& operator COMPOUND(const Value& other) & { \
    return *this = static_cast<T>(*this) OPERATOR other;                   \
  }                                                                        \
  template <class Value>                                                   \
  WC_HOST_DEVICE auto operator COMPOUND(const Value& other) && {           \
    const auto result = storable(static_cast<T>(*this) OPERATOR other);    \
    sink_.update(result);                                                  \
    return result;                                                         \
  }
  WARPCHECK_COMPOUND(+, +=)
  WARPCHECK_COMPOUND(-, -=)
  WARPCHECK_COMPOUND(*, *=)
  WARPCHECK_COMPOUND(/, /=)
  WARPCHECK_COMPOUND(%, %=)
  WARPCHECK_COMPOUND(&, &=)
  WARPCHECK_COMPOUND(|, |=)
  WARPCHECK_COMPOUND(^, ^=)
  WARPCHECK_COMPOUND(<<, <<=)
  WARPCHECK_COMPOUND(>>, >>=)
#undef WARPCHECK_COMPOUND

  WC_HOST_DEVICE T operator++() && { return std::move(*this) += 1; }
  WC_HOST_DEVICE T operator--() && { return std::move(*this) -= 1; }
  WC_HOST_DEVICE T operator++(int) && { return std::move(*this) += 1, value_; }
  WC_HOST_DEVICE T operator--(int) && { return std::move(*this) -= 1, value_; }
  WC_HOST_DEVICE T operator++() & { return *this += 1; }
  WC_HOST_DEVICE T operator--() & { return *this -= 1; }
  WC_HOST_DEVICE T operator++(int) & { return static_cast<T>(++*this - 1); }
  WC_HOST_DEVICE T operator--(int) & { return static_cast<T>(--*this + 1); }

 private:
  template <class Value, If<std::is_convertible_v<Value, T>> = true>
  WC_HOST_DEVICE static T storable(const Value& value) {
    return static_cast<T>(value);
  }

  template <class A>
  WC_HOST_DEVICE static Real<A> storable(const Real<A>& value) {
    return value;
  }

  T value_;
  bool certain_;
  Sink sink_;
};

template <class Handle>
inline constexpr bool kIsHandle = kIsIntegerHandle<Handle>;

template <class A, class Sink>
inline constexpr bool kIsHandle<RealHandle<A, Sink>> = true;

// swap(y(i), y(j))
template <class First, class Second, If<kIsHandle<First> && kIsHandle<Second>> = true>
WC_HOST_DEVICE void swap(First&& first, Second&& second) {
  const First kept = first;
  std::forward<First>(first) = second;
  std::forward<Second>(second) = kept;
}

}  // namespace warpcheck::oracle
