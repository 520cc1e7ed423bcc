#include "core/case/values.h"

#include <gtest/gtest.h>

#include <cmath>
#include <set>

#include "core/base/hash.h"
#include "core/case/names.h"
#include "tests/property/property.h"

namespace warpcheck {
namespace {

Shape matrix(int64_t rows, int64_t cols) {
  return shape_of({.shape = {Expression::constant(rows), Expression::constant(cols)}}, {});
}

Domain floats(ElementType type, double low, double high) {
  return Domain::of(type, Range{{.floating = low}, {.floating = high}}, {});
}

TEST(Domain, RoundsItsBoundsInward) {
  const Domain domain = floats(ElementType::kF16, 0.1, 0.3);
  EXPECT_EQ(domain.low, 0.10003662109375);
  EXPECT_EQ(domain.high, 0.2998046875);
  EXPECT_EQ(Domain::of(ElementType::kF8E4M3, std::nullopt, {}).high, 448);
}

TEST(Values, KeepTheirPlaceWhenTheTensorShrinks) {
  const Fill fill{.pattern = Pattern::kUniform, .seed = 3, .spread = 1};
  const Domain domain = floats(ElementType::kF32, -1, 1);
  const std::vector<Bits> large = values_of({}, domain, matrix(3, 700), fill);
  const std::vector<Bits> small = values_of({}, domain, matrix(2, 5), fill);
  EXPECT_EQ(small[5 + 4], large[700 + 4]);
  EXPECT_NE(small[4], small[5 + 4]);

  std::vector<std::byte> written(4 * large.size());
  write_values({}, domain, matrix(3, 700), fill, written.data());
  EXPECT_EQ(std::string(reinterpret_cast<char*>(written.data()), written.size()),
            explicit_fill(domain.type, large).elements);
}

TEST(Domain, NumbersItsValuesInAscendingOrder) {
  check_property(3000, [] {
    const auto type = static_cast<ElementType>(*index_below(kElementNames.size()));
    const Domain domain = Domain::of(type, std::nullopt, {});
    const Bits bits = domain.nearest(std::ldexp(*rc::gen::arbitrary<double>(), -static_cast<int>(*index_below(200))));
    const Int128 ordinal = ordinal_of(type, bits);
    ASSERT_TRUE(ordinal >= domain.lowest && ordinal <= domain.highest);
    EXPECT_EQ(value_of(type, from_ordinal(type, ordinal)), value_of(type, bits));
    if (ordinal == domain.highest) return;
    const Bits next = from_ordinal(type, ordinal + 1);
    EXPECT_TRUE(is_floating(type) ? value_of(type, next) > value_of(type, bits)
                                  : ordinal_of(type, next) == ordinal + 1);
  });
}

TEST(Values, OfAnyRecipeKeepTheRangeAndOrderOfTheirTensor) {
  check_property(2000, [] {
    const auto type = static_cast<ElementType>(*index_below(kElementNames.size()));
    const Domain domain = Domain::of(type, Range{{-3.5, -3}, {100, 100}}, {});
    const Tensor tensor{.order = static_cast<Order>(*index_below(3))};
    const int64_t cols = 1 + *index_below(12);
    RC_PRE(tensor.order != Order::kDistinct || domain.has(2 * cols));
    const Fill fill{static_cast<Pattern>(1 + *index_below(names_of(Pattern{}).size() - 1)), Sprinkle::kNone,
                    *any_bits(), *rc::gen::arbitrary<double>(), *rc::gen::element(0.0, 1.0, 7.25, 300.0)};
    std::vector<double> values;
    for (const Bits bits : values_of(tensor, domain, matrix(2, cols), fill)) values.push_back(value_of(type, bits));
    ASSERT_EQ(values.size(), 2 * cols);
    for (const double value : values) ASSERT_TRUE(value >= -3.5 && value <= 100) << value;
    EXPECT_TRUE(tensor.order != Order::kSorted || std::is_sorted(values.begin() + cols, values.end()));
    EXPECT_TRUE(tensor.order != Order::kDistinct || std::set(values.begin(), values.end()).size() == values.size());
  });
}

TEST(Values, AreTheSameOnAnyNumberOfThreads) {
  const Fill fill{.pattern = Pattern::kUniform, .seed = 3, .spread = 1};
  for (const int64_t pitch : {0, 700, 703}) {
    const Shape shape{
        .rank = 3, .extents = {40, 30, 700}, .strides = {31 * pitch, pitch, 1}, .count = int64_t{40} * 30 * 700};
    const auto written_by = [&](int threads) {
      std::string bytes(sizeof(float) * 40 * 31 * 703, '\0');
      write_values({}, floats(ElementType::kF32, -1, 1), shape, fill, reinterpret_cast<std::byte*>(bytes.data()),
                   threads);
      return sha256(bytes);
    };
    for (const int threads : {2, 3, 11}) EXPECT_EQ(written_by(threads), written_by(1)) << pitch << " " << threads;
  }
}

TEST(Values, DistinctOnesCanUseUpTheirRange) {
  const std::vector<Bits> values = values_of(
      {.order = Order::kDistinct}, Domain::of(ElementType::kI8, std::nullopt, {}), matrix(16, 16), {.centre = 127});
  EXPECT_EQ(std::set(values.begin(), values.end()).size(), 256);
}

TEST(Values, AnIntegerSpecialRepeatsAmongDistinctOnes) {
  const Tensor tensor{.specials = {-100}, .order = Order::kDistinct};
  const Domain domain = Domain::of(ElementType::kI32, Range{{0, 0}, {63, 63}}, {});
  const Fill fill{.pattern = Pattern::kUniform, .sprinkle = Sprinkle::kScattered, .spread = 64};
  std::vector<Bits> values = values_of(tensor, domain, matrix(1, 64), fill);
  EXPECT_EQ(values_of(tensor, domain, matrix(1, 64), explicit_fill(domain.type, values)), values);
  EXPECT_GT(std::erase(values, encode_integer(domain.type, -100)), 1);
  EXPECT_EQ(std::set(values.begin(), values.end()).size(), values.size());
  EXPECT_LT(std::ranges::max(values), 64);
}

// Stored witnesses of huge cases are recipes. If this digest must change, kRecipeVersion changes, and the old
// meaning is kept for the old version.
TEST(Values, RecipesKeepTheirMeaning) {
  using enum ElementType;
  std::string bytes;
  for (const ElementType type : {kBF16, kF32, kF64, kU8, kI128}) {
    const Tensor tensor{.specials = is_floating(type) ? std::vector{-HUGE_VAL} : std::vector<double>()};
    for (size_t pattern = 1; pattern < names_of(Pattern{}).size(); ++pattern) {
      const Fill fill{static_cast<Pattern>(pattern), static_cast<Sprinkle>(pattern % 5), pattern, 20.5, 9};
      bytes += explicit_fill(type, values_of(tensor, Domain::of(type, std::nullopt, {}), matrix(3, 40), fill)).elements;
    }
  }
  EXPECT_EQ(kRecipeVersion, 1);
  EXPECT_EQ(sha256(bytes).substr(0, 16), "dcb09a169fbc8308");
}

}  // namespace
}  // namespace warpcheck
