// The cases with which a Search tests `graph`, `batch_invariant` and `devices`.
#include "generators/sharp_fills.h"
#include "worker/engine/search/search.h"

namespace warpcheck {
namespace {

constexpr int64_t kMostCases = 1 << 20;
// Each needs a process of its own.
constexpr int64_t kMostWithCallBetween = 24;
constexpr int64_t kMostOnOtherDevice = 256;
constexpr int kDoublingsOfCallBetween = 8;

// Shares of the budget.
constexpr double kBatchShare = 0.25;
constexpr double kShareOfOthers = 0.1;

}  // namespace

void Search::try_serving() {
  const Job& job = testbed_.job();
  // Every case is compared with other batches. With these values, a difference is far more likely to show.
  if (job.batch_dim) {
    try_served(kMostCases, kBatchShare, [&](Case& test_case, int64_t number) {
      test_case = with_cancelling_values(*space_, std::move(test_case), random_of_case(options_.seed, number).next());
    });
  }
  if (job.devices > 1 && testbed_.traits().has_two_devices) {
    try_served(kMostOnOtherDevice, kShareOfOthers, [&](Case& test_case, int64_t number) {
      const int device = number % 4 != 3 && !job.setup ? 1 : 0;
      test_case.serving = {.tensors_device = device, .current_device = 1 - device};
    });
  }
  if (!job.graph) return;
  try_served(kMostCases, kShareOfOthers,
             [](Case& test_case, int64_t /*number*/) { test_case.serving.is_replayed = true; });
  try_served(kMostWithCallBetween, 2 * kShareOfOthers, [&](Case& test_case, int64_t number) {
    // Mostly larger, so that a workspace must grow.
    const Room room{.elements = testbed_.traits().sizes.usual << number % kDoublingsOfCallBetween,
                    .fill = number % 4 != 3};
    test_case.serving.is_replayed = true;
    test_case.earlier = {
        unprovoked(space_->cases(room, test_case.variant)(random_of_case(options_.seed + 4, number)).value())};
  });
}

// However short the budget, there is one such case.
void Search::try_served(int64_t most, double share, const std::function<void(Case&, int64_t)>& change) {
  const SizeBudget sizes{.usual = testbed_.traits().sizes.usual, .largest = 4 * testbed_.traits().sizes.usual};
  const auto case_at = [&](int64_t i) {
    // Past the smallest, which seldom have two of anything.
    constexpr int64_t kFirstNumber = 64;
    const int64_t number = index_in_shard(kFirstNumber + i, options_.shard, options_.shards);
    Case test_case = unprovoked(space_->numbered_case(options_.seed + 3, number, sizes));
    change(test_case, number);
    return test_case;
  };
  run_stage({.count = 1, .case_at = case_at});
  run_stage({.count = allowance(most, share) - 1,
             .case_at = [&](int64_t i) { return case_at(i + 1); },
             .until = after_share(share),
             .is_usual = true});
}

}  // namespace warpcheck
