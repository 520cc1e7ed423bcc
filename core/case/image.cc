#include "core/case/image.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <tuple>

#include "core/base/parallel.h"
#include "core/case/tiling.h"
#include "core/case/values.h"

namespace warpcheck {
namespace {

constexpr int64_t kBlocksOfPiece = 8192;
constexpr int64_t kLongestCopy = 16 << 10;

// Fills memory by ever longer copies, which are faster than stores since they do not read what they overwrite.
void repeat_element(ElementType type, Bits bits, std::byte* to, int64_t bytes) {
  if (bytes == 0) return;
  store_element(type, bits, to);
  for (int64_t done = size_of(type); done < bytes;) {
    const int64_t more = std::min({done, kLongestCopy, bytes - done});
    std::memcpy(to + done, to, more);
    done += more;
  }
}

// Fills the data of a large buffer, or of its short form, with its owner's values over and over.
void repeat_values(const Tensor& owner, const Domain& domain, const Fill& fill, std::span<std::byte> data) {
  const int64_t count = kPeriodBytes / size_of(domain.type);
  write_values(owner, domain, {.rank = 1, .extents = {count}, .strides = {1}, .count = count, .span = count}, fill,
               data.data());
  for (size_t at = kPeriodBytes; at < data.size(); at += kPeriodBytes) {
    std::memcpy(&data[at], data.data(), std::min<size_t>(kPeriodBytes, data.size() - at));
  }
}

bool is_large(const BufferLayout& buffer) { return Tiling::of(buffer.image_bytes).repeats > 0; }

bool has_same_range(const Tensor& one, const Tensor& other) {
  const auto text_of = [](const Number& number) {
    return std::tuple(number.floating, number.integer, number.expression ? number.expression->text() : "");
  };
  if (!one.range || !other.range) return !one.range && !other.range;
  return text_of(one.range->low) == text_of(other.range->low) && text_of(one.range->high) == text_of(other.range->high);
}

// One input's values fill the whole of a large buffer, so they must suit its other inputs too. A back end can tell
// stray writes from those to one output, and no more.
bool can_repeat(const Job& job, const Case& test_case, const Layout& layout, int buffer) {
  const int owner = layout.buffers[buffer].owner;
  const Tensor& host = job.tensors[owner];
  int outputs = 0;
  bool has_views = false;
  for (size_t i = 0; i < job.tensors.size(); ++i) {
    const Tensor& tensor = job.tensors[i];
    const TensorChoice& choice = test_case.tensors[i];
    if (layout.tensors[i].buffer != buffer) continue;
    has_views |= tensor.within.has_value();
    outputs += tensor.role != Role::kIn ? 1 : 0;
    if (tensor.role == Role::kOut || !is_large(layout.buffers[buffer])) continue;
    if (tensor.order != Order::kAny || choice.shared || choice.fill.pattern == Pattern::kExplicit ||
        choice.view != View() || host.role == Role::kOut || layout.tensors[i].type != layout.tensors[owner].type ||
        !has_same_range(tensor, host) || tensor.specials.size() != host.specials.size()) {
      return false;
    }
  }
  return !has_views || outputs <= 1;
}

// The blocks of a buffer's image that its owner's values cover whole, so that they need no poison first.
std::pair<int64_t, int64_t> filled_blocks(const Job& job, const Layout& layout, int index) {
  const BufferLayout& buffer = layout.buffers[index];
  const TensorLayout& owner = layout.tensors[buffer.owner];
  const Shape& shape = owner.shape;
  if (job.tensors[buffer.owner].role == Role::kOut || shape.is_padded() || overlaps_itself(shape)) return {};
  const int64_t start = owner.at - buffer.image_at + shape.first * size_of(owner.type);
  const int64_t first = (start + kAllocationAlign - 1) / kAllocationAlign;
  return {first, std::max(first, (start + shape.span * size_of(owner.type)) / kAllocationAlign)};
}

// `left_out` bytes are missing from the middle of a periodic image.
void write_image(const Job& job, const Variant& variant, const Case& test_case, const Layout& layout, int index,
                 bool periodic, int64_t left_out, std::byte* image, int threads = 1) {
  const BufferLayout& buffer = layout.buffers[index];
  const ElementType type = layout.tensors[buffer.owner].type;
  const Bits poison = poison_of(job, buffer.owner, test_case.poison, type);
  const auto poison_blocks = [&](int64_t first, int64_t end) {
    in_pieces(threads, end - first, kBlocksOfPiece, [&](int64_t from, int64_t to) {
      repeat_element(type, poison, image + (first + from) * kAllocationAlign, (to - from) * kAllocationAlign);
    });
  };
  const int64_t blocks = (buffer.image_bytes - left_out + kAllocationAlign - 1) / kAllocationAlign;
  const auto [first_filled, end_filled] = periodic ? std::pair<int64_t, int64_t>() : filled_blocks(job, layout, index);
  poison_blocks(0, first_filled);
  poison_blocks(end_filled, blocks);
  const std::vector<int64_t> symbols = symbol_values(variant, test_case.dims);
  for (const int i : tensors_drawn_into(job, layout, index)) {
    const Tensor& tensor = job.tensors[i];
    const TensorLayout& placed = layout.tensors[i];
    const Domain domain = Domain::of(placed.type, tensor.range, symbols);
    const Fill& fill = test_case.tensors[i].fill;
    if (periodic) {
      repeat_values(tensor, domain, fill,
                    std::span(image + (buffer.data_at - buffer.image_at), buffer.data_bytes - left_out));
    } else {
      write_values(tensor, domain, placed.shape, fill, image + (placed.at - buffer.image_at), threads);
    }
  }
}

}  // namespace

uint32_t poison_word(Poison poison) {
  constexpr std::array<uint32_t, 3> kWords = {0x7ff77ff7, 0x7b7b7b7b, 0xfbfbfbfb};
  return kWords[static_cast<size_t>(poison)];
}

Bits poison_element(Poison poison, ElementType type, int tensor) {
  if (!is_floating(type)) {
    constexpr std::array<int, 3> kBytes = {0xa5, 0x5b, 0x83};
    return encode_integer(type, static_cast<Int128>(~Bits{0} / 255 * (kBytes[static_cast<size_t>(poison)] + tensor)));
  }
  const Bits largest = encode_float(type, largest_float(type));
  const Bits sign = encode_float(type, -0.0);
  if (poison != Poison::kNan)
    return (largest - 1 - tensor % (size_of(type) == 1 ? 4 : 32)) | (poison == Poison::kLow ? sign : 0);
  if (size_of(type) == 1) return encode_float(type, NAN) | (tensor % 2 == 0 ? 0 : sign);
  // A signalling NaN, so that any arithmetic on it changes its bits.
  return largest + 2 + tensor;
}

Bits poison_of(const Job& job, int tensor, Poison poison, ElementType type) {
  if (!job.tensors[tensor].returned) return poison_element(poison, type, tensor);
  const uint64_t word = poison_for_elements(poison_word(poison), size_of(type));
  return (word << 32 | word) >> (64 - 8 * size_of(type));
}

bool is_tiled(const Job& job, const Case& test_case, const Layout& layout) {
  const bool is_plain =
      !job.reference.prepare && !job.reference.implementation && !job.python && !job.reference.python &&
      std::ranges::none_of(job.tensors, [](const Tensor& tensor) { return tensor.within.has_value(); });
  if (!test_case.is_sampled && !(is_plain && layout.elements > kHugeElements)) return false;
  for (int buffer = 0; buffer < std::ssize(layout.buffers); ++buffer) {
    if (!can_repeat(job, test_case, layout, buffer)) return false;
  }
  return true;
}

void write_images(const Job& job, const Variant& variant, const Case& test_case, const Layout& layout,
                  std::byte* images, int threads) {
  const bool tiled = is_tiled(job, test_case, layout);
  for (int i = 0; i < std::ssize(layout.buffers); ++i) {
    const BufferLayout& buffer = layout.buffers[i];
    write_image(job, variant, test_case, layout, i, tiled && is_large(buffer), 0, images + buffer.image_at, threads);
  }
}

void write_whole_image(const Job& job, const Variant& variant, const Case& test_case, const Layout& layout, int buffer,
                       std::byte* image, int threads) {
  write_image(job, variant, test_case, layout, buffer, false, 0, image, threads);
}

std::vector<int> tensors_drawn_into(const Job& job, const Layout& layout, int buffer) {
  std::vector<int> tensors;
  for (const Role role : {Role::kInOut, Role::kIn}) {
    for (int i = 0; i < std::ssize(job.tensors); ++i) {
      if (job.tensors[i].role == role && layout.tensors[i].buffer == buffer) tensors.push_back(i);
    }
  }
  return tensors;
}

void write_short_image(const Job& job, const Variant& variant, const Case& test_case, const Layout& layout, int buffer,
                       std::byte* image) {
  const int64_t repeats = Tiling::of(layout.buffers[buffer].image_bytes).repeats;
  write_image(job, variant, test_case, layout, buffer, repeats > 0, repeats * kTileBytes, image);
}

}  // namespace warpcheck
