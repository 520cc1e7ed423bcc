#include "simulator/driver/tensors.h"

#include <vector>

namespace warpcheck::cudart {
namespace {

struct TensorState {
  bool may_be_renamed = false;
  bool is_of_capture = false;  // PyTorch keeps its memory for the graph, even once the tensor is gone
};

std::vector<uint64_t>& freed_tensors() {
  static auto* const addresses = new std::vector<uint64_t>;
  return *addresses;
}

}  // namespace

// It works after a fault too, since PyTorch's own error would hide that of the call that met the fault.
cudaError_t allocate_tensor(void** pointer, size_t bytes) {
  return query("the allocation of a tensor", [&](Runtime& state) {
    give(pointer, nullptr);
    if (bytes == 0) return;
    sim::GlobalMemory& memory = state.device.memory();
    std::erase_if(freed_tensors(), [&](uint64_t freed) {
      const sim::Allocation& allocation = *memory.nearest(freed);
      if (is_of_capture(allocation) && !allocation.reservation.expired()) return false;
      memory.release(freed);
      return true;
    });
    const uint64_t address = memory.allocate("a tensor", bytes, sim::Origin::kDevice, state.device.poison());
    if (address == 0) throw std::bad_alloc();
    memory.move_to_device(address, Runtime::current_device);
    memory.nearest(address)->state<TensorState>() = {.may_be_renamed = true,
                                                     .is_of_capture = state.captures.is_active()};
    *pointer = reinterpret_cast<void*>(address);
  });
}

cudaError_t free_tensor(void* pointer) {
  return query("the release of a tensor", [&](Runtime& /*state*/) {
    if (pointer != nullptr) freed_tensors().push_back(reinterpret_cast<uint64_t>(pointer));
  });
}

bool is_of_capture(const sim::Allocation& allocation) { return allocation.state<TensorState>().is_of_capture; }

void name_tensor(Runtime& state, uint64_t address, const std::string& name, bool is_final) {
  const sim::Allocation* allocation = state.device.memory().nearest(address);
  if (allocation == nullptr || !allocation->is_live || !allocation->state<TensorState>().may_be_renamed) return;
  allocation->state<TensorState>().may_be_renamed = !is_final;
  const_cast<sim::Allocation*>(allocation)->name = name;
}

std::vector<sim::Tensor> unpack(Views views) {
  std::vector<sim::Tensor> tensors(*views++);
  for (sim::Tensor& tensor : tensors) {
    tensor.address = *views++;
    tensor.element_bytes = *views++;
    const int64_t rank = *views++;
    tensor.shape.assign(views, views + rank);
    tensor.strides.assign(views + rank, views + 2 * rank);
    views += 2 * rank;
  }
  return tensors;
}

}  // namespace warpcheck::cudart
