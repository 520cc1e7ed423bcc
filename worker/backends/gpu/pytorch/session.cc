#include "worker/backends/gpu/pytorch/session.h"

#include <cstring>
#include <utility>

#include "core/base/error.h"
#include "worker/backends/gpu/capture.h"
#include "worker/backends/gpu/errors.h"
#include "worker/backends/gpu/pytorch/cupti.h"
#include "worker/backends/gpu/pytorch/libraries.h"

namespace warpcheck::gpu {
namespace {

using executor::Ending;

// Python takes longer than C++ from one launch to the next.
constexpr int64_t kLaunchStallCycles = 4 * kStallCycles;

// Each takes a launch of its own, and an autotuner makes thousands.
constexpr int kMostSharedPoisonings = 8;

CUstream new_lone_stream() {
  CUstream stream = nullptr;
  check(driver().cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING), "create a stream");
  return stream;
}

void wait_for_gpu() { check(Device::synchronize(), "finish its work"); }

}  // namespace

Session::Session(LaunchCallbacks callbacks, bool adds_delays)
    : callbacks_(callbacks),
      adds_delays_(adds_delays),
      error_name_(reinterpret_cast<decltype(error_name_)>(loaded_function("libcudart", "cudaGetErrorName"))),
      take_error_(reinterpret_cast<decltype(take_error_)>(loaded_function("libcudart", "cudaGetLastError"))),
      own_stream_(new_lone_stream()),
      lone_stream_(new_lone_stream()),
      heap_(device_, own_stream_),
      uploads_(device_),
      downloads_(device_) {
  check(WARPCHECK_DRIVER_FUNCTION(cuCtxGetCurrent)(&context_), "name its context");
  check(driver().cuMemAllocHost(reinterpret_cast<void**>(&progress_), sizeof *progress_), "share a word with the host");
  watch_launches(*this);
}

// Runs a step that uses the GPU, and returns whether it could.
template <class Step>
bool Session::attempt(const Step& step) {
  const std::scoped_lock lock(mutex_);
  const WithoutHooks ours;
  try {
    // A thread that has not used CUDA yet has no context.
    CUcontext current = nullptr;
    WARPCHECK_DRIVER_FUNCTION(cuCtxGetCurrent)(&current);
    if (current == nullptr) check(driver().cuCtxSetCurrent(context_), "enter its context");
    step();
    return true;
  } catch (const std::exception& error) {
    record(error);
    return false;
  }
}

// If a trap caused the error, `end` reports that instead.
void Session::record(const std::exception& error) {
  const auto* of_driver = dynamic_cast<const DriverError*>(&error);
  const bool lacks_memory = of_driver != nullptr ? of_driver->result() == CUDA_ERROR_OUT_OF_MEMORY
                                                 : dynamic_cast<const std::bad_alloc*>(&error) != nullptr;
  // The pool may be what has taken the memory.
  end_.is_spent = true;
  if (has_fault()) return;
  if (lacks_memory) return executor::record_pending_error("cudaErrorMemoryAllocation", end_.report);
  end_.report.end(Ending::kUntestable, error.what());
}

CUstream Session::begin(uint32_t poison, uint64_t schedule) {
  // Unless streams are provoked, the call's stream synchronises with the default one, so the function may use either.
  const bool holds_streams = delays_streams(provocation_of(schedule));
  CUstream stream = holds_streams ? lone_stream_ : device_.job_stream();
  attempt([&] {
    case_ = {.poison = poison, .schedule = schedule, .stream = stream};
    end_.report.reset();
    wait_for_gpu();
    *progress_ = 0;
    uploads_.clear();
    downloads_.clear();
    heap_.recycle();
    uploads_.set_streams_held(holds_streams);
    downloads_.set_streams_held(holds_streams);
    heap_.set_streams_held(holds_streams);
    heap_.set_poison(poison);
    heap_.set_guard(Guard::kNone);
    heap_.set_case_capturing(false);
  });
  return stream;
}

int Session::upload(std::string name, const View& view, const std::byte* host, size_t period, int offset, Guard guard) {
  int before = -1;
  attempt([&] {
    const Block& block = period > 0 ? heap_.upload_repeated(std::move(name), view, {host, period}, offset, guard)
                                    : heap_.upload(std::move(name), view, host, offset, guard, uploads_);
    uploads_.start(case_.is_in_call ? own_stream_ : device_.job_stream());
    if (case_.is_in_call) check(driver().cuStreamSynchronize(own_stream_), "receive data");
    if (period == 0) case_.uploads.push_back({block.start, block.end - block.start});
    // The function's own tensors lie against unmapped memory at the same end as the first input that does.
    if (guard != Guard::kNone && !std::exchange(case_.has_guard, true)) heap_.set_guard(guard);
    uploaded_ = block.base();
    before = static_cast<int>(block.data - block.base());
  });
  return before;
}

void Session::start_call() {
  take_error_();
  attempt([&] {
    wait_for_gpu();
    const Provocation provocation = provocation_of(case_.schedule);
    if (provocation == Provocation::kLateJobStream) deliver_late();
    // Copies and fills have no hook, so the default stream is stalled before the call.
    if (provocation == Provocation::kLateOtherStreams) device_.stall(CU_STREAM_LEGACY, kLongStallCycles);
    if (delays_streams(provocation)) {
      case_.delayer = std::make_unique<LaunchDelayer>(device_, case_.stream, case_.schedule, kLaunchStallCycles);
    }
    case_.caller = std::this_thread::get_id();
    case_.is_in_call = true;
  });
}

// Makes the inputs arrive only after the call has begun. Work that starts too early reads zeros, which cause fewer
// traps than poison would.
void Session::deliver_late() {
  for (const Region& upload : case_.uploads) device_.fill(upload.start, 0, upload.bytes);
  device_.finish_transfers();
  device_.stall(case_.stream, kLongStallCycles);
  uploads_.rewind();
  uploads_.start(case_.stream);
}

void Session::enter(ReplayStep step) {
  attempt([&] {
    heap_.set_case_capturing(step == ReplayStep::kCapture);
    if (step == ReplayStep::kReplays) heap_.seal_freed();
  });
}

void Session::finish_call() {
  const int error = take_error_();
  const std::scoped_lock lock(mutex_);
  case_.is_in_call = false;
  if (error != 0 && !has_fault()) executor::record_pending_error(error_name_(error), end_.report);
}

void Session::before_launch(const Launch& launch) {
  const Kernel& kernel = *launch.kernel;
  std::unique_lock lock(mutex_);
  if (!case_.is_in_call || (!kernel.is_users && !case_.delayer)) return;
  const bool is_new = kernel.is_users && described_.insert(kernel.number).second;
  const char* ptx = is_new && kernel.image ? kernel.image->ptx().c_str() : "";
  lock.unlock();
  if (is_new) ptx = callbacks_.describe(kernel.number, launch.function, kernel.name.c_str(), ptx);
  if (kernel.is_users) callbacks_.announce(kernel.number, &launch.shape);

  attempt([&] {
    const bool runs_now = !is_capturing(launch.stream);
    if (kernel.is_users) mark_progress(launch, runs_now);
    if (!runs_now) return;
    if (is_new && adds_delays_ && ptx != nullptr) delayed_kernels_.add(launch, ptx);
    if (case_.delayer) {
      (*case_.delayer)(launch.stream);
    } else if (case_.launches <= kMostSharedPoisonings && launch.is_plain) {
      device_.poison_shared_memory(case_.poison);
    }
    if (provocation_of(case_.schedule) == Provocation::kDelays) {
      delayed_kernels_.substitute(launch, static_cast<uint32_t>(seed_of(case_.schedule)));
    }
  });
}

// A trap names no kernel, so the stream notes each launch that it reaches. That would keep a launch with attributes
// from overlapping the one before it, and says nothing if there are several streams.
void Session::mark_progress(const Launch& launch, bool runs_now) {
  const int number = case_.launches++;
  if (number == 0) case_.first_launch_stream = launch.stream;
  case_.tracks_progress &= runs_now && launch.stream == case_.first_launch_stream;
  if (number == 0 || !case_.tracks_progress) return;
  case_.tracks_progress = launch.is_plain && WARPCHECK_DRIVER_FUNCTION(cuStreamWriteValue32)(
                                                 launch.stream, reinterpret_cast<CUdeviceptr>(progress_), number,
                                                 CU_STREAM_WRITE_VALUE_DEFAULT) == CUDA_SUCCESS;
}

void Session::after_failed_launch(const LaunchShape& shape, int error) {
  std::unique_lock lock(mutex_);
  if (!case_.is_in_call) return;
  // The runtime keeps the error for the thread, and only the caller's can be cleared before the next case.
  end_.is_spent |= std::this_thread::get_id() != case_.caller;
  if (has_fault()) return;
  executor::record_failed_launch(error_name_(error), shape, end_.report);
  lock.unlock();
  callbacks_.announce(-1, &shape);
}

void Session::download(const View& view, CUdeviceptr from, std::byte* to) {
  attempt([&] {
    const size_t before = from % kStagingAlign;
    const size_t bytes = (before + view.bytes() + kStagingAlign - 1) / kStagingAlign * kStagingAlign;
    case_.downloads.push_back({view, &downloads_.fetch(from - before, bytes)[before], to});
  });
}

const CaseEnd& Session::end() {
  if (attempt([&] { collect(); })) return end_;
  device_.end_stalls();
  // A trap makes every later call fail, launches too, so it is the cause of whatever was recorded.
  if (const CUresult result = Device::synchronize(); result != CUDA_SUCCESS) {
    executor::record_trap(result, end_.report);
    end_.has_trapped = true;
    if (case_.launches > 0 && case_.tracks_progress) end_.trapped_launch = static_cast<int>(*progress_);
  }
  return end_;
}

void Session::collect() {
  // If streams are provoked, the outputs are read without waiting for other streams, as a program's next kernel would.
  const bool is_provoked = delays_streams(provocation_of(case_.schedule));
  if (!is_provoked) wait_for_gpu();
  downloads_.start(case_.stream);
  device_.end_stalls();
  if (is_provoked) wait_for_gpu();
  const std::optional<StrayWrite> stray = heap_.inspect();
  check(driver().cuStreamSynchronize(case_.stream), "return data");
  if (stray && !has_fault()) end_.report.fail(FindingKind::kOutOfBounds, stray->message, stray->memory);
  for (Download& download : case_.downloads) {
    download.view.for_each_run([&](int64_t position, int64_t bytes) {
      std::memcpy(std::exchange(download.to, download.to + bytes), download.from + position, bytes);
    });
  }
  // The memory of a huge case must not wait for this process's next one.
  heap_.recycle();
}

CUdeviceptr Session::allocate(size_t bytes, int device, CUstream stream) {
  CUdeviceptr base = 0;
  const bool has_succeeded =
      bytes == 0 || attempt([&] {
        if (device != 0)
          throw Untestable("the function asks for a GPU other than device 0, the only one that is watched");
        base = uploaded_ != 0 ? std::exchange(uploaded_, 0) : heap_.allocate(bytes, stream);
      });
  if (!has_succeeded) throw std::runtime_error("CUDA error: " + end_.report.message.get());
  return base;
}

void Session::release(CUdeviceptr base) {
  const std::scoped_lock lock(mutex_);
  heap_.release(base);
}

void Session::share(CUdeviceptr base) {
  const std::scoped_lock lock(mutex_);
  heap_.share(base);
}

}  // namespace warpcheck::gpu
