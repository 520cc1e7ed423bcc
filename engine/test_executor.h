// What the tests' executor does with a batch.
#pragma once

#include <cstdint>

namespace warpcheck::executor {

// All but the first wait until another request has come.
enum class Chore : uint8_t { kEnd, kOverlap, kTrap, kDie, kHang };

}  // namespace warpcheck::executor
