// Tensors as a reference sees them: `x(i, j)`, indexed by shape whatever the strides.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <utility>

#include "oracle/axes.h"
#include "oracle/case_view.h"
#include "oracle/element_handle.h"

namespace warpcheck::oracle {

// Floating elements read as real, and integers as themselves.
template <class A, class T>
[[gnu::always_inline]] WC_HOST_DEVICE inline auto read_element(const std::byte* from) {
  if constexpr (kIsInteger<T>) {
    return load<T>(from);
  } else {
    return Real<A>::from_element(load<T>(from));
  }
}

// Likewise for what the kernel got. Unless it is a scalar, `largest` is the largest magnitude in its tensor.
template <class A, class T, class... Largest>
[[gnu::always_inline]] WC_HOST_DEVICE inline auto read_input(const std::byte* from,
                                                             [[maybe_unused]] Largest... largest) {
  if constexpr (kIsInteger<T>) {
    return load<T>(from);
  } else {
    return Real<A>::template from_input<T>(from, largest...);
  }
}

// The `largest` for read_input. It takes a pass over the tensor, so it is 0 where nothing depends on it.
template <class A, class T>
WC_HOST_DEVICE double largest_in(CaseView& view, int tensor) {
  const bool matters = A::kAnyAlgebra && !kIsInteger<T> && allowances.by_types[0].noise > 0 && !allowances.nominal;
  return matters && !view.info(tensor).starts_as_poison ? view.largest(tensor) : 0;
}

// An Access turns a Place into what `x(i, j)` is. This one reads the elements that the kernel got.
template <class A, class T>
class InputAccess {
 public:
  WC_HOST_DEVICE InputAccess(CaseView& view, int tensor)
      : elements_(view.data(tensor).before), largest_(largest_in<A, T>(view, tensor)) {}

  [[gnu::always_inline]] WC_HOST_DEVICE auto at(Place place, int /*line*/) const {
    return read_input<A, T>(elements_ + place.offset, largest_);
  }

 private:
  const std::byte* elements_;
  double largest_;
};

// Rewrites the elements that the kernel will get.
template <class A, class T>
class PrepareAccess {
 public:
  PrepareAccess(CaseView& view, int tensor) : elements_(view.data(tensor).before) {}

  auto at(Place place, int /*line*/) const {
    const Sink sink{elements_ + place.offset};
    if constexpr (kIsInteger<T>) {
      return IntegerElement<T, Sink>(load<T>(sink.element), true, sink);
    } else {
      return RealHandle<A, Sink>(read_element<A, T>(sink.element), sink);
    }
  }

 private:
  struct Sink {
    std::byte* element;

    void assign(T value) const { std::memcpy(element, &value, sizeof value); }

    void assign(const Real<A>& value) const {
      if constexpr (kIsInteger<T>) {
        assign(static_cast<T>(value));
      } else {
        assign(Format<T>::encode(static_cast<double>(value)));
      }
    }

    template <class Value>
    void update(const Value& value) const {
      assign(value);
    }
  };

  std::byte* elements_;
};

// The usual mistakes in indexing. They are outside any template, so that the compiler's error is short and on the job's
// line.
struct IndexingErrors {
  template <class = void>  // so that it loses the tie with `t()`
  __attribute__((unavailable("a tensor takes one integer index for each entry of its shape"))) int& operator()(
      ...) const;
  __attribute__((unavailable("index a tensor with parentheses: x(i, j)"))) int& operator[](int64_t index) const;
};

template <template <class, class> class Access, class A, class T, class AxisNumbers>
class BasicView;

template <template <class, class> class Access, class A, class T, size_t... Axis>
class BasicView<Access, A, T, std::index_sequence<Axis...>> : public IndexingErrors {
  template <size_t>
  using IndexOn = Index;

 public:
  // `more` is for the Access.
  template <class Case, class... More>
  [[gnu::always_inline]] WC_HOST_DEVICE BasicView(Case& view, int tensor, More&... more)
      : access_(view, tensor, more...), case_(&view), tensor_(tensor), axes_(view, tensor) {}

  [[gnu::always_inline]] WC_HOST_DEVICE auto operator()(IndexOn<Axis>... index) const {
    int line = 0;
    ((line = index.line), ...);
    return access_.at(axes_.place_of(*case_, tensor_, index...), line);
  }

  using IndexingErrors::operator();

  [[gnu::always_inline]] WC_HOST_DEVICE BasicView<InputAccess, A, T, std::index_sequence<Axis...>> original() const {
    return {*case_, tensor_};
  }

 private:
  Access<A, T> access_;
  CaseView* case_;
  int tensor_;
  Axes<T, Axis...> axes_;
};

template <template <class, class> class Access, class A, class T, size_t Rank>
using View = BasicView<Access, A, T, std::make_index_sequence<Rank>>;

}  // namespace warpcheck::oracle
