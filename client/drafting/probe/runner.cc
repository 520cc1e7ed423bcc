#include "client/drafting/probe/runner.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "client/drafting/probe/marks.h"
#include "core/base/files.h"
#include "simulator/driver/linked_code.h"
#include "simulator/runtime/runtime.h"
#include "simulator/runtime/session.h"

namespace warpcheck::drafting {
namespace {

constexpr uint64_t kStepLimit = 1'000'000;
// Of a loose trial's tensors: the room before and after their start.
constexpr int64_t kLeadBytes = 64 << 10;
constexpr int64_t kRoomBytes = 256 << 20;

uint64_t noise(uint64_t index) {
  index = (index + 1) * 0x9e3779b97f4a7c15;
  index = (index ^ index >> 31) * 0xbf58476d1ce4e5b9;
  return index ^ index >> 29;
}

Bits element_at(ElementType type, const Contents& contents, int64_t index) {
  using enum Contents::Kind;
  if (contents.kind == kAnyBits) return type == ElementType::kBool ? noise(index) & 1 : noise(index);
  double value = contents.kind == kStep && index <= 0 ? contents.low : contents.high;
  if (contents.kind == kRandom) {
    const double width = contents.high - contents.low + (is_floating(type) ? 0 : 1);
    value = contents.low + width * static_cast<double>(noise(index) >> 11) * 0x1p-53;
  }
  return is_floating(type) ? encode_float(type, value) : encode_integer(type, static_cast<int64_t>(std::floor(value)));
}

// `start` counts from the tensor's first byte.
void fill(const TrialArgument& argument, int64_t start, std::span<std::byte> bytes) {
  const int size = size_of(argument.type);
  for (int64_t at = 0; at + size <= std::ssize(bytes); at += size)
    store_element(argument.type, element_at(argument.type, argument.contents, (start + at) / size), &bytes[at]);
}

void record(const sim::Fault& fault, const std::vector<std::string>& roomy_names, Observation& seen) {
  const auto* kind = std::get_if<FindingKind>(&fault.kind);
  const bool is_unsupported = fault.kind == sim::FaultKind(sim::NoVerdict::kUnsupported);
  seen.ending = kind != nullptr ? Ending::kFault : is_unsupported ? Ending::kUnsupported : Ending::kUnknown;
  if (kind != nullptr) seen.fault = *kind;
  seen.fault_line = fault.location.line;
  // Offsets and lengths in memory with room to spare would mean nothing to the user.
  const size_t place = fault.message.find(" at offset ");
  const bool is_roomy = std::ranges::count(roomy_names, fault.memory) > 0 && place != std::string::npos;
  const char* where = seen.fault == FindingKind::kMisaligned ? " at a misaligned address in " : " far outside ";
  seen.message.set(is_roomy ? fault.message.substr(0, place) + where + fault.memory : fault.message);
}

void record(const executor::Report& report, Observation& seen) {
  using Reported = executor::Ending;
  if (seen.ending != Ending::kCompleted || (report.ending == Reported::kPending && !report.refused)) return;
  seen.ending = report.refused                           ? Ending::kRefused
                : report.ending == Reported::kSkipped    ? Ending::kUnknown
                : report.ending == Reported::kUntestable ? Ending::kUnsupported
                                                         : Ending::kAborted;
  seen.message.set(report.refused ? report.refusal.get() : report.message.get());
}

const sim::Allocation& allocation_of(const void* pointer) { return *cudart::allocation_at(pointer); }

}  // namespace

TrialRunner::TrialRunner(const std::string& module, const std::string& ptx, const std::string& ptxas_log,
                         bool is_strict, Mailbox& mailbox)
    : mailbox_(mailbox) {
  cudart::expect_module(read_file(ptx), read_file(ptxas_log), module);
  cudart::begin_case({.step_limit = kStepLimit});
  module_ = std::make_unique<executor::KernelModule>(module);
  cudart::adopt_linked_code();
  cudart::end_case();
  exchange_ = executor::Library(module).find<wc::probe::ExchangeEntry>(wc::probe::kExchangeSymbol)();
  record_marks(read_file(module), exchange_, mailbox.seen.marks);

  auto checker = std::make_unique<FootprintChecker>();
  checker_ = checker.get();
  sim::Checkers& checkers = cudart::runtime().device.checkers();
  is_strict ? checkers.add(std::move(checker)) : checkers.leave_only(std::move(checker));
  cudart::on_fault([this](const sim::Fault& fault) { record(fault, roomy_names_, mailbox_.seen); });
  frame_->calls = 1;
}

void TrialRunner::run() {
  const Trial& trial = mailbox_.trial;
  Observation& seen = mailbox_.seen;
  cudart::begin_case({.step_limit = kStepLimit});
  checker_->begin(seen, trial.depth);
  dense_memory_.clear();
  allocations_.clear();
  roomy_names_.clear();

  *exchange_ = {.only_describes = trial.only_describes, .shared_bytes = trial.launch.shared_bytes};
  std::ranges::copy(trial.launch.grid, exchange_->grid);
  std::ranges::copy(trial.launch.block, exchange_->block);
  for (int i = 0; i < kMostArguments; ++i) {
    const TrialArgument& argument = trial.arguments[i];
    exchange_->arguments[i] = argument.given;
    if (const std::string name = argument.name.get(); !name.empty())
      exchange_->arguments[i].pointer = place(name, argument, seen.footprints[i]);
  }
  cudart::begin_call({}, false);
  frame_->report.reset();
  module_->call(*frame_, {},
                {cudart::job_stream(), [this](const executor::ScratchRequest& request) { return allocate(request); }});
  if (frame_->report.ending == executor::Ending::kFault && !cudart::runtime().fault) record_cuda_error();
  const std::optional<sim::Fault> fault = cudart::end_case(module_->take_error());
  fault ? record(*fault, roomy_names_, seen) : record(frame_->report, seen);
  seen.steps = cudart::case_summary().steps;
  take_results();
  mailbox_.parameter_count = exchange_->parameter_count;
  if (trial.only_describes) std::ranges::copy(exchange_->parameters, mailbox_.parameters.begin());
}

void TrialRunner::record_cuda_error() {
  const cudart::Runtime& runtime = cudart::runtime();
  const std::optional<cudart::Refusal>& error = runtime.last_error ? runtime.last_error : runtime.taken_error;
  Observation& seen = mailbox_.seen;
  if (!error || seen.ending != Ending::kCompleted) return;
  seen.ending = Ending::kFault;
  seen.fault = FindingKind::kLaunchError;
  seen.message.set(error->reason);
}

void* TrialRunner::place(const std::string& name, const TrialArgument& argument, Footprint& footprint) {
  if (mailbox_.trial.depth == Depth::kStrict) {
    std::vector<std::byte>& bytes = dense_memory_.emplace_back(argument.bytes);
    fill(argument, 0, bytes);
    void* pointer = cudart::map_memory(name, bytes, argument.offset);
    checker_->watch(allocation_of(pointer), 0, footprint);
    return pointer;
  }
  const auto source = [argument](uint64_t offset, std::span<std::byte> page) {
    fill(argument, static_cast<int64_t>(offset) - kLeadBytes, page);
  };
  roomy_names_.push_back(name);
  void* start = cudart::map_sparse(name, kLeadBytes + kRoomBytes, source, argument.offset);
  checker_->watch(allocation_of(start), kLeadBytes, footprint);
  return static_cast<std::byte*>(start) + kLeadBytes;
}

void* TrialRunner::allocate(const executor::ScratchRequest& request) {
  Observation& seen = mailbox_.seen;
  if (request.bytes > kRoomBytes && mailbox_.trial.depth != Depth::kDry) throw executor::ScratchRefused();
  if (seen.allocation_count == kMostAllocations) return cudart::allocate_scratch(request.name, request.bytes, 0, true);
  Allocated& allocated = seen.allocations[seen.allocation_count++];
  allocated.bytes = static_cast<int64_t>(request.bytes);
  const TrialArgument zeros{
      .type = ElementType::kI128, .contents = {Contents::Kind::kHighest}, .bytes = allocated.bytes};
  void* pointer = place(request.name, zeros, allocated.footprint);
  allocations_.push_back(static_cast<const std::byte*>(pointer));
  return pointer;
}

void TrialRunner::take_results() {
  Observation& seen = mailbox_.seen;
  seen.packing = exchange_->packing;
  seen.result_count = std::clamp(exchange_->result_count, 0, kMostResults);
  for (int i = 0; i < seen.result_count; ++i) {
    const wc::probe::Result& result = exchange_->results[i];
    const auto* type = std::ranges::find(kElementTypes, result.type, &ElementInfo::torch);
    if (result.type[0] == '\0' || type == kElementTypes.end()) continue;
    Returned& returned = seen.results[i];
    returned = {.is_new_tensor = result.pointer == nullptr, .type = type->type, .rank = result.rank};
    std::ranges::copy(result.shape, returned.shape.begin());
    for (size_t k = 0; k < allocations_.size(); ++k) {
      const auto offset = reinterpret_cast<uintptr_t>(result.pointer) - reinterpret_cast<uintptr_t>(allocations_[k]);
      if (offset >= static_cast<uintptr_t>(seen.allocations[k].bytes)) continue;
      returned.is_new_tensor = true;
      returned.written = seen.allocations[k].footprint.written;
    }
  }
}

}  // namespace warpcheck::drafting
