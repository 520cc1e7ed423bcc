#include "client/reproduce/strategy.h"

#include <fmt/format.h>

#include "core/case/image.h"
#include "core/case/provocation.h"

namespace warpcheck {
namespace {

using enum FindingKind;

constexpr int64_t kLargeElements = 1 << 22;
constexpr int kUsualRuns = 4;
constexpr int kFlakyRuns = 10000;
constexpr int kWatchdogSeconds = 10;

// Whether a GPU may run the faulty kernel and get the right answer.
bool may_stay_hidden(const FailingCase& failure) {
  const Finding& finding = failure.finding;
  if (finding.kind == kWrongStream) return provocation_of(failure.test_case.schedule) != Provocation::kLateJobStream;
  return info_of(finding.kind).intermittent || finding.failures < finding.runs || failure.test_case.schedule != 0;
}

}  // namespace

Strategy strategy_for(const FailingCase& failure, bool uses_shared_memory) {
  const FindingKind kind = failure.finding.kind;
  const FindingKindInfo& info = info_of(kind);
  const bool flaky = may_stay_hidden(failure);
  Strategy strategy{.sanitizer_tool = std::string(info.sanitizer_tool),
                    .counts_allocations = kind == kLeak,
                    .is_large = failure.layout.elements > kLargeElements};
  std::vector<std::string>& settings = strategy.settings;
  std::vector<std::string>& remarks = strategy.remarks;
  if (!info.remark.empty()) remarks.emplace_back(info.remark);
  settings.push_back(fmt::format(".poison = {:#x}", poison_word(failure.test_case.poison)));
  settings.push_back(
      fmt::format(".runs = {}", flaky ? kFlakyRuns : (strategy.is_large && kind != kLeak ? 1 : kUsualRuns)));
  if (failure.job.calls > 1) settings.push_back(fmt::format(".calls = {}", failure.job.calls));
  if (const Serving& serving = failure.test_case.serving; serving.is_replayed) {
    remarks.emplace_back("The call is made once, captured in a graph, and then replayed twice.");
  } else if (serving.tensors_device + serving.current_device > 0) {
    remarks.emplace_back("It needs two GPUs.");
  }
  if (flaky) remarks.emplace_back("The fault may not show on every run, so the call is repeated for about 5 seconds.");
  if (info.may_hang) {
    settings.push_back(fmt::format(".watchdog_seconds = {}", kWatchdogSeconds));
    remarks.push_back(
        fmt::format("A watchdog ends a call after {} seconds, or after as many as the environment "
                    "variable WATCHDOG says. Set it to 0 for a debugger.",
                    kWatchdogSeconds));
  }
  if (uses_shared_memory || kind == kUninitializedRead) settings.emplace_back(".dirty_shared_memory = true");
  if (kind == kOutOfBounds) settings.emplace_back(".try_guard_pages = true");
  if (kind == kWrongStream) settings.emplace_back(".late_stream = true");
  if (kind == kNondeterministic) settings.emplace_back(".deterministic = true");
  if (failure.must_be_refused()) settings.emplace_back(".must_refuse = true");
  if (kind == kLeak) settings.emplace_back(".held = &warpcheck_held");
  if (flaky || (kind == kOutOfBounds && failure.finding.backend == BackendId::kSim)) {
    settings.emplace_back(".passed = \"passed: the fault did not show, though a GPU can hide one of this kind\"");
    remarks.emplace_back("So a pass here is no proof: `warpcheck replay` has the last word.");
  }
  if (strategy.is_large) {
    const double gigabytes = static_cast<double>(failure.layout.bytes) / 1e9;
    remarks.push_back(
        fmt::format("The case is large: it takes {:.2g} GB on the GPU and twice that on the host, where "
                    "making and judging it may take minutes.",
                    gigabytes));
  }
  return strategy;
}

}  // namespace warpcheck
