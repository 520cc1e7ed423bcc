// The oracle's functions, element by element.
#include <algorithm>
#include <memory>
#include <string_view>
#include <vector>

#include "python/native/oracle/array.h"
#include "python/native/oracle/operations.h"

namespace warpcheck::oracle {
namespace {

constexpr size_t kMostOperands = 3;

template <class A>
struct Operation {
  std::string_view name;
  size_t operands;
  // Leaves the results in place of the first operands. It may change the others.
  void (*apply)(Real<A>* x, Real<A>* y, Real<A>* z, size_t count);
};

#define WARPCHECK_OPERATION(NAME, OPERANDS, SETTLED, RESULT)                              \
  Operation<A>{#NAME, OPERANDS, [](Real<A>* xs, Real<A>* ys, Real<A>* zs, size_t count) { \
                 for (size_t i = 0; i < count; ++i) {                                     \
                   [[maybe_unused]] Real<A>&x = xs[i], &y = ys[i], &z = zs[i];            \
                   if constexpr ((SETTLED) > 0) TensorRules<A>::settle(x);                \
                   if constexpr ((SETTLED) > 1) TensorRules<A>::settle(y);                \
                   x = (RESULT);                                                          \
                 }                                                                        \
               }},

template <class A>
constexpr std::array kOperations = {WARPCHECK_FOR_OPERATIONS(WARPCHECK_OPERATION)};

template <class A>
class Mapped final : public Array<A> {
 public:
  Mapped(const Operation<A>& operation, Words& words, std::span<const int64_t> shape)
      : Array<A>(size_of(shape)), operation_(operation) {
    this->cost = 1;
    for (size_t i = 0; i < operation.operands; ++i) this->cost += operands_.emplace_back(words, shape).cost();
  }

  void read(std::span<const int64_t> positions, Real<A>* out) const override {
    operands_[0].read(positions, out);
    if (operands_.size() == 1) return operation_.apply(out, out, out, positions.size());
    Block<Real<A>> second;
    operands_[1].read(positions, second.data());
    if (operands_.size() < kMostOperands) return operation_.apply(out, second.data(), out, positions.size());
    Block<Real<A>> third;
    operands_[2].read(positions, third.data());
    operation_.apply(out, second.data(), third.data(), positions.size());
  }

  on_gpu::Buffer<Real<A>> read_on_gpu(const on_gpu::Indices& positions) const override {
    std::array<on_gpu::Buffer<Real<A>>, kMostOperands> operands;
    for (size_t i = 0; i < operands_.size(); ++i) operands[i] = operands_[i].read_on_gpu(positions);
    const auto number = static_cast<int>(&operation_ - kOperations<A>.data());
    on_gpu::launch(on_gpu::Apply<A>{number, operands[0].data(), operands[1].data(), operands[2].data()},
                   positions.size());
    return std::move(operands[0]);
  }

 private:
  const Operation<A>& operation_;
  std::vector<Strided<A>> operands_;
};

}  // namespace

// The number of an operation, or -1.
WARPCHECK_EXPORT int wc_operation(const char* name) {
  using A = DefaultRule<f32>;
  const auto* const found = std::ranges::find(kOperations<A>, std::string_view(name), &Operation<A>::name);
  return found == kOperations<A>.end() ? -1 : static_cast<int>(found - kOperations<A>.begin());
}

// Words: the number of an operation, a shape, and a handle and a layout for each operand.
WARPCHECK_EXPORT int64_t wc_map(const int64_t* first) {
  return serve(first, []<class A>(Words& words) {
    const Operation<A>& operation = kOperations<A>.at(words.integer());
    return handle_of(stored_if_worthwhile<A>(std::make_shared<Mapped<A>>(operation, words, words.shape())));
  });
}

}  // namespace warpcheck::oracle
