// Host memory through which small pieces cross the bus many at a time.
#pragma once

#include <cstddef>
#include <list>
#include <span>
#include <vector>

#include "worker/backends/gpu/driver/device.h"

namespace warpcheck::gpu {

// Addresses and sizes must be multiples of this.
inline constexpr size_t kStagingAlign = 16;
// Up to this size, starting a copy costs more than its bytes do.
inline constexpr size_t kLargestSmallCopy = size_t{256} << 10;

// Its pinned memory is never freed, so it should live as long as the process. Functions throw DriverError.
class Staging {
 public:
  explicit Staging(Device& device) : device_(device) {}

  // Each notes a copy, and returns its host side: to be filled before `start`, or read once the stream has finished.
  std::span<std::byte> send(CUdeviceptr to, size_t bytes) { return add(to, bytes, true); }
  std::span<std::byte> fetch(CUdeviceptr from, size_t bytes) { return add(from, bytes, false); }

  // Queues the copies that were noted since the last start.
  void start(CUstream stream);

  // A copy engine works beside the kernels of other processes, whereas a kernel of ours must wait for the GPU to switch
  // to this one. But an engine takes its copies in order, so a stream that is held up would hold up the others'.
  void set_streams_held(bool are_held) { are_streams_held_ = are_held; }

  // Makes the next `start` queue all copies again.
  void rewind() { started_ = 0; }

  // Takes back all memory. The copies must have finished.
  void clear();

 private:
  struct Copy {
    std::span<std::byte> host;
    CUdeviceptr device;
    bool is_send;
    bool is_pinned;
  };

  struct Chunk {
    std::span<std::byte> memory;
    size_t used = 0;
  };

  std::span<std::byte> add(CUdeviceptr address, size_t bytes, bool is_send);
  std::byte* take_pinned(size_t bytes);

  Device& device_;
  std::vector<Chunk> pinned_;
  size_t pinned_bytes_ = 0;
  std::list<std::vector<std::byte>> pageable_;
  std::vector<Copy> copies_;
  size_t started_ = 0;
  bool are_streams_held_ = false;
};

}  // namespace warpcheck::gpu
