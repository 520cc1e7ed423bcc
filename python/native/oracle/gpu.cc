#include "python/native/oracle/gpu.h"

#include <array>
#include <cstring>
#include <map>
#include <string_view>

#include "worker/backends/gpu/driver/driver.h"

asm(".pushsection .rodata\n.balign 16\nwarpcheck_oracle_kernels:\n.incbin \"" WARPCHECK_ORACLE_KERNELS
    "\"\n.popsection");
extern "C" __attribute__((visibility("hidden"))) const char warpcheck_oracle_kernels[];

namespace warpcheck::oracle::on_gpu {
namespace {

using gpu::check;
using gpu::driver_symbol;

static_assert(sizeof(Real<DefaultRule<f32>>) == kRealBytes);

// Freed memory beyond this goes back to the driver, which is slow to hand it out again.
constexpr cuuint64_t kKeptBytes = cuuint64_t{512} << 20;

// The GPU's copy of one of the oracle's global variables.
template <class T>
class Mirror {
 public:
  void find(CUmodule module, const char* name) {
    size_t bytes = 0;
    check(WARPCHECK_DRIVER_FUNCTION(cuModuleGetGlobal)(&address_, &bytes, module, name), "find our variables");
  }

  void update(const T& original) {
    const auto bytes = std::as_bytes(std::span(&original, 1));
    if (std::ranges::equal(bytes, sent_)) return;
    copy(reinterpret_cast<void*>(address_), bytes.data(), bytes.size());
    sent_.assign(bytes.begin(), bytes.end());
  }

 private:
  CUdeviceptr address_ = 0;
  std::vector<std::byte> sent_;
};

CUcontext context = nullptr;
CUmodule module = nullptr;
Mirror<Allowances> mirrored_allowances;
Mirror<Setting> mirrored_setting;
int64_t least_elements = 0;  // 0 while the GPU takes nothing

void enter_context() { check(WARPCHECK_DRIVER_FUNCTION(cuCtxSetCurrent)(context), "enter its context"); }

}  // namespace

// A run with moved inputs is read at only a few elements, and moves each input by a function of its address.
bool takes(int64_t elements) {
  return least_elements > 0 && elements >= least_elements && !setting.is_double && !allowances.nominal;
}

void* allocate(size_t bytes) {
  CUdeviceptr address = 0;
  if (bytes > 0) check(WARPCHECK_DRIVER_FUNCTION(cuMemAllocAsync)(&address, bytes, nullptr), "allocate memory");
  return reinterpret_cast<void*>(address);
}

// NOLINTNEXTLINE(bugprone-exception-escape): a driver that could allocate this has the function
void release(void* memory) noexcept {
  WARPCHECK_DRIVER_FUNCTION(cuMemFreeAsync)(reinterpret_cast<CUdeviceptr>(memory), nullptr);
}

void copy(void* to, const void* from, size_t bytes) {
  if (bytes == 0) return;
  check(WARPCHECK_DRIVER_FUNCTION(cuMemcpy)(reinterpret_cast<CUdeviceptr>(to), reinterpret_cast<CUdeviceptr>(from),
                                            bytes),
        "copy memory");
}

void launch(const char* kernel, const void* step, int64_t count) {
  static std::map<std::string_view, CUfunction> functions;
  if (count == 0) return;
  CUfunction& function = functions[kernel];
  if (function == nullptr)
    check(WARPCHECK_DRIVER_FUNCTION(cuModuleGetFunction)(&function, module, kernel), "find our kernels");
  mirrored_allowances.update(allowances);
  mirrored_setting.update(setting);
  std::array<void*, 2> arguments = {const_cast<void*>(step), &count};
  check(WARPCHECK_DRIVER_FUNCTION(cuLaunchKernel)(function, (count + kScreenThreads - 1) / kScreenThreads, 1, 1,
                                                  kScreenThreads, 1, 1, 0, nullptr, arguments.data(), nullptr),
        "launch a kernel of ours");
}

// Loads the kernels, on the first GPU of a driver that has been started. Unlike the others, this call may overlap with
// another thread's.
WARPCHECK_EXPORT int64_t wc_open_gpu(const int64_t* /*first*/) try {
  CUdevice device = 0;
  check(WARPCHECK_DRIVER_FUNCTION(cuDeviceGet)(&device, 0), "be found");
  check(WARPCHECK_DRIVER_FUNCTION(cuDevicePrimaryCtxRetain)(&context, device), "create a context");
  enter_context();
  CUmemoryPool pool = nullptr;
  cuuint64_t kept = kKeptBytes;
  check(WARPCHECK_DRIVER_FUNCTION(cuDeviceGetDefaultMemPool)(&pool, device), "pool its memory");
  check(WARPCHECK_DRIVER_FUNCTION(cuMemPoolSetAttribute)(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &kept),
        "pool its memory");
  check(WARPCHECK_DRIVER_FUNCTION(cuModuleLoadData)(&module, warpcheck_oracle_kernels), "load our kernels");
  mirrored_allowances.find(module, "allowances");
  mirrored_setting.find(module, "setting");
  return 0;
} catch (const std::exception& error) {
  return note_failure(error);
}

// Words: the fewest elements that the open GPU is to take from now on, or 0 for none.
WARPCHECK_EXPORT int64_t wc_use_gpu(const int64_t* first) try {
  if (first[0] > 0) enter_context();
  least_elements = first[0];
  return 0;
} catch (const std::exception& error) {
  return note_failure(error);
}

// Words: a number of elements.
WARPCHECK_EXPORT int64_t wc_gpu_takes(const int64_t* first) { return takes(first[0]) ? 1 : 0; }

}  // namespace warpcheck::oracle::on_gpu
