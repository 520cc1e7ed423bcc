#include "worker/backends/gpu/driver/drawing_plan.h"

#include <algorithm>

#include "core/case/patterns.h"

namespace warpcheck::gpu {

bool can_be_drawn(const Tensor& tensor, const TensorLayout& placed, const Fill& fill) {
  return is_floating(placed.type) && tensor.order == Order::kAny && fill.pattern != Pattern::kExplicit &&
         !overlaps_itself(placed.shape) && tensor.specials.size() <= DrawnTensor().specials.size();
}

DrawnTensor drawn_tensor(const Tensor& tensor, const TensorLayout& placed, const Fill& fill, const Domain& domain,
                         int64_t images_at) {
  const Shape& shape = placed.shape;
  const int64_t length = shape.row_length();
  DrawnTensor drawn{.origin = static_cast<uint64_t>(images_at + placed.at),
                    .type = placed.type,
                    .rank = std::max(shape.rank, 1),
                    .extents = shape.extents,
                    .strides = shape.strides,
                    .pieces = shape.count / length * ((length + kDrawnColumns - 1) / kDrawnColumns),
                    .recipe = recipe_of(fill, domain),
                    .landmarks = floating_landmarks(fill, domain),
                    .special_count = static_cast<int>(tensor.specials.size())};
  drawn.extents[drawn.rank - 1] = length;
  std::ranges::copy(tensor.specials, drawn.specials.begin());
  return drawn;
}

}  // namespace warpcheck::gpu
