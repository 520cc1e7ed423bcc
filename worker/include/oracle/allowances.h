// What the default rule allows beyond the strict one. It depends on what the kernel's code does, so it is set for each
// case, and one compiled reference serves any kernel. docs/oracle.md explains the rule.
#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>

#include "oracle/abi.h"
#include "oracle/formats.h"

namespace warpcheck::oracle {

// The trait of a kernel that rounds to T. A `real` has that bit too if it comes from an input of type T.
template <class T>
inline constexpr KernelTraits kRoundsTo = std::is_same_v<T, f32>      ? kRoundsToF32
                                          : std::is_same_v<T, f16>    ? kRoundsToF16
                                          : std::is_same_v<T, bf16>   ? kRoundsToBF16
                                          : std::is_same_v<T, f8e4m3> ? kRoundsToE4M3
                                          : std::is_same_v<T, f8e5m2> ? kRoundsToE5M2
                                                                      : 0;

// The error of one rounding to a type.
struct Rounding {
  KernelTraits trait = 0;
  double unit = 0;      // relative
  double smallest = 0;  // absolute, where it underflows

  template <class T>
  static constexpr Rounding to() {
    return {kRoundsTo<T>, 1 / kSteps<T>, Format<T>::kSmallest};
  }

  constexpr double smallest_normal() const { return unit == 0 ? 0 : smallest / unit / 2; }
};

inline constexpr Rounding kNarrowTypes[] = {Rounding::to<f32>(), Rounding::to<f16>(), Rounding::to<bf16>(),
                                            Rounding::to<f8e4m3>(), Rounding::to<f8e5m2>()};

// Tensor cores take up to this many terms at once, and keep these last bits, relative to the largest. A V100 keeps 23
// bits after the point, and later GPUs 24 or 25; of 8-bit factors, Ada and Hopper keep 13.
inline constexpr int kMostTermsAtOnce = 33;
inline constexpr double kLastBitOfCores = 0x1p-23;
inline constexpr double kLastBitOf8BitCores = 0x1p-13;

inline constexpr double kErrorOfCoarseTanh = 0x1p-11;

// Rounding to a type that is coarser than all those that a job has earns a kernel no allowance. Nor, if it does that in
// passing, does its rounding to a finer type, whose allowance would hide the other. Returns the traits that earn none.
constexpr KernelTraits narrowing_below(KernelTraits declared, KernelTraits kernel) {
  const KernelTraits narrow = kernel & kRoundsToAny & ~kRoundsToF32;
  KernelTraits coarser = narrow;
  for (KernelTraits type = kRoundsToF32; type <= declared; type <<= 1) coarser &= ~type;
  const KernelTraits finest = narrow & -narrow;
  return coarser != 0 && (kernel & kNarrowsFurther) != 0 ? coarser | finest : coarser;
}

// What a job says that bears on the default rule.
struct BodyOptions {
  KernelTraits forbidden = 0;  // the kernel gets no allowance for these
  bool fast_math = false;
  KernelTraits declared_types = kRoundsToAny;  // of its tensors, and those that its reference may round to
  bool cuts_to_tf32 = false;
  bool may_run_unbounded = false;  // all of its arithmetic is that of Real

  // The traits of a kernel that earn an allowance.
  constexpr KernelTraits earning(KernelTraits kernel) const {
    return kernel & ~forbidden & ~narrowing_below(declared_types, kernel);
  }
  constexpr bool allows_coarse_tanh(KernelTraits kernel) const { return fast_math && (kernel & kUsesCoarseTanh) != 0; }
};

// For the numbers that come from inputs of certain types.
struct Allowance {
  double input_unit = 0;   // an input may be off by this much of its size,
  double input_floor = 0;  // and by this much more, unless it is zero
  double unit = 0;         // each step may also be rounded to a narrower type than the precision, with this error,
  double floor = 0;        // or this one if it underflows
  double noise = 0;        // a sum may be off by this much of its largest possible term
  double tail = 0;         // the absolute error of a function that levels off at 0, such as the logistic
  double moved_by = 0;     // a perturbed input is off by up to this much of its size
};

// Nothing is allowed until set() is called.
struct Allowances {
  Allowance by_types[kRoundsToAny + 1];
  double addition_unit = 0;         // the error of one addition, relative to the largest partial sum
  double exact_steps = HUGE_VAL;    // multiples of a power of two add exactly up to this many of them
  double stored_floor = 0;          // the absolute error of a computed output
  bool rescales = false;            // a long sum may be inexact even where the formula's is exact
  bool absorbs_tiny_terms = false;  // adding one changes a total by no more than its own size
  bool intrinsics = false;          // logarithms, sines and powers may have the errors of fast math
  bool coarse_tanh = false;
  uint64_t perturbation = 0;  // unless 0, inputs are moved at random (see perturbed)
  bool nominal = false;       // each value stays what the formula gives, and does not move to the middle of its bound
  bool unbounded = false;     // and it is computed as in oracle/unbounded.h

  // `granted` is allowed for every number, whatever the inputs' types: it tests whether that rounding explains an
  // error.
  template <class Precision>
  [[gnu::noinline]] constexpr void set(KernelTraits kernel, bool allows_coarse_tanh = false, Rounding granted = {}) {
    constexpr Rounding kOwn = Rounding::to<Precision>();
    constexpr bool kIsSingle = std::is_same_v<Precision, f32>;
    constexpr bool kIsWide = Format<Precision>::kDigits >= Format<f32>::kDigits;
    const auto has = [&](KernelTraits trait) { return (kernel & trait) != 0; };
    const bool has_cores = has(kUsesTensorCores) && !std::is_same_v<Precision, f64>;
    const double last_bit = !has_cores ? 0 : has(kUses8BitTensorCores) ? kLastBitOf8BitCores : kLastBitOfCores;
    const double flushed = kIsSingle && has(kFlushes) ? kOwn.smallest_normal() : 0;
    // A narrow accumulator loses more with each term, so such a kernel is held to the precision. tanh.approx is as
    // coarse as f16.
    const Rounding used =
        coarsest<Precision>(has(kHasNarrowAccumulator) ? 0 : kernel | (has(kUsesCoarseTanh) ? kRoundsToF16 : 0));

    for (KernelTraits types = 0; types <= kRoundsToAny; ++types) {
      const Rounding input = coarsest<Precision>(types);
      const Rounding narrow{0, greater(lesser(input.unit, used.unit), granted.unit),
                            greater(lesser(input.smallest, used.smallest), granted.smallest)};
      // Tensor cores align a subnormal factor as if it were the smallest normal number.
      const double misaligned = kMostTermsAtOnce * last_bit * input.smallest_normal();
      Allowance& allowance = by_types[types];
      allowance.input_unit = greater(4 * kOwn.unit, 2 * narrow.unit);
      allowance.moved_by = allowance.input_unit;
      allowance.input_floor = greater(flushed, 2 * narrow.smallest) + misaligned;
      allowance.unit = greater(narrow.unit, last_bit > kLastBitOfCores ? last_bit : 0);
      allowance.floor = greater(flushed, narrow.smallest) + misaligned * input.smallest_normal();
      allowance.noise = has(kCancels) ? 4 * allowance.input_unit : 0;
      allowance.tail = has(kCancels) ? allowance.input_unit : narrow.smallest_normal();
      if (allows_coarse_tanh) allowance.tail = greater(allowance.tail, kErrorOfCoarseTanh);
    }
    const double accumulator = has(kHasNarrowAccumulator) ? granted.unit : 0;
    // A step that rescales the total as well as adding to it rounds twice.
    addition_unit = greater(greater(has(kRescales) ? 2 * kOwn.unit : kOwn.unit, last_bit), accumulator);
    exact_steps = accumulator > 0 ? 1 / accumulator : has_cores ? 2 / last_bit - 1 : HUGE_VAL;
    // Factors in another order magnify an underflow.
    stored_floor = kIsWide ? 0x1p30 * greater(flushed, kOwn.smallest) : 0;
    rescales = has(kRescales);
    absorbs_tiny_terms = !has(kAverages) && !has_cores && accumulator == 0;
    intrinsics = kIsSingle && has(kUsesIntrinsics);
    coarse_tanh = allows_coarse_tanh;
    nominal = unbounded = false;
    perturbation = 0;
  }

  template <class Precision>
  static constexpr Allowances of(KernelTraits kernel, const BodyOptions& options) {
    Allowances allowed;
    allowed.set<Precision>(options.earning(kernel), options.allows_coarse_tanh(kernel));
    return allowed;
  }

  // Until the next set(). Nothing is then known of any input, so that every product, quotient and function takes its
  // slow path, and only those need look at `unbounded`.
  void compute_unbounded() {
    nominal = unbounded = true;
    for (Allowance& allowance : by_types) allowance.input_unit = HUGE_VAL;
  }

  // An input moved at random. An even `perturbation` mirrors the one before it. An input so small that its powers
  // underflow is taken for 0.
  template <class Precision>
  [[gnu::cold, gnu::noinline]] WC_HOST_DEVICE double perturbed(double input, KernelTraits type,
                                                               const void* address) const {
    if (std::abs(input) < std::cbrt(Format<Precision>::kSmallestNormal)) return 0;
    uint64_t bits = (reinterpret_cast<uintptr_t>(address) + ((perturbation + 1) / 2 << 48)) * 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 31) * 0xbf58476d1ce4e5b9;
    const double move = by_types[type].moved_by * (static_cast<double>(bits >> 11) * 0x1p-52 - 1);
    return input * (perturbation % 2 == 0 ? 1 - move : 1 + move);
  }

 private:
  // Of the types that are narrower than the precision.
  template <class Precision>
  static constexpr Rounding coarsest(KernelTraits types) {
    Rounding worst;
    for (const Rounding& type : kNarrowTypes) {
      if ((types & type.trait) != 0 && type.unit > 1 / kSteps<Precision>)
        worst = {0, greater(worst.unit, type.unit), greater(worst.smallest, type.smallest)};
    }
    return worst;
  }
};

#ifdef WARPCHECK_ALLOWANCES
// A screen is compiled for one kernel.
__constant__ constexpr Allowances allowances = WARPCHECK_ALLOWANCES;
#elif defined(WARPCHECK_DEVICE_CODE)
// The kernels for PyTorch references serve any, and the host copies its own variable to this one.
extern "C" {
__constant__ Allowances allowances;
}
#else
inline Allowances allowances;
#endif

}  // namespace warpcheck::oracle
