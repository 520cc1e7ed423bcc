#include "client/reproduce/other_calls.h"

#include "core/case/batch_items.h"
#include "core/case/witness.h"
#include "generators/companions.h"

namespace warpcheck {
namespace {

constexpr int64_t kMostListedBytes = 1 << 20;

bool needs_other_batches(const FailingCase& failure) {
  const std::string among_nans = describe(failure.job, {CallPurpose::kAmongNans, 0, failure.layout});
  return failure.finding.kind == FindingKind::kBatchDependent || failure.finding.message.ends_with(among_nans);
}

}  // namespace

std::vector<OtherCall> other_calls_of(const FailingCase& failure) {
  const Job& job = failure.job;
  std::vector<OtherCall> others;
  const auto add = [&](const Companion& companion) {
    FailingCase call = failure;
    call.variant = variants_of(job)[companion.test_case.variant];
    call.test_case = with_explicit_values(job, call.variant, companion.test_case, kMostListedBytes);
    call.layout = lay_out(job, call.variant, call.test_case);
    others.push_back({companion.purpose, std::move(call), companion.first_item});
  };
  const bool is_replayed = failure.test_case.serving.is_replayed;
  if (!is_replayed) {
    for (const Case& earlier : failure.test_case.earlier) add({CallPurpose::kCase, earlier});
  }
  if (is_replayed || needs_other_batches(failure)) {
    for (const Companion& companion : companions_of(job, failure.variant, failure.test_case)) add(companion);
  }
  return others;
}

}  // namespace warpcheck
