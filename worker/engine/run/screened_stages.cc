// The stages of a screened batch that differ from those of any other.
#include <algorithm>
#include <cstring>
#include <map>

#include "core/case/image.h"
#include "core/case/sampling.h"
#include "worker/backends/executor/screening.h"
#include "worker/backends/gpu/driver/drawing_plan.h"
#include "worker/engine/run/frames.h"
#include "worker/engine/run/stages.h"

namespace warpcheck {
namespace {

using executor::Screened;
using executor::ScreenedCase;
using executor::Screening;

// An audit takes about this share of a case's tuples, in ranges that are no longer than the second number.
constexpr int64_t kTuplesForEachAudited = 256;
constexpr int64_t kLongestAuditedRange = 64;

// Writes the image of a buffer, or how the GPU is to draw it.
void write_buffer(BatchRun& batch, size_t i, const Job& job, int buffer, int threads, ScreenedCase& screened) {
  const Case& test_case = batch.case_at(i);
  const Variant& variant = batch.testbed().variant(test_case);
  const Layout& layout = batch.layout(i);
  const std::vector<int> tensors = tensors_drawn_into(job, layout, buffer);
  executor::ScreenedBuffer& about = screened.buffers[buffer];
  about.output = footprint_of_output(job, layout, buffer);
  about.is_drawn = !job.reference.prepare && std::ranges::all_of(tensors, [&](int tensor) {
    return gpu::can_be_drawn(job.tensors[tensor], layout.tensors[tensor], test_case.tensors[tensor].fill);
  });
  if (!about.is_drawn) {
    write_whole_image(job, variant, test_case, layout, buffer, batch.before(i) + layout.buffers[buffer].image_at,
                      threads);
    return;
  }
  const int owner = layout.buffers[buffer].owner;
  const ElementType type = layout.tensors[owner].type;
  for (size_t at = 0; at < about.poison.size(); at += size_of(type))
    store_element(type, poison_of(job, owner, test_case.poison, type), &about.poison[at]);
  const std::vector<int64_t> symbols = symbol_values(variant, test_case.dims);
  for (const int tensor : tensors) {
    const TensorLayout& placed = layout.tensors[tensor];
    if (placed.shape.count == 0) continue;
    screened.drawn[screened.drawn_count++] = gpu::drawn_tensor(
        job.tensors[tensor], placed, test_case.tensors[tensor].fill,
        Domain::of(placed.type, job.tensors[tensor].range, symbols), batch.plan().entries[i].images_at);
  }
}

// The suspects, and in an audit some ranges from all over the case.
void choose_ranges(const BatchEntry& entry, ScreenedCase& screened) {
  const int64_t tuples = entry.screen.tuples;
  const int64_t length =
      std::clamp<int64_t>(tuples / kTuplesForEachAudited / executor::kMostAuditedRanges, 1, kLongestAuditedRange);
  std::vector<double> places = places_to_sample(entry.layout);
  places.resize(screened.is_audited ? executor::kMostAuditedRanges : 0);
  std::vector<Tuples> ranges = ranges_around(places, length, tuples);
  for (const int64_t suspect : screened.suspects) {
    if (suspect >= 0 && suspect < tuples) ranges.push_back({suspect, suspect + 1});
  }
  screened.range_count = 0;
  for (const auto [first, last] : joined(std::move(ranges))) screened.ranges[screened.range_count++] = {first, last};
}

}  // namespace

void write_screened(BatchRun& batch, const Job& ranges, int threads) {
  Screening& screening = Screening::of(batch.memory());
  screening.failure.set("");
  screening.read_back = batch.screens().read_back();
  std::map<const std::string*, int64_t> modules;
  int64_t module_bytes = 0;
  for (size_t i = 0; i < batch.size(); ++i) {
    const ScreenChoice& choice = batch.plan().entries[i].screen;
    if (modules.try_emplace(choice.module, module_bytes).second) {
      std::memcpy(screening.modules() + module_bytes, choice.module->data(), choice.module->size());
      module_bytes += (std::ssize(*choice.module) / kAllocationAlign + 1) * kAllocationAlign;
    }
    ScreenedCase& screened = screening.cases[i];
    screened.module_at = modules[choice.module];
    screened.tuples = choice.tuples;
    screened.is_audited = choice.is_audited;
    screened.end = Screened::kReferred;
    screened.drawn_count = screened.range_count = 0;
    for (int buffer = 0; buffer < std::ssize(batch.layout(i).buffers); ++buffer)
      write_buffer(batch, i, ranges, buffer, threads, screened);
  }
}

void judge_screened(BatchRun& batch) {
  Screening& screening = Screening::of(batch.memory());
  std::map<size_t, oracle::Verdict> sampled;
  for (size_t i = 0; i < batch.size(); ++i) {
    if (!batch.is_open(i) || screening.cases[i].end == Screened::kReferred) continue;
    if (screening.cases[i].end == Screened::kPassed) {
      batch.close(i, conclude(batch, i, [](const Outcome& /*outcome*/) { return std::nullopt; }));
    } else {
      sampled[i] = batch.memory().cases[i].verdict;
      choose_ranges(batch.plan().entries[i], screening.cases[i]);
    }
  }
  batch.perform(executor::Task::kJudge);

  bool has_more = false;
  for (const auto& [i, verdict] : sampled) {
    if (!batch.is_open(i)) continue;
    ScreenedCase& screened = screening.cases[i];
    if (batch.memory().cases[i].verdict.kind != oracle::VerdictKind::kAgrees) {
      if (std::ranges::min(screened.suspects) == oracle::kNoSuspect)
        batch.screens().give_up("the GPU passed a case that the host failed");
    } else if (screened.end == Screened::kAccused) {
      // The screen is a little stricter than the host.
      screened.end = Screened::kReferred;
      screened.range_count = 0;
      has_more = true;
    }
  }
  if (has_more) batch.perform(executor::Task::kJudge);
  for (const auto& [i, verdict] : sampled) {
    oracle::Verdict& of_host = batch.memory().cases[i].verdict;
    if (screening.cases[i].end == Screened::kToSample && of_host.kind == oracle::VerdictKind::kAgrees)
      of_host = verdict;
  }
}

}  // namespace warpcheck
