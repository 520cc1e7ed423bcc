#include "worker/engine/run/batching.h"

#include <fmt/format.h>

#include <array>

#include "core/case/image.h"
#include "core/case/legality.h"
#include "core/case/witness.h"
#include "worker/backends/executor/protocol.h"

namespace warpcheck {
namespace {

using Memory = BatchPlan::Memory;

// Each buffer takes a 2 MiB page on a GPU.
constexpr size_t kMostBuffers = 192;
constexpr int64_t kHugeBytes = 32 << 20;
// The screen judges the cases of a batch side by side.
constexpr int64_t kMostScreenedBytes = 128 << 20;
constexpr int64_t kTuplesThatFillAGpu = 1 << 22;

Memory memory_for(int64_t bytes) {
  if (bytes > kHugeBytes) return Memory::kHuge;
  return bytes > executor::kSmallImageBytes ? Memory::kLarge : Memory::kSmall;
}

Memory memory_for(const Testbed& testbed, const CaseSizes& sizes, const Case& test_case, const Layout& layout) {
  const bool is_too_large =
      test_case.is_sampled || layout.elements > sizes.sampled_above || layout.bytes > executor::kLargeImageBytes;
  const bool is_sampled = is_too_large && testbed.can_sample() && !test_case.serving.is_replayed &&
                          is_tiled(testbed.job(), test_case, layout);
  return is_sampled ? Memory::kSampled : memory_for(layout.bytes);
}

// Those of its companions, each with the place of its images after the case's own.
std::vector<BatchEntry> companion_entries(const Testbed& testbed, const Case& test_case, const BatchEntry& own) {
  std::vector<BatchEntry> entries;
  int64_t images_at = own.layout.bytes;
  for (Companion& companion : companions_of(testbed.job(), testbed.variant(test_case), test_case)) {
    const Variant& variant = testbed.variant(companion.test_case);
    entries.push_back({.position = own.position,
                       .layout = lay_out(testbed.job(), variant, companion.test_case),
                       .images_at = images_at,
                       .duty_to_refuse = duty_to_refuse(testbed.job(), variant, companion.test_case.dims),
                       .companion = std::move(companion)});
    images_at += entries.back().layout.bytes;
  }
  return entries;
}

bool has_room(const BatchPlan& plan, const BatchEntry& next) {
  size_t buffers = next.layout.buffers.size();
  int64_t tuples = 0;
  for (const BatchEntry& entry : plan.entries) {
    buffers += entry.layout.buffers.size();
    tuples += entry.screen.tuples;
  }
  return plan.entries.size() < executor::kMostCases && buffers <= kMostBuffers && tuples < kTuplesThatFillAGpu &&
         plan.bytes() + next.layout.bytes <= (plan.is_screened() ? kMostScreenedBytes : executor::kSmallImageBytes);
}

}  // namespace

std::vector<BatchPlan> plan_batches(const Testbed& testbed, const CaseSizes& sizes, Screens& screens,
                                    const Assignment& assignment) {
  std::vector<BatchPlan> plans;
  std::array<std::optional<size_t>, 2> open;  // the plans that may take more cases, without a screen and with one
  for (size_t i = 0; i < assignment.cases.size() && assignment.is_wanted(i); ++i) {
    const Case& test_case = assignment.cases[i];
    if (test_case.serving.tensors_device + test_case.serving.current_device > 0 && !testbed.traits().has_two_devices) {
      assignment.deliver(i, {.skipped = "only the simulator has a second device"});
      continue;
    }
    BatchEntry entry{.position = i};
    std::vector<BatchEntry> companions;
    Memory memory = Memory::kSmall;
    try {
      entry.layout = lay_out(testbed.job(), testbed.variant(test_case), test_case);
      entry.duty_to_refuse = duty_to_refuse(testbed.job(), testbed.variant(test_case), test_case.dims);
      memory = memory_for(testbed, sizes, test_case, entry.layout);
      if (memory != Memory::kSampled) companions = companion_entries(testbed, test_case, entry);
      // The screen gives no map of errors, and leaves no output out.
      if (memory != Memory::kSampled && companions.empty() && entry.duty_to_refuse == nullptr &&
          assignment.mapped_tensor < 0 && assignment.exemptions.ignored_tensors == 0) {
        entry.screen = screens.choose(test_case, entry.layout);
      }
    } catch (const JobError& error) {
      assignment.deliver(i, {.error = std::make_exception_ptr(JobError(error.what() + at_dims(testbed, test_case)))});
      continue;
    }
    const BatchEntry& last = companions.empty() ? entry : companions.back();
    const int64_t bytes = last.images_at + last.layout.bytes;
    if (!companions.empty()) memory = memory_for(bytes);
    if (const int64_t most = testbed.traits().most_case_bytes;
        (memory != Memory::kSampled && bytes > most) || companions.size() >= executor::kMostCases) {
      assignment.deliver(i, {.skipped = fmt::format("its tensors take more than {} GiB", most >> 30)});
      continue;
    }
    // Giving up a large case should cost no other. A batch has one map of errors, and a stream that is held up would
    // hold up every case of its batch.
    const Provocation provocation = testbed.backend->provocation(test_case);
    const bool is_screened = entry.screen.module != nullptr;
    const bool is_large =
        is_screened ? memory == Memory::kHuge : memory != Memory::kSmall || entry.layout.elements > sizes.large_above;
    const bool runs_alone =
        is_large || assignment.mapped_tensor >= 0 || delays_streams(provocation) || !companions.empty();
    std::optional<size_t>& chosen = open[is_screened ? 1 : 0];
    if (!runs_alone && chosen &&
        provocation == testbed.backend->provocation(assignment.cases[plans[*chosen].entries[0].position]) &&
        has_room(plans[*chosen], entry)) {
      entry.images_at = plans[*chosen].bytes();
    } else {
      chosen = plans.size();
      plans.push_back({memory});
    }
    BatchPlan& plan = plans[*chosen];
    plan.entries.push_back(std::move(entry));
    std::ranges::move(companions, std::back_inserter(plan.entries));
    if (plan.memory == Memory::kSmall && plan.bytes() > executor::kSmallImageBytes) plan.memory = Memory::kLarge;
    if (runs_alone) chosen.reset();
  }
  return plans;
}

std::string at_dims(const Testbed& testbed, const Case& test_case) {
  const std::string dims = describe_dims(testbed.job(), testbed.variant(test_case), test_case.dims);
  return dims.empty() ? "" : " (at " + dims + ")";
}

}  // namespace warpcheck
