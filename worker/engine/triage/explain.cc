#include "worker/engine/triage/explain.h"

#include <fmt/format.h>

#include <fstream>
#include <utility>

#include "core/base/files.h"
#include "core/case/names.h"
#include "core/case/provocation.h"
#include "core/case/values.h"
#include "core/case/witness.h"
#include "generators/example.h"
#include "worker/engine/run/element_index.h"

namespace warpcheck {
namespace {

constexpr size_t kMostListed = 12;
constexpr size_t kMostExceptions = 6;

// Nested like the tensor's axes.
std::string list_text(const Shape& shape, int axis, std::span<const std::string> texts) {
  if (axis == shape.rank) return texts.front();
  const size_t each = texts.size() / shape.extents[axis];
  std::vector<std::string> parts;
  for (size_t at = 0; at < texts.size(); at += each)
    parts.push_back(list_text(shape, axis + 1, texts.subspan(at, each)));
  return fmt::format("[{}]", fmt::join(parts, ", "));
}

std::string values_text(const TensorLayout& tensor, const Fill& fill) {
  if (tensor.shape.count == 0) return "[]";
  if (fill.pattern == Pattern::kConstant && fill.sprinkle == Sprinkle::kNone)
    return fmt::format("all {}, or the nearest allowed", fill.centre);
  if (fill.pattern != Pattern::kExplicit) return fmt::format("{} values, too many to list", name_of(fill.pattern));
  const std::vector<Bits> values = elements_of(tensor.type, fill);
  std::vector<std::string> texts;
  for (size_t i = 0; i < std::min(values.size(), kMostListed); ++i)
    texts.push_back(format_element(tensor.type, values[i]));
  if (values.size() <= kMostListed) return list_text(tensor.shape, 0, texts);

  std::vector<Bits> sorted = values;
  std::ranges::sort(sorted);
  // A list of the first elements would say nothing if they are all the same.
  const bool starts_evenly = std::ranges::count(texts, texts.front()) == std::ssize(texts);
  const auto count_unlike = [&](Bits bits) { return values.size() - std::ranges::count(values, bits); };
  Bits usual = sorted[sorted.size() / 2];
  if (count_unlike(usual) > kMostExceptions) {
    if (!starts_evenly) return fmt::format("[{}, ...] ({} in all)", fmt::join(texts, ", "), values.size());
    usual = values.front();
  }
  std::string text = "all " + format_element(tensor.type, usual);
  std::string_view separator = ", but ";
  size_t listed = 0;
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    if (values[i] == usual) continue;
    if (listed++ == kMostExceptions) return fmt::format("{}, and {} more", text, count_unlike(usual) - kMostExceptions);
    text += fmt::format("{}{} = {}", std::exchange(separator, ", "), index_text(tensor.shape, i),
                        format_element(tensor.type, values[i]));
  }
  return text;
}

// It reads only the job's own files, since the name comes from a process that ran the user's code.
std::string source_line(const Job& job, const SourceLocation& location) {
  std::error_code unreadable;
  const std::string file = std::filesystem::canonical(location.file, unreadable);
  std::vector<std::filesystem::path> folders = job.build.include_dirs;
  folders.push_back(job.path.parent_path());
  for (const std::filesystem::path& source : job.sources) folders.push_back(source.parent_path());
  const auto holds_it = [&](const std::filesystem::path& folder) {
    return file.starts_with((std::filesystem::weakly_canonical(folder, unreadable) / "").string());
  };
  // A Python function's kernels may lie in any installed package, or where PyTorch builds extensions.
  const bool is_code = job.python && (file.ends_with(".py") || file.ends_with(".cu") || file.ends_with(".cuh"));
  if (location.line <= 0 || file.empty() || (!is_code && std::ranges::none_of(folders, holds_it))) return "";
  std::ifstream lines(file);
  std::string line;
  for (int number = 0; number < location.line; ++number) {
    if (!std::getline(lines, line)) return "";
  }
  line = without_byte_order_mark(line);
  return line.substr(0, line.find_last_not_of(" \t\r") + 1);
}

// The fault did not show while the GPU was undisturbed, so the disturbance tells what kind of fault it is.
Failure as_provoked(Failure failure, Provocation provocation, const Confirmed& confirmed) {
  if (provocation == Provocation::kNone || failure.kind == FindingKind::kNondeterministic) return failure;
  // A failure that is rare even with a stream held up is a race that has nothing to do with streams. A trap may show
  // only every other time, since it is followed by a new process, whose first launch waits for the device.
  if (delays_streams(provocation) && 3 * confirmed.failures < confirmed.runs) return failure;
  constexpr std::array kLessons = {"", "the result depends on the timing of threads",
                                   "some work does not wait for `stream`",
                                   "some work on another stream is not waited for"};
  failure.kind = kind_shown_by(provocation);
  failure.message = fmt::format("{}: {}", kLessons[static_cast<size_t>(provocation)], failure.message);
  failure.location = {};
  return failure;
}

std::string change_between(const Job& job, const Case& from, const Case& to) {
  if (from.variant != to.variant) return "matrix choices";
  if (from.dims != to.dims) return "dims";
  std::vector<std::string_view> placed;
  std::vector<std::string_view> filled;
  for (size_t i = 0; i < job.tensors.size(); ++i) {
    TensorChoice moved = from.tensors[i];
    moved.fill = to.tensors[i].fill;
    if (moved != to.tensors[i]) placed.emplace_back(job.tensors[i].name);
    if (from.tensors[i].fill != to.tensors[i].fill) filled.emplace_back(job.tensors[i].name);
  }
  for (size_t i = 0; i < job.scalars.size(); ++i) {
    if (from.scalars[i] != to.scalars[i]) filled.emplace_back(job.scalars[i].name);
  }
  if (!placed.empty()) return fmt::format("placement of {}", fmt::join(placed, ", "));
  if (!filled.empty()) return fmt::format("values of {}", fmt::join(filled, ", "));
  if (from.tuning != to.tuning) return "config";
  if (from.serving != to.serving || from.earlier != to.earlier) return "how it is called";
  return from.schedule != to.schedule ? "schedule" : "poison";
}

}  // namespace

Finding explain(const Testbed& testbed, const CaseSpace& space, const Confirmed& confirmed, int64_t most_stored_bytes) {
  const Job& job = testbed.job();
  const Variant& variant = testbed.variant(confirmed.trial.test_case);
  const Failure failure =
      as_provoked(*confirmed.trial.outcome.failure, testbed.backend->provocation(confirmed.trial.test_case), confirmed);
  const Case test_case = with_explicit_values(job, variant, confirmed.trial.test_case, most_stored_bytes);
  const Layout layout = lay_out(job, variant, test_case);
  Finding finding{.kind = failure.kind,
                  .cause = failure.cause(),
                  .message = failure.message,
                  .tensor = failure.tensor,
                  .location = failure.location,
                  .source_line = source_line(job, failure.location),

                  .backend = testbed.traits().id,
                  .arch = testbed.subject->info().arch,
                  .failures = confirmed.failures,
                  .runs = confirmed.runs,
                  .shrink_steps = confirmed.shrink_steps,
                  .witness = witness_of(job, variant, test_case),
                  .related = failure.related,
                  .errors = failure.errors,
                  .kernel_traits = failure.kernel_traits};
  if (!failure.diagnosis.empty()) finding.message += "\n" + failure.diagnosis;
  for (const Condition& condition : conditions_needed(space, *testbed.backend, confirmed))
    finding.conditions.push_back(condition.text);
  for (RelatedPlace& place : finding.related) place.source_line = source_line(job, place.location);
  for (size_t i = 0; i < confirmed.path.size(); ++i) {
    finding.shrink_path.push_back(
        {confirmed.path[i].dims, i == 0 ? "" : change_between(job, confirmed.path[i - 1], confirmed.path[i])});
  }
  if (const std::string unlike = job.python && job.python->example ? differences_from_example(space, test_case) : "";
      !unlike.empty())
    finding.message += "\nit differs from the example in " + unlike;
  for (size_t i = 0; i < job.scalars.size(); ++i) {
    const auto& [name, type, bits] = finding.witness.scalars[i];
    const std::vector<std::string>& labels = job.scalars[i].labels;
    finding.inputs.push_back(
        {name, bits < labels.size() ? labels[static_cast<size_t>(bits)] : format_element(type, bits)});
  }
  for (size_t i = 0; i < job.tensors.size(); ++i) {
    const std::vector<Fill>& prepared = confirmed.trial.outcome.prepared;
    // Kept for a reproducer, which does not run the other implementation.
    if (job.tensors[i].expected_of) finding.witness.tensors[i].choice.fill = prepared.empty() ? Fill() : prepared[i];
    if (job.tensors[i].role == Role::kOut || job.tensors[i].is_hidden()) continue;
    std::string text = values_text(layout.tensors[i], prepared.empty() ? test_case.tensors[i].fill : prepared[i]);
    if (job.reference.prepare && prepared.empty()) text += ", before `prepare`";
    finding.inputs.push_back({job.tensors[i].name, text});
  }
  return finding;
}

}  // namespace warpcheck
