// Gives a case's leaves to the oracle's judge. The oracle may ask for the reference to be evaluated again under other
// allowances, as it does with the `body` of a job.
#include <algorithm>
#include <cstddef>
#include <optional>
#include <stdexcept>
#include <utility>
#include <vector>

#include "oracle/body.h"
#include "python/native/oracle/array.h"
#include "python/native/oracle/tensor_rules.h"

namespace warpcheck::oracle {
namespace {

template <class A>
struct Leaf {
  // Words: the address of its name, its type, whether it is computed from inputs, the address of the contiguous
  // elements that the kernel left, its shape, and the address of the integers that are expected, or else 0, a handle
  // and a layout.
  explicit Leaf(Words& words)
      : name(words.pointer<const char>()),
        type(words.type()),
        is_computed(words.integer() != 0),
        got(words.pointer<std::byte>()),
        shape(words.shape()),
        integers(words.pointer<const std::byte>()) {
    if (integers == nullptr) expected.emplace(words, shape);
  }

  const char* name;
  ElementType type;
  bool is_computed;
  std::byte* got;
  std::span<const int64_t> shape;
  const std::byte* integers;
  std::optional<Strided<A>> expected;
};

// Words: how many there are, and those.
template <class A>
std::vector<Leaf<A>> read_leaves(Words words) {
  std::vector<Leaf<A>> leaves;
  for (int64_t left = words.integer(); left > 0; --left) leaves.emplace_back(words);
  return leaves;
}

// Evaluates the reference under the current allowances, and returns the words of its leaves, or null.
using Evaluate = const int64_t*();

// What `body` works on, since the oracle passes it nothing.
struct Session {
  const int64_t* unused_leaves;
  Evaluate* evaluate;
  size_t first;  // a Judge takes only kMostTensors leaves, from this one on
} session;

template <class A, class T>
void judge_leaf(Judge& judge, int tensor, const Leaf<A>& leaf) {
  const auto place_of = [](int64_t position) { return Place{position, position * int64_t{sizeof(T)}}; };
  OutputJudge<T> output(judge, tensor);
  if constexpr (kIsInteger<T>) {
    if (!leaf.expected) {
      for (int64_t position = 0, size = size_of(leaf.shape); position < size; ++position) {
        const T integer = load<T>(leaf.integers + place_of(position).offset);
        output.expect(place_of(position), IntegerRange<T>{integer, integer});
      }
    } else {
      leaf.expected->for_each([&](int64_t position, const Real<A>& x) {
        in_doubt = false;
        IntegerRange<T> range = integers_of<T>(TensorRules<A>::forgiven(x));
        range.vacuous |= in_doubt;
        output.expect(place_of(position), range);
      });
    }
  } else {
    leaf.expected.value().for_each_estimate(static_cast<Use>(leaf.type), [&](int64_t position, Estimate<A> known) {
      const Place place = place_of(position);
      if (output.expect(place, known.expected()) != Outcome::kUnjudged) return;
      if (std::isfinite(Format<T>::decode(load<T>(leaf.got + place.offset)))) return;
      non_finite.add(
          {0, tensor, place, print_element<T>, lesser(Format<T>::kLargest, judge.tolerances().largest), NAN});
    });
  }
  output.finish();
}

template <class A>
void body(Judge& judge) {
  const int64_t* words = std::exchange(session.unused_leaves, nullptr);
  if (words == nullptr) words = session.evaluate();
  if (words == nullptr) throw std::runtime_error("the reference could not be evaluated again");
  const std::vector<Leaf<A>> leaves = read_leaves<A>(Words(words));
  if (allowances.nominal) {
    for (Suspects::Element& element : std::span(non_finite.elements, non_finite.count)) {
      const Leaf<A>& leaf = leaves.at(session.first + element.tensor);
      Real<A> x;
      leaf.expected.value().read({&element.place.position, 1}, &x);
      element.value = static_cast<double>(TensorRules<A>::as_stored(x, leaf.type).value());
    }
    return;
  }
  for (int tensor = 0; judge.info(tensor).name != nullptr; ++tensor) {
    const Leaf<A>& leaf = leaves.at(session.first + tensor);
    if (!judge.ignores(tensor)) with_type(leaf.type, [&]<class T>() { judge_leaf<A, T>(judge, tensor, leaf); });
  }
}

// The inputs are not among the leaves.
void scan_nothing(const std::byte* /*first*/, int64_t /*count*/, int64_t /*step*/, Magnitudes& /*magnitudes*/) {}

template <class A>
Verdict judge_some(std::span<const Leaf<A>> leaves, const Tolerances& tolerances, ErrorGrid* grid) {
  std::vector<TensorInfo> infos;
  std::vector<TensorData> tensors;
  std::vector<std::vector<int64_t>> strides;
  for (const Leaf<A>& leaf : leaves) {
    const auto rank = static_cast<int>(leaf.shape.size());
    std::vector<int64_t>& steps = strides.emplace_back(rank, 1);
    for (int axis = rank - 1; axis > 0; --axis) steps[axis - 1] = steps[axis] * leaf.shape[axis];
    infos.push_back({.name = leaf.name,
                     .rank = rank,
                     .element_size = size_of(leaf.type),
                     .needs_body = true,
                     .shares_with = -1,
                     .is_computed = leaf.is_computed,
                     .scan = scan_nothing});
    tensors.push_back({leaf.got, leaf.got, leaf.shape.data(), steps.data()});
  }
  infos.emplace_back();
  const CaseData data{.tensors = tensors.data(), .grid = grid, .kernel = setting.kernel};
  Verdict verdict;
  Judge judge(data, infos.data(), tolerances, verdict);
  BodyRunner<typename A::Precision>(body<A>, 0, judge,
                                    {.declared_types = setting.declared_types, .cuts_to_tf32 = setting.cuts_to_tf32})
      .run();
  if (verdict.kind == VerdictKind::kJobError || verdict.kind == VerdictKind::kOutOfMemory)
    throw std::runtime_error(verdict.message);
  return verdict;
}

// Leaves beyond kMostTensors have no bits or ranges of their own, and a wrong one is given as the last that has.
void add_later(Verdict& total, const Verdict& later) {
  const Verdict earlier = total;
  if (earlier.kind == VerdictKind::kAgrees && later.kind != VerdictKind::kAgrees) {
    total = later;
    total.tensor = kMostTensors - 1;
    total.judged_tensors = earlier.judged_tensors;
    total.unjudged_tensors = earlier.unjudged_tensors;
    total.computed_tensors = earlier.computed_tensors;
    std::ranges::copy(earlier.expected, total.expected);
  }
  total.judged = earlier.judged + later.judged;
  total.unjudged = earlier.unjudged + later.unjudged;
  total.wrong = earlier.wrong + later.wrong;
  total.nans_from_finite_inputs = earlier.nans_from_finite_inputs + later.nans_from_finite_inputs;
  total.worst_error = std::max(earlier.worst_error, later.worst_error);
}

// What Python reads of a verdict.
struct Digest {
  int64_t leaf;  // the first wrong one, or -1
  int64_t judged;
  int64_t unjudged;
  int64_t wrong;
  double worst_error;
  int64_t message;  // offsets in the Verdict
  int64_t diagnosis;
};

}  // namespace

WARPCHECK_EXPORT int64_t wc_verdict_size(const int64_t* /*first*/) { return sizeof(Verdict); }
WARPCHECK_EXPORT int64_t wc_grid_size(const int64_t* /*first*/) { return sizeof(ErrorGrid); }

// Words: the addresses of the leaves' words and of an Evaluate; `rtol` and `atol`; whether all inputs are finite; the
// leaf to map and the address of a grid, or -1 and 0; and the addresses of a Verdict and a Digest to fill.
WARPCHECK_EXPORT int64_t wc_judge(const int64_t* first) {
  return serve(first, []<class A>(Words& words) {
    const auto* const leaf_words = words.pointer<const int64_t>();
    auto* const evaluate = words.pointer<Evaluate>();
    const double relative = words.floating();
    const Tolerances tolerances = Tolerances::in<typename A::Precision>(relative, words.floating());
    const bool inputs_are_finite = words.integer() != 0;
    const int64_t mapped = words.integer();
    auto* const grid = words.pointer<ErrorGrid>();
    if (grid != nullptr) grid->tensor = static_cast<int>(mapped % kMostTensors);

    const std::vector<Leaf<A>> leaves = read_leaves<A>(Words(leaf_words));
    Verdict total;
    total.kernel = setting.kernel;
    int64_t wrong_leaf = -1;
    for (int64_t start = 0; start < std::ssize(leaves); start += kMostTensors) {
      session = {leaf_words, evaluate, static_cast<size_t>(start)};
      const int64_t count = std::min<int64_t>(kMostTensors, std::ssize(leaves) - start);
      const bool has_mapped = mapped >= start && mapped < start + count;
      const Verdict some =
          judge_some<A>(std::span(leaves).subspan(start, count), tolerances, has_mapped ? grid : nullptr);
      if (wrong_leaf < 0 && some.kind != VerdictKind::kAgrees) wrong_leaf = start + some.tensor;
      if (start == 0) {
        total = some;
      } else {
        add_later(total, some);
      }
    }
    if (!inputs_are_finite) total.nans_from_finite_inputs = 0;
    if (grid != nullptr) grid->tensor = static_cast<int>(std::min<int64_t>(mapped, kMostTensors - 1));
    *words.pointer<Verdict>() = total;
    *words.pointer<Digest>() = {wrong_leaf,
                                total.judged,
                                total.unjudged,
                                total.wrong,
                                total.worst_error,
                                offsetof(Verdict, message),
                                offsetof(Verdict, diagnosis)};
    return int64_t{0};
  });
}

}  // namespace warpcheck::oracle
