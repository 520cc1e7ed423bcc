// Builds reproducers and runs them. Building is slow, so the variable FAULT picks a kernel's fault when it runs.
#include "client/reproduce/reproducer.h"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <map>

#include "client/reproduce/test_program.h"
#include "core/case/names.h"
#include "core/case/provocation.h"
#include "core/case/witness.h"
#include "core/job/parse.h"
#include "tests/needs.h"

namespace warpcheck {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

const std::map<std::string, std::string> kFiles = {{"/my wörk/include/fault.h", R"(#pragma once
#include <cstdlib>
#include <string>
inline bool is(const char* name) { return getenv("FAULT") != nullptr && getenv("FAULT") == std::string(name); }
#define min(a, b) ((a) < (b) ? (a) : (b))
typedef unsigned long long u64;
using namespace std;)"},
                                                   {"/my wörk/scale.cu",
                                                    "\xef\xbb\xbf#include <fault.h>\r\n"
                                                    R"(#include <stdexcept>
#include "include/fault.h"
__constant__ float bias;
__global__ void scale(T* x, T* y, int cols, int ld, float gain, float* work, int skip, int stray) {
  __shared__ float staged[A];
  const int at = blockIdx.x * ld + threadIdx.x;
  if (threadIdx.x < cols) staged[threadIdx.x] = x[at];
  __syncthreads();
  if (threadIdx.x < cols && at != skip) y[at] = staged[threadIdx.x] * gain * FACTOR + bias;
  if (at == 0 && stray != 0) *work = static_cast<volatile float*>(work)[stray];
}
__global__ void poke(int* at) { *at = 0; }
__global__ void spin(volatile int* at) { while (*at != 0) {} }

void launch(T* x, T* y, int rows, int cols, int ld, float gain, char* work, cudaStream_t stream) {
  static int calls = 0;
  if (is("value") || (is("state") && calls == 2)) gain *= 1.01f;
  if (is("jitter") && calls % 2 == 1) gain *= 1.001f;
  ++calls;
  scale<<<rows, is("launch") ? 4096 : A, 0, is("stream") ? 0 : stream>>>(
      x, y, cols, ld, gain, (float*)work, is("unwritten") ? ld + 1 : -1, is("read") ? 64 : 0);
  if (is("past")) cudaMemsetAsync(y + rows * ld, 0, 2, stream);
  if (is("gap")) cudaMemsetAsync(y + cols, 0, 2, stream);
  if (is("input")) cudaMemsetAsync(x + 1, 1, 2, stream);
  if (is("scratch")) poke<<<1, 1, 0, stream>>>((int*)(work + 256));
  if (is("misaligned")) poke<<<1, 1, 0, stream>>>((int*)y);
  if (is("hang")) spin<<<1, 1, 0, stream>>>((int*)work + 1);
  if (is("exit")) exit(0);
  if (is("abort")) abort();
  if (is("throw")) throw runtime_error("too long");
  void* lost;
  if (cudaMalloc(&lost, 8) == cudaSuccess && !is("leak")) cudaFree(lost);
}
int main() { return 7; })"},
                                                   {"/my wörk/served.cu", R"(#include "include/fault.h"
struct Workspace { float* memory; int rows; };
__device__ int runs;
__global__ void add(const float* x, float* y, float one, bool mixes, int expected_runs) {
  const int at = blockIdx.x * 3 + threadIdx.x;
  y[at] = x[at] + one + (mixes && blockIdx.x + 1 < gridDim.x ? 0 * x[at + 3] : 0);
  if (at == 0 && expected_runs > 0 && ++runs != expected_runs) y[at] = -1;
}
void add_one(const float* x, float* y, int rows, Workspace& work, float* spare, cudaStream_t stream) {
  static int calls = 0;
  cudaPointerAttributes attributes{};
  cudaPointerGetAttributes(&attributes, x);
  if (!is("device")) cudaSetDevice(attributes.device);
  if (rows > work.rows && is("free")) cudaFree(work.memory);
  if (rows > work.rows) cudaMalloc(&work.memory, (work.rows = rows) * 12);
  add<<<rows, 3, 0, stream>>>(x, work.memory, 0, false, 0);
  add<<<rows, 3, 0, stream>>>(work.memory, spare, 0, false, 0);
  if (is("wait")) cudaStreamSynchronize(stream);
  add<<<rows, 3, 0, stream>>>(spare, y, is("alone") && rows == 1 ? 1.001f : 1, is("mix"), is("count") ? ++calls : 0);
})"},
                                                   {"/my wörk/copy.cu", R"(#include "include/fault.h"
template <class E> __global__ void copy(const E* from, E* to, int n) {
  for (int i = threadIdx.x; i < n; i += blockDim.x) to[i] = from[i];
})"}};

constexpr const char* kScaleJob = R"toml(
  sources = ["scale.cu"]
  setup = "const float one = 1; cudaMemcpyToSymbol(bias, &one, sizeof one)"
  call = "launch(x, y, rows, cols, ld, gain, (char*)scratch(256), stream);"
  matrix = { T = ["f16"], A = [32] }
  build = { include_dirs = ["include"], defines = ["FACTOR=2"], flags = ["-std=c++14"] }
  dims = { rows = "1..9", cols = "1..9", ld = "cols..cols+4" }
  scalars.gain = { type = "f32", values = [0.75] }
  tensors.x = { type = "T", shape = ["rows", "cols"], strides = ["ld", 1] }
  tensors.y = { type = "T", shape = ["rows", "cols"], strides = ["ld", 1], role = "out", alias = "x" }
)toml";

constexpr const char* kScaleReference = R"toml(
  [reference]
  prepare = "x(0, 0) = 8;"
  each = { r = "rows", c = "cols" }
  body = "y(r, c) = x(r, c) * gain * 2 + 1;"
)toml";

Job job_of(const std::string& text) { return parse_job(text, "/my wörk/job.toml"); }

std::string export_of(const Job& job, Case test_case, FindingKind kind, bool as_recipe = false) {
  const Variant variant = variants_of(job).front();
  test_case.tensors.resize(job.tensors.size());
  if (!as_recipe) test_case = with_explicit_values(job, variant, test_case, 1 << 20);
  const Finding finding{.id = "9f3a1c",
                        .kind = kind,
                        .message = "it ends in a backslash \\\nint breaks_the_build = ;",
                        .location = {"/my wörk/scale.cu", 10},
                        .arch = "sm_80",
                        .witness = witness_of(job, variant, test_case)};
  const FailingCase failure(job, finding, [](const std::filesystem::path& path) {
    return kFiles.contains(path) ? std::optional(kFiles.at(path)) : std::nullopt;
  });
  return make_reproducer(failure, ReproducerForm::kProgram, "/tmp/repro.cu", {WARPCHECK_BUILD_DIR}).source;
}

// Two padded rows of three, with y two bytes past a boundary.
std::string scale_export(FindingKind kind, const std::string& reference = "") {
  const Case test_case{
      .dims = {2, 3, 4},
      .scalars = {encode_float(ElementType::kF32, 0.75)},
      .tensors = {{.fill = {.pattern = Pattern::kRamp, .centre = 1, .spread = 2}}, {.offset = 2}},
      .schedule = kind == FindingKind::kWrongStream ? schedule_for(Provocation::kLateJobStream, 0) : 0};
  return export_of(job_of(kScaleJob + reference), test_case, kind);
}

auto Fails(const std::string& cause) { return AllOf(StartsWith("exit code 1: "), HasSubstr("FAILED: " + cause)); }
auto Passes() { return AllOf(StartsWith("exit code 0: "), HasSubstr("passed")); }

class Reproduced : public testing::TestWithParam<BackendId> {
 protected:
  void SetUp() override {
    if (GetParam() == BackendId::kGpu) NEED("gpu");
  }
};

TEST_P(Reproduced, FailsForEachFaultAndPassesWithoutOne) {
  const std::string source = scale_export(FindingKind::kOutOfBounds, kScaleReference);
  EXPECT_THAT(source,
              AllOf(HasSubstr(".values = \"8 2 3 \""), Not(HasSubstr("class Real")), Not(HasSubstr("/my wörk"))));
  const TestProgram program(source, GetParam());
  EXPECT_THAT(program.run(), Passes());
  for (const auto& [fault, cause] :
       std::map<std::string, std::string>{{"value", "y[0,0] is 13.1172, expected 13; 6 elements are wrong"},
                                          {"state", "y[0,0] is 13.1172, expected 13; 6 elements are wrong (in run 3)"},
                                          {"unwritten", "y[1,1] was never written: it is still nan, expected 4"},
                                          {"past", "the call wrote 0 to y + 8, which is not one of its elements"},
                                          {"gap", "the call wrote 0 to y + 3,"},
                                          {"input", "x[0,1] is an input, but changed from 2 to "},
                                          {"scratch", "the call wrote to byte 256 of scratch, which has 256 bytes"},
                                          {"read", "cudaErrorIllegalAddress"},
                                          {"misaligned", "cudaErrorMisalignedAddress"},
                                          {"launch", "cudaErrorInvalid"},
                                          {"exit", "the call ended the process"},
                                          {"abort", "the call aborted"},
                                          {"throw", "the call threw an exception: too long"}}) {
    EXPECT_THAT(program.run({"FAULT=" + fault}), Fails(cause)) << fault;
  }
  // The simulator may see for itself that the loop cannot end.
  EXPECT_THAT(program.run({"FAULT=hang", "WATCHDOG=1"}),
              Fails(GetParam() == BackendId::kGpu ? "the call did not" : ""));
}

// Adds 1 to rows of three, by way of a workspace that is static in the job's own `call`.
constexpr const char* kServedJob = R"toml(
  sources = ["served.cu"]
  call = "static Workspace work; add_one(x, y, rows, work, (float*)scratch(rows * 12), stream);"
  graph = true
  batch_invariant = "rows"
  devices = 2
  dims = { rows = "1..9" }
  tensors.x = { type = "f32", shape = ["rows", 3] }
  tensors.y = { type = "f32", shape = ["rows", 3], role = "out" }
)toml";

TEST_P(Reproduced, ReplaysAGraphAfterALargerCall) {
  const Case larger{.dims = {9}, .tensors = {{}, {}}};
  const Case replayed{.dims = {2}, .earlier = {larger}, .serving = {.is_replayed = true}};
  const std::string reference =
      R"toml(reference = { each = { r = "rows", c = 3 }, body = "y(r, c) = x(r, c) + 1;" })toml";
  const TestProgram program(export_of(job_of(kServedJob + reference), replayed, FindingKind::kWrongValue), GetParam());
  EXPECT_THAT(program.run(), Passes());
  EXPECT_THAT(program.run({"FAULT=wait"}), Fails("in the capture, cudaErrorStreamCapture"));
  EXPECT_THAT(program.run({"FAULT=count"}), Fails("y[0,0] is "));
  if (GetParam() == BackendId::kSim) {
    EXPECT_THAT(program.run({"FAULT=free"}), Fails("cudaErrorIllegalAddress"));
  }
}

TEST_P(Reproduced, ComparesBatchesOnAnyDevice) {
  const Case whole{.dims = {3},
                   .tensors = {{.fill = {.pattern = Pattern::kRamp, .centre = 1, .spread = 2}}},
                   .serving = {.tensors_device = GetParam() == BackendId::kSim ? 1 : 0}};
  const TestProgram program(export_of(job_of(kServedJob), whole, FindingKind::kBatchDependent), GetParam());
  EXPECT_THAT(program.run(), Passes());
  EXPECT_THAT(program.run({"FAULT=alone"}), Fails("y[0,0] is 2, but 2.001 in a smaller batch"));
  EXPECT_THAT(program.run({"FAULT=mix"}), Fails("y[0,0] is 2, but nan when the odd items"));
  if (GetParam() == BackendId::kSim) {
    EXPECT_THAT(program.run({"FAULT=device"}), Fails("cudaError"));
  }
}

TEST_P(Reproduced, CountsWhatLeaks) {
  const TestProgram program(scale_export(FindingKind::kLeak), GetParam());
  EXPECT_THAT(program.run(), Passes());
  EXPECT_THAT(program.run({"FAULT=leak"}), Fails("each call leaks 1 of"));
}

TEST_P(Reproduced, ComparesRunsWithEachOther) {
  const TestProgram program(scale_export(FindingKind::kNondeterministic), GetParam());
  EXPECT_THAT(program.run(), AllOf(Passes(), HasSubstr("a GPU can hide")));
  EXPECT_THAT(program.run({"FAULT=jitter"}), Fails("the outputs differ from those of the first run (in run 2)"));
}

TEST_P(Reproduced, DelaysTheStream) {
  const TestProgram program(scale_export(FindingKind::kWrongStream, kScaleReference), GetParam());
  EXPECT_THAT(program.run(), Passes());
  // The simulator does all work at once.
  if (GetParam() == BackendId::kGpu) {
    EXPECT_THAT(program.run({"FAULT=stream"}), Fails("y[0,0] was never written"));
  }
}

TEST_P(Reproduced, CarriesEveryElementType) {
  std::string text = "sources = ['copy.cu']\n";
  std::string call;
  std::string body;
  Case test_case;
  for (size_t i = 0; i < kElementNames.size(); ++i) {
    const std::string type(kElementNames[i]);
    text += fmt::format(
        "scalars.s{0} = {{ type = '{1}' }}\ntensors.x{0} = {{ type = '{1}', shape = [5] }}\n"
        "tensors.y{0} = {{ type = '{1}', shape = [6], role = 'out' }}\n",
        i, type);
    call += fmt::format(
        "::copy<<<1, 32>>>(x{0}, y{0}, is(\"{1}\") ? 4 : 5);\n"
        "cudaMemcpy(y{0} + 5, &s{0}, sizeof s{0}, cudaMemcpyHostToDevice);\n",
        i, type);
    body += fmt::format("for (int i = 0; i < 5; ++i) y{0}(i) = x{0}(i);\ny{0}(5) = s{0};\n", i);
    const auto element = static_cast<ElementType>(i);
    test_case.scalars.push_back(is_floating(element) ? encode_float(element, -1.5)
                                                     : encode_integer(element, highest_integer(element)));
    test_case.tensors.push_back(
        {.fill = {.pattern = Pattern::kUniform, .seed = i, .spread = is_floating(element) ? 9 : 1e39}});
    test_case.tensors.emplace_back();
  }
  text += fmt::format("call = '''{}'''\nreference.tolerance = 'exact'\nreference.body = '''{}'''", call, body);
  const std::string source = export_of(job_of(text), test_case, FindingKind::kWrongValue);
  EXPECT_THAT(source, Not(HasSubstr("class Real")));
  const TestProgram program(source, GetParam());
  EXPECT_THAT(program.run(), Passes());
  for (size_t i = 0; i < kElementNames.size(); ++i)
    EXPECT_THAT(program.run({fmt::format("FAULT={}", kElementNames[i])}), Fails(fmt::format("y{}[4] was never", i)));
}

TEST_P(Reproduced, EmbedsACheckAndARecipeForOverlappingTensors) {
  const Job job = job_of(R"toml(
    sources = ["copy.cu"]
    call = '''
    float* kept = (float*)scratch(4 * n);
    ::copy<<<1, 64, 0, stream>>>(x, kept, n);
    ::copy<<<1, 64, 0, stream>>>(kept, y, is("short") ? n - 1 : n);
    if (y != x - 3 || (u64)x % 256 != 20) abort();'''
    dims.n = "1..9999"
    tensors.x = { type = "f32", shape = ["n"], order = "distinct" }
    tensors.y = { type = "f32", shape = ["n"], role = "out", overlap = "x" }
    reference.prepare = "x(n - 1) = 7;"
    reference.check = '''
    for (u64 i = 0; i < u64(n); ++i) expect_close(y(i), min(x(i), sqrt(real(1e9))));
    expect(y(n - 1) == 7);''')toml");
  const Case test_case{.dims = {3000},
                       .tensors = {{.offset = 20, .fill = {.pattern = Pattern::kUniform, .seed = 5, .spread = 100}},
                                   {.shared = true, .shift = -3}}};
  const std::string source = export_of(job, test_case, FindingKind::kWrongValue, true);
  EXPECT_THAT(source, HasSubstr(".pattern = \"uniform\""));
  const TestProgram program(source, GetParam());
  EXPECT_THAT(program.run(), Passes());
  EXPECT_THAT(program.run({"FAULT=short"}), AllOf(Fails("expect_close("), HasSubstr("y[2999]")));
}

TEST_P(Reproduced, RepeatsACallOnStructsAndDemandsARefusal) {
  const Job job = job_of(R"toml(
    sources = ["copy.cu"]
    call = '''
    static void* first = nullptr;
    void* work = scratch(8);
    if (first != nullptr && first != work) abort();
    first = first == nullptr ? work : nullptr;
    if (n == 3 && !is("lenient")) wc::skip("three");
    ::copy<<<1, 32, 0, stream>>>(x, y, is("short") ? n - 1 : n);'''
    calls = 2
    refuse = ["n == 3"]
    dims.n = "1..9"
    structs.int2 = { x = "i32", y = "i32", alignas = 8 }
    tensors = { x = { type = "int2", shape = ["n"] }, y = { type = "int2", shape = ["n"], role = "out" } }
    reference = { each = { i = "n" }, body = "y.x(i) = x.x(i); y.y(i) = x.y(i);" })toml");
  const TestProgram two(export_of(job, {.dims = {2}}, FindingKind::kUnwrittenOutput), GetParam());
  EXPECT_THAT(two.run(), Passes());
  EXPECT_THAT(two.run({"FAULT=short"}), Fails("y.x[1] was never written"));
  const TestProgram three(export_of(job, {.dims = {3}}, FindingKind::kMissingRefusal), GetParam());
  EXPECT_THAT(three.run(), Passes());
  EXPECT_THAT(three.run({"FAULT=lenient"}), Fails("the call did not turn the case down"));
}

INSTANTIATE_TEST_SUITE_P(On, Reproduced, testing::Values(BackendId::kSim, BackendId::kGpu),
                         [](const auto& test) { return std::string(name_of(test.param)); });

TEST(Reproducer, SaysHowToBuildItAndWhereTheFaultIs) {
  const std::string source = scale_export(FindingKind::kRace);
  EXPECT_THAT(source, AllOf(HasSubstr("//   nvcc -lineinfo -arch=sm_80 repro.cu -o repro && ./repro\n"),
                            HasSubstr("A GPU does not report a race"), HasSubstr("--tool racecheck")));
  const std::string lead = "scale.cu:10, which is line ";
  size_t at = 0;
  for (int line = std::stoi(source.substr(source.find(lead) + lead.size())); line > 1; --line)
    at = source.find('\n', at) + 1;
  EXPECT_THAT(source.substr(at), StartsWith("  if (threadIdx.x < cols && at != skip)"));
}

TEST(Reproducer, StaysSmallPastTwoBillionElements) {
  const Job job = job_of(R"toml(
    sources = ["copy.cu"]
    call = "::copy<<<1, 64>>>(x, y, n);"
    dims.n = "1..1<<32"
    tensors = { x = { type = "u8", shape = ["n"] }, y = { type = "u8", shape = ["n"], role = "out" } }
    reference = { each = { i = "n" }, body = "y(i) = x(i);" })toml");
  const Case test_case{.dims = {(int64_t{1} << 31) + 1},
                       .tensors = {{.fill = {.pattern = Pattern::kUniform, .spread = 99}}}};
  const std::string source = export_of(job, test_case, FindingKind::kWrongValue, true);
  // Nearly all of a reproducer is the same for any case: it carries the oracle's headers.
  Case small = test_case;
  small.dims = {100};
  EXPECT_LT(source.size(), export_of(job, small, FindingKind::kWrongValue, true).size() + 2000);
  EXPECT_THAT(source, AllOf(HasSubstr("int64_t n = 2147483649;"), HasSubstr("4.3 GB"), HasSubstr(" -O2 "),
                            HasSubstr(".period = 249856")));
}

}  // namespace
}  // namespace warpcheck
