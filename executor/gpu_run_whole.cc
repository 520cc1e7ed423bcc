#include <utility>

#include "case/provocation.h"
#include "executor/gpu_runs.h"
#include "executor/serve.h"

namespace warpcheck::executor {
namespace {

// As in a program, the inputs are still being made on the job's stream when the call comes.
void deliver_late(gpu::Device& device, std::span<const gpu::Move> moves) {
  // Zeros make for fewer traps than poison would.
  for (const gpu::Move& move : moves) device.fill(move.to, 0, move.bytes);
  device.finish_transfers();
  device.stall(device.job_stream(), gpu::kLongStallCycles);
  device.copy_for_job(moves);
}

// The program's next kernel on that stream waits for nothing else.
void collect_early(gpu::Device& device, std::span<const gpu::Move> moves) try {
  device.copy_for_job(moves);
} catch (const gpu::DriverError&) {
  // After a trap, waiting for the call tells more.
  if (gpu::Device::synchronize() == CUDA_SUCCESS) throw;
}

}  // namespace

Reply run_whole(gpu::Device& device, GpuCalls& calls, Batch& batch) {
  const CUdeviceptr staging = device.arena().acquire(batch.bytes).start;
  std::vector<gpu::Move> moves;
  std::vector<CUdeviceptr> addresses;
  for_each_selected(batch, [&](const CaseFrame& frame) {
    for (const BufferFrame& buffer : std::span(frame.buffers).first(frame.buffer_count)) {
      addresses.push_back(place_image(device, buffer));
      moves.push_back({staging + buffer.image_at, addresses.back(), static_cast<uint64_t>(buffer.image_bytes)});
    }
    return true;
  });
  // A case whose streams are held up comes alone.
  const Provocation provocation = provocation_of(batch.cases[0].schedule);
  const bool tests_order = batch.promises.stream_ordered && delays_streams(provocation);
  // Only small images are pinned. The other lanes wait meanwhile, so their cores are free.
  const int threads = static_cast<int>(std::clamp<int64_t>(batch.bytes / kSmallImageBytes, 1, batch.threads));
  device.upload(staging, std::span(batch.before(), batch.bytes), threads);
  if (tests_order && provocation == Provocation::kLateJobStream) {
    deliver_late(device, moves);
  } else {
    device.copy(moves);
    device.finish_transfers();
  }
  for (gpu::Move& move : moves) std::swap(move.from, move.to);

  std::span<const CUdeviceptr> images = addresses;
  batch.stage = Stage::kUsers;
  const bool fit = for_each_selected(batch, [&](CaseFrame& frame) {
    calls.issue(frame, std::exchange(images, images.subspan(frame.buffer_count)));
    if (tests_order) collect_early(device, moves);
    return batch.back_to_back || calls.finish();
  });
  if (!fit || !calls.finish()) return Reply::kSpent;
  batch.stage = Stage::kOurs;

  if (!tests_order) device.copy(moves);
  device.download(std::span(batch.after(), batch.bytes), staging, threads);
  device.finish_transfers();
  device.arena().release_to(0);
  for (CaseFrame& frame : std::span(batch.cases).first(batch.count)) {
    if (frame.selected && frame.report.ending == Ending::kPending) frame.report.end(Ending::kCompleted);
  }
  return Reply::kReady;
}

}  // namespace warpcheck::executor
