#include "worker/engine/python_testbeds.h"

#include "worker/backends/python/subject.h"
#include "worker/compile/toolchain.h"

namespace warpcheck {
namespace {

// A sandboxed job that builds an extension needs the toolkit. One that uses only Triton does not.
std::vector<std::filesystem::path> readable_by(const EngineContext& context) {
  std::vector<std::filesystem::path> folders = context.readable;
  try {
    if (context.confine)
      std::ranges::copy(Toolchain::find(context.installation.prefix).folders, std::back_inserter(folders));
  } catch (const Untestable&) {
    return context.readable;
  }
  return folders;
}

}  // namespace

std::vector<Testbed> build_python_testbeds(const Job& job, std::optional<BackendId> backend, int threads,
                                           const EngineContext& context) {
  const Machine machine{context.installation, context.gpu, context.confine};
  std::vector<Testbed> testbeds;
  for (const BackendId id : backend ? std::vector{*backend} : automatic_backends(machine))
    testbeds.push_back(
        {.backend = make_backend(id, machine), .threads = threads_to_use(threads), .stop = context.stop});
  const auto host =
      std::make_shared<const PythonHost>(job, machine, readable_by(context), testbeds.back().threads, context.stop);
  std::shared_ptr<const PythonSubject> subject;
  bool is_on_gpu = false;
  for (Testbed& testbed : testbeds) {
    is_on_gpu = testbed.traits().code != DeviceCode::kPtx;
    subject = std::make_shared<const PythonSubject>(
        job, is_on_gpu ? "sm_" + std::to_string(machine.gpu->compute_capability) : simulated_architecture(job), host);
    testbed.subject = subject;
    testbed.reference = std::make_shared<const ReferenceOfPythonSubject>(subject, testbed.traits().code);
    subject->server(testbed.traits().code);
  }
  // They load side by side. The last back end must be able to, and the others are left out if they cannot.
  subject->load_plan(testbeds.back().traits().code);
  // This one is needed late in the search, and loads meanwhile.
  if (is_on_gpu) subject->server(DeviceCode::kNativeWithDelays);
  return testbeds;
}

}  // namespace warpcheck
