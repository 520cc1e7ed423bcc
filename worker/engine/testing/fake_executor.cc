// Stands in for a back end's executor and for a reference, in the job of fake_testbed.h. Its first argument is its
// role: "reference", "checking" for a back end with checkers, or "plain". The rest are the kernel's faults.
#include <unistd.h>

#include <cmath>
#include <sstream>

#include "worker/backends/executor/serve.h"

namespace warpcheck::executor {
namespace {

constexpr int kX = 0;

struct Fault {
  std::string verb;
  int64_t low = 0;
  int64_t high = 0;
  std::string condition;
  int line = 0;
};

// Where element `i` of a tensor lies in its buffer's image.
int64_t place_of(const CaseFrame& frame, int tensor, int64_t i) {
  return frame.tensors[tensor].at - frame.buffers[frame.tensors[tensor].buffer].image_at + i;
}

std::byte before(Batch& batch, const CaseFrame& frame, int tensor, int64_t i) {
  if (!batch.sample.is_in_use) return batch.before()[frame.tensors[tensor].at + i];
  const int buffer = frame.tensors[tensor].buffer;
  const Tiling tiling = Tiling::of(frame.buffers[buffer].image_bytes);
  return batch.before()[batch.sample.images[buffer].short_at + tiling.shortened(place_of(frame, tensor, i))];
}

std::byte right_answer(Batch& batch, const CaseFrame& frame, int64_t i) { return before(batch, frame, kX, i) << 1; }

// In a sampled case, the granule is added to the sample if it is not there yet.
std::byte& after(Batch& batch, const CaseFrame& frame, int tensor, int64_t i) {
  if (!batch.sample.is_in_use) return batch.after()[frame.tensors[tensor].at + i];
  Sample& sample = batch.sample;
  const int64_t at = place_of(frame, tensor, i);
  const Granule wanted{frame.tensors[tensor].buffer, at - at % kGranuleBytes};
  int index = sample.granule_count - 1;
  while (index >= 0 && (sample.granules[index].buffer != wanted.buffer || sample.granules[index].at != wanted.at))
    --index;
  if (index < 0) sample.granules.at(index = sample.granule_count++) = wanted;
  return batch.after()[index * kGranuleBytes + at % kGranuleBytes];
}

// Calls visit(i) for each index of the outputs that the host sees.
template <class Visit>
void for_each_index(const Batch& batch, const CaseFrame& frame, Visit visit) {
  const oracle::TupleRange whole{0, frame.dims[0]};
  const std::span ranges =
      batch.sample.is_in_use ? std::span(batch.sample.ranges).first(batch.sample.range_count) : std::span(&whole, 1);
  for (const auto& [first, last] : ranges) {
    for (int64_t i = first; i < last; ++i) visit(i);
  }
}

void judge(Batch& batch, CaseFrame& frame) {
  oracle::Verdict& verdict = frame.verdict = {};
  for (int tensor = 1; tensor < frame.tensor_count && verdict.kind == oracle::VerdictKind::kAgrees; ++tensor) {
    if ((frame.ignored_tensors >> tensor & 1) != 0) continue;
    verdict.judged_tensors |= uint64_t{1} << tensor;
    for_each_index(batch, frame, [&](int64_t i) {
      ++verdict.judged;
      const auto expected = std::to_integer<uint8_t>(right_answer(batch, frame, i));
      verdict.expected[tensor].add({static_cast<double>(expected), static_cast<double>(expected)});
      if (after(batch, frame, tensor, i) == right_answer(batch, frame, i)) return;
      verdict.kind = oracle::VerdictKind::kWrongValue;
      verdict.tensor = tensor;
    });
  }
}

class FakeKernel {
 public:
  FakeKernel(bool has_checkers, const std::vector<std::string>& faults) : has_checkers_(has_checkers) {
    for (const std::string& text : faults) {
      Fault& fault = faults_.emplace_back();
      std::istringstream(text) >> fault.verb >> fault.low >> fault.high >> fault.condition >> fault.line;
    }
  }

  // False if the process is spent.
  bool run(Batch& batch, CaseFrame& frame) {
    ++calls_;
    frame.report.launch_count = 1;
    frame.report.launches[0] = {};
    if (batch.sample.is_in_use) {
      for (SampledImage& image : batch.sample.images) image.scan = {};
    } else {
      for (const BufferFrame& buffer : std::span(frame.buffers).first(frame.buffer_count))
        std::memcpy(batch.after() + buffer.image_at, batch.before() + buffer.image_at, buffer.image_bytes);
    }
    for (int tensor = 1; tensor < frame.tensor_count; ++tensor)
      for_each_index(batch, frame, [&](int64_t i) { after(batch, frame, tensor, i) = right_answer(batch, frame, i); });
    for (const Fault& fault : faults_) {
      if (frame.report.ending == Ending::kPending && applies(fault, batch, frame) && !commit(fault, batch, frame))
        return false;
    }
    if (frame.report.ending == Ending::kPending) frame.report.end(Ending::kCompleted);
    return true;
  }

 private:
  bool applies(const Fault& fault, Batch& batch, const CaseFrame& frame) const {
    const int64_t n = frame.dims[0];
    const std::string& condition = fault.condition;
    return n >= fault.low && n <= fault.high && (condition != "tail" || n % 8 != 0) &&
           (condition != "misaligned" || frame.tensors[kX].at % 2 != 0) &&
           (condition != "large-values" || before(batch, frame, kX, 0) > std::byte{50}) &&
           (condition != "seldom" || calls_ % 40 == 0);
  }

  bool commit(const Fault& fault, Batch& batch, CaseFrame& frame) const {
    const auto spoil = [&](int tensor, int64_t i) { after(batch, frame, tensor, i) ^= std::byte{1}; };
    if (fault.verb == "wrong-y") spoil(1, 0);
    if (fault.verb == "wrong-z") spoil(2, 0);
    if (fault.verb == "refuse") frame.report.refused = true;
    if (fault.verb == "die") _exit(3);
    if (fault.verb == "hang") pause();
    // These three count steps as the simulator does, and take no time.
    const double steps = fault.verb == "long-in-x"   ? std::pow(std::to_integer<int>(before(batch, frame, kX, 0)), 6)
                         : fault.verb == "long-in-n" ? std::pow(frame.dims[0], 5)
                                                     : 0;
    if (fault.verb == "spin" || steps > static_cast<double>(frame.step_limit))
      frame.report.end(Ending::kOverdue, "it is still running");
    if (fault.verb == "hole") {
      // Only the scan of the whole output can see it, unless the sample happens to hold it.
      const int64_t hole = frame.dims[0] / 7 * 3;
      batch.sample.images[frame.tensors[1].buffer].scan.unchanged = place_of(frame, 1, hole);
      for_each_index(batch, frame, [&](int64_t i) {
        if (i == hole) spoil(1, i);
      });
    }
    if (fault.verb == "race" && !has_checkers_) spoil(1, 0);
    if (fault.verb == "race" && has_checkers_) {
      const std::span waivers = std::span(batch.promises.waivers).first(batch.promises.waiver_count);
      const auto waiver = std::ranges::find(waivers, fault.line, &WaiverFrame::line);
      if (waiver == waivers.end()) report_at(fault, FindingKind::kRace, "y", frame.report);
      if (waiver != waivers.end()) frame.report.waived |= 1U << (waiver - waivers.begin());
    }
    if (fault.verb.starts_with("stray-")) {
      if (has_checkers_) report_at(fault, FindingKind::kOutOfBounds, fault.verb.substr(6), frame.report);
      if (!has_checkers_) frame.report.fail(FindingKind::kOutOfBounds, "a trap");
      return has_checkers_;
    }
    return true;
  }

  static void report_at(const Fault& fault, FindingKind kind, const std::string& tensor, Report& report) {
    report.file.set("k.cu");
    report.line = fault.line;
    report.fail(kind, fault.verb, tensor);
  }

  bool has_checkers_;
  std::vector<Fault> faults_;
  int64_t calls_ = 0;
};

Handler handler_for(const std::vector<std::string>& arguments) {
  const bool is_reference = arguments.at(0) == "reference";
  FakeKernel kernel(arguments[0] == "checking", {arguments.begin() + 1, arguments.end()});
  return [=](Batch& batch, Task task) mutable {
    if (task == Task::kUnpin) return finished(Reply::kReady);
    const bool is_fit = for_each_selected(batch, [&](CaseFrame& frame) {
      batch.stage = Stage::kUsers;
      if (!is_reference) return kernel.run(batch, frame);
      judge(batch, frame);
      frame.report.end(Ending::kCompleted);
      return true;
    });
    return finished(is_fit ? Reply::kReady : Reply::kSpent);
  };
}

}  // namespace
}  // namespace warpcheck::executor

int main(int argc, char** argv) {
  warpcheck::executor::serve([&] { return warpcheck::executor::handler_for({argv + 1, argv + argc}); });
}
