// The parts of a huge case that need no GPU.
#include <gmock/gmock.h>

#include <set>

#include "core/case/image.h"
#include "core/case/sampling.h"
#include "core/job/parse.h"
#include "generators/extremes.h"
#include "tests/property/property.h"
#include "worker/engine/run/frames.h"
#include "worker/engine/triage/minimise.h"

namespace warpcheck {
namespace {

constexpr const char* kJob = R"(
sources = []
call = "f();"
require = ["cols % 4 == 0"]
[dims]
rows = "1..2000000"
cols = "4..65536"
ld = "cols..cols+8"
steps = "1..1000000"
[tensors]
x = { type = "u8", shape = ["rows", "cols"], strides = ["ld", 1], range = [1, 100] }
y = { type = "i16", shape = ["rows", "cols"], strides = ["ld", 1], role = "out" }
[reference]
each = { r = "rows" }
body = ";"
)";

constexpr int64_t kTwoTo31 = int64_t{1} << 31;

class HugeCase : public testing::Test {
 protected:
  Case drawn(uint64_t seed, int64_t elements, int64_t most_bytes = int64_t{40} << 30) const {
    return huge_cases(space, 0, elements, most_bytes)(random_of_case(seed, 0)).value().value();
  }

  Case with_dims(Dims dims) const { return space.cases_with_dims(0, std::move(dims))(random_of_case(1, 0)).value(); }

  Layout layout_of(const Case& test_case) const { return lay_out(job, variants[0], test_case); }

  Job job = parse_job(kJob, "/jobs/huge.toml");
  std::vector<Variant> variants = variants_of(job);
  CaseSpace space{job, variants, {}};
};

TEST_F(HugeCase, IsLegalAndALittlePastItsTargetWithinItsMemory) {
  ASSERT_TRUE(allows_huge_cases(space, 0));
  check_property(20, [&] {
    const uint64_t seed = *rc::gen::noShrink(any_bits());
    const Case test_case = drawn(seed, 2 * kTwoTo31);
    EXPECT_TRUE(space.dims(0).allows(test_case.dims));
    EXPECT_THAT(layout_of(test_case).tensors[0].shape.span,
                testing::AllOf(testing::Gt(2 * kTwoTo31), testing::Lt(3 * kTwoTo31)));
    EXPECT_LE(layout_of(drawn(seed, 2 * kTwoTo31, 4 * kTwoTo31)).bytes, 4 * kTwoTo31);
  });
  const Job narrow = parse_job(kJob, "/jobs/huge.toml", std::vector<std::string>{"rows=1..16000"});
  EXPECT_FALSE(allows_huge_cases(CaseSpace(narrow, variants, {}), 0));
}

TEST_F(HugeCase, IsCutToAThirdByADimThatItsSizeFollows) {
  EXPECT_THAT(at_a_third(space, with_dims({40'000, 60'000, 60'003, 900'000})).value().dims,
              testing::ElementsAre(40'000, 20'000, 20'003, 900'000));
  EXPECT_FALSE(at_a_third(space, with_dims({1, 4, 5, 900'000})));
}

TEST_F(HugeCase, CanGiveEveryRowItsFullLength) {
  const Job ragged = parse_job(R"(
sources = []
call = "f();"
[dims]
rows = "1..64"
cols = "1..100000000"
[tensors]
lengths = { type = "i32", shape = ["rows"], range = [0, "cols"] }
y = { type = "u8", shape = ["rows", "cols"], role = "out" }
)",
                               "/jobs/ragged.toml");
  const std::vector<Variant> choices = variants_of(ragged);
  const CaseSpace cases(ragged, choices, {});
  const Case drawn =
      huge_cases(cases, 0, kTwoTo31, 4 * kTwoTo31, Indices::kAllAtTop)(random_of_case(1, 0)).value().value();
  EXPECT_EQ(drawn.tensors[0].fill.pattern, Pattern::kConstant);
  EXPECT_EQ(drawn.tensors[0].fill.centre, drawn.dims[1]);
}

TEST_F(HugeCase, HasAShortFormThatExpandsToItsWholeImage) {
  Case test_case = with_dims({1100, 65532, 65533, 1});
  test_case.tensors[0] = {.offset = 3, .fill = {.pattern = Pattern::kUniform, .centre = 50, .spread = 50}};
  const Layout layout = layout_of(test_case);
  ASSERT_TRUE(is_tiled(job, test_case, layout));
  std::vector<std::byte> whole(layout.bytes);
  write_images(job, variants[0], test_case, layout, whole.data());
  for (int i = 0; i < 2; ++i) {
    const Tiling tiling = Tiling::of(layout.buffers[i].image_bytes);
    std::vector<std::byte> short_form(tiling.short_bytes());
    ASSERT_LT(tiling.short_bytes(), 4 * kTileBytes);
    write_short_image(job, variants[0], test_case, layout, i, short_form.data());
    for (int64_t at = 0; at < tiling.bytes; at += kAllocationAlign) {
      ASSERT_EQ(
          std::memcmp(&whole[layout.buffers[i].image_at + at], &short_form[tiling.shortened(at)], kAllocationAlign), 0)
          << at;
    }
  }
  const std::span x(&whole[layout.tensors[0].at], layout.tensors[0].shape.span);
  EXPECT_EQ(std::set(x.end() - 9999, x.end()).size(), 100);
  EXPECT_EQ(std::ranges::max(x), std::byte{100});
  EXPECT_EQ(x.data()[x.size()], static_cast<std::byte>(poison_element(test_case.poison, ElementType::kU8, 0)));
}

TEST_F(HugeCase, KnowsWhichBytesAreTheOutputs) {
  const Layout layout = layout_of(with_dims({3, 4, 7, 1}));
  const gpu::Footprint output = footprint_of_output(job, layout, 1);
  const int64_t origin = layout.tensors[1].at - layout.buffers[1].image_at;
  for (int64_t at = -2; at < 50; ++at)
    EXPECT_EQ(output.holds(origin + at), at >= 0 && at / 2 % 7 < 4 && at / 2 / 7 < 3) << at;
  EXPECT_FALSE(footprint_of_output(job, layout, 0).holds(layout.tensors[0].at));
}

TEST_F(HugeCase, IsSampledAtItsEndsItsThresholdsAndWherePoisonWasLeft) {
  const Case test_case = with_dims({1'500'000, 4096, 4096, 1});
  const Layout layout = layout_of(test_case);
  ASSERT_EQ(tuples_to_sample(job, variants[0], test_case, layout), 1'500'000);
  std::vector<double> places = places_to_sample(layout);
  places.insert(places.begin(), 0.25);
  const std::vector<Tuples> sample = choose_sample(1'500'000, job, layout, places);
  for (const int64_t row : {0L, 375'000L, kTwoTo31 / 8192, kTwoTo31 / 4096, kTwoTo31 / 2048, 1'499'999L}) {
    EXPECT_EQ(
        std::ranges::count_if(sample, [&](const Tuples& range) { return range.first <= row && row < range.last; }), 1)
        << row;
  }
  EXPECT_THAT(sample.size(), testing::AllOf(testing::Gt(50), testing::Lt(100)));
}

TEST_F(HugeCase, ShrinksToItsThresholdInFewHugeRuns) {
  int huge_runs = 0;
  const auto fails = [&](const Case& test_case) {
    huge_runs += space.dims(0).elements(test_case.dims) > (1 << 20) ? 1 : 0;
    return (test_case.dims[0] - 1) * test_case.dims[2] >= kTwoTo31;
  };
  const FirstFailing first_failing = [&](std::span<const Case> candidates, const Trial& like) -> std::optional<Trial> {
    const auto found = std::ranges::find_if(candidates, fails);
    return found == candidates.end() ? std::nullopt : std::optional(Trial{*found, like.outcome});
  };
  const Dims dims =
      minimise(space, {drawn(1, 2 * kTwoTo31), {}}, first_failing, [] { return false; }).trials.back().test_case.dims;
  EXPECT_LT(dims[0] * dims[1], kTwoTo31 + kTwoTo31 / 100);
  EXPECT_LT(huge_runs, 200);
}

}  // namespace
}  // namespace warpcheck
