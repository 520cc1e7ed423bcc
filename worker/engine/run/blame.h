// Decides whose fault the end of a case is: the kernel's, the job's, or nobody's that we can prove.
#pragma once

#include "worker/backends/backend.h"
#include "worker/engine/run/executor_supervisor.h"
#include "worker/engine/run/outcome.h"

namespace warpcheck {

// For a case that a back end ended other than by completing it.
Outcome outcome_of_report(const SubjectInfo& subject, const BackendTraits& backend, const executor::Report& report,
                          const Response& response);

// For the case at which an executor died or timed out, having reported nothing. `at` describes the case.
Outcome outcome_of_lost_kernel(const SubjectInfo& subject, const BackendTraits& backend, const executor::Report& report,
                               const Response& response, const TimeLimits& limits);
Outcome outcome_of_lost_reference(const SubjectInfo& subject, const Response& response, const TimeLimits& limits,
                                  const std::string& at);

// For a completed call that turned its case down, or had to: `duty` is the entry of `refuse` that holds, if any.
Outcome outcome_of_refusal(const executor::Report& report, const Expression* duty);

// For a case that a Python reference does not take.
Outcome outcome_outside_domain(const executor::Report& report);

// Whatever goes wrong in `host_call` or `gpu_call` is the job's error.
Outcome blamed_on_reference(const Job& job, Outcome outcome, const std::string& at);

Outcome outcome_of_verdict(const Job& job, const oracle::Verdict& verdict, std::vector<std::string> outputs,
                           const std::string& at);

// Of one of a report's lists.
std::vector<std::string> lines_of(const std::string& text);

}  // namespace warpcheck
