// One case as a reference and the judge see it: its dims, its scalars, and its tensors before and after the call.
#pragma once

#include <cmath>
#include <cstdint>

#include "oracle/abi.h"
#include "oracle/formats.h"
#include "oracle/message.h"

namespace warpcheck::oracle {

// The largest finite magnitude among some elements, and whether all of them are finite.
struct Magnitudes {
  double largest = 0;
  bool all_finite = true;

  WC_HOST_DEVICE void add(const Magnitudes& other) {
    largest = greater(largest, other.largest);
    all_finite &= other.all_finite;
  }
};

// Adds `count` elements of type T, `step` bytes apart.
template <class T>
WC_HOST_DEVICE void add_magnitudes(const std::byte* first, int64_t count, int64_t step, Magnitudes& magnitudes) {
  if constexpr (!kIsInteger<T>) {
    Magnitudes sum = magnitudes;
    for (int64_t i = 0; i < count; ++i) {
      const double size = std::abs(Format<T>::decode(load<T>(first + i * step)));
      const bool is_finite = std::isfinite(size);
      sum.add({is_finite ? size : 0, is_finite});
    }
    magnitudes = sum;
  }
}

// What the job says about a tensor.
struct TensorInfo {
  const char* name;
  int line;  // in the job file
  int rank;
  int element_size;
  bool starts_as_poison;  // its role is `out`
  bool needs_body;        // it is not `partial`, and `check` does not read it
  bool partial;
  int shares_with;   // the input whose memory it may be in, or -1
  bool is_computed;  // the reference computes it from inputs
  decltype(&add_magnitudes<f32>) scan;
};

// An element of a tensor.
struct Place {
  int64_t position;  // row-major
  int64_t offset;    // in bytes
};

// An element of the tensor that starts at `origin`, as a double or an integer.
template <class T>
[[gnu::always_inline]] WC_HOST_DEVICE inline auto element_of(const std::byte* origin, Place place) {
  if constexpr (kIsInteger<T>) {
    return load<std::conditional_t<std::is_same_v<T, bool>, u8, T>>(origin + place.offset);
  } else {
    return Format<T>::decode(load<T>(origin + place.offset));
  }
}

// Appends an element's value to a message.
using ElementPrinter = void (*)(const std::byte* element, Message& message);

template <class T>
[[gnu::cold]] void print_element(const std::byte* element, Message& message) {
  if constexpr (std::is_same_v<T, bool>) {
    message.add_integer(load<u8>(element));
  } else if constexpr (kIsInteger<T>) {
    message.add_integer(load<T>(element));
  } else {
    message.add_element(Format<T>::decode(load<T>(element)), rounded_to<T>);
  }
}

class CaseView {
 public:
  // `tensors` ends with an entry that has no name.
  WC_HOST_DEVICE CaseView(const CaseData& data, const TensorInfo* tensors) : data_(data), tensors_(tensors) {}

  WC_HOST_DEVICE int64_t dim(int index) const { return data_.dims[index]; }
  WC_HOST_DEVICE const std::byte* scalar(int index) const {
    return reinterpret_cast<const std::byte*>(data_.scalars + index);
  }
  WC_HOST_DEVICE const TensorData& data(int tensor) const { return data_.tensors[tensor]; }
  WC_HOST_DEVICE const TensorInfo& info(int tensor) const { return tensors_[tensor]; }
  WC_HOST_DEVICE const CaseData& whole() const { return data_; }

  WC_HOST_DEVICE int64_t elements(int tensor) const {
    int64_t count = 1;
    for (int axis = 0; axis < info(tensor).rank; ++axis) count *= data(tensor).shape[axis];
    return count;
  }

  WC_HOST_DEVICE int64_t row_length(int tensor) const {
    return info(tensor).rank > 0 ? data(tensor).shape[info(tensor).rank - 1] : 1;
  }

  [[gnu::noinline]] WC_HOST_DEVICE Place place_at(int tensor, int64_t position) const {
    int64_t offset = 0;
    int64_t rest = position;
    for (int axis = info(tensor).rank - 1; axis > 0; --axis) {
      offset += rest % data(tensor).shape[axis] * data(tensor).strides[axis];
      rest /= data(tensor).shape[axis];
    }
    if (info(tensor).rank > 0) offset += rest * data(tensor).strides[0];
    return {position, offset * info(tensor).element_size};
  }

  // The largest finite magnitude in a tensor as the kernel got it. A sample must not touch every page, and a part must
  // not repeat the others' work, so these see only the first elements.
  WC_HOST_DEVICE double largest(int tensor) {
#ifdef WARPCHECK_DEVICE_CODE
    return data(tensor).largest;
#else
    const bool is_whole = data_.sample == nullptr ? data_.parts == 1 : data_.has_all_pages;
    if ((known_largest_ >> tensor & 1) == 0)
      largest_[tensor] = magnitudes(tensor, is_whole ? INT64_MAX : 1 << 16).largest;
    known_largest_ |= uint64_t{1} << tensor;
    return largest_[tensor];
#endif
  }

  // For the screen, which goes on after an index outside its shape. Any bit that is set says that there was one.
  WC_HOST_DEVICE void note_bad_index(uint32_t bits) { bad_index_ |= bits; }
  WC_HOST_DEVICE bool had_bad_index() const { return bad_index_ != 0; }

  // False if that cannot be told.
  [[gnu::noinline]] bool inputs_are_finite() const {
    if (data_.sample != nullptr) return false;
    for (int tensor = 0; info(tensor).name != nullptr; ++tensor) {
      if (!info(tensor).starts_as_poison && !magnitudes(tensor, INT64_MAX).all_finite) return false;
    }
    return true;
  }

  // "y[0,257]"
  [[gnu::cold, gnu::noinline]] void name_element(int tensor, int64_t position, Message& message) const {
    message.add("%s", info(tensor).name);
    int64_t inner = elements(tensor);
    for (int axis = 0; axis < info(tensor).rank; ++axis) {
      inner /= data(tensor).shape[axis];
      message.add("%c%lld", axis == 0 ? '[' : ',', static_cast<long long>(position / inner));
      position %= inner;
    }
    if (info(tensor).rank > 0) message.add("]");
  }

  WC_HOST_DEVICE bool unchanged(int tensor, Place place) const {
    const TensorData& bytes = data(tensor);
    for (int64_t at = place.offset; at < place.offset + info(tensor).element_size; ++at) {
      if (bytes.before[at] != bytes.after[at]) return false;
    }
    return true;
  }

  // Whether an element of type T has the value that it had. Adding 0 may change the sign of a zero, or a NaN's payload.
  template <class T>
  WC_HOST_DEVICE bool keeps_value(int tensor, Place place) const {
    const auto was = element_of<T>(data(tensor).before, place);
    const auto is = element_of<T>(data(tensor).after, place);
    if constexpr (kIsInteger<T>) {
      return is == was;
    } else {
      return is == was || (std::isnan(is) && std::isnan(was));
    }
  }

  // Whether an element still holds the poison that it started as. One that shares an input's memory had none.
  [[gnu::noinline]] WC_HOST_DEVICE bool holds_poison(int tensor, Place place) const {
    if (!info(tensor).starts_as_poison || !unchanged(tensor, place)) return false;
    const int input = info(tensor).shares_with;
    if (input < 0 || elements(input) == 0) return true;
    const auto start = reinterpret_cast<uintptr_t>(data(input).before);
    const uintptr_t end = start + place_at(input, elements(input) - 1).offset + info(input).element_size;
    const auto address = reinterpret_cast<uintptr_t>(data(tensor).before + place.offset);
    return address + info(tensor).element_size <= start || address >= end;
  }

  // Whether an element of type T is wrong whatever its value should be, since no arithmetic gives the poison's own NaN.
  // The 8-bit types have no NaN to spare for this.
  template <class T>
  WC_HOST_DEVICE bool holds_poisons_nan(int tensor, Place place) const {
    if constexpr (kIsInteger<T> || sizeof(T) == 1) {
      return false;
    } else {
      return std::isnan(element_of<T>(data(tensor).after, place)) && !info(tensor).partial &&
             holds_poison(tensor, place);
    }
  }

 private:
  // Of at most so many of its first elements.
  [[gnu::noinline]] Magnitudes magnitudes(int tensor, int64_t most) const {
    const TensorInfo& about = info(tensor);
    const int64_t count = lesser(elements(tensor), most);
    const int64_t step = about.rank > 0 ? data(tensor).strides[about.rank - 1] * about.element_size : 0;
    const int64_t length = row_length(tensor);
    Magnitudes magnitudes;
    for (int64_t first = 0; first < count; first += length)
      about.scan(data(tensor).before + place_at(tensor, first).offset, lesser(length, count - first), step, magnitudes);
    return magnitudes;
  }

  const CaseData& data_;
  const TensorInfo* tensors_;
  double largest_[kMostTensors] = {};
  uint64_t known_largest_ = 0;  // a bit for each
  uint32_t bad_index_ = 0;
};

}  // namespace warpcheck::oracle
