// Numbers of four bits, several to an element of an integer tensor.
#pragma once

#include <type_traits>

#include "oracle/estimate.h"
#include "oracle/message.h"

namespace warpcheck::oracle {

struct u4 {  // NOLINT(readability-identifier-naming): spelt like the other types
  WC_HOST_DEVICE static int decode(int bits) { return bits; }
};

struct i4 {  // NOLINT(readability-identifier-naming)
  WC_HOST_DEVICE static int decode(int bits) { return bits < 8 ? bits : bits - 16; }
};

struct f4e2m1 {  // NOLINT(readability-identifier-naming)
  WC_HOST_DEVICE static float decode(int bits) {
    constexpr float kMagnitudes[] = {0, 0.5, 1, 1.5, 2, 3, 4, 6};
    return bits < 8 ? kMagnitudes[bits] : -kMagnitudes[bits - 8];
  }
};

// Number `index` of those in `word`, counted from its lowest bits.
template <class Nibble, class Word>
WC_HOST_DEVICE auto unpack(const Word& word, int64_t index, int line = __builtin_LINE()) {
  const auto bits = plain(word);
  static_assert(kIsWhole<std::decay_t<decltype(bits)>>, "unpack takes an element of an integer tensor");
  if (index < 0 || index >= 2 * int64_t{sizeof bits}) {
    WARPCHECK_REJECT({line, Message().add("unpack: an element of %d bits has no number %lld",
                                          static_cast<int>(8 * sizeof bits), static_cast<long long>(index))});
  }
  return Nibble::decode(static_cast<int>(bits >> (4 * index) & 15));
}

}  // namespace warpcheck::oracle
