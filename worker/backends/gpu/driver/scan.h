// The arguments of the kernels that fill and inspect a huge image where it lies.
#pragma once

#include <cstdint>

#include "core/case/tiling.h"

namespace warpcheck::gpu {

struct TiledImage {
  uint64_t start;
  uint64_t short_form;
  Tiling tiling;
};

// The bytes of an image that an output's elements take.
struct Footprint {
  int64_t start = 0;
  int64_t end = 0;
  int64_t element_bytes = 1;
  int rank = 0;             // 0 if there are no gaps
  int64_t strides[8] = {};  // in bytes, the longest first
  int64_t extents[8] = {};

  constexpr bool holds(int64_t at) const {
    if (at < start || at >= end) return false;
    int64_t rest = at - start;
    for (int axis = 0; axis < rank; ++axis) {
      const int64_t index = rest / strides[axis];
      if (index >= extents[axis]) return false;
      rest -= index * strides[axis];
    }
    return rank == 0 || rest < element_bytes;
  }
};

struct Scan {
  TiledImage image;
  Footprint output;
};

inline constexpr int64_t kNowhere = INT64_MAX;
inline constexpr int kScannedWordBytes = 16;

// Positions in the image.
struct ScanResult {
  int64_t stray = kNowhere;      // the first byte that changed, and is not the output's
  int64_t unchanged = kNowhere;  // the first word of the output's that did not
};

}  // namespace warpcheck::gpu
