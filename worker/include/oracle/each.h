// The loop over the indices of `each`.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "oracle/abi.h"
#include "oracle/estimate.h"
#include "oracle/message.h"

namespace warpcheck::oracle {

// A number in an expression of the job file: overflow and division by zero are the job's error.
struct Checked {
  int64_t value;

  WC_HOST_DEVICE Checked(i128 wide) : value(static_cast<int64_t>(wide)) { require(value == wide, "overflows"); }

  WC_HOST_DEVICE static void require(bool condition, const char* otherwise) {
    if (!condition) WARPCHECK_REJECT({0, Message().add("an extent of `each` %s", otherwise)});
  }

  WC_HOST_DEVICE i128 wide() const { return value; }
  WC_HOST_DEVICE i128 divisor() const { return require(value != 0, "divides by zero"), value; }
  WC_HOST_DEVICE int shift() const {
    return require(value >= 0 && value < 64, "shifts out of range"), static_cast<int>(value);
  }

  // A comparison gives a bool, which converts back.
  WC_HOST_DEVICE explicit operator bool() const { return value != 0; }
  WC_HOST_DEVICE friend bool operator==(Checked a, Checked b) { return a.value == b.value; }
  WC_HOST_DEVICE friend bool operator!=(Checked a, Checked b) { return a.value != b.value; }
  WC_HOST_DEVICE friend bool operator<(Checked a, Checked b) { return a.value < b.value; }
  WC_HOST_DEVICE friend bool operator>(Checked a, Checked b) { return a.value > b.value; }
  WC_HOST_DEVICE friend bool operator<=(Checked a, Checked b) { return a.value <= b.value; }
  WC_HOST_DEVICE friend bool operator>=(Checked a, Checked b) { return a.value >= b.value; }
  WC_HOST_DEVICE friend Checked operator+(Checked a) { return a; }
  WC_HOST_DEVICE friend Checked operator-(Checked a) { return -a.wide(); }
  WC_HOST_DEVICE friend Checked operator~(Checked a) { return ~a.wide(); }
  WC_HOST_DEVICE friend Checked operator+(Checked a, Checked b) { return a.wide() + b.wide(); }
  WC_HOST_DEVICE friend Checked operator-(Checked a, Checked b) { return a.wide() - b.wide(); }
  WC_HOST_DEVICE friend Checked operator*(Checked a, Checked b) { return a.wide() * b.wide(); }
  WC_HOST_DEVICE friend Checked operator/(Checked a, Checked b) { return a.wide() / b.divisor(); }
  WC_HOST_DEVICE friend Checked operator%(Checked a, Checked b) { return a.wide() % b.divisor(); }
  WC_HOST_DEVICE friend Checked operator<<(Checked a, Checked b) { return a.wide() << b.shift(); }
  WC_HOST_DEVICE friend Checked operator>>(Checked a, Checked b) { return a.wide() >> b.shift(); }
  WC_HOST_DEVICE friend Checked operator&(Checked a, Checked b) { return a.wide() & b.wide(); }
  WC_HOST_DEVICE friend Checked operator|(Checked a, Checked b) { return a.wide() | b.wide(); }
  WC_HOST_DEVICE friend Checked operator^(Checked a, Checked b) { return a.wide() ^ b.wide(); }
  WC_HOST_DEVICE static Checked min(Checked a, Checked b) { return lesser(a, b); }
  WC_HOST_DEVICE static Checked max(Checked a, Checked b) { return greater(a, b); }
  template <class... More>
  WC_HOST_DEVICE static Checked min(Checked a, Checked b, Checked c, More... more) {
    return min(min(a, b), c, more...);
  }
  template <class... More>
  WC_HOST_DEVICE static Checked max(Checked a, Checked b, Checked c, More... more) {
    return max(max(a, b), c, more...);
  }
  WC_HOST_DEVICE static Checked cdiv(Checked a, Checked b) { return a / b + (a % b != 0 && (a < 0) == (b < 0)); }
};

// The tuples of indices, numbered in row-major order. With no index there is one.
template <size_t Rank>
class Each {
 public:
  template <class... Extents>
  WC_HOST_DEVICE explicit Each(Extents... extents) : extents_{greater(Checked(extents).value, int64_t{0})...} {}

  WC_HOST_DEVICE int64_t size() const {
    Checked size(1);
    for (size_t axis = 0; axis != Rank; ++axis) size = size * extents_[axis];
    return size.value;
  }

  // Runs `body` for the tuples in [first, last), and has the outputs judge each. Returns whether any was in doubt.
  template <class Body, class... Outputs>
  [[gnu::always_inline]] bool run(int64_t first, int64_t last, const Body& body, Outputs&... outputs) const {
    if (first >= last) return false;
    int64_t index[Rank + 1] = {};
    seek(first, index);
    bool doubted = false;
    for (int64_t tuple = first; tuple < last; ++tuple) {
      in_doubt = false;
      call(body, index, std::make_index_sequence<Rank>());
      doubted |= in_doubt;
      (outputs.end_iteration(tuple, in_doubt), ...);
      advance(index);
    }
    return doubted;
  }

  // Runs the tuples of the part, or those of the sample if there is one, and then closes the outputs.
  template <class Body, class... Outputs>
  [[gnu::always_inline]] void run_all(const CaseData& data, const Body& body, Outputs&... outputs) const {
    const TupleRange all = part_of(data);
    const bool sampled = Rank > 0 && data.sample != nullptr;
    const TupleRange* ranges = sampled ? data.sample : &all;
    [[maybe_unused]] bool doubted = false;
    for (int i = 0; i < (sampled ? data.sample_count : 1); ++i)
      doubted |= run(ranges[i].first, lesser(ranges[i].last, all.last), body, outputs...);
    (outputs.close(doubted), ...);
  }

 protected:
  int64_t extent(size_t axis) const { return extents_[axis]; }

  TupleRange part_of(const CaseData& data) const {
    const auto start_of = [&](int part) { return static_cast<int64_t>(i128{size()} * part / data.parts); };
    return {start_of(data.part), start_of(data.part + 1)};
  }

  [[gnu::always_inline]] WC_HOST_DEVICE void seek(int64_t tuple, int64_t* index) const {
    for (size_t axis = Rank; axis-- != 0; tuple /= extents_[axis]) index[axis] = tuple % extents_[axis];
  }

  [[gnu::always_inline]] void advance(int64_t* index) const {
    for (size_t axis = Rank; axis-- != 0;) {
      if (++index[axis] != extents_[axis]) return;
      index[axis] = 0;
    }
  }

  template <class Body, size_t... Axis>
  [[gnu::always_inline]] WC_HOST_DEVICE static void call(const Body& body, [[maybe_unused]] const int64_t* index,
                                                         std::index_sequence<Axis...> /*axes*/) {
    body(index[Axis]...);
  }

 private:
  int64_t extents_[Rank + 1];
};

}  // namespace warpcheck::oracle
