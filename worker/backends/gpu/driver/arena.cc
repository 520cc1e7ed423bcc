#include "worker/backends/gpu/driver/arena.h"

#include <algorithm>
#include <bit>
#include <ranges>
#include <utility>

namespace warpcheck::gpu {
namespace {

// Addresses are plentiful, and a wide guard catches wild indices too.
constexpr size_t kLeastGuardBytes = size_t{256} << 20;
constexpr size_t kLargestPooled = size_t{64} << 20;

// The guard grows with the region, because an index that overflows to a negative number lands about one region's length
// before the start.
size_t guard_for(size_t bytes) { return kLeastGuardBytes + 2 * bytes; }

}  // namespace

Arena::Arena(CUdevice device) {
  properties_.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties_.location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = device};
  check(driver().cuMemGetAllocationGranularity(&granule_, &properties_, CU_MEM_ALLOC_GRANULARITY_MINIMUM),
        "report its page size");
}

Region Arena::take(size_t bytes) {
  if (bytes > kLargestPooled) {
    std::ranges::sort(spares_, {}, &Region::bytes);
    const auto spare = std::ranges::lower_bound(spares_, bytes, {}, &Region::bytes);
    if (spare == spares_.end() || spare->bytes > 2 * bytes) {
      release_spares();
      return map((bytes + granule_ - 1) / granule_ * granule_);
    }
    const Region region = *spare;
    spares_.erase(spare);
    return region;
  }
  bytes = std::bit_ceil(std::max(bytes, granule_));
  std::vector<Region>& free = free_by_size_[bytes];
  if (free.empty()) return map(bytes);
  const Region region = free.back();
  free.pop_back();
  return region;
}

void Arena::release_spares() {
  for (const Region& region : std::exchange(spares_, {})) take_back(region, false);
}

// Errors are ignored: the driver refuses only after a trap, which ends this process anyway.
void Arena::take_back(const Region& region, bool leaves_spare) {
  if (region.bytes <= kLargestPooled) return free_by_size_[region.bytes].push_back(region);
  if (leaves_spare) return spares_.push_back(region);
  const size_t guard = guard_for(region.bytes);
  driver().cuMemUnmap(region.start, region.bytes);
  driver().cuMemAddressFree(region.start - guard, region.bytes + 2 * guard);
}

Region Arena::map(size_t bytes) const {
  CUmemGenericAllocationHandle memory = 0;
  check(driver().cuMemCreate(&memory, bytes, &properties_, 0), "allocate memory");
  CUdeviceptr reserved = 0;
  check(driver().cuMemAddressReserve(&reserved, bytes + 2 * guard_for(bytes), 0, 0, 0), "reserve addresses");
  const Region region{reserved + guard_for(bytes), bytes};
  check(driver().cuMemMap(region.start, bytes, 0, memory, 0), "map memory");
  // The mapping keeps the memory alive.
  check(driver().cuMemRelease(memory), "release a handle");
  const CUmemAccessDesc access{.location = properties_.location, .flags = CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  check(driver().cuMemSetAccess(region.start, bytes, &access, 1), "open memory");
  return region;
}

Lease::~Lease() {
  for (const Region& region : regions_ | std::views::reverse) arena_.take_back(region, leaves_spares_);
}

}  // namespace warpcheck::gpu
