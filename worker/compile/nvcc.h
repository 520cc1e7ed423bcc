// Runs nvcc for each step of a build, through the cache. A step that fails throws JobError with the diagnostics.
#pragma once

#include <filesystem>
#include <map>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "core/job/variant.h"
#include "worker/compile/build.h"
#include "worker/compile/cache.h"
#include "worker/compile/reference_source.h"

namespace warpcheck {

// The names of the results within their cache entries.
inline constexpr const char* kObjectFile = "harness.o";
inline constexpr const char* kPtxFile = "harness.ptx";
inline constexpr const char* kPtxasLogFile = "ptxas.log";
inline constexpr const char* kLinkerLogFile = "linker.log";
inline constexpr const char* kLibraryFile = "module.so";
inline constexpr const char* kScreenFile = "screen.fatbin";

// The simulator supplies the CUDA runtime itself.
enum class Runtime : uint8_t { kSimulated, kReal };

enum class Parts : uint8_t { kAll, kDeviceCode };

// Whether the job links other code, through `link` or its flags.
bool links_libraries(const Job& job);

// Whether `code`, preprocessed or not, may have a lambda that needs --extended-lambda. It errs towards yes.
bool has_device_lambda(std::string_view code);

class Nvcc {
 public:
  Nvcc(const Job& job, const BuildSettings& settings, const BuildCache& cache);

  // Each returns a cache entry.
  std::filesystem::path compile_kernel(const Variant& variant, Parts parts = Parts::kAll) const;
  // Variants that share an object get a library each, so that they share no statics.
  std::filesystem::path link_kernel(const std::filesystem::path& compiled, size_t variant, Runtime runtime,
                                    const std::filesystem::path& other_device_code = {}) const;
  // Gives `other_device_code`: the compiled kernels, with delays. Throws Untestable where that cannot be done.
  std::filesystem::path compile_delays(const std::filesystem::path& compiled) const;
  std::filesystem::path build_reference(const Variant& variant) const;
  std::filesystem::path build_screen(const std::string& source) const;

  // The sources as the preprocessor leaves them, with its line markers.
  std::string preprocessed(const Variant& variant) const;

 private:
  using Arguments = std::vector<std::string>;
  using Digest = std::function<void(const std::filesystem::path& text, const std::filesystem::path& output)>;

  std::filesystem::path compile(const Variant& variant, Parts parts, std::span<const size_t> left_out) const;
  // `source` and `arguments` must hold all that `make` depends on, other than the files that the compilers look at.
  std::filesystem::path cached(const std::string& source, const Arguments& arguments,
                               const BuildCache::Make& make) const;
  // Returns the output of nvcc. A sandbox also lets it read `inputs`.
  std::string run(const Arguments& arguments, const BuildFolders& folders,
                  const std::vector<std::filesystem::path>& inputs = {}) const;
  std::string run_for_torch(Arguments arguments, const BuildFolders& folders) const;
  bool needs_extended_lambda(const Variant& variant) const;
  // `digest` fills the cache entry from the file of preprocessed text, and `purpose` tells one digest from another.
  std::filesystem::path preprocess(const std::string& source, const std::string& purpose, const Digest& digest) const;
  Arguments host_flags() const;
  std::string architecture_flag() const;
  std::string pack_device_code(const std::string& ptx, const BuildFolders& folders) const;

  const Job& job_;
  const BuildSettings& settings_;
  const BuildCache& cache_;
  std::vector<std::string> environment_;
  mutable std::mutex mutex_;
  mutable std::map<std::string, std::mutex> recipes_;  // so that variants with one recipe wait for one build
};

}  // namespace warpcheck
