// Lists a case's launches, and names the tensors that they are given after their parameters.
#pragma once

#include <map>
#include <vector>

#include "simulator/check/checker.h"
#include "simulator/driver/python_api.h"
#include "simulator/runtime/runtime.h"

namespace warpcheck::cudart {

class LaunchLog final : public sim::Checker {
 public:
  void start_case() override { launches_.clear(); }
  sim::Interest start_launch(const sim::Launch& launch) override;

  const std::vector<LaunchRecord>& launches() const { return launches_; }

 private:
  struct KernelNames {
    const char* ptx = nullptr;
    std::vector<std::string> parameters;
  };

  const KernelNames& names_of(const sim::Kernel& kernel);

  std::vector<LaunchRecord> launches_;
  std::map<const sim::Kernel*, KernelNames> names_;
};

// Adds a log to the device's checkers. A sampled case retires them all, and so needs a new one.
void start_launch_log();
// The one that was started last.
const LaunchLog& launch_log();

}  // namespace warpcheck::cudart
