#include "worker/backends/gpu/backend.h"

#include <unistd.h>

#include "worker/backends/executor/protocol.h"

namespace warpcheck {
namespace {

// The host holds a case twice, and a sandbox has a limit of its own.
int64_t most_case_bytes(const Machine& machine) {
  if (machine.confines) return executor::kLargeImageBytes;
  const int64_t gibibytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) >> 30;
  return std::clamp(gibibytes / 8 << 30, executor::kLargeImageBytes, executor::kHugeImageBytes);
}

class GpuBackend : public Backend {
 public:
  explicit GpuBackend(const Machine& machine)
      : machine_(machine),
        traits_{.id = BackendId::kGpu,
                .executor_name = "the GPU's executor",
                .device = machine.gpu->name,
                .code = DeviceCode::kNative,
                .sizes = {.usual = 1 << 16, .largest = 1 << 25},
                .most_case_bytes = most_case_bytes(machine),
                .most_sampled_bytes = static_cast<int64_t>(machine.gpu->memory_bytes / 5 * 3),
                .largest_batch = executor::kMostCases,
                .first_climb_round = 512,
                .shares_executor = true,
                .screens = true,
                .confirming_runs = 10,
                .replay_runs = 20} {}

  const BackendTraits& traits() const override { return traits_; }

  Command executor(const Subject& subject, Provocation provocation) const override {
    const LoadPlan plan =
        subject.load_plan(provocation == Provocation::kDelays ? DeviceCode::kNativeWithDelays : DeviceCode::kNative);
    if (plan.executor) return *plan.executor;
    const SubjectInfo& info = subject.info();
    const bool stream_is_alone = info.job.stream_ordered && delays_streams(provocation);
    std::vector<std::string> arguments = {stream_is_alone ? "1" : "0", info.uses_shared_memory ? "1" : "0"};
    arguments.insert(arguments.end(), plan.files.begin(), plan.files.end());
    Command command = gpu_command(machine_.installation, *machine_.gpu, plan.confinement, arguments);
    command.folder = plan.folder;
    return command;
  }

  Seconds time_limit(int64_t elements, bool is_sampled, double patience) const override {
    return Seconds((is_sampled ? 4 : 2 + 1e-7 * static_cast<double>(elements)) * patience);
  }

 private:
  Machine machine_;
  BackendTraits traits_;
};

}  // namespace

std::shared_ptr<const Backend> make_gpu_backend(const Machine& machine) {
  if (!machine.gpu) throw Untestable("no GPU was found; `--backend sim` needs none");
  if (!machine.gpu->obstacle.empty()) throw Untestable(machine.gpu->obstacle + "; `--backend sim` needs no GPU");
  return std::make_shared<GpuBackend>(machine);
}

}  // namespace warpcheck
