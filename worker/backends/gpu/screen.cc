#include "worker/backends/gpu/screen.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <utility>

#include "worker/backends/executor/serve.h"

namespace warpcheck::executor {
namespace {

using oracle::kScreenThreads;
using oracle::Referral;

constexpr uint64_t kLeastHeapBytes = 32 << 20;
constexpr int64_t kElementsOfThread = 16;  // at least, in the kernels that walk over tensors

int64_t elements_of(const TensorFrame& tensor) {
  return std::reduce(tensor.shape.begin(), tensor.shape.begin() + tensor.rank, int64_t{1}, std::multiplies());
}

std::span<const BufferFrame> buffers_of(const CaseFrame& frame) {
  return std::span(frame.buffers).first(frame.buffer_count);
}

// Hands out pieces of a range of device memory. With a start of 0, it only adds up their sizes.
struct Pieces {
  CUdeviceptr next = 0;

  template <class T = std::byte>
  T* take(int64_t bytes) {
    return reinterpret_cast<T*>(
        std::exchange(next, next + (bytes + kAllocationAlign) / kAllocationAlign * kAllocationAlign));
  }
};

// The screen's memory for the outputs and tuples of one case.
void give_room(const CaseFrame& frame, uint64_t read_back, int tallies, Pieces& zeroed, Pieces& others,
               oracle::ScreenCase& screened) {
  screened.doubts = zeroed.take<uint8_t>(screened.tuples);
  for (int i = 0; i < frame.tensor_count; ++i) {
    if (frame.tensors[i].role == Role::kIn) continue;
    const int64_t count = elements_of(frame.tensors[i]);
    screened.outputs[i] = {.expected = others.take(count * oracle::expected_bytes(size_of(frame.tensors[i].type))),
                           .values = (read_back >> i & 1) != 0 ? others.take(count * oracle::kValueBytes) : nullptr,
                           .claims = zeroed.take<uint64_t>(count * int64_t{sizeof(uint64_t)}),
                           .tallies = others.take(tallies * oracle::kTallyBytes)};
  }
}

// Has the host audit each case that has passed, but has changed a byte outside its outputs.
void audit_stray_writes(gpu::Device& device, Batch& batch, std::span<CaseFrame* const> frames, CUdeviceptr before,
                        CUdeviceptr after) {
  std::vector<ScreenedCase*> owners;
  std::vector<gpu::Scan> scans;
  for (const CaseFrame* frame : frames) {
    ScreenedCase& screened = screened_case(batch, *frame);
    for (int i = 0; i < frame->buffer_count && screened.end == Screened::kPassed; ++i) {
      const BufferFrame& buffer = frame->buffers[i];
      scans.push_back({{after + buffer.image_at, before + buffer.image_at, {.bytes = buffer.image_bytes}},
                       screened.buffers[i].output});
      owners.push_back(&screened);
    }
  }
  const std::vector<gpu::ScanResult> results = device.scan(scans);
  for (size_t i = 0; i < results.size(); ++i) {
    if (results[i].stray == gpu::kNowhere) continue;
    owners[i]->is_audited = true;
    owners[i]->end = Screened::kToSample;
  }
}

}  // namespace

void draw_images(gpu::Device& device, Batch& batch, CUdeviceptr before) {
  for_each_selected(batch, [&](const CaseFrame& frame) {
    const ScreenedCase& screened = screened_case(batch, frame);
    for (int i = 0; i < frame.buffer_count; ++i) {
      const BufferFrame& buffer = frame.buffers[i];
      if (screened.buffers[i].is_drawn) {
        device.repeat(before + buffer.image_at, screened.buffers[i].poison, buffer.image_bytes);
      } else {
        device.upload(before + buffer.image_at, std::span(batch.before() + buffer.image_at, buffer.image_bytes));
      }
    }
    for (gpu::DrawnTensor tensor : std::span(screened.drawn).first(screened.drawn_count)) {
      tensor.origin += before;
      device.draw(tensor);
    }
    return true;
  });
}

bool Screen::judge(Batch& batch, CUdeviceptr before, CUdeviceptr after) {
  std::vector<CaseFrame*> frames;
  std::map<int, std::vector<CaseFrame*>> by_variant;
  for (CaseFrame& frame : std::span(batch.cases).first(batch.count)) {
    if (!frame.selected) continue;
    screened_case(batch, frame).end = Screened::kReferred;
    if (frame.report.ending != Ending::kPending || frame.report.refused) continue;
    frames.push_back(&frame);
    if (!Screening::of(batch).refers_all) by_variant[frame.variant].push_back(&frame);
  }
  device_.finish_transfers();
  batch.stage = Stage::kScreening;
  for (const auto& [variant, alike] : by_variant) {
    try {
      judge_variant(batch, alike, {before, after});
    } catch (const gpu::DriverError& error) {
      if (error.result() == CUDA_ERROR_OUT_OF_MEMORY) continue;
      Screening::of(batch).failure.set(gpu::name_of(error.result()));
      return false;
    }
  }
  batch.stage = Stage::kOurs;
  audit_stray_writes(device_, batch, frames, before, after);
  for (const CaseFrame* frame : frames) {
    if (screened_case(batch, *frame).end == Screened::kPassed) continue;
    for (const BufferFrame& buffer : buffers_of(*frame)) {
      device_.download(std::span(batch.before() + buffer.image_at, buffer.image_bytes), before + buffer.image_at);
      device_.download(std::span(batch.after() + buffer.image_at, buffer.image_bytes), after + buffer.image_at);
    }
  }
  return true;
}

// The heap grows until it is enough, or the GPU has no more.
void Screen::judge_variant(Batch& batch, Frames frames, Images images) {
  double image_bytes = 0;
  for (const CaseFrame* frame : frames) {
    for (const BufferFrame& buffer : buffers_of(*frame)) image_bytes += static_cast<double>(buffer.image_bytes);
  }
  oracle::ScreenHeap heap{.bytes =
                              std::max(kLeastHeapBytes, static_cast<uint64_t>(heap_per_image_byte_ * image_bytes))};
  // If this heap cannot be had, later cases start from a small one again.
  double learnt = std::exchange(heap_per_image_byte_, 0);
  std::vector<oracle::ScreenResult> results = run(batch, frames, images, heap);
  while (heap.used > heap.bytes) {
    heap = {.bytes = std::max(heap.used + heap.used / 8, 2 * heap.bytes)};
    learnt = static_cast<double>(heap.bytes) / image_bytes;
    results = run(batch, frames, images, heap);
  }
  heap_per_image_byte_ = learnt;

  for (size_t i = 0; i < frames.size(); ++i) {
    if (results[i].referral > Referral::kWrongElement) continue;
    ScreenedCase& screened = screened_case(batch, *frames[i]);
    frames[i]->verdict = results[i].verdict;
    std::ranges::copy(results[i].suspects, screened.suspects.begin());
    const bool has_suspects = std::ranges::min(screened.suspects) != oracle::kNoSuspect;
    screened.end = screened.is_audited || has_suspects ? Screened::kToSample : Screened::kPassed;
    if (results[i].referral == Referral::kWrongElement) screened.end = Screened::kAccused;
  }
}

std::vector<oracle::ScreenResult> Screen::run(Batch& batch, Frames frames, Images images, oracle::ScreenHeap& heap) {
  const Kernels& kernels = kernels_for(batch, *frames.front());
  std::vector<oracle::ScreenCase> cases(frames.size());
  std::vector<oracle::ScreenResult> results(frames.size());
  int64_t most_tuples = 0;
  int64_t most_elements = 0;
  for (size_t i = 0; i < frames.size(); ++i) {
    cases[i].tuples = screened_case(batch, *frames[i]).tuples;
    most_tuples = std::max(most_tuples, cases[i].tuples);
    for (const TensorFrame& tensor : std::span(frames[i]->tensors).first(frames[i]->tensor_count))
      most_elements = std::max(most_elements, elements_of(tensor));
  }
  // Their threads stride over the work, so more blocks than the GPU holds would only make a last, partial wave.
  const auto blocks_for = [&](oracle::ScreenKernel kernel, int64_t threads) {
    return static_cast<int>(
        std::clamp<int64_t>((threads + kScreenThreads - 1) / kScreenThreads, 1, kernels[kernel].resident_blocks));
  };
  int tallies = blocks_for(oracle::kCompareOutputs, most_elements / kElementsOfThread);

  const uint64_t read_back = Screening::of(batch).read_back;
  Pieces zeroed;
  Pieces others;
  for (size_t i = 0; i < frames.size(); ++i) give_room(*frames[i], read_back, tallies, zeroed, others, cases[i]);
  gpu::Lease lease(device_.arena(), true);
  const size_t zeroed_bytes = zeroed.next;
  zeroed = {lease.acquire(zeroed_bytes).start};
  others = {lease.acquire(others.next).start};
  device_.fill(zeroed.next, 0, zeroed_bytes);
  heap.start = reinterpret_cast<std::byte*>(lease.acquire(heap.bytes).start);
  CUdeviceptr cases_at = lease.acquire(std::span(cases).size_bytes()).start;
  const CUdeviceptr results_at = lease.acquire(std::span(results).size_bytes()).start;
  const CUdeviceptr heap_at = lease.acquire(sizeof heap).start;

  for (size_t i = 0; i < frames.size(); ++i) {
    const CaseFrame& frame = *frames[i];
    oracle::ScreenCase& screened = cases[i];
    give_room(frame, read_back, tallies, zeroed, others, screened);
    screened.point_into(cases_at + i * sizeof screened);
    screened.heap = reinterpret_cast<oracle::ScreenHeap*>(heap_at);
    screened.result = reinterpret_cast<oracle::ScreenResult*>(results_at) + i;
    std::ranges::copy(frame.dims, screened.dims);
    std::ranges::copy(frame.scalars, screened.scalars);
    for (int tensor = 0; tensor < frame.tensor_count; ++tensor) {
      screened.tensors[tensor].before = reinterpret_cast<std::byte*>(images.before + frame.tensors[tensor].at);
      screened.tensors[tensor].after = reinterpret_cast<std::byte*>(images.after + frame.tensors[tensor].at);
      std::ranges::copy(frame.tensors[tensor].shape, screened.shapes[tensor]);
      std::ranges::copy(frame.tensors[tensor].strides, screened.strides[tensor]);
    }
  }
  device_.upload(cases_at, std::as_bytes(std::span(cases)));
  device_.upload(results_at, std::as_bytes(std::span(results)));
  device_.upload(heap_at, std::as_bytes(std::span(&heap, 1)));
  std::array<void*, 2> arguments = {&cases_at, &tallies};
  for (const auto& [kernel, blocks] : {std::pair(oracle::kMeasureInputs, tallies),
                                       {oracle::kRunBody, blocks_for(oracle::kRunBody, most_tuples)},
                                       {oracle::kCompareOutputs, tallies},
                                       {oracle::kConclude, 1}}) {
    device_.launch(kernels[kernel].function, blocks, frames.size(), kScreenThreads, arguments.data());
  }
  device_.download(std::as_writable_bytes(std::span(results)), results_at);
  device_.download(std::as_writable_bytes(std::span(&heap, 1)), heap_at);
  device_.finish_transfers();
  return results;
}

const Screen::Kernels& Screen::kernels_for(Batch& batch, const CaseFrame& frame) {
  if (const auto known = kernels_.find(frame.variant); known != kernels_.end()) return known->second;
  CUmodule module = nullptr;
  gpu::check(
      gpu::driver().cuModuleLoadData(&module, Screening::of(batch).modules() + screened_case(batch, frame).module_at),
      "load a screen");
  Kernels kernels{};
  for (size_t i = 0; i < kernels.size(); ++i) {
    gpu::check(gpu::driver().cuModuleGetFunction(&kernels[i].function, module, oracle::kScreenKernels[i]),
               "find a screen's kernels");
    kernels[i].resident_blocks = device_.resident_blocks(kernels[i].function, kScreenThreads);
  }
  return kernels_[frame.variant] = kernels;
}

}  // namespace warpcheck::executor
