#include "gpu/ferry.h"

#include <algorithm>
#include <cstring>
#include <future>

namespace warpcheck::gpu {
namespace {

constexpr size_t kBoatBytes = 1 << 20;
constexpr int kMostBoats = 16;

}  // namespace

void Ferry::upload(CUdeviceptr to, std::span<const std::byte> from, int threads) {
  shuttle(from.size(), threads, [&](const Boat& boat, size_t at, size_t bytes) {
    std::memcpy(boat.pinned, &from[at], bytes);
    check(driver().cuMemcpyHtoDAsync(to + at, boat.pinned, bytes, boat.stream), "receive data");
    check(driver().cuStreamSynchronize(boat.stream), "finish a transfer");
  });
}

void Ferry::download(std::span<std::byte> to, CUdeviceptr from, int threads) {
  shuttle(to.size(), threads, [&](const Boat& boat, size_t at, size_t bytes) {
    check(driver().cuMemcpyDtoHAsync(boat.pinned, from + at, bytes, boat.stream), "return data");
    check(driver().cuStreamSynchronize(boat.stream), "finish a transfer");
    std::memcpy(&to[at], boat.pinned, bytes);
  });
}

void Ferry::shuttle(size_t bytes, int threads, const Trip& trip) {
  const auto count = static_cast<size_t>(std::min(threads, kMostBoats));
  while (boats_.size() < count) {
    Boat boat;
    check(driver().cuStreamCreate(&boat.stream, CU_STREAM_NON_BLOCKING), "create a stream");
    check(driver().cuMemAllocHost(&boat.pinned, kBoatBytes), "pin host memory");
    boats_.push_back(boat);
  }
  CUcontext context = nullptr;
  check(driver().cuCtxGetCurrent(&context), "name its context");
  const size_t share = (bytes / count / kBoatBytes + 1) * kBoatBytes;
  std::vector<std::future<void>> crews;
  crews.reserve(count);
  for (size_t i = 0; i < count; ++i) {
    crews.push_back(std::async(std::launch::async, [&, i] {
      check(driver().cuCtxSetCurrent(context), "enter its context");
      for (size_t at = i * share; at < std::min((i + 1) * share, bytes); at += kBoatBytes)
        trip(boats_[i], at, std::min(kBoatBytes, bytes - at));
    }));
  }
  for (std::future<void>& crew : crews) crew.get();
}

}  // namespace warpcheck::gpu
