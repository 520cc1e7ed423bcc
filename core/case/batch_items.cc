#include "core/case/batch_items.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>

namespace warpcheck {
namespace {

// An element of the other batch, and the one of the whole batch that it stands for.
struct Pair {
  const Index& index;  // in the whole batch
  int64_t whole_at;
  int64_t other_at;
  bool is_spoilt;  // its item is one that becomes NaN
};

// Stops when visit(pair) returns false.
template <class Visit>
void for_each_pair(const Job& job, size_t tensor, const Layout& layout, const OtherBatch& other, Visit visit) {
  const TensorLayout& whole = layout.tensors[tensor];
  const TensorLayout& part = other.layout.tensors[tensor];
  const std::optional<int> axis = job.tensors[tensor].batch_axis;
  const int size = size_of(whole.type);
  bool goes_on = true;
  for_each_row(part.shape, [&](const Index& row, int64_t position) {
    for (int64_t column = 0; column < part.shape.row_length() && goes_on; ++column) {
      Index index = row;
      if (part.shape.rank > 0) index[part.shape.rank - 1] = column;
      if (axis) index[*axis] += other.first_item;
      int64_t in_whole = 0;
      for (int i = 0; i < whole.shape.rank; ++i) in_whole += index[i] * whole.shape.strides[i];
      goes_on =
          visit(Pair{index, whole.at + in_whole * size, part.at + (position + column * part.shape.row_stride()) * size,
                     other.purpose == CallPurpose::kAmongNans && axis && index[*axis] % 2 != 0});
    }
  });
}

}  // namespace

void copy_items(const Job& job, const Layout& whole, const std::byte* from, const OtherBatch& other, std::byte* to) {
  const auto for_each_input = [&](auto visit) {
    for (size_t i = 0; i < job.tensors.size(); ++i) {
      if (job.tensors[i].role == Role::kOut || job.tensors[i].expected_of) continue;
      for_each_pair(job, i, whole, other, [&](const Pair& pair) { return visit(whole.tensors[i].type, pair), true; });
    }
  };
  for_each_input([&](ElementType type, const Pair& pair) {
    if (pair.is_spoilt && is_floating(type)) store_element(type, encode_float(type, NAN), to + pair.other_at);
    if (pair.is_spoilt && !is_floating(type)) std::memcpy(to + pair.other_at, from + pair.whole_at, size_of(type));
  });
  // These go last, since items may share memory.
  for_each_input([&](ElementType type, const Pair& pair) {
    if (!pair.is_spoilt) std::memcpy(to + pair.other_at, from + pair.whole_at, size_of(type));
  });
}

bool has_results_by_item(const Tensor& tensor) {
  return tensor.role != Role::kIn && !tensor.partial && tensor.batch_axis && tensor.struct_type.empty();
}

std::optional<Damage> find_dependent_item(const Job& job, const Layout& whole, const std::byte* results,
                                          const OtherBatch& other, const std::byte* other_results) {
  std::optional<Damage> found;
  for (int i = 0; i < std::ssize(job.tensors) && !found; ++i) {
    const Tensor& tensor = job.tensors[i];
    if (!has_results_by_item(tensor)) continue;
    const ElementType type = whole.tensors[i].type;
    for_each_pair(job, i, whole, other, [&](const Pair& pair) {
      const Bits together = load_element(type, results + pair.whole_at);
      const Bits apart = load_element(type, other_results + pair.other_at);
      if (pair.is_spoilt || together == apart) return true;
      found = {FindingKind::kBatchDependent, i,
               fmt::format("{}[{}] is {}, but {} {}", tensor.name,
                           fmt::join(std::span(pair.index).first(tensor.shape.size()), ","),
                           format_element(type, together), format_element(type, apart), describe(job, other))};
      return false;
    });
  }
  return found;
}

std::string describe(const Job& job, const OtherBatch& other) {
  if (other.purpose == CallPurpose::kAmongNans) return "when the odd items of the batch are NaN";
  const auto tensor = std::ranges::find_if(job.tensors, [](const Tensor& one) { return one.batch_axis.has_value(); });
  const int64_t count = other.layout.tensors[tensor - job.tensors.begin()].shape.extents[*tensor->batch_axis];
  return count == 1 ? fmt::format("when item {} is alone in its batch", other.first_item)
                    : fmt::format("when items {} to {} are a batch of their own", other.first_item,
                                  other.first_item + count - 1);
}

}  // namespace warpcheck
