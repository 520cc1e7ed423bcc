#include "worker/backends/gpu/calls.h"

#include "core/case/provocation.h"
#include "worker/backends/executor/serve.h"
#include "worker/backends/gpu/driver/launch_delayer.h"
#include "worker/backends/gpu/errors.h"

namespace warpcheck::executor {

GpuCalls::GpuCalls(gpu::Device& device, std::vector<std::string> paths, bool poison_shared)
    : device_(device), paths_(std::move(paths)), poison_shared_(poison_shared) {}

bool GpuCalls::load_for_cases(Batch& batch) {
  return for_each_selected(batch, [&](CaseFrame& frame) {
    return modules_.contains(frame.variant) || load_for(batch, frame.report, [&] { load(frame); });
  });
}

void GpuCalls::load(CaseFrame& frame) {
  const KernelModule& module = modules_.try_emplace(frame.variant, paths_.at(frame.variant)).first->second;
  // Asking for a device variable starts the job's CUDA runtime and loads its kernels. If the launcher met such an error
  // first, it might exit or throw, which would look like a fault of its own.
  module.delay_seed();
  if (const char* error = module.take_error()) return record_unusable_gpu(error, frame.report);
  report_error_at_exit([this](const CaseFrame& current) { return modules_.at(current.variant).take_error(); });
  IssuedCalls issued;
  module.set_up(frame, begin(frame, issued));
  take_error(frame);
  finish(issued);
}

void GpuCalls::issue(CaseFrame& frame, std::span<const CUdeviceptr> images, IssuedCalls& issued) {
  std::array<void*, kMaxNames> tensors;
  for (int i = 0; i < frame.tensor_count; ++i) {
    const TensorFrame& tensor = frame.tensors[i];
    tensors[i] = reinterpret_cast<void*>(images[tensor.buffer] + (tensor.at - frame.buffers[tensor.buffer].image_at));
  }
  const KernelModule& module = modules_.at(frame.variant);
  // Holding a stream up would spoil a capture.
  const Provocation provocation = frame.serving.is_replayed ? Provocation::kNone : provocation_of(frame.schedule);
  if (provocation == Provocation::kDelays) {
    device_.store_for_job(reinterpret_cast<CUdeviceptr>(module.delay_seed()),
                          static_cast<uint32_t>(seed_of(frame.schedule)));
  }
  if (poison_shared_) device_.poison_shared_memory(frame.poison_word);
  CallServices services = begin(frame, issued);
  if (delays_streams(provocation)) {
    services.before_launch = gpu::LaunchDelayer(device_, device_.job_stream(), frame.schedule, gpu::kStallCycles);
  }
  if (provocation == Provocation::kLateOtherStreams) {
    // Copies and fills have no hook, so the default stream is stalled before the call. Getting scratch waits for the
    // device, which may use that stall up, so another follows it.
    device_.stall(nullptr, gpu::kLongStallCycles);
    services.scratch = [this, allocate = services.scratch](const ScratchRequest& request) {
      void* memory = allocate(request);
      device_.stall(nullptr, gpu::kLongStallCycles);
      return memory;
    };
  }
  module.call(frame, tensors, services);
  take_error(frame);
}

CallServices GpuCalls::begin(CaseFrame& frame, IssuedCalls& issued) {
  GpuScratch& scratch = issued.emplace_back(frame.report, device_).scratch;
  return {device_.job_stream(), [&scratch](const ScratchRequest& request) { return scratch.allocate(request); }};
}

void GpuCalls::take_error(CaseFrame& frame) const {
  if (const char* error = modules_.at(frame.variant).take_error()) record_pending_error(error, frame.report);
}

bool GpuCalls::finish(IssuedCalls& issued) {
  device_.end_stalls();
  if (const CUresult result = gpu::Device::synchronize(); result != CUDA_SUCCESS) {
    record_trap(result, issued.back().report);
    return false;
  }
  return inspect(issued);
}

bool GpuCalls::inspect(IssuedCalls& issued) {
  bool can_continue = true;
  for (IssuedCall& call : issued) {
    call.scratch.check(call.report);
    can_continue &= call.report.ending != Ending::kSkipped;
  }
  issued.clear();
  return can_continue;
}

CUdeviceptr place_image(gpu::Lease& lease, const BufferFrame& buffer) {
  const gpu::Region region = lease.acquire(buffer.image_bytes);
  return buffer.guard_before ? region.start : region.end() - buffer.image_bytes;
}

}  // namespace warpcheck::executor
