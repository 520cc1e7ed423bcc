#include "worker/engine/cuda_testbeds.h"

#include "worker/backends/python/environment.h"
#include "worker/backends/python/subject.h"
#include "worker/compile/nvcc.h"
#include "worker/engine/installed_torch.h"

namespace warpcheck {
namespace {

BuildSettings settings_for(const CudaTarget& target, std::span<const Testbed> testbeds, const EngineContext& context) {
  const auto takes = [&](DeviceCode code) {
    return std::ranges::any_of(testbeds, [&](const Testbed& testbed) { return testbed.traits().code == code; });
  };
  const Installation& installation = context.installation;
  BuildSettings settings{.toolchain = target.toolchain,
                         .include_folder = installation.prefix / "share/warpcheck/include",
                         .cache = installation.cache,
                         .arch = target.arch,
                         .torch = target.torch,
                         .for_simulator = takes(DeviceCode::kPtx),
                         .for_gpu = takes(DeviceCode::kNative),
                         .threads = testbeds.front().threads,
                         .stop = context.stop};
  if (context.confine) {
    settings.confinement = confinement_for(installation);
    std::ranges::copy(settings.toolchain.folders, std::back_inserter(settings.confinement->readable));
    std::ranges::copy(context.readable, std::back_inserter(settings.confinement->readable));
    if (!target.torch.library_folder.empty())
      std::ranges::copy(examine_python(installation).folders, std::back_inserter(settings.confinement->readable));
  }
  return settings;
}

std::shared_ptr<const ReferenceModel> reference_of(const CudaSubject& subject, const CudaTarget& target,
                                                   std::span<const Testbed> testbeds, const EngineContext& context) {
  const Job& job = subject.info().job;
  if (!job.reference.python)
    return std::make_shared<const CppReference>(subject, context.installation.helper("warpcheck-reference"));
  std::vector<std::filesystem::path> ptx;
  for (const BuiltVariant& variant : subject.files()) ptx.push_back(variant.ptx);
  std::vector<std::filesystem::path> readable = context.readable;
  readable.insert(readable.end(), ptx.begin(), ptx.end());
  const bool uses_gpu =
      std::ranges::any_of(testbeds, [](const Testbed& testbed) { return testbed.traits().code != DeviceCode::kPtx; });
  return std::make_shared<const PythonReference>(
      subject.info(), ptx, links_libraries(job), uses_gpu,
      std::make_shared<const PythonHost>(job, target.machine, std::move(readable), testbeds.front().threads,
                                         context.stop));
}

}  // namespace

CudaTarget target_for(const Job& job, const EngineContext& context) {
  CudaTarget target{.machine = {context.installation, context.gpu, context.confine},
                    .toolchain = Toolchain::find(context.installation.prefix),
                    .arch = "sm_80"};
  if (job.build.installed_torch) {
    target.torch = find_installed_torch(context.installation);
    if (target.machine.gpu) target.machine.gpu->obstacle = R"(a job with torch = "installed" does not run on a GPU)";
  }
  if (std::optional<GpuInfo>& gpu = target.machine.gpu; gpu && gpu->obstacle.empty()) {
    try {
      target.arch = architecture_for_gpu(gpu->compute_capability, target.toolchain.compute_capabilities());
    } catch (const Untestable& reason) {
      gpu->obstacle = reason.what();
    }
  }
  if (job.build.arch) target.arch = *job.build.arch;
  return target;
}

CudaTestbeds build_testbeds(const Job& job, std::span<const BackendId> backends, int threads,
                            const EngineContext& context, const CudaSubject* same_host) {
  return build_testbeds(job, target_for(job, context), backends, threads, context, same_host);
}

CudaTestbeds build_testbeds(const Job& job, const CudaTarget& target, std::span<const BackendId> backends, int threads,
                            const EngineContext& context, const CudaSubject* same_host) {
  CudaTestbeds built;
  for (const BackendId id : backends) {
    built.testbeds.push_back(
        {.backend = make_backend(id, target.machine), .threads = threads_to_use(threads), .stop = context.stop});
  }
  built.subject = std::make_shared<const CudaSubject>(job, settings_for(target, built.testbeds, context), same_host);
  const auto reference = reference_of(*built.subject, target, built.testbeds, context);
  std::shared_ptr<const Subject> subject = built.subject;
  if (job.build.installed_torch) {
    std::vector<std::filesystem::path> readable = built.subject->load_plan(DeviceCode::kPtx).files;
    std::ranges::copy(context.readable, std::back_inserter(readable));
    subject =
        run_in_python(built.subject, std::make_shared<const PythonHost>(job, target.machine, std::move(readable),
                                                                        built.testbeds.front().threads, context.stop));
  }
  for (Testbed& testbed : built.testbeds) {
    testbed.subject = subject;
    testbed.reference = reference;
  }
  return built;
}

}  // namespace warpcheck
