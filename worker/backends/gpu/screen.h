// The GPU's part of a screened batch (executor/screening.h). Both functions may throw gpu::DriverError.
#pragma once

#include <array>
#include <map>
#include <span>

#include "worker/backends/executor/screening.h"
#include "worker/backends/gpu/driver/device.h"

namespace warpcheck::executor {

// Queues the work that puts the selected cases' images at `before`, laid out as in the slot.
void draw_images(gpu::Device& device, Batch& batch, CUdeviceptr before);

class Screen {
 public:
  explicit Screen(gpu::Device& device) : device_(device) {}

  // Judges the selected cases whose calls completed, and returns the images of those that the host must see. False if
  // the screen trapped, which ruins the context.
  bool judge(Batch& batch, CUdeviceptr before, CUdeviceptr after);

 private:
  struct Kernel {
    CUfunction function;
    int resident_blocks;
  };

  using Kernels = std::array<Kernel, std::size(oracle::kScreenKernels)>;
  using Frames = std::span<CaseFrame* const>;

  struct Images {
    CUdeviceptr before;
    CUdeviceptr after;
  };

  void judge_variant(Batch& batch, Frames frames, Images images);
  std::vector<oracle::ScreenResult> run(Batch& batch, Frames frames, Images images, oracle::ScreenHeap& heap);
  const Kernels& kernels_for(Batch& batch, const CaseFrame& frame);

  gpu::Device& device_;
  std::map<int, Kernels> kernels_;  // by variant
  double heap_per_image_byte_ = 0;  // that was needed so far
};

}  // namespace warpcheck::executor
