#include "worker/engine/search/tally.h"

#include <fmt/format.h>

#include <bit>

#include "core/case/names.h"
#include "core/case/provocation.h"

namespace warpcheck {
namespace {

constexpr size_t kMostSkipReasons = 4;
constexpr size_t kMostNotes = 16;

// The number of a line, which follows a colon, stays.
std::string without_numbers(std::string_view reason) {
  std::string words;
  bool is_line = false;
  for (const char c : reason) {
    const bool is_digit = c >= '0' && c <= '9';
    is_line = c == ':' || (is_line && is_digit);
    if (is_line || (!is_digit && c != '-' && c != '.')) words += c;
  }
  return words;
}

}  // namespace

Tally::Tally(const Testbed& testbed)
    : job_(testbed.job()),
      variants_(testbed.variants()),
      backend_(*testbed.backend),
      expected_(job_.tensors.size()),
      reach_(job_),
      highest_dims_(job_.dims.size(), INT64_MIN),
      cases_by_variant_(variants_.size()),
      judged_by_variant_(variants_.size()),
      launched_by_variant_(variants_.size()) {}

void Tally::add(const Trial& trial) {
  const auto& [test_case, outcome] = trial;
  if (outcome.error) return;
  reach_.add(trial);
  has_case_outside_domain_ |= outcome.outside_domain;
  if (outcome.skipped) {
    ++totals_.skipped_cases;
    skipped_by_launcher_ += outcome.refused ? 1 : 0;
    const std::string words = without_numbers(*outcome.skipped);
    if (first_skips_.size() < kMostSkipReasons) first_skips_.try_emplace(words, *outcome.skipped);
    const auto first = first_skips_.find(words);
    ++skips_[first != first_skips_.end() ? first->second : kOtherReasons];
    return;
  }
  ++cases_;
  cut_short_ += outcome.cut_short ? 1 : 0;
  keep_shape(trial);
  waived_ |= outcome.waived;
  if (outcome.trace) {
    trace_.lines_loaded |= outcome.trace->lines_loaded;
    trace_.lines_run |= outcome.trace->lines_run;
  }
  has_unjudged_huge_case_ |= outcome.sampled && !outcome.failure && outcome.judged + outcome.unjudged == 0;
  ++cases_by_variant_[test_case.variant];
  judged_by_variant_[test_case.variant] += outcome.judged;
  if (!outcome.launches.empty()) launched_by_variant_[test_case.variant] = true;
  if (outcome.outputs.size() > outputs_.size()) outputs_ = outcome.outputs;
  expected_.resize(std::max(expected_.size(), outcome.expected.size()));
  if (notes_.size() < kMostNotes) notes_.insert(outcome.notes.begin(), outcome.notes.end());
  for (const Autotuning& tuning : outcome.tunings) {
    tunings_[tuning.kernel].offered |= tuning.offered;
    tunings_[tuning.kernel].chosen |= tuning.chosen;
  }
  judged_tensors_ |= outcome.judged_tensors;
  unjudged_tensors_ |= outcome.unjudged_tensors;
  totals_.judged_elements += outcome.judged;
  totals_.unjudged_elements += outcome.unjudged;
  totals_.worst_error = std::max(totals_.worst_error, outcome.worst_error);
  computed_tensors_ |= outcome.computed_tensors;
  for (size_t i = 0; i < outcome.expected.size(); ++i) expected_[i].add(outcome.expected[i]);
  if (outcome.expects_nan_of_finite_inputs && !first_with_nan_) first_with_nan_ = test_case;
  for (size_t i = 0; i < highest_dims_.size(); ++i) highest_dims_[i] = std::max(highest_dims_[i], test_case.dims[i]);

  const auto count_if_any = [&](std::string_view feature, auto has_it) {
    if (std::ranges::any_of(test_case.tensors, has_it)) ++features_[feature];
  };
  if (outcome.misaligned) ++features_["misaligned"];
  if (outcome.padded) ++features_["padded"];
  if (outcome.refused) ++features_["refused"];
  if (outcome.accepted) ++features_["accepted fault"];
  if (outcome.sampled) features_["huge"] = ++sampled_;
  if (outcome.screened) ++features_["judged on the GPU"];
  if (outcome.compared_batches) ++features_[kSplitBatchFeature];
  if (test_case.serving.is_replayed) ++features_[kReplayedFeature];
  if (test_case.serving.tensors_device != test_case.serving.current_device) ++features_[kOtherDeviceFeature];
  if (const Provocation provocation = backend_.provocation(test_case); provocation != Provocation::kNone) {
    ++features_[delays_streams(provocation) ? "streams held up" : "delays added"];
  }
  count_if_any("aliased", [](const TensorChoice& choice) { return choice.shared && choice.shift == 0; });
  count_if_any("overlapping", [](const TensorChoice& choice) { return choice.shift != 0; });
  count_if_any("strided", [](const TensorChoice& choice) { return choice.view != View(); });
  count_if_any("specials", [](const TensorChoice& choice) { return choice.fill.sprinkle != Sprinkle::kNone; });
  uint32_t seen = 0;
  for (size_t i = 0; i < test_case.tensors.size(); ++i) {
    const Pattern pattern = test_case.tensors[i].fill.pattern;
    const uint32_t bit = 1U << static_cast<int>(pattern);
    if (job_.tensors[i].role == Role::kOut || (seen & bit) != 0) continue;
    seen |= bit;
    ++patterns_[pattern];
  }
}

// Keeps the first failures, any case that widens a dim's span, and an ever thinner share of the rest.
void Tally::keep_shape(const Trial& trial) {
  const std::vector<int64_t>& dims = trial.test_case.dims;
  const bool failed = trial.outcome.failure || trial.outcome.accepted;
  bool is_wanted = failed ? failed_shapes_ < kMostShapesKept / 4 : cases_ % cases_for_each_shape_ == 0;
  for (size_t i = 0; i < dims.size() && !failed; ++i) is_wanted |= dims[i] > highest_dims_[i];
  if (!is_wanted) return;
  failed_shapes_ += failed ? 1 : 0;
  if (totals_.shapes.size() == kMostShapesKept) cases_for_each_shape_ *= 2;
  merge(totals_, {.shapes = {{dims, failed}}});
}

const std::string& Tally::name_of_output(size_t index) const {
  return outputs_.empty() ? job_.tensors[index].name : outputs_[index];
}

std::vector<std::string> Tally::notes() const {
  std::vector<std::string> notes(notes_.begin(), notes_.end());
  for (const auto& [kernel, tuning] : tunings_) {
    if (const int left = std::popcount(tuning.offered & ~tuning.chosen); left > 0) {
      notes.push_back(fmt::format("{} of the {} configs of {} were not tried on {}; give it more time", left,
                                  std::popcount(tuning.offered), kernel, name_of(backend())));
    }
  }
  return notes;
}

std::optional<std::string> Tally::never_judged() const {
  const auto first = static_cast<size_t>(std::countr_zero(unjudged_tensors_ & ~judged_tensors_));
  return first < (outputs_.empty() ? job_.tensors.size() : outputs_.size()) ? std::optional(name_of_output(first))
                                                                            : std::nullopt;
}

Coverage Tally::coverage() const {
  Coverage result = totals_;
  result.dims = reach_.judged();
  for (const auto& [feature, count] : features_) result.features.push_back({std::string(feature), count});
  for (const auto& [pattern, count] : patterns_) result.patterns.push_back({std::string(name_of(pattern)), count});
  for (size_t key = 0; key < job_.matrix.size(); ++key) {
    for (size_t variant = 0; variant < variants_.size(); ++variant) {
      if (cases_by_variant_[variant] == 0) continue;
      merge(result,
            {.features = {{job_.matrix[key].name + "=" + variants_[variant].labels[key], cases_by_variant_[variant]}}});
    }
  }
  return result;
}

}  // namespace warpcheck
