#include "worker/backends/gpu/scratch.h"

#include "core/case/stray_writes.h"
#include "worker/backends/gpu/capture.h"

namespace warpcheck::executor {
namespace {

constexpr size_t kAlign = 256;
constexpr size_t kRedZone = 1024;
constexpr size_t kMostBytes = size_t{1} << 40;

}  // namespace

void* GpuScratch::allocate(const ScratchRequest& request) {
  const size_t bytes = request.bytes;
  if (bytes > kMostBytes) throw ScratchRefused();
  const size_t total = (bytes + kAlign - 1) / kAlign * kAlign + 2 * kRedZone;
  try {
    const gpu::RelaxedCapture relaxed;
    const gpu::Region region = lease_.acquire(total);
    device_.fill(region.end() - total, request.poison_word, total);
    device_.finish_transfers();
    blocks_.push_back({request, region.end() - total + kRedZone, region.end()});
  } catch (const gpu::DriverError&) {
    // If an earlier kernel of this call trapped, that is reported instead.
    throw ScratchRefused();
  }
  return reinterpret_cast<void*>(blocks_.back().start);
}

void GpuScratch::check(Report& report) {
  for (size_t i = 0; i < blocks_.size() && report.ending == Ending::kPending; ++i) {
    const Block& block = blocks_[i];
    const std::string& name = block.name;
    const size_t zone_after = block.end_of_zone - block.start - block.bytes;
    if (const size_t at = first_change(block.start + block.bytes, zone_after, block.poison_word); at < zone_after) {
      report.fail(FindingKind::kOutOfBounds, stray_byte(name, block.bytes, static_cast<int64_t>(block.bytes + at)),
                  name);
    } else if (const size_t early = first_change(block.start - kRedZone, kRedZone, block.poison_word);
               early < kRedZone) {
      report.fail(FindingKind::kOutOfBounds, stray_byte(name, block.bytes, -static_cast<int64_t>(kRedZone - early)),
                  name);
    }
  }
}

size_t GpuScratch::first_change(CUdeviceptr from, size_t bytes, uint32_t poison_word) {
  std::array<std::byte, kRedZone + kAlign> zone;
  device_.download(std::span(zone).first(bytes), from);
  device_.finish_transfers();
  size_t at = 0;
  while (at < bytes && zone[at] == static_cast<std::byte>(poison_word >> (from + at) % sizeof poison_word * 8)) ++at;
  return at;
}

}  // namespace warpcheck::executor
