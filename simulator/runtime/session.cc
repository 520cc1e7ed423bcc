#include "simulator/runtime/session.h"

#include <utility>

#include "simulator/ptx/parse.h"
#include "simulator/runtime/runtime.h"

namespace warpcheck::cudart {
namespace {

// Returns the pointer to what has just been placed at `address`.
void* keep_for_case(Runtime& state, uint64_t address, int device) {
  if (address == 0) throw Untestable("the job has more allocations than the simulator has room for");
  state.device.memory().move_to_device(address, device);
  state.mapped.push_back(address);
  return reinterpret_cast<void*>(address);
}

}  // namespace

void expect_module(std::string_view ptx, std::string_view ptxas_log, const std::string& library) {
  Runtime& state = runtime();
  ptx::Module syntax = ptx::parse(ptx);
  if (syntax.address_size != 64) throw Untestable("the simulator runs only PTX with 64-bit addresses");
  state.model = model_of(syntax.architecture());
  state.modules.push_back(
      {sim::Module(std::move(syntax), state.device.memory()), ptx::parse_ptxas_log(ptxas_log), std::string(ptx)});
  state.expected_module = &state.modules.back();
  state.expected_library = library;
}

void begin_case(const CaseSettings& settings) {
  Runtime& state = runtime();
  const std::scoped_lock lock(state.mutex);
  const DeviceTurn turn(state);
  state.host_functions.run_before(state.timeline().everything());
  state.device.reset({.schedule = settings.schedule,
                      .poison = settings.poison,
                      .step_limit = settings.step_limit,
                      .perturbation = settings.perturbation});
  state.device.checkers().waivers() = sim::Waivers(settings.waivers);
  state.last_serial_before_case = state.device.memory().last_serial();
  for (auto& entry : state.events) entry.second.milestone = entry.second.awaited = {};
  state.graphs.start_case();
  state.schedule = settings.schedule;
  state.unready_answers.clear();
  state.tensors_device = settings.tensors_device;
  Runtime::current_device = settings.current_device;
  if (!settings.sampled_places.empty()) state.device.start_sampling(settings.sampled_places);
}

void set_device_count(int count) { runtime().device_count = count; }

void* map_memory(const std::string& name, std::span<std::byte> memory, size_t offset) {
  Runtime& state = runtime();
  const std::scoped_lock lock(state.mutex);
  return keep_for_case(state, state.device.memory().map(name, memory, offset), state.tensors_device);
}

void* map_sparse(const std::string& name, uint64_t bytes, sim::SparseBytes::Source source, size_t offset) {
  Runtime& state = runtime();
  const std::scoped_lock lock(state.mutex);
  auto memory = std::make_unique<sim::SparseBytes>(bytes, std::move(source));
  return keep_for_case(state, state.device.memory().map(name, std::move(memory), offset, sim::Origin::kMapped),
                       state.tensors_device);
}

void* allocate_scratch(const std::string& name, uint64_t bytes, uint32_t word, bool is_on_current_device) {
  constexpr uint64_t kMostBytes = uint64_t{1} << 30;
  Runtime& state = runtime();
  const std::scoped_lock lock(state.mutex);
  if (bytes > kMostBytes && !state.device.is_sampling()) return nullptr;
  const uint64_t address = state.device.memory().allocate(name, bytes, sim::Origin::kScratch, word);
  if (address == 0) return nullptr;
  return keep_for_case(state, address, is_on_current_device ? Runtime::current_device : state.tensors_device);
}

const sim::Allocation* allocation_at(const void* pointer) {
  const auto address = reinterpret_cast<uint64_t>(pointer);
  const sim::Allocation* allocation = runtime().device.memory().nearest(address);
  return allocation != nullptr && allocation->is_live && allocation->region.address == address ? allocation : nullptr;
}

void begin_call(std::vector<sim::Tensor> tensors, bool stream_ordered) {
  const sim::StreamId stream = runtime().stream_id(static_cast<cudaStream_t>(job_stream()));
  runtime().device.checkers().start_call(std::move(tensors), stream_ordered ? std::optional(stream) : std::nullopt);
}

void* job_stream() {
  Runtime& state = runtime();
  if (!state.streams.contains(state.job_stream))
    state.job_stream = state.create_stream({.flags = cudaStreamNonBlocking});
  state.streams.at(state.job_stream).device = state.tensors_device;
  return state.job_stream;
}

void on_fault(std::function<void(const sim::Fault&)> listener) { runtime().fault_listener = std::move(listener); }

const char* last_error() {
  const std::optional<Refusal>& error = runtime().last_error ? runtime().last_error : runtime().taken_error;
  return error ? error->reason.c_str() : nullptr;
}

std::optional<sim::Fault> end_case(const char* raised) {
  Runtime& state = runtime();
  const std::scoped_lock lock(state.mutex);
  const DeviceTurn turn(state, HostIs::kDone);
  if (const std::optional<Stall> stall = std::exchange(state.stall, std::nullopt)) state.record(stall->fault);
  std::optional<sim::Fault> fault = state.fault;
  if (!fault && state.last_error) fault = {FindingKind::kLaunchError, state.last_error->reason};
  if (!fault && raised != nullptr) {
    const bool is_known = state.taken_error && cudaGetErrorName(state.taken_error->code) == std::string_view(raised);
    fault = {FindingKind::kLaunchError,
             is_known ? state.taken_error->reason : std::string("the call raised ") + raised};
  }
  if (state.captures.abandon() && !fault)
    fault = {FindingKind::kLaunchError, "the call ends with a stream still capturing"};
  if (!fault) fault = state.device.checkers().end_call();
  // Only now, since the check of the caller's stream must not count these waits.
  if (fault) state.fault = fault;
  state.host_functions.end_case(__builtin_frame_address(0));
  state.timeline().make_host_wait(state.timeline().everything());
  for (const uint64_t address : state.mapped) state.device.memory().release(address);
  state.mapped.clear();
  state.device.memory().recycle();
  state.last_error.reset();
  state.taken_error.reset();
  return std::exchange(state.fault, std::nullopt);
}

CaseSummary case_summary() {
  Runtime& state = runtime();
  CaseSummary result{state.device.steps(), state.device.checkers().waivers().used()};
  if (state.device.has_used_tensor_memory())
    result.caveat = "the simulator's tcgen05 follows the PTX manual and CUTLASS, and was not compared with hardware";
  result.perturbed_line = state.device.perturbed_line();
  state.device.memory().for_each_live([&](const sim::Allocation& allocation) {
    if (!allocation.storage || allocation.origin == sim::Origin::kVariable) return;
    result.held_bytes += allocation.region.bytes;
    if (allocation.serial > state.last_serial_before_case) result.new_allocation = allocation.name;
  });
  return result;
}

Trace trace() { return runtime().device.trace(); }

bool waive_leak() { return runtime().device.checkers().waivers().waive_anywhere(FindingKind::kLeak); }

bool is_simulating() { return Simulating::is_active; }

}  // namespace warpcheck::cudart
