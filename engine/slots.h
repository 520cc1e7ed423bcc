// The memory that the engine shares with its executors.
#pragma once

#include "executor/protocol.h"
#include "sandbox/process.h"

namespace warpcheck {

class Slots {
 public:
  explicit Slots(int count);
  Slots(const Slots&) = delete;
  Slots& operator=(const Slots&) = delete;
  ~Slots();

  int descriptor() const { return file_.get(); }
  std::byte* start(int slot) const { return memory_ + slot * executor::kSlotBytes; }
  executor::Batch& batch(int slot) const { return *reinterpret_cast<executor::Batch*>(start(slot)); }

  // Gives the pages of a slot's large images back to the system, except `needed` bytes, or the few that it always
  // keeps.
  void trim_large_images(int slot, int64_t needed) const;

 private:
  Descriptor file_;
  size_t bytes_;
  std::byte* memory_;
};

}  // namespace warpcheck
