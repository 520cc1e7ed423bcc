#include "core/case/values.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>
#include <tuple>

#include "core/base/parallel.h"
#include "core/base/vectorize.h"
#include "core/case/patterns.h"

namespace warpcheck {
namespace {

constexpr int64_t kChunk = 1024;
constexpr int64_t kElementsOfPiece = 1 << 18;

bool is_finite(ElementType type, Bits bits) { return !is_floating(type) || std::isfinite(decode_float(type, bits)); }

bool is_listed_special(const Tensor& tensor, ElementType type, Bits bits) {
  if (tensor.specials.empty()) return false;
  const double value = value_of(type, bits);
  return std::ranges::any_of(
      tensor.specials, [&](double special) { return special == value || (std::isnan(special) && std::isnan(value)); });
}

// Moves equal values apart by as little as it can, so that the pattern survives. Repeated NaNs and infinities go, but
// an integer special is padding, which may repeat.
void make_distinct(const Tensor& tensor, const Domain& domain, uint64_t seed, std::vector<Bits>& values) {
  std::vector<std::tuple<Int128, uint64_t, size_t>> ranked;
  std::vector<Bits> specials;
  for (size_t i = 0; i < values.size(); ++i) {
    if (!is_floating(domain.type) && is_listed_special(tensor, domain.type, values[i])) continue;
    if (!is_finite(domain.type, values[i]) && std::ranges::find(specials, values[i]) == specials.end()) {
      specials.push_back(values[i]);
    } else {
      ranked.emplace_back(ordinal_of(domain.type, domain.clamp(values[i])), (i + 1) * seed, i);
    }
  }
  std::ranges::sort(ranked);
  Int128 floor = domain.lowest;
  for (auto left = static_cast<Int128>(ranked.size()); const auto& [wanted, tie_breaker, i] : ranked) {
    const Int128 ordinal = std::clamp(wanted, floor, domain.highest - --left);
    values[i] = from_ordinal(domain.type, ordinal);
    if (left > 0) floor = ordinal + 1;
  }
}

void sort_rows(ElementType type, int64_t length, std::vector<Bits>& values) {
  for (auto row = values.begin(); row != values.end(); row += length) {
    std::stable_sort(row, row + length, [&](Bits a, Bits b) { return ordinal_of(type, a) < ordinal_of(type, b); });
  }
}

template <int Size>
void store_as(std::span<const Bits> values, int64_t stride, std::byte* to) {
  for (int64_t i = 0; i < std::ssize(values); ++i) std::memcpy(to + i * stride * Size, &values[i], Size);
}

void store(int size, std::span<const Bits> values, int64_t stride, std::byte* to) {
  switch (size) {
    case 1:
      return store_as<1>(values, stride, to);
    case 2:
      return store_as<2>(values, stride, to);
    case 4:
      return store_as<4>(values, stride, to);
    case 8:
      return store_as<8>(values, stride, to);
    default:
      return store_as<16>(values, stride, to);
  }
}

void store_floats(ElementType type, std::span<const double> values, int64_t stride, std::byte* to) {
  const auto store_each = [&](auto encode) {
    for (int64_t i = 0; i < std::ssize(values); ++i) {
      const auto element = encode(values[i]);
      std::memcpy(to + i * stride * int64_t{sizeof element}, &element, sizeof element);
    }
  };
  if (type == ElementType::kF32) return store_each([](double value) { return static_cast<float>(value); });
  if (type == ElementType::kF64) return store_each([](double value) { return value; });
  if (size_of(type) == 2) return store_each([=](double value) { return uint16_t(encode_float(type, value)); });
  store_each([=](double value) { return uint8_t(encode_float(type, value)); });
}

void sprinkle_integers(const Tensor& tensor, const Domain& domain, const Fill& fill, const Row& row, int64_t start,
                       std::span<Bits> values) {
  if (tensor.specials.empty()) return;
  std::vector<double> chosen(values.size(), NAN);
  sprinkle_specials(recipe_of(fill, domain), tensor.specials, row, start, chosen);
  for (size_t i = 0; i < values.size(); ++i) {
    if (!std::isnan(chosen[i])) values[i] = encode_integer(domain.type, nearest_integer(chosen[i]));
  }
}

// Writes the columns from `start` to `end` of a row that begins at `to`.
void write_columns(const Tensor& tensor, const Domain& domain, const Fill& fill, const Row& row, int64_t start,
                   int64_t end, int64_t stride, std::byte* to) {
  const int size = size_of(domain.type);
  for (; start < end; start += kChunk) {
    const int64_t count = std::min(kChunk, end - start);
    if (is_floating(domain.type)) {
      std::array<double, kChunk> chunk;
      const std::span values = std::span(chunk).first(count);
      draw_floats(fill, domain, row, start, values);
      sprinkle_specials(recipe_of(fill, domain), tensor.specials, row, start, values);
      widely_vectorized<store_floats>()(domain.type, values, stride, to + start * stride * size);
    } else {
      std::array<Bits, kChunk> chunk;
      const std::span values = std::span(chunk).first(count);
      draw_integers(fill, domain, row, start, values);
      sprinkle_integers(tensor, domain, fill, row, start, values);
      store(size, values, stride, to + start * stride * size);
    }
  }
}

}  // namespace

std::vector<Bits> values_of(const Tensor& tensor, const Domain& domain, const Shape& shape, const Fill& fill) {
  std::vector<Bits> values;
  if (fill.pattern == Pattern::kExplicit) values = elements_of(domain.type, fill);
  values.resize(shape.count);
  if (fill.pattern == Pattern::kExplicit) {
    for (Bits& value : values) {
      if (!is_listed_special(tensor, domain.type, value)) value = domain.clamp(value);
    }
  } else {
    // An element is the low bytes of its Bits.
    const int64_t stride = int64_t{sizeof(Bits)} / size_of(domain.type);
    Bits* next = values.data();
    for_each_row(shape, [&](const Index& index, int64_t /*position*/) {
      write_columns(tensor, domain, fill, row_at(shape, index), 0, shape.row_length(), stride,
                    reinterpret_cast<std::byte*>(next));
      next += shape.row_length();
    });
  }
  if (tensor.order == Order::kDistinct) make_distinct(tensor, domain, fill.seed, values);
  if (tensor.order == Order::kSorted) sort_rows(domain.type, shape.row_length(), values);
  return values;
}

void write_values(const Tensor& tensor, const Domain& domain, const Shape& shape, const Fill& fill, std::byte* origin,
                  int threads) {
  const int size = size_of(domain.type);
  const int64_t length = shape.row_length();
  const int64_t stride = shape.row_stride();
  if (fill.pattern == Pattern::kExplicit || tensor.order != Order::kAny) {
    const std::vector<Bits> values = values_of(tensor, domain, shape, fill);
    std::span<const Bits> rest = values;
    for_each_row(shape, [&](const Index& /*index*/, int64_t position) {
      store(size, rest.first(length), stride, origin + position * size);
      rest = rest.subspan(length);
    });
    return;
  }
  // Where two elements share memory, the later one's value must win.
  if (threads > 1 && overlaps_itself(shape)) threads = 1;
  if (shape.count == 0) return;
  in_pieces(threads, shape.count, kElementsOfPiece, [&](int64_t first, int64_t end) {
    int64_t row_start = first / length * length;
    const auto write_row = [&](const Index& index, int64_t position) {
      write_columns(tensor, domain, fill, row_at(shape, index), std::max<int64_t>(first - row_start, 0),
                    std::min(length, end - row_start), stride, origin + position * size);
      row_start += length;
    };
    for_each_row(shape, write_row, first / length, (end - 1) / length - first / length + 1);
  });
}

Fill read_values(ElementType type, const Shape& shape, const std::byte* origin) {
  std::vector<Bits> values;
  for_each_row(shape, [&](const Index& /*index*/, int64_t position) {
    for (int64_t i = 0; i < shape.row_length(); ++i)
      values.push_back(load_element(type, origin + (position + i * shape.row_stride()) * size_of(type)));
  });
  return explicit_fill(type, values);
}

Fill explicit_fill(ElementType type, std::span<const Bits> values) {
  Fill fill{.pattern = Pattern::kExplicit};
  fill.elements.resize(values.size() * size_of(type));
  store(size_of(type), values, 1, reinterpret_cast<std::byte*>(fill.elements.data()));
  return fill;
}

std::vector<Bits> elements_of(ElementType type, const Fill& fill) {
  std::vector<Bits> values(fill.elements.size() / size_of(type));
  const auto* bytes = reinterpret_cast<const std::byte*>(fill.elements.data());
  for (size_t i = 0; i < values.size(); ++i) values[i] = load_element(type, bytes + i * size_of(type));
  return values;
}

}  // namespace warpcheck
