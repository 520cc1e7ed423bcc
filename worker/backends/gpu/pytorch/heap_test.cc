// On the fake driver, where a device address is a host address.
#include "worker/backends/gpu/pytorch/heap.h"

#include <dlfcn.h>
#include <gmock/gmock.h>

#include <numeric>

namespace warpcheck::gpu {
namespace {

using testing::Each;
using testing::ElementsAre;

constexpr uint32_t kPoison = 0xa1b2c3d4;

uint32_t* words_at(CUdeviceptr address) { return reinterpret_cast<uint32_t*>(address); }

class GuardedHeap : public testing::Test {
 protected:
  static void SetUpTestSuite() {
    unsetenv("CUDA_VISIBLE_DEVICES");
    ASSERT_NE(dlopen(WARPCHECK_FAKE_DRIVER, RTLD_NOW), nullptr) << dlerror();
  }

  GuardedHeap() {
    std::iota(host.begin(), host.end(), 0);
    heap.set_poison(kPoison);
  }

  // A matrix of two rows of three words.
  CUdeviceptr upload(int64_t row_stride, int offset = 0, Guard guard = Guard::kNone) {
    const View view(sizeof(uint32_t), std::array<int64_t, 2>{2, 3}, std::array<int64_t, 2>{row_stride, 1});
    const Block& block = heap.upload("x", view, std::as_bytes(std::span(host)).data(), offset, guard, staging);
    staging.start(nullptr);
    return block.data;
  }

  std::string stray_write() { return heap.inspect().value_or(StrayWrite{}).message; }

  std::array<uint32_t, 8> host{};
  Device device;
  Heap heap{device, nullptr};
  Staging staging{device};
};

TEST_F(GuardedHeap, PlacesAnUploadInPoison) {
  const CUdeviceptr x = upload(4, 12);
  EXPECT_EQ(x % 256, 12);
  EXPECT_THAT(std::vector(words_at(x) - 1, words_at(x) + 8), ElementsAre(kPoison, 0, 1, 2, kPoison, 4, 5, 6, kPoison));
  EXPECT_EQ(stray_write(), "");
}

TEST_F(GuardedHeap, PlacesAGuardedUploadAgainstUnmappedMemory) {
  const auto read = [](CUdeviceptr address) { return *static_cast<volatile uint32_t*>(words_at(address)); };
  const CUdeviceptr at_end = upload(3, 256 - 24, Guard::kAfter);
  const CUdeviceptr at_start = upload(3, 0, Guard::kBefore);
  EXPECT_EQ(read(at_end + 20), 5);
  EXPECT_EQ(read(at_start), 0);
  EXPECT_DEATH(read(at_end + 24), "");
  EXPECT_DEATH(read(at_start - 4), "");
  EXPECT_EQ(stray_write(), "");
}

TEST_F(GuardedHeap, RepeatsAPeriodToTheEndOfAnUpload) {
  const View view(sizeof(uint32_t), std::array<int64_t, 1>{14}, std::array<int64_t, 1>{1});
  uint32_t* x =
      words_at(heap.upload_repeated("x", view, std::as_bytes(std::span(host).first(3)), 4, Guard::kNone).data);
  EXPECT_THAT(std::vector(x - 1, x + 15), ElementsAre(kPoison, 0, 1, 2, 0, 1, 2, 0, 1, 2, 0, 1, 2, 0, 1, kPoison));
  x[14] = 0;
  EXPECT_EQ(stray_write(), "wrote to x + 14, just past the end of its 14 elements");
}

TEST_F(GuardedHeap, LetsAReplayUseOnlyWhatWasLiveOrAllocatedInItsCapture) {
  const CUdeviceptr workspace = heap.allocate(64, nullptr);
  heap.set_case_capturing(true);
  const CUdeviceptr temporary = heap.allocate(64, nullptr);
  heap.release(temporary);
  heap.set_case_capturing(false);
  *words_at(workspace) = 1;
  heap.release(workspace);
  heap.seal_freed();
  EXPECT_EQ(*words_at(workspace), kPoison);
  *words_at(temporary) = 1;
  EXPECT_EQ(stray_write(), "");
  *words_at(workspace) = 1;
  EXPECT_THAT(stray_write(), testing::HasSubstr("has since freed"));

  const size_t free_bytes = Device::free_bytes();
  heap.recycle();
  for (int i = 0; i < 2; ++i) heap.allocate(64, nullptr);
  EXPECT_EQ(Device::free_bytes(), free_bytes);
}

TEST_F(GuardedHeap, NamesAStrayWriteOnceAndKeepsTheElements) {
  uint32_t* padded = words_at(upload(4, 4));
  uint32_t* dense = words_at(upload(3, 4));
  padded[2] = dense[0] = dense[5] = 7;
  EXPECT_EQ(stray_write(), "");
  for (const auto& [word, message] : {std::pair{padded + 3, "wrote to x + 3, in a gap between its rows"},
                                      std::pair{dense + 6, "wrote to x + 6, just past the end of its 6 elements"},
                                      std::pair{dense - 1, "wrote 1 element before the start of x"}}) {
    *word = 0;
    EXPECT_EQ(stray_write(), message);
    EXPECT_EQ(stray_write(), "");
  }
  EXPECT_THAT((std::array{padded[2], dense[0], dense[5]}), Each(7));
}

TEST_F(GuardedHeap, RemembersAStrayWriteToMemoryThatIsUsedAgain) {
  const CUdeviceptr first = heap.allocate(12, nullptr);
  EXPECT_THAT(std::vector(words_at(first), words_at(first) + 3), Each(kPoison));
  words_at(first)[3] = 0;
  heap.release(first);
  // The fake GPU has room for only 512 regions.
  for (int i = 0; i < 600; ++i) heap.release(heap.allocate(100, nullptr));
  EXPECT_EQ(stray_write(), "wrote to byte 12 of a tensor that the function allocated, which has 12 bytes");
}

TEST_F(GuardedHeap, PoisonsAFreedTensorOnlyWherePyTorchWouldUseItAgain) {
  auto* const other_stream = reinterpret_cast<CUstream>(&host);
  const auto survives = [&](size_t bytes, CUstream stream, bool is_shared) {
    const CUdeviceptr freed = heap.allocate(64, nullptr);
    *words_at(freed) = 1;
    if (is_shared) heap.share(freed);
    heap.release(freed);
    heap.allocate(bytes, stream);
    const bool has_survived = *words_at(freed) == 1;
    heap.recycle();
    return has_survived;
  };
  EXPECT_FALSE(survives(64, nullptr, false));
  EXPECT_TRUE(survives(64, nullptr, true));
  EXPECT_TRUE(survives(64, other_stream, false));
  EXPECT_TRUE(survives(4096, nullptr, false));
}

}  // namespace
}  // namespace warpcheck::gpu
