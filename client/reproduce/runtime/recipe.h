// Expands a recipe, of version 1, into a tensor's values.
#pragma once

#include <algorithm>
#include <functional>
#include <string_view>
#include <tuple>

#include "client/reproduce/runtime/images.h"

namespace warpcheck::repro {

// For one place in a tensor: Philox 2x64 with 7 rounds for the row, and SplitMix64 along it.
struct Random {
  uint64_t a;
  uint64_t b = 0;

  Random(uint64_t key, uint64_t row, uint64_t column) : a(row) {
    for (int round = 0; round < 7; ++round, key += 0x9e3779b97f4a7c15) {
      const Bits product = Bits{a} * 0xd2b74407b1ce6e93;
      a = static_cast<uint64_t>(product >> 64) ^ key ^ b;
      b = static_cast<uint64_t>(product);
    }
    a += column * 0x9e3779b97f4a7c15;
    a = (a ^ a >> 30) * 0xbf58476d1ce4e5b9;
    a = (a ^ a >> 27) * 0x94d049bb133111eb;
    a ^= a >> 31;
    b = (a ^ a >> 32) * 0xd2b74407b1ce6e93;
  }

  double fraction() const { return static_cast<double>(a >> 12) * 0x1p-52; }
  double sign() const { return a % 2 == 0 ? 1 : -1; }
  uint64_t under(uint64_t limit) const { return static_cast<uint64_t>(Bits{b} * limit >> 64); }
  uint64_t among(uint64_t few) const { return (b >> 32) * std::min<uint64_t>(few, UINT32_MAX) >> 32; }
  uint64_t column(uint64_t columns) const { return a % 4 == 0 ? 0 : a % 4 == 1 ? columns - 1 : under(columns); }
};

// The values that a tensor may have. Ranks number them in ascending order.
class Allowed {
 public:
  Allowed(Type type, const Recipe& recipe)
      : type_(type),
        first(rank(parse(type, recipe.low))),
        last(rank(parse(type, recipe.high))),
        low(real_of(type, of_rank(first))),
        high(real_of(type, of_rank(last))) {}

  __int128 rank(Bits bits) const {
    if (!is_floating(type_)) return whole_of(type_, bits);
    return bits >= minus() ? -static_cast<__int128>(bits - minus()) : static_cast<__int128>(bits);
  }

  Bits of_rank(__int128 number) const {
    return is_floating(type_) && number < 0 ? minus() - number : bits_of_whole(type_, number);
  }

  Bits closest(double value) const {
    if (std::isnan(value)) value = 0;
    if (is_floating(type_)) return bits_of_real(type_, std::clamp(value, low, high));
    if (std::abs(value) >= 0x1p127) return of_rank(value > 0 ? last : first);
    return of_rank(std::clamp(static_cast<__int128>(std::round(value)), first, last));
  }

  // The next value up or down, if there is one.
  Bits beside(Bits bits, int step) const {
    return step != 0 && rank(bits) == (step < 0 ? first : last) ? bits : of_rank(rank(bits) + step);
  }

  Bits between(double from, double to, Random random) const {
    const double share = random.fraction();
    if (is_floating(type_))
      return closest(std::clamp(from, low, high) * (1 - share) + std::clamp(to, low, high) * share);
    const __int128 least = from <= low ? first : rank(closest(from));
    const Bits width = static_cast<Bits>(std::max(least, to >= high ? last : rank(closest(to)))) - least;
    const Bits both = Bits{random.a} << 64 | random.b;
    return of_rank(least + (width < UINT64_MAX ? random.under(width + 1) : ~width == 0 ? both : both % (width + 1)));
  }

  Bits small(double spread, Random random) const {
    const double zero = std::round(std::clamp(0.0, low, high));
    const double least = std::max(zero - spread, std::ceil(low));
    return closest(std::floor(least + (std::min(zero + spread, std::floor(high)) - least + 1) * random.fraction()));
  }

 private:
  Bits minus() const { return Bits{1} << (8 * size_of(type_) - 1); }

  Type type_;

 public:
  const __int128 first;
  const __int128 last;
  const double low;
  const double high;
};

// From a row's key and a column to an element.
using Generator = std::function<Bits(uint64_t row, uint64_t column)>;

inline constexpr uint64_t kWholeRow = UINT64_MAX;
inline constexpr uint64_t kWholeTensor = UINT64_MAX - 1;

inline Generator pattern_of(const Recipe& recipe, const Allowed& allowed, int64_t columns) {
  const std::string_view name = recipe.pattern;
  const uint64_t seed = recipe.seed;
  const double centre = recipe.centre;
  const double spread = recipe.spread;
  const Bits zero = allowed.closest(0);
  const Bits middle = allowed.closest(centre);
  const auto at_random = [seed](auto value) -> Generator {
    return [=](uint64_t row, uint64_t column) { return value(Random(seed, row, column)); };
  };
  if (name == "constant") return [=](uint64_t, uint64_t) { return middle; };
  if (name == "one-hot")
    return [=](uint64_t row, uint64_t c) { return c == Random(seed, row, kWholeRow).column(columns) ? middle : zero; };
  if (name == "ramp") {
    const double step = spread / static_cast<double>(std::max<int64_t>(columns - 1, 1));
    return [=](uint64_t, uint64_t c) { return allowed.closest(centre + step * static_cast<double>(c)); };
  }
  if (name == "small-integers") return at_random([=](Random r) { return allowed.small(spread, r); });
  if (name == "sparse")
    return at_random([=](Random r) { return r.among(2 + columns / 16) == 0 ? allowed.small(spread, r) : zero; });
  if (name == "ties") {
    return at_random([=](Random r) {
      return allowed.between(centre - spread, centre + spread, Random(seed, r.among(2 + seed % 3), kWholeTensor));
    });
  }
  if (name == "near-constant") {
    return at_random([=](Random r) {
      const int choice = static_cast<int>(r.among(32));
      if (choice < 12) return allowed.beside(middle, choice / 4 - 1);
      return allowed.closest(centre + std::ldexp(spread * (2 * r.fraction() - 1), 12 - choice));
    });
  }
  if (name == "wide-range") {
    return at_random([=](Random r) {
      const auto halvings = static_cast<int>(r.among(static_cast<uint64_t>(std::fmin(std::fmax(spread, 0), 4096)) + 1));
      const double sign = allowed.low >= 0 ? 1 : allowed.high <= 0 ? -1 : r.sign();
      return allowed.closest(sign * std::ldexp(centre * (1 - r.fraction() / 2), -halvings));
    });
  }
  if (name == "range-ends") {
    return at_random([=](Random r) {
      if (r.among(8) == 0) return allowed.closest(allowed.low < 0 ? r.sign() * 0.0 : 0.0);
      const Bits end = allowed.of_rank(r.sign() > 0 ? allowed.last : allowed.first);
      return r.among(8) == 1 ? allowed.beside(end, r.sign() > 0 ? -1 : 1) : end;
    });
  }
  const double top = name == "negative" ? centre : centre + spread;
  return at_random([=](Random r) { return allowed.between(centre - spread, top, r); });
}

inline Generator with_specials(const Generator& plain, const Tensor& tensor, int64_t columns) {
  const Recipe& recipe = tensor.recipe;
  const std::string_view where = recipe.sprinkle;
  if (where == "none" || recipe.specials.empty()) return plain;
  return [=, &tensor, &recipe](uint64_t row, uint64_t column) {
    const Random own(~recipe.seed, row, column);
    const Random shared(~recipe.seed, row, kWholeRow);
    const uint64_t one = shared.column(columns);
    const uint64_t other = Random(~recipe.seed, row, kWholeTensor).column(columns);
    const bool special = where == "scattered" ? own.among(2 + recipe.seed % 4) == 0
                         : where == "single"  ? column == one
                         : where == "runs"    ? std::min(one, other) <= column && column <= std::max(one, other)
                                              : shared.fraction() < 0.5;
    const uint64_t which = (where == "scattered" ? own.a : shared.a >> 2) % recipe.specials.size();
    if (!special) return plain(row, column);
    const double value = recipe.specials[which];
    return is_floating(tensor.type) ? bits_of_real(tensor.type, value)
                                    : bits_of_whole(tensor.type, static_cast<__int128>(value));
  };
}

// Pushes equal values apart. Each floating special stays once, and integer ones may repeat.
inline void separate(const Tensor& tensor, const Allowed& allowed, std::vector<Bits>& values) {
  std::vector<Bits> kept;
  std::vector<std::tuple<__int128, uint64_t, size_t>> queue;
  for (size_t i = 0; i < values.size(); ++i) {
    const double value = real_of(tensor.type, values[i]);
    const std::vector<double>& specials = tensor.recipe.specials;
    if (!is_floating(tensor.type) && std::count(specials.begin(), specials.end(), value) > 0) continue;
    if (!std::isfinite(value) && std::count(kept.begin(), kept.end(), values[i]) == 0) {
      kept.push_back(values[i]);
    } else {
      const Bits within = is_floating(tensor.type) ? allowed.closest(value) : values[i];
      queue.emplace_back(allowed.rank(within), (i + 1) * tensor.recipe.seed, i);
    }
  }
  std::sort(queue.begin(), queue.end());
  __int128 taken = 0;
  for (size_t n = 0; n < queue.size(); ++n) {
    const __int128 most = allowed.last - static_cast<__int128>(queue.size() - 1 - n);
    taken = std::clamp(std::get<0>(queue[n]), n == 0 ? allowed.first : taken + 1, most);
    values[std::get<2>(queue[n])] = allowed.of_rank(taken);
  }
}

inline void expand(const Tensor& tensor, unsigned char* origin) {
  const Allowed allowed(tensor.type, tensor.recipe);
  const std::string_view order = tensor.recipe.order;
  const int size = size_of(tensor.type);
  const int64_t count = count_of(tensor);
  const int64_t columns = tensor.shape.empty() ? 1 : tensor.shape.back();
  const int64_t step = tensor.shape.empty() ? 0 : tensor.strides.back() * size;
  const Generator generate = with_specials(pattern_of(tensor.recipe, allowed, columns), tensor, columns);
  std::vector<Bits> values;
  for (int64_t first = 0; first < count; first += columns) {
    uint64_t key = 0;
    int64_t inner = count;
    for (size_t axis = 0; axis + 1 < tensor.shape.size(); ++axis)
      key = key * 0x9e3779b97f4a7c15 + first / (inner /= tensor.shape[axis]) % tensor.shape[axis];
    unsigned char* row = origin + offset_of(tensor, first);
    for (int64_t column = 0; column < columns; ++column) {
      const Bits bits = generate(key, column);
      std::memcpy(row + column * step, &bits, size);
      if (order != "any") values.push_back(bits);
    }
    if (order != "sorted") continue;
    std::stable_sort(values.end() - columns, values.end(),
                     [&](Bits x, Bits y) { return allowed.rank(x) < allowed.rank(y); });
  }
  if (order == "distinct") separate(tensor, allowed, values);
  for (size_t i = 0; i < values.size(); ++i) std::memcpy(origin + offset_of(tensor, i), &values[i], size);
}

}  // namespace warpcheck::repro
