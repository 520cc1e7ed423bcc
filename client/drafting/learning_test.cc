#include <gmock/gmock.h>

#include "client/drafting/draft.h"
#include "client/drafting/learning/formulas.h"
#include "client/drafting/learning/learn.h"
#include "client/drafting/signature.h"
#include "client/drafting/source/hints.h"
#include "client/drafting/testing/fake_call.h"
#include "core/job/parse.h"

namespace warpcheck::drafting {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using Launcher = std::function<void(FakeCall&)>;

// `source` defines one function, whose body does not matter.
Draft draft_of(const std::string& source, const Launcher& launcher, const Hints& given = {}) {
  const std::vector<Token> tokens = tokenize(source);
  const Declarations file = read_declarations(tokens);
  const Function& function = file.functions.at(0);
  const bool has_torch = contains(tokens, "Tensor");
  const Instantiation instantiation = instantiate(function, tokens, file, has_torch);
  Model start = model_of(function, instantiation, file, {});
  std::map<std::string, Extents> comments = commented_shapes(function, source);
  for (Argument& argument : start.arguments) argument.commented_shape = comments[argument.name];
  Hints hints = given;
  hints.name_of_size = [&](const std::string& tensor, int axis, int rank) {
    return name_of_size(function, tensor, axis, rank);
  };
  Draft draft{.function = function.name,
              .callee = instantiation.callee,
              .model = learn(FakeCall::running(launcher), start, hints)};
  if (has_torch) draft.build.torch = BuildTable::Torch::kStandIn;
  return draft;
}

std::string job_of(const std::string& source, const Launcher& launcher, const Hints& hints = {}) {
  std::string text = job_text(draft_of(source, launcher, hints), "k.cu");
  EXPECT_NO_THROW(parse_job(text, "/k.toml")) << text;
  return text;
}

int64_t rounded_up(int64_t n, int64_t tile) { return (n + tile - 1) / tile * tile; }

void copy(FakeCall& call, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    call.read(0, i);
    call.write(1, i);
  }
}

constexpr const char* kCopy = "void f(const float* x, float* y, int n) {}";

TEST(Learning, FindsShapesTheirOrderAPitchAndRoles) {
  const std::string job = job_of(
      "void f(const float* a, float* b, float* c, float* sum, int m, int n, int k, int lda) {}", [](FakeCall& call) {
        const int64_t m = call.integer(4), n = call.integer(5), k = call.integer(6);
        call.launch(m * n);
        for (int64_t at = 0; at < m * n; ++at) {
          for (int64_t p = 0; p < k; ++p) {
            call.read(0, at / n * call.integer(7) + p);
            call.read(1, p * n + at % n);
          }
          call.write(2, at);
        }
        call.write(3, call.read(3, 0) * 0);
      });
  EXPECT_THAT(
      job, AllOf(HasSubstr(R"(a = { type = "f32", shape = ["m", "k"], strides = ["lda", 1] })"),
                 HasSubstr(R"(b = { type = "f32", shape = ["k", "n"] })"),
                 HasSubstr(R"(c = { type = "f32", shape = ["m", "n"], role = "out" })"),
                 HasSubstr(R"(sum = { type = "f32", shape = [], role = "inout" })"), HasSubstr(R"(lda = "k..k + 16")"),
                 HasSubstr(R"("m * lda <= 1 << 30",  # GUESS)"), HasSubstr(R"("m * n <= 1 << 30",  # GUESS)")));
}

TEST(Learning, FindsAPitchThatCountsBytes) {
  const std::string job = job_of("void f(float* y, int rows, int cols, int pitch) {}", [](FakeCall& call) {
    call.launch(1);
    if (call.integer(1) > 1 && call.integer(3) % 4 != 0) call.fault(FindingKind::kMisaligned, "a row");
    for (int64_t row = 0; row < call.integer(1); ++row) {
      for (int64_t col = 0; col < call.integer(2); ++col) call.write(0, row * call.integer(3) / 4 + col);
    }
  });
  EXPECT_THAT(job, AllOf(HasSubstr(R"(shape = ["rows", "cols"], strides = ["pitch_elements", 1], role = "out")"),
                         HasSubstr(R"(pitch = "4 * pitch_elements")"),
                         HasSubstr(R"(pitch_elements = "cols..cols + 16")"), Not(HasSubstr("TODO"))));
}

TEST(Learning, FindsThePitchOfAnAxisThatStartsAtOne) {
  const std::string job = job_of("void f(float* y, int groups, int n, int gap) {}", [](FakeCall& call) {
    call.launch(1);
    for (int64_t group = 0; group < call.integer(1); ++group) {
      for (int64_t at = 0; at < call.integer(2); ++at) call.write(0, group * call.integer(3) + at);
    }
  });
  EXPECT_THAT(job, HasSubstr(R"(shape = ["groups", "n"], strides = ["gap", 1], role = "out")"));
}

TEST(Learning, StartsARangeAtZeroOnlyWhereThatWorks) {
  const auto launcher = [](bool returns_early) {
    return [=](FakeCall& call) {
      if (returns_early && call.integer(2) == 0) return;
      call.launch(call.integer(2));
      copy(call, call.integer(2));
    };
  };
  EXPECT_THAT(job_of(kCopy, launcher(true)), HasSubstr("n = \"0..5000000\"\n"));
  EXPECT_THAT(job_of(kCopy, launcher(false)), HasSubstr(R"(n = "1..5000000"  # GUESS: callers never pass 0)"));
}

TEST(Learning, LeavesAMissingBoundsCheckIn) {
  for (const bool is_off_by_one : {false, true}) {
    const Draft draft = draft_of(kCopy, [&](FakeCall& call) {
      const int64_t threads = rounded_up(call.integer(2), 128);
      call.launch(threads / 128);
      copy(call, is_off_by_one ? std::min(call.integer(2) + 1, threads) : threads);
    });
    EXPECT_TRUE(draft.model.has_own_fault);
    EXPECT_THAT(job_text(draft, "k.cu"), AllOf(HasSubstr(R"(y = { type = "f32", shape = ["n"], role = "out" })"),
                                               HasSubstr(R"(n = "1..5000000")"), Not(HasSubstr("\nrequire"))));
  }
}

TEST(Learning, TakesWholeVectorsForAnAssumptionAndSaysSo) {
  const Draft draft = draft_of(kCopy, [](FakeCall& call) {
    call.launch(1);
    if (call.offset(0) % 16 != 0) call.fault(FindingKind::kMisaligned, "a vector");
    copy(call, call.integer(2) / 4 * 4);
  });
  EXPECT_THAT(job_text(draft, "k.cu"),
              AllOf(HasSubstr(R"("n % 4 == 0",  # GUESS)"), HasSubstr(R"(shape = ["n"], align = 16 })")));
  EXPECT_THAT(draft.left_out(), ElementsAre(AllOf(HasSubstr("n % 4 == 0"), HasSubstr("leaves part of y unwritten"))));
}

TEST(Learning, RequiresWhatTheHostInsistsOn) {
  const std::string job = job_of("void f(const float* x, float* y, int n, int k, int width) {}", [](FakeCall& call) {
    call.insist(call.integer(2) % 8 == 0, "n % 8 == 0");
    call.insist(call.integer(2) <= 100'000, "n <= kMost");
    call.insist(call.integer(3) <= call.integer(2), "fits");
    call.insist(call.integer(4) == 64 || call.integer(4) == 80 || call.integer(4) == 256);
    call.launch(1);
    copy(call, call.integer(2));
  });
  EXPECT_THAT(job, AllOf(HasSubstr("\"n % 8 == 0\",\n"), HasSubstr("\"k <= n\",\n"), HasSubstr("..100000\"\n"),
                         HasSubstr("width = { values = [64, 80, 256] }")));
}

TEST(Learning, KeepsALaunchLimitInReach) {
  const Draft draft = draft_of(kCopy, [](FakeCall& call) {
    if (call.integer(2) > 1024) call.fault(FindingKind::kLaunchError, "too many threads");
    call.launch(1);
    copy(call, call.integer(2));
  });
  EXPECT_TRUE(draft.model.has_own_fault);
  EXPECT_EQ(draft.model.dim("n")->high, kLargestSize);
}

TEST(Learning, BoundsIndicesOffsetsAndLengths) {
  const std::string sparse =
      job_of("void f(const int* starts, const int* columns, const float* x, float* y, int rows, int cols) {}",
             [](FakeCall& call) {
               call.launch(1);
               for (int64_t row = 0; row < call.integer(4); ++row) {
                 for (int64_t at = call.read(0, row), end = call.read(0, row + 1); at < end; ++at)
                   call.read(2, call.read(1, at));
                 call.write(3, row);
               }
             });
  EXPECT_THAT(sparse, AllOf(HasSubstr(R"(shape = ["rows + 1"], range = [0, "cols"], order = "sorted")"),
                            HasSubstr(R"(shape = ["cols"], range = [0, "columns_limit - 1"] })"),
                            HasSubstr(R"(x = { type = "f32", shape = ["columns_limit"] })")));

  const std::string padded = job_of(
      "void f(const int* used, const int* to, const float* x, float* y, int rows, int cols) {}", [](FakeCall& call) {
        call.launch(1);
        for (int64_t row = 0; row < call.integer(4); ++row) {
          for (int64_t at = 0, end = call.read(0, row); at < end; ++at) call.read(2, row * call.integer(5) + at);
          call.write(3, call.read(1, row));
        }
      });
  EXPECT_THAT(padded, AllOf(HasSubstr(R"(used = { type = "i32", shape = ["rows"], range = [0, "cols"] })"),
                            HasSubstr(R"(range = [0, "to_limit - 1"], order = "distinct")"),
                            HasSubstr(R"(y = { type = "f32", shape = ["to_limit"], role = "inout" })")));
}

TEST(Learning, SortsValuesThatMustNotFallAndLetsTheLastPartBeLongest) {
  const std::string job = job_of(
      "// x is (n)\n// y is (parts, most)\nvoid f(const int* cuts, const float* x, int parts, int n, int most, float* "
      "y) {}",
      [](FakeCall& call) {
        call.launch(1);
        for (int64_t part = 0; part < call.integer(2); ++part) {
          const int64_t end = part + 1 < call.integer(2) ? call.read(0, part + 1) : call.integer(3);
          for (int64_t start = call.read(0, part), at = start; at != end; ++at) {
            call.read(1, at);
            call.write(5, part * call.integer(4) + at - start);
          }
        }
      });
  EXPECT_THAT(job, AllOf(HasSubstr(R"(range = [0, "n"], order = "sorted")"), HasSubstr(R"("n <= most",  # GUESS)")));
}

TEST(Learning, DoesNotExpectIndicesToCoverATensor) {
  const Draft draft =
      draft_of("void f(at::Tensor indices,  // [n]\n at::Tensor y)  // [slots]\n{\n;}", [](FakeCall& call) {
        call.launch(1);
        for (int64_t at = 0; at < call.size(0, 0); ++at) call.write(1, call.read(0, at));
      });
  EXPECT_EQ(draft.model.arguments[1].role, Role::kInOut);
}

TEST(Learning, FindsRanksTypesAndTiesFromChecksAndFromFootprints) {
  const std::string job = job_of(
      "at::Tensor f(at::Tensor a, at::Tensor b, at::Tensor rows, std::optional<at::Tensor> bias) { int M = a.size(0), "
      "K = a.size(1); }",
      [](FakeCall& call) {
        const int64_t m = call.size(0, 0), k = call.size(0, 1), n = call.size(1, 1);
        call.check(call.rank(2) == 2);
        call.check(call.size(2, 0) == m);
        call.check(call.size(2, 1) == 3);
        call.check(call.type(2) == ElementType::kU8);
        call.check(call.type(0) == call.type(1) && call.type(0) == call.type(3));
        call.type(0) == ElementType::kF16 ? call.mark() : call.check(call.type(0) == ElementType::kF32);
        call.launch(m);
        for (int64_t at = 0; at < m * k; ++at) call.read(0, at / k * call.stride(0, 0) + at % k * call.stride(0, 1));
        for (int64_t at = 0; at < k * n; ++at) call.read(1, at);
        for (int64_t at = 0; at < n && call.is_given(3); ++at) call.read(3, at);
        call.give_back({m, n});
      });
  EXPECT_THAT(
      job, AllOf(HasSubstr(R"(Element = ["f32", "f16"])"), HasSubstr("result = f(a, b, rows, bias);"),
                 HasSubstr(
                     R"x(a = { type = "Element", shape = ["M", "K"], strides = ["K * (1 + layout)", "1 + layout"] })x"),
                 HasSubstr(R"(b = { type = "Element", shape = ["K", "b_size1"] })"),
                 HasSubstr(R"(rows = { type = "u8", shape = ["M", 3] })"),
                 HasSubstr(R"(shape = ["b_size1"], when = "has_bias" })"),
                 HasSubstr(R"(shape = ["M", "b_size1"], role = "out", returned = true })")));
}

TEST(Learning, AddsTheAxisThatALauncherNeverAsksFor) {
  const std::string job = job_of("void f(at::Tensor a, at::Tensor y) { auto n = a.size(0); }", [](FakeCall& call) {
    call.launch(1);
    copy(call, call.size(0, 0) * call.size(0, 0));
  });
  EXPECT_THAT(job, AllOf(HasSubstr(R"(a = { type = "f32", shape = ["n", "n"] })"),
                         HasSubstr(R"(shape = ["n", "n"], role = "out")")));
}

TEST(Learning, TakesACommentOnlyIfItHolds) {
  const Launcher halves = [](FakeCall& call) {
    const int64_t count = call.size(0, 0) * call.size(0, 1);
    call.launch(1);
    for (int64_t at = 0; at < count; ++at) call.read(0, at);
    for (int64_t at = 0; at < count / 2; ++at) call.write(1, at);
  };
  EXPECT_THAT(
      job_of("void f(at::Tensor x,  // [..., 2 * d]\n at::Tensor y)  // [..., d]\n{\n;}", halves),
      AllOf(HasSubstr(R"(shape = ["rows", "2 * d"] })"), HasSubstr(R"(shape = ["rows", "d"], role = "out" })")));
  const Launcher square = [](FakeCall& call) {
    call.launch(1);
    copy(call, call.integer(2) * call.integer(2));
  };
  EXPECT_THAT(job_of("// x is (N)\nvoid f(const float* x, float* y, int n) {}", square),
              HasSubstr(R"(x = { type = "f32", shape = ["n", "n"] })"));
  const Launcher rows = [](FakeCall& call) {
    call.launch(1);
    for (int64_t at = 0; at < call.integer(2) * call.integer(3); ++at) call.read(0, at);
    for (int64_t at = 0; at < call.integer(2); ++at) call.write(1, at);
  };
  EXPECT_THAT(job_of("// x is (R, C)\n// y is (R)\nvoid f(at::Tensor x, at::Tensor y, int rows, int cols) {}", rows),
              AllOf(HasSubstr(R"(shape = ["rows", "cols"] })"), HasSubstr(R"(shape = ["rows"], role = "out" })")));
  EXPECT_THAT(job_of("// x is (N, N)\n// y is (N, N)\nvoid f(at::Tensor x, at::Tensor y, int n) {}", square),
              HasSubstr(R"(x = { type = "f32", shape = ["n", "n"] })"));
}

TEST(Learning, LaunchesABareKernelOverItsElements) {
  const auto job_for = [](int64_t slip) {
    const Launcher kernel = [=](FakeCall& call) {
      if (call.shape().block[0] > 64) call.fault(FindingKind::kOutOfBounds, "a shared array");
      call.for_each_thread([&](int64_t block, int64_t thread) {
        const int64_t at = block * call.shape().block[0] + thread;
        if (at < call.integer(2) + slip) call.write(1, at + 0 * call.read(0, at));
      });
    };
    return job_of("__global__ void f(const float* x, float* y, int n) {}", kernel,
                  {.blocks = {{256, 1, 1}, {64, 1, 1}}, .grid_axes = {true}});
  };
  for (const int64_t slip : {0, 1})
    EXPECT_THAT(job_for(slip), AllOf(HasSubstr("f<<<cdiv(n, 64), 64, 0, stream>>>(x, y, n);"),
                                     HasSubstr(R"(shape = ["n"], role = "out")")));
}

TEST(Learning, NarrowsToAvoidWhatNoConditionExplains) {
  const Draft draft = draft_of("void f(const float* x, float* y, int rows, int cols) {}", [](FakeCall& call) {
    if (call.integer(2) == 3 && call.integer(3) % 2 == 1) call.fault(FindingKind::kCrash, "a trap");
    call.launch(1);
    copy(call, call.integer(2) * call.integer(3));
  });
  EXPECT_THAT(draft.left_out(), ElementsAre(HasSubstr("crash: a trap")));
  EXPECT_THAT(draft.todo(), ElementsAre());
}

TEST(Learning, SaysHowFarAFunctionGotThatNeverRan) {
  const Launcher never = [](FakeCall& call) { call.insist(false, "handle != nullptr"); };
  EXPECT_THAT([&] { draft_of(kCopy, never); }, testing::ThrowsMessage<Untestable>(HasSubstr("handle != nullptr")));
}

TEST(Formulas, FitProductsAndWindowsAndCoverTheRest) {
  const Extents dims = {"n", "k", "s", "p"};
  const auto measure = [&](const std::string& formula) {
    Measurements measurements;
    std::minstd_rand random(1);  // NOLINT(bugprone-random-generator-seed)
    const auto upto = [&](int64_t high) { return static_cast<int64_t>(1 + random() % high); };
    for (int i = 0; i < 80; ++i) {
      const Point values = {{"n", 9 + upto(600)}, {"k", upto(7)}, {"s", upto(4)}, {"p", upto(3)}};
      measurements.push_back({values, evaluate(formula, values)});
    }
    return measurements;
  };
  for (const std::string formula :
       {"n * k * 3", "cdiv(n, 128) * s", "(n + 1) * k * k", "(n + 2 * p - k) / s + 1", "(n - 1) * s - 2 * p + k"})
    EXPECT_EQ(product(exact_factors(measure(formula), dims).value_or(Extents())), formula);
  EXPECT_EQ(exact_factors(measure("n * k - n % 7"), dims), std::nullopt);
  EXPECT_THAT(covering_factors(measure("n * k - n % 7"), dims), ElementsAre("n", "k"));
  EXPECT_THAT(without_rounding({"cdiv(n, 64)", "k / 4", "512"}), ElementsAre("n", "k", "2"));
}

}  // namespace
}  // namespace warpcheck::drafting
