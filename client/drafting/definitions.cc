#include "client/drafting/definitions.h"

#include <algorithm>
#include <optional>
#include <stdexcept>
#include <system_error>

#include "core/base/elf_sections.h"
#include "core/base/files.h"

namespace warpcheck::drafting {
namespace {

namespace fs = std::filesystem;

enum class Kind : uint8_t { kHostLibrary, kObject, kLibraryWithKernels };

bool is_named_as_built(const fs::path& file) {
  return file.extension() == ".o" || file.extension() == ".so" ||
         file.filename().native().find(".so.") != std::string::npos;
}

bool defines(const ElfSections& sections, const Elf64_Shdr& table, std::string_view name) {
  const std::string_view symbols = sections.content(table);
  for (size_t at = 0; at < symbols.size(); at += sizeof(Elf64_Sym)) {
    const auto symbol = record_at<Elf64_Sym>(symbols, at);
    if (symbol.st_shndx != SHN_UNDEF && ELF64_ST_BIND(symbol.st_info) != STB_LOCAL &&
        sections.string(table.sh_link, symbol.st_name) == name)
      return true;
  }
  return false;
}

// A file that is unreadable or malformed defines nothing.
std::optional<Kind> kind_if_it_defines(const fs::path& file, std::string_view symbol) try {
  const std::string bytes = read_file(file);
  if (!bytes.starts_with(ELFMAG)) return std::nullopt;
  const bool is_object = record_at<Elf64_Ehdr>(bytes, 0).e_type == ET_REL;
  const ElfSections sections(bytes);
  bool has_symbol = false;
  bool has_kernels = false;
  for (size_t i = 0; i < sections.size(); ++i) {
    has_kernels |= sections.name(sections[i]) == ".nv_fatbin";
    if (sections[i].sh_type == (is_object ? SHT_SYMTAB : SHT_DYNSYM))
      has_symbol = defines(sections, sections[i], symbol);
  }
  if (!has_symbol) return std::nullopt;
  return is_object ? Kind::kObject : has_kernels ? Kind::kLibraryWithKernels : Kind::kHostLibrary;
} catch (const std::out_of_range&) {
  return std::nullopt;
} catch (const std::system_error&) {
  return std::nullopt;
}

}  // namespace

std::vector<fs::path> files_defining(std::string_view symbol, std::span<const fs::path> files) {
  std::vector<std::pair<Kind, fs::path>> found;
  for (const fs::path& file : files) {
    const std::optional<Kind> kind = is_named_as_built(file) ? kind_if_it_defines(file, symbol) : std::nullopt;
    if (kind) found.emplace_back(*kind, file);
  }
  std::ranges::sort(found);
  std::vector<fs::path> paths;
  std::ranges::transform(found, std::back_inserter(paths), &std::pair<Kind, fs::path>::second);
  return paths;
}

}  // namespace warpcheck::drafting
