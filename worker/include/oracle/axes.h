// Turns the indices of `x(i, j)` into a Place, and objects to those that are outside the tensor's shape.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "oracle/case_view.h"

namespace warpcheck::oracle {

// An index, and the line of the job file that it is written on.
struct Index {
  template <class T, If<kIsWhole<T> || std::is_enum_v<T>> = true>
  WC_HOST_DEVICE Index(const T& index, int line = __builtin_LINE()) : value(static_cast<int64_t>(index)), line(line) {}

  int64_t value;
  int line;
};

#ifdef WARPCHECK_DEVICE_CODE

// A branch for each index would make a GPU wait for one load before it starts the next. So an index that is outside
// moves inside, and the view remembers that, for the host to describe. Strides count elements, which the tensors of a
// screened case have fewer than 2^31 of.
template <class T, size_t... Axis>
class Axes {
 public:
  WC_HOST_DEVICE Axes(const CaseView& view, int tensor)
      : is_empty_((false || ... || (view.data(tensor).shape[Axis] == 0))),
        last_{static_cast<uint32_t>(greater<int64_t>(view.data(tensor).shape[Axis] - 1, 0))...},
        strides_{static_cast<int>(view.data(tensor).strides[Axis])...} {}

  template <class... Indices>
  [[gnu::always_inline]] WC_HOST_DEVICE Place place_of(CaseView& view, int /*tensor*/, Indices... index) const {
    uint32_t position = 0;
    int offset = 0;
    view.note_bad_index(is_empty_);
    [[maybe_unused]] const auto descend = [&](int axis, uint64_t wanted) {
      const uint32_t inside = ::umin(static_cast<uint32_t>(wanted), last_[axis]);
      view.note_bad_index((inside ^ static_cast<uint32_t>(wanted)) | static_cast<uint32_t>(wanted >> 32));
      position = position * (last_[axis] + 1) + inside;
      offset += static_cast<int>(inside) * strides_[axis];
    };
    (descend(Axis, index.value), ...);
    return {position, offset * int64_t{sizeof(T)}};
  }

 private:
  bool is_empty_;
  uint32_t last_[sizeof...(Axis) + 1];  // one spare, for rank 0
  int strides_[sizeof...(Axis) + 1];
};

#else

[[noreturn, gnu::cold, gnu::noinline]] inline void reject_index(const CaseView* view, int tensor, int axis,
                                                                int64_t index, int line) {
  const TensorInfo& info = view->info(tensor);
  Message message;
  message.add("index %lld on axis %d of %s is outside its shape [", static_cast<long long>(index), axis, info.name);
  for (int i = 0; i < info.rank; ++i) message.add(i == 0 ? "" : ", ").add_integer(view->data(tensor).shape[i]);
  throw ReferenceError{line, message.add("]"), true};
}

template <class T, size_t... Axis>
class Axes {
 public:
  [[gnu::always_inline]] Axes([[maybe_unused]] const CaseView& view, [[maybe_unused]] int tensor)
      : shape_{view.data(tensor).shape[Axis]...}, strides_{view.data(tensor).strides[Axis] * int64_t{sizeof(T)}...} {}

  template <class... Indices>
  [[gnu::always_inline]] Place place_of([[maybe_unused]] const CaseView& view, [[maybe_unused]] int tensor,
                                        Indices... index) const {
    Place place{0, 0};
    (descend(view, tensor, Axis, index, place), ...);
    return place;
  }

 private:
  [[gnu::always_inline]] void descend(const CaseView& view, int tensor, int axis, Index index, Place& place) const {
    if (static_cast<uint64_t>(index.value) >= static_cast<uint64_t>(shape_[axis])) [[unlikely]]
      reject_index(&view, tensor, axis, index.value, index.line);
    place.position = place.position * shape_[axis] + index.value;
    place.offset += index.value * strides_[axis];
  }

  int64_t shape_[sizeof...(Axis) + 1];  // one spare, for rank 0
  int64_t strides_[sizeof...(Axis) + 1];
};

#endif

}  // namespace warpcheck::oracle
