// Runs the cases of one process on the GPU. python/warpcheck/device/interface.py states what each step promises.
#pragma once

#include <mutex>
#include <set>
#include <thread>

#include "worker/backends/executor/protocol.h"
#include "worker/backends/gpu/driver/launch_delayer.h"
#include "worker/backends/gpu/pytorch/delayed_kernels.h"
#include "worker/backends/gpu/pytorch/heap.h"

namespace warpcheck::gpu {

// The package's side of a launch of the user's. Each runs on the launching thread, with none of our locks held.
struct LaunchCallbacks {
  // Runs once for each kernel, with its module's PTX or an empty text. Returns the best PTX that it knows for it.
  const char* (*describe)(int kernel, CUfunction function, const char* name, const char* ptx);
  // `kernel` is -1 if this launch has failed, whether or not it was announced before.
  void (*announce)(int kernel, const LaunchShape* shape);
};

// As in python/warpcheck/device/interface.py.
enum class ReplayStep : uint8_t { kCapture, kCallsBetween, kReplays };

struct CaseEnd {
  executor::Report report{};  // pending if nothing went wrong
  bool has_trapped = false;
  int trapped_launch = -1;  // its place among those announced, if that is known
  bool is_spent = false;
};

// Any thread may call it. It throws only from its constructor and from `allocate`: otherwise an error of the GPU goes
// into the case's report. It must live as long as the process.
class Session : private LaunchListener {
 public:
  // With `adds_delays`, it follows Provocation::kDelays.
  Session(LaunchCallbacks callbacks, bool adds_delays);

  // Returns the stream for the call.
  CUstream begin(uint32_t poison, uint64_t schedule);

  // Returns how many bytes of its storage precede the tensor, or -1 on failure. The next `allocate` gives that storage.
  // Unless `period` is 0, the tensor repeats that many bytes.
  int upload(std::string name, const View& view, const std::byte* host, size_t period, int offset, Guard guard);

  void start_call();
  void enter(ReplayStep step);
  void finish_call();

  // `to` gets the elements in order, during `end`.
  void download(const View& view, CUdeviceptr from, std::byte* to);

  const CaseEnd& end();

  // These serve PyTorch's allocator, at any time.
  CUdeviceptr allocate(size_t bytes, int device, CUstream stream);
  void release(CUdeviceptr base);
  void share(CUdeviceptr base);

 private:
  struct Download {
    View view;
    const std::byte* from;
    std::byte* to;
  };

  // What is known of the present case.
  struct Case {
    uint32_t poison = 0;
    uint64_t schedule = 0;
    CUstream stream = nullptr;
    std::vector<Region> uploads;  // those that can be delivered late
    std::vector<Download> downloads;
    bool has_guard = false;
    bool is_in_call = false;
    std::thread::id caller;
    std::unique_ptr<LaunchDelayer> delayer;
    int launches = 0;
    CUstream first_launch_stream = nullptr;
    bool tracks_progress = true;
  };

  void before_launch(const Launch& launch) override;
  void after_failed_launch(const LaunchShape& shape, int error) override;

  template <class Step>
  bool attempt(const Step& step);
  void record(const std::exception& error);
  bool has_fault() const { return end_.report.ending != executor::Ending::kPending; }
  void deliver_late();
  void mark_progress(const Launch& launch, bool runs_now);
  void collect();

  LaunchCallbacks callbacks_;
  bool adds_delays_;
  const char* (*error_name_)(int);
  int (*take_error_)();

  std::mutex mutex_;
  Device device_;
  CUcontext context_ = nullptr;
  CUstream own_stream_;
  CUstream lone_stream_;  // the call's, if streams are provoked
  Heap heap_;
  Staging uploads_;
  Staging downloads_;
  DelayedKernels delayed_kernels_;
  std::set<int> described_;
  uint32_t* progress_ = nullptr;  // in pinned memory: the last launch that the GPU has reached
  CUdeviceptr uploaded_ = 0;      // a storage that PyTorch is about to ask for
  Case case_;
  CaseEnd end_;
};

}  // namespace warpcheck::gpu
