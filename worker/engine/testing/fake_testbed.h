// For tests of the engine: a subject, a reference and two back ends that need neither a compiler nor a GPU. They are
// real processes (fake_executor.cc) that speak the real protocol.
#pragma once

#include "worker/engine/check.h"

namespace warpcheck {

// Its kernel writes 2 * x(i) to both y(i) and z(i), for n bytes. Each of `faults` is "VERB LOW HIGH [CONDITION
// [LINE]]", and applies where n is from LOW to HIGH and the condition holds.
//   verbs        wrong-y, wrong-z, die, hang, refuse, race, stray-x, stray-y, hole (one element in a sampled case),
//                spin (any number of steps), long-in-x (x(0)^6 steps) and long-in-n (n^5 steps)
//   conditions   always, tail (n % 8 != 0), misaligned, large-values, seldom (every 40th call of a process)
struct FakeJob {
  explicit FakeJob(std::vector<std::string> its_faults = {}, const std::string& n = "1..300");

  // kSim is like the simulator, and kGpu like a GPU, in everything that the engine asks about.
  JobResult check(const std::vector<BackendId>& backends, RunOptions options = {.cases = 400}) const;
  JobResult replay(const Finding& finding) const;

  Job job;
  std::vector<std::string> faults;
  std::string arch = "sm_80";
  EngineContext context;
};

}  // namespace warpcheck
