// ATen/TensorUtils.h: checks of a launcher's tensors, whose failures are refusals that name the argument.
#pragma once

#include <algorithm>

#include "aten/tensor.h"

namespace at {

using CheckedFrom = const char*;

struct TensorArg {
  TensorArg(const Tensor& given, const char* its_name, int position) : tensor(given), name(its_name), pos(position) {}
  TensorArg(Tensor&&, const char*, int) = delete;

  const Tensor* operator->() const { return &tensor; }
  const Tensor& operator*() const { return tensor; }

  const Tensor& tensor;
  const char* name;
  int pos;
};

}  // namespace at

namespace wc::aten {

template <class... Parts>
void expect(bool holds, at::CheckedFrom function, const at::TensorArg& argument, const Parts&... what) {
  if (!holds) refuse(function, " expects ", argument.name, " to ", what...);
}

// Undefined tensors are passed over, and each of the others is compared with the first.
template <class Check>
void check_pairs(at::CheckedFrom function, c10::ArrayRef<at::TensorArg> arguments, Check check) {
  const at::TensorArg* first = nullptr;
  for (const at::TensorArg& argument : arguments) {
    if (!argument->defined()) continue;
    if (first != nullptr) check(function, *first, argument);
    if (first == nullptr) first = &argument;
  }
}

}  // namespace wc::aten

namespace at {

inline void checkDefined(CheckedFrom function, const TensorArg& a) {
  wc::aten::expect(a->defined(), function, a, "be defined");
}
inline void checkContiguous(CheckedFrom function, const TensorArg& a) {
  wc::aten::expect(a->is_contiguous(), function, a, "be contiguous");
}
inline void checkDim(CheckedFrom function, const TensorArg& a, int64_t rank) {
  wc::aten::expect(a->dim() == rank, function, a, "have ", rank, " dimensions, not ", a->dim());
}
inline void checkDim(CheckedFrom function, const Tensor& tensor, const char* name, int position, int64_t rank) {
  checkDim(function, {tensor, name, position}, rank);
}
inline void checkDimRange(CheckedFrom function, const TensorArg& a, int64_t least, int64_t end) {
  wc::aten::expect(a->dim() >= least && a->dim() < end, function, a, "have ", least, " to ", end - 1, " dimensions");
}
inline void checkSize(CheckedFrom function, const TensorArg& a, IntArrayRef sizes) {
  wc::aten::expect(a->sizes() == sizes, function, a, "have the sizes ", sizes, ", not ", a->sizes());
}
inline void checkSize(CheckedFrom function, const TensorArg& a, int64_t axis, int64_t size) {
  wc::aten::expect(a->size(axis) == size, function, a, "have the size ", size, " in dimension ", axis);
}
inline void checkNumel(CheckedFrom function, const TensorArg& a, int64_t count) {
  wc::aten::expect(a->numel() == count, function, a, "have ", count, " elements, not ", a->numel());
}
inline void checkScalarTypes(CheckedFrom function, const TensorArg& a, ArrayRef<ScalarType> types) {
  wc::aten::expect(std::count(types.begin(), types.end(), a->scalar_type()) > 0, function, a, "have another type than ",
                   a->scalar_type());
}
inline void checkScalarType(CheckedFrom function, const TensorArg& a, ScalarType type) {
  checkScalarTypes(function, a, type);
}

inline void checkSameDim(CheckedFrom function, const TensorArg& a, const TensorArg& b) {
  checkDim(function, b, a->dim());
}
inline void checkSameSize(CheckedFrom function, const TensorArg& a, const TensorArg& b) {
  checkSize(function, b, a->sizes());
}
inline void checkSameNumel(CheckedFrom function, const TensorArg& a, const TensorArg& b) {
  checkNumel(function, b, a->numel());
}
inline void checkSameType(CheckedFrom function, const TensorArg& a, const TensorArg& b) {
  wc::aten::expect(a->type() == b->type(), function, b, "have the type of ", a.name);
}
inline void checkSameGPU(CheckedFrom function, const TensorArg& a, const TensorArg& b) {
  wc::aten::expect(a->is_cuda() && a->device() == b->device(), function, b, "be on one GPU with ", a.name);
}

inline void checkAllDefined(CheckedFrom function, ArrayRef<TensorArg> all) {
  for (const TensorArg& each : all) checkDefined(function, each);
}
inline void checkAllContiguous(CheckedFrom function, ArrayRef<TensorArg> all) {
  for (const TensorArg& each : all) {
    if (each->defined()) checkContiguous(function, each);
  }
}
inline void checkAllSameSize(CheckedFrom function, ArrayRef<TensorArg> all) {
  wc::aten::check_pairs(function, all, checkSameSize);
}
inline void checkAllSameNumel(CheckedFrom function, ArrayRef<TensorArg> all) {
  wc::aten::check_pairs(function, all, checkSameNumel);
}
inline void checkAllSameType(CheckedFrom function, ArrayRef<TensorArg> all) {
  wc::aten::check_pairs(function, all, checkSameType);
}
inline void checkAllSameGPU(CheckedFrom function, ArrayRef<TensorArg> all) {
  wc::aten::check_pairs(function, all, checkSameGPU);
}

// As by default in PyTorch, nobody has asked for deterministic algorithms.
struct Context {
  bool deterministicAlgorithms() const { return false; }
  void alertNotDeterministic(std::string_view /*caller*/) const {}
};

inline Context& globalContext() {
  static Context context;
  return context;
}

}  // namespace at
