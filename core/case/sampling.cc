#include "core/case/sampling.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace warpcheck {
namespace {

constexpr int64_t kMostElementsOfTuple = 1 << 23;
constexpr int64_t kSampledElements = 1 << 21;
constexpr int64_t kLongestRange = 32;

bool shares_a_dim(const Job& job, const Expression& one, const Expression& other) {
  return std::ranges::any_of(one.symbols(), [&](int symbol) {
    return symbol < std::ssize(job.dims) && std::ranges::binary_search(other.symbols(), symbol);
  });
}

// Whether an index tensor chooses which parts of it are read.
bool is_looked_up(const Job& job, const Tensor& tensor) {
  return tensor.role == Role::kIn && std::ranges::any_of(job.tensors, [&](const Tensor& index) {
           return is_index(job, index) && std::ranges::any_of(tensor.shape, [&](const Expression& extent) {
                    return shares_a_dim(job, *index.range->high.expression, extent);
                  });
         });
}

// The elements that all iterations together are likely to touch.
int64_t walked_elements(const Job& job, const Layout& layout) {
  int64_t elements = 0;
  for (size_t i = 0; i < job.tensors.size(); ++i) {
    const int64_t count = layout.tensors[i].shape.count;
    elements += is_looked_up(job, job.tensors[i]) ? std::min(count, kMostElementsOfTuple / 2) : count;
  }
  return elements;
}

}  // namespace

std::vector<double> places_to_sample(const Layout& layout) {
  std::vector<double> places = {1, 0};
  for (const TensorLayout& tensor : layout.tensors) {
    for (const double limit : {0x1p31, 0x1p32, 0x1p31 / size_of(tensor.type), 0x1p32 / size_of(tensor.type)}) {
      const double place = limit / static_cast<double>(std::max<int64_t>(tensor.shape.span, 1));
      if (place < 1 && std::ranges::find(places, place) == places.end()) places.push_back(place);
    }
  }
  // Steps of the golden ratio fall evenly, and on no round number.
  for (int i = 1; std::ssize(places) < kMostPlaces; ++i) places.push_back(std::fmod(i * std::numbers::phi, 1));
  places.resize(kMostPlaces);
  return places;
}

bool is_index(const Job& job, const Tensor& tensor) {
  const bool is_integer = tensor.type.matrix_key
                              ? std::ranges::none_of(job.matrix[*tensor.type.matrix_key].types, is_floating)
                              : !is_floating(tensor.type.fixed);
  if (!is_integer || tensor.role == Role::kOut || !tensor.range || !tensor.range->high.expression) return false;
  const std::vector<int>& symbols = tensor.range->high.expression->symbols();
  return !symbols.empty() && symbols.front() < std::ssize(job.dims);
}

int64_t tuples_to_sample(const Job& job, const Variant& variant, const Case& test_case, const Layout& layout) {
  if (!job.reference.body || job.reference.each.empty()) return 0;
  const std::vector<int64_t> symbols = symbol_values(variant, test_case.dims);
  Int128 tuples = 1;
  for (const EachIndex& index : job.reference.each) {
    tuples = std::min<Int128>(tuples * std::max<int64_t>(index.extent.evaluate(symbols), 0), kBeyondReach);
  }
  const bool is_affordable =
      tuples > 0 && tuples < kBeyondReach && walked_elements(job, layout) / tuples <= kMostElementsOfTuple;
  return is_affordable ? static_cast<int64_t>(tuples) : 0;
}

std::vector<Tuples> choose_sample(int64_t tuples, const Job& job, const Layout& layout,
                                  std::span<const double> places) {
  const int64_t affordable = kSampledElements / (walked_elements(job, layout) / tuples + 1);
  const int64_t length = std::clamp<int64_t>(affordable / kMostPlaces, 1, std::min(kLongestRange, tuples));
  places = places.first(std::min<size_t>(places.size(), std::clamp<int64_t>(affordable, 3, kMostPlaces)));

  return joined(ranges_around(places, length, tuples));
}

std::vector<Tuples> ranges_around(std::span<const double> places, int64_t length, int64_t tuples) {
  std::vector<Tuples> ranges;
  for (const double place : places) {
    const auto middle = static_cast<int64_t>(place * static_cast<double>(tuples));
    const int64_t first = std::clamp<int64_t>(middle - length / 2, 0, tuples - length);
    ranges.push_back({first, first + length});
  }
  return ranges;
}

std::vector<Tuples> joined(std::vector<Tuples> ranges) {
  std::ranges::sort(ranges, {}, &Tuples::first);
  std::vector<Tuples> disjoint;
  for (const Tuples& range : ranges) {
    if (!disjoint.empty() && range.first <= disjoint.back().last) {
      disjoint.back().last = std::max(disjoint.back().last, range.last);
    } else {
      disjoint.push_back(range);
    }
  }
  return disjoint;
}

}  // namespace warpcheck
