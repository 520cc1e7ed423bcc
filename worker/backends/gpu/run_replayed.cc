// The steps of executor/replay.h on a GPU.
#include <map>

#include "worker/backends/executor/replay.h"
#include "worker/backends/gpu/runs.h"

namespace warpcheck::executor {
namespace {

using gpu::driver_symbol;

// The call did something that a capture forbids, or ended the capture itself.
bool spoils_capture(CUresult result) {
  return result == CUDA_ERROR_ILLEGAL_STATE ||
         (result >= CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED && result <= CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD);
}

class GpuReplayer final : public Replayer {
 public:
  GpuReplayer(gpu::Device& device, GpuCalls& calls, Batch& batch)
      : device_(device),
        calls_(calls),
        batch_(batch),
        frame_(batch.cases[0]),
        lease_(device.arena()),
        staging_(lease_.acquire(batch.bytes).start) {
    device.upload(staging_, std::span(batch.before(), batch.bytes));
    place(frame_, warm_up_of(batch));
    for (const CaseFrame& other : calls_between(batch)) place(other, other);
    device.finish_transfers();
  }

  GpuReplayer(const GpuReplayer&) = delete;
  GpuReplayer& operator=(const GpuReplayer&) = delete;

  ~GpuReplayer() override {
    if (executable_ != nullptr) destroy_executable_(executable_);
  }

  void call(CaseFrame& frame) override {
    IssuedCalls issued;
    batch_.stage = Stage::kUsers;
    calls_.issue(frame, images_.at(&frame), issued);
    is_spent_ = !calls_.finish(issued);
    batch_.stage = Stage::kOurs;
    if (!is_spent_) return;
    // Only the case's own report is read.
    frame_.report.kind = frame.report.kind;
    frame_.report.end(frame.report.ending, frame.report.message.get());
  }

  void capture() override {
    gpu::check(WARPCHECK_DRIVER_FUNCTION(cuStreamBeginCapture)(device_.job_stream(), CU_STREAM_CAPTURE_MODE_GLOBAL),
               "begin a capture");
    batch_.stage = Stage::kUsers;
    calls_.issue(frame_, images_.at(&frame_), captured_);
    batch_.stage = Stage::kOurs;
    CUgraph graph = nullptr;
    CUresult result = WARPCHECK_DRIVER_FUNCTION(cuStreamEndCapture)(device_.job_stream(), &graph);
    if (spoils_capture(result)) return record_spoilt_capture(result);
    gpu::check(result, "end a capture");
    // As PyTorch does, so that a graph may leave its own allocations to the caller.
    result = WARPCHECK_DRIVER_FUNCTION(cuGraphInstantiateWithFlags)(&executable_, graph,
                                                                    CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH);
    WARPCHECK_DRIVER_FUNCTION(cuGraphDestroy)(graph);
    gpu::check(result, "instantiate a graph");
  }

  void replay(const CaseFrame& inputs) override try {
    device_.copy_for_job(moves_into(frame_, inputs));
    batch_.stage = Stage::kUsers;
    gpu::check(WARPCHECK_DRIVER_FUNCTION(cuGraphLaunch)(executable_, device_.job_stream()), "launch a graph");
  } catch (const gpu::DriverError&) {
    // If the last replay has trapped, `finish` reports that instead.
    if (gpu::Device::synchronize() == CUDA_SUCCESS) throw;
  }

  bool has_failed() const override { return is_spent_; }

  // Waits for the replays, and fetches the case's images. The graph's scratch has lived until now.
  Reply finish() {
    if (is_spent_ || (!captured_.empty() && !calls_.finish(captured_))) return Reply::kSpent;
    batch_.stage = Stage::kOurs;
    for (int i = 0; i < frame_.buffer_count; ++i) {
      const BufferFrame& buffer = frame_.buffers[i];
      device_.download(std::span(batch_.after() + buffer.image_at, buffer.image_bytes), images_.at(&frame_)[i]);
    }
    device_.finish_transfers();
    if (frame_.report.ending == Ending::kPending) frame_.report.end(Ending::kCompleted);
    return Reply::kReady;
  }

 private:
  void place(const CaseFrame& frame, const CaseFrame& inputs) {
    std::vector<CUdeviceptr>& images = images_[&frame];
    for (const BufferFrame& buffer : std::span(frame.buffers).first(frame.buffer_count))
      images.push_back(place_image(lease_, buffer));
    device_.copy(moves_into(frame, inputs));
  }

  // The images of the two frames lie alike.
  std::vector<gpu::Move> moves_into(const CaseFrame& frame, const CaseFrame& inputs) const {
    std::vector<gpu::Move> moves;
    for (const CUdeviceptr image : images_.at(&frame)) {
      const BufferFrame& buffer = inputs.buffers[moves.size()];
      moves.push_back({staging_ + buffer.image_at, image, static_cast<uint64_t>(buffer.image_bytes)});
    }
    return moves;
  }

  // What the call itself reported, if anything, is nearer to the cause.
  void record_spoilt_capture(CUresult result) {
    Report& report = frame_.report;
    const std::string start = "the call cannot be captured in a graph: ";
    if (report.ending == Ending::kPending) {
      report.fail(FindingKind::kLaunchError, start + "ending the capture gave " + gpu::name_of(result));
    } else if (report.ending == Ending::kFault) {
      report.message.set(start + report.message.get());
    }
  }

  gpu::Device& device_;
  GpuCalls& calls_;
  Batch& batch_;
  CaseFrame& frame_;
  gpu::Lease lease_;
  CUdeviceptr staging_;  // a copy of the batch's `before`
  std::map<const CaseFrame*, std::vector<CUdeviceptr>> images_;
  IssuedCalls captured_;
  CUgraphExec executable_ = nullptr;
  decltype(&cuGraphExecDestroy) destroy_executable_ = WARPCHECK_DRIVER_FUNCTION(cuGraphExecDestroy);
  bool is_spent_ = false;
};

}  // namespace

Reply run_replayed(gpu::Device& device, GpuCalls& calls, Batch& batch) {
  GpuReplayer replayer(device, calls, batch);
  take_replay_steps(batch, replayer);
  return replayer.finish();
}

}  // namespace warpcheck::executor
