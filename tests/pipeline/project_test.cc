// Jobs that are built with what their project has already: its settings, its libraries and its PyTorch.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include "core/base/files.h"
#include "core/case/names.h"
#include "core/job/parse.h"
#include "core/sandbox/process.h"
#include "tests/needs.h"
#include "tests/pipeline/context.h"
#include "worker/engine/cuda_testbeds.h"

namespace warpcheck {
namespace {

using testing::AllOf;
using testing::HasSubstr;

constexpr const char* kDoubles = R"(
  dims.n = "1..40"
  tensors.x = { type = "f32", shape = ["n"] }
  tensors.y = { type = "f32", shape = ["n"], role = "out" }
  reference = { each = { i = "n" }, body = "y(i) = 2 * x(i);" }
)";

class Project : public testing::Test {
 protected:
  void write(const std::string& name, const std::string& text) const {
    std::filesystem::create_directories((folder.path() / name).parent_path());
    write_file(folder.path() / name, text);
  }

  Job job(const std::string& text, const std::vector<std::string>& overrides = {}) const {
    write("job.toml", text);
    return load_job(folder.path() / "job.toml", overrides);
  }

  std::string verdict(const std::string& text, const std::vector<std::string>& overrides = {}) const {
    const JobResult result = check_job(
        job(text, overrides), {.backend = BackendId::kSim, .cases = 60, .fail_fast = true, .threads = 2}, context);
    if (result.findings.empty()) return fmt::format("{}: {}", name_of(result.status), result.message);
    const Finding& finding = result.findings[0];
    return fmt::format("{} at {}:{}: {}", name_of(finding.kind),
                       std::filesystem::path(finding.location.file).filename().string(), finding.location.line,
                       finding.message);
  }

  void nvcc(std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(), {Toolchain::find(context.installation.prefix).nvcc, "-Xcompiler=-fPIC"});
    const Completed done = run_command({.arguments = arguments, .folder = folder.path()}, Seconds(300));
    ASSERT_TRUE(done.ok()) << done.output;
  }

  TemporaryFolder folder;
  EngineContext context = test_context(false);
};

TEST_F(Project, EachSourceGetsItsFlagsFromTheDatabase) {
  write("include/half.h", "constexpr float kHalf = HALF;");
  write("src/gain.cu", "#include <half.h>\nconstexpr float kGain = PART * kHalf;");
  write("src/scale.cu", "__global__ void scale(float* x, float* y) { y[blockIdx.x] = PART * kGain * x[blockIdx.x]; }");
  write("build/compile_commands.json", R"([
    {"directory": ".", "file": "../src/gain.cu", "command": "nvcc -I../include -DHALF=0.5f -DPART=8 -c x"},
    {"directory": ".", "file": "../src/scale.cu", "command": "nvcc -DHALF=0.5f -DPART=0.5f -c x"}])");
  EXPECT_EQ(verdict(std::string(kDoubles) + R"(
    sources = ["src/gain.cu", "src/scale.cu"]
    call = "scale<<<n, 1>>>(x, y);"
    build.compile_commands = "build/compile_commands.json")"),
            "pass: ");
}

TEST_F(Project, LinkedKernelsRunFromTheirPtx) {
  write("scale.cu", R"(static __global__ void scale(const float* x, float* y, int n) {
  if (threadIdx.x < n) y[threadIdx.x] = 2 * x[threadIdx.x];
}
void launch(const float* x, float* y, int n) { scale<<<1, 64>>>(x, y, n); }
)");
  nvcc({"-c", "-lineinfo", "-arch=sm_80", "scale.cu"});
  nvcc({"-shared", "-cudart=shared", "scale.o", "-o", "libshared.so"});
  nvcc({"-shared", "-cudart=static", "scale.o", "-o", "libstatic.so"});
  nvcc({"-c", "-gencode=arch=compute_80,code=sm_80", "scale.cu", "-o", "machine.o"});
  // A kernel of the job's own has the same name.
  write("own.cu",
        "static __global__ void scale(const float*, float*, int) {}\nvoid launch(const float*, float*, int);");
  const std::string text = std::string(kDoubles) + R"(
    sources = ["own.cu"]
    call = "scale<<<1, 1>>>(x, y, n); launch(x, y, n + extra);"
    dims.extra = 0)";
  for (const std::string link : {"build.link=scale.o", "build.link=./libshared.so"}) {
    EXPECT_EQ(verdict(text, {link}), "pass: ") << link;
    EXPECT_THAT(verdict(text, {link, "extra=1"}), HasSubstr("out-of-bounds at scale.cu:2")) << link;
  }
  EXPECT_THAT(verdict(text, {"build.link=machine.o"}), AllOf(HasSubstr("inconclusive"), HasSubstr("machine code")));
  EXPECT_THAT(verdict(text, {"build.link=./libstatic.so"}),
              AllOf(HasSubstr("inconclusive"), HasSubstr("-cudart shared")));
}

TEST_F(Project, AllUndefinedSymbolsAreNamedAtOnce) {
  write("uses.cu",
        "void first(); int second(float*); extern int third;\n"
        "void launch(float* y) { first(); cudaMemset(y, second(y), third); }");
  EXPECT_THAT(verdict(std::string(kDoubles) + "sources = ['uses.cu']\ncall = 'launch(y);'"),
              AllOf(HasSubstr("invalid"), HasSubstr("first()"), HasSubstr("second(float*)"), HasSubstr("third"),
                    testing::Not(HasSubstr("cudaMemset"))));
}

TEST_F(Project, ALineInAHeaderIsCitedThere) {
  write("store.cuh", "\n__device__ void store(float* y) { *y = threadIdx.x; }");
  write("race.cu", "#include \"store.cuh\"\n__global__ void race(float* y) { store(y); }");
  EXPECT_THAT(verdict(std::string(kDoubles) + "sources = ['race.cu']\ncall = 'race<<<1, 64>>>(y);'"),
              AllOf(HasSubstr("race at store.cuh:2"), HasSubstr("(store.cuh:2)")));
}

TEST_F(Project, ALauncherThatDispatchesOnTypeIsBuiltOnce) {
  write("copy.cu", R"(#include <torch/types.h>
template <class T> __global__ void copy(const T* x, T* y) { *y = *x; }
using namespace torch;
// PyTorch has operators of these names too.
Tensor relu(Tensor x) { return x; }
void softmax(Tensor x, Tensor y) {
  static const auto first_type = x.scalar_type();
  AT_DISPATCH_FLOATING_TYPES(first_type, "copy", [&] { copy<<<1, 1>>>(x.data_ptr<scalar_t>(), y.data_ptr<scalar_t>()); });
#ifdef USES_KEY
  static_assert(sizeof(T) > 0);
#endif
})");
  const std::string text = R"(
    sources = ["copy.cu"]
    call = "softmax(relu(x), y);"
    stream_ordered = false
    build.torch = true
    matrix.T = ["f32", "f64"]
    tensors.x = { type = "T", shape = [] }
    tensors.y = { type = "T", shape = [], role = "out" }
    reference.body = "y() = x();")";
  const auto shares_object = [&](const Job& built) {
    const CudaTestbeds testbeds = build_testbeds(built, std::array{BackendId::kSim}, 2, context);
    return testbeds.subject->files()[0].object == testbeds.subject->files()[1].object;
  };
  EXPECT_TRUE(shares_object(job(text)));
  EXPECT_FALSE(shares_object(job(text, {"build.defines=USES_KEY"})));
  // Had the variants one `first_type`, the second would be refused throughout.
  EXPECT_EQ(verdict(text), "pass: ");
}

// These share one slow build, and so one test.
TEST_F(Project, TheInstalledPyTorchRunsItsOperatorsAndItsStableInterface) {
  NEED("pytorch");
  write("sorted.cu", R"(#include <c10/cuda/CUDAException.h>
#include <torch/csrc/stable/ops.h>
namespace at::cuda { cudaDeviceProp* getCurrentDeviceProperties(); }
__global__ void twice(const float* x, float* y) { y[threadIdx.x] = 2 * x[threadIdx.x]; }
torch::stable::Tensor doubled(torch::stable::Tensor& x, int mode) {
  STD_TORCH_CHECK(mode != 3 || x.numel() < 30, "too long: ", x.numel());
  if (at::cuda::getCurrentDeviceProperties()->sharedMemPerBlockOptin != 163 * 1024) abort();
  auto y = torch::stable::empty_like(x);
  const auto stream = mode == 2 ? cudaStream_t{} : c10::cuda::getCurrentCUDAStream().stream();
  twice<<<1, x.numel() + (mode == 1) + 2000 * (mode == 4), 0, stream>>>((float*)x.data_ptr(), (float*)y.data_ptr());
  C10_CUDA_KERNEL_LAUNCH_CHECK();
  return y;
}
TORCH_LIBRARY(sorted, m) { m.def("unused(int n) -> int"); }
#if !__has_include(<THC/THCAtomics.cuh>)
#error "conda keeps this header apart from the others"
#endif
)");
  const std::string text = R"toml(
    sources = ["sorted.cu"]
    call = "x = std::get<0>(x.to(at::kFloat).sort()); y = doubled(x, mode);"
    build.torch = "installed"
    matrix.T = ["f32", "f16"]
    dims = { mode = 0, n = "1..40" }
    tensors.x = { type = "T", shape = ["n"] }
    tensors.y = { type = "f32", shape = ["n"], role = "out", returned = true }
    reference.body = """
      std::vector<double> all;
      for (i64 i = 0; i < n; ++i) all.push_back(double(x(i)));
      std::sort(all.begin(), all.end());
      for (i64 i = 0; i < n; ++i) y(i) = 2 * real(all[i]);""")toml";
  EXPECT_EQ(verdict(text, {"mode=0,3"}), "pass: ");
  EXPECT_THAT(verdict(text, {"mode=1"}), HasSubstr("out-of-bounds at sorted.cu:4"));
  EXPECT_THAT(verdict(text, {"mode=2"}), HasSubstr("wrong-stream"));
  EXPECT_THAT(verdict(text, {"mode=4"}), HasSubstr("launch-error"));
}

}  // namespace
}  // namespace warpcheck
