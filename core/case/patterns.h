// Draws a tensor's values on the host, a piece of a row at a time.
#pragma once

#include <span>

#include "core/case/domain.h"
#include "core/case/drawing.h"
#include "core/case/layout.h"

namespace warpcheck {

Row row_at(const Shape& shape, const Index& index);

Recipe recipe_of(const Fill& fill, const Domain& domain);
Landmarks<double> floating_landmarks(const Fill& fill, const Domain& domain);

// These write the values of the row's elements `start` onward, and are not for Pattern::kExplicit. The floats lie in
// the domain, but are yet to be rounded to its type.
void draw_floats(const Fill& fill, const Domain& domain, const Row& row, int64_t start, std::span<double> values);
void draw_integers(const Fill& fill, const Domain& domain, const Row& row, int64_t start, std::span<Bits> values);

}  // namespace warpcheck
