#include "worker/backends/sim/backend.h"

#include "worker/backends/executor/protocol.h"

namespace warpcheck {
namespace {

class SimulatorBackend : public Backend {
 public:
  explicit SimulatorBackend(const Machine& machine) : program_(machine.installation.helper("warpcheck-sim")) {}

  const BackendTraits& traits() const override { return traits_; }

  Command executor(const Subject& subject, Provocation /*provocation*/) const override {
    LoadPlan plan = subject.load_plan(traits_.code);
    if (plan.executor) return *plan.executor;
    Command command{.arguments = {program_}, .folder = plan.folder, .confinement = std::move(plan.confinement)};
    command.arguments.insert(command.arguments.end(), plan.files.begin(), plan.files.end());
    return command;
  }

  // The simulator counts steps itself. This limit is for host code, and leaves time for all of those steps.
  Seconds time_limit(int64_t elements, bool is_sampled, double patience) const override {
    if (is_sampled) return Seconds(30 * patience);
    return Seconds(5 + 1e-6 * static_cast<double>(executor::step_limit(elements, patience)));
  }

 private:
  std::filesystem::path program_;
  BackendTraits traits_{.id = BackendId::kSim,
                        .executor_name = "the simulator",
                        .code = DeviceCode::kPtx,
                        .sizes = {.usual = 1 << 11, .largest = 1 << 21},
                        .most_case_bytes = executor::kLargeImageBytes,
                        .most_sampled_bytes = int64_t{128} << 30,
                        .largest_batch = 32,
                        .follows_schedule = true,
                        .has_checkers = true,
                        .samples_blocks = true,
                        .has_two_devices = true};
};

}  // namespace

std::shared_ptr<const Backend> make_simulator_backend(const Machine& machine) {
  return std::make_shared<SimulatorBackend>(machine);
}

}  // namespace warpcheck
