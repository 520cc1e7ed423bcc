// Runs a job's reference. Its first argument is the traits to assume of code that has no PTX, as a number. Then come,
// for each variant: the reference's library, the module for `host_call` or an empty word, and the kernel's PTX.
#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "core/base/files.h"
#include "worker/backends/executor/kernel_module.h"
#include "worker/backends/executor/screening.h"
#include "worker/backends/executor/serve.h"
#include "worker/backends/reference/paged_images.h"
#include "worker/backends/reference/parts.h"
#include "worker/compile/kernel_traits.h"

namespace warpcheck::executor {
namespace {

class ReferenceExecutor {
 public:
  explicit ReferenceExecutor(std::vector<std::string> arguments) : arguments_(std::move(arguments)) {}

  Finish operator()(Batch& batch, Task task) {
    for_each_selected(batch, [&](CaseFrame& frame) {
      if (task == Task::kExpect) return call_on_host(batch, frame);
      std::optional<PagedImages> paged;
      if (batch.sample.is_in_use) paged.emplace(batch, task);
      std::array<oracle::TensorData, kMaxNames> tensors;
      for (int i = 0; i < frame.tensor_count; ++i) {
        const TensorFrame& tensor = frame.tensors[i];
        tensors[i] = {paged ? paged->before(tensor) : batch.before() + tensor.at,
                      paged ? paged->after(tensor) : batch.after() + tensor.at, tensor.shape.data(),
                      tensor.strides.data()};
      }
      const std::span<const oracle::TupleRange> sample = sample_of(batch, frame, task);
      const oracle::CaseData data{.dims = frame.dims.data(),
                                  .scalars = frame.scalars.data(),
                                  .tensors = tensors.data(),
                                  .grid = task == Task::kJudge && batch.grid.tensor >= 0 ? &batch.grid : nullptr,
                                  .sample = sample.data(),
                                  .sample_count = static_cast<int>(sample.size()),
                                  .has_all_pages = !paged,
                                  .ignored_tensors = frame.ignored_tensors,
                                  .kernel = code_of(frame).traits,
                                  .is_final = paged && batch.sample.has_final_bytes ? PagedImages::is_final : nullptr};
      frame.verdict = {};
      if (task == Task::kPrepare) {
        oracle::Entry* prepare = entry(frame, Argument::kLibrary, oracle::kPrepareSymbol);
        batch.stage = Stage::kUsers;
        prepare(&data, &frame.verdict);
      } else {
        judge(batch, frame, data);
      }
      batch.stage = Stage::kOurs;
      frame.report.end(Ending::kCompleted);
      return true;
    });
    return finished(Reply::kReady);
  }

 private:
  enum class Argument : uint8_t { kLibrary, kModule, kPtx, kCount };

  // It has no data if the case is judged whole.
  static std::span<const oracle::TupleRange> sample_of(Batch& batch, const CaseFrame& frame, Task task) {
    if (batch.sample.is_in_use) return std::span(batch.sample.ranges).first(batch.sample.range_count);
    if (!batch.is_screened || task != Task::kJudge) return {};
    const ScreenedCase& screened = screened_case(batch, frame);
    if (screened.range_count == 0) return {};
    return std::span(screened.ranges).first(screened.range_count);
  }

  const std::string& argument(const CaseFrame& frame, Argument which) const {
    return arguments_.at(1 + static_cast<int>(Argument::kCount) * frame.variant + static_cast<int>(which));
  }

  oracle::Entry* entry(const CaseFrame& frame, Argument which, const char* symbol) {
    return libraries_.try_emplace({frame.variant, which}, argument(frame, which))
        .first->second.find<oracle::Entry>(symbol);
  }

  oracle::KernelCode& code_of(const CaseFrame& frame) {
    const auto [code, is_new] = codes_.try_emplace(frame.variant);
    if (is_new) {
      code->second = oracle::read_kernel_code(read_file(argument(frame, Argument::kPtx)));
      code->second.traits |= unseen_traits();
    }
    return code->second;
  }

  // Parts can only agree. Whatever else is to be said comes from judging the whole case at once.
  void judge(Batch& batch, CaseFrame& frame, const oracle::CaseData& data) {
    oracle::Entry* judge_case = entry(frame, Argument::kLibrary, oracle::kJudgeSymbol);
    const auto judge_part = [&](int part) {
      oracle::CaseData share = data;
      share.part = part;
      share.parts = batch.parts;
      oracle::Verdict verdict;
      judge_case(&share, &verdict);
      return verdict;
    };
    batch.stage = Stage::kUsers;
    const bool is_split = batch.parts > 1 && data.sample == nullptr;
    if (const auto known = !is_split ? std::nullopt : judge_in_parts(batch.parts, batch.processes, judge_part)) {
      frame.verdict = *known;
    } else {
      judge_case(&data, &frame.verdict);
    }
    place_lost_precision(frame, judge_case, data);
  }

  // The verdict may blame a rounding that the simulator knows not to have run, such as another kernel's. Then the case
  // is diagnosed again without it.
  void place_lost_precision(CaseFrame& frame, oracle::Entry* judge_case, oracle::CaseData data) {
    const Trace& trace = frame.report.trace;
    const auto may_have_run = [&](const SourceLocation& place) {
      return place.line == 0 || trace.lines_loaded.none() || trace.lines_run[Trace::bit(place)];
    };
    oracle::ErrorGrid unused_grid;
    for (oracle::Verdict& verdict = frame.verdict; (verdict.lost_by & data.kernel) != 0;) {
      std::vector<SourceLocation> places = code_of(frame).places[verdict.lost_by];
      std::erase_if(places, std::not_fn(may_have_run));
      if (const auto named = std::ranges::find_if(places, &SourceLocation::line); named != places.end()) {
        frame.report.other_file.set(named->file);
        frame.report.other_line = named->line;
      }
      if (!places.empty() || (verdict.lost_by & unseen_traits()) != 0) return;
      data.kernel &= ~verdict.lost_by;
      unused_grid.tensor = verdict.tensor;
      data.grid = &unused_grid;
      oracle::Verdict again;
      judge_case(&data, &again);
      verdict.lost_by = again.lost_by;
      std::ranges::copy(again.diagnosis, verdict.diagnosis);
    }
  }

  oracle::KernelTraits unseen_traits() const { return std::stoul(arguments_.at(0)); }

  bool call_on_host(Batch& batch, CaseFrame& frame) {
    for (const BufferFrame& buffer : std::span(frame.buffers).first(frame.buffer_count)) {
      std::memcpy(batch.after() + buffer.image_at, batch.before() + buffer.image_at, buffer.image_bytes);
    }
    std::array<void*, kMaxNames> tensors;
    for (int i = 0; i < frame.tensor_count; ++i) tensors[i] = batch.after() + frame.tensors[i].at;
    const auto no_scratch = [](const ScratchRequest& /*request*/) -> void* {
      throw std::logic_error("`scratch` is device memory");
    };
    batch.stage = Stage::kUsers;
    modules_.try_emplace(frame.variant, argument(frame, Argument::kModule))
        .first->second.call(frame, tensors, {.scratch = no_scratch});
    batch.stage = Stage::kOurs;
    if (frame.report.ending == Ending::kPending) frame.report.end(Ending::kCompleted);
    return true;
  }

  std::vector<std::string> arguments_;
  std::map<int, oracle::KernelCode> codes_;
  std::map<int, KernelModule> modules_;
  std::map<std::pair<int, Argument>, Library> libraries_;
};

}  // namespace
}  // namespace warpcheck::executor

int main(int argc, char** argv) {
  warpcheck::executor::serve([&] { return warpcheck::executor::ReferenceExecutor({argv + 1, argv + argc}); });
}
