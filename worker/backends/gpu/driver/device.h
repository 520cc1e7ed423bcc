// Device 0, with warpcheck's own streams and kernels. It uses the primary context, which the job's CUDA runtime shares.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "worker/backends/gpu/driver/arena.h"
#include "worker/backends/gpu/driver/drawn_tensor.h"
#include "worker/backends/gpu/driver/moves.h"
#include "worker/backends/gpu/driver/scan.h"

namespace warpcheck::gpu {

// The longest that a stall lasts: about 20 ms, and 1 ms. It needs a limit because the host, which ends it, may itself
// be waiting for the stream.
inline constexpr int64_t kLongStallCycles = 40'000'000;
inline constexpr int64_t kStallCycles = 2'000'000;

// Every function but `synchronize` throws DriverError. The constructor also throws Untestable if jobs cannot use the
// GPU.
class Device {
 public:
  // Unless `job_stream_is_alone`, the job's stream synchronises with the default one, so a job may use either.
  explicit Device(bool job_stream_is_alone = false);

  Arena& arena() { return arena_; }

  CUstream job_stream() const { return job_stream_; }

  // These are queued in order on a stream of their own. `finish_transfers` waits for them.
  void upload(CUdeviceptr to, std::span<const std::byte> from);
  void download(std::span<std::byte> to, CUdeviceptr from);
  void fill(CUdeviceptr to, uint32_t word, size_t bytes);
  void copy(std::span<const Move> moves) { copy_on(transfer_stream_, moves); }
  void expand(TiledImage image);
  void repeat(CUdeviceptr to, std::array<std::byte, kScannedWordBytes> word, int64_t bytes);
  void draw(DrawnTensor tensor);
  void launch(CUfunction kernel, unsigned columns, unsigned rows, unsigned threads, void** arguments);
  void finish_transfers();

  // Waits for those, too.
  std::vector<ScanResult> scan(std::span<const Scan> scans);

  // These copy pinned images while other calls run, and do not wait. The moves are made on the default stream, and so
  // are ordered with every stream but a non-blocking one. Wait for an event before the next download but one begins.
  void begin_upload(CUdeviceptr to, std::span<const std::byte> from, std::span<const Move> moves);
  CUevent begin_download(std::span<const Move> moves, std::span<std::byte> to, CUdeviceptr from);
  static void wait_for(CUevent event);

  // These are queued on the job's stream.
  void poison_shared_memory(uint32_t word);
  void store_for_job(CUdeviceptr to, uint32_t word);
  void copy_for_job(std::span<const Move> moves) { copy_on(job_stream_, moves); }

  // Either side of a move may be pinned host memory.
  void copy_on(CUstream stream, std::span<const Move> moves);

  // Holds a stream up until a little after `end_stalls`, or for `cycles` at most. It ignores an invalid stream, so that
  // the job's own launch reports the error.
  void stall(CUstream stream, int64_t cycles);
  void end_stalls();

  // How many blocks of a kernel the GPU runs at once.
  int resident_blocks(CUfunction kernel, int threads) const;

  static size_t free_bytes();

  // Waits for all streams. After an error, this process cannot use the GPU again.
  static CUresult synchronize() { return driver().cuCtxSynchronize(); }

 private:
  void launch_over(int64_t items, CUfunction kernel, void** arguments);
  void make_wait(CUstream earlier, CUstream later);

  CUdevice device_;
  Arena arena_;
  int multiprocessors_;
  uint32_t shared_bytes_;
  uint32_t* gate_ = nullptr;  // host memory that the device reads
  CUstream job_stream_ = nullptr;
  CUstream transfer_stream_ = nullptr;
  CUstream download_stream_ = nullptr;
  CUevent ordering_event_ = nullptr;
  std::array<CUevent, 2> download_events_{};
  CUfunction copy_moves_ = nullptr;
  CUfunction poison_shared_ = nullptr;
  CUfunction stall_ = nullptr;
  CUfunction expand_image_ = nullptr;
  CUfunction scan_image_ = nullptr;
  CUfunction repeat_word_ = nullptr;
  CUfunction draw_tensor_ = nullptr;
};

}  // namespace warpcheck::gpu
