// Moves large images to and from the GPU on several threads. The driver copies pageable memory on one, and pinning
// the images themselves would hold on to pages that the engine gives back.
#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "gpu/driver.h"

namespace warpcheck::gpu {

// Both calls return when they are done, and wait for no stream. They throw DriverError.
class Ferry {
 public:
  void upload(CUdeviceptr to, std::span<const std::byte> from, int threads);
  void download(std::span<std::byte> to, CUdeviceptr from, int threads);

 private:
  struct Boat {
    CUstream stream = nullptr;
    void* pinned = nullptr;
  };

  using Trip = std::function<void(const Boat& boat, size_t at, size_t bytes)>;

  void shuttle(size_t bytes, int threads, const Trip& trip);

  std::vector<Boat> boats_;
};

}  // namespace warpcheck::gpu
