// For tests: compiles a job's reference, and calls it on tensors that the test fills.
#pragma once

#include <gmock/gmock.h>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/files.h"
#include "core/job/variant.h"
#include "oracle/abi.h"
#include "worker/compile/reference_source.h"

namespace warpcheck::oracle {

class TestReference {
 public:
  struct Memory {
    std::vector<int64_t> shape;
    std::vector<int64_t> strides;
    std::vector<std::byte> before;
    std::vector<std::byte> after;
    size_t owner;  // the tensor whose bytes it uses
  };

  // `text` is the rest of a job file whose lines 1 and 2 give `sources` and `call`, from the end of line 2. Its last
  // variant is compiled; failing that, this throws std::runtime_error with the compiler's output.
  explicit TestReference(std::string_view text);
  TestReference(const TestReference&) = delete;
  TestReference& operator=(const TestReference&) = delete;
  ~TestReference();

  // Starts a case with every byte poisoned.
  TestReference& start(std::vector<int64_t> dims, const std::vector<double>& scalars = {});

  // Sets a tensor's first elements in memory: as the kernel gets them, or as it leaves them.
  TestReference& given(const std::string& tensor, const std::vector<double>& values);
  TestReference& left(const std::string& tensor, const std::vector<double>& values);

  // Puts an output in an input's memory.
  TestReference& alias(const std::string& output, const std::string& input);

  // A tensor's memory as the kernel gets it.
  std::vector<double> contents(const std::string& tensor) const;

  Verdict prepare() { return call(kPrepareSymbol); }
  // Of `options`, only the members after `tensors` count.
  Verdict judge(const CaseData& options = {}) { return call(kJudgeSymbol, options); }

  const Job& job() const { return job_; }
  const Variant& variant() const { return variant_; }
  const std::vector<int64_t>& dims() const { return dims_; }
  const std::vector<Bits>& scalars() const { return scalars_; }
  std::vector<Memory>& memories() { return memories_; }

 private:
  size_t index_of(const std::string& tensor) const;
  void fill(size_t tensor, const std::vector<double>& values, std::vector<std::byte>& bytes) const;
  Verdict call(const char* symbol, CaseData data = {});

  TemporaryFolder folder_;
  Job job_;
  Variant variant_;
  void* library_ = nullptr;
  std::vector<int64_t> dims_;
  std::vector<Bits> scalars_;
  std::vector<Memory> memories_;
};

MATCHER_P2(Agrees, judged, unjudged, "") {
  *result_listener << arg.judged << " judged, " << arg.unjudged << " not; " << arg.message;
  return arg.kind == VerdictKind::kAgrees && arg.judged == judged && arg.unjudged == unjudged && arg.wrong == 0;
}

MATCHER_P3(Rules, kind, line, text, "") {
  *result_listener << "kind " << static_cast<int>(arg.kind) << ", line " << arg.line << ": " << arg.message;
  return arg.kind == kind && arg.line == line && std::strstr(arg.message, text) != nullptr;
}

}  // namespace warpcheck::oracle
