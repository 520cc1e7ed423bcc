// Jobs and sources as people write them, and the mistakes that they make, through nvcc and the simulator.
#include <gmock/gmock.h>

#include "core/base/files.h"
#include "core/job/parse.h"
#include "tests/pipeline/context.h"

namespace warpcheck {
namespace {

using testing::AllOf;
using testing::HasSubstr;

constexpr const char* kCopy = "__global__ void copy(const int* x, int* y) { y[blockIdx.x] = x[blockIdx.x]; }\n";
constexpr const char* kCall = "call = 'copy<<<n, 1>>>(x, y);'\n";
constexpr const char* kBody = "reference.body = 'for (i64 i = 0; i < n; ++i) y(i) = x(i);'\n";

class Jobs : public testing::Test {
 protected:
  Jobs() { std::filesystem::create_directories(folder / "my $(headers)"); }

  // `text` starts at line 2 of the job.
  JobResult check(const std::string& source, const std::string& text, BackendId backend = BackendId::kSim) const {
    write_file(folder / "kernel.cu", source);
    write_file(folder / "job.toml", "sources = ['kernel.cu']\n" + text +
                                        "dims.n = '1..40'\ntensors.x = { type = 'i32', shape = ['n'] }\n"
                                        "tensors.y = { type = 'i32', shape = ['n'], role = 'out' }\n");
    return check_job(load_job(folder / "job.toml"), {.backend = backend, .cases = 50}, test_context());
  }

  static void expect_status(const JobResult& result, Status status, const testing::Matcher<std::string>& message) {
    EXPECT_EQ(result.status, status) << result.message;
    EXPECT_THAT(result.message, message);
  }

  TemporaryFolder root;
  std::filesystem::path folder = root.path() / "café, it's 1";
};

TEST_F(Jobs, SourcesAreUsedAsTheyAreAndTheirHeadersCount) {
  const std::string source =
      "\xef\xbb\xbf#include \"bias.h\"\r\n"
      "extern \"C\" int cublasSgemm_v2();\r\n"
      "int main() { return cublasSgemm_v2(); }\r\n"
      "static int cdiv(int a, int) { return a; }\r\n"
      "const int scratch = 1;\r\n"
      "__constant__ int offset;\r\n"
      "__global__ void copy(const int* x, int* y) { y[blockIdx.x] = x[blockIdx.x] ^ (offset - SIZE + BIAS); }\r\n";
  const std::string text = std::string(kBody) +
                           "call = 'copy<<<cdiv(n, 1000), wc::cdiv(scratch, 8), 0, stream>>>(x, y);'\n"
                           "setup = 'int five = 5; cudaMemcpyToSymbol(offset, &five, 4);'\n"
                           "build = { include_dirs = ['my $(headers)'], defines = ['SIZE=int(sizeof(\"$a,b\"))'] }\n";
  write_file(folder / "my $(headers)/bias.h", "#define BIAS 0");
  expect_status(check(source, text), Status::kPass, "");
  write_file(folder / "my $(headers)/bias.h", "#define BIAS 1");
  expect_status(check(source, text), Status::kFail, "");
}

TEST_F(Jobs, AConstantOutputPassesOnlyIfItIsComputedAlongAnAxisOfOne) {
  const auto check_with = [&](const std::string& body) {
    return check("__global__ void k(int* y) { y[blockIdx.x] = 0; }",
                 "call = 'k<<<n, 1>>>(y);'\ndims.m = 1\ntensors.w = { type = 'i32', shape = ['m', 'n'] }\n"
                 "reference.each = { i = 'n', j = 'm' }\nreference.body = '" +
                     body + "'\n");
  };
  expect_status(check_with("y(i) = w(j, i) == x(i) + 12345;"), Status::kInconclusive, HasSubstr("ignores its inputs"));
  const JobResult argmax =
      check_with("i64 best = 0; for (i64 k = 0; k < m; ++k) if (w(k, i) > w(best, i)) best = k; y(i) = best;");
  EXPECT_EQ(argmax.status, Status::kPass) << argmax.message;
  EXPECT_THAT(argmax.notes, testing::Contains(HasSubstr("ignores its inputs")));
}

TEST_F(Jobs, AFileInUtf16IsNamedWithTheCause) {
  std::string wide = "\xFF\xFE";
  for (const char letter : std::string("// gain\nconst int kGain = 2;\n")) wide += {letter, '\0'};
  const std::string text = std::string(kBody) + "call = '(void)kGain;'\n";
  const auto names = [](const std::string& file) {
    return testing::EndsWith(file + ":1: the file is UTF-16; save it as UTF-8");
  };
  EXPECT_THAT([&] { check(wide, text); }, testing::ThrowsMessage<JobError>(names("/kernel.cu")));
  write_file(folder / "gain.h", wide);
  expect_status(check("#include \"gain.h\"\n", text), Status::kInvalid, names("/gain.h"));
}

TEST_F(Jobs, ADeviceLambdaMayBeInAHeader) {
  write_file(folder / "copy.h",
             "template <class F> __global__ void each(F f) { f(blockIdx.x); }\n"
             "void copy(const int* x, int* y, int n) { each<<<n, 1>>>([=] __device__(int i) { y[i] = x[i]; }); }\n");
  expect_status(check("#include \"copy.h\"\n", std::string("call = 'copy(x, y, n);'\n") + kBody), Status::kPass, "");
}

TEST_F(Jobs, ALargeCaseIsJudgedWholeByManyProcesses) {
  const auto with_skipped = [&](const char* skipped) {
    const Job job = parse_job(std::string("dims.skipped = ") + skipped + R"(
      call = "cudaMemset(y, 0, 8 * 4200000);"
      tensors.y = { type = "i64", shape = [4200000], role = "out" }
      reference = { each = { i = 4200000 }, body = "if (i != skipped) y(i) = 0;" })",
                              folder / "job.toml");
    return check_job(job, {.backend = BackendId::kSim, .cases = 1, .threads = 3}, test_context());
  };
  const JobResult whole = with_skipped("-1");
  expect_status(whole, Status::kPass, "");
  EXPECT_EQ(whole.coverage.judged_elements, 4200000);
  expect_status(with_skipped("3000000"), Status::kInvalid, HasSubstr("gives no value for y[3000000]"));
}

TEST_F(Jobs, OnlyADimThatAddsElementsIsSaidToBeOutOfReach) {
  const Job job = parse_job(R"(
      call = "cudaMemset(y, 0, 2200000 * n);"
      dims = { n = "1..1000", mode = "0..1000000" }
      tensors.y = { type = "u8", shape = ["2200000 * n"], role = "out" }
      reference = { each = { i = "2200000 * n" }, body = "y(i) = 0;" })",
                            folder / "job.toml");
  const JobResult result = check_job(job, {.backend = BackendId::kSim, .cases = 1}, test_context());
  ASSERT_LT(result.coverage.dims.at(1).value.high, 1000000);
  EXPECT_THAT(result.notes, testing::ElementsAre(testing::ContainsRegex("^n was tried up to [1-3], not 1000"),
                                                 "the search ended before it tried mode = 1000000"));
}

TEST_F(Jobs, APassNamesTheKernelsThatItCouldHaveLaunchedAndDidNot) {
  write_file(folder / "k.cu", R"(
    __global__ void small(float* y) { *y = 1; }
    __global__ void large(float* y) { *y = 2; }
    __global__ void unrelated(float* y) { *y = 3; }
    void launch(float* y, int n) { n < 100 ? small<<<1, 1>>>(y) : large<<<1, 1>>>(y); })");
  const Job job = parse_job(R"(
      sources = ["k.cu"]
      call = "launch(y, n);"
      dims.n = "1..9"
      tensors.y = { type = "f32", shape = [], role = "out" }
      reference.body = "y() = 1;")",
                            folder / "job.toml");
  const JobResult result = check_job(job, {.backend = BackendId::kSim, .cases = 100}, test_context());
  EXPECT_EQ(result.status, Status::kPass) << result.message;
  EXPECT_THAT(result.coverage.kernels_never_run, testing::ElementsAre("large"));
}

TEST_F(Jobs, APassNeedsExpectedValuesThatVaryAndWarnsOfNan) {
  const auto check = [&](const std::string& range) {
    const Job job = parse_job(R"(
        call = "cudaMemset(y, 1, rows * cols); cudaMemset(z, 0xff, 4);"
        dims = { rows = "1..100000", cols = "1..100000" }
        tensors.y = { type = "u8", shape = ["rows", "cols"], role = "out" }
        tensors.z = { type = "f32", shape = [], role = "out" }
        reference.body = "for (i64 r = 0; r < rows; ++r) for (i64 c = 0; c < cols; ++c) y(r, c) = x() > 9 ? 2 : 1; z() = sqrt(real(-1));"
        tensors.x = { type = "f32", shape = [], range = )" +
                                  range + " }",
                              folder / "job.toml");
    return check_job(job, {.backend = BackendId::kSim, .cases = 60}, test_context());
  };
  const JobResult varied = check("[1, 2]");
  EXPECT_EQ(varied.status, Status::kInconclusive);
  EXPECT_THAT(varied.message, HasSubstr("expected 1 in every element of y"));
  const JobResult fixed = check("[1, 1]");
  EXPECT_EQ(fixed.status, Status::kPass) << fixed.message;
  EXPECT_THAT(fixed.notes, testing::Contains(HasSubstr("expected NaN although every input was finite")));
  EXPECT_THAT(fixed.notes, testing::Contains(HasSubstr("rows × cols was out of reach")));
}

TEST_F(Jobs, CompileErrorsPointAtTheUsersLines) {
  expect_status(check(std::string(kCopy) + "int broken = nowhere;\n",
                      std::string(kBody) + "call = '''\n;\ncopy<<<n, 1>>>(x, z);\n'''\n"),
                Status::kInvalid, AllOf(HasSubstr("it's 1/kernel.cu:2: error"), HasSubstr("it's 1/job.toml:5: error")));
  expect_status(check(kCopy, std::string(kCall) + "reference.body = 'y(0) = missing;'\n"), Status::kInvalid,
                HasSubstr("job.toml:3:"));
}

TEST_F(Jobs, ASourceMayNotRedefineAMatrixKey) {
  expect_status(check(std::string("#define TILE 4\n") + kCopy, std::string("matrix.TILE = [8]\n") + kCall + kBody),
                Status::kInvalid, AllOf(HasSubstr("job.toml:2:"), HasSubstr("redefine the matrix key TILE")));
}

TEST_F(Jobs, ABadReferenceIsTheJobsErrorAndNoFinding) {
  expect_status(
      check(kCopy, std::string(kCall) + "reference.body = 'for (i64 i = 0; i < n; ++i) y(i) = x(i + i / 2);'\n"),
      Status::kInvalid, AllOf(HasSubstr("job.toml:3:"), HasSubstr("(at n=")));
  expect_status(check(kCopy, std::string(kCall) + "reference.body = 'std::abort();'\n"), Status::kInvalid,
                HasSubstr("job.toml:3: the reference ended with signal SIGABRT"));
}

TEST_F(Jobs, AnOutputThatIsNeverJudgedIsNoPass) {
  const std::string text =
      "call = 'copy<<<n, 1>>>(x, y); cudaMemset(z, 0, 4);'\n"
      "tensors.z = { type = 'f32', shape = [], role = 'out' }\n"
      "reference.body = 'for (i64 i = 0; i < n; ++i) y(i) = x(i); real a = sqrt(real(2)); z() = 1 / (a * a - 2);'\n";
  expect_status(check(kCopy, text), Status::kInconclusive, HasSubstr("no element of z was judged"));
}

TEST_F(Jobs, AWitnessShowsItsInputsAsPrepareLeftThem) {
  const JobResult result =
      check(kCopy, std::string(kCall) +
                       "reference = { prepare = 'x(0) = 42;', body = 'for (i64 i = 0; i < n; ++i) y(i) = 0;' }\n");
  ASSERT_EQ(result.findings.size(), 1) << result.message;
  EXPECT_EQ(result.findings[0].inputs.at(0).value, "[42]");
}

TEST_F(Jobs, WhatCannotBeTestedIsInconclusiveAndSaysWhy) {
  const std::string job = std::string(kCall) + kBody;
  expect_status(check(kCopy, job, BackendId::kGpu), Status::kInconclusive, HasSubstr("no GPU"));
  expect_status(
      check("extern \"C\" int cublasCreate_v2(void*);", std::string("call = 'cublasCreate_v2(x);'\n") + kBody),
      Status::kInconclusive, HasSubstr("the simulator lacks cublasCreate_v2"));
}

}  // namespace
}  // namespace warpcheck
