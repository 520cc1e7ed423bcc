// The random bits that values are made from. They depend only on a seed and an element's place, so an element keeps
// its value when the tensor shrinks around it.
#pragma once

#include <Random123/philox.h>

#include <bit>
#include <cstdint>

#include "core/base/element.h"
#include "core/base/host_device.h"

namespace warpcheck {

// 64 random bits, read in several ways. Loops over all but `wide` and `below` vectorise.
class Noise {
 public:
  WC_HOST_DEVICE explicit Noise(uint64_t bits) : bits_(bits) {}

  WC_HOST_DEVICE uint64_t bits() const { return bits_; }
  WC_HOST_DEVICE uint64_t coin() const { return bits_ & 1; }
  WC_HOST_DEVICE double unit() const { return std::bit_cast<double>(bits_ >> 12 | std::bit_cast<uint64_t>(1.0)) - 1; }
  WC_HOST_DEVICE double signed_unit() const { return 2 * unit() - 1; }

  // These three hash the bits again, so that they are practically independent of those above.
  WC_HOST_DEVICE uint64_t choice(uint32_t count) const { return (stirred() >> 32) * count >> 32; }
  WC_HOST_DEVICE uint64_t below(uint64_t count) const { return static_cast<uint64_t>(Bits{stirred()} * count >> 64); }
  WC_HOST_DEVICE Bits wide() const { return Bits{bits_} << 64 | stirred(); }

 private:
  WC_HOST_DEVICE uint64_t stirred() const { return (bits_ ^ bits_ >> 32) * 0xd2b74407b1ce6e93; }

  uint64_t bits_;
};

// Philox seeds one SplitMix64 sequence for each row. That costs a quarter of running Philox for each element.
class RowNoise {
 public:
  WC_HOST_DEVICE RowNoise(uint64_t seed, uint64_t row) : start_(r123::Philox2x64_R<7>()({{row, 0}}, {{seed}})[0]) {}

  WC_HOST_DEVICE Noise at(uint64_t column) const {
    uint64_t bits = start_ + column * 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return Noise(bits ^ bits >> 31);
  }

 private:
  uint64_t start_;
};

}  // namespace warpcheck
