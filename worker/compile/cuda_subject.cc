#include "worker/compile/cuda_subject.h"

#include "core/base/files.h"
#include "core/job/cpp_outline.h"
#include "oracle/abi.h"
#include "simulator/names.h"
#include "simulator/ptx/constants.h"
#include "simulator/ptx/parse.h"
#include "simulator/ptx/source_map.h"
#include "worker/compile/kernel_traits.h"
#include "worker/compile/nvcc.h"
#include "worker/compile/reference_source.h"

namespace warpcheck {
namespace {

oracle::KernelTraits unseen_traits(const Job& job) { return links_libraries(job) ? oracle::kUnseenCode : 0; }

// The first line of nvcc's output that has an error, without its warnings.
std::string first_error(const std::string& output) {
  const size_t at = output.find("error");
  if (at == std::string::npos) return output.substr(0, output.find('\n'));
  const size_t start = output.rfind('\n', at) + 1;
  return output.substr(start, output.find('\n', at) - start);
}

}  // namespace

CudaSubject::CudaSubject(const Job& job, BuildSettings settings, const CudaSubject* same_host)
    : info_{.job = job, .variants = variants_of(job), .arch = settings.arch},
      settings_(std::move(settings)),
      built_(build_job(job, info_.variants, settings_,
                       same_host != nullptr ? same_host->files() : std::span<const BuiltVariant>())) {
  info_.keeps_to_stream_order = std::ranges::all_of(built_, &BuiltVariant::keeps_to_stream_order);
  info_.hints.add_literals(job.call.text);
  for (const std::filesystem::path& source : job.sources) {
    if (!is_ptx(source)) info_.hints.add_literals(read_file(source));
  }
  for (size_t i = 0; i < built_.size(); ++i) {
    for (const int64_t choice : info_.variants[i].integers) info_.hints.add_size(choice);
    const ptx::Constants constants = ptx::constants_of(read_file(built_[i].ptx));
    for (const int64_t integer : constants.integers) info_.hints.add_size(integer);
    for (const double value : constants.floats) info_.hints.add_float(value);
    info_.undefined_symbols = built_[i].undefined_symbols;
    info_.uses_shared_memory |= constants.uses_shared_memory;
  }
}

LoadPlan CudaSubject::load_plan(DeviceCode code) const {
  if (code == DeviceCode::kNativeWithDelays) return plan_for(build_with_delays(info_.job, built_, settings_));
  std::vector<std::filesystem::path> files;
  for (const BuiltVariant& variant : built_) {
    if (code == DeviceCode::kPtx) {
      files.insert(files.end(), {variant.simulator_module, variant.ptx, variant.ptxas_log});
    } else {
      files.push_back(variant.gpu_module);
    }
  }
  return plan_for(std::move(files));
}

std::string CudaSubject::build_screen(int variant, const std::stop_token& stop) const {
  BuildSettings settings = settings_;
  settings.stop = stop;
  const BuildCache cache(settings.cache);
  const oracle::KernelTraits kernel =
      oracle::read_kernel_code(read_file(built_[variant].ptx)).traits | unseen_traits(info_.job);
  const auto build = [&](bool has_plain_vectors) {
    const std::string source = oracle::screen_source(info_.job, info_.variants[variant], kernel, has_plain_vectors);
    return read_file(Nvcc(info_.job, settings, cache).build_screen(source) / kScreenFile);
  };
  try {
    return build(false);
  } catch (const JobError&) {
    return build(true);
  }
}

LoadPlan CudaSubject::plan_for(std::vector<std::filesystem::path> files) const {
  LoadPlan plan{std::move(files), info_.job.path.parent_path(), settings_.confinement};
  for (const std::filesystem::path& file : plan.files) {
    if (plan.confinement && !file.empty()) plan.confinement->readable.push_back(file);
  }
  return plan;
}

void CudaSubject::count_lines(const Trace& trace, Coverage& coverage) const {
  if (trace.lines_loaded.none()) return;
  std::set<std::pair<std::string, int>> lines;
  std::set<std::string> idle_kernels;
  for (const BuiltVariant& variant : built_) {
    const ptx::Module module = ptx::parse(read_file(variant.ptx));
    lines.merge(ptx::users_lines(module));
    for (const ptx::Function& function : module.functions) {
      const std::string name = sim::short_name(function.name);
      // A library's kernels have none of the user's lines, and are its own concern.
      if (function.is_kernel && !trace.lines_loaded[Trace::bit(name, 0)] &&
          !ptx::users_lines({.files = module.files, .functions = {function}}).empty()) {
        idle_kernels.insert(name);
      }
    }
  }
  if (!idle_kernels.empty()) {
    std::vector<std::string> texts;
    for (const std::filesystem::path& source : info_.job.sources) {
      if (!is_ptx(source)) texts.push_back(read_text_file(source, "source"));
    }
    std::ranges::set_difference(idle_kernels, unreachable_names(info_.job, texts),
                                std::back_inserter(coverage.kernels_never_run));
  }
  for (const auto& [file, number] : lines) {
    const SourceLocation line{file, number};
    if (!trace.lines_loaded[Trace::bit(line)]) continue;
    ++coverage.kernel_lines;
    if (!trace.lines_run[Trace::bit(line)]) coverage.lines_never_run.push_back(line);
  }
}

CppReference::CppReference(const CudaSubject& subject, const std::filesystem::path& program) : subject_(subject) {
  const Reference& reference = subject.info().job.reference;
  const bool has_host_call = reference.implementation && !reference.runs_on_device;
  std::vector<std::filesystem::path> files;
  for (const BuiltVariant& variant : subject.files()) {
    files.insert(files.end(), {variant.reference, has_host_call ? variant.gpu_module : "", variant.ptx});
  }
  LoadPlan plan = subject.plan_for(std::move(files));
  command_ = {.arguments = {program, std::to_string(unseen_traits(subject.info().job))},
              .folder = plan.folder,
              .confinement = std::move(plan.confinement)};
  command_.arguments.insert(command_.arguments.end(), plan.files.begin(), plan.files.end());
}

// A mutant lives too briefly for that to pay, and another implementation leaves `body` nothing to compute.
bool CppReference::has_screen() const {
  const Job& job = subject_.info().job;
  return job.reference.can_be_split() && !job.reference.implementation && !job.mutation;
}

std::string CppReference::screen(int variant, const std::stop_token& stop) const try {
  if (subject_.info().variants[variant].precision == ElementType::kF64)
    throw Untestable("to judge f64 takes wider numbers than a GPU has");
  return subject_.build_screen(variant, stop);
} catch (const JobError& error) {
  throw Untestable("`body` does not compile for it: " + first_error(error.what()));
}

}  // namespace warpcheck
