// The memory of PyTorch's tensors. Each has one allocation of exactly its size.
#pragma once

#include <vector>

#include "simulator/check/tensors.h"
#include "simulator/driver/python_api.h"
#include "simulator/runtime/runtime.h"

namespace warpcheck::cudart {

// They take the place of cudaMalloc and cudaFree in PyTorch's allocator. As with its cache, a free waits for nothing,
// and the memory stays usable until the next allocation could take it.
cudaError_t allocate_tensor(void** pointer, size_t bytes);
cudaError_t free_tensor(void* pointer);

// Whether it is a tensor that was allocated while a graph was being captured.
bool is_of_capture(const sim::Allocation& allocation);

// Messages use this name from now on. It has no effect on other memory, or once a name `is_final`.
void name_tensor(Runtime& state, uint64_t address, const std::string& name, bool is_final);

std::vector<sim::Tensor> unpack(Views views);

}  // namespace warpcheck::cudart
