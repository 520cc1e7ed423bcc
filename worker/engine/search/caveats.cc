#include "worker/engine/search/caveats.h"

#include <fmt/format.h>

#include "core/case/domain.h"
#include "core/case/layout.h"
#include "core/case/names.h"
#include "core/case/witness.h"
#include "worker/engine/search/variety.h"

namespace warpcheck {
namespace {

// A pass must have judged more than this share of the values of each dim that it tried.
constexpr double kLeastShareJudged = 0.1;

std::string text_of(const Reach::Shortfall& shortfall) {
  return fmt::format("{} was tried from {} to {}, but judged only from {} to {}: {}", shortfall.name,
                     shortfall.tried.low, shortfall.tried.high, shortfall.judged.low, shortfall.judged.high,
                     shortfall.is_refused ? "the launcher skipped the other cases"
                                          : "elsewhere the bounds are too wide to mean anything");
}

bool is_enough(const Job& job, const Reach::Shortfall& shortfall) {
  return shortfall.share_judged() > kLeastShareJudged ||
         std::ranges::find(job.dims, shortfall.name, &Dim::name)->is_guessed;
}

// The commonest that has words of its own.
const std::string& a_reason_for_skips(const Tally& tally) {
  const auto count_of = [](const auto& entry) { return entry.first == kOtherReasons ? 0 : entry.second; };
  return std::ranges::max_element(tally.skips(), {}, count_of)->first;
}

bool is_input(const Tensor& tensor) { return tensor.role != Role::kOut && !tensor.is_hidden(); }

Domain domain_of(const CaseSpace& space, size_t tensor, int variant) {
  const Variant& choices = space.variants()[variant];
  return Domain::of(choices.tensor_types[tensor], space.job().tensors[tensor].range,
                    symbol_values(choices, space.smallest_dims(variant)));
}

// Dims in which `dim` is as high as `require` lets it be, and the others as low. Just `least` if none are found.
Dims highest_along(const DimSpace& dims, const Dims& least, int dim) {
  std::vector<int> movable = dims.job().dim_order;
  std::ranges::stable_partition(movable, [&](int other) { return other != dim; });
  return dims.repair(dims.with(least, dim, INT64_MAX), movable).value_or(least);
}

}  // namespace

std::optional<std::string> doubt_about(const CaseSpace& space, const Tally& tally) {
  // A Python reference is not asked about a huge case that shows no fault, so it has not taken that one either.
  const int64_t unasked = space.job().python && space.job().reference.judges_values() ? tally.sampled() : 0;
  if (tally.cases() == unasked && tally.skipped_by_launcher() > 0)
    return space.job().python ? "no case was taken: " + a_reason_for_skips(tally) : "the launcher skipped every case";
  if (tally.skipped() - tally.skipped_by_launcher() > tally.cases())
    return "most cases have no verdict: " + a_reason_for_skips(tally);
  if (tally.cases() == 0) return "no case finished";
  const auto has_launched = [&](int variant) { return tally.has_launched(variant); };
  if (space.job().python && std::ranges::none_of(space.usable_variants(), has_launched))
    return "the function launched no kernel of its own, so nothing but PyTorch was tested";
  if (!space.job().reference.judges_values() && !space.job().python) {
    return "the memory, race and launch checks found nothing, but values were not judged: the job has no `body` or "
           "`check` in [reference]";
  }
  if (const std::optional<std::string> output = tally.never_judged()) {
    return fmt::format(
        "no element of {} was judged: its bounds were too wide to mean anything, or the reference's branches too close "
        "to call",
        *output);
  }
  for (const int variant : space.usable_variants()) {
    if (tally.judged_in(variant) > 0 || !space.job().reference.judges_values()) continue;
    const std::string choices = describe_dims(space.job(), space.variants()[variant], {});
    return fmt::format(
        "no output was judged{}: the cases were too few or empty, or every bound was too wide to mean anything",
        choices.empty() ? "" : " for " + choices);
  }
  for (const Reach::Shortfall& shortfall : tally.reach().shortfalls()) {
    if (is_enough(space.job(), shortfall)) continue;
    return fmt::format(
        "nearly all that the job declares went untested. {}. If that is all that the kernel is for, narrow {} in "
        "[dims]",
        text_of(shortfall), shortfall.name);
  }
  for (const ConstantOutput& constant : constant_outputs(space, tally)) {
    if (!constant.may_be_right) return constant.text;
  }
  return std::nullopt;
}

std::optional<std::string> doubt_about_promises(const Job& job, const Coverage& coverage, bool has_two_devices) {
  const auto lacks = [&](std::string_view feature) {
    return std::ranges::count(coverage.features, feature, &Named<int64_t>::name) == 0;
  };
  if (job.batch_dim && lacks(kSplitBatchFeature)) {
    return fmt::format(
        "`batch_invariant` was not tested: no case had a part along {} that was taken and could be compared",
        job.dims[*job.batch_dim].name);
  }
  if (job.graph && lacks(kReplayedFeature)) return "`graph` was not tested: no replay had a verdict";
  if (job.devices > 1 && lacks(kOtherDeviceFeature)) {
    return fmt::format("`devices` was not tested: {}",
                       has_two_devices ? "no case on another one had a verdict"
                                       : "that takes the simulator, which `--backend auto` adds to a GPU");
  }
  return std::nullopt;
}

std::vector<std::string> notes_on_gaps(const CaseSpace& space, const Tally& tally) {
  std::vector<std::string> notes;
  for (const auto& [reason, count] : tally.skips()) {
    notes.push_back(fmt::format("{} {} without a verdict on {}: {}", count, count == 1 ? "case is" : "cases are",
                                name_of(tally.backend()), reason));
  }
  for (const Reach::Shortfall& shortfall : tally.reach().shortfalls()) {
    if (is_enough(space.job(), shortfall) && shortfall.share_judged() < 1 - kLeastShareJudged)
      notes.push_back(text_of(shortfall));
  }
  for (const ConstantOutput& constant : constant_outputs(space, tally)) {
    if (constant.may_be_right) notes.push_back(constant.text);
  }
  if (const std::optional<Case>& first = tally.first_with_nan()) {
    notes.push_back(
        fmt::format("the reference expected NaN although every input was finite, first at {}. The kernel agreed, but "
                    "the two may share a fault",
                    describe_dims(space.job(), space.variant(*first), first->dims)));
  }
  if (tally.cut_short() > 0) {
    notes.push_back(fmt::format("{} of {} cases on {} ended at an accepted fault, and were checked no further",
                                tally.cut_short(), tally.cases(), name_of(tally.backend())));
  }
  if (space.job().tf32 && space.job().reference.is_bounded())
    notes.emplace_back("factors were allowed to be cut to tf32, so each product may be off by 0.002 of its size");
  if (tally.sampled() > 0 && tally.samples_blocks()) {
    notes.push_back(fmt::format("the simulator ran only some blocks of each huge case, and checked {}",
                                tally.has_unjudged_huge_case() ? "their addresses, but not always their values"
                                                               : "only their addresses and values"));
  } else if (tally.sampled() > 0 && space.job().python) {
    notes.emplace_back("huge cases were checked for traps, stray writes and unwritten results, but not for values");
  } else if (tally.has_unjudged_huge_case() && space.job().reference.judges_values()) {
    notes.emplace_back(
        "some huge cases were checked only for traps and stray writes; their values are judged if `each` splits "
        "`body` into small parts");
  }
  for (int variant = 0; variant < std::ssize(space.variants()); ++variant) {
    if (std::ranges::binary_search(space.usable_variants(), variant)) continue;
    notes.push_back(describe_dims(space.job(), space.variants()[variant], {}) +
                    " was not tested: no dims were found that `require` allows for it");
  }
  return notes;
}

std::vector<std::string> notes_on_reach(const CaseSpace& space, const Coverage& coverage, const Tally& tally,
                                        int64_t most_elements) {
  const BackendId backend = tally.backend();
  const std::vector<Reach::Shortfall> shortfalls = tally.reach().shortfalls();
  const DimSpace& dims = space.dims(space.usable_variants().front());
  const Dims& least = space.smallest_dims(space.usable_variants().front());
  std::vector<std::string> notes;
  std::vector<std::string> unreached;
  for (int dim = 0; dim < std::ssize(coverage.dims); ++dim) {
    const auto& [name, reached] = coverage.dims[dim];
    const Dims top = highest_along(dims, least, dim);
    const int64_t bound = top[dim];
    if (std::ranges::count(shortfalls, name, &Reach::Shortfall::name) > 0 || reached.high >= bound) continue;
    const int64_t tried = tally.reach().highest_tried(dim);
    if (tried >= bound || (tried > reached.high && tally.has_unjudged_huge_case())) {
      notes.push_back(fmt::format("{} was tried up to {}, but judged only up to {}", name, tried, reached.high));
    } else if (dims.elements(top) > std::max(most_elements, dims.elements(least))) {
      notes.push_back(fmt::format("{} was tried up to {}, not {}: larger cases take too long on {}", name, reached.high,
                                  bound, name_of(backend)));
    } else {
      unreached.push_back(fmt::format("{} = {}", name, bound));
    }
  }
  if (!unreached.empty())
    notes.push_back(fmt::format("the search ended before it tried {}", fmt::join(unreached, " or ")));

  const Dims largest = dims.from_ranks(std::vector<int64_t>(least.size(), INT64_MAX));
  std::vector<std::string_view> factors;
  for (int dim = 0; dim < std::ssize(least); ++dim) {
    if (!dims.is_dependent(dim) && dims.elements(dims.with(largest, dim, least[dim])) < dims.elements(largest) / 2)
      factors.emplace_back(space.job().dims[dim].name);
  }
  const int64_t reached = tally.reach().most_elements();
  if (factors.size() > 1 && reached > 0 && dims.allows(largest) &&
      dims.elements(largest) > std::max(most_elements, 2 * reached)) {
    notes.push_back(
        fmt::format("{} was out of reach at its largest: the tensors of a judged case had at most {} elements, and the "
                    "bounds allow {}{}",
                    fmt::join(factors, " × "), reached, dims.elements(largest) >= kBeyondReach ? "more than " : "",
                    std::min(dims.elements(largest), kBeyondReach)));
  }
  return notes;
}

std::vector<Named<std::string>> ranges_of_inputs(const CaseSpace& space) {
  const Job& job = space.job();
  std::vector<Named<std::string>> ranges;
  for (size_t i = 0; i < job.tensors.size(); ++i) {
    const Tensor& tensor = job.tensors[i];
    if (!is_input(tensor) || (tensor.within && tensor.field.empty())) continue;
    std::vector<std::string> texts;
    for (const int variant : space.usable_variants()) {
      const Domain domain = domain_of(space, i, variant);
      const auto end = [&](Number Range::* which, Int128 ordinal) {
        const bool is_expression = tensor.range && !is_floating(domain.type) && ((*tensor.range).*which).expression;
        return is_expression ? std::string(((*tensor.range).*which).expression->text())
                             : format_element(domain.type, from_ordinal(domain.type, ordinal));
      };
      std::string text = end(&Range::low, domain.lowest) + ".." + end(&Range::high, domain.highest);
      if (std::ranges::count(texts, text) == 0) texts.push_back(std::move(text));
    }
    for (const double special : tensor.specials) texts.push_back(fmt::format("{}", special));
    ranges.push_back({tensor.name, fmt::format("{}", fmt::join(texts, " or "))});
  }
  return ranges;
}

std::vector<std::string> notes_on_waivers(const Job& job, std::optional<uint32_t> used) {
  std::vector<std::string> notes;
  for (size_t i = 0; i < job.waivers.size(); ++i) {
    const Waiver& waiver = job.waivers[i];
    std::string note = waiver.check + " is waived";
    if (!waiver.kernel.empty()) note += " in " + waiver.kernel;
    if (!waiver.file.empty()) note += " at " + to_string({waiver.file.filename(), waiver.line});
    if (used && (*used >> i & 1) == 0) note += ", which hid nothing";
    notes.push_back(note + ": " + waiver.reason);
  }
  return notes;
}

void add_notes(std::vector<std::string> notes, JobResult& result) {
  for (std::string& note : notes) {
    if (std::ranges::find(result.notes, note) == result.notes.end()) result.notes.push_back(std::move(note));
  }
}

}  // namespace warpcheck
