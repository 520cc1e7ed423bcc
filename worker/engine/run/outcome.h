// What running one case showed.
#pragma once

#include <exception>
#include <optional>
#include <string>
#include <vector>

#include "core/base/trace.h"
#include "core/case/finding.h"
#include "core/job/job.h"
#include "harness/harness_abi.h"
#include "oracle/abi.h"

namespace warpcheck {

// Among the finite wrong elements of a tensor.
struct LargestError {
  double size = 0;
  double expected = 0;  // at that element
};

struct Failure {
  FindingKind kind = FindingKind::kWrongValue;
  std::string message;
  std::string tensor;
  SourceLocation location;
  std::vector<RelatedPlace> related;
  ErrorMap errors;             // only where it was asked for
  std::string diagnosis;       // likewise; it says what kind of error a wrong value is
  uint32_t kernel_traits = 0;  // as in a Finding
  LargestError largest_error;
  bool overdue = false;  // a hang that only a time limit showed, so the case may just be slow
  bool costly = false;   // it ends the executor, so each such case is slow to run

  // Equal for failures that look like the same fault.
  std::string cause() const;

  // Whether this is the same failure as `other`, told as precisely or more so. An output that shares its input's memory
  // shows an unwritten element as a wrong value. With `leaving_alias`, such a wrong value may become an unwritten one.
  bool repeats(const Failure& other, bool leaving_alias) const;
};

// A wrong value with a line is a failed `expect`, which is in the job file.
inline bool names_kernel_line(FindingKind kind, const SourceLocation& location) {
  return location.line > 0 && kind != FindingKind::kWrongValue;
}

// The configs that an autotuner could have chosen in a call, and the one that it took, as bits.
struct Autotuning {
  std::string kernel;
  uint64_t offered = 0;
  uint64_t chosen = 0;
};

// Its place among the job's tensors, or -1 if it is none of the job's outputs.
int index_of_output(const Job& job, const std::string& name);

// At most one of `failure`, `skipped` and `error` is set; with none, the case passed.
struct Outcome {
  std::optional<Failure> failure;
  std::optional<std::string> skipped;  // why it has no verdict
  std::exception_ptr error;            // what it showed to be wrong with the job, or with us
  int64_t judged = 0;
  int64_t unjudged = 0;
  uint64_t judged_tensors = 0;  // a bit for each
  uint64_t unjudged_tensors = 0;
  double worst_error = 0;
  std::vector<oracle::ValueRange>
      expected;                   // by tensor: of the elements that passed a comparison that could have failed
  uint64_t computed_tensors = 0;  // a bit for each output that the reference computes from inputs
  bool expects_nan_of_finite_inputs = false;
  int64_t elements = 0;  // in all of its tensors
  bool misaligned = false;
  bool padded = false;
  bool refused = false;         // by the launcher: `skipped` too, unless the job demands it
  bool outside_domain = false;  // the reference raised an exception: `refused` too
  bool sampled = false;
  bool screened = false;               // it was judged on the GPU
  bool compared_batches = false;       // some of its items were also run in a smaller batch
  bool accepted = false;               // it showed a fault that is accepted, which is not its `failure`
  bool cut_short = false;              // it ended at that fault, so what came after was not checked
  std::optional<double> call_seconds;  // of a sampled case that completed
  uint32_t waived = 0;                 // a bit for each waiver that hid something
  std::vector<LaunchShape> launches;
  std::vector<Fill> prepared;  // for a small failing case whose tensors were rewritten: each as the kernel got it
  std::optional<Trace> trace;  // from the simulator
  // The rest is from Python. With `outputs`, the members above that go by tensor go by that list instead.
  std::vector<std::string> outputs;
  std::vector<std::string> notes;
  std::vector<Autotuning> tunings;

  // The place of an output in those members, or -1.
  int index_of_output(const Job& job, const std::string& name) const;

  // Whether it shows that the launcher takes such a case or, if it is `refused`, that it does not. A case that the job
  // says must be turned down is a test in itself, and one that was skipped for another reason shows neither.
  bool shows_launchers_choice() const { return !error && refused == skipped.has_value(); }
};

// The failure that a case is a witness of if it completed and launched none of the job's own kernels.
std::optional<Failure> lack_of_kernel(const Outcome& outcome);

// What is left unchecked when a case runs again, to see what an accepted fault was hiding.
struct Exemptions {
  std::vector<Waiver> waivers;
  uint64_t ignored_tensors = 0;  // a bit for each output whose values are not judged
};

struct Trial {
  Case test_case;
  Outcome outcome;
};

}  // namespace warpcheck
