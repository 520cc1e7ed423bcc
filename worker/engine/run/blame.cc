#include "worker/engine/run/blame.h"

#include <cxxabi.h>
#include <fmt/format.h>

#include <csignal>
#include <regex>

#include "core/case/names.h"

namespace warpcheck {
namespace {

using executor::Ending;
using executor::Stage;

constexpr size_t kLastWordsLength = 400;
constexpr size_t kLastLines = 5;

template <class Error>
Outcome error_outcome(const Error& error) {
  return {.error = std::make_exception_ptr(error)};
}

// ": " and the last line that a process printed, if it printed any.
std::string last_words(const std::string& output) {
  const size_t end = output.find_last_not_of(" \n") + 1;
  if (end == 0) return "";
  const size_t start = std::max(output.rfind('\n', end - 1) + 1, end - std::min(end, kLastWordsLength));
  return ": " + output.substr(start, end - start);
}

// The same, but with the last few lines: a launcher's reason for giving up is often followed by its place.
std::string last_output(const std::string& output) {
  std::vector<std::string> lines = lines_of(output.substr(0, output.find_last_not_of(" \n") + 1));
  std::erase(lines, "");
  if (lines.size() < 2) return last_words(output);
  std::string text = ". Its last output was:";
  for (const std::string& line : std::span(lines).last(std::min(lines.size(), kLastLines)))
    text += "\n  " + line.substr(0, kLastWordsLength);
  return text;
}

std::string demangled(const std::string& symbol) {
  const std::unique_ptr<char, void (*)(void*)> name(abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr),
                                                    std::free);
  return name && symbol.starts_with("_Z") ? name.get() : symbol;
}

bool is_of_cuda(const std::string& symbol) {
  static const std::regex kStart(
      "^(__)?(cuda|cu[A-Z]|cublas|cudnn|cufft|curand|cusolver|cusparse|cutensor|nccl|npp|nvrtc)");
  return std::regex_search(symbol, kStart, std::regex_constants::match_continuous);
}

// The dynamic loader names one symbol that nothing defines, on loading or when the job first calls it. The others are
// named with it, so that one edit mends the job.
std::optional<Outcome> outcome_of_undefined_symbol(const SubjectInfo& subject, DeviceCode code,
                                                   const std::string& text) {
  static const std::regex kUndefined(R"(undefined symbol: (\w+))");
  std::smatch match;
  if (!std::regex_search(text, match, kUndefined)) return std::nullopt;
  const std::string symbol = demangled(match[1]);
  if (code == DeviceCode::kPtx && is_of_cuda(match[1])) {
    return error_outcome(Untestable("the simulator lacks " + symbol + ", which the job uses; it needs a GPU"));
  }
  std::string others;
  for (const std::string& other : subject.undefined_symbols) {
    if (other != symbol && !is_of_cuda(other)) others += "\n  " + other;
  }
  return error_outcome(JobError(
      {subject.job.path},
      fmt::format("{} is used but defined nowhere; add its file to `sources`, or its library to `link` in [build]{}{}",
                  symbol, others.empty() ? "" : ". These are not defined either:", others)));
}

Outcome own_failure(std::string_view who, const Response& response) {
  const std::string how =
      response.end == Response::End::kTimedOut ? "stopped answering" : "ended with " + to_string(response.exit);
  return error_outcome(Untestable(fmt::format("{} {}{}", who, how, last_words(response.output))));
}

// Nothing in a job asks for SIGKILL; the system sends it when memory runs out.
bool was_killed(const Response& response) {
  return response.end == Response::End::kDied && response.exit.signal == SIGKILL;
}

bool was_ended_by_sandbox(const Response& response) {
  return response.exit.code == kConfinementExit && last_words(response.output).starts_with(": the sandbox");
}

SourceLocation reference_location(const Job& job) {
  if (job.python) return job.call.location;
  if (job.reference.python) return job.reference.python->location;
  for (const std::optional<Code>* code : {&job.reference.body, &job.reference.check, &job.reference.prepare}) {
    if (*code) return (*code)->location;
  }
  return {job.path};
}

}  // namespace

Outcome outcome_of_report(const SubjectInfo& subject, const BackendTraits& backend, const executor::Report& report,
                          const Response& response) {
  const Job& job = subject.job;
  Failure failure{.kind = report.kind,
                  .message = report.message.get(),
                  .tensor = report.memory.get(),
                  .location = {report.file.get(), report.line},
                  .costly = response.executor_lost};
  if (report.other_line > 0) {
    failure.related.push_back(
        {.location = {report.other_file.get(), report.other_line}, .role = report.other_role.get()});
  }
  switch (report.ending) {
    case Ending::kFault:
      if (static_cast<size_t>(failure.kind) >= names_of(failure.kind).size()) break;
      // The driver prints a failed device assert itself.
      if (failure.kind == FindingKind::kCrash && response.executor_lost && backend.code != DeviceCode::kPtx)
        failure.message += last_words(response.output);
      return {.failure = failure};
    case Ending::kOverdue:
      return {.failure = Failure{.kind = FindingKind::kHang,
                                 .message = failure.message,
                                 .location = failure.location,
                                 .overdue = true,
                                 .costly = true}};
    case Ending::kSkipped:
      return {.skipped = failure.message};
    case Ending::kUntestable:
      return error_outcome(Untestable(
          failure.location.file.empty() ? failure.message : to_string(failure.location) + ": " + failure.message));
    case Ending::kJobError:
      if (failure.location.line > 0) return error_outcome(JobError(failure.location, failure.message));
      return outcome_of_undefined_symbol(subject, backend.code, failure.message)
          .value_or(
              error_outcome(JobError(job.setup ? job.setup->location : SourceLocation{job.path}, failure.message)));
    default:
      break;
  }
  return error_outcome(Untestable("an executor's report makes no sense"));
}

Outcome outcome_of_lost_kernel(const SubjectInfo& subject, const BackendTraits& backend, const executor::Report& report,
                               const Response& response, const TimeLimits& limits) {
  const Job& job = subject.job;
  if (auto outcome = outcome_of_undefined_symbol(subject, backend.code, last_words(response.output))) return *outcome;
  if (was_killed(response)) return {.skipped = "out of memory"};
  if (was_ended_by_sandbox(response)) return own_failure("the kernel's executor", response);
  if (response.stage == Stage::kLoading) {
    const std::string how = response.end == Response::End::kTimedOut
                                ? "did not finish"
                                : "ended the process with " + to_string(response.exit);
    return error_outcome(
        JobError(job.setup ? job.setup->location : SourceLocation{job.path},
                 fmt::format("`setup` or a static initialiser {}{}", how, last_words(response.output))));
  }
  if (response.stage != Stage::kUsers) return own_failure(backend.executor_name, response);
  if (response.end == Response::End::kTimedOut) {
    return {.failure = Failure{.kind = FindingKind::kHang,
                               .message = fmt::format("the call did not finish in {:.0f} s", limits.per_case.count()),
                               .overdue = true,
                               .costly = true}};
  }
  const bool is_bad_address = response.exit.signal == SIGSEGV || response.exit.signal == SIGBUS;
  std::string message = fmt::format(
      "the call ended the process with {}{}", to_string(response.exit),
      is_bad_address ? "; does host code read or write through a device pointer?" : last_output(response.output));
  const std::string cuda_error = report.message.get();  // see report_error_at_exit
  if (cuda_error == "cudaErrorMemoryAllocation") return {.skipped = "out of GPU memory"};
  if (!cuda_error.empty()) message += "\nthe last CUDA error: " + cuda_error;
  return {.failure = Failure{.kind = FindingKind::kCrash, .message = message, .costly = true}};
}

Outcome outcome_of_lost_reference(const SubjectInfo& subject, const Response& response, const TimeLimits& limits,
                                  const std::string& at) {
  const Job& job = subject.job;
  if (auto outcome = outcome_of_undefined_symbol(subject, DeviceCode::kNative, last_words(response.output)))
    return *outcome;
  if (was_killed(response)) return {.skipped = "out of memory"};
  if (response.stage != Stage::kUsers || was_ended_by_sandbox(response))
    return own_failure("the reference's executor", response);
  if (response.end == Response::End::kDied) {
    return error_outcome(JobError(
        reference_location(job),
        fmt::format("the reference ended with {}{}{}", to_string(response.exit), at, last_words(response.output))));
  }
  if (limits.expendable) return {.skipped = "the reference took too long"};
  return error_outcome(JobError(
      reference_location(job), fmt::format("the reference did not finish in {:.0f} s{}", limits.per_case.count(), at)));
}

Outcome outcome_of_refusal(const executor::Report& report, const Expression* duty) {
  if (!report.refused) {
    return {.failure =
                Failure{.kind = FindingKind::kMissingRefusal,
                        .message = fmt::format("`{}` holds, but the call did not turn the case down", duty->text()),
                        .location = duty->location()}};
  }
  if (duty != nullptr) return {.refused = true};
  const std::string reason = report.refusal.get();
  return {.skipped = "the launcher skipped it" + (reason.empty() ? "" : ": " + reason), .refused = true};
}

Outcome outcome_outside_domain(const executor::Report& report) {
  return {.skipped = "the reference raised " + report.refusal.get(), .refused = true, .outside_domain = true};
}

Outcome blamed_on_reference(const Job& job, Outcome outcome, const std::string& at) {
  if (!outcome.failure) return outcome;
  const Failure& failure = *outcome.failure;
  if (failure.overdue) return {.skipped = "the reference took too long"};
  return error_outcome(
      JobError(failure.location.line > 0 ? failure.location : job.reference.implementation->location,
               fmt::format("the reference is at fault ({}): {}{}", name_of(failure.kind), failure.message, at)));
}

Outcome outcome_of_verdict(const Job& job, const oracle::Verdict& verdict, std::vector<std::string> outputs,
                           const std::string& at) {
  outputs.resize(std::min<size_t>(outputs.size(), oracle::kMostTensors));
  const auto count = outputs.empty() ? std::ssize(job.tensors) : std::ssize(outputs);
  Outcome outcome{.judged = verdict.judged,
                  .unjudged = verdict.unjudged,
                  .judged_tensors = verdict.judged_tensors,
                  .unjudged_tensors = verdict.unjudged_tensors,
                  .worst_error = verdict.worst_error,
                  .expected = {verdict.expected, verdict.expected + count},
                  .computed_tensors = verdict.computed_tensors,
                  .expects_nan_of_finite_inputs = verdict.nans_from_finite_inputs > 0,
                  .outputs = std::move(outputs)};
  if (verdict.kind == oracle::VerdictKind::kAgrees) return outcome;
  if (verdict.kind == oracle::VerdictKind::kOutOfMemory) return {.skipped = "the reference ran out of memory"};
  const std::string message(verdict.message, strnlen(verdict.message, sizeof verdict.message));
  const SourceLocation location = verdict.line > 0 ? SourceLocation{job.path, verdict.line} : SourceLocation{};
  if (verdict.kind == oracle::VerdictKind::kJobError) {
    return error_outcome(JobError(verdict.line > 0 ? location : reference_location(job), message + at));
  }
  outcome.failure =
      Failure{.kind = verdict.kind == oracle::VerdictKind::kUnwrittenOutput ? FindingKind::kUnwrittenOutput
                                                                            : FindingKind::kWrongValue,
              .message = message,
              .location = location,
              .diagnosis = {verdict.diagnosis, strnlen(verdict.diagnosis, sizeof verdict.diagnosis)},
              .kernel_traits = verdict.kernel,
              .largest_error = {verdict.largest_error, verdict.expected_at_largest_error}};
  if (verdict.tensor >= 0 && verdict.tensor < count)
    outcome.failure->tensor =
        outcome.outputs.empty() ? job.tensors[verdict.tensor].name : outcome.outputs[verdict.tensor];
  return outcome;
}

std::vector<std::string> lines_of(const std::string& text) {
  std::vector<std::string> lines;
  for (size_t start = 0, end = 0; start < text.size(); start = end + 1) {
    end = std::min(text.find('\n', start), text.size());
    lines.push_back(text.substr(start, end - start));
  }
  return lines;
}

}  // namespace warpcheck
