// A huge case takes much of a GPU, which other runs may share.
#pragma once

#include <thread>

#include "core/base/clock.h"
#include "worker/backends/gpu/driver/device.h"

namespace warpcheck::gpu {

// Whether that much can be taken, with some left to the others. Their huge cases free their memory quickly, as does an
// executor that has trapped, so it waits a little.
inline bool wait_for_memory(size_t bytes) {
  constexpr size_t kBytesLeftToOthers = size_t{2} << 30;
  for (const Clock::time_point deadline = after(Seconds(3)); Device::free_bytes() < bytes + kBytesLeftToOthers;) {
    if (Clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  return true;
}

}  // namespace warpcheck::gpu
