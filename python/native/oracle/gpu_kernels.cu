// The host's rules for single elements, applied on a GPU. gpu_steps.h says what each kernel does.
#include "python/native/oracle/gpu_steps.h"
#include "python/native/oracle/operations.h"

namespace warpcheck::oracle::on_gpu {
namespace {

using A = DefaultRule<f32>;
using R = Real<A>;
using Rules = TensorRules<A>;

// Arrays of them are copied to and from the host as they are.
static_assert(sizeof(R) == kRealBytes);

__device__ void step(const Enumerate& s, int64_t i, int64_t /*count*/) {
  s.positions[i] = s.first + i % s.rows * s.row_length + i / s.rows;
}

__device__ void step(const Locate& s, int64_t i, int64_t /*count*/) {
  int64_t address = s.offset;
  int64_t rest = s.positions[i];
  for (size_t axis = 0; axis < s.rank; rest /= s.axes[axis++].extent)
    address += rest % s.axes[axis].extent * s.axes[axis].stride;
  s.addresses[i] = address;
}

__device__ void step(const Load<A>& s, int64_t i, int64_t /*count*/) {
  s.out[i] = with_type(s.type, [&]<class T>() {
    return Rules::from_element<T>(s.elements + s.addresses[i] * sizeof(T), s.role, s.largest);
  });
}

__device__ void step(const Gather<A>& s, int64_t i, int64_t /*count*/) { s.out[i] = s.elements[s.addresses[i]]; }

__device__ void step(const Take<A>& s, int64_t i, int64_t /*count*/) {
  const int64_t number = s.numbers[s.addresses[i]];
  const bool is_own = number >= s.start && number < s.end;
  if (s.positions != nullptr) {
    s.positions[i] = is_own ? number - s.start : 0;
  } else if (is_own) {
    s.out[i] = s.read[i];
  }
}

#define WARPCHECK_NUMBER(NAME, OPERANDS, SETTLED, RESULT) k_##NAME,
enum Operation { WARPCHECK_FOR_OPERATIONS(WARPCHECK_NUMBER) };

__device__ void step(const Apply<A>& s, int64_t i, int64_t /*count*/) {
  R x = s.x[i];
  R y = s.y != nullptr ? s.y[i] : R();
  R z = s.z != nullptr ? s.z[i] : R();
  switch (s.operation) {
#define WARPCHECK_CASE(NAME, OPERANDS, SETTLED, RESULT) \
  case k_##NAME:                                        \
    if constexpr ((SETTLED) > 0) Rules::settle(x);      \
    if constexpr ((SETTLED) > 1) Rules::settle(y);      \
    x = (RESULT);                                       \
    break;
    WARPCHECK_FOR_OPERATIONS(WARPCHECK_CASE)
  }
  s.x[i] = x;
}

__device__ void step(const Accumulate<A>& s, int64_t row, int64_t rows) {
  R total = s.starts_rows ? R() : s.totals[row];
  for (int64_t column = 0; column < s.columns; ++column) {
    R x = s.window[column * rows + row];
    accumulate(s.how, total, x, s.starts_rows && column == 0);
  }
  s.totals[row] = total;
}

__device__ void step(const EstimateFor<A>& s, int64_t i, int64_t /*count*/) {
  s.out[i] = Rules::estimate_for(s.x[i], s.use);
}

__device__ void step(const SplitFactors<A>& s, int64_t thread, int64_t threads) {
  Rules::Factors worst;
  for (int64_t i = thread; i < s.size; i += threads)
    Rules::split_factor(s.x[i], s.multiplies, s.planes + i, s.plane_size, worst);
  s.worst[thread] = worst;
}

__device__ void step(const SumProducts<A>& s, int64_t i, int64_t /*count*/) {
  s.out[i] = Rules::sum_of_products(s.a, s.b, Rules::Totals::at(s.totals, i), s.length);
}

}  // namespace

#define WARPCHECK_KERNEL(NAME, ARGUMENTS)                                                                   \
  extern "C" __global__ void __launch_bounds__(kScreenThreads)                                              \
      NAME(const __grid_constant__ ARGUMENTS s, int64_t count) {                                            \
    if (const int64_t i = int64_t{blockIdx.x} * kScreenThreads + threadIdx.x; i < count) step(s, i, count); \
  }

WARPCHECK_KERNEL(enumerate, Enumerate)
WARPCHECK_KERNEL(locate, Locate)
WARPCHECK_KERNEL(load_elements, Load<A>)
WARPCHECK_KERNEL(gather, Gather<A>)
WARPCHECK_KERNEL(take, Take<A>)
WARPCHECK_KERNEL(apply, Apply<A>)
WARPCHECK_KERNEL(accumulate_rows, Accumulate<A>)
WARPCHECK_KERNEL(estimate_for, EstimateFor<A>)
WARPCHECK_KERNEL(split_factors, SplitFactors<A>)
WARPCHECK_KERNEL(sum_products, SumProducts<A>)

}  // namespace warpcheck::oracle::on_gpu
