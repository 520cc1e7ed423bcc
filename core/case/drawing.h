// What each Pattern means. The GPU's kernels include this header too, and draw the same bits as the host.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <span>

#include "core/case/case.h"
#include "core/case/noise.h"

namespace warpcheck {

// One row of one tensor.
struct Row {
  uint64_t key = 0;  // 0 for the first row
  int64_t length = 0;

  // Call it with the row's index on each axis but the last, in order.
  WC_HOST_DEVICE void descend(int64_t index) { key = key * 0x9e3779b97f4a7c15 + index; }
};

// A Fill that is not explicit, and the ends of its domain.
struct Recipe {
  Pattern pattern;
  Sprinkle sprinkle;
  uint64_t seed;
  double centre;
  double spread;
  double low;
  double high;
};

// The members of a domain that only its type can tell. Pattern::kNear needs the first three, and kRangeEnds the rest.
template <class Value>
struct Landmarks {
  Value below_centre, centre, above_centre;
  Value lowest, above_lowest, below_highest, highest;
};

// Random choices for a whole row or tensor use these column numbers, which no element has.
inline constexpr uint64_t kOfRow = ~uint64_t{0};
inline constexpr uint64_t kOfTensor = kOfRow - 1;

inline constexpr uint32_t kNormalBinades = 1023;

// The members of a floating domain, as doubles that are yet to be rounded to its type. Loops over them vectorise.
class Floats {
 public:
  using Value = double;

  WC_HOST_DEVICE explicit Floats(const Recipe& recipe) : low_(recipe.low), high_(recipe.high) {}

  WC_HOST_DEVICE double nearest(double value) const {
    value = std::isnan(value) ? 0 : value;
    value = value < low_ ? low_ : value;
    return high_ < value ? high_ : value;
  }

  // Draws uniformly from the members within [low, high].
  WC_HOST_DEVICE auto window(double low, double high) const {
    return [*this, low = std::clamp(low, low_, high_), high = std::clamp(high, low_, high_)](Noise random) {
      return nearest(low * (1 - random.unit()) + high * random.unit());
    };
  }

 private:
  double low_;
  double high_;
};

// `a` if two small numbers are equal, else `b`. Written as a condition, it would become a branch.
WC_HOST_DEVICE inline double if_equal(uint64_t one, uint64_t other, double a, double b) {
  const uint64_t mask = -(((one ^ other) - 1) >> 63);
  return std::bit_cast<double>((std::bit_cast<uint64_t>(a) & mask) | (std::bit_cast<uint64_t>(b) & ~mask));
}

WC_HOST_DEVICE inline Bits if_equal(uint64_t one, uint64_t other, Bits a, Bits b) {
  return std::array{b, a}[one == other ? 1 : 0];
}

// Exact, unlike std::exp2, so that every host agrees. `times` must be below kNormalBinades.
WC_HOST_DEVICE inline double halved(double value, uint64_t times) {
  return value * std::bit_cast<double>((kNormalBinades - times) << 52);
}

// The whole numbers within `spread` of 0, or of the domain's nearest end.
WC_HOST_DEVICE inline auto small_integers(const Recipe& recipe) {
  const double middle = std::round(std::clamp(0.0, recipe.low, recipe.high));
  const double low = std::max(middle - recipe.spread, std::ceil(recipe.low));
  const double count = std::min(middle + recipe.spread, std::floor(recipe.high)) - low + 1;
  return [=](Noise random) { return std::floor(low + count * random.unit()); };
}

// Faults are most common at the ends of a row, so half of the picks go there.
WC_HOST_DEVICE inline uint64_t hot_column(Noise random, int64_t length) {
  const uint64_t choice = random.bits() % 4;
  return choice == 0 ? 0 : (choice == 1 ? length - 1 : random.below(length));
}

// Each pattern is one loop without branches. To vectorise, it reads local copies, which the output cannot alias.
template <class Members>
class RowDrawer {
 public:
  using Value = Members::Value;

  WC_HOST_DEVICE RowDrawer(const Recipe& recipe, const Members& members, const Landmarks<Value>& landmarks,
                           const Row& row, int64_t start, std::span<Value> values)
      : recipe_(recipe), members_(members), landmarks_(landmarks), row_(row), start_(start), values_(values) {}

  WC_HOST_DEVICE void draw() const {
    switch (recipe_.pattern) {
      case Pattern::kExplicit:
      case Pattern::kConstant:
        return set_all(members_.nearest(recipe_.centre));
      case Pattern::kOneHot:
        return one_hot();
      case Pattern::kSmallIntegers:
        return each_random([members = members_, small = small_integers(recipe_)](Noise random) {
          return members.nearest(small(random));
        });
      case Pattern::kSparse:
        return sparse();
      case Pattern::kRamp:
        return ramp();
      case Pattern::kTies:
        return ties();
      case Pattern::kUniform:
      case Pattern::kLargeMean:
        return each_random(around_centre());
      case Pattern::kNegative:
        return each_random(members_.window(recipe_.centre - recipe_.spread, recipe_.centre));
      case Pattern::kNear:
        return near_centre();
      case Pattern::kWideRange:
        return wide_range();
      case Pattern::kRangeEnds:
        return range_ends();
    }
  }

 private:
  template <class ValueFrom>
  WC_HOST_DEVICE void each_random(const ValueFrom value_from) const {
    const RowNoise noise(recipe_.seed, row_.key);
    for (uint64_t column = start_; Value& value : values_) value = value_from(noise.at(column++));
  }

  WC_HOST_DEVICE auto around_centre() const {
    return members_.window(recipe_.centre - recipe_.spread, recipe_.centre + recipe_.spread);
  }

  WC_HOST_DEVICE void set_all(Value all) const {
    for (Value& value : values_) value = all;
  }

  WC_HOST_DEVICE void one_hot() const {
    set_all(members_.nearest(0));
    const uint64_t hot = hot_column(RowNoise(recipe_.seed, row_.key).at(kOfRow), row_.length) - start_;
    if (hot < values_.size()) values_[hot] = members_.nearest(recipe_.centre);
  }

  WC_HOST_DEVICE void sparse() const {
    const auto rarity = static_cast<uint32_t>(std::min<int64_t>(2 + row_.length / 16, UINT32_MAX));
    each_random([members = members_, small = small_integers(recipe_), rarity](Noise random) {
      return members.nearest(if_equal(random.choice(rarity), 0, small(random), 0.0));
    });
  }

  WC_HOST_DEVICE void ramp() const {
    const Members members = members_;
    const double centre = recipe_.centre;
    const double step = recipe_.spread / static_cast<double>(std::max<int64_t>(row_.length - 1, 1));
    // A column has fewer than 52 bits, and this conversion vectorises.
    for (uint64_t column = std::bit_cast<uint64_t>(0x1p52) + start_; Value& value : values_)
      value = members.nearest(centre + step * (std::bit_cast<double>(column++) - 0x1p52));
  }

  WC_HOST_DEVICE void ties() const {
    const auto kind = [&](int number) { return around_centre()(RowNoise(recipe_.seed, number).at(kOfTensor)); };
    const auto count = static_cast<uint32_t>(2 + recipe_.seed % 3);
    each_random([count, first = kind(0), second = kind(1), third = kind(2), fourth = kind(3)](Noise random) {
      const uint64_t choice = random.choice(count);
      return if_equal(choice / 2, 0, if_equal(choice, 0, first, second), if_equal(choice, 2, third, fourth));
    });
  }

  // Of 32 choices, 12 are the centre and its two neighbours, and the others are ever nearer to it.
  WC_HOST_DEVICE void near_centre() const {
    each_random([members = members_, centre = recipe_.centre, spread = recipe_.spread, before = landmarks_.below_centre,
                 same = landmarks_.centre, after = landmarks_.above_centre](Noise random) {
      const uint64_t choice = random.choice(32);
      const Value near = members.nearest(centre + halved(spread * random.signed_unit(), (choice - 12) % 32));
      return if_equal(choice / 4, 0, before, if_equal(choice / 4, 1, same, if_equal(choice / 4, 2, after, near)));
    });
  }

  // Magnitudes from the centre down.
  WC_HOST_DEVICE void wide_range() const {
    // A stored recipe can hold any spread, and no type has more binades than this.
    const auto binades = static_cast<uint32_t>(std::fmin(std::fmax(recipe_.spread, 0), 4096));
    const double heads = recipe_.low >= 0 ? 1 : -1;
    const double tails = recipe_.low >= 0 || recipe_.high > 0 ? 1 : -1;
    const auto draw_with = [&](auto halve) {
      each_random([=, members = members_, largest = recipe_.centre](Noise random) {
        const double magnitude = halve(largest * (1 - random.unit() / 2), random.choice(binades + 1));
        return members.nearest(if_equal(random.coin(), 1, heads, tails) * magnitude);
      });
    };
    if (binades < kNormalBinades) return draw_with([](double value, uint64_t times) { return halved(value, times); });
    draw_with([](double value, uint64_t times) { return std::ldexp(value, -static_cast<int>(times)); });
  }

  // Eight equally likely values at each end: a zero, the end's neighbour, and the end itself.
  WC_HOST_DEVICE void range_ends() const {
    const auto near_end = [&](Value last, Value next, double zero) {
      return [zero = members_.nearest(zero), next, last](uint64_t choice) {
        return if_equal(choice, 0, zero, if_equal(choice, 1, next, last));
      };
    };
    each_random(
        [top = near_end(landmarks_.highest, landmarks_.below_highest, 0),
         bottom = near_end(landmarks_.lowest, landmarks_.above_lowest, recipe_.low < 0 ? -0.0 : 0.0)](Noise random) {
          return if_equal(random.coin(), 0, top(random.choice(8)), bottom(random.choice(8)));
        });
  }

  const Recipe& recipe_;
  Members members_;
  const Landmarks<Value>& landmarks_;
  Row row_;
  int64_t start_;
  std::span<Value> values_;
};

// Replaces some of the values by `specials`, as `recipe.sprinkle` says.
WC_HOST_DEVICE inline void sprinkle_specials(const Recipe& recipe, std::span<const double> specials, const Row& row,
                                             int64_t start, std::span<double> values) {
  if (recipe.sprinkle == Sprinkle::kNone || specials.empty()) return;
  const RowNoise noise(~recipe.seed, row.key);
  const Noise of_row = noise.at(kOfRow);
  const uint64_t hot = hot_column(of_row, row.length);
  const uint64_t other = hot_column(noise.at(kOfTensor), row.length);
  const auto is_special = [&](uint64_t column) {
    switch (recipe.sprinkle) {
      case Sprinkle::kSingle:
        return column == hot;
      case Sprinkle::kScattered:
        return noise.at(column).choice(2 + recipe.seed % 4) == 0;
      case Sprinkle::kRuns:
        return column >= std::min(hot, other) && column <= std::max(hot, other);
      default:
        return of_row.unit() < 0.5;
    }
  };
  for (uint64_t column = start; double& value : values) {
    if (is_special(column)) {
      const uint64_t kind = recipe.sprinkle == Sprinkle::kScattered ? noise.at(column).bits() : of_row.bits() >> 2;
      value = specials[kind % specials.size()];
    }
    ++column;
  }
}

}  // namespace warpcheck
