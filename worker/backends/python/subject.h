// Python code as the subject or the reference of a job. Its executors are forks of a Python process, and speak the same
// protocol as any others, through module.cc.
#pragma once

#include <map>
#include <memory>

#include "core/base/files.h"
#include "worker/backends/python/fork_server.h"
#include "worker/backends/reference_model.h"
#include "worker/backends/registry.h"

namespace warpcheck {

// That of the device which the job's Python sees in the simulator.
inline std::string simulated_architecture(const Job& job) { return job.build.arch.value_or("sm_80"); }

// Starts the Python processes of one job, in the sandbox if the machine confines.
class PythonHost {
 public:
  // `readable` is what they may read there, besides Python itself.
  PythonHost(const Job& job, Machine machine, std::vector<std::filesystem::path> readable, int threads,
             std::stop_token stop);

  // `arguments` are those of python/warpcheck/executor/__main__.py.
  std::unique_ptr<ForkServer> start(std::vector<std::string> arguments, bool uses_gpu) const;

 private:
  const Job& job_;
  Machine machine_;
  std::optional<TemporaryFolder> home_;
  std::optional<Confinement> confinement_;
  std::stop_token stop_;
};

// The function of a job with a [python] table. Each kind of device code has a fork server, which starts on first use.
class PythonSubject : public Subject {
 public:
  PythonSubject(const Job& job, std::string arch, std::shared_ptr<const PythonHost> host);

  const SubjectInfo& info() const override { return info_; }
  LoadPlan load_plan(DeviceCode code) const override;
  void count_lines(const Trace& /*trace*/, Coverage& /*coverage*/) const override {}

  // Starts it if need be, and does not wait for it.
  ForkServer& server(DeviceCode code) const;

 private:
  SubjectInfo info_;
  std::shared_ptr<const PythonHost> host_;
  mutable std::mutex mutex_;
  mutable std::map<DeviceCode, std::unique_ptr<ForkServer>> servers_;
};

// Its executors are forks of the same process as the function's, so both see the same state of the user's modules.
class ReferenceOfPythonSubject : public ReferenceModel {
 public:
  ReferenceOfPythonSubject(std::shared_ptr<const PythonSubject> subject, DeviceCode code)
      : subject_(std::move(subject)), code_(code) {}

  Command executor() const override { return subject_->server(code_).executor("reference"); }

 private:
  std::shared_ptr<const PythonSubject> subject_;
  DeviceCode code_;
};

// The `python` function of a CUDA job's [reference]. The tolerance is read from `ptx`, which has a file for each
// variant. With `uses_gpu`, large cases may be screened there.
class PythonReference : public ReferenceModel {
 public:
  PythonReference(const SubjectInfo& subject, std::span<const std::filesystem::path> ptx, bool has_unseen_code,
                  bool uses_gpu, std::shared_ptr<const PythonHost> host);

  Command executor() const override { return server_->executor("reference"); }

 private:
  std::shared_ptr<const PythonHost> host_;
  std::unique_ptr<ForkServer> server_;
};

}  // namespace warpcheck
