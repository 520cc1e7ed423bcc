// Makes another batch of a case's items, and compares the results of the two.
#pragma once

#include "client/reproduce/runtime/images.h"

namespace warpcheck::repro {

// Calls visit(position in the whole batch, byte there, byte in the other batch, whether its item becomes NaN) for each
// element of a tensor of the other batch.
template <class Visit>
void for_each_pair(const Case& whole, const Case& other, int tensor, Visit visit) {
  const Tensor& all = whole.tensors[tensor];
  const Tensor& some = other.tensors[tensor];
  const int axis = whole.batch_axes[tensor];
  int64_t item_size = 1;
  for (size_t inner = axis + 1; inner < some.shape.size(); ++inner) item_size *= some.shape[inner];
  for (int64_t position = 0, count = count_of(some); position < count; ++position) {
    const int64_t item = axis < 0 ? 0 : position / item_size % some.shape[axis] + other.first_item;
    const int64_t outer = axis < 0 ? 0 : position / item_size / some.shape[axis] * all.shape[axis];
    const int64_t in_whole = (outer + item) * item_size + position % item_size;
    visit(in_whole, origin_of(whole, all) + offset_of(all, in_whole),
          origin_of(other, some) + offset_of(some, position), other.purpose == kAmongNans && item % 2 != 0);
  }
}

inline Images items_of(const Case& whole, const Images& inputs, const Case& other) {
  Images images;
  for (const Buffer& buffer : other.buffers) images.push_back(poisoned(buffer));
  // The NaNs go first, since items may share memory.
  for (const bool writes_odd_items : {true, false}) {
    for (int i = 0; i < static_cast<int>(whole.tensors.size()); ++i) {
      const Tensor& tensor = whole.tensors[i];
      if (tensor.role == kOut) continue;
      for_each_pair(whole, other, i, [&](int64_t, int64_t from, int64_t to, bool is_odd) {
        const Bits bits = is_odd && is_floating(tensor.type) ? bits_of_real(tensor.type, NAN)
                                                             : load(tensor.type, &inputs[tensor.buffer][from]);
        if (is_odd == writes_odd_items) std::memcpy(&images[other.tensors[i].buffer][to], &bits, size_of(tensor.type));
      });
    }
  }
  return images;
}

// The first element whose bits differ between the two, or "".
inline std::string dependent_item(const Case& whole, const Images& results, const Case& other, const Images& others) {
  std::string found;
  for (const int i : whole.compared) {
    const Tensor& tensor = whole.tensors[i];
    for_each_pair(whole, other, i, [&](int64_t position, int64_t in_whole, int64_t in_other, bool is_odd) {
      const Bits together = load(tensor.type, &results[tensor.buffer][in_whole]);
      const Bits apart = load(tensor.type, &others[other.tensors[i].buffer][in_other]);
      if (!found.empty() || is_odd || together == apart) return;
      found = name_of(tensor, position) + " is " + text_of(tensor.type, together) + ", but " +
              text_of(tensor.type, apart) +
              (other.purpose == kAmongNans ? " when the odd items of the batch are NaN" : " in a smaller batch");
    });
  }
  return found;
}

}  // namespace warpcheck::repro
