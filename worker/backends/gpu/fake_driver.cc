// A libcuda.so.1 for tests. Device memory is host memory, work is done at once, and of the kernels in kernels.cu only
// copy_moves does anything.
//
// The file libcuda.settings beside the library, if there is one, has a name and a number on each line:
//   gpus          how many GPUs the machine has            version       what cuDriverGetVersion gives
//   init_error    what cuInit returns                      init_signal   a signal that cuInit raises
//   mps           1 under MPS; -1 if it cannot be asked    contexts      how many processes may hold a context
//   memory_mib    how much memory each GPU has             needs_file    1 if cuInit must read the file `extra` there
// and for GPU N, by its number on the machine:
//   N.mode        its CUcomputemode                        N.capability  90 for sm_90
//   N.vmm         0 without virtual memory management      N.mig         1 if it is a MIG instance
//   N.lost        1 if it answers no question              N.corrupts    1 if its kernels give wrong results
#include <cuda.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <map>
#include <sstream>
#include <string>
#include <vector>

#include "worker/backends/gpu/driver/moves.h"

namespace {

constexpr size_t kGranule = 2 << 20;

std::vector<int> visible;  // the machine's number of each GPU that this process sees
int current_gpu = -1;
size_t mapped_bytes = 0;
char copy_moves_handle;

std::string beside_library(const std::string& name) {
  Dl_info info{};
  dladdr(&visible, &info);
  const std::string path = info.dli_fname;
  return path.substr(0, path.rfind('/') + 1) + name;
}

int setting(const std::string& wanted, int usual) {
  std::ifstream file(beside_library("libcuda.settings"));
  std::string name;
  for (int value = 0; file >> name >> value;) {
    if (name == wanted) return value;
  }
  return usual;
}

int setting(int gpu, const std::string& name, int usual) { return setting(std::to_string(gpu) + "." + name, usual); }

std::string uuid_of(int gpu) {
  return (setting(gpu, "mig", 0) != 0 ? "MIG" : "GPU") + std::string("-f0e1d2c3-b4a5-9687-7869-5a4b3c2d1e0") +
         std::to_string(gpu);
}

size_t total_bytes() { return static_cast<size_t>(setting("memory_mib", 1024)) << 20; }

void* pointer(CUdeviceptr address) { return reinterpret_cast<void*>(address); }

// Each context holds a lock on one byte of the settings, until its process ends.
bool claim_context() {
  const int most = setting("contexts", -1);
  if (most < 0) return true;
  const int file = open(beside_library("libcuda.settings").c_str(), O_RDWR | O_CLOEXEC);
  for (int i = 0; i < most; ++i) {
    flock lock{.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = i, .l_len = 1};
    if (fcntl(file, F_OFD_SETLK, &lock) == 0) return true;
  }
  return false;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming,readability-named-parameter,readability-inconsistent-declaration-parameter-name):
// cuda.h declares them.
CUresult cuDriverGetVersion(int* version) {
  *version = setting("version", CUDA_VERSION);
  return CUDA_SUCCESS;
}

// As NVIDIA documents it, CUDA_VISIBLE_DEVICES lists numbers or UUIDs, and the first entry that names no GPU ends it.
CUresult cuInit(unsigned) {
  if (const int signal = setting("init_signal", 0)) std::raise(signal);
  if (const int error = setting("init_error", 0)) return static_cast<CUresult>(error);
  if (setting("needs_file", 0) != 0 && !std::ifstream(beside_library("extra"))) return CUDA_ERROR_OPERATING_SYSTEM;
  const int gpus = setting("gpus", 1);
  const char* chosen = std::getenv("CUDA_VISIBLE_DEVICES");
  visible.clear();
  for (int gpu = 0; chosen == nullptr && gpu < gpus; ++gpu) visible.push_back(gpu);
  std::istringstream entries(chosen != nullptr ? chosen : "");
  for (std::string entry; std::getline(entries, entry, ',');) {
    int gpu = 0;
    while (gpu < gpus && entry != std::to_string(gpu) && entry != uuid_of(gpu)) ++gpu;
    if (gpu == gpus) break;
    visible.push_back(gpu);
  }
  return visible.empty() ? CUDA_ERROR_NO_DEVICE : CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult error, const char** name) {
#define WARPCHECK_NAMED(error) \
  {                            \
    error, #error              \
  }
  static const std::map<CUresult, const char*> kNames = {WARPCHECK_NAMED(CUDA_ERROR_OUT_OF_MEMORY),
                                                         WARPCHECK_NAMED(CUDA_ERROR_NO_DEVICE),
                                                         WARPCHECK_NAMED(CUDA_ERROR_DEVICE_UNAVAILABLE),
                                                         WARPCHECK_NAMED(CUDA_ERROR_OPERATING_SYSTEM),
                                                         WARPCHECK_NAMED(CUDA_ERROR_ILLEGAL_ADDRESS),
                                                         WARPCHECK_NAMED(CUDA_ERROR_SYSTEM_DRIVER_MISMATCH),
                                                         WARPCHECK_NAMED(CUDA_ERROR_UNKNOWN)};
#undef WARPCHECK_NAMED
  if (!kNames.contains(error)) return CUDA_ERROR_INVALID_VALUE;
  *name = kNames.at(error);
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int* count) {
  *count = static_cast<int>(visible.size());
  return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  *device = visible.at(ordinal);
  return setting(*device, "lost", 0) != 0 ? CUDA_ERROR_UNKNOWN : CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char* name, int length, CUdevice device) {
  std::snprintf(name, length, "Fake \"GPU\" %d%s", device, setting(device, "mig", 0) != 0 ? " MIG 1g.5gb" : "");
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid_v2(CUuuid* uuid, CUdevice device) {
  for (int i = 0; i < 15; ++i) uuid->bytes[i] = static_cast<char>((15 - i) << 4 | i);
  uuid->bytes[15] = static_cast<char>(device);
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute which, CUdevice device) {
  constexpr int kMpsEnabled = 133;
  const std::map<int, int> values = {
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, setting(device, "capability", 80) / 10},
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, setting(device, "capability", 80) % 10},
      {CU_DEVICE_ATTRIBUTE_COMPUTE_MODE, setting(device, "mode", CU_COMPUTEMODE_DEFAULT)},
      {CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED, setting(device, "vmm", 1)},
      {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 4},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 64 << 10},
      {kMpsEnabled, setting("mps", 0)}};
  if (!values.contains(which) || values.at(which) < 0) return CUDA_ERROR_INVALID_VALUE;
  *value = values.at(which);
  return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(size_t* bytes, CUdevice) {
  *bytes = total_bytes();
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext*, CUdevice device) {
  // A job's cudaSetDevice(0) would leave a context on any other GPU than the first.
  if (device != visible.at(0)) return CUDA_ERROR_INVALID_DEVICE;
  current_gpu = device;
  return claim_context() ? CUDA_SUCCESS : CUDA_ERROR_DEVICE_UNAVAILABLE;
}

CUresult cuMemGetInfo(size_t* free, size_t* total) {
  *total = total_bytes();
  *free = *total - mapped_bytes;
  return CUDA_SUCCESS;
}

CUresult cuMemGetAllocationGranularity(size_t* bytes, const CUmemAllocationProp*, CUmemAllocationGranularity_flags) {
  *bytes = kGranule;
  return CUDA_SUCCESS;
}

CUresult cuMemCreate(CUmemGenericAllocationHandle*, size_t bytes, const CUmemAllocationProp*, unsigned long long) {
  if (bytes % kGranule != 0) return CUDA_ERROR_INVALID_VALUE;
  return mapped_bytes + bytes > total_bytes() ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_SUCCESS;
}

CUresult cuMemAddressReserve(CUdeviceptr* start, size_t bytes, size_t, CUdeviceptr, unsigned long long) {
  void* reserved = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  *start = reinterpret_cast<CUdeviceptr>(reserved);
  return reserved == MAP_FAILED ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_SUCCESS;
}

CUresult cuMemAddressFree(CUdeviceptr start, size_t bytes) {
  munmap(pointer(start), bytes);
  return CUDA_SUCCESS;
}

CUresult cuMemMap(CUdeviceptr, size_t bytes, size_t, CUmemGenericAllocationHandle, unsigned long long) {
  mapped_bytes += bytes;
  return CUDA_SUCCESS;
}

CUresult cuMemUnmap(CUdeviceptr start, size_t bytes) {
  mapped_bytes -= bytes;
  mprotect(pointer(start), bytes, PROT_NONE);
  return CUDA_SUCCESS;
}

CUresult cuMemSetAccess(CUdeviceptr start, size_t bytes, const CUmemAccessDesc*, size_t) {
  return mprotect(pointer(start), bytes, PROT_READ | PROT_WRITE) == 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t bytes, CUstream) {
  std::memcpy(pointer(to), from, bytes);
  return CUDA_SUCCESS;
}

CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t bytes, CUstream) {
  std::memcpy(to, pointer(from), bytes);
  return CUDA_SUCCESS;
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream) {
  std::memcpy(pointer(to), pointer(from), bytes);
  return CUDA_SUCCESS;
}

CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D* copy, CUstream) {
  for (size_t row = 0; row < copy->Height; ++row) {
    std::memcpy(pointer(copy->dstDevice + row * copy->dstPitch),
                static_cast<const char*>(copy->srcHost) + row * copy->srcPitch, copy->WidthInBytes);
  }
  return CUDA_SUCCESS;
}

CUresult cuMemsetD32Async(CUdeviceptr to, unsigned word, size_t count, CUstream) {
  std::fill_n(static_cast<unsigned*>(pointer(to)), count, word);
  return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule, const char* name) {
  *function = std::strcmp(name, "copy_moves") == 0 ? reinterpret_cast<CUfunction>(&copy_moves_handle) : nullptr;
  return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction function, unsigned, unsigned grid_y, unsigned, unsigned, unsigned, unsigned,
                        unsigned, CUstream, void** arguments, void**) {
  for (unsigned i = 0; function != nullptr && i < grid_y; ++i) {
    const warpcheck::gpu::Move& move = static_cast<const warpcheck::gpu::Moves*>(arguments[0])->list[i];
    std::memcpy(pointer(move.to), pointer(move.from), move.bytes);
    if (setting(current_gpu, "corrupts", 0) != 0) static_cast<char*>(pointer(move.to))[move.bytes / 2] ^= 1;
  }
  return CUDA_SUCCESS;
}

CUresult cuMemAllocHost(void** memory, size_t bytes) {
  *memory = std::malloc(bytes);
  return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext*) { return CUDA_SUCCESS; }
CUresult cuStreamIsCapturing(CUstream, CUstreamCaptureStatus*) { return CUDA_SUCCESS; }
CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode*) { return CUDA_SUCCESS; }
CUresult cuMemHostRegister(void*, size_t, unsigned) { return CUDA_SUCCESS; }
CUresult cuMemHostUnregister(void*) { return CUDA_SUCCESS; }
CUresult cuMemRelease(CUmemGenericAllocationHandle) { return CUDA_SUCCESS; }
CUresult cuCtxSetCurrent(CUcontext) { return CUDA_SUCCESS; }
CUresult cuCtxSynchronize() { return CUDA_SUCCESS; }
CUresult cuModuleLoadData(CUmodule*, const void*) { return CUDA_SUCCESS; }
CUresult cuFuncSetAttribute(CUfunction, CUfunction_attribute, int) { return CUDA_SUCCESS; }
CUresult cuStreamCreate(CUstream*, unsigned) { return CUDA_SUCCESS; }
CUresult cuStreamSynchronize(CUstream) { return CUDA_SUCCESS; }
CUresult cuStreamWaitEvent(CUstream, CUevent, unsigned) { return CUDA_SUCCESS; }
CUresult cuEventCreate(CUevent*, unsigned) { return CUDA_SUCCESS; }
CUresult cuEventRecord(CUevent, CUstream) { return CUDA_SUCCESS; }
CUresult cuEventSynchronize(CUevent) { return CUDA_SUCCESS; }
// NOLINTEND(readability-identifier-naming,readability-named-parameter,readability-inconsistent-declaration-parameter-name)
