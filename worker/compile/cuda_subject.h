// A job whose sources are CUDA C++ or PTX, and whose reference is C++, as the engine takes them.
#pragma once

#include "worker/backends/reference_model.h"
#include "worker/backends/subject.h"
#include "worker/compile/build.h"

namespace warpcheck {

class CudaSubject : public Subject {
 public:
  // Compiles the job, which must outlive this. See build_job for `same_host` and for what is thrown.
  CudaSubject(const Job& job, BuildSettings settings, const CudaSubject* same_host = nullptr);

  const SubjectInfo& info() const override { return info_; }
  LoadPlan load_plan(DeviceCode code) const override;
  void count_lines(const Trace& trace, Coverage& coverage) const override;

  std::span<const BuiltVariant> files() const { return built_; }

  // Compiles the screen of the job's reference for one variant, and returns the module. Throws as build_job does.
  std::string build_screen(int variant, const std::stop_token& stop) const;

  // The plan of an executor that loads these files, of which some may be empty.
  LoadPlan plan_for(std::vector<std::filesystem::path> files) const;

 private:
  SubjectInfo info_;
  BuildSettings settings_;
  std::vector<BuiltVariant> built_;
};

// The job's [reference] table, which is compiled together with the subject.
class CppReference : public ReferenceModel {
 public:
  // `program` is warpcheck-reference. The subject must outlive this.
  CppReference(const CudaSubject& subject, const std::filesystem::path& program);

  Command executor() const override { return command_; }
  bool has_screen() const override;
  std::string screen(int variant, const std::stop_token& stop) const override;

 private:
  const CudaSubject& subject_;
  Command command_;
};

}  // namespace warpcheck
