// Finds which of a project's built files define a symbol.
#pragma once

#include <filesystem>
#include <span>
#include <string_view>
#include <vector>

namespace warpcheck::drafting {

// Those of `files` that are objects or shared libraries, and export `symbol`, which is mangled. The best to link come
// first: libraries without kernels, then objects, and last the libraries that may hold a CUDA runtime of their own.
std::vector<std::filesystem::path> files_defining(std::string_view symbol,
                                                  std::span<const std::filesystem::path> files);

}  // namespace warpcheck::drafting
