#include "generators/extremes.h"

#include "core/case/domain.h"
#include "core/case/image.h"
#include "core/case/sampling.h"
#include "generators/draw.h"

namespace warpcheck {
namespace {

constexpr int64_t kHugeBytes = int64_t{1} << 31;
constexpr int kAttempts = 24;

void spread_integers(const CaseSpace& space, Case& test_case) {
  const Variant& variant = space.variant(test_case);
  const std::vector<int64_t> symbols = symbol_values(variant, test_case.dims);
  for (size_t i = 0; i < test_case.tensors.size(); ++i) {
    const Tensor& tensor = space.job().tensors[i];
    const Domain domain = Domain::of(variant.tensor_types[i], tensor.range, symbols);
    if (tensor.role == Role::kOut || is_floating(domain.type) || !domain.has(1)) continue;
    Fill& fill = test_case.tensors[i].fill;
    fill = {.pattern = Pattern::kUniform, .seed = fill.seed, .centre = domain.high, .spread = domain.high - domain.low};
  }
}

void start_indices_at_top(const CaseSpace& space, Case& test_case, Indices indices = Indices::kFalling) {
  const Variant& variant = space.variant(test_case);
  const std::vector<int64_t> symbols = symbol_values(variant, test_case.dims);
  for (size_t i = 0; i < test_case.tensors.size(); ++i) {
    const Tensor& tensor = space.job().tensors[i];
    if (!is_index(space.job(), tensor)) continue;
    const Domain domain = Domain::of(variant.tensor_types[i], tensor.range, symbols);
    Fill& fill = test_case.tensors[i].fill;
    fill = {.centre = domain.high};
    if (indices == Indices::kFalling)
      fill = {.pattern = Pattern::kRamp, .centre = domain.high, .spread = domain.low - domain.high};
  }
}

// Raises the dims one after another, until the largest tensor is past `elements`.
Dims grown(const DimSpace& space, Dims dims, std::span<const int> order, int64_t elements) {
  for (const int dim : order) {
    const Dims raised = space.with(dims, dim, space.first_past(dims, dim, elements));
    if (space.largest_tensor(raised) > space.largest_tensor(dims)) dims = raised;
  }
  return dims;
}

int64_t largest_bytes(const Layout& layout) {
  return layout.buffers.empty() ? 0 : std::ranges::max(layout.buffers, {}, &BufferLayout::data_bytes).data_bytes;
}

std::optional<Case> draw_stretched(Draw& draw, const CaseSpace& space, int variant, int dim, int64_t value, int slack) {
  const DimSpace& dims = space.dims(variant);
  Dims chosen = space.smallest_dims(variant);
  for (const int other : space.job().dim_order) {
    if (dims.is_dependent(other)) continue;
    const bool is_listed = !space.job().dims[other].values.empty();
    chosen = dims.with(chosen, other, std::max<int64_t>(chosen[other], 1) + (is_listed ? 0 : draw(between(0, slack))));
  }
  std::vector<int> movable = draw(permutations(chosen.size()));
  std::ranges::stable_partition(movable, [&](int other) { return other == dim; });
  const std::optional<Dims> allowed = dims.repair(dims.with(chosen, dim, value), movable);
  if (!allowed) return std::nullopt;
  Case test_case = draw(space.cases_with_dims(variant, *allowed));
  spread_integers(space, test_case);
  if (slack == 0) start_indices_at_top(space, test_case);
  return test_case;
}

std::optional<Case> draw_grown(Draw& draw, const CaseSpace& space, int variant, int64_t elements) {
  const DimSpace& dims = space.dims(variant);
  Dims start = space.smallest_dims(variant);
  for (const int dim : space.job().dim_order) start = dims.with(start, dim, std::max<int64_t>(start[dim], 1));
  const std::vector<int> order = draw(permutations(start.size()));
  const std::optional<Dims> allowed = dims.repair(grown(dims, start, order, elements), order);
  if (!allowed) return std::nullopt;
  Case test_case = draw(space.cases_with_dims(variant, *allowed));
  start_indices_at_top(space, test_case);
  return test_case;
}

std::optional<Case> draw_huge(Draw& draw, const CaseSpace& space, int variant, int64_t elements, int64_t most_bytes,
                              Indices indices) {
  const Job& job = space.job();
  const DimSpace& dims = space.dims(variant);
  std::optional<Case> unjudged;
  // Go far enough past the target that the last rows start beyond it.
  elements += elements / 32;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    const std::vector<int> order = draw(permutations(job.dims.size()));
    const Dims start = draw(allowed_dims(dims, space.hints(), {.elements = int64_t{64} << attempt / 2}))
                           .value_or(space.smallest_dims(variant));
    const std::optional<Dims> allowed = dims.repair(grown(dims, start, order, elements), order);
    if (!allowed) continue;
    std::optional<Case> sampled = as_sampled(space, draw(space.cases_with_dims(variant, *allowed)));
    if (!sampled) continue;
    Case& test_case = *sampled;
    start_indices_at_top(space, test_case, indices);
    const Layout layout = lay_out(job, space.variant(test_case), test_case);
    if (layout.bytes > most_bytes) elements = std::min(elements, dims.largest_tensor(*allowed)) / 4 * 3;
    if (layout.bytes > most_bytes || largest_bytes(layout) <= kHugeBytes) continue;
    if (tuples_to_sample(job, space.variant(test_case), test_case, layout) > 0) return test_case;
    if (!unjudged) unjudged = std::move(test_case);
  }
  return unjudged;
}

}  // namespace

rc::Gen<std::optional<Case>> stretched_cases(const CaseSpace& space, int variant, int dim, int64_t value, int slack) {
  return composite([=, &space](Draw& draw) { return draw_stretched(draw, space, variant, dim, value, slack); });
}

rc::Gen<std::optional<Case>> grown_cases(const CaseSpace& space, int variant, int64_t elements) {
  return composite([=, &space](Draw& draw) { return draw_grown(draw, space, variant, elements); });
}

std::optional<Case> as_sampled(const CaseSpace& space, Case test_case) {
  test_case.is_sampled = true;
  for (TensorChoice& choice : test_case.tensors) choice.view = {};
  make_legal(space.job(), space.variant(test_case), test_case);
  if (!test_case.is_sampled ||
      !is_tiled(space.job(), test_case, lay_out(space.job(), space.variant(test_case), test_case)))
    return std::nullopt;
  return test_case;
}

rc::Gen<std::optional<Case>> huge_cases(const CaseSpace& space, int variant, int64_t elements, int64_t most_bytes,
                                        Indices indices) {
  return composite([=, &space](Draw& draw) { return draw_huge(draw, space, variant, elements, most_bytes, indices); });
}

std::optional<Case> at_a_third(const CaseSpace& space, Case test_case) {
  const DimSpace& dims = space.dims(test_case.variant);
  std::vector<int> order = space.job().dim_order;
  std::ranges::stable_sort(order, std::greater(), [&](int dim) { return test_case.dims[dim]; });
  for (const int dim : order) {
    const std::optional<Dims> smaller = dims.repair(dims.with(test_case.dims, dim, test_case.dims[dim] / 3), {&dim, 1});
    if (!smaller || dims.elements(*smaller) > dims.elements(test_case.dims) / 2) continue;
    test_case.dims = *smaller;
    make_legal(space.job(), space.variant(test_case), test_case);
    return test_case;
  }
  return std::nullopt;
}

bool allows_huge_cases(const CaseSpace& space, int variant) {
  if (std::ranges::any_of(space.job().dims, &Dim::is_guessed)) return false;
  const DimSpace& dims = space.dims(variant);
  const Dims top = grown(dims, space.smallest_dims(variant), space.job().dim_order, kHugeBytes);
  Case probe{.variant = variant, .dims = top};
  const std::vector<int64_t> symbols = symbol_values(space.variant(probe), top);
  for (size_t i = 0; i < space.job().tensors.size() && dims.elements(top) > 0; ++i) {
    if (shape_of(space.job().tensors[i], symbols).span * size_of(space.variant(probe).tensor_types[i]) > kHugeBytes)
      return true;
  }
  return false;
}

}  // namespace warpcheck
