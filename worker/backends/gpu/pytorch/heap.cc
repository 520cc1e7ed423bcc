#include "worker/backends/gpu/pytorch/heap.h"

#include <algorithm>
#include <cstring>
#include <ranges>
#include <utility>

#include "core/case/layout.h"
#include "core/case/stray_writes.h"
#include "worker/backends/gpu/capture.h"
#include "worker/backends/gpu/free_memory.h"

namespace warpcheck::gpu {
namespace {

constexpr size_t kAlign = kAllocationAlign;
constexpr size_t kLeastRedZone = 1024;
constexpr size_t kWidestRedZone = 16384;

// Freed memory is held back until the case ends, unless there is more of it than this.
constexpr size_t kMostFreedBlocks = 128;
constexpr size_t kMostFreedBytes = size_t{1} << 30;

// Only a huge case has a larger tensor.
constexpr size_t kLargestUsualBytes = size_t{1} << 30;

// A graph that writes a freed tensor is likely to write its start.
constexpr size_t kInspectedOfSealed = size_t{1} << 20;

// Of the tensors that outlive their case, such as caches and parameters, only the newest are inspected again.
constexpr size_t kMostKeptInspected = 64;

constexpr const char* kAllocatedName = "a tensor that the function allocated";

constexpr uint64_t align_down(uint64_t value, uint64_t unit) { return value / unit * unit; }
constexpr uint64_t align_up(uint64_t value, uint64_t unit) { return align_down(value + unit - 1, unit); }

// A copy of part of a block.
struct Zone {
  const Block* block;
  CUdeviceptr start;
  std::span<std::byte> copy;

  // Where the first changed byte is, from the block's data. It overwrites the copy's elements.
  std::optional<int64_t> first_change() const {
    const auto at = static_cast<int64_t>(start - block->data);
    const auto ignore = [&](int64_t position, int64_t bytes) {
      const int64_t first = std::max(position - at, int64_t{0});
      const int64_t end = std::min(position + bytes - at, std::ssize(copy));
      if (first < end && block->graph_use != GraphUse::kSealed)
        write_poison(copy.subspan(first, end - first), block->poison);
    };
    if (block->view.has_gaps()) {
      block->view.for_each_run(ignore);
    } else {
      ignore(0, block->view.bytes());
    }
    const std::optional<size_t> changed = first_unpoisoned(copy, block->poison);
    return changed ? std::optional(at + static_cast<int64_t>(*changed)) : std::nullopt;
  }

  // Call it after `first_change`. The tensor may be kept, and the next case must not be blamed for this one's writes.
  void repair(CUstream stream) const {
    std::vector<std::byte> poison(copy.size());
    write_poison(poison, block->poison);
    for (size_t at = 0, end = 0; at < copy.size(); at = end + 1) {
      for (end = at; end < copy.size() && copy[end] != poison[end];) ++end;
      if (end > at) check(driver().cuMemcpyHtoDAsync(start + at, &poison[at], end - at, stream), "poison memory");
    }
    check(driver().cuStreamSynchronize(stream), "poison memory");
  }
};

StrayWrite describe(const Block& block, int64_t at) {
  if (block.graph_use == GraphUse::kSealed)
    return {kAllocatedName, std::string("a replay of the graph wrote to ") + kAllocatedName + " and has since freed"};
  if (block.name.empty()) return {kAllocatedName, stray_byte(kAllocatedName, block.view.bytes(), at)};
  const int64_t size = block.view.element_bytes();
  return {block.name, stray_write(block.name, 0, block.view.bytes() / size, (at < 0 ? at - size + 1 : at) / size)};
}

}  // namespace

CUdeviceptr Block::base() const { return align_down(data, kAlign); }

Block& Heap::place(const View& view, int offset, Guard guard) {
  const size_t bytes = align_up(offset + view.bytes(), kAlign);
  const size_t red_zone = align_up(std::clamp(bytes / 8, kLeastRedZone, kWidestRedZone), kAlign);
  const size_t before = guard == Guard::kBefore ? 0 : red_zone;
  const size_t total = before + bytes + (guard == Guard::kAfter ? 0 : red_zone);
  if (total > kLargestUsualBytes && !wait_for_memory(total))
    throw DriverError(CUDA_ERROR_OUT_OF_MEMORY, "allocate memory");
  auto block = std::make_unique<Block>(device_.arena(), view);
  const Region region = block->lease.acquire(total);
  block->start = guard == Guard::kBefore ? region.start : region.end() - total;
  block->data = block->start + before + offset;
  block->end = block->start + total;
  block->poison = poison_;
  block->serial = serial_++;
  std::unique_ptr<Block>& entry = live_[block->base()];
  entry = std::move(block);
  return *entry;
}

const Block& Heap::upload(std::string name, const View& view, const std::byte* host, int offset, Guard guard,
                          Staging& staging) {
  Block& block = place(view, offset, guard);
  block.name = std::move(name);
  const std::span<std::byte> image = staging.send(block.start, block.end - block.start);
  const size_t at = block.data - block.start;
  const auto copy = [&](int64_t position, int64_t bytes) {
    std::memcpy(&image[at + position], host + position, bytes);
  };
  if (view.has_gaps()) {
    write_poison(image, poison_);
    view.for_each_run(copy);
  } else {
    write_poison(image.first(at), poison_);
    copy(0, view.bytes());
    write_poison(image.subspan(at + view.bytes()), poison_);
  }
  return block;
}

const Block& Heap::upload_repeated(std::string name, const View& view, std::span<const std::byte> period, int offset,
                                   Guard guard) {
  Block& block = place(view, offset, guard);
  block.name = std::move(name);
  poison(block);
  const auto bytes = static_cast<size_t>(view.bytes());
  size_t done = std::min(period.size(), bytes);
  check(driver().cuMemcpyHtoDAsync(block.data, period.data(), done, stream_), "receive data");
  for (; done < bytes; done *= 2) {
    check(WARPCHECK_DRIVER_FUNCTION(cuMemcpyDtoDAsync)(block.data + done, block.data, std::min(done, bytes - done),
                                                       stream_),
          "fill a huge tensor");
  }
  check(driver().cuStreamSynchronize(stream_), "fill a huge tensor");
  return block;
}

// Correct code may write a new tensor on any stream without waiting for another, so the host waits for the poison.
void Heap::poison(const Block& block) {
  if (const size_t bytes = block.end - block.start; bytes <= kLargestSmallCopy) {
    staging_.clear();
    write_poison(staging_.send(block.start, bytes), block.poison);
    staging_.start(stream_);
  } else {
    check(driver().cuMemsetD32Async(block.start, block.poison, bytes / sizeof block.poison, stream_), "poison memory");
  }
  check(driver().cuStreamSynchronize(stream_), "poison memory");
}

CUdeviceptr Heap::allocate(size_t bytes, CUstream stream) {
  const RelaxedCapture relaxed;
  const bool is_in_graph = is_capturing(stream);
  // During the case's capture, `stream` may be one that has not joined it yet. The host cannot wait for the GPU then.
  if (!is_in_graph && !is_case_capturing_) {
    if (freed_.size() > kMostFreedBlocks || freed_bytes_ > kMostFreedBytes) make_room();
    overwrite_freed(bytes, stream);
  }
  Block& block = place(View(static_cast<int64_t>(bytes), {}, {}), 0, guard_);
  block.graph_use = is_case_capturing_ ? GraphUse::kOfCase : is_in_graph ? GraphUse::kOfUser : GraphUse::kNone;
  block.only_stream = stream;
  poison(block);
  return block.base();
}

// PyTorch's own allocator would give the new tensor the memory of one like it that was just freed. Poisoning that one
// shows a pointer to it that was kept.
void Heap::overwrite_freed(size_t bytes, CUstream stream) {
  for (const std::unique_ptr<Block>& block : freed_ | std::views::reverse) {
    if (block->only_stream != stream || std::cmp_not_equal(block->view.bytes(), bytes)) continue;
    block->only_stream.reset();
    return check(driver().cuMemsetD32Async(block->data, block->poison, bytes / sizeof poison_, stream),
                 "poison memory");
  }
}

void Heap::inspect_freed() {
  check(Device::synchronize(), "finish its work");
  std::vector<const Block*> blocks;
  blocks.reserve(freed_.size());
  for (const std::unique_ptr<Block>& block : freed_) blocks.push_back(block.get());
  inspect(blocks);
}

void Heap::make_room() {
  inspect_freed();
  freed_.clear();
  freed_bytes_ = 0;
}

void Heap::seal_freed() {
  inspect_freed();
  for (std::unique_ptr<Block>& block : freed_) {
    poison(*block);
    block->graph_use = GraphUse::kSealed;
    freed_in_graph_.push_back(std::move(block));
  }
  freed_.clear();
  freed_bytes_ = 0;
}

void Heap::release(CUdeviceptr base) {
  const auto found = live_.find(base);
  if (found == live_.end() || found->second->graph_use == GraphUse::kOfUser) return;
  if (found->second->graph_use == GraphUse::kOfCase) {
    freed_in_graph_.push_back(std::move(found->second));
  } else {
    freed_bytes_ += found->second->view.bytes();
    freed_.push_back(std::move(found->second));
  }
  live_.erase(found);
}

void Heap::share(CUdeviceptr base) {
  if (const auto found = live_.find(base); found != live_.end()) found->second->only_stream.reset();
}

std::optional<StrayWrite> Heap::inspect() {
  std::vector<const Block*> blocks;
  blocks.reserve(live_.size() + freed_.size() + freed_in_graph_.size());
  for (const std::unique_ptr<Block>& block : live_ | std::views::values) blocks.push_back(block.get());
  for (const std::unique_ptr<Block>& block : freed_) blocks.push_back(block.get());
  for (const std::unique_ptr<Block>& block : freed_in_graph_) blocks.push_back(block.get());
  std::ranges::sort(blocks, {}, &Block::serial);
  const size_t kept = std::ranges::lower_bound(blocks, inspected_, {}, &Block::serial) - blocks.begin();
  inspected_ = serial_;
  inspect(std::span(blocks).subspan(kept - std::min(kept, kMostKeptInspected)));
  return std::exchange(stray_write_, std::nullopt);
}

void Heap::inspect(std::span<const Block* const> blocks) {
  std::vector<Zone> zones;
  staging_.clear();
  for (const Block* block : blocks) {
    const auto fetch = [&](CUdeviceptr start, CUdeviceptr end) {
      zones.push_back({block, start, staging_.fetch(start, end - start)});
    };
    if (block->graph_use == GraphUse::kSealed) {
      fetch(block->start, std::min<CUdeviceptr>(block->end, block->start + kInspectedOfSealed));
    } else if (block->view.has_gaps()) {
      fetch(block->start, block->end);
    } else {
      fetch(block->start, align_up(block->data, kStagingAlign));
      fetch(align_down(block->data + block->view.bytes(), kStagingAlign), block->end);
    }
  }
  staging_.start(stream_);
  check(driver().cuStreamSynchronize(stream_), "return red zones");

  for (const Zone& zone : zones) {
    const std::optional<int64_t> at = zone.first_change();
    if (!at) continue;
    if (!stray_write_) stray_write_ = describe(*zone.block, *at);
    zone.repair(stream_);
  }
}

void Heap::recycle() {
  freed_in_graph_.clear();
  freed_.clear();
  freed_bytes_ = 0;
}

}  // namespace warpcheck::gpu
