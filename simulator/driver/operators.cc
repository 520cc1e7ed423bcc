// Shows the checkers what PyTorch's operators read and write.
#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

#include "simulator/check/undefined_bytes.h"
#include "simulator/driver/python_api.h"
#include "simulator/driver/tensors.h"
#include "simulator/sampling/sampler.h"

namespace warpcheck::cudart {
namespace {

// A view with several kinds of gaps needs many areas. The order of streams is checked on its first ones only.
constexpr size_t kMostAreas = 16;

// A byte that the last wc_read found undefined.
thread_local uint64_t undefined_address = 0;

// While a replay runs an operator: the graph's own stream, which stands for the one that was captured.
thread_local const sim::StreamId* replaying_stream = nullptr;

std::map<int64_t, std::weak_ptr<int64_t>>& captured_operators() {
  static auto* const operators = new std::map<int64_t, std::weak_ptr<int64_t>>;
  return *operators;
}

void transfer(Runtime& state, cudaStream_t stream, const char* name, const sim::Area& to, const sim::Area& from = {}) {
  replaying_stream != nullptr ? state.transfer(*replaying_stream, name, to, from)
                              : state.transfer(stream, name, to, from);
}

// Calls visit(allocation, range) with the bytes from the first element of each view to its last.
template <class Visit>
void for_each_span(Views views, Visit visit) {
  for (const sim::Tensor& view : unpack(views)) {
    const sim::Allocation& allocation = *runtime().device.memory().nearest(view.address);
    const uint64_t first = view.address - allocation.region.address;
    uint64_t elements = 1;
    for (size_t i = 0; i < view.shape.size(); ++i) elements += (view.shape[i] - 1) * view.strides[i];
    visit(allocation, sim::ByteRange{first, first + elements * view.element_bytes});
  }
}

// The same bytes in as few runs as can be, in the order of memory.
sim::Tensor simplified(const sim::Tensor& view) {
  std::vector<std::pair<int64_t, int64_t>> axes;
  for (size_t i = 0; i < view.shape.size(); ++i) {
    if (view.shape[i] > 1 && view.strides[i] != 0)
      axes.emplace_back(view.strides[i] * view.element_bytes, view.shape[i]);
  }
  std::ranges::sort(axes);
  sim::Tensor bytes{.address = view.address, .element_bytes = 1, .shape = {view.element_bytes}, .strides = {1}};
  for (const auto& [stride, extent] : axes) {
    if (stride == bytes.shape.front() * bytes.strides.front()) {
      bytes.shape.front() *= extent;
    } else {
      bytes.shape.insert(bytes.shape.begin(), extent);
      bytes.strides.insert(bytes.strides.begin(), stride);
    }
  }
  return bytes;
}

std::vector<sim::Area> areas_of(const sim::Tensor& bytes) {
  const size_t rank = bytes.shape.size();
  sim::Area rows{bytes.address, static_cast<uint64_t>(bytes.shape.back())};
  if (rank == 1) return {rows};
  rows.height = bytes.shape[rank - 2];
  rows.pitch = bytes.strides[rank - 2];
  std::vector<sim::Area> areas{rows};
  for (size_t axis = rank - 2; axis-- > 0;) {
    const size_t inner = areas.size();
    for (size_t i = inner; i < std::min<size_t>(inner * bytes.shape[axis], kMostAreas); ++i) {
      rows.address = areas[i - inner].address + bytes.strides[axis];
      areas.push_back(rows);
    }
  }
  return areas;
}

// Calls visit(undefined, offset, address, count) for each run of a simplified view.
template <class Visit>
void for_each_run(Runtime& state, const sim::Tensor& bytes, Visit visit) {
  if (state.device.is_sampling()) return;
  const sim::Allocation& allocation = *state.device.memory().nearest(bytes.address);
  sim::UndefinedBytes& undefined = sim::undefined_in(allocation);
  if (undefined.difference.empty()) return;
  bytes.for_each_run(
      [&](uint64_t address, uint64_t count) { visit(undefined, address - allocation.region.address, address, count); });
}

// Prefers a byte that something has read before, since that read is the one to blame.
uint64_t find_undefined(Runtime& state, const sim::Tensor& bytes) {
  uint64_t found = 0;
  bool has_origin = false;
  for_each_run(state, bytes, [&](sim::UndefinedBytes& undefined, uint64_t offset, uint64_t address, uint64_t count) {
    if (has_origin || undefined.difference.empty()) return;
    const std::byte* run = &undefined.difference[offset];
    if (run[0] == std::byte{} && std::memcmp(run, run + 1, count - 1) == 0) {
      if (count == undefined.tracked_bytes) undefined = {.tracked_bytes = count};
      return;
    }
    for (uint64_t i = 0; i < count && !has_origin && (found == 0 || !undefined.origins.empty()); ++i) {
      if (run[i] == std::byte{}) continue;
      has_origin = undefined.origin(offset + i) != 0;
      if (found == 0 || has_origin) found = address + i;
    }
  });
  return found;
}

// To the checkers, the operator copies the byte that wc_read found. They then know the first read of `address`.
void pass_on_undefined(Runtime& state, const char* name, cudaStream_t stream, uint64_t address) {
  transfer(state, stream, name, {address, 1}, {undefined_address, 1});
  state.device.checkers().before_copy();
}

}  // namespace

std::byte* wc_host_memory(uint64_t address, uint64_t bytes) {
  const std::scoped_lock lock(runtime().mutex);
  return runtime().device.memory().find(address, bytes);
}

Reading wc_read(const char* name, cudaStream_t stream, Views views) {
  undefined_address = 0;
  const cudaError_t error = call(name, [&](Runtime& state) {
    for (const sim::Tensor& view : unpack(views)) {
      const sim::Tensor bytes = simplified(view);
      for (const sim::Area& area : areas_of(bytes)) transfer(state, stream, name, {}, area);
      if (undefined_address == 0) undefined_address = find_undefined(state, bytes);
    }
  });
  if (error != cudaSuccess) return Reading::kFaulted;
  return undefined_address != 0 ? Reading::kUndefined : Reading::kDefined;
}

bool wc_write(const char* name, cudaStream_t stream, Views views) {
  const cudaError_t error = call(name, [&](Runtime& state) {
    for (const sim::Tensor& view : unpack(views)) {
      const sim::Tensor bytes = simplified(view);
      for (const sim::Area& area : areas_of(bytes)) transfer(state, stream, name, area);
      for_each_run(state, bytes, [](sim::UndefinedBytes& undefined, uint64_t offset, uint64_t, uint64_t count) {
        if (count == undefined.tracked_bytes) undefined = {.tracked_bytes = count};
        if (!undefined.difference.empty()) std::memset(&undefined.difference[offset], 0, count);
      });
    }
  });
  return error == cudaSuccess;
}

const std::byte* wc_difference(uint64_t address) {
  const std::scoped_lock lock(runtime().mutex);
  const sim::Allocation& allocation = *runtime().device.memory().nearest(address);
  const std::vector<std::byte>& difference = sim::undefined_in(allocation).difference;
  return difference.empty() ? nullptr : &difference[address - allocation.region.address];
}

bool wc_write_undefined(const char* name, cudaStream_t stream, Views view, const std::byte* difference, bool is_new) {
  const cudaError_t error = call(name, [&](Runtime& state) {
    const sim::Tensor bytes = simplified(unpack(view).at(0));
    for (const sim::Area& area : areas_of(bytes)) transfer(state, stream, name, area);
    sim::undefined_in(*state.device.memory().nearest(bytes.address)).prepare_store();
    std::optional<sim::OriginId> origin;
    for_each_run(state, bytes, [&](sim::UndefinedBytes& undefined, uint64_t offset, uint64_t address, uint64_t count) {
      for (uint64_t i = 0; i < count; ++i) {
        const std::byte bits = difference[address + i - bytes.address];
        if (bits != std::byte{} && (is_new || bits != undefined.difference[offset + i])) {
          if (!origin) pass_on_undefined(state, name, stream, address + i);
          origin = undefined.origins[offset + i] = origin.value_or(undefined.origins[offset + i]);
        }
        undefined.difference[offset + i] = bits;
      }
    });
  });
  return error == cudaSuccess;
}

bool wc_can_compute(Views reads, Views writes) {
  const std::scoped_lock lock(runtime().mutex);
  bool can = true;
  for_each_span(reads, [&](const sim::Allocation& allocation, sim::ByteRange range) {
    can = can && sim::Sampler::prepare_read(allocation, range);
  });
  // What lies between the elements of a view must be known too, since the whole of its span is about to be.
  for_each_span(writes, [&](const sim::Allocation& allocation, sim::ByteRange range) {
    can = can && sim::Sampler::prepare_read(allocation, range);
  });
  if (can) for_each_span(writes, sim::Sampler::prepare_write);
  return can;
}

void wc_forget(Views views) {
  const std::scoped_lock lock(runtime().mutex);
  for_each_span(views, sim::Sampler::forget);
}

bool wc_is_of_capture(uint64_t address) {
  const std::scoped_lock lock(runtime().mutex);
  const sim::Allocation* allocation = runtime().device.memory().nearest(address);
  return allocation != nullptr && is_of_capture(*allocation);
}

bool wc_is_capturing(cudaStream_t stream) {
  bool is_capturing = false;
  query(__func__, [&](Runtime& state) { is_capturing = state.captures.of(state.resolve(stream)) != nullptr; });
  return is_capturing;
}

bool wc_is_in_graph(int64_t number) {
  const std::scoped_lock lock(runtime().mutex);
  std::erase_if(captured_operators(), [](const auto& entry) { return entry.second.expired(); });
  return captured_operators().contains(number);
}

bool wc_capture(cudaStream_t stream, void (*run)(int64_t), int64_t number) {
  const std::scoped_lock lock(runtime().mutex);
  const auto kept = std::make_shared<int64_t>(number);
  captured_operators()[number] = kept;
  const auto replay = [run, kept](void* own_stream) {
    replaying_stream = static_cast<const sim::StreamId*>(own_stream);
    run(*kept);
    replaying_stream = nullptr;
  };
  return call("an operator", [&](Runtime& state) {
           submit(state, stream, HostCall{.function = replay, .is_device_work = true});
         }) == cudaSuccess;
}

void wc_blame(const char* name, cudaStream_t stream, const char* harm) {
  call(name, [&](Runtime& state) {
    // The checkers report an undefined value that reaches an output, so the harm is described to them as one.
    const uint64_t address = state.device.memory().allocate(harm, 1, sim::Origin::kVariable, 0);
    if (address == 0) throw std::bad_alloc();
    pass_on_undefined(state, name, stream, address);
    state.device.checkers().start_call({{.name = harm, .address = address, .element_bytes = 1, .is_output = true}}, {});
    if (const std::optional<sim::Fault> fault = state.device.checkers().end_call()) state.record(*fault);
    state.device.checkers().start_call({}, {});
    state.device.memory().release(address);
  });
}

}  // namespace warpcheck::cudart
