#include "worker/compile/diagnostics.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <regex>
#include <sstream>

#include "simulator/ptx/source_map.h"

namespace warpcheck {
namespace {

constexpr int kMostLines = 60;
constexpr size_t kLongestLine = 600;

// The user's line behind line `wanted` of the PTX. It is not parsed, since ptxas may have rejected its syntax.
std::string source_of(std::string_view ptx, int wanted) {
  static const std::regex kLoc(R"(\s*\.loc\s+(\d+)\s+(\d+).*)");
  static const std::regex kFile(R"re(\s*\.file\s+(\d+)\s+"(.*)".*)re");
  std::vector<std::pair<std::string, std::string>> positions;
  std::map<std::string, std::string> files;
  std::istringstream lines{std::string(ptx)};
  int number = 0;
  for (std::string line; std::getline(lines, line);) {
    std::smatch match;
    line.resize(std::min(line.size(), kLongestLine));
    if (++number < wanted && std::regex_match(line, match, kLoc)) positions.emplace_back(match[1], match[2]);
    if (std::regex_match(line, match, kFile)) files[match[1]] = match[2];
  }
  for (const auto& [file, line] : std::views::reverse(positions)) {
    if (!ptx::is_library_file(files[file])) return files[file] + ":" + line;
  }
  return "ptxas";
}

}  // namespace

std::string tidy_diagnostics(std::string_view output, std::string_view ptx) {
  static const std::regex kFrontEnd(R"((.+?)\((\d+)\): (.*))");
  static const std::regex kAssembler(R"(ptxas .*, line (\d+); (\w+)\s*: (.*))");
  static const std::regex kNoise(
      R"(\s*|\d+ errors? detected in the compilation of .*|ptxas info .*|\s+\d+ bytes stack frame.*|compilation terminated\.|Remark: .*|ptxas fatal\s*: Ptx assembly aborted.*|.*/(harness\.cu|reference\.cc): In .*)");
  // Every module leaves the CUDA runtime undefined, so the linker's warnings would bury its errors.
  static const std::regex kLinkerNoise(
      R"(.*: warning: (more )?undefined references? to .*|\S*ld: .*: in function `.*|\S*ld: final link failed.*|collect2: .*)");
  static const std::regex kLinkerError(R"(.*\): undefined reference to `(.*)')");
  static const std::regex kOurHeaders(
      R"((In file included| +) from .*|.*/share/warpcheck/include/[^ ]*( In |: note:| +required).*|.*: In (lambda|member) function.*)");
  static const std::regex kExcerpt(R"( *\d* +\|.*)");
  static const std::regex kReal(
      R"((warpcheck::oracle::)?Real<(warpcheck::oracle::)?Arithmetic<[^<>]*(<[^<>]*>[^<>]*)*> ?>)");
  static const std::regex kNullInFirstLine(R"((.+:1):\d: warning: null character.*)");
  std::string text;
  bool hiding = false;
  int count = 0;
  std::istringstream lines{std::string(output)};
  for (std::string line; std::getline(lines, line);) {
    line.resize(std::min(line.size(), 4 * kLongestLine));
    line = std::regex_replace(line, kReal, "real");
    if (line.size() > kLongestLine) line = line.substr(0, kLongestLine) + "...";
    hiding = std::regex_match(line, kOurHeaders) || (hiding && std::regex_match(line, kExcerpt));
    if (hiding || std::regex_match(line, kNoise) || std::regex_match(line, kLinkerNoise)) continue;
    if (++count > kMostLines) continue;
    std::smatch match;
    // A header in UTF-16 gets this for each character, and then errors that make no sense.
    if (std::regex_match(line, match, kNullInFirstLine)) return match.str(1) + ": the file is UTF-16; save it as UTF-8";
    if (std::regex_match(line, match, kAssembler)) {
      line = fmt::format("{}: {}: {}", source_of(ptx, std::stoi(match[1])), match.str(2), match.str(3));
    } else if (std::regex_match(line, match, kLinkerError)) {
      line =
          match.str(1) + " is used but defined nowhere; add its file to `sources`, or its object to `link` in [build]";
    } else if (std::regex_match(line, match, kFrontEnd)) {
      line = fmt::format("{}:{}: {}", match.str(1), match.str(2), match.str(3));
    }
    text += (text.empty() ? "" : "\n") + line;
  }
  if (count > kMostLines) text += fmt::format("\n({} more lines)", count - kMostLines);
  return text;
}

std::vector<std::string> undefined_references(const std::string& linker_output) {
  constexpr std::string_view kMark = "undefined reference to `";
  std::vector<std::string> names;
  std::istringstream lines(linker_output);
  for (std::string line; std::getline(lines, line);) {
    const size_t at = line.find(kMark);
    if (at == std::string::npos || !line.ends_with('\'')) continue;
    const std::string name = line.substr(at + kMark.size(), line.size() - at - kMark.size() - 1);
    if (std::ranges::count(names, name) == 0) names.push_back(name);
  }
  return names;
}

std::string with_note_on_torch_subset(const std::string& diagnostics) {
  static const std::regex kOfTorch(
      R"(\b(at|c10|torch|caffe2|pybind11|py)(::|")|\b(ATen|c10|torch|THC|pybind11)/|"(AT|C10|TORCH|THC)_|Python\.h)");
  static const std::regex kMissing(
      "has no member|is undefined|No such file|no operator|no instance of|must be a class");
  std::istringstream lines(diagnostics);
  for (std::string line; std::getline(lines, line);) {
    // A missing header is named on the line of its error. For other errors, the types may follow.
    const bool is_of_header = line.find("No such file") != std::string::npos;
    if (std::regex_search(line, kMissing) && std::regex_search(is_of_header ? line : diagnostics, kOfTorch)) {
      return fmt::format(
          "{}\nThe job is built against warpcheck's stand-in for PyTorch, which {}. To build against "
          "your own, set torch = \"installed\" in [build].",
          diagnostics, is_of_header ? "lacks that header" : "seems to lack that");
    }
  }
  return diagnostics;
}

}  // namespace warpcheck
