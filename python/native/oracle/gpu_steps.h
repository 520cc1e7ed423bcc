// The arguments of the kernels in gpu_kernels.cu. Each takes one of these and a count, and has a thread for each i
// below that count. Pointers are the device's. The kernels exist only for the precision f32.
#pragma once

#include <cstddef>
#include <cstdint>

#include "python/native/oracle/combine.h"
#include "python/native/oracle/tensor_rules.h"

namespace warpcheck::oracle::on_gpu {

// The positions of a window on some rows, column by column.
struct Enumerate {
  static constexpr const char* kKernel = "enumerate";
  int64_t first;
  int64_t rows;
  int64_t row_length;
  int64_t* positions;
};

struct Axis {
  int64_t extent;
  int64_t stride;
};

struct Locate {
  static constexpr const char* kKernel = "locate";
  static constexpr size_t kMostAxes = 16;
  int64_t offset;
  size_t rank;
  const int64_t* positions;
  int64_t* addresses;
  Axis axes[kMostAxes];  // the innermost first
};

template <class A>
struct Load {
  static constexpr const char* kKernel = "load_elements";
  ElementType type;
  Role role;
  double largest;
  const std::byte* elements;
  const int64_t* addresses;
  Real<A>* out;
};

template <class A>
struct Gather {
  static constexpr const char* kKernel = "gather";
  const Real<A>* elements;
  const int64_t* addresses;
  Real<A>* out;
};

// The elements of one source, which has the numbers from `start` up to `end`. The first step gives positions in it that
// are all valid. The second copies what was read there, for the numbers that are the source's.
template <class A>
struct Take {
  static constexpr const char* kKernel = "take";
  const int64_t* numbers;
  const int64_t* addresses;
  int64_t start;
  int64_t end;
  int64_t* positions;  // null in the second step
  const Real<A>* read;
  Real<A>* out;
};

// An operation of operations.h, whose results replace x.
template <class A>
struct Apply {
  static constexpr const char* kKernel = "apply";
  int operation;
  Real<A>* x;
  const Real<A>* y;  // null if it has no such operand
  const Real<A>* z;
};

// A thread takes a row, in the same order as the host, since the bound of a sum depends on that.
template <class A>
struct Accumulate {
  static constexpr const char* kKernel = "accumulate_rows";
  Combine how;
  bool starts_rows;
  int64_t columns;
  const Real<A>* window;  // as Enumerate orders it
  Real<A>* totals;
};

template <class A>
struct EstimateFor {
  static constexpr const char* kKernel = "estimate_for";
  Use use;
  const Real<A>* x;
  Estimate<A>* out;
};

// A thread takes every so many of `size` factors, and leaves the worst of them.
template <class A>
struct SplitFactors {
  static constexpr const char* kKernel = "split_factors";
  bool multiplies;
  int64_t size;
  const Real<A>* x;
  double* planes;
  int64_t plane_size;
  typename TensorRules<A>::Factors* worst;
};

template <class A>
struct SumProducts {
  static constexpr const char* kKernel = "sum_products";
  typename TensorRules<A>::Factors a;
  typename TensorRules<A>::Factors b;
  int64_t length;
  const double* totals[5];
  Real<A>* out;
};

}  // namespace warpcheck::oracle::on_gpu
