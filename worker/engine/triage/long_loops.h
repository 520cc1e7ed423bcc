// Tells a kernel that takes very long from one that never ends.
//
// The time of a long loop grows step by step with the values or dims that give its trip count. So on the way from a
// small case to one that is overdue, there is a case that is slow, and yet ends. A hang has no such case: the
// time jumps from short to endless.
#pragma once

#include <functional>

#include "generators/case_space.h"
#include "worker/engine/run/runner.h"

namespace warpcheck {

// Whether bisection finds such a case for `overdue`, which is not sampled. `on_step` is called often, to show progress.
bool is_long_loop(Runner& runner, const CaseSpace& space, const Trial& overdue, double patience,
                  const std::function<void()>& on_step);

}  // namespace warpcheck
