// Runs the cases of a CUDA job on the simulator.
#include <fmt/core.h>

#include <csignal>
#include <map>
#include <memory>
#include <vector>

#include "core/base/files.h"
#include "simulator/driver/linked_code.h"
#include "simulator/names.h"
#include "worker/backends/executor/serve.h"
#include "worker/backends/sim/calls.h"

namespace warpcheck::executor {
namespace {

constexpr uint64_t kSetupSteps = uint64_t{1} << 32;
// Memory leaks if it grows in this many calls in a row. Only short cases are repeated to find out.
constexpr int kCallsThatProveALeak = 20;
constexpr uint64_t kMostRepeatedSteps = 1 << 18;
constexpr int64_t kMostRepeatedBytes = 1 << 20;

Batch* running_batch = nullptr;

// The engine blames the job for a crash during its call, so a crash inside the simulator must change the stage first.
void claim_own_crashes() {
  static std::array<std::byte, 1 << 16> stack;
  const stack_t alternate{.ss_sp = stack.data(), .ss_size = stack.size()};
  sigaltstack(&alternate, nullptr);
  struct sigaction action{};
  action.sa_flags = SA_RESETHAND | SA_ONSTACK;
  action.sa_handler = [](int signal) {
    if (cudart::is_simulating() && running_batch != nullptr) running_batch->stage = Stage::kOurs;
    std::raise(signal);
  };
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT}) sigaction(signal, &action, nullptr);
}

int64_t image_bytes(const CaseFrame& frame) {
  int64_t bytes = 0;
  for (const BufferFrame& buffer : std::span(frame.buffers).first(frame.buffer_count)) bytes += buffer.image_bytes;
  return bytes;
}

class SimExecutor {
 public:
  explicit SimExecutor(std::vector<std::string> files) : files_(std::move(files)) { claim_own_crashes(); }

  Finish operator()(Batch& batch, Task /*task*/) {
    running_batch = &batch;
    cudart::set_device_count(batch.promises.devices);
    const bool fit = for_each_selected(batch, [&](CaseFrame& frame) {
      // A launcher may exit as soon as it sees an error, so a fault is recorded at once.
      cudart::on_fault([&frame](const sim::Fault& fault) { record(fault, frame.report); });
      if (!modules_.contains(frame.variant) && !load_for(batch, frame.report, [&] { load(batch, frame); }))
        return false;
      run(batch, frame);
      return !batch.sample.is_in_use;
    });
    return finished(fit ? Reply::kReady : Reply::kSpent);
  }

 private:
  void load(const Batch& batch, CaseFrame& frame) {
    const size_t first = 3 * static_cast<size_t>(frame.variant);
    try {
      cudart::expect_module(read_file(files_.at(first + 1)), read_file(files_.at(first + 2)), files_.at(first));
    } catch (const Untestable& error) {
      return frame.report.end(Ending::kUntestable, error.what());
    }
    cudart::begin_case(
        {.poison = frame.poison_word, .step_limit = kSetupSteps, .waivers = settings_of(batch, frame).waivers});
    const KernelModule& module = modules_.try_emplace(frame.variant, files_.at(first)).first->second;
    cudart::adopt_linked_code();
    report_error_at_exit([](const CaseFrame& /*frame*/) { return cudart::last_error(); });
    module.set_up(frame, services_of_simulator());
    finish_case(module, frame.report);
  }

  void run(Batch& batch, CaseFrame& frame) {
    if (batch.sample.is_in_use) {
      run_sampled(batch, modules_.at(frame.variant), frame);
    } else if (frame.serving.is_replayed) {
      run_replayed(batch, modules_.at(frame.variant), frame);
    } else {
      const uint64_t held_before = cudart::case_summary().held_bytes;
      call(batch, frame);
      if (image_bytes(frame) <= kMostRepeatedBytes) look_for_leak(batch, frame, held_before);
    }
    frame.report.waived = cudart::case_summary().used_waivers;
    frame.report.notes.set(cudart::case_summary().caveat);
    frame.report.trace = cudart::trace();
    if (frame.perturbation.kind != Perturbation::Kind::kNone) {
      const SourceLocation line = cudart::case_summary().perturbed_line;
      frame.report.other_file.set(line.file);
      frame.report.other_line = line.line;
    }
    if (frame.report.ending == Ending::kPending) frame.report.end(Ending::kCompleted);
  }

  // A cache or a pool of workspaces stops growing when the same call is made again.
  void look_for_leak(Batch& batch, CaseFrame& frame, uint64_t held_before) {
    for (int calls = 1; frame.report.ending == Ending::kPending; ++calls) {
      const cudart::CaseSummary last = cudart::case_summary();
      if (last.held_bytes <= held_before || last.steps > kMostRepeatedSteps || cudart::waive_leak()) return;
      if (calls == kCallsThatProveALeak) {
        return record({FindingKind::kLeak,
                       fmt::format("each call leaves another {} of {} allocated; {} calls in a row did",
                                   sim::count_bytes(last.held_bytes - held_before), last.new_allocation, calls),
                       last.new_allocation},
                      frame.report);
      }
      held_before = last.held_bytes;
      frame.report.launch_count = 0;
      call(batch, frame);
    }
  }

  void call(Batch& batch, CaseFrame& frame) {
    cudart::begin_case(settings_of(batch, frame));
    MappedCall mapped = map_images(batch, frame, frame);
    cudart::begin_call(std::move(mapped.descriptions), batch.promises.stream_ordered);
    make_call(batch, modules_.at(frame.variant), frame, mapped);
    finish_case(modules_.at(frame.variant), frame.report);
  }

  std::vector<std::string> files_;
  std::map<int, KernelModule> modules_;
};

}  // namespace
}  // namespace warpcheck::executor

// `files` has the module, the PTX and the ptxas log of each variant, and then a null.
extern "C" [[noreturn]] void wc_serve_modules(char** files) {
  std::vector<std::string> paths;
  while (*files != nullptr) paths.emplace_back(*files++);
  warpcheck::executor::serve([&] { return warpcheck::executor::SimExecutor(paths); });
}
