#include "tests/oracle/test_screen.h"

#include <deque>
#include <functional>
#include <numeric>
#include <stdexcept>
#include <utility>

#include "core/job/reference_reads.h"
#include "core/sandbox/process.h"
#include "simulator/check/checkers.h"
#include "simulator/device.h"
#include "simulator/module.h"
#include "simulator/ptx/parse.h"
#include "worker/compile/toolchain.h"

namespace warpcheck::oracle {
namespace {

constexpr int kBlocks = 2;

template <class T>
T* map(sim::Device& device, std::span<T> memory) {
  return reinterpret_cast<T*>(device.memory().map("memory", std::as_writable_bytes(memory), 0));
}

}  // namespace

std::string compile_to_ptx(const std::filesystem::path& source, const std::vector<std::string>& flags) {
  const TemporaryFolder folder;
  Command nvcc{
      .arguments = {Toolchain::find(WARPCHECK_BUILD_DIR).nvcc, "-ptx", "-arch=sm_80", source, "-o", "code.ptx"},
      .folder = folder.path()};
  nvcc.arguments.insert(nvcc.arguments.end(), flags.begin(), flags.end());
  const Completed done = run_command(nvcc, Seconds(300));
  if (!done.ok()) throw std::runtime_error(done.output);
  return read_file(folder.path() / "code.ptx");
}

TestScreen::TestScreen(TestReference& reference, KernelTraits kernel, bool has_plain_vectors) : reference_(reference) {
  const TemporaryFolder folder;
  write_file(folder.path() / "screen.cu",
             screen_source(reference.job(), reference.variant(), kernel, has_plain_vectors));
  std::vector<std::string> flags = screen_flags();
  flags.emplace_back("-I" WARPCHECK_BUILD_DIR "/share/warpcheck/include");
  ptx_ = compile_to_ptx(folder.path() / "screen.cu", flags);
}

ScreenResult TestScreen::run(uint64_t heap_bytes) {
  sim::Device device;
  sim::Module module(ptx::parse(ptx_), device.memory());
  device.reset({.schedule = 1});
  if (std::exchange(allows_race_, false)) device.checkers().waivers() = sim::Waivers({{.check = FindingKind::kRace}});
  std::deque<std::vector<std::byte>> rooms;
  const auto room = [&](uint64_t bytes) { return map(device, std::span(rooms.emplace_back(bytes))); };

  ScreenResult result;
  ScreenHeap heap{room(heap_bytes), heap_bytes, 0};
  ScreenCase screened{
      .tuples = 1, .heap = map(device, std::span(&heap, 1)), .result = map(device, std::span(&result, 1))};
  ScreenCase* on_device = map(device, std::span(&screened, 1));
  screened.point_into(reinterpret_cast<uintptr_t>(on_device));
  std::ranges::copy(reference_.dims(), screened.dims);
  std::ranges::copy(reference_.scalars(), screened.scalars);
  for (const EachIndex& index : reference_.job().reference.each)
    screened.tuples *= index.extent.evaluate(symbol_values(reference_.variant(), reference_.dims()));
  screened.doubts = reinterpret_cast<uint8_t*>(room(screened.tuples));
  for (size_t i = 0; i < reference_.memories().size(); ++i) {
    TestReference::Memory& memory = reference_.memories()[i];
    screened.tensors[i].before = map(device, std::span(memory.before));
    screened.tensors[i].after = map(device, std::span(memory.after));
    std::ranges::copy(memory.shape, screened.shapes[i]);
    std::ranges::copy(memory.strides, screened.strides[i]);
    if (reference_.job().tensors[i].role == Role::kIn) continue;
    const int64_t count = std::reduce(memory.shape.begin(), memory.shape.end(), int64_t{1}, std::multiplies());
    screened.outputs[i] = {
        room(count * expected_bytes(size_of(reference_.variant().tensor_types[i]))),
        may_read_back(reference_.job(), reference_.job().tensors[i]) ? room(count * kValueBytes) : nullptr,
        reinterpret_cast<uint64_t*>(room(count * sizeof(uint64_t))), room(kBlocks * kTallyBytes)};
  }

  struct {
    ScreenCase* cases;
    int tallies = kBlocks;
  } arguments{on_device};
  for (const ScreenKernel kernel : {kMeasureInputs, kRunBody, kCompareOutputs, kConclude}) {
    const sim::LaunchConfig config{
        {kernel == kConclude ? 1U : kBlocks}, {kScreenThreads}, 0, std::as_writable_bytes(std::span(&arguments, 1))};
    if (const auto fault = device.run(*module.kernel(kScreenKernels[kernel]), config))
      throw std::runtime_error(fault->message);
  }
  return result;
}

}  // namespace warpcheck::oracle
