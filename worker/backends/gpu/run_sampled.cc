#include "core/base/clock.h"
#include "worker/backends/gpu/free_memory.h"
#include "worker/backends/gpu/runs.h"

namespace warpcheck::executor {
namespace {

void scan(gpu::Device& device, std::span<const gpu::TiledImage> images, Sample& sample) {
  std::vector<gpu::Scan> scans(images.size());
  for (size_t i = 0; i < images.size(); ++i) scans[i] = {images[i], sample.images[i].output};
  const std::vector<gpu::ScanResult> results = device.scan(scans);
  for (size_t i = 0; i < images.size(); ++i) {
    SampledImage& image = sample.images[i];
    image.scan = results[i];
    if (image.scan.stray == gpu::kNowhere) continue;
    device.download(image.stray_word, images[i].start + (image.scan.stray - image.scan.stray % gpu::kScannedWordBytes));
  }
}

void fetch_granules(gpu::Device& device, gpu::Lease& lease, std::span<const gpu::TiledImage> images, Batch& batch) {
  const std::span wanted = std::span(batch.sample.granules).first(batch.sample.granule_count);
  if (wanted.empty()) return;
  const CUdeviceptr gathered = lease.acquire(wanted.size() * kGranuleBytes).start;
  std::vector<gpu::Move> moves;
  for (const Granule& granule : wanted) {
    const gpu::TiledImage& image = images[granule.buffer];
    moves.push_back({image.start + granule.at, gathered + moves.size() * kGranuleBytes,
                     static_cast<uint64_t>(std::min(kGranuleBytes, image.tiling.bytes - granule.at))});
  }
  device.copy(moves);
  device.download(std::span(batch.after(), wanted.size() * kGranuleBytes), gathered);
}

}  // namespace

Reply run_sampled(gpu::Device& device, GpuCalls& calls, Batch& batch) {
  CaseFrame& frame = batch.cases[0];
  const std::span buffers = std::span(frame.buffers).first(frame.buffer_count);
  size_t needed = 0;
  for (const BufferFrame& buffer : buffers) needed += buffer.image_bytes;
  if (!gpu::wait_for_memory(needed)) {
    frame.report.end(Ending::kSkipped, "out of GPU memory");
    return Reply::kReady;
  }
  gpu::Lease lease(device.arena());
  const CUdeviceptr short_forms = lease.acquire(batch.bytes).start;
  device.upload(short_forms, std::span(batch.before(), batch.bytes));
  std::vector<gpu::TiledImage> images;
  std::vector<CUdeviceptr> addresses;
  for (size_t i = 0; i < buffers.size(); ++i) {
    addresses.push_back(place_image(lease, buffers[i]));
    images.push_back(
        {addresses.back(), short_forms + batch.sample.images[i].short_at, Tiling::of(buffers[i].image_bytes)});
    device.expand(images.back());
  }
  device.finish_transfers();

  const Clock::time_point started = Clock::now();
  batch.stage = Stage::kUsers;
  IssuedCalls issued;
  calls.issue(frame, addresses, issued);
  if (!calls.finish(issued)) return Reply::kSpent;
  batch.stage = Stage::kOurs;
  batch.sample.call_seconds = since(started).count();

  scan(device, images, batch.sample);
  fetch_granules(device, lease, images, batch);
  device.finish_transfers();
  if (frame.report.ending == Ending::kPending) frame.report.end(Ending::kCompleted);
  return Reply::kReady;
}

}  // namespace warpcheck::executor
