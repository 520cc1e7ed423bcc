#include "core/case/patterns.h"

#include <algorithm>
#include <cmath>

#include "core/base/vectorize.h"

namespace warpcheck {
namespace {

class Integers {
 public:
  using Value = Bits;

  explicit Integers(const Domain& domain) : domain_(domain) {}

  Bits nearest(double value) const { return domain_.nearest(value); }

  auto window(double low, double high) const {
    const Int128 lowest = low <= domain_.low ? domain_.lowest : decode_integer(domain_.type, nearest(low));
    const Int128 highest = high >= domain_.high ? domain_.highest : decode_integer(domain_.type, nearest(high));
    const Bits width = static_cast<Bits>(std::max(highest, lowest)) - static_cast<Bits>(lowest);
    return [type = domain_.type, lowest, width](Noise random) {
      Bits step = random.wide();
      if (width < UINT64_MAX) {
        step = random.below(static_cast<uint64_t>(width) + 1);
      } else if (width + 1 != 0) {
        step %= width + 1;
      }
      return encode_integer(type, static_cast<Int128>(static_cast<Bits>(lowest) + step));
    };
  }

 private:
  const Domain& domain_;
};

Bits step_from(const Domain& domain, Bits bits, int steps) {
  const Int128 ordinal = ordinal_of(domain.type, bits);
  const auto room =
      static_cast<Bits>(steps < 0 ? ordinal : domain.highest) - static_cast<Bits>(steps < 0 ? domain.lowest : ordinal);
  return room < static_cast<Bits>(std::abs(steps)) ? bits : from_ordinal(domain.type, ordinal + steps);
}

template <class Convert>
auto landmarks_of(const Fill& fill, const Domain& domain, Convert convert) {
  const auto beside = [&](Bits bits, int steps) { return convert(step_from(domain, bits, steps)); };
  Landmarks<std::decay_t<decltype(convert(Bits()))>> landmarks{};
  if (fill.pattern == Pattern::kNear) {
    const Bits centre = domain.nearest(fill.centre);
    landmarks.below_centre = beside(centre, -1);
    landmarks.centre = beside(centre, 0);
    landmarks.above_centre = beside(centre, 1);
  } else if (fill.pattern == Pattern::kRangeEnds) {
    const Bits lowest = from_ordinal(domain.type, domain.lowest);
    const Bits highest = from_ordinal(domain.type, domain.highest);
    landmarks.lowest = convert(lowest);
    landmarks.above_lowest = beside(lowest, 1);
    landmarks.below_highest = beside(highest, -1);
    landmarks.highest = convert(highest);
  }
  return landmarks;
}

void draw_floats_here(const Fill& fill, const Domain& domain, const Row& row, int64_t start, std::span<double> values) {
  const Recipe recipe = recipe_of(fill, domain);
  RowDrawer(recipe, Floats(recipe), floating_landmarks(fill, domain), row, start, values).draw();
}

}  // namespace

Row row_at(const Shape& shape, const Index& index) {
  Row row{.length = shape.row_length()};
  for (int axis = 0; axis + 1 < shape.rank; ++axis) row.descend(index[axis]);
  return row;
}

Recipe recipe_of(const Fill& fill, const Domain& domain) {
  return {fill.pattern, fill.sprinkle, fill.seed, fill.centre, fill.spread, domain.low, domain.high};
}

Landmarks<double> floating_landmarks(const Fill& fill, const Domain& domain) {
  return landmarks_of(fill, domain, [&](Bits bits) { return decode_float(domain.type, bits); });
}

void draw_floats(const Fill& fill, const Domain& domain, const Row& row, int64_t start, std::span<double> values) {
  widely_vectorized<draw_floats_here>()(fill, domain, row, start, values);
}

void draw_integers(const Fill& fill, const Domain& domain, const Row& row, int64_t start, std::span<Bits> values) {
  RowDrawer(recipe_of(fill, domain), Integers(domain), landmarks_of(fill, domain, std::identity()), row, start, values)
      .draw();
}

}  // namespace warpcheck
