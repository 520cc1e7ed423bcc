// The memory of every CUDA tensor in the process. Each has a region of its own, with poison in it and around it.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/case/case.h"
#include "worker/backends/gpu/pytorch/staging.h"
#include "worker/backends/gpu/pytorch/view.h"

namespace warpcheck::gpu {

// What a graph means for a block.
enum class GraphUse : uint8_t {
  kNone,
  kOfUser,  // the user's own graph has it, and may be replayed in any later case
  kOfCase,  // the graph of a replayed case has it, until that case ends
  kSealed,  // it was freed before the replays, so they must not touch it
};

struct Block {
  Block(Arena& arena, View view) : lease(arena), view(std::move(view)) {}

  // What PyTorch is given: the start of the tensor's storage, which is aligned as cudaMalloc's memory is.
  CUdeviceptr base() const;

  Lease lease;
  View view;
  std::string name;       // empty unless it is an upload
  CUdeviceptr start = 0;  // of the first red zone
  CUdeviceptr data = 0;
  CUdeviceptr end = 0;  // of the second
  uint32_t poison = 0;
  uint64_t serial = 0;
  std::optional<CUstream> only_stream;  // on which PyTorch's own allocator would hand it out again, once it is freed
  GraphUse graph_use = GraphUse::kNone;
};

struct StrayWrite {
  std::string memory;
  std::string message;
};

// Functions throw DriverError.
class Heap {
 public:
  // `stream` must synchronise with no other.
  Heap(Device& device, CUstream stream) : device_(device), stream_(stream), staging_(device) {}

  // For the tensors that are allocated from now on.
  void set_poison(uint32_t word) { poison_ = word; }
  void set_guard(Guard guard) { guard_ = guard; }
  void set_streams_held(bool are_held) { staging_.set_streams_held(are_held); }

  // Places a tensor `offset` bytes past an aligned address, and notes its copy from `host` in `staging`.
  const Block& upload(std::string name, const View& view, const std::byte* host, int offset, Guard guard,
                      Staging& staging);

  // The same for a tensor without gaps whose bytes repeat `period`. They are in place when it returns.
  const Block& upload_repeated(std::string name, const View& view, std::span<const std::byte> period, int offset,
                               Guard guard);

  // Whether a capture is now that of the case itself, and not one that the function began.
  void set_case_capturing(bool is_capturing) { is_case_capturing_ = is_capturing; }

  // Waits for the GPU, and fills the freed tensors with poison. A later write to one of them is a stray write.
  void seal_freed();

  // These serve PyTorch's allocator. The poison is in place when `allocate` returns.
  CUdeviceptr allocate(size_t bytes, CUstream stream);
  void release(CUdeviceptr base);
  void share(CUdeviceptr base);  // it is used on a second stream

  // Both need an idle GPU. The first gives the earliest stray write since it was last called, and repairs them all.
  // The second lets freed memory be used again, so the case's graph must have had its last replay.
  std::optional<StrayWrite> inspect();
  void recycle();

 private:
  Block& place(const View& view, int offset, Guard guard);
  void poison(const Block& block);
  void inspect_freed();
  void make_room();
  void overwrite_freed(size_t bytes, CUstream stream);
  void inspect(std::span<const Block* const> blocks);

  Device& device_;
  CUstream stream_;
  Staging staging_;
  uint32_t poison_ = 0xffffffff;
  Guard guard_ = Guard::kNone;
  bool is_case_capturing_ = false;
  std::map<CUdeviceptr, std::unique_ptr<Block>> live_;  // by base
  std::vector<std::unique_ptr<Block>> freed_;           // kernels may still be using them
  std::vector<std::unique_ptr<Block>> freed_in_graph_;  // the case's graph may
  size_t freed_bytes_ = 0;
  uint64_t serial_ = 0;
  uint64_t inspected_ = 0;  // the blocks with a lower serial are from earlier cases
  std::optional<StrayWrite> stray_write_;
};

}  // namespace warpcheck::gpu
