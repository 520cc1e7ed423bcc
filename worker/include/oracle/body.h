// Runs `body` under the default rule, and then again where one run leaves a question open.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <cstdio>

#include "oracle/allowances.h"
#include "oracle/expected_output.h"
#include "oracle/stage.h"

namespace warpcheck::oracle {

template <class Precision>
class BodyRunner {
 public:
  BodyRunner(void (*body)(Judge&), int line, Judge& judge, const BodyOptions& options)
      : body_(body),
        line_(line),
        judge_(judge),
        options_(options),
        kernel_(options.earning(judge.whole().kernel)),
        coarse_tanh_(options.allows_coarse_tanh(judge.whole().kernel)) {}

  // Returns whether to go on to `check`, for which the allowances are left set.
  bool run() {
    // Setting them takes longer than a small case does.
    static KernelTraits current = ~KernelTraits{0};
    if (current != judge_.whole().kernel) allowances.set<Precision>(kernel_, coarse_tanh_);
    current = judge_.whole().kernel;
    non_finite.clear();
    finite_unjudged.clear();
    const bool agrees = run_stage(body_, "body", line_, judge_);
    if (agrees && non_finite.count + finite_unjudged.count > 0 && Format<Precision>::kDigits >= Format<f32>::kDigits) {
      judge_suspects();
    } else if (judge_.verdict().kind == VerdictKind::kWrongValue && judge_.whole().grid != nullptr) {
      diagnose();
    } else {
      return agrees;
    }
    allowances.set<Precision>(kernel_, coarse_tanh_);
    return judge_.verdict().kind == VerdictKind::kAgrees;
  }

 private:
  Verdict rerun(CaseData data) const {
    data.grid = nullptr;
    Verdict verdict;
    Judge judge(data, &judge_.info(0), judge_.tolerances(), verdict);
    truth_is_lost = false;
    run_stage(body_, "body", line_, judge);
    return verdict;
  }

  // The true value of a suspect, and the most that perturbed inputs have changed it. Either is NaN if it is not known.
  struct Truth {
    double value = NAN;
    double change = 0;
  };
  using Truths = std::array<Truth, Suspects::kMost>;

  // Where the formula overflows, underflows or cancels, its bound says nothing, though the true value may be well
  // conditioned. So it is evaluated without a bound, and then on inputs that are moved a little.
  [[gnu::cold, gnu::noinline]] void judge_suspects() {
    allowances.nominal = true;
    if (options_.may_run_unbounded) allowances.compute_unbounded();
    if (non_finite.count > 0) judge_non_finite();
    if (finite_unjudged.count > 0 && judge_.verdict().kind == VerdictKind::kAgrees) judge_finite();
    if (judge_.verdict().kind == VerdictKind::kAgrees) return;
    std::snprintf(judge_.verdict().diagnosis, sizeof judge_.verdict().diagnosis,
                  "the true value is well conditioned: look for a step that overflows, underflows or cancels");
  }

  // NaN and infinity are wrong if a few roundings of the inputs hardly change the value.
  void judge_non_finite() {
    constexpr int kRounds = 8;
    constexpr double kMostChange = 1.0 / 32;
    Truths truths;
    const auto is_steady = [&](int i) {
      const double size = std::abs(truths[i].value);
      return truths[i].change <= kMostChange * size && size * (1 + kMostChange) < non_finite.elements[i].largest;
    };
    if (!evaluate(non_finite, 0, kRounds, truths, is_steady)) return;
    for (int i = 0; i < non_finite.count; ++i) {
      const Suspects::Element& element = non_finite.elements[i];
      if (is_steady(i)) judge_.judge_late(element.tensor, element.place, element.print, NAN, truths[i].value, 0);
    }
  }

  // No bound covers the kernel's own roundings here, so the inputs are moved by far more than those amount to, and only
  // a gross error is one. Such runs are slow, and small cases are enough to show such an error.
  void judge_finite() {
    constexpr int kRoundsToPass = 4;
    // Near a tie, a few perturbed runs may all fall on the same side by chance.
    constexpr int kRoundsToAccuse = 24;
    constexpr double kLeastError = 0x1p-10;
    int64_t longest_axis = 1;
    for (int tensor = 0; judge_.info(tensor).name != nullptr; ++tensor) {
      if (judge_.elements(tensor) > kMostConditionedElements) return;
      for (int axis = 0; axis < judge_.info(tensor).rank; ++axis)
        longest_axis = greater(longest_axis, judge_.data(tensor).shape[axis]);
    }
    const double sums = static_cast<double>(lesser<int64_t>(16 * longest_axis, 1024)) * allowances.addition_unit;
    const double factors = options_.cuts_to_tf32 || coarse_tanh_ ? 8 / kSteps<tf32> : 0;
    for (Allowance& allowance : allowances.by_types)
      allowance.moved_by = lesser(greater(greater(sums, factors), 4 * allowance.moved_by), 0.25);

    Truths truths;
    const Suspects& suspects = finite_unjudged;
    const auto tolerance = [&](int i) {
      return 4 * truths[i].change + std::abs(truths[i].value) / 64 + kLeastError + suspects.elements[i].rounding +
             judge_.tolerances().at(truths[i].value);
    };
    const auto is_steady = [&](int i) {
      const double size = std::abs(truths[i].value);
      return truths[i].change <= greater(size / 8, kLeastError) && size + tolerance(i) < suspects.elements[i].largest;
    };
    const auto is_wrong = [&](int i) {
      return is_steady(i) && std::abs(suspects.elements[i].got - truths[i].value) > tolerance(i);
    };
    const auto may_pass = [&](int i) { return is_steady(i) && suspects.elements[i].may_pass; };
    // To count an element as judged is worth more runs only where its output has no other that was.
    const auto is_open = [&](int i) {
      return is_wrong(i) || (may_pass(i) && (judge_.verdict().judged_tensors >> suspects.elements[i].tensor & 1) == 0);
    };
    if (!evaluate(finite_unjudged, 0, kRoundsToPass, truths, is_open)) return;
    evaluate(finite_unjudged, kRoundsToPass + 1, kRoundsToAccuse, truths, is_wrong);
    for (int i = 0; i < suspects.count; ++i) {
      const Suspects::Element& element = suspects.elements[i];
      if (is_wrong(i) || may_pass(i))
        judge_.judge_late(element.tensor, element.place, element.print, element.got, truths[i].value, tolerance(i));
    }
  }

  // Runs the suspects' tuples in some rounds, as long as any of them `is_open`, and returns whether one still is. Round
  // 0 has the inputs as they are.
  template <class Predicate>
  bool evaluate(Suspects& suspects, int first, int last, Truths& truths, Predicate is_open) const {
    for (int round = first;; ++round) {
      bool any_open = round == 0;
      for (int i = 0; i < suspects.count; ++i) any_open |= is_open(i);
      if (!any_open || round > last) return any_open;
      run_round(suspects, round, truths);
    }
  }

  [[gnu::cold, gnu::noinline]] void run_round(Suspects& suspects, int round, Truths& truths) const {
    TupleRange tuples[Suspects::kMost];
    CaseData data = judge_.whole();
    data.sample = tuples;
    data.sample_count = data.part = 0;
    data.parts = 1;
    for (int i = 0; i < suspects.count; ++i) {
      const int64_t tuple = suspects.elements[i].tuple;
      if (i == 0 || tuple != suspects.elements[i - 1].tuple) tuples[data.sample_count++] = {tuple, tuple + 1};
      suspects.elements[i].value = NAN;
    }
    allowances.perturbation = round;
    const bool has_run = rerun(data).kind == VerdictKind::kAgrees && !truth_is_lost;
    for (int i = 0; i < suspects.count; ++i) {
      const double value = has_run ? suspects.elements[i].value : NAN;
      if (round == 0) truths[i].value = value;
      const double change = std::abs(value - truths[i].value);
      if (std::isnan(change) || change > truths[i].change) truths[i].change = change;
    }
  }

  // Looks for a rounding in the kernel's code that can account for everything that is wrong with the verdict's tensor.
  [[gnu::cold, gnu::noinline]] void diagnose() {
    struct Cause {
      KernelTraits trait;
      Rounding rounding;
      const char* what;
      const char* remedy;
    };
    constexpr Rounding kTf32{0, 2 / kSteps<tf32>, Format<tf32>::kSmallest};
    constexpr Cause kCauses[] = {
        {kUsesCoarseTanh, {}, "tanh.approx", "math = \"fast\""},
        {kRoundsToF32, Rounding::to<f32>(), "rounding to f32", "precision = \"f32\""},
        {kRoundsToTf32, kTf32, "rounding to tf32", "precision = \"tf32\""},
        {kUsesCoarseTanh, Rounding::to<f16>(), "tanh.approx", "precision = \"f16\""},
        {kRoundsToF16, Rounding::to<f16>(), "rounding to f16", "precision = \"f16\""},
        {kRoundsToBF16, Rounding::to<bf16>(), "rounding to bf16", "precision = \"bf16\""},
        {kRoundsToE4M3, Rounding::to<f8e4m3>(), "rounding to f8e4m3", "round_to<f8e4m3> in the reference"},
        {kRoundsToE5M2, Rounding::to<f8e5m2>(), "rounding to f8e5m2", "round_to<f8e5m2> in the reference"}};
    Verdict& verdict = judge_.verdict();
    const KernelTraits kernel = judge_.whole().kernel;
    CaseData data = judge_.whole();
    data.ignored_tensors = ~(uint64_t{1} << verdict.tensor);
    // Rounding to one of the job's own types may have lost its allowance, but only because of a coarser one.
    const KernelTraits blameless = narrowing_below(options_.declared_types, kernel) & options_.declared_types;
    for (const Cause& cause : kCauses) {
      const double unit = cause.rounding.unit == 0 ? 1 / kSteps<f16> : cause.rounding.unit;
      if ((kernel & cause.trait) == 0 || unit <= 1 / kSteps<Precision> || cause.trait == blameless) continue;
      allowances.set<Precision>(kernel_ | (kernel & kHasNarrowAccumulator),
                                coarse_tanh_ || cause.trait == kUsesCoarseTanh, cause.rounding);
      const Verdict lenient = rerun(data);
      if (lenient.kind != VerdictKind::kAgrees || lenient.judged_tensors == 0) continue;
      verdict.lost_by = cause.trait;
      const bool accumulates = (kernel & kHasNarrowAccumulator) != 0 && (cause.trait & kRoundsToAny) != 0;
      std::snprintf(verdict.diagnosis, sizeof verdict.diagnosis,
                    "lost precision: %s%s can account for this. If that is meant, %s allows it, and then a step may be "
                    "off by %.1g instead of %.1g",
                    cause.what, accumulates ? ", with a narrow accumulator," : "", cause.remedy, unit,
                    1 / kSteps<Precision>);
      return;
    }
    std::snprintf(verdict.diagnosis, sizeof verdict.diagnosis,
                  "no narrow type or approximate instruction accounts for this: look for a wrong formula, constant or "
                  "index, or for a step that overflows or cancels");
  }

  void (*body_)(Judge&);
  int line_;
  Judge& judge_;
  BodyOptions options_;
  KernelTraits kernel_;
  bool coarse_tanh_;
};

}  // namespace warpcheck::oracle
