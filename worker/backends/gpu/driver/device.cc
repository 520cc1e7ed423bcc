#include "worker/backends/gpu/driver/device.h"

#include <algorithm>
#include <array>
#include <atomic>

#include "core/base/error.h"
#include "worker/backends/gpu/driver/listing.h"

// worker/backends/gpu/driver/kernels.cu, compiled for every major architecture.
asm(".pushsection .rodata\n.balign 16\nwarpcheck_gpu_kernels:\n.incbin \"" WARPCHECK_GPU_KERNELS "\"\n.popsection");
extern "C" __attribute__((visibility("hidden"))) const char warpcheck_gpu_kernels[];

namespace warpcheck::gpu {
namespace {

constexpr unsigned kCopyThreads = 256;
constexpr uint64_t kBytesPerCopyBlock = 16 << 10;
constexpr uint64_t kMostCopyBlocks = 1024;
constexpr unsigned kPoisonThreads = 1024;

CUdevice enter_context() {
  const std::vector<GpuInfo> gpus = list_devices();
  if (gpus.empty()) throw Untestable("the CUDA driver shows no GPU");
  // The GPU's mode may have changed since the engine listed it.
  if (!gpus[0].obstacle.empty()) throw Untestable(gpus[0].obstacle);
  const CUdevice device = device_at(0);
  CUcontext context = nullptr;
  check(driver().cuDevicePrimaryCtxRetain(&context, device), "create a context");
  check(driver().cuCtxSetCurrent(context), "enter its context");
  return device;
}

}  // namespace

Device::Device(bool job_stream_is_alone)
    : device_(enter_context()),
      arena_(device_),
      multiprocessors_(attribute(device_, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)),
      shared_bytes_(attribute(device_, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)) {
  check(driver().cuStreamCreate(&job_stream_, job_stream_is_alone ? CU_STREAM_NON_BLOCKING : CU_STREAM_DEFAULT),
        "create a stream");
  for (CUstream* stream : {&transfer_stream_, &download_stream_})
    check(driver().cuStreamCreate(stream, CU_STREAM_NON_BLOCKING), "create a stream");
  for (CUevent* event : {&ordering_event_, &download_events_.front(), &download_events_.back()})
    check(driver().cuEventCreate(event, CU_EVENT_DISABLE_TIMING), "create an event");
  CUmodule module = nullptr;
  check(driver().cuModuleLoadData(&module, warpcheck_gpu_kernels), "load our kernels");
  const auto kernel = [&](const char* name) {
    CUfunction function = nullptr;
    check(driver().cuModuleGetFunction(&function, module, name), "find our kernels");
    return function;
  };
  copy_moves_ = kernel("copy_moves");
  poison_shared_ = kernel("poison_shared");
  stall_ = kernel("stall");
  expand_image_ = kernel("expand_image");
  scan_image_ = kernel("scan_image");
  repeat_word_ = kernel("repeat_word");
  draw_tensor_ = kernel("draw_tensor");
  check(driver().cuFuncSetAttribute(poison_shared_, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                    static_cast<int>(shared_bytes_)),
        "give a kernel all shared memory");
}

void Device::upload(CUdeviceptr to, std::span<const std::byte> from) {
  check(driver().cuMemcpyHtoDAsync(to, from.data(), from.size(), transfer_stream_), "receive data");
}

void Device::download(std::span<std::byte> to, CUdeviceptr from) {
  check(driver().cuMemcpyDtoHAsync(to.data(), from, to.size(), transfer_stream_), "return data");
}

void Device::fill(CUdeviceptr to, uint32_t word, size_t bytes) {
  check(driver().cuMemsetD32Async(to, word, bytes / sizeof word, transfer_stream_), "fill memory");
}

void Device::copy_on(CUstream stream, std::span<const Move> moves) {
  while (!moves.empty()) {
    const std::span<const Move> some = moves.first(std::min<size_t>(moves.size(), kMostMoves));
    moves = moves.subspan(some.size());
    Moves argument;
    std::ranges::copy(some, argument.list);
    const uint64_t blocks =
        std::min(std::ranges::max(some, {}, &Move::bytes).bytes / kBytesPerCopyBlock + 1, kMostCopyBlocks);
    std::array<void*, 1> arguments = {&argument};
    check(driver().cuLaunchKernel(copy_moves_, blocks, some.size(), 1, kCopyThreads, 1, 1, 0, stream, arguments.data(),
                                  nullptr),
          "copy memory");
  }
}

void Device::expand(TiledImage image) {
  std::array<void*, 1> arguments = {&image};
  launch_over(image.tiling.bytes / kScannedWordBytes, expand_image_, arguments.data());
}

std::vector<ScanResult> Device::scan(std::span<const Scan> scans) {
  std::vector<ScanResult> results(scans.size());
  if (scans.empty()) return results;
  Lease lease(arena_);
  const CUdeviceptr first = lease.acquire(std::span(results).size_bytes()).start;
  upload(first, std::as_bytes(std::span(results)));
  CUdeviceptr result = first;
  for (Scan scan : scans) {
    std::array<void*, 3> arguments = {&scan.image, &scan.output, &result};
    launch_over(scan.image.tiling.bytes / kScannedWordBytes, scan_image_, arguments.data());
    result += sizeof(ScanResult);
  }
  download(std::as_writable_bytes(std::span(results)), first);
  finish_transfers();
  return results;
}

void Device::repeat(CUdeviceptr to, std::array<std::byte, kScannedWordBytes> word, int64_t bytes) {
  int64_t count = bytes / kScannedWordBytes;
  std::array<void*, 3> arguments = {&to, &count, &word};
  launch_over(count, repeat_word_, arguments.data());
}

void Device::draw(DrawnTensor tensor) {
  static_assert(kCopyThreads <= kMostDrawingThreads);
  std::array<void*, 1> arguments = {&tensor};
  launch_over(tensor.pieces, draw_tensor_, arguments.data());
}

// The kernel strides over its items.
void Device::launch_over(int64_t items, CUfunction kernel, void** arguments) {
  launch(kernel, std::min<uint64_t>(items / kCopyThreads + 1, kMostCopyBlocks), 1, kCopyThreads, arguments);
}

void Device::launch(CUfunction kernel, unsigned columns, unsigned rows, unsigned threads, void** arguments) {
  check(driver().cuLaunchKernel(kernel, columns, rows, 1, threads, 1, 1, 0, transfer_stream_, arguments, nullptr),
        "fill or inspect a tensor");
}

void Device::finish_transfers() { check(driver().cuStreamSynchronize(transfer_stream_), "finish a transfer"); }

void Device::begin_upload(CUdeviceptr to, std::span<const std::byte> from, std::span<const Move> moves) {
  upload(to, from);
  make_wait(transfer_stream_, CU_STREAM_LEGACY);
  copy_on(CU_STREAM_LEGACY, moves);
}

CUevent Device::begin_download(std::span<const Move> moves, std::span<std::byte> to, CUdeviceptr from) {
  copy_on(CU_STREAM_LEGACY, moves);
  make_wait(CU_STREAM_LEGACY, download_stream_);
  check(driver().cuMemcpyDtoHAsync(to.data(), from, to.size(), download_stream_), "return data");
  std::swap(download_events_.front(), download_events_.back());
  check(driver().cuEventRecord(download_events_.front(), download_stream_), "record an event");
  return download_events_.front();
}

void Device::wait_for(CUevent event) { check(driver().cuEventSynchronize(event), "finish a batch"); }

void Device::make_wait(CUstream earlier, CUstream later) {
  check(driver().cuEventRecord(ordering_event_, earlier), "record an event");
  check(driver().cuStreamWaitEvent(later, ordering_event_, 0), "wait for an event");
}

void Device::poison_shared_memory(uint32_t word) {
  std::array<void*, 2> arguments = {&word, &shared_bytes_};
  check(driver().cuLaunchKernel(poison_shared_, multiprocessors_, 1, 1, kPoisonThreads, 1, 1, shared_bytes_,
                                job_stream_, arguments.data(), nullptr),
        "poison shared memory");
}

void Device::store_for_job(CUdeviceptr to, uint32_t word) {
  check(driver().cuMemsetD32Async(to, word, 1, job_stream_), "store a seed");
}

void Device::stall(CUstream stream, int64_t cycles) {
  if (gate_ == nullptr) {
    check(driver().cuMemAllocHost(reinterpret_cast<void**>(&gate_), sizeof *gate_), "share a flag with the host");
    *gate_ = 0;
  }
  uint32_t closed = *gate_;
  std::array<void*, 3> arguments = {static_cast<void*>(&gate_), &closed, &cycles};
  driver().cuLaunchKernel(stall_, 1, 1, 1, 1, 1, 1, 0, stream, arguments.data(), nullptr);
}

void Device::end_stalls() {
  if (gate_ != nullptr) ++std::atomic_ref(*gate_);
}

int Device::resident_blocks(CUfunction kernel, int threads) const {
  int blocks = 0;
  check(WARPCHECK_DRIVER_FUNCTION(cuOccupancyMaxActiveBlocksPerMultiprocessor)(&blocks, kernel, threads, 0),
        "count its blocks");
  return blocks * multiprocessors_;
}

size_t Device::free_bytes() {
  size_t free = 0;
  size_t total = 0;
  check(driver().cuMemGetInfo(&free, &total), "report its memory");
  return free;
}

}  // namespace warpcheck::gpu
