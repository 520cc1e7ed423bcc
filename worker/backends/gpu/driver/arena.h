// Device memory in regions that have unmapped pages on both sides, pooled because mapping is slow.
#pragma once

#include <cstddef>
#include <map>
#include <vector>

#include "worker/backends/gpu/driver/driver.h"

namespace warpcheck::gpu {

struct Region {
  CUdeviceptr start = 0;
  size_t bytes = 0;

  CUdeviceptr end() const { return start + bytes; }
};

// The pool is never freed, so an Arena should live as long as its process.
class Arena {
 public:
  explicit Arena(CUdevice device);

  // Frees the large regions that leases have left for the next ones.
  void release_spares();

 private:
  friend class Lease;

  Region take(size_t bytes);
  void take_back(const Region& region, bool leaves_spare);
  Region map(size_t bytes) const;

  CUmemAllocationProp properties_{};
  size_t granule_ = 0;
  std::map<size_t, std::vector<Region>> free_by_size_;
  std::vector<Region> spares_;
};

// Borrows regions, and returns them all on destruction. The GPU must have finished with them by then.
class Lease {
 public:
  // With `leaves_spares`, even its large regions stay mapped, until a lease needs a large one that none of them suits.
  explicit Lease(Arena& arena, bool leaves_spares = false) : arena_(arena), leaves_spares_(leaves_spares) {}
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease();

  // The region is at least `bytes` long. Throws DriverError.
  Region acquire(size_t bytes) { return regions_.emplace_back(arena_.take(bytes)); }

 private:
  Arena& arena_;
  bool leaves_spares_;
  std::vector<Region> regions_;
};

}  // namespace warpcheck::gpu
