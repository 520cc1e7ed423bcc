#include "client/architectures.h"

#include <fmt/format.h>

#include <algorithm>

#include "client/session.h"
#include "core/base/files.h"
#include "core/job/document.h"
#include "core/job/parse.h"
#include "core/job/wording.h"

namespace warpcheck {
namespace {

constexpr Seconds kPollPause{0.2};
constexpr std::string_view kArchOverride = "build.arch=";

// A Python check is simulated as its own `arch`, or else as this.
constexpr const char* kSimulatedForPython = "sm_80";
// From this on, Triton writes code that needs the suffix `a`.
constexpr int kFirstSpecificForTriton = 90;

bool is_specific(std::string_view arch) { return arch.ends_with('a') || arch.ends_with('f'); }

std::string own_arch(const Node& job, std::span<const std::string> overrides) {
  const Node* build = job.find("build");
  const Node* written = build != nullptr ? build->find("arch") : nullptr;
  std::string arch = written != nullptr ? written->as_string() : "";
  for (const std::string& change : overrides) {
    if (change.starts_with(kArchOverride)) arch = change.substr(kArchOverride.size());
  }
  return arch;
}

}  // namespace

std::string checked_architecture(const std::string& text) {
  const int capability = capability_of(text);
  const bool is_plain = text.substr(0, text.size() - (is_specific(text) ? 1 : 0)) == fmt::format("sm_{}", capability);
  if (text != "all" && (capability < 10 || !is_plain))
    throw JobError(in_quotes(text) + " is neither `all` nor an architecture such as sm_90");
  return text;
}

Architectures::Architectures(const Invocation& invocation, std::vector<std::string> wanted,
                             std::optional<BackendId> backend)
    : wanted_(std::move(wanted)), backend_(backend) {
  if (wanted_.empty()) return;
  wants_all_ = std::erase(wanted_, "all") > 0;
  if (invocation.arguments.destination.server.empty()) {
    for (const GpuInfo& gpu : invocation.engine.gpus()) {
      if (gpu.obstacle.empty()) connected_.insert(gpu.compute_capability);
    }
    for (const int capability : invocation.engine.simulated_capabilities()) simulated_.insert(capability);
  } else {
    ask_workers(invocation);
  }
  if (backend == BackendId::kSim) connected_.clear();
  std::set<int> all = backend == BackendId::kGpu ? std::set<int>() : simulated_;
  all.insert(connected_.begin(), connected_.end());
  if (wants_all_ && all.empty()) throw Untestable("--arch all: no kind of GPU is connected or can be simulated");
  for (const int capability : wants_all_ ? all : std::set<int>()) wanted_.push_back(fmt::format("sm_{}", capability));

  // Each kind has one run, which is built as the user has named it.
  std::ranges::stable_sort(wanted_, {}, capability_of);
  wanted_.erase(std::ranges::unique(wanted_, {}, capability_of).begin(), wanted_.end());
}

// A sick worker's GPU counts too, so that its run is reported as inconclusive, and not left out in silence.
void Architectures::ask_workers(const Invocation& invocation) {
  Session session(invocation, StoreAccess::kRead);
  const Clock::time_point deadline = after(Seconds(invocation.arguments.destination.wait_seconds));
  auto listed = session.call<v1::ListWorkersResponse>(v1::ListWorkersRequest());
  while (wants_all_ && listed.workers().empty() && Clock::now() < deadline &&
         sleep_unless_stopped(kPollPause, session.stop()))
    listed = session.call<v1::ListWorkersResponse>(v1::ListWorkersRequest());
  for (const auto& entry : listed.workers()) {
    const v1::Worker& worker = entry.worker();
    if (worker.compute_capability() > 0) connected_.insert(worker.compute_capability());
    if (std::ranges::count(worker.backends(), "sim") > 0)
      simulated_.insert(worker.simulated_capabilities().begin(), worker.simulated_capabilities().end());
  }
}

std::vector<ArchitectureRun> Architectures::runs_of(const std::filesystem::path& job,
                                                    std::span<const std::string> overrides) const {
  if (wanted_.empty()) return {{}};
  const Node document = parse_document(read_text_file(job, "job file", kMaxJobBytes), std::filesystem::absolute(job));
  const std::string own = own_arch(document, overrides);
  const bool is_python = document.find("python") != nullptr;
  const std::string simulated = own.empty() ? kSimulatedForPython : own;
  std::vector<ArchitectureRun> runs;
  for (const std::string& arch : wanted_) {
    const int capability = capability_of(arch);
    const bool is_connected = connected_.contains(capability);
    const bool needs_gpu = is_python && capability != capability_of(simulated);
    if (!can_run(capability, own) || (needs_gpu && !is_connected && (wants_all_ || backend_ == BackendId::kSim)))
      continue;
    ArchitectureRun& run = runs.emplace_back();
    run.label = fmt::format("sm_{}", capability);
    run.needs.set_exact_capability(capability);
    if (is_connected) run.needs.set_compute_capability(capability);
    if (needs_gpu && !is_connected) run.needs.set_backend("gpu");
    // A GPU that is newer than nvcc runs the newest code that nvcc can make.
    const bool is_too_new = is_connected && !simulated_.empty() && !simulated_.contains(capability);
    if (is_python || is_specific(own) || is_too_new) continue;
    const bool needs_suffix = document.find("triton") != nullptr && capability >= kFirstSpecificForTriton;
    run.build_arch = needs_suffix ? run.label + "a" : arch;
  }
  if (runs.empty()) {
    throw Untestable(fmt::format("none of {} suits the job, which {}", fmt::join(wanted_, ", "),
                                 is_python ? "is simulated only as " + simulated : "is for " + own));
  }
  return runs;
}

}  // namespace warpcheck
