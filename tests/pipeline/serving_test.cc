// A job's promises about graphs, batches and devices.
#include <gmock/gmock.h>

#include "core/case/names.h"
#include "tests/needs.h"
#include "tests/pipeline/context.h"
#include "tests/pipeline/modes.h"
#include "worker/engine/search/tally.h"

namespace warpcheck {
namespace {

using testing::Contains;
using testing::Field;
using testing::HasSubstr;

constexpr const char* kGraph = "graph = true\n";
constexpr const char* kBatch = "batch_invariant = 'rows'\n";
constexpr const char* kDevices = "devices = 2\n";

Job job_for(const std::string& mode, const std::string& keys, const std::vector<std::string>& overrides = {}) {
  return job_in_mode("serving", mode, overrides, keys);
}

JobResult check(const Job& job, BackendId backend = BackendId::kSim) {
  return check_job(job, {.backend = backend, .cases = 200, .fail_fast = true, .threads = 2},
                   test_context(backend == BackendId::kGpu));
}

// The mode must pass without the promise, and its witness must replay.
Finding expect_broken_promise(const std::string& mode, const std::string& key, FindingKind kind,
                              BackendId backend = BackendId::kSim) {
  EXPECT_EQ(check(job_for(mode, ""), backend).status, Status::kPass);
  const Job job = job_for(mode, key);
  const JobResult result = check(job, backend);
  EXPECT_EQ(result.status, Status::kFail) << result.message;
  if (result.findings.empty()) return {};
  const Finding& finding = result.findings[0];
  EXPECT_EQ(name_of(finding.kind), name_of(kind)) << finding.message;
  EXPECT_EQ(replay_finding(job, finding, backend, test_context(backend == BackendId::kGpu)).status, Status::kFail);
  return finding;
}

TEST(Serving, ACorrectLauncherKeepsAllThreePromises) {
  const JobResult result = check(job_for("kCorrect", std::string(kGraph) + kBatch + kDevices));
  EXPECT_EQ(result.status, Status::kPass) << (result.findings.empty() ? result.message : result.findings[0].message);
  for (const std::string_view feature : {kReplayedFeature, kSplitBatchFeature, kOtherDeviceFeature})
    EXPECT_THAT(result.coverage.features, Contains(Field(&Named<int64_t>::name, std::string(feature))));
}

TEST(Serving, ACallThatWaitsCannotBeCaptured) {
  EXPECT_THAT(expect_broken_promise("kSynchronizes", kGraph, FindingKind::kLaunchError).message, HasSubstr("captur"));
}

TEST(Serving, AReplayKeepsWhatTheHostPassedAtTheCapture) {
  const Finding finding = expect_broken_promise("kCountsCallsOnTheHost", kGraph, FindingKind::kWrongValue);
  EXPECT_THAT(finding.conditions, testing::ElementsAre(HasSubstr("graph")));
}

TEST(Serving, ALargerCallFreesTheWorkspaceOfAGraph) {
  EXPECT_THAT(expect_broken_promise("kFreesItsWorkspace", kGraph, FindingKind::kOutOfBounds).message,
              HasSubstr("freed"));
}

TEST(Serving, TheOrderOfASumMayNotDependOnTheBatch) {
  const Finding finding = expect_broken_promise("kSplitsSmallBatches", kBatch, FindingKind::kBatchDependent);
  ASSERT_FALSE(finding.witness.dims.empty());
  EXPECT_EQ(finding.witness.dims[1].value, 3);
}

TEST(Serving, ANanMayNotReachAnotherItem) {
  EXPECT_THAT(expect_broken_promise("kMasksByMultiplying", kBatch, FindingKind::kBatchDependent).message,
              HasSubstr("NaN"));
}

TEST(Serving, AKernelMustRunWhereItsTensorsAre) {
  EXPECT_THAT(expect_broken_promise("kIgnoresTheDevice", kDevices, FindingKind::kWrongDevice).message,
              HasSubstr("device 1"));
}

TEST(Serving, ACallMayLeaveItsTensorsDeviceCurrent) {
  EXPECT_EQ(check(job_for("kLeavesTheDevice", kDevices)).status, Status::kPass);
}

TEST(Serving, APromiseThatNoCaseCouldTestIsNoPass) {
  const JobResult result = check(job_for("kCorrect", kBatch, {"rows=1"}));
  EXPECT_EQ(result.status, Status::kInconclusive);
  EXPECT_THAT(result.message, HasSubstr("`batch_invariant` was not tested"));
}

TEST(Serving, AGpuAloneComparesBatchesButHasNoSecondDevice) {
  NEED("gpu");
  EXPECT_EQ(check(job_for("kCorrect", kBatch), BackendId::kGpu).status, Status::kPass);
  EXPECT_EQ(check(job_for("kSplitsSmallBatches", kBatch), BackendId::kGpu).status, Status::kFail);
  EXPECT_THAT(check(job_for("kCorrect", kDevices), BackendId::kGpu).message, HasSubstr("`devices` was not tested"));
}

TEST(Serving, AGpuReplaysACorrectLauncher) {
  NEED("gpu");
  const JobResult result = check(job_for("kCorrect", kGraph), BackendId::kGpu);
  EXPECT_EQ(result.status, Status::kPass) << (result.findings.empty() ? result.message : result.findings[0].message);
  EXPECT_THAT(result.coverage.features, Contains(Field(&Named<int64_t>::name, std::string(kReplayedFeature))));
}

TEST(Serving, AGpuFindsWhatCannotBeCapturedOrReplayed) {
  NEED("gpu");
  EXPECT_THAT(expect_broken_promise("kSynchronizes", kGraph, FindingKind::kLaunchError, BackendId::kGpu).message,
              HasSubstr("cannot be captured"));
  EXPECT_THAT(
      expect_broken_promise("kCountsCallsOnTheHost", kGraph, FindingKind::kWrongValue, BackendId::kGpu).conditions,
      Contains(HasSubstr("graph")));
}

}  // namespace
}  // namespace warpcheck
