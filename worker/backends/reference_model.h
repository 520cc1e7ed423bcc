// The reference model says what the right answer to a case is. It is the user's code too, so it runs in processes of
// its own. worker/compile/cuda_subject.h implements it for the C++ of a job's [reference] table.
#pragma once

#include <stop_token>
#include <string>

#include "core/sandbox/process.h"

namespace warpcheck {

class ReferenceModel {
 public:
  virtual ~ReferenceModel() = default;

  // The engine starts one such executor for each of its threads, and another whenever one is lost. It speaks
  // executor/protocol.h, and leaves a verdict in the frame of each case that it is asked to judge (Task::kJudge). It
  // also serves kPrepare if the job has `prepare`, kSurvey if the job has `each`, and kExpect for a `host_call`.
  virtual Command executor() const = 0;

  // Whether it has a form that a GPU's executor can run as a screen (executor/screening.h).
  virtual bool has_screen() const { return false; }

  // Compiles that form, and returns the module. Throws Untestable, with the reason, if a variant has none after all.
  virtual std::string screen(int /*variant*/, const std::stop_token& /*stop*/) const { return {}; }
};

}  // namespace warpcheck
