// What `body` writes to one output. Only the values of the current iteration of `each` are kept; they go to the judge
// when it ends.
#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>
#include <vector>

#include "oracle/expectation.h"
#include "oracle/judge.h"
#include "oracle/output_access.h"
#include "oracle/suspects.h"
#include "oracle/written_elements.h"

namespace warpcheck::oracle {

template <class A, class T>
class ExpectedOutput {
 public:
  using Value = ExpectedValue<A, T>;

  [[gnu::noinline]] void open(Judge& judge, int tensor) {
    written_.open(judge, tensor);
    judge_ = OutputJudge<T>(judge, tensor);
    used_ = indexed_ = 0;
    is_final_ = judge.whole().is_final;
    is_only_listed_ = judge.whole().listener != nullptr || (A::kAnyAlgebra && allowances.nominal);
  }

  [[gnu::always_inline]] Written read(Place place, int line, Value& value) {
    if (!written_.has(place.position)) [[likely]]
      return Written::kNot;
    if (const Value* own = find(place.position)) {
      value = *own;
      return Written::kByThisIteration;
    }
    written_.name_foreign(place.position, line);
    return Written::kByAnother;
  }

  void overwrite_foreign() { written_.assign_foreign(); }

  [[gnu::always_inline]] void write(Place place, const Value& expected) {
    Value* slot = nullptr;
    if (written_.has(place.position)) {
      slot = find(place.position);
    } else {
      written_.add(place.position);
    }
    if (slot == nullptr) {
      if (used_ == capacity_) grow();
      entries_[used_].place = place;
      slot = &entries_[used_++].expected;
    }
    *slot = expected;
  }

  // Nothing that a `doubted` iteration wrote is judged: on the other branch, it may have been overwritten.
  [[gnu::always_inline]] void end_iteration(int64_t tuple, bool doubted) {
    written_.end_iteration();
    if (is_final_ != nullptr) [[unlikely]]
      drop_unfinished();
    if (doubted || is_only_listed_) [[unlikely]] {
      end_unusual_iteration(doubted);
    } else {
      for (size_t i = 0; i < used_; ++i) {
        const auto& expected = for_judge(entries_[i].expected);
        const Outcome outcome = judge_.expect(entries_[i].place, expected);
        if (A::kAnyAlgebra && (outcome == Outcome::kUnjudged || has_blown_up(entries_[i].place, expected))) [[unlikely]]
          note_suspect(tuple, entries_[i]);
      }
    }
    used_ = indexed_ = 0;
  }

  [[gnu::noinline]] void close(bool doubted) {
    if (entries_.capacity() * sizeof(Entry) > kKeptBytes) std::vector<Entry>().swap(entries_);
    index_.release_if_large();
    capacity_ = entries_.size();
    judge_.finish();
    written_.close(doubted, &Judge::expect_unchanged<T>);
  }

 private:
  struct Entry {
    Place place;
    Value expected;
  };

  // What this iteration last wrote at a position that is written; null if that was another iteration.
  Value* find(int64_t position) {
    if (used_ != 0 && entries_[used_ - 1].place.position == position) return &entries_[used_ - 1].expected;
    return look_up(position);
  }

  // A bound that has grown step by step to dwarf both numbers says as little as one that has overflowed.
  template <class Wide>
  [[gnu::always_inline]] bool has_blown_up(Place place, const Expected<Wide>& expected) const {
    constexpr Wide kGrowth = 1 << 20;
    if (!(expected.error > kGrowth * std::abs(expected.value) && expected.error > 1)) [[likely]]
      return false;
    const double got = Format<T>::decode(load<T>(written_.judge().data(written_.tensor()).after + place.offset));
    return expected.error > kGrowth * std::abs(got) && std::abs(got - expected.value) > 0x1p-10;
  }
  static bool has_blown_up(Place /*place*/, const IntegerRange<T>& /*expected*/) { return false; }

  // A little at a time, so that the vector's spare capacity stays untouched.
  [[gnu::noinline]] void grow() {
    entries_.resize(capacity_ + 1024);
    capacity_ = entries_.size();
  }

  // Most references never come back to an element, so the index is built on demand. It is never cleared: a stale
  // number does not lead back to its position.
  [[gnu::noinline]] Value* look_up(int64_t position) {
    index_.reserve(static_cast<size_t>(written_.judge().elements(written_.tensor())));
    if (used_ > UINT32_MAX) throw std::bad_alloc();
    for (; indexed_ < used_; ++indexed_) index_[entries_[indexed_].place.position] = indexed_;
    const size_t entry = index_[position];
    return entry < used_ && entries_[entry].place.position == position ? &entries_[entry].expected : nullptr;
  }

  [[gnu::cold, gnu::noinline]] void drop_unfinished() {
    const std::byte* after = written_.judge().data(written_.tensor()).after;
    size_t kept = 0;
    for (size_t i = 0; i < used_; ++i) {
      if (is_final_(after + entries_[i].place.offset, sizeof(T))) entries_[kept++] = entries_[i];
    }
    used_ = kept;
  }

  [[gnu::noinline]] void end_unusual_iteration(bool doubted) {
    for (size_t i = 0; i < used_; ++i) {
      const Entry& entry = entries_[i];
      if (!is_only_listed_) {
        judge_.expect_anything(entry.place);
      } else if (const auto listener = written_.judge().whole().listener) {
        Expectation expectation = expectation_of<T>(for_judge(entry.expected), written_.judge().tolerances());
        expectation.tensor = written_.tensor();
        expectation.position = entry.place.position;
        expectation.complete = expectation.complete && !doubted;
        listener(expectation);
      } else if constexpr (!kIsInteger<T>) {
        for (Suspects* suspects : {&non_finite, &finite_unjudged})
          suspects->note_value(written_.tensor(), entry.place.position, static_cast<double>(entry.expected.value()));
      }
    }
  }

  [[gnu::cold, gnu::noinline]] void note_suspect(int64_t tuple, const Entry& entry) const {
    if constexpr (!kIsInteger<T>) {
      const Place place = entry.place;
      const Judge& judge = written_.judge();
      const int tensor = written_.tensor();
      const double largest = lesser(Format<T>::kLargest, judge.tolerances().largest);
      const double got = Format<T>::decode(load<T>(judge.data(tensor).after + place.offset));
      if (judge.ignores(tensor)) return;
      (std::isfinite(got) ? finite_unjudged : non_finite)
          .add({tuple, tensor, place, print_element<T>, largest, NAN, got, half_gap<T>(std::abs(got)),
                for_judge(entry.expected).vacuous()});
    }
  }

  WrittenElements written_;
  OutputJudge<T> judge_;
  std::vector<Entry> entries_;
  ZeroedArray<uint32_t> index_;  // by position, into entries_
  size_t capacity_ = 0;          // entries_.size(), without its division
  size_t used_ = 0;
  size_t indexed_ = 0;
  decltype(CaseData::is_final) is_final_ = nullptr;
  bool is_only_listed_ = false;  // its values are wanted, and no verdict
};

template <class A, class T>
using BodyAccess = OutputAccess<A, T, ExpectedOutput<A, T>>;

}  // namespace warpcheck::oracle
