// Compiles the source that a job is being drafted for, and finds the [build] settings with which that works.
#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "client/drafting/source/tokens.h"
#include "core/base/files.h"
#include "worker/compile/build.h"
#include "worker/engine/context.h"

namespace warpcheck::drafting {

// A job's [build] table. Paths are relative to the job's folder.
struct BuildTable {
  enum class Torch : uint8_t { kNone, kStandIn, kInstalled };

  Torch torch = Torch::kNone;
  std::string compile_commands;
  std::string arch;
  std::vector<std::string> flags;
  std::vector<std::string> include_dirs;
  std::vector<std::string> defines;
  std::vector<std::string> link;
  std::vector<std::string> guessed_defines;  // the names of those that were made up

  // `setting` is one of [build], as --set takes it. Throws JobError.
  void set(const std::string& setting);
  std::string text() const;
};

std::string toml_string(std::string_view text);

// The way from a job's folder to a file, which keeps its own name even if it is a link.
std::filesystem::path seen_from(const std::filesystem::path& job, const std::filesystem::path& file);

class Project {
 public:
  // Looks for the project's compile_commands.json. Throws Untestable if there is no nvcc.
  Project(const std::filesystem::path& source, const std::filesystem::path& job, BuildTable table,
          EngineContext context);

  const BuildTable& table() const { return table_; }

  // The user's own code, preprocessed. It adds the folders of headers that lie elsewhere in the project, and decides
  // which PyTorch is needed. Throws JobError.
  std::vector<Token> read();

  // A probe whose `call` is this code. It defines the sizes that the source expects from the command line. Throws
  // JobError, or else Untestable if only the installed PyTorch will do.
  BuiltVariant build_probe(const std::string& call);

  // Adds to `link` a file that the project's build has made, which defines the mangled `symbol` and with which the
  // probe for `call` still builds. Returns whether there was one. A symbol is sought only once.
  bool link_definition_of(const std::string& symbol, const std::string& call);

  // Takes the installed PyTorch from now on, if that is the advice in one of our messages.
  bool follow_advice_on_torch(std::string_view message);

 private:
  Job job_with(const BuildTable& table, const std::string& call) const;
  BuildSettings settings_for(const Job& job) const;
  std::string preprocess();

  std::filesystem::path source_;
  std::filesystem::path job_path_;
  BuildTable table_;
  EngineContext context_;
  Toolchain toolchain_;
  std::set<std::string> sought_symbols_;
  TemporaryFolder empty_headers_;  // in place of those of PyTorch that the stand-in lacks, so that the rest can be read
};

}  // namespace warpcheck::drafting
