#include <memory>
#include <utility>

#include "core/case/provocation.h"
#include "worker/backends/gpu/runs.h"

namespace warpcheck::executor {
namespace {

// The images of a batch's selected cases on the device: together in `staging`, and each in its own region.
// `scatter` copies them from the first place to the second, and `gather` copies them to `results`. That is `staging`
// again, unless the screen needs both.
struct DeviceBatch {
  DeviceBatch(gpu::Device& device, Batch& batch)
      : lease(device.arena(), batch.is_screened),
        staging(lease.acquire(batch.bytes).start),
        results(batch.is_screened ? lease.acquire(batch.bytes).start : staging) {
    for_each_selected(batch, [&](const CaseFrame& frame) {
      for (const BufferFrame& buffer : std::span(frame.buffers).first(frame.buffer_count)) {
        addresses.push_back(place_image(lease, buffer));
        const auto bytes = static_cast<uint64_t>(buffer.image_bytes);
        scatter.push_back({staging + buffer.image_at, addresses.back(), bytes});
        gather.push_back({addresses.back(), results + buffer.image_at, bytes});
      }
      return true;
    });
  }

  gpu::Lease lease;
  CUdeviceptr staging;
  CUdeviceptr results;
  std::vector<CUdeviceptr> addresses;
  std::vector<gpu::Move> scatter;
  std::vector<gpu::Move> gather;
  IssuedCalls issued;
};

// Issues the call of each selected case, until `after_each` returns false.
template <class AfterEach>
bool issue_calls(GpuCalls& calls, Batch& batch, DeviceBatch& on_device, AfterEach after_each) {
  std::span<const CUdeviceptr> rest = on_device.addresses;
  batch.stage = Stage::kUsers;
  return for_each_selected(batch, [&](CaseFrame& frame) {
    calls.issue(frame, std::exchange(rest, rest.subspan(frame.buffer_count)), on_device.issued);
    return after_each();
  });
}

Reply complete(Batch& batch) {
  for (CaseFrame& frame : std::span(batch.cases).first(batch.count)) {
    if (frame.selected && frame.report.ending == Ending::kPending) frame.report.end(Ending::kCompleted);
  }
  return Reply::kReady;
}

// Makes the inputs arrive on the job's stream only after the call has begun, as an earlier kernel's outputs would.
void deliver_late(gpu::Device& device, std::span<const gpu::Move> moves) {
  // Work that starts too early reads zeros, which cause fewer traps than poison would.
  for (const gpu::Move& move : moves) device.fill(move.to, 0, move.bytes);
  device.finish_transfers();
  device.stall(device.job_stream(), gpu::kLongStallCycles);
  device.copy_for_job(moves);
}

// Reads the outputs on the job's stream without waiting for other streams, as a program's next kernel would.
void collect_early(gpu::Device& device, std::span<const gpu::Move> moves) try {
  device.copy_for_job(moves);
} catch (const gpu::DriverError&) {
  // If a kernel has trapped, GpuCalls::finish reports that instead.
  if (gpu::Device::synchronize() == CUDA_SUCCESS) throw;
}

}  // namespace

Reply run_whole(gpu::Device& device, GpuCalls& calls, Screen& screen, Batch& batch) {
  DeviceBatch on_device(device, batch);
  // A case whose streams are held up is the only one in its batch.
  const Provocation provocation = provocation_of(batch.cases[0].schedule);
  const bool tests_order = batch.promises.stream_ordered && delays_streams(provocation);
  if (batch.is_screened) {
    draw_images(device, batch, on_device.staging);
  } else {
    device.upload(on_device.staging, std::span(batch.before(), batch.bytes));
  }
  if (tests_order && provocation == Provocation::kLateJobStream) {
    deliver_late(device, on_device.scatter);
  } else {
    device.copy(on_device.scatter);
    device.finish_transfers();
  }

  const bool can_continue = issue_calls(calls, batch, on_device, [&] {
    if (tests_order) collect_early(device, on_device.gather);
    return calls.finish(on_device.issued);
  });
  if (!can_continue) return Reply::kSpent;
  batch.stage = Stage::kOurs;

  if (!tests_order) device.copy(on_device.gather);
  if (!batch.is_screened) {
    device.download(std::span(batch.after(), batch.bytes), on_device.results);
  } else if (!screen.judge(batch, on_device.staging, on_device.results)) {
    return Reply::kSpent;
  }
  device.finish_transfers();
  return complete(batch);
}

Finish run_back_to_back(gpu::Device& device, GpuCalls& calls, Batch& batch) {
  const auto on_device = std::make_shared<DeviceBatch>(device, batch);
  device.begin_upload(on_device->staging, std::span(batch.before(), batch.bytes), on_device->scatter);
  issue_calls(calls, batch, *on_device, [] { return true; });
  return
      [&batch, on_device,
       returned = device.begin_download(on_device->gather, std::span(batch.after(), batch.bytes), on_device->staging)] {
        gpu::Device::wait_for(returned);
        return GpuCalls::inspect(on_device->issued) ? complete(batch) : Reply::kSpent;
      };
}

}  // namespace warpcheck::executor
