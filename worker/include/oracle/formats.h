// Element types as a reference names them, and the facts about the floating ones.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>

#include "core/base/host_device.h"
#include "core/base/minifloat.h"

namespace warpcheck::oracle {

template <class Codec, class Word>
struct Narrow {
  Word bits;
};

using f8e4m3 = Narrow<Float8E4M3, uint8_t>;
using f8e5m2 = Narrow<Float8E5M2, uint8_t>;
using f16 = Narrow<Float16, uint16_t>;
using bf16 = Narrow<BFloat16, uint16_t>;
using tf32 = Narrow<Minifloat<8, 10, true>, uint32_t>;  // of factors; no tensor has it
using f32 = float;
using f64 = double;
using i8 = int8_t;
using u8 = uint8_t;
using i16 = int16_t;
using u16 = uint16_t;
using i32 = int32_t;
using u32 = uint32_t;
using i64 = int64_t;
using u64 = uint64_t;
using i128 = __int128;
using u128 = unsigned __int128;

template <class T>
inline constexpr bool kIsInteger = std::is_integral_v<T> || std::is_same_v<T, i128> || std::is_same_v<T, u128>;

// An element of an integer output: it converts to its `Plain` type.
template <class T, class = void>
inline constexpr bool kIsIntegerHandle = false;

template <class T>
inline constexpr bool kIsIntegerHandle<T, std::void_t<typename T::Plain>> = kIsInteger<typename T::Plain>;

template <class T>
inline constexpr bool kIsWhole = kIsInteger<T> || kIsIntegerHandle<T>;

template <class T>
inline constexpr bool kIsNumber = kIsWhole<T> || std::is_floating_point_v<T>;

// Constrains a template. These headers keep to C++17, which is what plain nvcc gives a reproducer.
template <bool Condition>
using If = std::enable_if_t<Condition, bool>;

template <class T, If<kIsNumber<T>> = true>
constexpr auto plain(const T& number) {
  if constexpr (kIsIntegerHandle<T>) {
    return static_cast<typename T::Plain>(number);
  } else {
    return number;
  }
}

template <class Wide>
constexpr Wide lesser(Wide a, Wide b) {
  return a < b ? a : b;
}

template <class Wide>
constexpr Wide greater(Wide a, Wide b) {
  return a > b ? a : b;
}

template <class T>
struct Format {
  static constexpr int kDigits = std::numeric_limits<T>::digits;
  static constexpr double kLargest = std::numeric_limits<T>::max();
  static constexpr double kSmallestNormal = std::numeric_limits<T>::min();
  static constexpr double kSmallest = std::numeric_limits<T>::denorm_min();
  static constexpr bool kHasInfinity = true;

  WC_HOST_DEVICE static double decode(T element) { return element; }
  WC_HOST_DEVICE static T encode(double value) { return static_cast<T>(value); }
};

template <class Codec, class Word>
struct Format<Narrow<Codec, Word>> {
  static constexpr int kDigits = Codec::kFractionBits + 1;
  static constexpr double kLargest = Codec::decode(Codec::kLargest);
  static constexpr double kSmallestNormal = Codec::decode(1U << Codec::kFractionBits);
  static constexpr double kSmallest = Codec::decode(1);
  static constexpr bool kHasInfinity = Codec::kHasInfinity;

  WC_HOST_DEVICE static double decode(Narrow<Codec, Word> element) {
#ifdef WARPCHECK_DEVICE_CODE
    if constexpr (std::is_same_v<Codec, BFloat16>) return __uint_as_float(uint32_t{element.bits} << 16);
    if constexpr (std::is_same_v<Codec, Float16>) {
      float value;
      asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(element.bits));
      return value;
    }
#endif
    return Codec::decode(element.bits);
  }
  WC_HOST_DEVICE static Narrow<Codec, Word> encode(double value) { return {static_cast<Word>(Codec::encode(value))}; }
};

// T holds every multiple of a power of two, up to this many of them.
template <class T>
inline constexpr double kSteps = static_cast<double>(uint64_t{1} << Format<T>::kDigits);

template <class T>
constexpr double largest_power_of_two() {
  double power = 1;
  while (power <= Format<T>::kLargest / 2) power *= 2;
  return power;
}

template <class T>
WC_HOST_DEVICE double rounded_to(double value) {
  return Format<T>::decode(Format<T>::encode(value));
}

// Half the gap between T's numbers at a magnitude.
template <class T, class Wide>
WC_HOST_DEVICE Wide half_gap(Wide magnitude) {
  constexpr uint64_t kExponentBits = uint64_t{0x7ff} << 52;
  const auto power = bit_cast<double>(bit_cast<uint64_t>(static_cast<double>(magnitude)) & kExponentBits);
  return Wide{power > Format<T>::kSmallestNormal ? power : Format<T>::kSmallestNormal} * (1 / kSteps<T>);
}

// The largest power of two that divides a finite number other than zero.
template <class Float>
WC_HOST_DEVICE Float lowest_bit(Float value) {
  using Bits = std::conditional_t<std::is_same_v<Float, float>, uint32_t, uint64_t>;
  constexpr Bits kFractionBits = (Bits{1} << (Format<Float>::kDigits - 1)) - 1;
  const auto bits = bit_cast<Bits>(value);
  return std::abs(value - bit_cast<Float>((bits & kFractionBits) != 0 ? bits & (bits - 1) : 0));
}

// Tensors are aligned for the device but not always for the host, and a kernel may leave any byte in a bool.
template <class T>
WC_HOST_DEVICE T load(const std::byte* from) {
  if constexpr (std::is_same_v<T, bool>) {
    return *from != std::byte{0};
  } else {
#ifdef WARPCHECK_DEVICE_CODE
    from = static_cast<const std::byte*>(__builtin_assume_aligned(from, sizeof(T)));
#endif
    T element;
    std::memcpy(&element, from, sizeof element);
    return element;
  }
}

}  // namespace warpcheck::oracle
