// Reductions and scans of rows, which are runs of equal length in a view.
#include <cmath>
#include <memory>

#include "python/native/oracle/array.h"
#include "python/native/oracle/combine.h"

namespace warpcheck::oracle {
namespace {

// Finds the first largest element of a row, where NaN is larger than any number, and whether a kernel must agree.
template <class A>
class Leader {
 public:
  void add(int64_t index, Estimate<A> x) {
    if (best_.is_nan()) return;
    is_vacuous_ |= x.vacuous();
    if (index == 0 || x.is_nan() || x.value > best_.value) {
      if (index > 0) earlier_ = std::fmax(std::fmax(earlier_, later_), best_.high());
      later_ = NAN;
      best_ = x;
      index_ = index;
    } else {
      later_ = std::fmax(later_, x.high());
    }
  }

  Real<A> index(bool first_wins_ties) const {
    const bool is_open = is_vacuous_ || earlier_ >= best_.low() || later_ > best_.low() ||
                         (!first_wins_ties && (later_ == best_.low() || best_.is_nan()));
    return is_open ? TensorRules<A>::unknown() : TensorRules<A>::from_integer(index_);
  }

 private:
  Estimate<A> best_{0, 0};
  int64_t index_ = 0;
  // The most that the elements before it, and after it, may be. NaN if there are none.
  typename A::Wide earlier_ = NAN;
  typename A::Wide later_ = NAN;
  bool is_vacuous_ = false;
};

// All rows advance together, a window at a time.
template <class A>
on_gpu::Buffer<Real<A>> reduce_on_gpu(const Strided<A>& view, int64_t rows, Combine how) {
  const int64_t length = view.size() / rows;
  on_gpu::Buffer<Real<A>> totals(rows);
  for (int64_t row = 0; row < rows; row += on_gpu::kChunk) {
    const int64_t height = std::min(on_gpu::kChunk, rows - row);
    for (int64_t column = 0, width = 0; column < length; column += width) {
      width = std::min(on_gpu::kChunk / height, length - column);
      const on_gpu::Buffer<Real<A>> window =
          view.read_on_gpu(on_gpu::window(row * length + column, width, height, length));
      on_gpu::launch(on_gpu::Accumulate<A>{how, column == 0, width, window.data(), totals.data() + row}, height);
    }
  }
  return totals;
}

}  // namespace

// Words: a view, the number of its rows, a Combine, and whether to keep each partial result.
WARPCHECK_EXPORT int64_t wc_reduce(const int64_t* first) {
  return serve(first, []<class A>(Words& words) {
    const Strided<A> view(words);
    const int64_t rows = words.integer();
    const auto how = static_cast<Combine>(words.integer());
    const bool scans = words.integer() != 0;
    // One of the GPU's threads is as slow as this many rows on the host, and a short row takes no time on either.
    constexpr int64_t kLeastRowsOnGpu = 32;
    if (!scans && on_gpu::takes(view.size()) && (rows >= kLeastRowsOnGpu || view.size() < kBlock * rows))
      return handle_of_stored<A>(reduce_on_gpu(view, rows, how));
    std::vector<Real<A>> result(scans ? view.size() : rows, identity_of<A>(how));
    const int64_t length = rows == 0 ? 0 : view.size() / rows;
    Real<A>* out = result.data();
    Real<A> total;
    int64_t column = 0;
    view.for_each([&](int64_t /*position*/, Real<A>& x) {
      accumulate(how, total, x, column == 0);
      if (++column == length || scans) *out++ = total;
      if (column == length) column = 0, total = 0;
    });
    return handle_of_stored<A>(std::move(result));
  });
}

// Words: a view, the number of its rows, which are not empty, and whether the first of equal elements must be chosen.
WARPCHECK_EXPORT int64_t wc_argmax(const int64_t* first) {
  return serve(first, []<class A>(Words& words) {
    const Strided<A> view(words);
    std::vector<Real<A>> result(words.integer());
    const bool first_wins_ties = words.integer() != 0;
    Real<A>* out = result.data();
    const int64_t length = result.empty() ? 0 : view.size() / std::ssize(result);
    Leader<A> leader;
    int64_t column = 0;
    view.for_each_estimate(Use::kComparison, [&](int64_t /*position*/, Estimate<A> x) {
      leader.add(column, x);
      if (++column < length) return;
      *out++ = leader.index(first_wins_ties);
      leader = {};
      column = 0;
    });
    return handle_of_stored<A>(std::move(result));
  });
}

}  // namespace warpcheck::oracle
