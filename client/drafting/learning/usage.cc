#include "client/drafting/learning/usage.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "client/drafting/learning/ties.h"
#include "client/drafting/learning/troubles.h"

namespace warpcheck::drafting {
namespace {

using Kind = Argument::Kind;
using enum Contents::Kind;

// They span a job's default range.
constexpr std::array<Contents, 4> kWideContents = {
    {{kRandom, -1e4, 1e4}, {kHighest, 0, 1e4}, {kHighest, 0, -1e4}, {kHighest}}};

// Output that is left unwritten is no reason to narrow an input.
std::optional<std::string> harm_in(const Model& model, const Sample& sample, const Sample& usual) {
  const Trouble trouble = trouble_in(model, sample);
  if (trouble.kind == Trouble::Kind::kUnderrun || trouble.kind == trouble_in(model, usual).kind) return std::nullopt;
  return trouble.kind == Trouble::Kind::kUnknown ? describe(sample.seen) : trouble.text;
}

// The sample with other values in every tensor that holds plain data, and in every floating scalar.
Samples with_other_data(const RunTrial& run, const Model& model, const Sample& sample) {
  Samples samples;
  for (const Contents& contents : kWideContents) {
    const auto change = [&](Trial& trial) {
      for (size_t i = 0; i < model.arguments.size(); ++i) {
        const Argument& argument = model.arguments[i];
        if (argument.takes_any_real) trial.arguments[i].given.real = std::clamp(contents.high, -2.0, 2.0);
        if (argument.is_memory() && !argument.values.is_fraction &&
            (is_floating(argument.type) || argument.values.top.empty()))
          trial.arguments[i].contents =
              is_floating(argument.type) || contents.high == 0 ? contents : Contents{kAnyBits};
      }
    };
    samples.push_back(run_at(run, model, sample.point, {.has_random_indices = true, .change = change}));
  }
  std::erase_if(samples, [](const Sample& each) { return !each.ran(); });
  return samples;
}

// Whether `is_whole` holds for a short sample, whatever its inputs hold.
bool is_ever_whole(const RunTrial& run, const Model& model, const Samples& samples,
                   const std::function<bool(const Sample&)>& is_whole) {
  Samples whole;
  std::ranges::copy_if(samples, std::back_inserter(whole),
                       [&](const Sample& each) { return each.ran() && is_whole(each); });
  const Samples chosen = whole.empty() ? whole : most_telling(whole, 1);
  return !chosen.empty() && std::ranges::all_of(with_other_data(run, model, chosen[0]), is_whole);
}

Extents strides_of(const Extents& shape, const std::string& step, const std::string& padding) {
  Extents strides(shape.size());
  Extents inner = {step};
  for (size_t axis = shape.size(); axis-- > 0;) {
    strides[axis] = product(inner);
    inner.insert(inner.begin(), axis + 1 == shape.size() ? shape[axis] + padding : shape[axis]);
  }
  return strides;
}

}  // namespace

void learn_roles(const RunTrial& run, Model& model, const Samples& samples) {
  for (size_t i = 0; i < model.arguments.size(); ++i) {
    Argument& tensor = model.arguments[i];
    if (!tensor.is_memory()) continue;
    const auto writes = [i](const Sample& sample) { return sample.seen.footprints[i].written > 0; };
    const auto reads = [i](const Sample& sample) { return sample.seen.footprints[i].reads_first; };
    const auto is_whole = [&](const Sample& sample) {
      return writes(sample) && !reads(sample) &&
             sample.seen.footprints[i].written >= count_of(*tensor.shape, sample.values) * sample.units[i];
    };
    if (std::ranges::none_of(samples, writes)) continue;
    // Indices and offsets cover a tensor only by chance, and a workspace for each block may have a limit that no trial
    // reached.
    const bool may_be_out = tensor.is_shape_exact && !tensor.is_indexed && !model.has_offsets() &&
                            !mentions(product(*tensor.shape), {"cdiv"}) && std::ranges::none_of(samples, reads);
    tensor.role = may_be_out && is_ever_whole(run, model, samples, is_whole) ? Role::kOut : Role::kInOut;
  }
  for (Result& result : model.results) {
    result.is_partial = !is_ever_whole(run, model, samples, [&](const Sample& sample) {
      const Returned& returned = sample.seen.results[result.index];
      return returned.written > 0 && returned.written >= count_of(result.shape, sample.values) * size_of(returned.type);
    });
  }
}

void learn_value_ranges(const RunTrial& run, Model& model, const Samples& samples) {
  const Samples chosen = most_telling(samples, 3);
  const auto harm_of = [&](const std::function<void(Trial&)>& change) -> std::optional<std::string> {
    for (const Sample& usual : chosen) {
      if (auto harm = harm_in(model, run_at(run, model, usual.point, {.change = change}), usual)) return harm;
    }
    return std::nullopt;
  };
  for (size_t i = 0; i < model.arguments.size(); ++i) {
    Argument& argument = model.arguments[i];
    if (argument.kind == Kind::kReal && !mentions(argument.name, {"eps"})) {
      argument.takes_any_real = std::ranges::none_of(std::array{-2.0, 0.0, 0.01, 2.0}, [&](double real) {
        return harm_of([&](Trial& trial) { trial.arguments[i].given.real = real; }).has_value();
      });
    }
    if (!argument.is_memory() || !is_floating(argument.type)) continue;
    for (const Contents& contents : kWideContents) {
      const auto harm = harm_of([&](Trial& trial) { trial.arguments[i].contents = contents; });
      if (!harm) continue;
      argument.values.is_fraction = true;
      argument.guess = "callers keep its values small: with large ones, " + *harm;
      break;
    }
  }
}

void learn_alignments(const RunTrial& run, Model& model, const Samples& samples) {
  constexpr int kOfAVector = 16;
  const TypeKey* key = model.type_keys.empty() ? nullptr : model.type_keys.data();
  for (size_t i = 0; i < model.arguments.size(); ++i) {
    Argument& tensor = model.arguments[i];
    if (!tensor.is_memory()) continue;
    const auto width = [i](const Sample& sample) {
      return sample.seen.footprints[i].widest_access / static_cast<double>(sample.units[i]);
    };
    const Sample& widest = *std::ranges::max_element(samples, {}, width);
    const int bytes = std::max(widest.seen.footprints[i].widest_access, kOfAVector);
    if (tensor.components > 1 || tensor.cpp_type.starts_with("void")) {
      tensor.align = bytes;
      continue;
    }
    for (const ElementType type : key != nullptr && key->types.size() > 1 ? key->types : std::vector{tensor.type}) {
      const Model typed = key != nullptr && key->types.size() > 1 ? with_type(model, type) : model;
      const auto shift = [&](Trial& trial) { trial.arguments[i].offset = size_of(typed.arguments[i].type); };
      const Sample shifted = run_at(run, typed, widest.point, {.change = shift});
      if (shifted.ran() || !run_at(run, typed, widest.point).ran()) continue;
      tensor.align = bytes;
      if (!shifted.is_rejected() && tensor.guess.empty())
        tensor.guess = "callers align it, since it is used in vectors";
    }
  }
}

void learn_views(const RunTrial& run, Model& model, const Samples& samples) {
  const Samples chosen = most_telling(samples, 3);
  const std::string layout = model.add_dim("layout", 0).name;
  model.dim(layout)->high = 1;
  for (size_t i = 0; i < model.arguments.size(); ++i) {
    Argument& tensor = model.arguments[i];
    if (tensor.kind != Kind::kTensor || tensor.is_absent || std::ranges::all_of(*tensor.shape, is_number)) continue;
    // Every other element; and rows with gaps that keep them aligned.
    std::vector<Extents> views = {strides_of(*tensor.shape, "1 + " + layout, "")};
    if (tensor.shape->size() > 1) views.push_back(strides_of(*tensor.shape, "1", " + 16 * " + layout));
    bool is_ignored = false;
    for (const Extents& strides : views) {
      Model viewed = model;
      viewed.arguments[i].strides = strides;
      const auto follows = [&](const Sample& dense) {
        const Sample usual = run_at(run, model, dense.point);
        const Sample sample = run_at(run, viewed, with(dense.point, layout, 1));
        is_ignored |= sample.acts_like(usual) && usual.extent(i) > 1;
        bool is_followed = sample.ran() && sample.extent(i) == span_of(viewed.arguments[i], sample.values) &&
                           sample.extent(i) > usual.extent(i);
        for (size_t other = 0; other < model.arguments.size(); ++other) {
          is_followed &= sample.seen.footprints[other].written == usual.seen.footprints[other].written &&
                         (other == i || sample.extent(other) == usual.extent(other));
        }
        return is_followed && trouble_in(viewed, sample).kind == trouble_in(model, usual).kind;
      };
      if (chosen.empty() || !std::ranges::all_of(chosen, follows)) continue;
      tensor.strides = strides;
      break;
    }
    model.ignores_strides |= is_ignored && tensor.strides.empty();
  }
  model.prune();
}

}  // namespace warpcheck::drafting
