// The screen is a job's `body`, compiled for the GPU that holds a case. It has the host's numbers and comparisons, but
// it can only pass a case: whatever else is to be said, it refers to the host. docs/screen.md says when it is used.
//
// A screen's source defines WARPCHECK_DEVICE_CODE and WARPCHECK_ALLOWANCES, includes this header, and ends with
// WARPCHECK_DEFINE_SCREEN. oracle/screen_abi.h says how its kernels are launched.
#pragma once

#include <cstdint>
#include <utility>

#include "oracle/names.h"
#include "oracle/passes.h"
#include "oracle/screen_body.cuh"
#include "oracle/screen_vector.cuh"

namespace warpcheck::oracle {

// Thread 0 gets the sum of the parts of all threads of its block, which must all call this.
template <class Part>
__device__ Part sum_in_block(const Part& own) {
  static_assert(sizeof(Part) <= kTallyBytes);
  __shared__ __align__(16) std::byte memory[kScreenThreads * sizeof(Part)];
  auto* parts = reinterpret_cast<Part*>(memory);
  __syncthreads();
  parts[threadIdx.x] = own;
  for (unsigned half = kScreenThreads / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) parts[threadIdx.x].add(parts[threadIdx.x + half]);
  }
  return parts[threadIdx.x];
}

// Some elements of one output.
template <class T>
struct ScreenTally {
  Passes<T> passes;
  int64_t judged = 0;
  int64_t unjudged = 0;
  int64_t expected_nans = 0;
  double worst_error = 0;

  __device__ void add(const ScreenTally& other) {
    passes.add(other.passes);
    judged += other.judged;
    unjudged += other.unjudged;
    expected_nans += other.expected_nans;
    worst_error = greater(worst_error, other.worst_error);
  }

  __device__ void note_error(double error, double allowed) {
    if (error > worst_error * allowed) worst_error = error / allowed;
  }
};

// What each kernel but `body`'s does for one tensor, whose type is T.
template <class A, class T>
class ScreenedTensor {
 public:
  __device__ ScreenedTensor(ScreenCase& screened, const CaseView& view, int tensor, const Tolerances& tolerances)
      : case_(screened), view_(view), tensor_(tensor), tolerances_(tolerances), order_(view, tensor, screened.tuples) {
    for (int axis = view.info(tensor).rank - 1; axis >= 0; count_ *= view.data(tensor).shape[axis--])
      is_dense_ &= view.data(tensor).strides[axis] == count_;
  }

  __device__ void measure() const {
    if (kIsInteger<T> || view_.info(tensor_).starts_as_poison) return;
    Magnitudes own;
    const std::byte* elements = view_.data(tensor_).before;
    if (is_dense_ && first() < count_) {
      add_magnitudes<T>(elements + first() * sizeof(T), (count_ - 1 - first()) / step() + 1, step() * sizeof(T), own);
    } else {
      for (uint32_t i = first(); i < count_; i += step()) add_magnitudes<T>(elements + place_at(i).offset, 1, 0, own);
    }
    const Magnitudes all = sum_in_block(own);
    if (threadIdx.x != 0) return;
    // Magnitudes are in the same order as their bits.
    atomicMax(reinterpret_cast<long long*>(&case_.tensors[tensor_].largest), bit_cast<long long>(all.largest));
    if (!all.all_finite) atomicOr(&case_.has_non_finite_input, 1);
    if (!all.all_finite && kTensorsAreFinite) refer(case_, Referral::kUnclear);
  }

  __device__ void compare_all() const {
    if (case_.outputs[tensor_].claims == nullptr) return;
    ScreenTally<T> own;
    uint32_t wrong = count_;
    for (uint32_t entry = first(); entry < count_; entry += step()) {
      const uint32_t position = order_.position_of(entry);
      if (!is_right(entry, place_at(position), own)) wrong = lesser(wrong, position);
    }
    if (wrong < count_)
      atomicMin(reinterpret_cast<long long*>(&case_.first_wrong), (1LL * tensor_ << kPositionBits) + wrong);
    const ScreenTally<T> all = sum_in_block(own);
    if (threadIdx.x == 0) tally_of(blockIdx.x) = all;
  }

  __device__ void conclude(int tallies) const {
    if (case_.outputs[tensor_].claims == nullptr) return;
    ScreenTally<T> own;
    for (int i = static_cast<int>(threadIdx.x); i < tallies; i += kScreenThreads) own.add(tally_of(i));
    const ScreenTally<T> all = sum_in_block(own);
    if (threadIdx.x != 0) return;
    if (case_.first_wrong >> kPositionBits == tensor_) accuse(case_.first_wrong & ((1LL << kPositionBits) - 1));
    Verdict& verdict = case_.result->verdict;
    verdict.judged += all.judged;
    verdict.unjudged += all.unjudged;
    verdict.worst_error = greater(verdict.worst_error, all.worst_error);
    if (case_.has_non_finite_input == 0) verdict.nans_from_finite_inputs += all.expected_nans;
    all.passes.credit(tensor_, view_.info(tensor_), tolerances_, verdict);
  }

 private:
  static constexpr int kPositionBits = 56;

  __device__ void accuse(int64_t position) const {
    const Claim claim{case_.outputs[tensor_].claims[order_.entry_of(position)]};
    refer(case_, claim.is_written() ? Referral::kWrongElement : Referral::kUnclear);
    for (int64_t& suspect : case_.result->suspects) suspect = claim.tuple();
  }

  // Each thread strides over the tensor.
  __device__ static uint32_t first() { return blockIdx.x * kScreenThreads + threadIdx.x; }
  __device__ static uint32_t step() { return gridDim.x * kScreenThreads; }

  __device__ Place place_at(uint32_t position) const {
    return is_dense_ ? Place{position, position * int64_t{sizeof(T)}} : view_.place_at(tensor_, position);
  }

  __device__ ScreenTally<T>& tally_of(int block) const {
    return *reinterpret_cast<ScreenTally<T>*>(case_.outputs[tensor_].tallies + block * kTallyBytes);
  }

  __device__ bool is_right(uint32_t entry, Place place, ScreenTally<T>& tally) const {
    const ScreenOutput& output = case_.outputs[tensor_];
    const Claim claim{output.claims[entry]};
    const auto got = element_of<T>(view_.data(tensor_).after, place);
    if (claim.is_contested()) refer(case_, Referral::kUnclear);
    if (!claim.is_written() || claim.is_contested()) return may_stay_unwritten(place, tally);
    const uint32_t tuple = claim.tuple();
    Outcome outcome = Outcome::kUnjudged;
    if (case_.has_doubt == 0 || case_.doubts[tuple] == 0) {
      outcome = compare_one(got, reinterpret_cast<const StoredExpectation<A, T>*>(output.expected)[entry].value, tally);
      if constexpr (A::kAnyAlgebra && !kIsInteger<T>) {
        if (outcome == Outcome::kUnjudged && !std::isfinite(got)) note_suspect(tuple);
      }
    }
    if (outcome != Outcome::kUnjudged) {
      ++tally.judged;
      return outcome == Outcome::kAgrees;
    }
    ++tally.unjudged;
    tally.passes.add_unjudged();
    return !view_.holds_poisons_nan<T>(tensor_, place);
  }

  // After a doubt, the kernel may rightly have written elements that `body` did not.
  __device__ bool may_stay_unwritten(Place place, ScreenTally<T>& tally) const {
    const TensorInfo& info = view_.info(tensor_);
    if (!info.needs_body) return true;
    ++(case_.has_doubt != 0 ? tally.unjudged : tally.judged);
    return case_.has_doubt != 0 || (!info.starts_as_poison && view_.keeps_value<T>(tensor_, place));
  }

  __device__ Outcome compare_one(double got, Expected<double> expected, ScreenTally<T>& tally) const {
    const double size = std::abs(expected.value);
    const double error = std::abs(got - expected.value);
    const double allowed = tolerance<T>(got, expected, tolerances_);
    if (is_plainly_within<T>(error, size, allowed)) {
      tally.note_error(error, allowed);
      tally.passes.add(expected.value, size, allowed);
      return Outcome::kAgrees;
    }
    const Outcome outcome = compare<T>(got, expected, tolerances_);
    if (outcome != Outcome::kAgrees) return outcome;
    if (std::isnan(expected.value)) ++tally.expected_nans;
    tally.passes.add(got, expected.value, allowed, tolerances_);
    return outcome;
  }

  __device__ Outcome compare_one(i128 got, const IntegerRange<T>& expected, ScreenTally<T>& tally) const {
    if (expected.vacuous) return Outcome::kUnjudged;
    const IntegerError error = integer_error(got, expected, tolerances_);
    if (error.size > error.allowed) return Outcome::kWrong;
    tally.note_error(error.size, error.allowed);
    tally.passes.add(expected, tolerances_);
    return Outcome::kAgrees;
  }

  // The first tuple of each of a few classes is kept, whatever the order of the threads.
  __device__ void note_suspect(uint32_t tuple) const {
    int64_t& first = case_.result->suspects[(tuple * 0x9e3779b9U >> 16) % kMostSuspects];
    atomicMin(reinterpret_cast<long long*>(&first), static_cast<long long>(tuple));
  }

  ScreenCase& case_;
  const CaseView& view_;
  int tensor_;
  const Tolerances& tolerances_;
  EntryOrder order_;
  uint32_t count_ = 1;
  bool is_dense_ = true;
};

// Types are those of the job's tensors.
template <class A, class... Types>
struct Screen {
  template <class Visit>
  __device__ static void for_each_tensor(ScreenCase& screened, const TensorInfo* tensors, const Tolerances& tolerances,
                                         Visit visit) {
    const CaseView view(screened.data, tensors);
    int tensor = 0;
    (visit(ScreenedTensor<A, Types>(screened, view, tensor++, tolerances)), ...);
  }

  __device__ static void run(ScreenCase& screened, const TensorInfo* tensors, void (*body)(CaseView&)) {
    if (threadIdx.x == 0) block_case = &screened;
    __syncthreads();
    CaseView view(screened.data, tensors);
    body(view);
    if (view.had_bad_index()) refer_to_host();
  }
};

}  // namespace warpcheck::oracle

#define WARPCHECK_SCREEN_KERNEL(NAME)                                                  \
  extern "C" __global__ void __launch_bounds__(::warpcheck::oracle::kScreenThreads, 8) \
      NAME(::warpcheck::oracle::ScreenCase* cases, int tallies)

// SCREEN names a Screen, and BODY the function that runs `body` for a CaseView.
#define WARPCHECK_DEFINE_SCREEN(SCREEN, TENSORS, TOLERANCES, BODY)                                                     \
  WARPCHECK_SCREEN_KERNEL(wc_measure_inputs) {                                                                         \
    SCREEN::for_each_tensor(cases[blockIdx.y], TENSORS, TOLERANCES, [](const auto& tensor) { tensor.measure(); });     \
  }                                                                                                                    \
  WARPCHECK_SCREEN_KERNEL(wc_run_body) { SCREEN::run(cases[blockIdx.y], TENSORS, BODY); }                              \
  WARPCHECK_SCREEN_KERNEL(wc_compare_outputs) {                                                                        \
    SCREEN::for_each_tensor(cases[blockIdx.y], TENSORS, TOLERANCES, [](const auto& tensor) { tensor.compare_all(); }); \
  }                                                                                                                    \
  WARPCHECK_SCREEN_KERNEL(wc_conclude) {                                                                               \
    SCREEN::for_each_tensor(cases[blockIdx.y], TENSORS, TOLERANCES,                                                    \
                            [&](const auto& tensor) { tensor.conclude(tallies); });                                    \
  }
