#include "worker/backends/gpu/pytorch/staging.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace warpcheck::gpu {
namespace {

constexpr size_t kLeastChunkBytes = size_t{1} << 20;
constexpr size_t kMostPinnedBytes = size_t{256} << 20;

// One kernel makes many small copies sooner than a copy engine does.
constexpr size_t kMostCopiesByEngine = 32;

// The driver makes a kernel of a small copy to the device, unless it has several rows.
void send_by_engine(CUdeviceptr to, std::span<const std::byte> from, CUstream stream) {
  const size_t half = from.size() / 2;
  const CUDA_MEMCPY2D rows{.srcMemoryType = CU_MEMORYTYPE_HOST,
                           .srcHost = from.data(),
                           .srcPitch = half,
                           .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                           .dstDevice = to,
                           .dstPitch = half,
                           .WidthInBytes = half,
                           .Height = 2};
  check(WARPCHECK_DRIVER_FUNCTION(cuMemcpy2DAsync)(&rows, stream), "receive data");
}

}  // namespace

std::span<std::byte> Staging::add(CUdeviceptr address, size_t bytes, bool is_send) {
  if (bytes == 0) return {};
  std::byte* pinned = take_pinned(bytes);
  const std::span host(pinned != nullptr ? pinned : pageable_.emplace_back(bytes).data(), bytes);
  copies_.push_back({host, address, is_send, pinned != nullptr});
  return host;
}

std::byte* Staging::take_pinned(size_t bytes) {
  for (Chunk& chunk : pinned_) {
    if (chunk.memory.size() - chunk.used >= bytes) return &chunk.memory[std::exchange(chunk.used, chunk.used + bytes)];
  }
  const size_t size = std::bit_ceil(std::max(bytes, kLeastChunkBytes));
  void* memory = nullptr;
  if (pinned_bytes_ + size > kMostPinnedBytes || driver().cuMemAllocHost(&memory, size) != CUDA_SUCCESS) return nullptr;
  pinned_bytes_ += size;
  return pinned_.emplace_back(Chunk{{static_cast<std::byte*>(memory), size}, bytes}).memory.data();
}

void Staging::start(CUstream stream) {
  std::vector<Move> moves;
  const bool by_kernel = are_streams_held_ || copies_.size() - started_ > kMostCopiesByEngine;
  for (const auto& [host, device, is_send, is_pinned] : std::span(copies_).subspan(started_)) {
    const auto address = reinterpret_cast<uint64_t>(host.data());
    const bool is_small = is_pinned && host.size() <= kLargestSmallCopy;
    if (is_small && by_kernel) {
      moves.push_back(is_send ? Move{address, device, host.size()} : Move{device, address, host.size()});
    } else if (is_small && is_send) {
      send_by_engine(device, host, stream);
    } else if (is_send) {
      check(driver().cuMemcpyHtoDAsync(device, host.data(), host.size(), stream), "receive data");
    } else {
      check(driver().cuMemcpyDtoHAsync(host.data(), device, host.size(), stream), "return data");
    }
  }
  started_ = copies_.size();
  device_.copy_on(stream, moves);
}

void Staging::clear() {
  for (Chunk& chunk : pinned_) chunk.used = 0;
  pageable_.clear();
  copies_.clear();
  started_ = 0;
}

}  // namespace warpcheck::gpu
