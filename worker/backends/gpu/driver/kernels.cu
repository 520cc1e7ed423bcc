#include "worker/backends/gpu/driver/drawn_tensor.h"
#include "worker/backends/gpu/driver/moves.h"
#include "worker/backends/gpu/driver/scan.h"

// warpcheck's own kernels, which device.cc launches.

// Launched with one row of blocks for each move.
extern "C" __global__ void copy_moves(const warpcheck::gpu::Moves moves) {
  const warpcheck::gpu::Move move = moves.list[blockIdx.y];
  const auto* from = reinterpret_cast<const uint4*>(move.from);
  auto* to = reinterpret_cast<uint4*>(move.to);
  const uint64_t count = move.bytes / sizeof(uint4);
  for (uint64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) to[i] = from[i];
}

// Launched with one block for each multiprocessor. Each block takes all of the shared memory there, so no two share a
// multiprocessor. The next kernel finds the poison in whatever shared memory it does not write.
extern "C" __global__ void poison_shared(uint32_t word, uint32_t bytes) {
  extern __shared__ uint4 memory[];
  for (uint32_t i = threadIdx.x; i < bytes / sizeof(uint4); i += blockDim.x) {
    const auto address = static_cast<uint32_t>(__cvta_generic_to_shared(&memory[i]));
    asm volatile("st.volatile.shared.v4.u32 [%0], {%1, %1, %1, %1};" ::"r"(address), "r"(word));
  }
}

// Spins for `cycles`, or until `is_over`. Time in which a shared GPU runs another process does not count.
template <class Predicate>
__device__ void spin(long long cycles, Predicate is_over) {
  constexpr long long kLongestStep = 20'000;
  for (long long then = clock64(); cycles > 0 && !is_over();) {
    const long long now = clock64();
    cycles -= max(min(now - then, kLongestStep), 1LL);
    then = now;
  }
}

// Holds its stream up until the host changes `gate` from `closed`, or for `most_cycles`, and then for about half a
// millisecond more.
extern "C" __global__ void stall(const volatile uint32_t* gate, uint32_t closed, long long most_cycles) {
  spin(most_cycles, [&] { return *gate != closed; });
  spin(1'000'000, [] { return false; });
}

template <class Visit>
__device__ void for_each_word(const warpcheck::gpu::TiledImage& image, Visit visit) {
  const int64_t step = sizeof(uint4) * gridDim.x * blockDim.x;
  for (int64_t at = sizeof(uint4) * (blockIdx.x * blockDim.x + threadIdx.x); at < image.tiling.bytes; at += step) {
    visit(at, *reinterpret_cast<uint4*>(image.start + at),
          *reinterpret_cast<const uint4*>(image.short_form + image.tiling.shortened(at)));
  }
}

extern "C" __global__ void expand_image(const warpcheck::gpu::TiledImage image) {
  for_each_word(image, [](int64_t /*at*/, uint4& word, uint4 original) { word = original; });
}

extern "C" __global__ void scan_image(const warpcheck::gpu::TiledImage image, const warpcheck::gpu::Footprint output,
                                      warpcheck::gpu::ScanResult* result) {
  using warpcheck::gpu::kNowhere;
  long long stray = kNowhere;
  long long unchanged = kNowhere;
  for_each_word(image, [&](int64_t at, uint4 word, uint4 original) {
    const int64_t last = at + sizeof word - 1;
    const uint64_t low = (word.x ^ original.x) | uint64_t{word.y ^ original.y} << 32;
    const uint64_t high = (word.z ^ original.z) | uint64_t{word.w ^ original.w} << 32;
    if ((low | high) == 0) {
      if (unchanged == kNowhere && output.holds(at) && output.holds(last)) unchanged = at;
    } else if (output.rank != 0 || !output.holds(at) || !output.holds(last)) {
      for (int byte = 0; byte < sizeof word && stray == kNowhere; ++byte) {
        if (((byte < 8 ? low : high) >> byte % 8 * 8 & 0xff) == 0) continue;
        if (!output.holds(at + byte)) stray = at + byte;
        byte |= output.element_bytes - 1;
      }
    }
  });
  if (stray != kNowhere) atomicMin(reinterpret_cast<long long*>(&result->stray), stray);
  if (unchanged != kNowhere) atomicMin(reinterpret_cast<long long*>(&result->unchanged), unchanged);
}

extern "C" __global__ void repeat_word(uint4* words, int64_t count, uint4 word) {
  for (int64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) words[i] = word;
}

__device__ void store_float(const warpcheck::gpu::DrawnTensor& tensor, int64_t position, double value) {
  using namespace warpcheck;
  const auto store = [&](auto element) { reinterpret_cast<decltype(element)*>(tensor.origin)[position] = element; };
  switch (tensor.type) {
    case ElementType::kF8E4M3:
      return store(static_cast<uint8_t>(Float8E4M3::encode(value)));
    case ElementType::kF8E5M2:
      return store(static_cast<uint8_t>(Float8E5M2::encode(value)));
    case ElementType::kF16:
      return store(static_cast<uint16_t>(Float16::encode(value)));
    case ElementType::kBF16:
      return store(static_cast<uint16_t>(BFloat16::encode(value)));
    case ElementType::kF32:
      return store(static_cast<float>(value));
    default:
      return store(value);
  }
}

// What one thread draws: some neighbours in a row.
struct Piece {
  int64_t position;  // of the first
  int64_t count;
  double values[warpcheck::gpu::kDrawnColumns];
  double padding;  // so that the pieces of a warp lie in different banks
};

__device__ void draw_piece(const warpcheck::gpu::DrawnTensor& tensor, int64_t number, Piece& piece) {
  using namespace warpcheck;
  const int last = tensor.rank - 1;
  Row row{.length = tensor.extents[last]};
  const int64_t start = number % ((row.length + gpu::kDrawnColumns - 1) / gpu::kDrawnColumns) * gpu::kDrawnColumns;
  int64_t position = start * tensor.strides[last];
  int64_t inner = tensor.pieces;
  for (int axis = 0; axis < last; ++axis) {
    inner /= tensor.extents[axis];
    const int64_t index = number / inner % tensor.extents[axis];
    row.descend(index);
    position += index * tensor.strides[axis];
  }
  piece.position = position;
  piece.count = row.length - start;
  RowDrawer(tensor.recipe, Floats(tensor.recipe), tensor.landmarks, row, start, std::span<double>(piece.values)).draw();
  sprinkle_specials(tensor.recipe, std::span(tensor.specials.data(), tensor.special_count), row, start, piece.values);
}

// The pieces pass through shared memory, so that neighbouring threads store neighbouring elements.
extern "C" __global__ void draw_tensor(const warpcheck::gpu::DrawnTensor tensor) {
  using warpcheck::gpu::kDrawnColumns;
  __shared__ Piece pieces[warpcheck::gpu::kMostDrawingThreads];
  for (int64_t first = blockIdx.x * blockDim.x; first < tensor.pieces; first += gridDim.x * blockDim.x) {
    pieces[threadIdx.x].count = 0;
    if (first + threadIdx.x < tensor.pieces) draw_piece(tensor, first + threadIdx.x, pieces[threadIdx.x]);
    __syncthreads();
    for (unsigned i = threadIdx.x; i < blockDim.x * kDrawnColumns; i += blockDim.x) {
      const Piece& piece = pieces[i / kDrawnColumns];
      const int column = i % kDrawnColumns;
      if (column < piece.count)
        store_float(tensor, piece.position + column * tensor.strides[tensor.rank - 1], piece.values[column]);
    }
    __syncthreads();
  }
}
