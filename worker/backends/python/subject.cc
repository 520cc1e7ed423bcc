#include "worker/backends/python/subject.h"

#include <fmt/format.h>

#include <sstream>

#include "worker/backends/python/environment.h"

namespace warpcheck {
namespace {

// The sources start with the function's own module. The numbers of all that a test imports would be noise.
constexpr size_t kSourcesWithHints = 3;
// A reference's executor that uses the GPU takes about an eighth of this.
constexpr size_t kGpuBytesForEachScreen = size_t{8} << 30;

template <class Entry>
std::string names_option(std::string_view option, const std::vector<Entry>& entries) {
  std::string text = fmt::format("--{}=", option);
  for (const Entry& entry : entries) text += entry.name + " ";
  return text;
}

std::vector<std::string> tolerance_options(const Reference& reference) {
  return {fmt::format("--rtol={}", reference.rtol), fmt::format("--atol={}", reference.atol)};
}

}  // namespace

PythonHost::PythonHost(const Job& job, Machine machine, std::vector<std::filesystem::path> readable, int threads,
                       std::stop_token stop)
    : job_(job), machine_(std::move(machine)), stop_(std::move(stop)) {
  if (!machine_.confines) return;
  const Installation& installation = machine_.installation;
  Confinement& confinement = confinement_.emplace(confinement_for(installation));
  std::ranges::move(readable, std::back_inserter(confinement.readable));
  std::ranges::move(examine_python(installation).folders, std::back_inserter(confinement.readable));
  confinement.writable = {home_.emplace(installation.cache).path()};
  // One sandbox holds all of the job's executors, which would otherwise have one each.
  confinement.memory_bytes *= 2 * threads;
  confinement.threads *= 2 * threads;
}

std::unique_ptr<ForkServer> PythonHost::start(std::vector<std::string> arguments, bool uses_gpu) const {
  if (uses_gpu)
    arguments.push_back(fmt::format("--screens={}", 1 + machine_.gpu->memory_bytes / kGpuBytesForEachScreen));
  const std::string own = job_.python && !machine_.confines ? job_.python->interpreter : "";
  Command command = python_command(machine_.installation, "warpcheck.executor", arguments, own);
  command.folder = job_.path.parent_path();
  command.confinement = confinement_;
  // The executors already use every core.
  command.environment = {"OMP_NUM_THREADS=1", "MKL_NUM_THREADS=1", "OPENBLAS_NUM_THREADS=1", "PYTHONUNBUFFERED=1"};
  if (job_.python || job_.build.installed_torch)
    command.environment.push_back("WARPCHECK_ARCH=" + simulated_architecture(job_));
  if (uses_gpu) command.environment.push_back("CUDA_VISIBLE_DEVICES=" + machine_.gpu->uuid);
  if (command.confinement) {
    command.confinement->gpu = uses_gpu;
    for (const char* name : {"HOME=", "TMPDIR="}) command.environment.push_back(name + home_->path().string());
  }
  return std::make_unique<ForkServer>(command, machine_.installation.helper("warpcheck-fork"), stop_);
}

PythonSubject::PythonSubject(const Job& job, std::string arch, std::shared_ptr<const PythonHost> host)
    : info_{.job = job, .variants = variants_of(job), .arch = std::move(arch), .is_interpreted = true},
      host_(std::move(host)) {
  // Line by line, so that the numbers in a string of CUDA C++ are seen too.
  for (const std::filesystem::path& source :
       std::span(job.sources).first(std::min(job.sources.size(), kSourcesWithHints))) {
    std::istringstream lines(read_file(source));
    for (std::string line; std::getline(lines, line);) info_.hints.add_literals(line);
  }
}

ForkServer& PythonSubject::server(DeviceCode code) const {
  constexpr std::array kDevices = {"--device=sim", "--device=gpu", "--device=gpu-with-delays"};
  const std::scoped_lock lock(mutex_);
  std::unique_ptr<ForkServer>& server = servers_[code];
  if (!server) {
    std::vector<std::string> arguments = tolerance_options(info_.job.reference);
    arguments.insert(arguments.end(),
                     {kDevices[static_cast<size_t>(code)], "--subject=" + info_.job.python->subject.string(),
                      fmt::format("--devices={}", info_.job.devices)});
    server = host_->start(arguments, code != DeviceCode::kPtx);
  }
  return *server;
}

LoadPlan PythonSubject::load_plan(DeviceCode code) const { return {.executor = server(code).executor("kernel")}; }

PythonReference::PythonReference(const SubjectInfo& subject, std::span<const std::filesystem::path> ptx,
                                 bool has_unseen_code, bool uses_gpu, std::shared_ptr<const PythonHost> host)
    : host_(std::move(host)) {
  const Job& job = subject.job;
  const PythonFunction& function = *job.reference.python;
  std::vector<std::string> arguments = tolerance_options(job.reference);
  arguments.insert(arguments.end(), {"--file=" + function.file.string(), "--function=" + function.name,
                                     names_option("dims", job.dims), names_option("scalars", job.scalars)});
  for (const std::filesystem::path& file : ptx) arguments.push_back("--ptx=" + file.string());
  if (has_unseen_code) arguments.emplace_back("--unseen-code");
  if (job.tf32) arguments.emplace_back("--tf32");
  server_ = host_->start(arguments, uses_gpu);
}

}  // namespace warpcheck
