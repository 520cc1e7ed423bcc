// The GPU's kernel draws the same bits as the host. It runs in the simulator here.
#include "core/case/values.h"
#include "core/job/parse.h"
#include "simulator/device.h"
#include "simulator/module.h"
#include "simulator/ptx/parse.h"
#include "tests/oracle/test_screen.h"
#include "worker/backends/gpu/driver/drawing_plan.h"

namespace warpcheck {
namespace {

TEST(Drawing, GivesTheHostsBitsForEveryPatternAndType) {
  const Job job = parse_job(R"(
sources = ["kernel.cu"]
call = ";"
matrix.T = ["f8e4m3", "f8e5m2", "f16", "bf16", "f32", "f64"]
[tensors]
x = { type = "T", shape = [2, 3, 19], strides = [130, 40, 2], range = [-100, 30], specials = ["nan"] }
y = { type = "f32", shape = [1], role = "out" }
[reference]
body = "y(0) = 0;"
)",
                            "job.toml");
  sim::Device device;
  sim::Module module(ptx::parse(oracle::compile_to_ptx(WARPCHECK_SOURCE_DIR "/worker/backends/gpu/driver/kernels.cu",
                                                       {"-std=c++20", "--expt-relaxed-constexpr", "--fmad=false",
                                                        "-DWARPCHECK_DEVICE_CODE", "-I", WARPCHECK_SOURCE_DIR})),
                     device.memory());
  const Tensor& tensor = job.tensors[0];
  std::vector<std::byte> drawn(260 * sizeof(double));
  const auto address = static_cast<int64_t>(device.memory().map("x", drawn, 0));
  uint64_t seed = 0;
  for (const Variant& variant : variants_of(job)) {
    const std::vector<int64_t> symbols = symbol_values(variant, {});
    const TensorLayout placed{.type = variant.tensor_types[0], .shape = shape_of(tensor, symbols)};
    const Domain domain = Domain::of(placed.type, tensor.range, symbols);
    for (int pattern = static_cast<int>(Pattern::kConstant); pattern <= static_cast<int>(Pattern::kRangeEnds);
         ++pattern) {
      const Fill fill{static_cast<Pattern>(pattern), static_cast<Sprinkle>(seed % 5), seed, 1.7, 9.3};
      ++seed;
      ASSERT_TRUE(gpu::can_be_drawn(tensor, placed, fill));
      std::vector<std::byte> written(drawn.size());
      write_values(tensor, domain, placed.shape, fill, written.data());

      std::ranges::fill(drawn, std::byte{0});
      gpu::DrawnTensor argument = gpu::drawn_tensor(tensor, placed, fill, domain, address);
      device.reset({});
      const auto fault =
          device.run(*module.kernel("draw_tensor"), {{2}, {4}, 0, std::as_writable_bytes(std::span(&argument, 1))});
      ASSERT_FALSE(fault) << fault->message;
      EXPECT_EQ(drawn, written) << name_of(placed.type) << " in pattern " << pattern;
    }
  }
}

}  // namespace
}  // namespace warpcheck
