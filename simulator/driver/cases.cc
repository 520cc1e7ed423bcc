// The course of a case in a Python process.
#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "simulator/driver/foreign_code.h"
#include "simulator/driver/launch_log.h"
#include "simulator/driver/python_api.h"
#include "simulator/driver/tensors.h"
#include "simulator/runtime/session.h"

namespace warpcheck::cudart {
namespace {

constexpr uint32_t kPoisonBetweenCases = 0xFFFFFFFF;

struct Case {
  std::vector<sim::Tensor> tensors;
  bool has_call = false;
  // What the last report points to:
  sim::Fault fault;
  std::vector<LaunchRecord> launches;
  Trace trace;
  std::string caveat;
  CaseReport report{};
};

Case& the_case() {
  static auto* const state = new Case;
  return *state;
}

const char* name_of(const sim::FaultKind& kind) {
  if (const auto* finding = std::get_if<FindingKind>(&kind)) return info_of(*finding).name.data();
  if (kind == sim::FaultKind(sim::NoVerdict::kStalled)) return "overdue";
  return kind == sim::FaultKind(sim::NoVerdict::kUnsupported) ? "unsupported" : "skipped";
}

// The bytes of an input's allocation that are not its elements must still hold poison.
void check_gaps(Runtime& state, const sim::Tensor& input) {
  const sim::Region& region = state.device.memory().nearest(input.address)->region;
  std::vector<std::byte> expected(region.bytes);
  sim::fill_with_word(expected, state.device.poison());
  input.for_each_run([&](uint64_t address, uint64_t bytes) {
    std::memcpy(&expected[address - region.address], region.at(address), bytes);
  });
  const auto changed = std::mismatch(expected.begin(), expected.end(), region.host).first;
  if (changed == expected.end()) return;
  const int64_t offset = changed - expected.begin() - static_cast<int64_t>(input.address - region.address);
  state.fail(
      {FindingKind::kOutOfBounds,
       fmt::format("the byte at offset {} of {} is written, but belongs to none of its elements", offset, input.name),
       input.name});
}

sim::Tensor& add_tensor(const char* name, Views view) {
  sim::Tensor& tensor = the_case().tensors.emplace_back(unpack(view).at(0));
  tensor.name = name;
  tensor.is_output = true;
  return tensor;
}

void check_tensors(Runtime& state, std::vector<sim::Tensor> tensors) {
  if (state.device.is_sampling()) return;
  // A tensor that was resized has moved.
  std::erase_if(tensors,
                [&](const sim::Tensor& tensor) { return !state.device.memory().nearest(tensor.address)->is_live; });
  for (sim::Tensor& tensor : tensors) {
    if (std::exchange(tensor.is_input, false)) check_gaps(state, tensor);
  }
  // Only now are the outputs known. The checkers look at them as the case ends.
  state.device.checkers().start_call(std::move(tensors), std::nullopt);
}

}  // namespace

void wc_begin_case(uint64_t schedule, uint32_t poison, uint64_t step_limit, int tensors_device, const double* places,
                   size_t place_count) {
  const std::scoped_lock lock(runtime().mutex);
  end_case();
  on_fault(nullptr);
  begin_case({.schedule = schedule,
              .poison = poison,
              .step_limit = step_limit,
              .tensors_device = tensors_device,
              .current_device = tensors_device,
              .sampled_places = {places, places + place_count}});
  if (place_count > 0) start_launch_log();
}

void wc_repeat(uint64_t address, const std::byte* period, size_t period_bytes) {
  query("an upload", [&](Runtime& state) {
    const sim::Allocation& allocation = *state.device.memory().nearest(address);
    const sim::ByteRange range{address - allocation.region.address, allocation.region.bytes};
    const sim::SparseBytes::Source source = sim::repeating({period, period_bytes});
    allocation.sparse ? allocation.sparse->overwrite(range, source)
                      : source(0, {allocation.region.at(address), range.end - range.first});
  });
}

void wc_add_input(const char* name, Views view) {
  query("an upload", [&](Runtime& state) {
    sim::Tensor& tensor = add_tensor(name, view);
    tensor.is_input = tensor.is_partial = true;
    name_tensor(state, tensor.address, name, true);
  });
}

cudaStream_t wc_begin_call() {
  const std::scoped_lock lock(runtime().mutex);
  cudaDeviceSynchronize();
  the_case().has_call = true;
  begin_call(the_case().tensors, true);
  return static_cast<cudaStream_t>(job_stream());
}

void wc_add_output(const char* name, Views view) {
  query("a download", [&](Runtime& state) {
    const sim::Tensor output = unpack(view).at(0);
    for (sim::Tensor& known : the_case().tensors) {
      if (known.address != output.address || known.shape != output.shape || known.strides != output.strides) continue;
      known.is_partial = false;
      return;
    }
    name_tensor(state, add_tensor(name, view).address, name, false);
  });
}

const CaseReport* wc_end_case(bool has_raised) {
  Runtime& state = runtime();
  const std::scoped_lock lock(state.mutex);
  Case& ended = the_case();
  std::vector<sim::Tensor> tensors = std::exchange(ended.tensors, {});
  if (std::exchange(ended.has_call, false) && launch_log().launches().empty() && foreign_runtime_failure() != nullptr)
    wc_lacks(foreign_runtime_failure());
  call("the end of a case", [&](Runtime& /*state*/) { check_tensors(state, std::move(tensors)); });
  const std::optional<sim::Fault> fault =
      end_case(has_raised && state.taken_error ? cudaGetErrorName(state.taken_error->code) : nullptr);
  ended.fault = fault.value_or(sim::Fault{});
  ended.launches = launch_log().launches();
  ended.trace = trace();
  ended.caveat = case_summary().caveat;
  ended.report = {.kind = fault ? name_of(fault->kind) : nullptr,
                  .message = ended.fault.message.c_str(),
                  .memory = ended.fault.memory.c_str(),
                  .file = ended.fault.location.file.c_str(),
                  .other_file = ended.fault.other_location.file.c_str(),
                  .other_role = ended.fault.other_role.c_str(),
                  .line = ended.fault.location.line,
                  .other_line = ended.fault.other_location.line,
                  .launches = ended.launches.data(),
                  .launch_count = ended.launches.size(),
                  .trace = &ended.trace,
                  .trace_bytes = sizeof(Trace),
                  .caveat = ended.caveat.c_str()};

  begin_case({.poison = kPoisonBetweenCases});
  on_fault([](const sim::Fault& found) {
    const std::string place = found.location.file.empty() ? "" : " at " + to_string(found.location);
    fmt::print(stderr, "warpcheck: {}{}: {}\n", name_of(found.kind), place, found.message);
  });
  return &ended.report;
}

bool wc_is_sampling() { return runtime().device.is_sampling(); }

const char* wc_fault() {
  Runtime& state = runtime();
  const std::scoped_lock lock(state.mutex);
  return state.fault ? state.fault->message.c_str() : nullptr;
}

void wc_skip(const char* message) {
  query("an operator", [&](Runtime& state) { state.record({sim::NoVerdict::kTooLong, message}); });
}

void wc_lacks(const char* message) {
  query("an operator", [&](Runtime& state) { state.record({sim::NoVerdict::kUnsupported, message}); });
}

}  // namespace warpcheck::cudart
