#include "worker/engine/triage/long_loops.h"

#include <algorithm>
#include <cmath>

#include "core/case/legality.h"
#include "core/case/values.h"
#include "core/case/witness.h"
#include "worker/engine/triage/investigate.h"

namespace warpcheck {
namespace {

constexpr int kBisections = 12;
// A case is slow if it misses one limit, and meets another that is this many times as long.
constexpr double kWindow = 4;
// A number within this factor of 1 makes no loop long, and may choose a mode, so it is left as it is.
constexpr double kModest = 8;

// Moves from the nearest modest number, at a `share` of 0, to `value` itself, by equal factors.
double moderated(double value, double share) {
  if (value == 0) return 0;
  const double modest = std::clamp(std::abs(value), 1 / kModest, kModest);
  return std::copysign(modest * std::pow(std::abs(value) / modest, share), value);
}

Bits moderated(const Domain& domain, Bits bits, double share) {
  return domain.nearest(moderated(value_of(domain.type, domain.clamp(bits)), share));
}

void moderate_dims(const CaseSpace& space, double share, Case& test_case) {
  const DimSpace& dims = space.dims(test_case.variant);
  Dims smaller = test_case.dims;
  for (const int dim : space.job().dim_order) {
    const double value = moderated(static_cast<double>(test_case.dims[dim]), share);
    smaller = dims.with(smaller, dim, std::llround(value));
  }
  test_case.dims = dims.repair(smaller, space.job().dim_order).value_or(test_case.dims);
  make_legal(space.job(), space.variant(test_case), test_case);
}

void moderate_values(const CaseSpace& space, double share, Case& test_case) {
  const Job& job = space.job();
  const Variant& variant = space.variant(test_case);
  const std::vector<int64_t> symbols = symbol_values(variant, test_case.dims);
  for (size_t i = 0; i < job.scalars.size(); ++i) {
    const ElementType type = variant.scalar_types[i];
    if (listed_values(job.scalars[i], type, symbols).empty())
      test_case.scalars[i] = moderated(Domain::of(type, job.scalars[i].range, symbols), test_case.scalars[i], share);
  }
  test_case = with_explicit_values(job, variant, std::move(test_case), INT64_MAX);
  for (size_t i = 0; i < job.tensors.size(); ++i) {
    Fill& fill = test_case.tensors[i].fill;
    if (fill.pattern != Pattern::kExplicit) continue;
    const Domain domain = Domain::of(variant.tensor_types[i], job.tensors[i].range, symbols);
    std::vector<Bits> values = elements_of(domain.type, fill);
    for (Bits& bits : values) bits = moderated(domain, bits, share);
    fill = explicit_fill(domain.type, values);
  }
}

// The dims grow in the first half of the way to `end`, and the values in the second.
Case on_the_way(const CaseSpace& space, Case end, double way) {
  if (way < 0.5) moderate_dims(space, 2 * way, end);
  moderate_values(space, std::max(2 * way - 1, 0.0), end);
  return end;
}

}  // namespace

bool is_long_loop(Runner& runner, const CaseSpace& space, const Trial& overdue, double patience,
                  const std::function<void()>& on_step) {
  const auto is_overdue = [&](const Case& test_case, double with_patience) {
    on_step();
    const std::optional<Trial> trial = runner.run_once(test_case, with_patience);
    return !trial || (trial->outcome.failure && trial->outcome.failure->kind == FindingKind::kHang);
  };
  const double brief = std::min(patience / kWindow,
                                patience_for_shrinking(runner.testbed().traits(), *overdue.outcome.failure, patience));
  Case least_overdue = overdue.test_case;
  double low = 0;
  double high = 1;
  for (int step = 0; step < kBisections; ++step) {
    const double middle = (low + high) / 2;
    Case test_case = on_the_way(space, overdue.test_case, middle);
    if (test_case != least_overdue && !is_overdue(test_case, brief)) {
      low = middle;
    } else if (test_case == least_overdue || is_overdue(test_case, brief * kWindow)) {
      high = middle;
      least_overdue = std::move(test_case);
    } else if (is_overdue(test_case, brief)) {
      // A second time, so not by chance, as it might be on a busy machine or in a race.
      return true;
    }
  }
  return false;
}

}  // namespace warpcheck
