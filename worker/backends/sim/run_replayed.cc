// The steps of executor/replay.h on the simulated device.
#include <cuda_runtime_api.h>

#include <map>
#include <utility>

#include "worker/backends/executor/replay.h"
#include "worker/backends/sim/calls.h"

namespace warpcheck::executor {
namespace {

cudaStream_t job_stream() { return static_cast<cudaStream_t>(cudart::job_stream()); }

class SimulatedReplayer final : public Replayer {
 public:
  SimulatedReplayer(Batch& batch, const KernelModule& module, CaseFrame& frame)
      : batch_(batch), module_(module), frame_(frame) {
    std::vector<sim::Tensor> descriptions =
        (mapped_[&frame] = map_images(batch, frame, warm_up_of(batch))).descriptions;
    for (const CaseFrame& other : calls_between(batch)) {
      const MappedCall& mapped = mapped_[&other] = map_images(batch, other, other);
      descriptions.insert(descriptions.end(), mapped.descriptions.begin(), mapped.descriptions.end());
    }
    cudart::begin_call(std::move(descriptions), true);
  }

  SimulatedReplayer(const SimulatedReplayer&) = delete;
  SimulatedReplayer& operator=(const SimulatedReplayer&) = delete;

  ~SimulatedReplayer() override {
    if (executable_ != nullptr) cudaGraphExecDestroy(executable_);
  }

  void call(CaseFrame& frame) override {
    make_call(batch_, module_, frame, mapped_.at(&frame));
    batch_.stage = Stage::kUsers;
    cudaDeviceSynchronize();
    batch_.stage = Stage::kOurs;
  }

  void capture() override {
    if (cudaStreamBeginCapture(job_stream(), cudaStreamCaptureModeGlobal) != cudaSuccess) return;
    make_call(batch_, module_, frame_, mapped_.at(&frame_));
    cudaGraph_t graph = nullptr;
    if (cudaStreamEndCapture(job_stream(), &graph) != cudaSuccess) return;
    // As PyTorch does, so that a graph may leave its own allocations to the caller.
    cudaGraphInstantiateWithFlags(&executable_, graph, cudaGraphInstantiateFlagAutoFreeOnLaunch);
    cudaGraphDestroy(graph);
  }

  // The simulator runs a launch at once, so the host's copy comes between the replays, as one on the stream would.
  void replay(const CaseFrame& inputs) override {
    load_images(batch_, frame_, inputs);
    batch_.stage = Stage::kUsers;
    cudaGraphLaunch(executable_, job_stream());
    batch_.stage = Stage::kOurs;
  }

  bool has_failed() const override { return cudaPeekAtLastError() != cudaSuccess; }

 private:
  Batch& batch_;
  const KernelModule& module_;
  CaseFrame& frame_;
  std::map<const CaseFrame*, MappedCall> mapped_;
  cudaGraphExec_t executable_ = nullptr;
};

}  // namespace

void run_replayed(Batch& batch, const KernelModule& module, CaseFrame& frame) {
  cudart::CaseSettings settings = settings_of(batch, frame);
  settings.step_limit *= 3;
  for (const CaseFrame& other : calls_between(batch)) settings.step_limit += other.step_limit;
  cudart::begin_case(settings);
  SimulatedReplayer replayer(batch, module, frame);
  take_replay_steps(batch, replayer);
  finish_case(module, frame.report);
}

}  // namespace warpcheck::executor
