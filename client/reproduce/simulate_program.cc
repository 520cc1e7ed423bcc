// For tests: runs the main() of a CUDA program on the simulator. Arguments: the program as a shared object without a
// CUDA runtime, its PTX, and the log of ptxas.
#include <dlfcn.h>

#include <cstdio>

#include "core/base/files.h"
#include "simulator/runtime/session.h"

int main(int /*argc*/, char** argv) try {
  warpcheck::cudart::expect_module(warpcheck::read_file(argv[2]), warpcheck::read_file(argv[3]));
  warpcheck::cudart::set_device_count(2);
  warpcheck::cudart::begin_case({});
  warpcheck::cudart::on_fault([](const auto& fault) { std::printf("simulator: %s\n", fault.message.c_str()); });
  void* library = dlopen(argv[1], RTLD_LAZY);
  if (library == nullptr) throw std::runtime_error(dlerror());
  return reinterpret_cast<int (*)()>(dlsym(library, "main"))();
} catch (const std::exception& error) {
  std::puts(error.what());
  return 3;
}
