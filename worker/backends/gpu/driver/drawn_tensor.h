// The argument of the kernel that draws a floating tensor's values where it lies.
#pragma once

#include <array>
#include <cstdint>

#include "core/case/drawing.h"

namespace warpcheck::gpu {

// Each thread draws this many neighbours in a row.
inline constexpr int kDrawnColumns = 8;
inline constexpr unsigned kMostDrawingThreads = 256;  // in a block

struct DrawnTensor {
  uint64_t origin;  // the address of element 0
  ElementType type;
  int rank;  // at least 1
  std::array<int64_t, 8> extents;
  std::array<int64_t, 8> strides;
  int64_t pieces;  // of kDrawnColumns, or the rest of a row
  Recipe recipe;
  Landmarks<double> landmarks;
  int special_count;
  std::array<double, 4> specials;
};

}  // namespace warpcheck::gpu
