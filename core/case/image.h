// A case's bytes, as the kernel gets them.
#pragma once

#include <cstddef>

#include "core/case/layout.h"

namespace warpcheck {

// The word that fills scratch and shared memory. It is poison in whichever floating type it is read.
uint32_t poison_word(Poison poison);

// The same for a tensor that a PyTorch launcher allocates, all of whose elements must start alike.
constexpr uint32_t poison_for_elements(uint32_t word, size_t element_bytes) {
  return element_bytes == 1 ? (word >> 24) * 0x01010101 : word;
}

// The element that fills a tensor's red zones, gaps and unwritten outputs. It differs from one tensor to the next, so
// that a kernel that copies poison is noticed.
Bits poison_element(Poison poison, ElementType type, int tensor);

// As `poison_element`, but a returned output has the poison of the allocation that it is copied from.
Bits poison_of(const Job& job, int tensor, Poison poison, ElementType type);

// Whether the case is sampled or huge, and its large buffers can repeat their values, gaps included
// (core/case/tiling.h).
bool is_tiled(const Job& job, const Case& test_case, const Layout& layout);

// Writes `layout.bytes` bytes: inputs, and poison everywhere else.
void write_images(const Job& job, const Variant& variant, const Case& test_case, const Layout& layout,
                  std::byte* images, int threads = 1);

// For a case that is not tiled: one buffer's image.
void write_whole_image(const Job& job, const Variant& variant, const Case& test_case, const Layout& layout, int buffer,
                       std::byte* image, int threads);

// The tensors whose values are written to a buffer, in that order. Inputs go last: where an `inout` tensor overlaps
// one, the input's range must hold.
std::vector<int> tensors_drawn_into(const Job& job, const Layout& layout, int buffer);

// For a tiled case: the short form of one buffer's image.
void write_short_image(const Job& job, const Variant& variant, const Case& test_case, const Layout& layout, int buffer,
                       std::byte* image);

}  // namespace warpcheck
