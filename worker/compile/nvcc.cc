#include "worker/compile/nvcc.h"

#include <fmt/format.h>

#include <algorithm>
#include <regex>

#include "core/base/environment.h"
#include "core/base/files.h"
#include "core/base/hash.h"
#include "core/sandbox/process.h"
#include "harness/harness_abi.h"
#include "simulator/ptx/delays.h"
#include "worker/compile/call_wrapper.h"
#include "worker/compile/diagnostics.h"
#include "worker/compile/harness_source.h"
#include "worker/compile/ptx_source.h"

namespace warpcheck {
namespace {

namespace fs = std::filesystem;

constexpr Seconds kCompileLimit{20 * 60};
constexpr const char* kHarnessFile = "harness.cu";
constexpr const char* kDeviceCodeFile = "device_code.o";
constexpr const char* kNeedsKeysFile = "needs_keys";
constexpr const char* kExtendedLambda = "--extended-lambda";
constexpr const char* kRelocatableFlag = "^--?(rdc|relocatable-device-code|dc|device-c)($|=)";

void append(std::vector<std::string>& to, const std::vector<std::string>& more) {
  to.insert(to.end(), more.begin(), more.end());
}

// nvcc hands its arguments to a shell. The host compiler reads a response file itself, so paths and defines stay text.
std::string host_arguments(const std::vector<std::string>& arguments, const fs::path& scratch) {
  std::string text;
  for (const std::string& argument : arguments) {
    for (const char c : argument) text += {'\\', c};
    text += '\n';
  }
  write_file(scratch / "host.args", text);
  return fmt::format("-Xcompiler=@\"{}\"", (scratch / "host.args").string());
}

bool has_flag(const Job& job, const char* pattern) {
  const std::regex wanted(pattern);
  return std::ranges::any_of(job.build.flags, [&](const std::string& flag) { return std::regex_search(flag, wanted); });
}

// These libraries cannot work on the simulator. Their functions are left undefined, and named if a case calls one.
bool is_cuda_library(const std::string& argument) {
  static const std::regex kNames(
      R"((^-l|(^|/)lib)(cuda|cublas|cudnn|cufft|curand|cusolver|cusparse|cutensor|nccl|npp|nvrtc)[^/]*$)");
  return std::regex_search(argument, kNames);
}

// For a `link` entry: a linker flag, a file, or a library's name.
std::vector<std::string> link_arguments(const std::string& entry, const fs::path& job_folder) {
  if (entry.starts_with("-L")) {
    const std::string folder = job_folder / entry.substr(2);
    return {"-L" + folder, "-Xlinker", "-rpath=" + folder};
  }
  if (entry.starts_with('-')) return {entry};
  const fs::path file = job_folder / entry;
  if (entry.find('/') == std::string::npos && !fs::is_regular_file(file)) return {"-l" + entry};
  return {file, "-Xlinker", "-rpath=" + file.parent_path().string()};
}

}  // namespace

bool links_libraries(const Job& job) {
  // The driver has no kernels of its own. A job links it for tensor maps.
  const auto has_kernels = [](const std::string& library) { return library != "cuda" && library != "-lcuda"; };
  return std::ranges::any_of(job.build.link, has_kernels) ||
         has_flag(job, R"(^-l(?!ineinfo|cuda$)|^--library|\.(a|o|so)$)");
}

// An execution space lies between a lambda's captures and its body. A function's comes before any bracket.
bool has_device_lambda(std::string_view code) {
  for (size_t at = 0; (at = code.find('[', at)) != std::string_view::npos;) {
    const bool is_attribute = code.substr(at).starts_with("[[");
    const size_t end = is_attribute ? at + 2 : code.find_first_of(";{}", code.find(']', at));
    const std::string_view header = code.substr(at, end - at);
    for (const char* space : {"__device__", "__host__", "__attribute__((device))", "__attribute__((host))"}) {
      if (header.find(space) != std::string_view::npos) return true;
    }
    at = end;
  }
  return false;
}

Nvcc::Nvcc(const Job& job, const BuildSettings& settings, const BuildCache& cache)
    : job_(job), settings_(settings), cache_(cache), environment_(settings.toolchain.environment) {
  if (has_flag(job, "^--?(arch|gpu-architecture|code|gpu-code|gencode|generate-code)($|=)")) {
    throw JobError({job.path},
                   "build.flags chooses an architecture; set `arch` in [build] instead, such as arch = \"sm_90\"");
  }
  // The shell that nvcc hands the flags to expands $NAME in them. A sandbox keeps the worker's variables secret.
  if (settings.confinement) return;
  static const std::regex kVariable(R"(\$\{?(\w+))");
  const std::string flags = fmt::format("{} {}", fmt::join(job.build.flags, " "), fmt::join(job.build.link, " "));
  for (std::sregex_iterator use(flags.begin(), flags.end(), kVariable), end; use != end; ++use)
    environment_.push_back(use->str(1) + "=" + environment_variable(use->str(1).c_str()));
}

Nvcc::Arguments Nvcc::host_flags() const {
  // Sections let the linker drop unused code. Without unique symbols, variants in one process share no statics.
  Arguments host = {"-fPIC", "-fvisibility=hidden", "-ffunction-sections", "-fdata-sections", "-fno-gnu-unique"};
  if (job_.build.torch && !job_.build.installed_torch)
    host.push_back("-I" + (settings_.include_folder / kTorchHeaderNames).string());
  for (const fs::path& folder : settings_.torch.include_folders) append(host, {"-isystem", folder});
  if (job_.build.installed_torch) append(host, {"-DUSE_CUDA", "-DTORCH_EXTENSION_NAME=wc_extension"});
  for (const fs::path& header : job_.build.forced_includes) append(host, {"-include", header});
  for (const fs::path& folder : job_.build.include_dirs) host.push_back("-I" + folder.string());
  for (const std::string& define : job_.build.defines) host.push_back("-D" + define);
  host.push_back("-idirafter" + settings_.include_folder.string());
  return host;
}

// Only the compiler can tell whether the sources use a matrix key, so they are first compiled without it.
fs::path Nvcc::compile_kernel(const Variant& variant, Parts parts) const {
  const fs::path shared = compile(variant, parts, keys_chosen_at_run_time(job_));
  return fs::exists(shared / kNeedsKeysFile) ? compile(variant, parts, {}) : shared;
}

fs::path Nvcc::compile(const Variant& variant, Parts parts, std::span<const size_t> left_out) const {
  const std::string source = harness_source(job_, variant, left_out);
  Arguments flags =
      parts == Parts::kAll ? Arguments{"-c", architecture_flag()} : Arguments{"-cubin", "-arch=" + settings_.arch};
  append(flags, {"-O2", "-lineinfo", "-Xptxas=-v", "-Wno-deprecated-gpu-targets"});
  if (job_.build.torch) append(flags, {"--expt-relaxed-constexpr", kExtendedLambda});
  append(flags, job_.build.flags);
  Arguments host = host_flags();
  if (!job_.build.torch && needs_extended_lambda(variant)) flags.emplace_back(kExtendedLambda);
  if (job_.mutation) host.push_back("-iquote" + job_.sources[job_.mutation->source].parent_path().string());

  const std::optional<fs::path> ptx_file = ptx_source_of(job_);
  const std::string ptx = ptx_file ? ptx_to_load(*ptx_file, settings_.arch) : "";
  Arguments all = flags;
  append(all, host);
  return cached(source + ptx, all, [&](const BuildFolders& folders) {
    const auto& [output, scratch, trace] = folders;
    write_file(scratch / kHarnessFile, source);
    append(flags, {host_arguments(host, scratch), "--keep", "--keep-dir", scratch, scratch / kHarnessFile, "-o",
                   (parts == Parts::kAll ? output : scratch) / kObjectFile});
    std::string log;
    try {
      log = job_.build.torch ? run_for_torch(flags, folders) : run(flags, folders);
    } catch (const JobError& error) {
      const auto is_missed = [&](size_t key) {
        return std::string_view(error.what()).find('"' + job_.matrix[key].name + '"') != std::string_view::npos;
      };
      if (std::ranges::none_of(left_out, is_missed)) throw;
      return write_file(output / kNeedsKeysFile, "");
    }
    if (ptx_file) {
      require_only_stand_ins(read_file(scratch / kPtxFile), *ptx_file);
      log = pack_device_code(ptx, folders);
    }
    write_file(output / kPtxasLogFile, log);
    fs::rename(scratch / kPtxFile, output / kPtxFile);
  });
}

// The flag makes a small kernel's build half as long again, and preprocessing costs a fifth of that. The preprocessed
// text also shows the lambdas that are in headers or behind macros.
bool Nvcc::needs_extended_lambda(const Variant& variant) const {
  // No mutant adds a lambda, so all of them share the answer for the job as it is written.
  Job original = job_;
  original.mutation.reset();
  const fs::path answer =
      preprocess(harness_source(original, variant), "lambdas", [](const fs::path& text, const fs::path& output) {
        if (has_device_lambda(read_file(text))) write_file(output / "needed", "");
      });
  return fs::exists(answer / "needed");
}

std::string Nvcc::preprocessed(const Variant& variant) const {
  const auto keep = [](const fs::path& text, const fs::path& output) { fs::rename(text, output / "text.ii"); };
  return read_file(preprocess(harness_source(job_, variant), "text", keep) / "text.ii");
}

fs::path Nvcc::preprocess(const std::string& source, const std::string& purpose, const Digest& digest) const {
  Arguments flags = {"-E", "-arch=" + settings_.arch, "-O2", "-Wno-deprecated-gpu-targets", kExtendedLambda};
  std::ranges::copy_if(job_.build.flags, std::back_inserter(flags),
                       [](const std::string& flag) { return flag != "-dc" && flag != "--device-c"; });
  const Arguments host = host_flags();
  Arguments all = flags;
  append(all, host);
  return cached(purpose + source, all, [&](const BuildFolders& folders) {
    const auto& [output, scratch, trace] = folders;
    write_file(scratch / kHarnessFile, source);
    append(flags, {host_arguments(host, scratch), scratch / kHarnessFile, "-o", scratch / "text.ii"});
    run(flags, folders);
    digest(scratch / "text.ii", output);
  });
}

// PyTorch hides the operators and conversions of __half unless an extension's setup.py undoes that. Some sources need
// them, and others are ambiguous with them. Only overload resolution can tell which, so the compiler is tried both
// ways.
std::string Nvcc::run_for_torch(Arguments arguments, const BuildFolders& folders) const {
  try {
    try {
      return run(arguments, folders);
    } catch (const JobError& error) {
      static const std::regex kOfNarrowFloats("__half|__nv_bfloat16");
      if (!std::regex_search(error.what(), kOfNarrowFloats)) throw;
      arguments.insert(arguments.begin(), {"-D__CUDA_NO_HALF_OPERATORS__", "-D__CUDA_NO_HALF2_OPERATORS__",
                                           "-D__CUDA_NO_HALF_CONVERSIONS__", "-D__CUDA_NO_BFLOAT16_CONVERSIONS__"});
      return run(arguments, folders);
    }
  } catch (const JobError& error) {
    if (job_.build.installed_torch) throw;
    throw JobError(with_note_on_torch_subset(error.what()));
  }
}

fs::path Nvcc::compile_delays(const fs::path& compiled) const {
  if (has_flag(job_, kRelocatableFlag) || has_flag(job_, "^(-G|--device-debug)$") || links_libraries(job_)) {
    throw Untestable("delays cannot be added to a job that links other code, or is built with -G or -rdc");
  }
  const std::string ptx = ptx::with_delays(read_file(compiled / kPtxFile), kDelaySeedVariable,
                                           ptx::parse_ptxas_log(read_file(compiled / kPtxasLogFile)));
  return cached(architecture_flag() + ptx, job_.build.flags,
                [&](const BuildFolders& folders) { pack_device_code(ptx, folders); });
}

// Makes an object that puts `ptx` in place of a module's own device code. Returns the log of ptxas.
std::string Nvcc::pack_device_code(const std::string& ptx, const BuildFolders& folders) const {
  const auto& [output, scratch, trace] = folders;
  write_file(scratch / kPtxFile, ptx);
  Arguments flags = {"--fatbin", architecture_flag(), "-Xptxas=-v", "-Wno-deprecated-gpu-targets"};
  append(flags, job_.build.flags);
  append(flags, {scratch / kPtxFile, "-o", scratch / "device_code.fatbin"});
  std::string log = run(flags, folders);
  const Arguments host = {"-fPIC",       "-fvisibility=hidden",
                          "-Xassembler", "-I" + scratch.string(),
                          "-include",    settings_.include_folder / "harness/other_device_code.h"};
  write_file(scratch / "empty.cc", "");
  run({"-c", "-Wno-deprecated-gpu-targets", host_arguments(host, scratch), scratch / "empty.cc", "-o",
       output / kDeviceCodeFile},
      folders);
  return log;
}

fs::path Nvcc::link_kernel(const fs::path& compiled, size_t variant, Runtime runtime,
                           const fs::path& other_device_code) const {
  Arguments flags = {"-shared", runtime == Runtime::kReal ? "-cudart=static" : "-cudart=none",
                     "-Wno-deprecated-gpu-targets", compiled / kObjectFile};
  if (!has_flag(job_, kRelocatableFlag)) flags.emplace_back("--no-device-link");
  Arguments wanted = job_.build.flags;
  for (const std::string& entry : job_.build.link) append(wanted, link_arguments(entry, job_.path.parent_path()));
  if (runtime == Runtime::kSimulated) std::erase_if(wanted, is_cuda_library);
  Arguments host = {"-Wl,--gc-sections,--exclude-libs=ALL,-z,lazy,--wrap=__cudaPushCallConfiguration,--strip-debug",
                    "-Wl,-z,defs,--warn-unresolved-symbols"};
  if (job_.build.torch) host.emplace_back("-Wl,--wrap=cudaGetLastError");
  if (!other_device_code.empty() || ptx_source_of(job_)) {
    flags.push_back((other_device_code.empty() ? compiled : other_device_code) / kDeviceCodeFile);
    host.emplace_back("-Wl,--wrap=__cudaRegisterFatBinary");
  }
  append(flags, wanted);
  if (job_.build.installed_torch) {
    const std::string folder = settings_.torch.library_folder;
    append(host, {"-L" + folder, "-Wl,-rpath," + folder,
                  "-Wl,--wrap=_ZN2at4cuda19getDevicePropertiesEa,--wrap=_ZN2at4cuda26getCurrentDevicePropertiesEv"});
    append(flags, {"-lc10", "-lc10_cuda", "-ltorch_cpu", "-ltorch_cuda", "-ltorch_python"});
  }
  if (runtime == Runtime::kReal && !job_.build.link.empty()) {
    for (const char* part : {"lib64", "lib"})
      host.push_back("-Wl,-rpath," + (settings_.toolchain.toolkit / part).string());
  }

  Arguments all = flags;
  append(all, host);
  return cached(std::to_string(variant), all, [&](const BuildFolders& folders) {
    append(flags, {host_arguments(host, folders.scratch), "-o", folders.output / kLibraryFile});
    write_file(folders.output / kLinkerLogFile, run(flags, folders, {compiled, other_device_code}));
  });
}

fs::path Nvcc::build_reference(const Variant& variant) const {
  const std::string source = oracle::reference_source(job_, variant);
  Arguments host = oracle::reference_flags();
  append(host, {"-fno-gnu-unique", "-I" + settings_.include_folder.string()});
  // A small job waits for this build, and these passes hardly speed the reference up. -fno-expensive-optimizations
  // would also drop vzeroupper, without which Intel's processors crawl through libm.
  append(host, {"-pipe", "-fno-schedule-insns2", "-fno-gcse", "-fno-cse-follow-jumps", "-fno-rerun-cse-after-loop"});
  return cached(source, host, [&](const BuildFolders& folders) {
    const auto& [output, scratch, trace] = folders;
    write_file(scratch / "reference.cc", source);
    run({"-c", "-x", "c++", "-std=c++20", "-O2", "-Wno-deprecated-gpu-targets", host_arguments(host, scratch),
         scratch / "reference.cc", "-o", scratch / "reference.o"},
        folders);
    run({"-shared", "-cudart=none", "--no-device-link", "-Wno-deprecated-gpu-targets", scratch / "reference.o", "-o",
         output / kLibraryFile},
        folders);
  });
}

fs::path Nvcc::build_screen(const std::string& source) const {
  Arguments flags = oracle::screen_flags();
  append(flags, {"--fatbin", architecture_flag(), "-Wno-deprecated-gpu-targets"});
  return cached(source, flags, [&](const BuildFolders& folders) {
    const auto& [output, scratch, trace] = folders;
    write_file(scratch / "screen.cu", source);
    append(flags, {host_arguments({"-I" + settings_.include_folder.string()}, scratch), scratch / "screen.cu", "-o",
                   output / kScreenFile});
    run(flags, folders);
  });
}

std::string Nvcc::architecture_flag() const {
  const std::string& arch = settings_.arch;
  return fmt::format("-gencode=arch=compute_{0},code=[{1},compute_{0}]", arch.substr(arch.find('_') + 1), arch);
}

fs::path Nvcc::cached(const std::string& source, const Arguments& arguments, const BuildCache::Make& make) const {
  const Toolchain& toolchain = settings_.toolchain;
  const std::string_view zero("\0", 1);
  const std::string recipe = sha256_of_parts(
      {WARPCHECK_VERSION, settings_.confinement ? "confined" : "", toolchain.nvcc.native(), toolchain.toolkit.native(),
       settings_.include_folder.native(), job_.path.native(), fmt::to_string(fmt::join(environment_, zero)),
       fmt::to_string(fmt::join(arguments, zero)), source});
  std::unique_lock table(mutex_);
  std::mutex& of_recipe = recipes_[recipe];
  table.unlock();
  const std::scoped_lock lock(of_recipe);
  // The compilers open the job file because #line names it, but all that is compiled of it is in `source`.
  return cache_.get(recipe, make, job_.path);
}

// Runs in the job's folder, where relative paths in its flags start. The tracer stays outside the sandbox, so that a
// job cannot change the record of what its build read.
std::string Nvcc::run(const Arguments& arguments, const BuildFolders& folders,
                      const std::vector<fs::path>& inputs) const {
  const auto& [output, scratch, trace] = folders;
  Arguments nvcc = {settings_.toolchain.nvcc};
  append(nvcc, arguments);
  if (std::optional<Confinement> confinement = settings_.confinement) {
    std::ranges::copy(inputs, std::back_inserter(confinement->readable));
    confinement->writable = {scratch, output};
    nvcc = confined(*confinement, nvcc);
  }
  Command command{.arguments = {settings_.toolchain.tracer, trace},
                  .folder = job_.path.parent_path(),
                  .environment = environment_,
                  .inherits_environment = false};
  append(command.arguments, nvcc);
  command.environment.push_back("TMPDIR=" + scratch.string());
  const Completed done = run_command(command, kCompileLimit, settings_.stop);
  if (done.ok()) return done.output;
  if (settings_.stop.stop_requested()) throw Untestable("stopped while compiling");
  if (!done.exit) throw Untestable(fmt::format("nvcc did not finish in {} s", kCompileLimit.count()));
  const std::string diagnostics =
      tidy_diagnostics(done.output, fs::exists(scratch / kPtxFile) ? read_file(scratch / kPtxFile) : "");
  static const std::regex kNotTheJobsFault(
      "No space left on device|Killed|out of memory|unsupported GNU version|Failed to preprocess host compiler");
  if (done.exit->signal != 0 || done.exit->code == kConfinementExit ||
      std::regex_search(diagnostics, kNotTheJobsFault)) {
    throw Untestable("nvcc could not run (" + to_string(*done.exit) + "):\n" + diagnostics);
  }
  throw JobError(diagnostics);
}

}  // namespace warpcheck
