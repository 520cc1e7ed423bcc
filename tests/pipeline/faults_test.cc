// The engine against each way that a kernel can go wrong, on both back ends.
#include <gmock/gmock.h>

#include <cstdlib>

#include "core/base/files.h"
#include "core/case/names.h"
#include "tests/needs.h"
#include "tests/pipeline/context.h"
#include "tests/pipeline/modes.h"

namespace warpcheck {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

const std::filesystem::path kFolder = WARPCHECK_SOURCE_DIR "/tests/pipeline";

Job job_in_mode(const std::string& mode) { return warpcheck::job_in_mode("faults", mode); }

class Faults : public testing::TestWithParam<BackendId> {
 protected:
  void SetUp() override {
    if (on_gpu()) NEED("gpu");
  }

  static bool on_gpu() { return GetParam() == BackendId::kGpu; }

  JobResult check(const std::string& mode, bool fail_fast = true, int threads = 2) const {
    return check_job(job_in_mode(mode),
                     {.backend = GetParam(), .cases = fail_fast ? 300 : 90, .fail_fast = fail_fast, .threads = threads},
                     context);
  }

  Finding expect_finding(const std::string& mode, FindingKind kind, int64_t n, const std::string& words) const {
    const JobResult result = check(mode);
    EXPECT_EQ(result.status, Status::kFail) << mode << ": " << result.message;
    if (result.findings.empty()) return {};
    const Finding& finding = result.findings[0];
    EXPECT_EQ(name_of(finding.kind), name_of(kind)) << mode << ": " << finding.message;
    EXPECT_EQ(finding.witness.dims[1].value, n) << mode;
    EXPECT_THAT(finding.message, HasSubstr(words)) << mode;
    return finding;
  }

  EngineContext context = test_context(on_gpu());
};

TEST_P(Faults, ACorrectKernelPassesTheSameCasesOnAnyNumberOfThreads) {
  const JobResult one = check("kCorrect", true, 1);
  EXPECT_EQ(one.status, Status::kPass) << one.message;
  EXPECT_EQ(one.cases, 300);
  EXPECT_EQ(one.coverage.dims[1].value, (Span{1, 300}));
  EXPECT_EQ(one.coverage, check("kCorrect", true, 5).coverage);
}

TEST_P(Faults, TheWitnessIsTheSameOnAnyNumberOfThreadsAndReplaysUntilFixed) {
  const Finding finding = expect_finding("kDropsTail", FindingKind::kUnwrittenOutput, 5, "y[4]");
  EXPECT_THAT(finding.conditions, IsEmpty());
  EXPECT_THAT(finding.inputs, ElementsAre(Named<std::string>{"x", "[0, 0, 0, 0, 0]"}));
  EXPECT_THAT(check("kDropsTail", true, 5).findings, ElementsAre(finding));

  EXPECT_EQ(replay_finding(job_in_mode("kDropsTail"), finding, GetParam(), context).status, Status::kFail);
  EXPECT_EQ(replay_finding(job_in_mode("kDropsTail"), finding, BackendId::kSim, context).status, Status::kFail);
  Finding fixed = finding;
  fixed.witness.dims[0].value = 0;
  EXPECT_EQ(replay_finding(job_in_mode("kCorrect"), fixed, GetParam(), context).status, Status::kPass);
}

TEST_P(Faults, StrayAccessesAreOutOfBounds) {
  EXPECT_THAT(expect_finding("kWritesPastEnd", FindingKind::kOutOfBounds, 1, "past the end").conditions, IsEmpty());
  expect_finding("kOverrunsScratch", FindingKind::kOutOfBounds, 3, "scratch");
  const Finding read = expect_finding("kReadsPastEnd", FindingKind::kOutOfBounds, 1, "");
  if (on_gpu()) {
    EXPECT_THAT(read.conditions, ElementsAre("unmapped memory just after x"));
  } else {
    EXPECT_THAT(read.source_line, HasSubstr("mode == kReadsPastEnd"));
  }
}

TEST_P(Faults, PoisonAndUnchangedInputsAreChecked) {
  expect_finding("kModifiesInput", FindingKind::kInputModified, 3, "x[2] is an input, but changed from 0 to 7");
  const FindingKind kind = on_gpu() ? FindingKind::kWrongValue : FindingKind::kUninitializedRead;
  expect_finding("kReadsUnwrittenShared", kind, 3, "y[2]");
  expect_finding("kNeedsZeroedScratch", kind, 1, "y[0]");
}

TEST_P(Faults, OnlyTheConditionThatMattersIsKept) {
  const Finding finding = expect_finding("kWrongInPlace", FindingKind::kWrongValue, 1, "y[0] is 1, expected 2");
  EXPECT_THAT(finding.conditions, ElementsAre("y in the same memory as x"));
}

TEST_P(Faults, TrapsAndHostCrashesAreFindings) {
  expect_finding("kAssertsOnDevice", FindingKind::kCrash, 3, "i != 2");
  expect_finding("kHostReadsDeviceMemory", FindingKind::kCrash, 3, "SIGSEGV");
  expect_finding("kHostExits", FindingKind::kCrash, 3, "exit code 4: giving up");
  expect_finding("kHostThrows", FindingKind::kCrash, 3, "too long");
  expect_finding("kBlockTooLarge", FindingKind::kLaunchError, 3, "2048");
}

TEST_P(Faults, ALauncherThatGivesUpOnACudaErrorHasItsReasonTold) {
  const std::string error = on_gpu() ? "the last CUDA error: cudaErrorInvalid" : "2048";
  EXPECT_THAT(expect_finding("kExitsOnError", FindingKind::kCrash, 3, error).message,
              HasSubstr("it failed\n  in launch\n"));
  expect_finding("kAbortsOnError", FindingKind::kCrash, 3, error);
}

TEST_P(Faults, AnEndlessKernelIsAHang) { expect_finding("kSpinsForever", FindingKind::kHang, 3, ""); }

TEST_P(Faults, TheSearchGoesOnAndKeepsOneWitnessForEachCause) {
  const JobResult result = check("kTwoFaults", false);
  ASSERT_EQ(result.findings.size(), 2);
  EXPECT_EQ(result.findings[0].witness.dims[1].value, 3);
  EXPECT_EQ(result.findings[1].witness.dims[1].value, 40);
  EXPECT_EQ(result.cases, 90);
  // In place, the dropped tail is a wrong value and not an unwritten one.
  EXPECT_EQ(check("kDropsTail", false).findings.size(), 1);
}

TEST_P(Faults, StateLeftByAnEarlierCallShowsInRepeats) {
  const Finding finding = expect_finding("kWrongAfterFirstCall", FindingKind::kWrongValue, 1, "y[0]");
  EXPECT_EQ(finding.failures, finding.runs - 1);
  EXPECT_EQ(replay_finding(job_in_mode("kWrongAfterFirstCall"), finding, GetParam(), context).status, Status::kFail);
}

TEST_P(Faults, AFailureThatNeverRepeatsIsNeitherAFindingNorAPass) {
  const TemporaryFolder folder;
  write_file(folder.path() / "once", "");
  setenv("FAULTS_FILE", (folder.path() / "once").c_str(), 1);
  const JobResult result = check("kWrongOnce");
  EXPECT_EQ(result.status, Status::kInconclusive);
  EXPECT_THAT(result.message, HasSubstr("not when it was run again"));
}

TEST_P(Faults, AnUndefinedFunctionIsNamedOnceItIsReached) {
  const JobResult result = check("kCallsUndefined");
  EXPECT_EQ(result.status, Status::kInvalid);
  EXPECT_THAT(result.message, HasSubstr("defined_nowhere() is used but defined nowhere"));
}

TEST_P(Faults, AConfinedJobRunsButSeesOnlyItsOwnFiles) {
  NEED("landlock");
  EXPECT_EQ(check("kReadsAFile").status, Status::kFail);
  context.confine = true;
  context.readable = {kFolder};
  const JobResult confined = check("kReadsAFile");
  EXPECT_EQ(confined.status, Status::kPass) << confined.message;
  expect_finding("kHostReadsDeviceMemory", FindingKind::kCrash, 3, "SIGSEGV");
}

TEST_P(Faults, AFindingCarriesItsEvidence) {
  const JobResult result = check("kDropsTail", false);
  ASSERT_EQ(result.findings.size(), 1);
  const Finding& finding = result.findings[0];
  EXPECT_EQ(finding.errors.tensor, "y");
  EXPECT_THAT(finding.errors.ratios, ElementsAre(0, 0, 0, 0, testing::Gt(1)));
  ASSERT_GT(finding.shrink_path.size(), 1);
  EXPECT_EQ(finding.shrink_path.front().change, "");
  EXPECT_EQ(finding.shrink_path.back().dims[1], 5);
  EXPECT_THAT(result.coverage.shapes, testing::Contains(ShapeTried{finding.shrink_path.front().dims, true}));
  for (const ShapeTried& shape : result.coverage.shapes) EXPECT_TRUE(!shape.failed || shape.dims[1] % 4 != 0);
  EXPECT_THAT(result.coverage.shapes, testing::SizeIs(90));
}

TEST_P(Faults, AKnownWitnessRunsFirstAndIsFoundAgainAcceptedOrFixed) {
  Finding known = check("kDropsTail").findings.at(0);
  known.id = "c0ffee";
  context.known = {known};
  const JobResult again = check("kDropsTail");
  EXPECT_EQ(again.cases, 1);
  EXPECT_THAT(again.findings, ElementsAre(known));

  context.known[0].accepted = "callers pad to 4";
  const JobResult accepted = check("kDropsTail");
  EXPECT_EQ(accepted.status, Status::kPass) << testing::PrintToString(accepted.notes);
  EXPECT_THAT(accepted.findings, testing::ElementsAreArray(context.known));
  EXPECT_GE(accepted.cases, 300);

  const JobResult misfit = check("kCorrect");
  EXPECT_THAT(misfit.fixed, IsEmpty());
  EXPECT_THAT(misfit.notes, ElementsAre(HasSubstr("witness c0ffee was not run: the witness no longer fits")));
  context.known[0].witness.dims[0].value = 0;
  EXPECT_THAT(check("kCorrect").fixed, ElementsAre("c0ffee"));
}

TEST_P(Faults, WithoutAReferenceMemoryIsStillCheckedButNothingPasses) {
  const auto check_without_reference = [&](const std::string& mode) {
    Job job = job_in_mode(mode);
    job.reference = {};
    return check_job(job, {.backend = GetParam(), .cases = 20}, context);
  };
  EXPECT_EQ(check_without_reference("kWritesPastEnd").status, Status::kFail);
  const JobResult clean = check_without_reference("kCorrect");
  EXPECT_EQ(clean.status, Status::kInconclusive);
  EXPECT_THAT(clean.message, HasSubstr("values were not judged"));
}

TEST_P(Faults, AStoppedSearchIsNoPass) {
  const std::stop_source stop;
  context.stop = stop.get_token();
  context.on_progress = [&](const Progress& progress) {
    if (progress.cases > 0) stop.request_stop();
  };
  EXPECT_EQ(check_job(job_in_mode("kCorrect"), {.backend = GetParam(), .seconds = 500}, context).status,
            Status::kInconclusive);
}

INSTANTIATE_TEST_SUITE_P(On, Faults, testing::ValuesIn(every_backend()),
                         [](const auto& info) { return std::string(name_of(info.param)); });

TEST(BothBackEnds, ShareTheBudgetAndTheirFindings) {
  const EngineContext context = test_context(true);
  NEED("gpu");
  ASSERT_TRUE(context.gpu);
  const JobResult result = check_job(job_in_mode("kWritesPastEnd"), {.cases = 20}, context);
  EXPECT_THAT(result.backends, ElementsAre(BackendId::kSim, BackendId::kGpu));
  EXPECT_EQ(result.cases, 20);
  ASSERT_EQ(result.findings.size(), 1);
  EXPECT_THAT(result.findings[0].source_line, HasSubstr("kWritesPastEnd"));
}

}  // namespace
}  // namespace warpcheck
