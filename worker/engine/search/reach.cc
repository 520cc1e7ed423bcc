#include "worker/engine/search/reach.h"

#include <algorithm>

namespace warpcheck {
namespace {

// Large cases are few, and any one may be unjudged for its values. So many in a row are unjudged for their size.
constexpr size_t kLeastMissed = 30;
constexpr size_t kMostMissedKept = 128;

// Inputs of 0 give outputs of exactly 0 in many kernels, whatever else those get wrong.
bool expects_only_zeros(const Outcome& outcome) {
  const auto has_values = [](const oracle::ValueRange& range) { return range.low <= range.high; };
  const auto has_others = [&](const oracle::ValueRange& range) {
    return has_values(range) && (range.low != 0 || range.high != 0);
  };
  return std::ranges::any_of(outcome.expected, has_values) && std::ranges::none_of(outcome.expected, has_others);
}

double length_of(Span span) { return static_cast<double>(span.high) - static_cast<double>(span.low) + 1; }

}  // namespace

void Reach::add(const Trial& trial) {
  const auto& [test_case, outcome] = trial;
  for (size_t i = 0; i < test_case.dims.size(); ++i) highest_tried_[i] = std::max(highest_tried_[i], test_case.dims[i]);
  if (!outcome.shows_launchers_choice()) return;
  const bool is_refused = outcome.refused;
  const bool is_judged = outcome.failure || outcome.accepted || (!is_refused && !job_.reference.judges_values()) ||
                         (outcome.judged > 0 && (outcome.computed_tensors == 0 || !expects_only_zeros(outcome)));
  if (is_judged) most_elements_ = std::max(most_elements_, outcome.elements);
  for (size_t i = 0; i < dims_.size(); ++i) {
    const int64_t value = test_case.dims[i];
    DimReach& dim = dims_[i];
    // An empty case has nothing to judge, and vouches only for the dims that make it empty.
    if (is_judged || (value == 0 && !is_refused && outcome.unjudged == 0)) {
      widen(i, value);
    } else if ((is_refused || outcome.unjudged > 0) &&
               (!dim.judged || value < dim.judged->low || value > dim.judged->high)) {
      dim.missed.emplace(value, is_refused);
      if (dim.missed.size() > kMostMissedKept) dim.missed.erase(std::next(dim.missed.begin(), kMostMissedKept / 2));
    }
  }
}

void Reach::widen(size_t dim, int64_t value) {
  auto& [judged, missed] = dims_[dim];
  if (judged && value >= judged->low && value <= judged->high) return;
  judged = judged ? Span{std::min(judged->low, value), std::max(judged->high, value)} : Span{value, value};
  missed.erase(missed.lower_bound({judged->low, false}), missed.upper_bound({judged->high, true}));
}

std::vector<Named<Span>> Reach::judged() const {
  std::vector<Named<Span>> spans;
  for (size_t i = 0; i < dims_.size(); ++i) {
    if (!dims_[i].judged) return {};
    spans.push_back({job_.dims[i].name, *dims_[i].judged});
  }
  return spans;
}

std::vector<Reach::Shortfall> Reach::shortfalls() const {
  std::vector<Shortfall> found;
  for (size_t i = 0; i < dims_.size(); ++i) {
    const auto& [judged, missed] = dims_[i];
    if (!judged || missed.size() < kLeastMissed) continue;
    const auto refused = std::ranges::count(missed, true, &std::pair<int64_t, bool>::second);
    found.push_back(
        {.name = job_.dims[i].name,
         .judged = *judged,
         .tried = {std::min(judged->low, missed.begin()->first), std::max(judged->high, missed.rbegin()->first)},
         .is_refused = 2 * refused > std::ssize(missed)});
  }
  return found;
}

double Reach::Shortfall::share_judged() const { return length_of(judged) / length_of(tried); }

}  // namespace warpcheck
