// The judge compares what a kernel left with what a reference expects, and decides what counts as judged.
//
// A reference of any kind makes one Judge for a case and an OutputJudge for each output. It gives those an expected
// value with a bound (oracle/tolerance.h) for each element that it knows, in any order, finishes each of them, and then
// finishes the Judge. The judge knows nothing of how the values or the bounds were made. It promises that:
//
//  - an element is wrong only if it is outside its bound, the job's tolerances and the rounding to its own type, or if
//    it still holds the NaN that it was poisoned with;
//  - an element is counted as judged only if the comparison could have failed (oracle/significance.h);
//  - the verdict names the first wrong element, in the order of tensors and then of positions;
//  - the tensors in CaseData::ignored_tensors are neither accused nor counted.
//
// Nothing here allocates or throws. A Judge and its OutputJudges belong to one thread.
#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>

#include "oracle/abi.h"
#include "oracle/case_view.h"
#include "oracle/error_grid.h"
#include "oracle/error_pattern.h"
#include "oracle/message.h"
#include "oracle/passes.h"
#include "oracle/tolerance.h"

namespace warpcheck::oracle {

class Judge : public CaseView {
 public:
  // Resets `verdict`.
  Judge(const CaseData& data, const TensorInfo* tensors, const Tolerances& tolerances, Verdict& verdict)
      : CaseView(data, tensors), tolerances_(tolerances), verdict_(verdict) {
    verdict = {};
    verdict.kernel = data.kernel;
    if (ErrorGrid* grid = data.grid) open_grid(*grid, data.tensors[grid->tensor].shape, tensors[grid->tensor].rank);
  }

  const Tolerances& tolerances() const { return tolerances_; }
  Verdict& verdict() const { return verdict_; }
  bool ignores(int tensor) const { return (whole().ignored_tensors >> tensor & 1) != 0; }

  // Whether the caller wants the error of every element of a tensor.
  bool maps(int tensor) const { return whole().grid != nullptr && whole().grid->tensor == tensor; }

  // For an element of type T that the kernel must leave as it was.
  template <class T>
  [[gnu::noinline]] void expect_unchanged(int tensor, Place place) {
    if (ignores(tensor)) return;
    if (keeps_value<T>(tensor, place)) {
      count_right(tensor, place.position);
    } else if (count_wrong(tensor, place.position)) {
      Message message = accuse(tensor, place, print_element<T>);
      print_element<T>(data(tensor).before + place.offset, message.add(", expected to stay "));
      message.copy_to(verdict_);
    }
  }

  // For an element that is known to hold its poison still.
  [[gnu::cold, gnu::noinline]] void fail_unwritten(int tensor, Place place, ElementPrinter print) {
    if (count_wrong(tensor, place.position)) accuse(tensor, place, print).copy_to(verdict_);
  }

  // For an element that was left unjudged, but whose true value turns out to be known to within `tolerance`.
  [[gnu::cold, gnu::noinline]] void judge_late(int tensor, Place place, ElementPrinter print, double got, double value,
                                               double tolerance) {
    const double share = std::abs(got - value) / tolerance;
    if (share <= 1 && tolerance >= std::abs(value)) return;
    --verdict_.unjudged;
    if (share <= 1) {
      count_right(tensor, place.position, share);
      verdict_.judged_tensors |= uint64_t{1} << tensor;
    } else if (count_wrong(tensor, place.position, share, got, value)) {
      accuse(tensor, place, print).add(", expected about %.4g", value).copy_to(verdict_);
    }
  }

  // For a condition on the outputs as a whole, which is on `line` of the job file.
  [[gnu::cold, gnu::noinline]] void fail_condition(int line, const Message& message) {
    verdict_.kind = VerdictKind::kWrongValue;
    verdict_.line = line;
    ++verdict_.wrong;
    message.copy_to(verdict_);
  }

  // For a comparison that passed.
  template <class Wide>
  void note_error(Wide error, Wide tolerance) {
    if (error > verdict_.worst_error * tolerance) verdict_.worst_error = static_cast<double>(error / tolerance);
  }

  // Ends the message of the first wrong element with what the others look like. Returns whether nothing is wrong.
  [[gnu::noinline]] bool finish() {
    if (expected_nans_ > 0 && inputs_are_finite()) verdict_.nans_from_finite_inputs = expected_nans_;
    if (verdict_.kind == VerdictKind::kAgrees) return true;
    Message message;
    pattern_.describe(whole().sample == nullptr && verdict_.unjudged == 0, message.add("%s", verdict_.message));
    message.copy_to(verdict_);
    return false;
  }

 private:
  template <class T>
  friend class OutputJudge;

  // `share` is the element's error over its tolerance.
  void count_right(int tensor, int64_t position, double share = 0) {
    if (maps(tensor)) mark_grid(*whole().grid, position, false, share);
    ++verdict_.judged;
  }

  // Returns whether it is the first wrong element so far, which the caller must then accuse.
  [[gnu::noinline]] bool count_wrong(int tensor, int64_t position, double share = INFINITY, double got = 0,
                                     double expected = 0) {
    if (maps(tensor)) mark_grid(*whole().grid, position, true, share);
    ++verdict_.judged;
    const bool first_of_tensor = ++verdict_.wrong == 1 || tensor < verdict_.tensor;
    if (!first_of_tensor && tensor != verdict_.tensor) return false;
    if (first_of_tensor) {
      pattern_ = ErrorPattern(elements(tensor), row_length(tensor));
      verdict_.largest_error = verdict_.expected_at_largest_error = 0;
      verdict_.worst = {};
    }
    if (std::isnan(share)) share = INFINITY;
    if (share > verdict_.worst.share) verdict_.worst = {position, expected, share};
    pattern_.add(position, std::isnan(got));
    if (const double error = std::abs(got - expected); error > verdict_.largest_error && std::isfinite(error)) {
      verdict_.largest_error = error;
      verdict_.expected_at_largest_error = expected;
    }
    return first_of_tensor || position < verdict_.element;
  }

  // Makes it the verdict's element, and starts its message: "y[0,257] is 3".
  [[gnu::cold, gnu::noinline]] Message accuse(int tensor, Place place, ElementPrinter print) {
    const bool unwritten = holds_poison(tensor, place);
    verdict_.kind = unwritten ? VerdictKind::kUnwrittenOutput : VerdictKind::kWrongValue;
    verdict_.tensor = tensor;
    verdict_.element = place.position;
    Message message;
    name_element(tensor, place.position, message);
    print(data(tensor).after + place.offset, message.add(unwritten ? " was never written: it is still " : " is "));
    return message;
  }

  Tolerances tolerances_;
  Verdict& verdict_;
  ErrorPattern pattern_;
  int64_t expected_nans_ = 0;
};

// Judges the elements of one output, whose type is T.
template <class T>
class OutputJudge {
 public:
  OutputJudge() = default;
  OutputJudge(Judge& judge, int tensor)
      : judge_(&judge),
        tensor_(tensor),
        after_(judge.data(tensor).after),
        is_plain_(!judge.maps(tensor) && !judge.ignores(tensor)) {}

  // For a floating T.
  template <class Wide>
  [[gnu::always_inline]] Outcome expect(Place place, Expected<Wide> expected) {
    const double got = element_at(place);
    const Wide size = std::abs(expected.value);
    const Wide error = std::abs(got - expected.value);
    const Wide allowed = tolerance<T>(got, expected, tolerances());
    if (is_plain_ && is_plainly_within<T>(error, size, allowed)) [[likely]] {
      ++judge_->verdict_.judged;
      judge_->note_error(error, allowed);
      passes_.add(static_cast<double>(expected.value), static_cast<double>(size), static_cast<double>(allowed));
      return Outcome::kAgrees;
    }
    return expect_slowly(place, expected);
  }

  // For an integer T.
  [[gnu::always_inline]] Outcome expect(Place place, const IntegerRange<T>& expected) {
    const auto got = element_at(place);
    if (is_plain_ && !expected.vacuous && got >= expected.low && got <= expected.high) [[likely]] {
      ++judge_->verdict_.judged;
      passes_.add(expected, tolerances());
      return Outcome::kAgrees;
    }
    return expect_slowly(place, expected);
  }

  // For an element of which the reference knows only that it must be written.
  [[gnu::noinline]] void expect_anything(Place place) {
    if (judge_->ignores(tensor_)) return;
    if (judge_->holds_poisons_nan<T>(tensor_, place)) return judge_->fail_unwritten(tensor_, place, print_element<T>);
    passes_.add_unjudged();
    ++judge_->verdict_.unjudged;
  }

  void finish() { passes_.credit(tensor_, judge_->info(tensor_), tolerances(), judge_->verdict_); }

 private:
  const Tolerances& tolerances() const { return judge_->tolerances_; }

  auto element_at(Place place) const { return element_of<T>(after_, place); }

  template <class Wide>
  [[gnu::noinline]] Outcome expect_slowly(Place place, Expected<Wide> expected) {
    if (judge_->ignores(tensor_)) return Outcome::kUnjudged;
    const double got = element_at(place);
    const auto value = static_cast<double>(expected.value);
    const Outcome outcome = compare<T>(got, expected, tolerances());
    const Wide allowed = tolerance<T>(got, expected, tolerances());
    const auto share = static_cast<double>(std::abs(got - expected.value) / allowed);
    if (outcome == Outcome::kAgrees) {
      judge_->count_right(tensor_, place.position, share);
      if (std::isnan(value)) ++judge_->expected_nans_;
      passes_.add(got, value, static_cast<double>(allowed), tolerances());
    } else if (outcome == Outcome::kUnjudged) {
      expect_anything(place);
    } else if (judge_->count_wrong(tensor_, place.position, share, got, value)) {
      Message message = accuse(place);
      const double stored = rounded_to<T>(value);
      if (allowance(expected, tolerances()) == 0 || !std::isfinite(stored)) {
        message.add_element(stored, rounded_to<T>);
      } else {
        message.add_expected(expected.value, tolerance<T>(stored, expected, tolerances()));
      }
      message.copy_to(judge_->verdict_);
    }
    return outcome;
  }

  [[gnu::noinline]] Outcome expect_slowly(Place place, const IntegerRange<T>& expected) {
    if (expected.vacuous || judge_->ignores(tensor_)) {
      expect_anything(place);
      return Outcome::kUnjudged;
    }
    const auto got = element_at(place);
    const auto [error, allowed, nearest] = integer_error(got, expected, tolerances());
    if (error <= allowed) {
      judge_->count_right(tensor_, place.position, error / allowed);
      judge_->note_error(error, allowed);
      passes_.add(expected, tolerances());
    } else if (judge_->count_wrong(tensor_, place.position, error / allowed, static_cast<double>(got),
                                   static_cast<double>(nearest))) {
      Message message = accuse(place).add_integer(expected.low);
      if (expected.high != expected.low) message.add(" to ").add_integer(expected.high);
      if (allowed >= 1) message.add(" ± %.0f", std::floor(allowed));
      message.copy_to(judge_->verdict_);
    }
    return error <= allowed ? Outcome::kAgrees : Outcome::kWrong;
  }

  // "y[3] is 7, expected "
  [[gnu::cold]] Message accuse(Place place) {
    return judge_->accuse(tensor_, place, print_element<T>).add(", expected ");
  }

  Judge* judge_ = nullptr;
  int tensor_ = 0;
  const std::byte* after_ = nullptr;
  bool is_plain_ = false;  // it is neither mapped nor ignored
  Passes<T> passes_;
};

}  // namespace warpcheck::oracle
