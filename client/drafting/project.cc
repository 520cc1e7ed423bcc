#include "client/drafting/project.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <regex>
#include <set>

#include "client/drafting/definitions.h"
#include "client/drafting/source/preprocessed.h"
#include "core/job/compile_commands.h"
#include "core/job/guesses.h"
#include "core/job/parse.h"
#include "core/job/type_names.h"
#include "core/job/wording.h"
#include "worker/compile/call_wrapper.h"
#include "worker/compile/nvcc.h"
#include "worker/engine/cuda_testbeds.h"

namespace warpcheck::drafting {
namespace {

namespace fs = std::filesystem;
using Torch = BuildTable::Torch;

constexpr int kMostMissingHeaders = 64;
constexpr int kMostLinkedFiles = 16;
constexpr int kMostFilesSearched = 200'000;

bool is_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

bool is_checkout(const fs::path& folder) {
  std::error_code ignored;
  return fs::exists(folder / ".git", ignored);
}

// From the source's own folder up to the top of its checkout, or else of the file system.
std::vector<fs::path> folders_above(const fs::path& source) {
  std::vector<fs::path> folders = {source.parent_path()};
  while (!is_checkout(folders.back()) && folders.back().has_relative_path())
    folders.push_back(folders.back().parent_path());
  return folders;
}

std::vector<fs::path> build_folders_in(const fs::path& folder) {
  std::vector<fs::path> found;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    const std::string name = entry.path().filename();
    if (name.find("build") == std::string::npos && name != "out") continue;
    found.push_back(entry.path());
    for (const fs::directory_entry& inner : fs::directory_iterator(entry, ignored)) found.push_back(inner.path());
  }
  std::ranges::sort(found);
  return found;
}

// Outside a checkout, a database far above the source may be another project's, so it must list the source.
std::optional<fs::path> find_compile_commands(const fs::path& source) {
  const std::vector<fs::path> folders = folders_above(source);
  std::optional<fs::path> of_checkout;
  for (const fs::path& folder : folders) {
    std::vector<fs::path> places = build_folders_in(folder);
    places.insert(places.begin(), folder);
    for (const fs::path& place : places) {
      fs::path database = place / "compile_commands.json";
      const std::string text = is_file(database) ? read_file(database) : "";
      const std::string name = source.filename().string() + '"';
      if (text.find('/' + name) != std::string::npos || text.find('"' + name) != std::string::npos) return database;
      if (!of_checkout && is_checkout(folders.back()) && text.find(".cu\"") != std::string::npos)
        of_checkout = database;
    }
  }
  return of_checkout;
}

// The folder that has `header`, and is nearest to the source. Only a checkout is searched throughout.
std::optional<fs::path> find_include_dir(const fs::path& source, const std::string& header) {
  const std::vector<fs::path> folders = folders_above(source);
  int searched = 0;
  for (const fs::path& folder : folders) {
    for (const fs::path& place : {folder, folder / "include"}) {
      if (is_file(place / header)) return place;
    }
    std::error_code error;
    std::vector<fs::path> found;
    for (fs::recursive_directory_iterator entry(folder, fs::directory_options::skip_permission_denied, error), end;
         is_checkout(folders.back()) && entry != end && ++searched < kMostFilesSearched; entry.increment(error)) {
      if (entry->path().filename().native().starts_with('.')) entry.disable_recursion_pending();
      if (entry->is_directory(error) && is_file(entry->path() / header)) found.push_back(entry->path());
    }
    if (!found.empty()) return std::ranges::min(found);
  }
  return std::nullopt;
}

// Python's packages are left out, since a virtual environment has gigabytes of libraries that are not the project's.
void add_files_below(const fs::path& folder, std::vector<fs::path>& files) {
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder, fs::directory_options::skip_permission_denied, error), end;
       entry != end && std::ssize(files) < kMostFilesSearched; entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (name.starts_with('.') || name == "site-packages") entry.disable_recursion_pending();
    if (entry->is_regular_file(error)) files.push_back(entry->path());
  }
}

std::string missing_header(std::string_view diagnostics) {
  constexpr std::string_view kStart = "fatal error: ";
  const size_t end = diagnostics.find(": No such file");
  const size_t start = diagnostics.rfind(kStart, end);
  if (end == std::string_view::npos || start == std::string_view::npos) return "";
  return std::string(diagnostics.substr(start + kStart.size(), end - start - kStart.size()));
}

bool is_of_torch(const std::string& header) {
  const fs::path top = *fs::path(header).begin();
  return header.find("..") == std::string::npos &&
         is_one_of(top.native(), {"torch", "ATen", "c10", "THC", "pybind11", "Python.h"});
}

std::set<std::string> undefined_names(const std::string& diagnostics) {
  static const std::regex kUndefined(R"re(identifier "(\w{1,64})" is undefined)re");
  std::set<std::string> names;
  for (std::sregex_iterator match(diagnostics.begin(), diagnostics.end(), kUndefined), end; match != end; ++match)
    names.insert(match->str(1));
  return names;
}

std::vector<std::string> undefined_macros(const std::string& diagnostics) {
  std::vector<std::string> macros;
  for (const std::string& name : undefined_names(diagnostics)) {
    if (std::ranges::none_of(name, [](unsigned char c) { return std::islower(c) != 0; })) macros.push_back(name);
  }
  return macros;
}

// From CUDA 13 on, a kernel that another file defines is missed by the linker, and not only when it is called.
std::string missing_kernel(const std::string& diagnostics) {
  static const std::regex kHidden("hidden symbol `(\\w{1,2000})' isn't defined");
  std::smatch match;
  return std::regex_search(diagnostics, match, kHidden) ? match.str(1) : "";
}

// A job includes the header of each type that its tensors have, so a source need not.
std::vector<fs::path> headers_of_types(const std::string& diagnostics) {
  std::vector<fs::path> headers;
  for (const std::string& name : undefined_names(diagnostics)) {
    std::optional<ElementType> type = element_type_spelt(name);
    if (!type && name.ends_with('2')) type = element_type_spelt(name.substr(0, name.size() - 1));
    if (type && !info_of(*type).cuda_header.empty()) headers.emplace_back(info_of(*type).cuda_header);
  }
  return headers;
}

bool lies_in(const fs::path& file, const fs::path& folder) {
  return std::ranges::mismatch(folder, file).in1 == folder.end();
}

std::string list_of(std::string_view key, const std::vector<std::string>& items, const std::string& comment = "") {
  std::vector<std::string> quoted;
  std::ranges::transform(items, std::back_inserter(quoted), toml_string);
  return items.empty() ? "" : fmt::format("{} = [{}]{}\n", key, fmt::join(quoted, ", "), comment);
}

}  // namespace

void BuildTable::set(const std::string& setting) {
  const size_t equals = setting.find('=');
  const std::string key = equals != std::string::npos ? setting.substr(0, equals) : "";
  const std::string value = setting.substr(equals + 1);
  if (key == "build.arch") {
    arch = value;
    return;
  }
  for (const auto& [name, list] : {std::pair("build.flags", &flags), std::pair("build.include_dirs", &include_dirs),
                                   std::pair("build.defines", &defines), std::pair("build.link", &link)}) {
    if (key == name) return list->push_back(value);
  }
  throw JobError(
      fmt::format("--set {}: `init` takes build.include_dirs=, build.defines=, build.flags=, build.link= "
                  "and build.arch=",
                  in_quotes(setting)));
}

std::string BuildTable::text() const {
  std::string lines = torch == Torch::kNone      ? ""
                      : torch == Torch::kStandIn ? "torch = true\n"
                                                 : "torch = \"installed\"\n";
  if (!compile_commands.empty()) lines += fmt::format("compile_commands = {}\n", toml_string(compile_commands));
  if (!arch.empty()) lines += fmt::format("arch = {}\n", toml_string(arch));
  const std::string guess =
      fmt::format("  {}: the source uses {}, but does not define it", kGuessMark, fmt::join(guessed_defines, " and "));
  lines += list_of("flags", flags) + list_of("include_dirs", include_dirs) +
           list_of("defines", defines, guessed_defines.empty() ? "" : guess) + list_of("link", link);
  return lines.empty() ? "" : "\n[build]\n" + lines;
}

std::string toml_string(std::string_view text) {
  std::string result = "\"";
  for (const unsigned char c : text) {
    if (c == '"' || c == '\\') result += '\\';
    result += c < ' ' || c == 0x7f ? fmt::format("\\u{:04x}", c) : std::string(1, static_cast<char>(c));
  }
  return result + '"';
}

fs::path seen_from(const fs::path& job, const fs::path& file) {
  const fs::path way = fs::proximate(fs::absolute(file).parent_path(), fs::absolute(job).parent_path());
  return (way / file.filename()).lexically_normal();
}

Project::Project(const fs::path& source, const fs::path& job, BuildTable table, EngineContext context)
    : source_(fs::absolute(source).lexically_normal()),
      job_path_(fs::absolute(job)),
      table_(std::move(table)),
      context_(std::move(context)),
      toolchain_(Toolchain::find(context_.installation.prefix)) {
  if (const std::optional<fs::path> database = find_compile_commands(source_))
    table_.compile_commands = seen_from(job_path_, *database);
}

std::vector<Token> Project::read() {
  const std::string text = preprocess();
  const fs::path ours = fs::weakly_canonical(context_.installation.prefix / "share/warpcheck/include");
  const fs::path toolkit = fs::weakly_canonical(toolchain_.toolkit);
  const fs::path source = fs::weakly_canonical(source_);
  bool includes_torch = false;
  std::vector<Token> tokens = users_tokens(text, [&](const std::string& name) {
    std::error_code ignored;
    const fs::path file = fs::weakly_canonical(job_path_.parent_path() / name, ignored);
    includes_torch |= lies_in(file, ours / kTorchHeaderNames);
    const bool is_generated = !is_file(file) || file == fs::weakly_canonical(job_path_, ignored);
    return file == source                                                  ? Owner::kSource
           : is_generated || lies_in(file, ours) || lies_in(file, toolkit) ? Owner::kLibrary
                                                                           : Owner::kProject;
  });
  const auto names_tensor = [&](std::string_view space) {
    return !std::ranges::search(tokens, std::array<std::string_view, 3>{space, "::", "Tensor"}, {}, &Token::text)
                .empty();
  };
  if (table_.torch == Torch::kNone && (includes_torch || names_tensor("torch") || names_tensor("at")))
    table_.torch = Torch::kStandIn;
  return tokens;
}

// The stand-in is always on offer, and the source shows whether it takes it up.
std::string Project::preprocess() {
  for (int round = 0;; ++round) {
    BuildTable offered = table_;
    offered.torch = Torch::kStandIn;
    if (table_.torch == Torch::kInstalled) offered.include_dirs.push_back(empty_headers_.path());
    const Job job = job_with(offered, ";");
    const BuildSettings settings = settings_for(job);
    const BuildCache cache(settings.cache);
    try {
      return Nvcc(job, settings, cache).preprocessed(variants_of(job)[0]);
    } catch (const JobError& error) {
      const std::string header = missing_header(error.what());
      if (header.empty() || round == kMostMissingHeaders) throw;
      if (is_of_torch(header)) {
        table_.torch = Torch::kInstalled;
        fs::create_directories((empty_headers_.path() / header).parent_path());
        write_file(empty_headers_.path() / header, "");
      } else if (const std::optional<fs::path> folder = find_include_dir(source_, header)) {
        table_.include_dirs.push_back(fs::proximate(*folder, job_path_.parent_path()));
      } else {
        throw JobError(std::string(error.what()) +
                       "\nName the header's folder with --set build.include_dirs=FOLDER, "
                       "or have the project's build write compile_commands.json.");
      }
    }
  }
}

BuiltVariant Project::build_probe(const std::string& call) {
  if (table_.torch == Torch::kInstalled) throw Untestable("it needs headers of PyTorch that the stand-in lacks");
  const auto build = [&](const BuildTable& table, std::vector<fs::path> headers) {
    Job job = job_with(table, call);
    const BuildSettings settings = settings_for(job);
    // These come first, out of reach of the source's macros.
    headers.push_back(settings.include_folder / "client/drafting/probe/call.cuh");
    job.sources.insert(job.sources.begin(), headers.begin(), headers.end());
    if (!job.build.own_defines.empty()) job.build.own_defines.insert(job.build.own_defines.begin(), headers.size(), {});
    if (job.build.torch) job.build.defines.emplace_back("WC_PROBE_TORCH");
    job.build.flags.insert(job.build.flags.end(),
                           {"-O0", "-Xcompiler=-fsanitize-coverage=trace-pc,-finstrument-functions"});
    const BuildCache cache(settings.cache);
    const Nvcc nvcc(job, settings, cache);
    const fs::path compiled = nvcc.compile_kernel(variants_of(job)[0]);
    return BuiltVariant{.ptx = compiled / kPtxFile,
                        .ptxas_log = compiled / kPtxasLogFile,
                        .simulator_module = nvcc.link_kernel(compiled, 0, Runtime::kSimulated) / kLibraryFile};
  };
  try {
    return build(table_, {});
  } catch (const JobError& error) {
    std::string diagnostics = error.what();
    if (diagnostics.starts_with("nvcc warning")) diagnostics.erase(0, diagnostics.find('\n') + 1);
    if (follow_advice_on_torch(diagnostics)) {
      const size_t start = diagnostics.rfind('\n', diagnostics.find("error")) + 1;
      throw Untestable("the stand-in for PyTorch cannot compile it: " +
                       diagnostics.substr(start, diagnostics.find('\n', start) - start));
    }
    if (const std::string kernel = missing_kernel(diagnostics); !kernel.empty()) {
      if (link_definition_of(kernel, call)) return build_probe(call);
      throw JobError(diagnostics);
    }
    BuildTable defined = table_;
    defined.guessed_defines = undefined_macros(diagnostics);
    for (const std::string& name : defined.guessed_defines) defined.defines.push_back(name + "=16");
    try {
      const std::vector<fs::path> headers = headers_of_types(diagnostics);
      if (defined.guessed_defines.empty() && headers.empty()) throw;
      BuiltVariant built = build(defined, headers);
      table_ = std::move(defined);
      return built;
    } catch (const JobError&) {
      throw JobError(diagnostics);
    }
  }
}

bool Project::link_definition_of(const std::string& symbol, const std::string& call) {
  if (!sought_symbols_.insert(symbol).second || std::ssize(table_.link) >= kMostLinkedFiles) return false;
  std::vector<fs::path> files;
  if (const fs::path top = folders_above(source_).back(); is_checkout(top)) {
    add_files_below(top, files);
  } else if (!table_.compile_commands.empty()) {
    add_files_below((job_path_.parent_path() / table_.compile_commands).parent_path(), files);
  }
  for (const fs::path& file : files_defining(symbol, files)) {
    table_.link.push_back(seen_from(job_path_, file));
    try {
      build_probe(call);
      return true;
    } catch (const JobError&) {
      // It may define what the source does too, or lack position-independent code.
      table_.link.pop_back();
    }
  }
  return false;
}

bool Project::follow_advice_on_torch(std::string_view message) {
  const bool is_advised = message.find("torch = \"installed\"") != std::string_view::npos;
  if (is_advised) table_.torch = Torch::kInstalled;
  return is_advised;
}

Job Project::job_with(const BuildTable& table, const std::string& call) const {
  const std::string source = toml_string(seen_from(job_path_, source_).native());
  Job job = parse_job(fmt::format("sources = [{}]\ncall = {}\n{}", source, toml_string(call), table.text()), job_path_);
  add_project_settings(job, file_on_disk);
  return job;
}

BuildSettings Project::settings_for(const Job& job) const {
  return {.toolchain = toolchain_,
          .include_folder = context_.installation.prefix / "share/warpcheck/include",
          .cache = context_.installation.cache,
          .arch = target_for(job, context_).arch,
          .stop = context_.stop};
}

}  // namespace warpcheck::drafting
