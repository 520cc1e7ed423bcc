#include "engine/slots.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

namespace warpcheck {

Descriptor Slots::make_file() {
  Descriptor file(memfd_create("warpcheck-cases", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  if (file.get() < 0) throw_errno("cannot make memory for cases");
  return file;
}

Slots::Slots(int lanes, Descriptor file)
    : lanes_(lanes), file_(std::move(file)), bytes_(lanes * executor::kSlotBytes + executor::kLastSlotBytes) {
  // Sealed, so that no executor can pull the pages from under us.
  if (ftruncate(file_.get(), static_cast<off_t>(bytes_)) != 0 ||
      fcntl(file_.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0) {
    throw_errno("cannot make memory for cases");
  }
  void* memory = mmap(nullptr, bytes_, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_NORESERVE, file_.get(), 0);
  if (memory == MAP_FAILED) throw_errno("cannot map memory for cases");
  memory_ = static_cast<std::byte*>(memory);
}

Slots::~Slots() { munmap(memory_, bytes_); }

void Slots::trim_large_images(int slot, int64_t needed) const {
  constexpr int64_t kKeptBytes = 16 << 20;
  const int64_t end = executor::kLargeImagesAt + std::max(needed, kKeptBytes);
  fallocate(file_.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, slot * executor::kSlotBytes + end,
            bytes_of(slot) - end);
}

}  // namespace warpcheck
