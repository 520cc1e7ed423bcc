// Sums of products, such as a convolution. PyTorch adds them up, several times over, from planes of doubles.
#include <cmath>
#include <memory>

#include "python/native/oracle/array.h"
#include "python/native/oracle/tensor_rules.h"

namespace warpcheck::oracle {
namespace {

// The worst of some factors, held like an array.
template <class A>
struct Summary final : AnyArray {
  Summary() : AnyArray(0) {}

  typename TensorRules<A>::Factors factors;
};

template <class A>
const auto& factors_of(const Handle* handle) {
  return dynamic_cast<const Summary<A>&>(**handle).factors;
}

template <class A>
void split_on_gpu(const Strided<A>& view, bool multiplies, double* planes, typename TensorRules<A>::Factors& factors) {
  constexpr int64_t kMostThreads = 8192;
  for (int64_t first = 0; first < view.size(); first += on_gpu::kChunk) {
    const on_gpu::Buffer<Real<A>> chunk = view.read_on_gpu(on_gpu::chunk_at(first, view.size()));
    const on_gpu::Buffer<typename TensorRules<A>::Factors> worst(std::min(chunk.size(), kMostThreads));
    on_gpu::launch(
        on_gpu::SplitFactors<A>{multiplies, chunk.size(), chunk.data(), planes + first, view.size(), worst.data()},
        worst.size());
    for (const auto& some : worst.downloaded()) factors.add(some);
  }
}

}  // namespace

// Writes the six planes of TensorRules::split_factor for the elements of a view, and returns a handle for
// wc_sum_of_products. Words: the view, the address of the planes, whether they are on the GPU, and whether the elements
// are multiplied or only added.
WARPCHECK_EXPORT int64_t wc_factors(const int64_t* first) {
  return serve(first, []<class A>(Words& words) {
    const Strided<A> view(words);
    auto* const planes = words.pointer<double>();
    const bool is_on_gpu = words.integer() != 0;
    const bool multiplies = words.integer() != 0;
    const auto summary = std::make_shared<Summary<A>>();
    if (is_on_gpu) {
      split_on_gpu(view, multiplies, planes, summary->factors);
    } else {
      view.for_each([&](int64_t position, const Real<A>& x) {
        TensorRules<A>::split_factor(x, multiplies, planes + position, view.size(), summary->factors);
      });
    }
    return handle_of(summary);
  });
}

// Whether spans count under the current allowances.
WARPCHECK_EXPORT int64_t wc_needs_spans(const int64_t* /*first*/) { return allowances.by_types[0].noise > 0 ? 1 : 0; }

// Words: the handles of the two sides' factors, the number of sums, the most products that one has, whether their
// Totals are on the GPU, and the address of each of those.
WARPCHECK_EXPORT int64_t wc_sum_of_products(const int64_t* first) {
  return serve(first, []<class A>(Words& words) {
    const auto& a = factors_of<A>(words.pointer<Handle>());
    const auto& b = factors_of<A>(words.pointer<Handle>());
    const int64_t count = words.integer();
    const int64_t length = words.integer();
    const bool is_on_gpu = words.integer() != 0;
    on_gpu::SumProducts<A> step{a, b, length};
    for (const double*& plane : step.totals) plane = words.pointer<const double>();
    if (is_on_gpu) {
      on_gpu::Buffer<Real<A>> sums(count);
      step.out = sums.data();
      on_gpu::launch(step, count);
      return handle_of_stored<A>(std::move(sums));
    }
    std::vector<Real<A>> sums(count);
    for (int64_t i = 0; i < count; ++i)
      sums[i] = TensorRules<A>::sum_of_products(a, b, TensorRules<A>::Totals::at(step.totals, i), length);
    return handle_of_stored<A>(std::move(sums));
  });
}

}  // namespace warpcheck::oracle
