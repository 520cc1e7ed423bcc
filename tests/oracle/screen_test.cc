// The screen passes what the host passes, with the same counts, and nothing that the host would fail.
#include <cmath>

#include "tests/oracle/test_screen.h"

namespace warpcheck::oracle {
namespace {

using testing::Contains;
using testing::Each;
using testing::HasSubstr;

constexpr KernelTraits kKernel = kCancels | kRoundsToF32;

// Returns whether both passed the case.
bool expect_agreement(TestReference& reference, TestScreen& screen) {
  const Verdict host = reference.judge({.kernel = kKernel});
  const ScreenResult result = screen.run();
  EXPECT_EQ(result.referral == Referral::kNone, host.kind == VerdictKind::kAgrees) << host.message;
  if (result.referral != Referral::kNone || host.kind != VerdictKind::kAgrees) return false;
  const Verdict& device = result.verdict;
  EXPECT_THAT(device, Agrees(host.judged, host.unjudged));
  EXPECT_EQ(device.judged_tensors, host.judged_tensors);
  EXPECT_EQ(device.unjudged_tensors, host.unjudged_tensors);
  EXPECT_EQ(device.computed_tensors, host.computed_tensors);
  EXPECT_EQ(device.nans_from_finite_inputs, host.nans_from_finite_inputs);
  EXPECT_NEAR(device.worst_error, host.worst_error, 1e-6);
  for (int i = 0; i < kMostTensors; ++i) {
    EXPECT_FLOAT_EQ(device.expected[i].low, host.expected[i].low);
    EXPECT_FLOAT_EQ(device.expected[i].high, host.expected[i].high);
  }
  return true;
}

TEST(Screen, HasTheHostsToleranceAndVectors) {
  TestReference reference(R"(
dims = { rows = "1..200", cols = "1..8" }
[tensors]
x = { type = "f16", shape = ["rows", "cols"] }
y = { type = "f32", shape = ["rows", "cols"], role = "out" }
[reference]
each = { r = "rows" }
body = '''
std::vector<real> weights;
real sum = 0;
for (i64 c = 0; c < cols; ++c) weights.push_back(exp(x(r, c)));
for (const real& weight : weights) sum += weight;
for (i64 c = 0; c < cols; ++c) y(r, c) = weights[c] / sum;
''')");
  TestScreen screen(reference, kKernel);
  constexpr int kRows = 140;
  constexpr int kCols = 3;
  std::vector<double> x(kRows * kCols);
  for (size_t i = 0; i < x.size(); ++i) x[i] = static_cast<double>(i * i % 61) / 16;
  std::vector<double> y;
  for (size_t i = 0; i < x.size(); ++i) {
    const double* row = &x[i - i % kCols];
    y.push_back(std::exp(x[i]) / (std::exp(row[0]) + std::exp(row[1]) + std::exp(row[2])));
  }
  reference.start({kRows, kCols}).given("x", x).left("y", y);
  EXPECT_TRUE(expect_agreement(reference, screen));
  EXPECT_EQ(screen.run(1024).referral, Referral::kOutOfHeap);

  // The last element is moved further and further, until both must have failed it.
  const double right = y.back();
  int passes = 0;
  for (int step = -22; step <= -14; ++step) {
    y.back() = right * (1 + std::ldexp(1, step));
    passes += expect_agreement(reference.left("y", y), screen) ? 1 : 0;
  }
  EXPECT_THAT(passes, testing::AllOf(testing::Gt(0), testing::Lt(9)));
  EXPECT_THAT(screen.run().suspects, Each(kRows - 1));
}

// Rows of different lengths, whose vectors hold sums and products, and are changed in each way that a body can.
std::string job_of_running_sums(const std::string& last_lines) {
  return R"(
dims = { n = "1..80" }
[tensors]
x = { type = "f32", shape = ["n"] }
y = { type = "f32", shape = ["n"], role = "out" }
[reference]
each = { i = "n" }
body = '''
std::vector<i64> order(i % 3 + 1);
std::vector<std::vector<real>> table(2, std::vector<real>(order.size()));
for (i64 j = 0; j < order.size(); ++j) order[j] = j;
for (const i64 j : order) {
  for (i64 p = 0; p <= i; p += 16) table[1][j] += x(p) * x(j);
}
std::vector<real> sums = table[1];
for (real& sum : sums) {
  sum -= x(i);
  if (i % 2 == 0) break;
}
)" + last_lines +
         "'''";
}

TEST(Screen, KeepsSumsOpenInVectorsOfEitherKind) {
  constexpr int kCount = 70;
  std::vector<double> x(kCount);
  for (int i = 0; i < kCount; ++i) x[i] = static_cast<float>(std::sin(i + 1));
  std::vector<double> y(kCount);
  for (int i = 0; i < kCount; ++i) {
    for (int p = 0; p <= i; p += 16) y[i] += x[p] * (x[0] + x[i % 3]);
    y[i] -= (i % 2 == 1 || i % 3 == 0 ? 2 : 1) * x[i];
  }
  TestReference handled(job_of_running_sums("y(i) = sums[0] + sums.back();"));
  TestScreen interleaved(handled, kKernel);
  EXPECT_TRUE(expect_agreement(handled.start({kCount}).given("x", x).left("y", y), interleaved));
  std::vector<double> with_infinity = x;
  with_infinity.back() = INFINITY;
  handled.given("x", with_infinity);
  EXPECT_EQ(interleaved.run().referral, Referral::kUnclear) << "its code takes the inputs to be finite";

  TestReference referred(job_of_running_sums("real& first = sums[0]; first += sums.back(); y(i) = sums.data()[0];"));
  EXPECT_THROW(TestScreen(referred, kKernel), std::runtime_error);
  TestScreen plain(referred, kKernel, true);
  EXPECT_TRUE(expect_agreement(referred.start({kCount}).given("x", x).left("y", y), plain));
}

TEST(Screen, KeepsTheRulesForOutputsAndDoubts) {
  TestReference reference(R"(
dims = { n = "1..8", step = "0..2" }
[tensors]
x = { type = "f32", shape = ["n"], specials = ["nan", "inf"] }
sums = { type = "f32", shape = ["2 * n"], role = "inout" }
signs = { type = "i32", shape = ["n"], role = "out" }
roots = { type = "f32", shape = ["n"], role = "out" }
[reference]
each = { i = "n" }
body = '''
if (x(i) == 5) return;
for (int twice = 0; twice < 2; ++twice) {
  sums(2 * i * step) += x(i);
  if (x(i) == 7) sums(2 * i * step + 1) += 1;
}
signs(i) = x(i) * x(i) / 3 * 3 > 4 ? 1 : 0;
roots(i) = sqrt(x(i) / 3 - x(i) * x(i) / 9);
''')");
  TestScreen screen(reference, kKernel);
  const auto given = [&](const std::vector<double>& x, int64_t step = 1) -> TestReference& {
    reference.start({2, step}).given("x", x).given("sums", {1, 1, 1, 1}).left("sums", {3, 1, 1 + 2 * x[1], 1});
    return reference.left("signs", {0, 1}).left("roots", {std::sqrt(2.0) / 3, NAN});
  };
  EXPECT_TRUE(expect_agreement(given({1, 6}), screen));
  EXPECT_TRUE(expect_agreement(given({1, 7}).left("sums", {3, 1, 15, 3}), screen));
  EXPECT_TRUE(expect_agreement(given({1, 2}).left("roots", {std::sqrt(2.0) / 3, 9}), screen)) << "in doubt";
  EXPECT_FALSE(expect_agreement(given({1, 6}).left("sums", {3, 2}), screen)) << "it should stay";
  EXPECT_FALSE(expect_agreement(given({1, 6}).left("signs", {1}), screen));
  EXPECT_FALSE(expect_agreement(given({1, 5}), screen)) << "the reference gives no value";
  screen.allow_race();
  EXPECT_FALSE(expect_agreement(given({1, 6}, 0), screen)) << "two iterations add to one element";
  EXPECT_FALSE(expect_agreement(given({1, 6}, 2), screen)) << "an index is outside its shape";

  reference.start({1, 1}).given("x", {2}).given("sums", {0, 0}).left("signs", {0});
  EXPECT_FALSE(expect_agreement(reference, screen)) << "poison is wrong even in doubt";

  given({1, 6});
  EXPECT_THAT(screen.run().suspects, Each(kNoSuspect));
  given({1, 3});
  EXPECT_THAT(screen.run().suspects, Contains(1)) << "NaN where the bound says nothing";
}

TEST(Screen, DoesNotCompileWhatAGpuLacks) {
  TestReference reference(R"(
dims = { n = "1..8" }
tensors.y = { type = "i32", shape = ["n", "4"], role = "out" }
[reference]
each = { i = "n" }
body = "std::array<i64, 4> row = {i, 3, 2, 1}; std::sort(row.begin(), row.end()); for (int j = 0; j < 4; ++j) y(i, j) = row[j];"
)");
  EXPECT_THAT([&] { TestScreen(reference, 0); }, testing::ThrowsMessage<std::runtime_error>(HasSubstr("sort")));
}

}  // namespace
}  // namespace warpcheck::oracle
