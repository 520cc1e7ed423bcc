// Makes this library the process's CUDA.
#include "simulator/driver/start.h"

#include <dlfcn.h>

#include <cctype>
#include <exception>
#include <string>

#include "simulator/driver/foreign_code.h"
#include "simulator/driver/launch_log.h"
#include "simulator/driver/linked_code.h"
#include "simulator/driver/modules.h"
#include "simulator/driver/python_api.h"
#include "simulator/driver/rebind.h"
#include "simulator/driver/tensors.h"

namespace warpcheck::cudart {
namespace {

void* allocator_function(std::string_view name) {
  if (name == "cudaMalloc") return reinterpret_cast<void*>(allocate_tensor);
  return name == "cudaFree" ? reinterpret_cast<void*>(free_tensor) : nullptr;
}

// c10::cuda::device_count keeps its first answer, and the import of many modules has asked it.
void* device_count_function(std::string_view name) {
  const auto count = +[] { return static_cast<int8_t>(runtime().device_count); };
  return name == "_ZN3c104cuda12device_countEv" ? reinterpret_cast<void*>(count) : nullptr;
}

}  // namespace

void* own_function(const char* name) {
  static void* const library = [] {
    Dl_info place{};
    dladdr(reinterpret_cast<void*>(wc_start), &place);
    return dlopen(place.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  }();
  const std::string_view text = name;
  const bool is_cudas =
      text.starts_with("cuda") || text.starts_with("__cuda") || (text.starts_with("cu") && std::isupper(name[2]) != 0);
  return is_cudas ? dlsym(library, name) : nullptr;
}

void adopt_linked_code() {
  runtime().load_module = load_registered;
  rebind_imports("lib", library_function);
}

void wc_start(int architecture) {
  Runtime& state = runtime();
  state.model = model_of(architecture);
  state.load_module = load_registered;
  start_launch_log();
  wc_end_case(false);
}

const char* wc_take_over(int devices) {
  runtime().device_count = devices;
  try {
    rebind_exports("libcudart", own_function);
    rebind_exports("libcuda.so", own_function);
    rebind_imports("", own_function);
    rebind_exports("libcu", library_function);
    rebind_imports("libtorch_cuda", library_function);
    rebind_exports("libc10_cuda", device_count_function);
    rebind_imports("", device_count_function);
    rebind_imports("libc10_cuda", allocator_function);
    return nullptr;
  } catch (const std::exception& error) {
    static std::string message;
    return (message = error.what()).c_str();
  }
}

}  // namespace warpcheck::cudart
