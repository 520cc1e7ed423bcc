#include "worker/engine/testing/fake_testbed.h"

#include "core/job/parse.h"

namespace warpcheck {
namespace {

constexpr const char* kExecutor = WARPCHECK_BUILD_DIR "/worker/engine/fake_executor";

class FakeSubject : public Subject {
 public:
  explicit FakeSubject(const FakeJob& fake)
      : info_{.job = fake.job, .variants = variants_of(fake.job), .arch = fake.arch, .keeps_to_stream_order = true},
        faults_(fake.faults) {}

  const SubjectInfo& info() const override { return info_; }
  LoadPlan load_plan(DeviceCode /*code*/) const override { return {{faults_.begin(), faults_.end()}}; }
  void count_lines(const Trace& /*trace*/, Coverage& /*coverage*/) const override {}

 private:
  SubjectInfo info_;
  std::vector<std::string> faults_;
};

class FakeReference : public ReferenceModel {
 public:
  Command executor() const override { return {.arguments = {kExecutor, "reference"}}; }
};

class FakeBackend : public Backend {
 public:
  explicit FakeBackend(BackendId id) {
    const bool is_like_gpu = id == BackendId::kGpu;
    traits_ = {.id = id,
               .executor_name = "the fake executor",
               .sizes = {.usual = 1 << 10, .largest = 1 << 14},
               .most_case_bytes = 1 << 26,
               .most_sampled_bytes = is_like_gpu ? int64_t{1} << 36 : 0,
               .largest_batch = 16,
               .follows_schedule = !is_like_gpu,
               .has_checkers = !is_like_gpu,
               .shares_executor = is_like_gpu};
  }

  const BackendTraits& traits() const override { return traits_; }

  Command executor(const Subject& subject, Provocation /*provocation*/) const override {
    Command command{.arguments = {kExecutor, traits_.has_checkers ? "checking" : "plain"}};
    std::ranges::copy(subject.load_plan(traits_.code).files, std::back_inserter(command.arguments));
    return command;
  }

  // Only a job that hangs has a short limit, so that a busy machine fails no other test.
  Seconds time_limit(int64_t /*elements*/, bool /*is_sampled*/, double patience) const override {
    return Seconds((hangs ? 0.5 : 60) * patience);
  }

  bool hangs = false;

 private:
  BackendTraits traits_;
};

BuildTestbeds builder(const FakeJob& fake, const std::vector<BackendId>& backends, int threads) {
  return [&fake, backends, threads](JobResult& /*result*/) {
    std::vector<Testbed> testbeds;
    for (const BackendId id : backends) {
      const auto backend = std::make_shared<FakeBackend>(id);
      backend->hangs = !fake.faults.empty() && fake.faults[0].starts_with("hang");
      testbeds.push_back({std::make_shared<FakeSubject>(fake), std::make_shared<FakeReference>(), backend,
                          threads > 0 ? threads : 3, fake.context.stop});
    }
    return testbeds;
  };
}

}  // namespace

FakeJob::FakeJob(std::vector<std::string> its_faults, const std::string& n)
    : job(parse_job(R"(
call = "kernel(x, y, z, n);"
tensors.x = { type = "u8", shape = ["n"], range = [1, 100] }
tensors.y = { type = "u8", shape = ["n"], role = "out" }
tensors.z = { type = "u8", shape = ["n"], role = "out" }
reference = { each = { i = "n" }, body = "y(i) = z(i) = 2 * x(i);" }
dims.n = )" + (n.starts_with('{') ? n : "'" + n + "'"),
                    "/jobs/fake.toml")),
      faults(std::move(its_faults)) {}

JobResult FakeJob::check(const std::vector<BackendId>& backends, RunOptions options) const {
  return check_on(job, builder(*this, backends, options.threads), options, context);
}

JobResult FakeJob::replay(const Finding& finding) const {
  return replay_on(job, builder(*this, {finding.backend}, 1), finding, context);
}

}  // namespace warpcheck
