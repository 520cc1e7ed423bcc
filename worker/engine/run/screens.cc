#include "worker/engine/run/screens.h"

#include <algorithm>

#include "core/case/image.h"
#include "core/case/sampling.h"
#include "core/job/reference_reads.h"
#include "oracle/screen_abi.h"

namespace warpcheck {
namespace {

// A GPU's thread takes one tuple, and is much slower than a core.
constexpr int64_t kLeastTuples = 1024;
constexpr int64_t kCasesForEachAudit = 64;
// Enough to find a screen in the cache.
constexpr Seconds kFirstWait{0.25};

// The device can tell stray writes from those to one output of a buffer, and no more.
bool has_outputs_apart(const Job& job, const Layout& layout) {
  std::vector<int> outputs(layout.buffers.size());
  for (size_t i = 0; i < job.tensors.size(); ++i) {
    if (job.tensors[i].role != Role::kIn && ++outputs[layout.tensors[i].buffer] > 1) return false;
  }
  return true;
}

// In smaller cases the host judges some elements that the screen would leave open, and is about as quick.
bool has_size_for_screen(const Layout& layout) {
  bool is_large = false;
  for (const TensorLayout& tensor : layout.tensors) {
    if (std::max(tensor.shape.count, tensor.shape.span) > oracle::kMostScreenedElements) return false;
    is_large |= tensor.shape.count > oracle::kMostConditionedElements;
  }
  return is_large;
}

}  // namespace

Screens::Screens(const Testbed& testbed) : testbed_(testbed) {
  const Job& job = testbed.job();
  for (size_t i = 0; i < job.tensors.size() && testbed.traits().screens; ++i) {
    if (job.tensors[i].role != Role::kIn && may_read_back(job, job.tensors[i])) read_back_ |= uint64_t{1} << i;
  }
}

ScreenChoice Screens::choose(const Case& test_case, const Layout& layout) {
  const Job& job = testbed_.job();
  ++offered_;
  if (!testbed_.traits().screens || !testbed_.reference->has_screen() || job.deterministic ||
      !has_size_for_screen(layout) || !has_outputs_apart(job, layout) || is_tiled(job, test_case, layout)) {
    return {};
  }
  const int64_t tuples = tuples_to_sample(job, testbed_.variant(test_case), test_case, layout);
  if (tuples < kLeastTuples || tuples > oracle::kMostScreenedTuples) return {};
  const Compiled* screen = compiled(test_case.variant);
  if (screen == nullptr) return {};
  const std::scoped_lock lock(mutex_);
  if (const std::string& trouble = is_given_up_ ? reason_ : screen->trouble; !trouble.empty())
    return {.note = "large cases were judged on the host, which is slower than the GPU, since " + trouble};
  return {&screen->module, tuples, chosen_++ % kCasesForEachAudit == 0};
}

void Screens::give_up(const std::string& reason) {
  const std::scoped_lock lock(mutex_);
  if (!is_given_up_.exchange(true)) reason_ = reason;
}

const Screens::Compiled* Screens::compiled(int variant) {
  std::unique_lock lock(mutex_);
  if (!variants_.contains(variant)) {
    variants_[variant] = std::async(std::launch::async, [this, variant]() -> Compiled {
      const std::scoped_lock turn(compiler_);
      try {
        return {.module = testbed_.reference->screen(variant, stop_.get_token())};
      } catch (const Untestable& trouble) {
        return {.trouble = trouble.what()};
      }
    });
  }
  const std::shared_future<Compiled> result = variants_[variant];
  const Clock::time_point deadline = waits_until_.value_or(after(kFirstWait));
  waits_until_ = deadline;
  lock.unlock();
  return result.wait_until(deadline) == std::future_status::ready ? &result.get() : nullptr;
}

}  // namespace warpcheck
