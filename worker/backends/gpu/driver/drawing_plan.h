// Tells the GPU how to draw what write_values (core/case/values.h) would write.
#pragma once

#include "core/case/domain.h"
#include "core/case/layout.h"
#include "worker/backends/gpu/driver/drawn_tensor.h"

namespace warpcheck::gpu {

bool can_be_drawn(const Tensor& tensor, const TensorLayout& placed, const Fill& fill);

// For such a tensor that has elements, in a case whose images start at `images_at`.
DrawnTensor drawn_tensor(const Tensor& tensor, const TensorLayout& placed, const Fill& fill, const Domain& domain,
                         int64_t images_at);

}  // namespace warpcheck::gpu
