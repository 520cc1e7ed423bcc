// The ways to run a batch on the GPU. Its modules must be loaded already. Each may throw gpu::DriverError.
#pragma once

#include "worker/backends/executor/serve.h"
#include "worker/backends/gpu/calls.h"
#include "worker/backends/gpu/screen.h"

namespace warpcheck::executor {

// Copies the batch in one piece each way, and waits for each call. On the device, one kernel moves each image to a
// guarded region of its own, and another collects them. A screened batch is drawn and judged on the device instead.
Reply run_whole(gpu::Device& device, GpuCalls& calls, Screen& screen, Batch& batch);

// The same, but only the function that it returns waits, so the next batch can be uploaded while these calls run.
Finish run_back_to_back(gpu::Device& device, GpuCalls& calls, Batch& batch);

// The one case of a sampled batch is expanded and inspected on the device, and only the wanted granules come back.
Reply run_sampled(gpu::Device& device, GpuCalls& calls, Batch& batch);

// The batch's one case is captured in a graph and replayed, as executor/replay.h describes.
Reply run_replayed(gpu::Device& device, GpuCalls& calls, Batch& batch);

}  // namespace warpcheck::executor
