#include "simulator/driver/launch_log.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "simulator/driver/tensors.h"

namespace warpcheck::cudart {
namespace {

const LaunchLog* latest = nullptr;

}  // namespace

// Compilers number the parameters. For Triton's kernels, the Python package adds "$" and the name in the source.
const LaunchLog::KernelNames& LaunchLog::names_of(const sim::Kernel& kernel) {
  KernelNames& names = names_[&kernel];
  if (names.ptx != nullptr) return names;
  const auto symbol =
      std::ranges::find_if(runtime().symbols, [&](const auto& entry) { return entry.second.kernel == &kernel; });
  const LoadedModule& module = *symbol->second.module;
  names.ptx = module.text.c_str();
  for (const ptx::Variable& parameter : module.code.syntax().functions[kernel.main].parameters) {
    const size_t mark = parameter.name.rfind('$');
    names.parameters.push_back(mark != std::string::npos
                                   ? parameter.name.substr(mark + 1)
                                   : fmt::format("argument {} of {}", names.parameters.size() + 1, kernel.name));
  }
  return names;
}

sim::Interest LaunchLog::start_launch(const sim::Launch& launch) {
  const KernelNames& names = names_of(*launch.kernel);
  launches_.push_back({launch.kernel->name.c_str(),
                       names.ptx,
                       {launch.grid.x, launch.grid.y, launch.grid.z},
                       {launch.block.x, launch.block.y, launch.block.z},
                       launch.dynamic_shared_bytes});
  const std::vector<sim::Extent>& layout = launch.kernel->main_routine().parameters;
  for (size_t i = 0; i < layout.size(); ++i) {
    uint64_t address = 0;
    if (layout[i].bytes < sizeof address) continue;
    std::memcpy(&address, &launch.parameters[layout[i].offset], sizeof address);
    name_tensor(runtime(), address, names.parameters[i], false);
  }
  return sim::Interest::kNothing;
}

void start_launch_log() {
  auto log = std::make_unique<LaunchLog>();
  latest = log.get();
  runtime().device.checkers().add(std::move(log));
}

const LaunchLog& launch_log() { return *latest; }

}  // namespace warpcheck::cudart
