// The functions that python/warpcheck/device/gpu_native.py declares. They pass each call on to the Session.
#include <mutex>
#include <set>
#include <string>

#include "worker/backends/gpu/pytorch/session.h"

namespace warpcheck::gpu {
namespace {

LaunchCallbacks callbacks{};
bool adds_delays = false;

// It starts on first use, which may be an allocation while the user's modules are imported. Tensors are still freed
// while the process exits, so it is never destroyed.
Session& session() {
  static Session& instance = *new Session(callbacks, adds_delays);
  return instance;
}

// Serves the allocator in a process that watches nothing. Tensors from before that was known stay the Session's.
class PlainMemory {
 public:
  void* allocate(size_t bytes, CUstream stream) {
    CUdeviceptr address = 0;
    if (bytes > 0) check(WARPCHECK_DRIVER_FUNCTION(cuMemAllocAsync)(&address, bytes, stream), "allocate memory");
    const std::scoped_lock lock(mutex_);
    live_.insert(address);
    return reinterpret_cast<void*>(address);
  }

  // False if it is the Session's.
  bool release(CUdeviceptr address, CUstream stream) {
    const std::scoped_lock lock(mutex_);
    if (address == 0) return true;
    if (live_.erase(address) == 0) return false;
    WARPCHECK_DRIVER_FUNCTION(cuMemFreeAsync)(address, stream);
    return true;
  }

 private:
  std::mutex mutex_;
  std::set<CUdeviceptr> live_;
};

PlainMemory* plain_memory = nullptr;

// `numbers` has the bytes of an element, the rank, the extents and the strides.
View view_of(const int64_t* numbers) {
  const std::span extents(numbers + 2, numbers[1]);
  return {numbers[0], extents, {extents.data() + extents.size(), extents.size()}};
}

const char* kind_of(const executor::Report& report) {
  if (report.ending == executor::Ending::kFault) return info_of(report.kind).name.data();
  return report.ending == executor::Ending::kSkipped ? "skipped" : "unsupported";
}

struct Ending {
  const char* kind;  // null if nothing went wrong
  const char* message;
  const char* memory;
  int trapped_launch;
  bool has_trapped;
  bool is_spent;
};

}  // namespace

extern "C" {

void wc_gpu_configure(decltype(LaunchCallbacks::describe) describe, decltype(LaunchCallbacks::announce) announce,
                      bool delays) {
  callbacks = {describe, announce};
  adds_delays = delays;
}

void wc_gpu_leave_unguarded() { plain_memory = new PlainMemory; }

// Returns why the GPU cannot be used, or null. The functions of a case may be called only once this has succeeded.
const char* wc_gpu_open() try {
  session();
  return nullptr;
} catch (const std::exception& error) {
  static std::string why;
  why = error.what();
  return why.c_str();
}

CUstream wc_gpu_begin(uint32_t poison, uint64_t schedule) { return session().begin(poison, schedule); }

int wc_gpu_upload(const char* name, const int64_t* view, const std::byte* host, size_t period, int offset, int guard) {
  return session().upload(name, view_of(view), host, period, offset, static_cast<Guard>(guard));
}

void wc_gpu_start_call() { session().start_call(); }
void wc_gpu_enter(int step) { session().enter(static_cast<ReplayStep>(step)); }
void wc_gpu_finish_call() { session().finish_call(); }

void wc_gpu_download(const int64_t* view, CUdeviceptr from, std::byte* to) {
  session().download(view_of(view), from, to);
}

void wc_gpu_end(void* result) {
  const CaseEnd& end = session().end();
  const executor::Report& report = end.report;
  *static_cast<Ending*>(result) = {report.ending == executor::Ending::kPending ? nullptr : kind_of(report),
                                   report.message.bytes.data(),
                                   report.memory.bytes.data(),
                                   end.trapped_launch,
                                   end.has_trapped,
                                   end.is_spent};
}

// PyTorch's C++ calls these three, and turns an exception into a RuntimeError.
void* wc_gpu_allocate(size_t bytes, int device, CUstream stream) {
  if (plain_memory != nullptr) return plain_memory->allocate(bytes, stream);
  return reinterpret_cast<void*>(session().allocate(bytes, device, stream));
}

void wc_gpu_free(void* memory, size_t /*bytes*/, int /*device*/, CUstream stream) {
  const auto address = reinterpret_cast<CUdeviceptr>(memory);
  if (plain_memory == nullptr || !plain_memory->release(address, stream)) session().release(address);
}

void wc_gpu_record_stream(void* memory, CUstream /*stream*/) { session().share(reinterpret_cast<CUdeviceptr>(memory)); }

}  // extern "C"

}  // namespace warpcheck::gpu
