// Picks, at run time, a copy of a function that is compiled for the host's vector instructions.
#pragma once

namespace warpcheck {

template <auto Function>
struct Clones;

template <class Result, class... Arguments, Result (*Function)(Arguments...)>
struct Clones<Function> {
#ifdef __x86_64__
  [[gnu::target("avx2,fma,bmi,bmi2,popcnt"), gnu::flatten]] static Result with_avx2(Arguments... arguments) {
    return Function(arguments...);
  }
  static auto best() {
    const bool has_avx2 =
        __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2");
    return has_avx2 ? &with_avx2 : Function;
  }
#else
  static auto best() { return Function; }
#endif
};

// Both copies give the same bits.
template <auto Function>
auto vectorized() {
  return Clones<Function>::best();
}

}  // namespace warpcheck
