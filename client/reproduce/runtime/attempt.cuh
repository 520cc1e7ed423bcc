// One call, on fresh device memory.
#pragma once

#include <unistd.h>

#include <list>
#include <map>

#include "client/reproduce/runtime/device_memory.cuh"
#include "client/reproduce/runtime/helpers.cuh"

void warpcheck_setup();
void warpcheck_call(void* const* tensors);

namespace warpcheck::repro {

// Whether the process is running the sources' code, or waiting for their kernels.
inline volatile bool in_call = false;

// Fills shared memory with poison. Each block takes all that a multiprocessor has, and the next kernel finds it there.
static __global__ void dirty_shared_memory(uint32_t poison, int words) {
  extern __shared__ uint32_t warpcheck_shared[];
  for (int i = threadIdx.x; i < words; i += blockDim.x) static_cast<volatile uint32_t*>(warpcheck_shared)[i] = poison;
}

// Makes a device current, and gives it a stream on first use.
inline void use_device(int device) {
  static std::map<int, cudaStream_t> streams;
  int count = 0;
  must(cudaGetDeviceCount(&count));
  if (device >= count) throw std::runtime_error("it needs two GPUs");
  must(cudaSetDevice(wc::device = device));
  if (streams.count(device) == 0) must(cudaStreamCreateWithFlags(&streams[device], cudaStreamNonBlocking));
  wc::stream = streams[device];
}

class Attempt {
 public:
  inline static Attempt* current = nullptr;

  // With kRedZones, each buffer is placed as the witness has it.
  Attempt(const Case& test, Placement placement) : test_(test), placement_(placement) {}

  // These return the fault, or "". `after` must start as a copy of `before`.
  std::string set_up() {
    use_device(0);
    current = this;
    return supervise(warpcheck_setup);
  }

  std::string call(const Images& before, Images& after) {
    place(before);
    // Work that is not ordered on the stream is overwritten by the first copy, or missed by the second.
    if (!staged_.empty()) must(cudaLaunchHostFunc(wc::stream, [](void*) { usleep(50000); }, nullptr));
    copy(memories_, staged_);
    if (test_.dirty_shared_memory) launch_dirt();
    const std::string fault = supervise([&] {
      make_call();
      if (cudaPeekAtLastError() == cudaSuccess) copy(staged_, memories_);
    });
    return fault.empty() ? collect(staged_.empty() ? memories_ : staged_, after) : fault;
  }

  // The call is made on `warm_up`, captured, and replayed on `warm_up` and on `before`. `between` precedes the replays.
  std::string replay(const Images& warm_up, const Images& before, Images& after,
                     const std::function<std::string()>& between) {
    place(warm_up);
    std::string fault = supervise([&] { make_call(); });
    if (!fault.empty() || wc::skipped) return fault;
    cudaGraphExec_t graph = nullptr;
    if (!(fault = supervise([&] { graph = capture(); })).empty()) return "in the capture, " + fault;
    fault = between();
    use_device(test_.tensors_device);
    for (const Images* inputs : {&warm_up, &before}) {
      auto image = inputs->begin();
      for (auto memory = memories_.begin(); fault.empty() && memory != memories_.end(); ++memory)
        memory->upload(*image++);
      if (fault.empty()) fault = supervise([&] { cudaGraphLaunch(graph, wc::stream); });
    }
    cudaGraphExecDestroy(graph);
    return fault.empty() ? collect(memories_, after) : fault;
  }

  // Later calls get the scratch of the first, as it was left.
  void* scratch(int64_t bytes, bool is_with_tensors) {
    if (auto earlier = unclaimed_.extract(bytes)) return claimed_.insert(std::move(earlier))->second;
    int device = 0;
    must(cudaGetDevice(&device));
    if (is_with_tensors) must(cudaSetDevice(test_.tensors_device));
    // A capture forbids the job's own allocations, and not this one.
    cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
    must(cudaThreadExchangeStreamCaptureMode(&mode));
    const Buffer buffer{1024, bytes, 1024 + -bytes % 4, 256, Type::kU32, test_.poison, placement_};
    const DeviceMemory& memory = scratch_memories_.emplace_back(buffer, placement_);
    if (placement_ != kExactBounds) memory.upload(poisoned(buffer));
    must(cudaThreadExchangeStreamCaptureMode(&mode));
    must(cudaSetDevice(device));
    scratch_.push_back(buffer);
    return claimed_.emplace(bytes, memory.address(buffer.before))->second;
  }

 private:
  void place(const Images& before) {
    use_device(test_.current_device);
    use_device(test_.tensors_device);
    tensors_.resize(test_.tensors.size());
    for (int i = 0; i < static_cast<int>(before.size()); ++i) {
      const Placement placement = placement_ == kRedZones ? test_.buffers[i].placement : placement_;
      const DeviceMemory& memory = memories_.emplace_back(test_.buffers[i], placement);
      bool has_input = false;
      for (size_t t = 0; t < tensors_.size(); ++t) {
        if (test_.tensors[t].buffer != i) continue;
        tensors_[t] = memory.address(origin_of(test_, test_.tensors[t]));
        has_input |= test_.tensors[t].role != kOut;
      }
      // compute-sanitizer's initcheck must see outputs that were never set.
      if (has_input || placement != kExactBounds) memory.upload(before[i]);
      if (test_.late_stream && placement_ == kRedZones)
        staged_.emplace_back(test_.buffers[i], placement).upload(before[i]);
    }
  }

  void make_call() {
    current = this;
    wc::call_number = test_.number;
    for (int i = 0; i < test_.calls; ++i) {
      cudaSetDevice(test_.current_device);
      unclaimed_.merge(claimed_);
      warpcheck_call(tensors_.data());
    }
    cudaSetDevice(test_.tensors_device);
  }

  // Any error is left pending.
  cudaGraphExec_t capture() {
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t executable = nullptr;
    cudaStreamBeginCapture(wc::stream, cudaStreamCaptureModeGlobal);
    make_call();
    if (cudaStreamEndCapture(wc::stream, &graph) != cudaSuccess) return nullptr;
    cudaGraphInstantiateWithFlags(&executable, graph, cudaGraphInstantiateFlagAutoFreeOnLaunch);
    cudaGraphDestroy(graph);
    return executable;
  }

  std::string collect(const std::list<DeviceMemory>& memories, Images& after) const {
    if (placement_ == kExactBounds) return "";
    auto image = after.begin();
    for (const DeviceMemory& memory : memories) memory.download(*image++);
    return scratch_overrun();
  }

  static void copy(const std::list<DeviceMemory>& to, const std::list<DeviceMemory>& from) {
    for (auto a = to.begin(), b = from.begin(); a != to.end() && b != from.end(); ++a) a->copy_from(*b++, wc::stream);
  }

  void launch_dirt() const {
    int device = 0;
    int blocks = 0;
    int bytes = 0;
    must(cudaGetDevice(&device));
    must(cudaDeviceGetAttribute(&blocks, cudaDevAttrMultiProcessorCount, device));
    must(cudaDeviceGetAttribute(&bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, device));
    must(cudaFuncSetAttribute(dirty_shared_memory, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes));
    dirty_shared_memory<<<blocks, 256, bytes, wc::stream>>>(test_.poison, bytes / 4);
    must(test_.late_stream ? cudaGetLastError() : cudaStreamSynchronize(wc::stream));
  }

  std::string supervise(const std::function<void()>& work) const {
    std::string thrown;
    in_call = true;
    const char* patience = std::getenv("WATCHDOG");
    alarm(patience != nullptr ? std::atoi(patience) : test_.watchdog_seconds);
    try {
      work();
    } catch (const std::exception& error) {
      thrown = std::string("the call threw an exception: ") + error.what();
    } catch (...) {
      thrown = "the call threw an exception";
    }
    const cudaError_t pending = cudaGetLastError();
    cudaError_t trap = cudaSuccess;
    for (const int device : {test_.current_device, test_.tensors_device}) {
      cudaSetDevice(device);
      if (trap == cudaSuccess) trap = cudaDeviceSynchronize();
    }
    alarm(0);
    in_call = false;
    const cudaError_t error = trap != cudaSuccess ? trap : pending;
    for (const cudaError_t of_machine : {cudaErrorMemoryAllocation, cudaErrorNoKernelImageForDevice,
                                         cudaErrorUnsupportedPtxVersion, cudaErrorJitCompilerNotFound}) {
      if (error == of_machine) must(error);
    }
    return error == cudaSuccess ? thrown : cudaGetErrorName(error) + std::string(": ") + cudaGetErrorString(error);
  }

  std::string scratch_overrun() const {
    auto memory = scratch_memories_.begin();
    for (const Buffer& buffer : scratch_) {
      const Image before = poisoned(buffer);
      Image after = before;
      memory++->download(after);
      std::copy_n(&before[buffer.before], buffer.bytes, &after[buffer.before]);
      if (after == before) continue;
      const int64_t at = std::mismatch(before.begin(), before.end(), after.begin()).first - before.begin();
      return "the call wrote to byte " + std::to_string(at - buffer.before) + " of scratch, which has " +
             std::to_string(buffer.bytes) + " bytes";
    }
    return "";
  }

  const Case& test_;
  Placement placement_;
  std::list<DeviceMemory> memories_;
  std::list<DeviceMemory> staged_;  // for a late stream
  std::vector<void*> tensors_;
  std::vector<Buffer> scratch_;
  std::list<DeviceMemory> scratch_memories_;
  std::multimap<int64_t, void*> claimed_;
  std::multimap<int64_t, void*> unclaimed_;
};

}  // namespace warpcheck::repro

inline void* wc::helpers::scratch(AnyInteger bytes) {
  return warpcheck::repro::Attempt::current->scratch(bytes.value, true);
}
inline void* wc::allocate(size_t bytes) { return warpcheck::repro::Attempt::current->scratch(bytes, false); }
