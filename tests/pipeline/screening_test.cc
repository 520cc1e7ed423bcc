// Large cases are drawn and judged on the GPU, and the host confirms what goes wrong in them.
#include <gmock/gmock.h>

#include "core/case/names.h"
#include "tests/needs.h"
#include "tests/pipeline/context.h"
#include "tests/pipeline/modes.h"
#include "worker/engine/cuda_testbeds.h"

namespace warpcheck {
namespace {

using testing::Contains;
using testing::HasSubstr;

constexpr int64_t kCases = 40;

class ScreenOnGpu : public testing::Test {
 protected:
  void SetUp() override { NEED("gpu"); }

  // A search does not wait for a screen, so this puts it in the cache first.
  JobResult check(const Job& job) const {
    build_testbeds(job, std::array{BackendId::kGpu}, 2, context_).subject->build_screen(0, {});
    return check_job(job, {.backend = BackendId::kGpu, .cases = kCases, .fail_fast = true, .threads = 2}, context_);
  }

  static Job job_for(const std::string& mode) { return job_in_mode("faults", mode, {"n=100001"}); }

  static Job job_with_body(const std::string& body) {
    Job job = job_for("kCorrect");
    job.reference.body->text = body;
    return job;
  }

  static int64_t screened_cases(const JobResult& result) {
    const auto feature = std::ranges::find(result.coverage.features, "judged on the GPU", &Named<int64_t>::name);
    return feature == result.coverage.features.end() ? 0 : feature->value;
  }

 private:
  EngineContext context_ = test_context(true);
};

TEST_F(ScreenOnGpu, JudgesEveryElementOfACorrectKernel) {
  const JobResult result = check(job_for("kCorrect"));
  EXPECT_EQ(result.status, Status::kPass) << result.message;
  EXPECT_EQ(screened_cases(result), kCases);
  EXPECT_EQ(result.coverage.judged_elements + result.coverage.unjudged_elements, kCases * 100001);
}

TEST_F(ScreenOnGpu, MissesNoKindOfFault) {
  for (const auto& [mode, kind] : {std::pair{"kModifiesInput", FindingKind::kInputModified},
                                   {"kDropsTail", FindingKind::kUnwrittenOutput},
                                   {"kWritesPastEnd", FindingKind::kOutOfBounds},
                                   {"kNeedsZeroedScratch", FindingKind::kWrongValue}}) {
    const JobResult result = check(job_for(mode));
    ASSERT_EQ(result.findings.size(), 1) << mode << result.message;
    EXPECT_EQ(name_of(result.findings[0].kind), name_of(kind));
  }
}

TEST_F(ScreenOnGpu, ThatTrapsLeavesTheCasesToTheHost) {
  const JobResult result = check(job_with_body("#ifdef __CUDA_ARCH__\n__trap();\n#endif\ny(i) = 2 * x(i);"));
  EXPECT_EQ(result.status, Status::kPass) << result.message;
  EXPECT_EQ(result.cases, kCases);
  EXPECT_EQ(screened_cases(result), 0);
  EXPECT_THAT(result.notes, Contains(HasSubstr("`body` failed there")));
}

TEST_F(ScreenOnGpu, IsAuditedByTheHost) {
  const JobResult result =
      check(job_with_body("#ifdef __CUDA_ARCH__\ny(i) = 2 * x(i);\n#else\ny(i) = 2 * x(i) + 1;\n#endif\n;"));
  EXPECT_EQ(result.status, Status::kFail) << result.message;
}

}  // namespace
}  // namespace warpcheck
