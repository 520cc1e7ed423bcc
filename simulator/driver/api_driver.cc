// The driver's calls that load PTX and launch it, and those that PyTorch and the kernels for its references need.
// Each is done by the runtime's call.
#include <cuda.h>

#include <cstdio>

#include "simulator/driver/modules.h"
#include "simulator/driver/start.h"
#include "simulator/runtime/runtime.h"

namespace warpcheck::cudart {
namespace {

CUcontext only_context() { return reinterpret_cast<CUcontext>(0x200); }

// The two libraries number their errors alike. The driver's are not kept for cudaGetLastError.
CUresult result_of(cudaError_t error) {
  if (error != cudaSuccess) cudaGetLastError();
  return static_cast<CUresult>(error == cudaErrorInvalidConfiguration ? cudaErrorInvalidValue : error);
}

template <class T, class U>
CUresult answer(T* destination, const U& value) {
  return result_of(query("a query of the driver", [&](Runtime&) { give(destination, value); }));
}

}  // namespace

extern "C" {

CUresult cuGetProcAddress(const char* name, void** function, int /*version*/, cuuint64_t /*flags*/,
                          CUdriverProcAddressQueryResult* status) {
  void* found = own_function((std::string(name) + "_v2").c_str());
  if (found == nullptr) found = own_function(name);
  if (status != nullptr)
    *status = found != nullptr ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
  return answer(function, found);
}

CUresult cuDeviceGetCount(int* count) { return result_of(cudaGetDeviceCount(count)); }

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  return ordinal >= 0 && ordinal < runtime().device_count ? answer(device, ordinal) : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  return result_of(cudaDeviceGetAttribute(value, static_cast<cudaDeviceAttr>(attribute), device));
}

CUresult cuDeviceGetName(char* name, int bytes, CUdevice device) {
  cudaDeviceProp properties{};
  const cudaError_t error = cudaGetDeviceProperties(&properties, device);
  std::snprintf(name, bytes, "%s", properties.name);
  return result_of(error);
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice /*device*/) { return answer(context, only_context()); }

CUresult cuDevicePrimaryCtxGetState(CUdevice /*device*/, unsigned* flags, int* is_active) {
  if (flags != nullptr) *flags = 0;
  return answer(is_active, 1);
}

CUresult cuCtxGetCurrent(CUcontext* context) { return answer(context, only_context()); }

CUresult cuCtxSetCurrent(CUcontext /*context*/) { return CUDA_SUCCESS; }

CUresult cuCtxGetDevice(CUdevice* device) { return answer(device, Runtime::current_device); }

CUresult cuCtxSynchronize() { return result_of(cudaDeviceSynchronize()); }

CUresult cuStreamSynchronize(CUstream stream) { return result_of(cudaStreamSynchronize(stream)); }

CUresult cuDeviceGetDefaultMemPool(CUmemoryPool* pool, CUdevice device) {
  return result_of(cudaDeviceGetDefaultMemPool(pool, device));
}

CUresult cuMemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void* value) {
  return result_of(cudaMemPoolSetAttribute(pool, static_cast<cudaMemPoolAttr>(attribute), value));
}

CUresult cuMemAllocAsync(CUdeviceptr* address, size_t bytes, CUstream stream) {
  return result_of(cudaMallocAsync(reinterpret_cast<void**>(address), bytes, stream));
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream) {
  return result_of(cudaFreeAsync(reinterpret_cast<void*>(address), stream));
}

CUresult cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t bytes) {
  return result_of(cudaMemcpy(reinterpret_cast<void*>(to), reinterpret_cast<void*>(from), bytes, cudaMemcpyDefault));
}

// Callers ask this to tell host memory from the device's, so a refusal is an answer, and no error of theirs.
CUresult cuPointerGetAttribute(void* value, CUpointer_attribute attribute, CUdeviceptr pointer) {
  bool is_known = false;
  const cudaError_t error = query(__func__, [&](Runtime& state) {
    if (attribute != CU_POINTER_ATTRIBUTE_DEVICE_POINTER) throw Untestable("it knows only a pointer's device address");
    is_known = state.device.memory().nearest(pointer) != nullptr;
    if (is_known) give(static_cast<CUdeviceptr*>(value), pointer);
  });
  return error == cudaSuccess && !is_known ? CUDA_ERROR_INVALID_VALUE : result_of(error);
}

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  return result_of(query(__func__, [&](Runtime& state) {
    check(image != nullptr, cudaErrorInvalidValue, "the image is null");
    give(module, reinterpret_cast<CUmodule>(&load_image(state, image, "the module")));
  }));
}

CUresult cuModuleLoadDataEx(CUmodule* module, const void* image, unsigned /*count*/, CUjit_option* /*options*/,
                            void** /*values*/) {
  return cuModuleLoadData(module, image);
}

CUresult cuModuleLoadFatBinary(CUmodule* module, const void* image) { return cuModuleLoadData(module, image); }

// Reports point into a module, so it is kept.
CUresult cuModuleUnload(CUmodule /*module*/) { return CUDA_SUCCESS; }

// A function's handle is an address that stands for a stub's.
CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  return result_of(query(__func__, [&](Runtime& state) {
    auto* loaded = reinterpret_cast<LoadedModule*>(module);
    const std::optional<uint32_t> index = loaded->code.find_function(name);
    check(index.has_value(), cudaErrorSymbolNotFound, "the module has no such kernel");
    const void* handle = &loaded->code.syntax().functions[index.value_or(0)];
    state.symbols.try_emplace(handle, Symbol{.module = loaded, .name = name});
    give(function, static_cast<CUfunction>(const_cast<void*>(handle)));
  }));
}

CUresult cuModuleGetGlobal(CUdeviceptr* address, size_t* bytes, CUmodule module, const char* name) {
  return result_of(query(__func__, [&](Runtime&) {
    sim::Module& code = reinterpret_cast<LoadedModule*>(module)->code;
    const ptx::Variable* variable = code.find_variable(name);
    check(variable != nullptr, cudaErrorSymbolNotFound, "the module has no such variable");
    if (address != nullptr) *address = code.address_of(*variable);
    if (bytes != nullptr) *bytes = variable->bytes();
  }));
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
  return result_of(cudaFuncSetAttribute(function, static_cast<cudaFuncAttribute>(attribute), value));
}

CUresult cuFuncSetCacheConfig(CUfunction /*function*/, CUfunc_cache /*preference*/) { return CUDA_SUCCESS; }

CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void** arguments, void** extra) {
  if (extra != nullptr)
    return result_of(query(__func__, [](Runtime&) { throw Untestable("its arguments are packed in a buffer"); }));
  const cudaLaunchConfig_t same{{config->gridDimX, config->gridDimY, config->gridDimZ},
                                {config->blockDimX, config->blockDimY, config->blockDimZ},
                                config->sharedMemBytes,
                                config->hStream,
                                reinterpret_cast<cudaLaunchAttribute*>(config->attrs),
                                config->numAttrs};
  return result_of(cudaLaunchKernelExC(&same, function, arguments));
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                        unsigned block_y, unsigned block_z, unsigned shared_bytes, CUstream stream, void** arguments,
                        void** extra) {
  const CUlaunchConfig config{grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes, stream};
  return cuLaunchKernelEx(&config, function, arguments, extra);
}

cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** function, unsigned /*version*/,
                                             unsigned long long flags, cudaDriverEntryPointQueryResult* status) {
  return static_cast<cudaError_t>(
      cuGetProcAddress(name, function, 0, flags, reinterpret_cast<CUdriverProcAddressQueryResult*>(status)));
}

}  // extern "C"

}  // namespace warpcheck::cudart
