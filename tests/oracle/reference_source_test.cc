// Compiles real references and calls them. Compiling is slow, so each test takes one job through several cases.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>
#include <stdexcept>

#include "tests/oracle/test_reference.h"

namespace warpcheck::oracle {
namespace {

using enum VerdictKind;
using testing::AllOf;
using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::IsNan;
using testing::ThrowsMessage;

TEST(Reference, JudgesPaddedRowsAndNamesTheFirstWrongElement) {
  TestReference job(R"toml(
    dims = { rows = "0..9", cols = "1..9" }
    scalars.gain = { type = "f32", values = [1] }
    tensors.x = { type = "f16", shape = ["rows", "cols"], strides = ["cols+1", 1] }
    tensors.y = { type = "f16", shape = ["rows", "cols"], strides = ["cols+1", 1], role = "out", alias = "x" }
    [reference]
    each = { r = "rows" }
    body = '''
    real total = 0;
    for (i64 c = 0; c < cols; ++c) total += x(r, c);
    for (i64 c = cols - 1; c >= 0; --c) y(r, c) = x(r, c) * gain / total;
    ''')toml");
  const auto start = [&]() -> TestReference& { return job.start({2, 2}, {2}).given("x", {1, 2, NAN, 1, 3}); };
  EXPECT_THAT(start().left("y", {2. / 3, 4. / 3, 99, 0.5, 1.5}).judge(), Agrees(4, 0));
  EXPECT_GT(job.judge().worst_error, 0.5);
  EXPECT_LE(job.judge().worst_error, 1);

  const Verdict wrong = start().left("y", {2. / 3, 4. / 3, 0, 0.25, 0}).judge();
  EXPECT_THAT(wrong, Rules(kWrongValue, 0, "y[1,0] is 0.25, expected 0.5"));
  EXPECT_EQ(wrong.tensor, 1);
  EXPECT_EQ(wrong.element, 2);
  EXPECT_EQ(wrong.wrong, 2);
  EXPECT_THAT(start().left("y", {0.5}).judge(), Rules(kWrongValue, 0, "y[0,0] is 0.5, expected 0.66667 ± 0.00024"));
  EXPECT_THAT(start().left("y", {2. / 3}).judge(), Rules(kUnwrittenOutput, 0, "y[0,1] was never written"));
  EXPECT_THAT(start().alias("y", "x").left("y", {2. / 3}).judge(), Rules(kWrongValue, 0, "y[0,1] is 2,"));
  EXPECT_THAT(job.start({0, 2}, {2}).judge(), Agrees(0, 0));
}

TEST(Reference, MapsTheErrorsOfOneOutput) {
  TestReference job(R"toml(
    dims = { rows = "0..999", cols = "1..999" }
    tensors.y = { type = "f32", shape = ["rows", "cols"], role = "out", partial = true }
    tensors.counts = { type = "i32", shape = [4], role = "inout" }
    [reference]
    tolerance = "fixed"
    atol = 2
    body = '''
    for (i64 i = 1; i < rows * cols; ++i) y(i / cols, i % cols) = 0;
    counts(0) = counts(1) = 10;
    ''')toml");
  const auto grid = std::make_unique<ErrorGrid>();
  const auto ratios = [&](int tensor) {
    grid->tensor = tensor;
    job.judge({.grid = grid.get()});
    return std::vector(grid->ratios, grid->ratios + int64_t{grid->cell_rows} * grid->cell_columns);
  };
  job.start({2, 3}).left("y", {7, 0, 1, -8, NAN, 2}).given("counts", {0, 0, 3, 4}).left("counts", {10, 15, 3, 5});
  EXPECT_THAT(ratios(0), ElementsAre(-1, 0, 0.5, 4, INFINITY, 1));
  EXPECT_THAT(ratios(1), ElementsAre(0, 2.5, 0, INFINITY));
  EXPECT_EQ(job.judge({.grid = grid.get()}).wrong, 4);
  EXPECT_EQ(job.judge().wrong, 4);

  std::vector<double> values(size_t{130} * 300);
  values.back() = 6;
  job.start({130, 300}).left("y", values);
  std::vector<float> expected(size_t{kMostCellRows} * kMostCellColumns);
  expected.back() = 3;
  EXPECT_EQ(ratios(0), expected);
  EXPECT_EQ(grid->rows, 130);
  EXPECT_EQ(grid->columns, 300);
}

class Copy : public testing::Test {
 protected:
  // Two rows of four, right but for `changes`.
  static TestReference& with(const std::vector<std::pair<int, double>>& changes) {
    static TestReference job(R"toml(
      dims = { rows = "1..9" }
      tensors.x = { type = "f32", shape = ["rows", 4] }
      tensors.y = { type = "f32", shape = ["rows", 4], role = "out" }
      reference = { each = { r = "rows" }, body = "for (int c = 0; c < 4; ++c) y(r, c) = x(r, c);", atol = 1e-6 })toml");
    std::vector<double> values = {0.1, 1, 2, 3, 4, 5, 6, INFINITY};
    job.start({2}).given("x", values);
    for (const auto& [position, value] : changes) values[position] = value;
    return job.left("y", values);
  }
};

TEST_F(Copy, SaysWhatTheErrorsLookLike) {
  const auto message = [](const std::vector<std::pair<int, double>>& changes) {
    return std::string(with(changes).judge().message);
  };
  EXPECT_THAT(message({{1, 9}}), EndsWith("expected 1 ± 1.1e-06"));
  EXPECT_THAT(message({{7, 9}}), EndsWith("; only the last element is wrong"));
  EXPECT_THAT(message({{3, 9}, {7, 9}}), EndsWith("; only the last 1 of each row is wrong"));
  EXPECT_THAT(message({{0, 9}, {2, 9}}), EndsWith("; 2 elements are wrong, all in that row"));
  EXPECT_THAT(message({{1, 9}, {5, 9}}), EndsWith("; 2 elements are wrong, all in that column"));
  EXPECT_THAT(message({{3, 9}, {4, 9}, {5, 9}, {6, 9}, {7, 9}}), EndsWith("; only the last 5 elements are wrong"));
  EXPECT_THAT(message({{1, NAN}, {6, NAN}}), EndsWith("; 2 of 8 elements are wrong; each wrong one is NaN"));
}

TEST(ReferenceParts, BalanceOnlyIfEachElementIsWrittenOnce) {
  TestReference job(R"toml(
      dims = { twice = "0..1", step = "1..999" }
      tensors.y = { type = "i32", shape = [1000], role = "out" }
      reference = { each = { i = 1000 }, body = "y((twice && i == 999 ? 3 : i) * step % 1000) = 7;" })toml");
  // In order, all over the place, and backwards.
  for (const int step : {1, 37, 999}) {
    for (const int twice : {0, 1}) {
      job.start({twice, step}).left("y", std::vector<double>(1000, 7));
      uint64_t balance = 0;
      for (int part = 0; part < 3; ++part) {
        const Verdict verdict = job.judge({.part = part, .parts = 3});
        EXPECT_THAT(verdict, Agrees(part == 2 ? 334 : 333, 0));
        balance += verdict.coverage_balance;
      }
      EXPECT_EQ(balance != 0, twice == 1) << step;
    }
  }
}

TEST_F(Copy, JudgesOnlyASampleOrListsWhatItExpects) {
  const std::array<TupleRange, 2> sample = {{{0, 1}, {1, 9}}};
  EXPECT_THAT(with({{5, 9}}).judge({.sample = sample.data(), .sample_count = 1}), Agrees(4, 0));
  EXPECT_THAT(with({{5, 9}}).judge({.sample = sample.data(), .sample_count = 2}), Rules(kWrongValue, 0, "y[1,1] is 9"));

  static std::vector<Expectation> heard;
  EXPECT_THAT(with({{5, 9}}).judge({.listener = [](const Expectation& one) { heard.push_back(one); }}), Agrees(0, 0));
  ASSERT_EQ(heard.size(), 8);
  EXPECT_TRUE(std::ranges::all_of(heard, &Expectation::complete));
  EXPECT_EQ(heard[7].low, INFINITY);
  for (const auto& [end, away] : {std::pair(heard[1].low, 0.0F), std::pair(heard[1].high, 2.0F)}) {
    EXPECT_THAT(with({{1, end}}).judge(), Agrees(8, 0));
    EXPECT_EQ(with({{1, std::nextafter(static_cast<float>(end), away)}}).judge().wrong, 1);
  }
}

TEST(Reference, JudgesNothingWithoutBodyOrCheck) {
  const std::string text = R"toml(
    tensors.x = { type = "i32", shape = [1], role = "inout" }
    tensors.y = { type = "f32", shape = [2], role = "out" }
    reference = { prepare = "x(0) = 7;" })toml";
  TestReference job(text);
  job.start({}).given("x", {1}).prepare();
  EXPECT_THAT(job.contents("x"), ElementsAre(7));
  EXPECT_THAT(job.judge(), Agrees(0, 0));
}

TEST(Reference, ReadsBackWhatItWroteAndLeavesTheRestUnchanged) {
  TestReference job(R"toml(
    dims = { n = "1..9" }
    [tensors]
    bin = { type = "u8", shape = ["n"] }
    sums = { type = "f64", shape = [3], role = "inout" }
    counts = { type = "i32", shape = [2], role = "out" }
    kept = { type = "bool", shape = ["n"], role = "out", partial = true }
    first = { type = "i64", shape = [], role = "out" }
    [reference]
    body = '''
    for (i64 i = 0; i < n; ++i) {
      sums(bin(i)) += old(sums)(2);
      counts(bin(i))++;
    }
    std::vector<bool> flags{counts(0) > counts(1)};
    kept(0) = flags[0];
    first() = sums(0) / 2;
    ''')toml");
  job.start({3}).given("bin", {0, 1, 0}).given("sums", {1, 2, 10});
  job.left("sums", {21, 12}).left("counts", {2, 1}).left("kept", {1}).left("first", {10});
  EXPECT_THAT(job.judge(), Agrees(7, 0));
  job.given("sums", {1, 2, -0.0}).left("sums", {1, 2, 0}).left("first", {0});
  EXPECT_THAT(job.judge(), Agrees(7, 0)) << "adding 0 turns -0 into 0";
  job.given("sums", {1, 2, 10}).left("sums", {21, 12});
  EXPECT_THAT(job.left("first", {11}).judge(), Rules(kWrongValue, 0, "first is 11, expected 10"));
  EXPECT_THAT(job.left("kept", {2}).judge(), Rules(kWrongValue, 0, "kept[0] is 2, expected 1"));
  EXPECT_THAT(job.left("sums", {21, 12, 0}).judge(), Rules(kWrongValue, 0, "sums[2] is 0, expected to stay 10"));
  EXPECT_THAT(job.given("bin", {0, 0, 0}).judge(), Rules(kJobError, 7, "gives no value for counts[1]"));
}

TEST(Reference, ReportsTheJobsMistakesAtTheirLines) {
  TestReference job(R"toml(
    dims = { mode = "0..9", parts = "0..9" }
    tensors.y = { type = "i32", shape = [2, 1], role = "inout" }
    [reference]
    each = { i = "cdiv(4, parts) - -min(0, 1 << 40)" }
    body = '''
    y(0, 0) = 1;
    if (mode == 1) y(i, -1) = 1;
    if (mode == 2 && i == 0) y(1, 0) = 1;
    if (mode == 2 && i == 1) y(1, 0) += 1;
    if (mode == 3) throw std::runtime_error("100%s wrong");
    if (mode == 4) throw 4;
    if (mode == 5) throw std::bad_alloc();
    if (mode != 6) continue;
    y(0, 0) = i;
    ''')toml");
  const auto judge = [&](int mode, int parts = 3) { return job.start({mode, parts}).given("y", {1, 1}).judge(); };
  EXPECT_THAT(judge(1), Rules(kJobError, 9, "index -1 on axis 1 of y is outside its shape [2, 1]"));
  EXPECT_THAT(judge(2), Rules(kJobError, 11, "reads y[1,0], which another iteration of `each` wrote"));
  EXPECT_THAT(judge(3), Rules(kJobError, 8, "`body` threw an exception: 100%s wrong"));
  EXPECT_THAT(judge(4), Rules(kJobError, 8, "`body` threw an exception"));
  EXPECT_THAT(judge(5), Rules(kOutOfMemory, 8, "out of memory"));
  EXPECT_THAT(judge(6), Rules(kWrongValue, 0, "y[0,0] is 1, expected 0"));
  EXPECT_THAT(judge(0, 0), Rules(kJobError, 8, "an extent of `each` divides by zero"));
  EXPECT_THAT(judge(0), Agrees(3, 0));
}

TEST(Reference, LeavesAnIterationUnjudgedIfItTakesADoubtfulBranch) {
  TestReference job(R"toml(
    tensors.x = { type = "f32", shape = [2] }
    tensors.y = { type = "f32", shape = [2], role = "out" }
    tensors.z = { type = "f32", shape = [2], role = "inout" }
    [reference]
    each = { i = 2 }
    body = '''
    y(i) = 0;
    if (x(i) / 3 <= 1) return;
    y(i) = z(i) = 1;
    ''')toml");
  job.start({}).given("x", {3, 6}).given("z", {0, 0});
  EXPECT_THAT(job.left("y", {0, 1}).left("z", {0, 1}).judge(), Agrees(2, 2));
  EXPECT_THAT(job.left("y", {1, 1}).left("z", {1, 1}).judge(), Agrees(2, 2));
  EXPECT_THAT(job.left("y", {1, 0}).judge(), Rules(kWrongValue, 0, "y[1] is 0, expected 1"));
  EXPECT_THAT(job.given("x", {2, 6}).judge(), Rules(kWrongValue, 0, "y[0] is 1, expected 0"));
}

TEST(Reference, SeesAnUnwrittenOutputEvenWhereItsValueIsNotJudged) {
  TestReference job(R"toml(
    tensors.x = { type = "f32", shape = [] }
    tensors.y = { type = "f32", shape = [], role = "out" }
    tensors.z = { type = "f32", shape = [], role = "out" }
    [reference]
    body = "y() = x() / 3 < 1 ? 0 : 1; z() = 1 / (x() * 1.0001 - 2000.2000001);")toml");
  const Verdict vacuous = job.start({}).given("x", {2000}).left("y", {1}).left("z", {2000}).judge();
  EXPECT_THAT(vacuous, Agrees(1, 1));
  EXPECT_EQ(vacuous.judged_tensors, 0b010);
  EXPECT_EQ(vacuous.unjudged_tensors, 0b100);
  EXPECT_THAT(job.left("z", {NAN}).judge(), Agrees(1, 1));
  EXPECT_THAT(job.start({}).given("x", {2000}).left("y", {1}).judge(), Rules(kUnwrittenOutput, 0, "z was never"));
  EXPECT_THAT(job.start({}).given("x", {3}).left("z", {3}).judge(), Rules(kUnwrittenOutput, 0, "y was never"));
}

TEST(Reference, ChecksAnswersThatAreNotUnique) {
  TestReference job(R"toml(
    tensors.x = { type = "f32", shape = [2] }
    tensors.at = { type = "i32", shape = [], role = "out" }
    tensors.shares = { type = "f16", shape = [2], role = "out" }
    tensors.state = { type = "i32", shape = [], role = "inout" }
    reference.check = '''
    expect(at() >= 0 && at() < 3);
    expect(x(0) / 3 < 1);
    expect(x(at()) >= x(1 - at()));
    expect_close(shares(0) + shares(1), old(state)());
    ''')toml");
  const auto start = [&]() -> TestReference& { return job.start({}).given("x", {1, 1}).given("state", {1}); };
  EXPECT_THAT(start().left("at", {0}).left("shares", {1. / 3, 2. / 3}).judge(), Agrees(5, 0));
  EXPECT_THAT(job.left("at", {2}).judge(), Rules(kJobError, 10, "`expect` it to be in range first"));
  EXPECT_THAT(job.left("at", {1}).judge(), Agrees(5, 0));
  EXPECT_THAT(job.given("x", {3, 3}).judge(), Agrees(4, 1));
  EXPECT_THAT(job.given("x", {3, 1}).judge(), Rules(kWrongValue, 10, "expect(x(at()) >= x(1 - at())) failed"));
  EXPECT_THAT(start().judge(), Rules(kWrongValue, 8, "the last output read was at = -1, as before the call"));
  EXPECT_THAT(job.left("at", {0}).judge(), Rules(kWrongValue, 11, "failed: got nan, expected 1"));
  EXPECT_THAT(job.left("shares", {0.5, 0.25}).judge(), Rules(kWrongValue, 11, "got 0.75, expected 1 ± 0.00037"));
  EXPECT_THAT(job.left("state", {5}).judge(), Rules(kWrongValue, 0, "state is 5, expected to stay 1"));
}

TEST(Reference, DoesNotLetPoisonHideBehindAVacuousBound) {
  TestReference job(R"toml(
    tensors.y = { type = "f32", shape = [2], role = "out" }
    reference = { each = { i = 2 }, check = "expect(sqrt(y(i) * y(i) - y(i) * y(i) + 1) < 2);" })toml");
  EXPECT_THAT(job.start({}).given("y", {3e38, 3e38}).left("y", {1, -1}).judge(), Agrees(2, 0));
  EXPECT_THAT(job.left("y", {1, 3e38}).judge(), Rules(kUnwrittenOutput, 0, "y[1] was never written"));
}

TEST(Reference, PreparesInputsAndHonoursAFixedTolerance) {
  TestReference job(R"toml(
    [tensors]
    starts = { type = "i32", shape = [3] }
    x = { type = "bf16", shape = [3] }
    y = { type = "f32", shape = [], role = "out" }
    level = { type = "i8", shape = [], role = "out" }
    [reference]
    prepare = '''
    for (int i = 1; i < 3; ++i) starts(i) += starts(i - 1);
    x(0) = rint(x(0) / 6);
    x(1) = NAN;
    std::swap(x(1), x(2));
    '''
    body = "y() = x(0) * 50; level() = starts(2);"
    tolerance = "fixed"
    rtol = 0.01
    atol = 1)toml");
  EXPECT_THAT(job.start({}).given("starts", {1, 2, 3}).given("x", {15, 0, 7}).prepare(), Agrees(0, 0));
  EXPECT_THAT(job.contents("starts"), ElementsAre(1, 3, 6));
  EXPECT_THAT(job.contents("x"), ElementsAre(2, 7, IsNan()));
  EXPECT_THAT(job.left("y", {101.9}).left("level", {5}).judge(), Agrees(2, 0));
  EXPECT_THAT(job.left("level", {8}).judge(), Rules(kWrongValue, 0, "level is 8, expected 6 ± 1"));
  EXPECT_THAT(job.left("y", {102.1}).judge(), Rules(kWrongValue, 0, "y is 102.1, expected 100 ± 2"));
}

TEST(Reference, CompilesCppAsPeopleWriteIt) {
  TestReference job(R"toml(
    precision = "f32"
    matrix = { T = ["f32", "f16"], BLOCK = [2, 4] }
    dims = { y1 = "1..9", index = "1..9", EOF = "1..9" }
    scalars.gamma = { type = "T", values = [1] }
    [tensors]
    data = { type = "T", shape = ["BLOCK"] }
    j0 = { type = "i16", shape = ["BLOCK"], role = "inout" }
    log = { type = "f32", shape = ["BLOCK"], role = "inout" }
    verdict = { type = "f32", shape = [22], role = "out" }
    [reference]
    body = '''
    int next = 0;
    const auto put = [&](real value) { verdict(next++) = value; };
    const auto padded = [&](i64 i) { if (i < 0) return real(0); return data(i); };
    auto copy = log(0);
    copy += 1;
    copy = copy * 2;
    put(copy + log(0));
    put(std::max(data(0), data(1)) + std::min(log(1), data(0)) + std::max(data(0), 0.0f));
    put(max(log(0), 2) + fmaxf(data(0), log(1)) + min(y1, 3) + std::max(j0(0), 0));
    put((y1 > 1 ? data(0) : 0) + (y1 > 1 ? log(0) : 0) + (y1 > 1 ? log(1) : data(0)) + (y1 > 1 ? j0(0) : 0));
    put(std::exp(std::log(data(1))) + std::sqrt(4.0) + sqrtf(4) + rsqrt(BLOCK) + fabs(-data(0)) + std::abs(-1));
    put(static_cast<double>(data(1)) + static_cast<float>(log(0)) + int(data(2)) + int(j0(1)) + abs(-0.5));
    std::vector<real> sorted{data(2), data(0), log(1)};
    std::sort(sorted.begin(), sorted.end(), std::greater<>());
    put(sorted[0]);
    put(std::accumulate(sorted.begin(), sorted.end(), real(0)));
    put(*std::min_element(sorted.begin(), sorted.end()));
    #if BLOCK == 4
    put(cdiv(index, BLOCK) + sizeof(T) + EOF);
    #endif
    put(max(-INFINITY, gamma) + isnan(real(NAN)) + std::isinf(data(0)));
    put(from_bits<T>(0x3c00) + round_to<bf16>(data(1)) + round_to<f32>(2));
    put(pow(data(1), 3) + pow(2, data(1)) + std::pow(2, 2) + powf(data(1), log(0)));
    put(std::clamp(data(3), real(0), real(2)) + clamp(j0(0), 0, 1));
    put(padded(-1) + padded(j0(0)));
    put(std::numeric_limits<real>::lowest() < 0 && std::numeric_limits<T>::max() == 65504);
    put(fmaf(data(1), 2, log(0)) + floor(data(2) / 2) + copysign(1, -data(0)));
    std::array<std::pair<real, int>, 2> pairs{{{data(1), 1}, {data(0), 0}}};
    std::ranges::sort(pairs, {}, [](const auto& pair) { return double(pair.first); });
    put(pairs[0].second);
    put(std::max({data(0), data(3), data(1)}));
    {
      using namespace std;
      put(max(data(0), data(1)) + max(y1, index) + exp(data(0) - 1) + min(log(0), log(1)));
    }
    auto count = j0(1);
    ++count;
    put(count * data(0) + j0(1));
    log(2) = data(3);
    log(3) = log(2);
    log(3) *= j0(1);
    j0(2) = j0(1);
    j0(2) <<= 2;
    ++j0(2);
    j0(3) = rint(log(3));
    put(j0(3)--)  // no semicolon is needed at the end
    ''')toml");
  job.start({2, 5, 7}, {3}).given("data", {1, 2, 3, 4}).given("j0", {1, 2, 0, 0}).given("log", {1, 2, 0, 0});
  job.left("j0", {1, 2, 9, 7}).left("log", {1, 2, 4, 8});
  job.left("verdict", {5, 4, 7, 5, 8.5, 8.5, 3, 6, 1, 11, 4, 5, 18, 3, 2, 1, 5, 0, 4, 9, 5, 8});
  EXPECT_THAT(job.judge(), Agrees(30, 0));
}

TEST(Reference, PointsCompileErrorsAtTheJobFile) {
  const auto compile = [] {
    TestReference job(R"toml(
      tensors.x = { type = "f32", shape = [2] }
      tensors.y = { type = "f32", shape = [2], role = "out" }
      reference.body = '''
      y(0) = unknown;
      x(0) = 1.0;
      y(0, 1) = 1;
      y[0] = 1;
      ''')toml");
  };
  EXPECT_THAT(compile, ThrowsMessage<std::runtime_error>(
                           AllOf(HasSubstr("job.toml:6:"), HasSubstr("job.toml:7:"), HasSubstr("this is read-only"),
                                 HasSubstr("job.toml:8:"), HasSubstr("one integer index for each entry of its shape"),
                                 HasSubstr("with parentheses"), testing::Not(HasSubstr("required from")))));
}

TEST(Reference, UnpacksFourBitNumbers) {
  TestReference job(R"toml(
    dims.k = "0..2"
    tensors.w = { type = "i8", shape = [] }
    tensors.y = { type = "f32", shape = [3], role = "out" }
    [reference]
    each = { once = "min(1, 2, 3)" }
    body = "y(0) = unpack<u4>(w(), k); y(1) = unpack<i4>(w(), k); y(2) = unpack<f4e2m1>(w(), k);")toml");
  constexpr int kWord = 0xd3 - 256;
  EXPECT_THAT(job.start({0}).given("w", {kWord}).left("y", {3, 3, 1.5}).judge(), Agrees(3, 0));
  EXPECT_THAT(job.start({1}).given("w", {kWord}).left("y", {13, -3, -3}).judge(), Agrees(3, 0));
  EXPECT_THAT(job.start({2}).judge(), Rules(VerdictKind::kJobError, 8, "8 bits has no number 2"));
}

}  // namespace
}  // namespace warpcheck::oracle
