// The engine's retries, sampling and hand-over, on fake back ends.
#include <gmock/gmock.h>

#include "core/case/names.h"
#include "worker/engine/testing/fake_testbed.h"

namespace warpcheck {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::UnorderedElementsAre;
using enum BackendId;

// "wrong-value of y, n=3", for each finding.
std::vector<std::string> summaries(const JobResult& result) {
  std::vector<std::string> texts;
  texts.reserve(result.findings.size());
  for (const Finding& finding : result.findings)
    texts.push_back(finding.cause + ", n=" + std::to_string(finding.witness.dims[0].value));
  return texts;
}

class AnyBackend : public testing::TestWithParam<BackendId> {};

INSTANTIATE_TEST_SUITE_P(Fake, AnyBackend, testing::Values(kSim, kGpu),
                         [](const auto& info) { return std::string(name_of(info.param)); });

TEST_P(AnyBackend, RunsTheSameCasesOnAnyNumberOfThreads) {
  const JobResult one = FakeJob().check({GetParam()}, {.cases = 400, .threads = 1});
  EXPECT_EQ(one.status, Status::kPass) << one.message;
  EXPECT_EQ(one.cases, 400);
  EXPECT_EQ(FakeJob().check({GetParam()}, {.cases = 400, .threads = 7}).coverage, one.coverage);
}

TEST_P(AnyBackend, BlamesALostExecutorOnItsOwnCaseAndRunsTheRestOfTheBatchAgain) {
  const JobResult result = FakeJob({"die 40 60"}).check({GetParam()});
  EXPECT_THAT(summaries(result), ElementsAre("crash, n=40"));
  EXPECT_EQ(result.cases + result.coverage.skipped_cases, 400);
  for (const ShapeTried& shape : result.coverage.shapes)
    EXPECT_EQ(shape.failed, shape.dims[0] >= 40 && shape.dims[0] <= 60) << shape.dims[0];
}

TEST_P(AnyBackend, KeepsFaultsInDifferentTensorsApart) {
  const JobResult result = FakeJob({"race 20 24 always 7", "wrong-z 25 30"}).check({GetParam()});
  EXPECT_THAT(summaries(result),
              UnorderedElementsAre(GetParam() == kSim ? "race at k.cu:7, n=20" : "wrong-value of y, n=20",
                                   "wrong-value of z, n=25"));
}

TEST(ListedSizes, AreTriedThoughDrawnCasesAreStillSmall) {
  FakeJob job({"wrong-y 2000 2000"}, "{ values = [3, 2000, 5000] }");
  EXPECT_THAT(summaries(job.check({kSim}, {.cases = 20})), ElementsAre("wrong-value of y, n=2000"));
}

TEST(KeptCases, ComeFirstAndThoseThatNoLongerFitArePassedOver) {
  FakeJob found({"wrong-y 77 77"}, "77");
  const Witness kept = found.check({kSim}).findings.at(0).witness;
  FakeJob job({"wrong-y 77 77"});
  EXPECT_EQ(job.check({kSim}, {.cases = 2}).status, Status::kPass);
  job.context.kept_cases = {{.dims = {{"other", 1}}}, kept};
  EXPECT_THAT(summaries(job.check({kSim}, {.cases = 2})), ElementsAre("wrong-value of y, n=77"));
}

TEST(KeptCases, IncludeAFailureThatTheSearchWasStoppedAt) {
  FakeJob job({"wrong-y 50 300"});
  std::stop_source stop;
  std::vector<int64_t> kept;
  job.context.stop = stop.get_token();
  job.context.on_finding = [&](const Finding& /*finding*/) { stop.request_stop(); };
  job.context.on_kept = [&](BackendId /*backend*/, const Witness& each) { kept.push_back(each.dims[0].value); };
  job.check({kSim});
  EXPECT_THAT(kept, Contains(testing::Ge(50)));
}

TEST(Retries, ATrapAmongOverlappingCallsIsTracedToItsCase) {
  const JobResult result = FakeJob({"stray-x 100 110"}).check({kGpu}, {.cases = 400, .threads = 6});
  EXPECT_THAT(summaries(result), ElementsAre("out-of-bounds, n=100"));
  for (const ShapeTried& shape : result.coverage.shapes)
    EXPECT_EQ(shape.failed, shape.dims[0] >= 100 && shape.dims[0] <= 110) << shape.dims[0];
}

TEST(Retries, AHangIsOneFindingThatNeedsNothing) {
  const JobResult result = FakeJob({"hang 3 300"}).check({kGpu}, {.cases = 400, .fail_fast = true});
  ASSERT_THAT(summaries(result), ElementsAre("hang, n=3"));
  EXPECT_THAT(result.findings[0].conditions, IsEmpty());
}

TEST(Sampling, AHugeCaseIsJudgedInSamples) {
  const JobResult result = FakeJob({}, "1..5000000000").check({kGpu}, {.cases = 100});
  EXPECT_EQ(result.status, Status::kPass) << result.message;
  EXPECT_GT(result.coverage.dims[0].value.high, int64_t{1} << 32);
  EXPECT_THAT(result.coverage.features, Contains(Named<int64_t>{"huge", 2}));
}

TEST(Sampling, ASecondSampleIsTakenWhereTheScanFoundPoison) {
  const JobResult result = FakeJob({"hole 2147483648 5000000000"}, "1..5000000000")
                               .check({kGpu}, {.cases = 100, .fail_fast = true, .shrinks = false});
  ASSERT_EQ(result.findings.size(), 1) << result.message;
  EXPECT_EQ(result.findings[0].tensor, "y");
}

TEST(Sampling, AHugeCaseThatNeverEndsIsAHangIfASmallerOneIsQuick) {
  const JobResult result = FakeJob({"hang 2147483648 5000000000"}, "1..5000000000")
                               .check({kGpu}, {.cases = 100, .fail_fast = true, .shrinks = false});
  ASSERT_EQ(result.findings.size(), 1) << result.message;
  EXPECT_EQ(result.findings[0].kind, FindingKind::kHang);
}

TEST(Overdue, ALoopThatIsOnlyLongIsNoHang) {
  for (const char* loop : {"long-in-x 1 300", "long-in-n 1 300"}) {
    for (const BackendId backend : {kSim, kGpu}) {
      const JobResult result = FakeJob({loop}).check({backend});
      EXPECT_THAT(summaries(result), IsEmpty()) << loop;
      EXPECT_THAT(result.notes, Contains(HasSubstr("it ran past the time limit"))) << loop;
    }
  }
}

TEST(Overdue, ATimeThatJumpsIsAHang) {
  EXPECT_THAT(summaries(FakeJob({"spin 200 300"}).check({kSim})), ElementsAre("hang, n=200"));
  EXPECT_THAT(summaries(FakeJob({"spin 1 300 large-values"}).check({kSim})), ElementsAre("hang, n=1"));
}

TEST(HonestPass, StatesTheRangesThatWereJudged) {
  const JobResult result = FakeJob({"refuse 101 300"}).check({kSim}, {.cases = 1000});
  EXPECT_EQ(result.status, Status::kPass) << result.message;
  int64_t highest = 0;
  for (const ShapeTried& shape : result.coverage.shapes) highest = std::max(highest, shape.dims[0]);
  EXPECT_LE(highest, 100);
  EXPECT_EQ(result.coverage.dims.at(0).value, (Span{1, highest}));
  EXPECT_THAT(result.notes,
              Contains(HasSubstr("n was tried from 1 to 300, but judged only from 1 to " + std::to_string(highest))));
  EXPECT_THAT(result.coverage.ranges, ElementsAre(Named<std::string>{"x", "1..100"}));
}

TEST(HonestPass, SaysWhyTheTopOfARangeWasNotJudged) {
  const auto notes = [](const FakeJob& fake, int64_t cases) { return fake.check({kSim}, {.cases = cases}).notes; };
  EXPECT_THAT(notes(FakeJob(), 3), Contains("the search ended before it tried n = 300"));
  EXPECT_THAT(notes(FakeJob(), 1000), Not(Contains(HasSubstr("tried"))));
  EXPECT_THAT(notes(FakeJob({"refuse 4 4"}, "1..4"), 60), Contains("n was tried up to 4, but judged only up to 3"));
}

TEST(HonestPass, IsNoPassIfNearlyAllWasRefused) {
  const JobResult result = FakeJob({"refuse 9 300"}).check({kSim}, {.cases = 1000});
  EXPECT_EQ(result.status, Status::kInconclusive);
  EXPECT_THAT(result.message, HasSubstr("judged only from 1 to 8: the launcher skipped the other cases"));
}

TEST(HonestPass, AnOrdinaryPreconditionCostsFewCases) {
  for (const char* precondition : {"refuse 1 300 tail", "refuse 1 300 misaligned"}) {
    const JobResult result = FakeJob({precondition}).check({kSim}, {.cases = 3000});
    EXPECT_EQ(result.status, Status::kPass) << result.message;
    EXPECT_GT(result.cases, 2100) << precondition;
  }
}

// Of 3 cases, the first back end gets none.
TEST(HandOver, TheBackEndWithCheckersExplainsWhatTheOtherFound) {
  const JobResult result = FakeJob({"race 1 300 always 7"}).check({kSim, kGpu}, {.cases = 3});
  ASSERT_THAT(summaries(result), ElementsAre("race at k.cu:7, n=1"));
  EXPECT_EQ(result.findings[0].backend, kSim);
  EXPECT_THAT(result.notes, Contains(HasSubstr("explained a failure that the GPU showed first")));
}

TEST(HandOver, AFailureThatTheCheckersDoNotSeeStaysWhereItWasFound) {
  const JobResult result = FakeJob({"wrong-y 1 300"}).check({kSim, kGpu}, {.cases = 3});
  ASSERT_THAT(summaries(result), ElementsAre("wrong-value of y, n=1"));
  EXPECT_EQ(result.findings[0].backend, kGpu);
}

TEST(HandOver, ARaceInOneOutputDoesNotExplainAWrongValueInAnother) {
  // The second fault undoes the race's effect on y, so that the back end without checkers sees only z go wrong.
  const JobResult result = FakeJob({"race 1 300 always 7", "wrong-y 1 300", "wrong-z 1 300"}).check({kSim, kGpu});
  EXPECT_THAT(summaries(result), ElementsAre("race at k.cu:7, n=1", "wrong-value of z, n=1"));
}

}  // namespace
}  // namespace warpcheck
