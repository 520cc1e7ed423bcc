// Keeps the recent accesses to each piece of shared and global memory, and finds those that a new one conflicts with.
#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <vector>

#include "simulator/check/checker.h"
#include "simulator/check/conflicts.h"
#include "simulator/check/value_uses.h"
#include "simulator/failure.h"
#include "simulator/ptx/ast.h"

namespace warpcheck::sim {
namespace {

constexpr size_t kMostDeferredReads = 1 << 14;
constexpr unsigned kWidestShift = 4;

bool is_open(Stamp stamp, Time floor) { return stamp.time() >= floor || stamp.has(Stamp::kInFlight); }

// The commonest way for two accesses to be in order.
bool is_own(Stamp earlier, Stamp later) {
  return earlier.time() == later.time() && earlier.lane() == later.lane() && !earlier.has(Stamp::kInFlight);
}

// Whether nothing that the cell remembers can conflict with a new access.
bool is_settled(const Cell& cell, Time floor) {
  return !is_open(cell.write, floor) && std::max(cell.others[0].time(), cell.others[1].time()) < floor;
}

// The widest aligned pieces that the used bytes fall into.
unsigned piece_shift(uint16_t used) {
  const unsigned edges = used ^ used << 1;
  unsigned shift = 0;
  for (const unsigned inside : {0xaaaaU, 0xeeeeU, 0xfefeU, 0xfffeU}) shift += (edges & inside) == 0 ? 1 : 0;
  return shift;
}

// Lanes store in order. This is the last lane before `current` that stores to the same address, if any.
std::optional<unsigned> previous_writer(const LaneAccess& current, const Cell& cell, Mask all_lanes) {
  const Stamp stamp = current.stamp;
  const auto is_of_this_store = [&](Stamp other) {
    return other.time() == stamp.time() && other.op() == stamp.op() && other.lane() < stamp.lane();
  };
  if (!is_of_this_store(cell.write) && std::ranges::none_of(cell.others, is_of_this_store)) return std::nullopt;
  const Value address = current.op->in[0];
  for (unsigned lane = stamp.lane(); lane-- > 0;) {
    if (has_lane(all_lanes, lane) && current.warp->get(address, lane) == current.warp->get(address, stamp.lane()))
      return lane;
  }
  return std::nullopt;
}

// Whether a lane stores other bytes than those that `previous` has just stored, or else than those in memory.
template <class T>
bool changes_bytes(const LaneAccess& current, std::optional<unsigned> previous) {
  const Op& op = *current.op;
  const unsigned lane = current.stamp.lane();
  for (unsigned i = 0; i * sizeof(T) < op.access.bytes; ++i) {
    T old;
    std::memcpy(&old, current.access->host(lane) + i * sizeof(T), sizeof old);
    if (previous) old = static_cast<T>(current.warp->get(op.in[1 + i], *previous));
    if (old != static_cast<T>(current.warp->get(op.in[1 + i], lane))) return true;
  }
  return false;
}

auto comparer_for(const Op& store) {
  static constexpr std::array kComparers = {changes_bytes<uint8_t>, changes_bytes<uint16_t>, changes_bytes<uint32_t>,
                                            changes_bytes<uint64_t>};
  const unsigned parts = std::ranges::count_if(store.in, &Value::exists) - 1;
  return kComparers[std::countr_zero(store.access.bytes / parts)];
}

// Triton fixes the size of a block, and lays out all shared memory itself, in one array of this name.
bool is_made_by_triton(const ptx::Function& function) {
  return !function.numbers_of("reqntid").empty() &&
         std::ranges::any_of(function.body, [](const ptx::Statement& statement) {
           const auto* instruction = std::get_if<ptx::Instruction>(&statement);
           return instruction != nullptr &&
                  std::ranges::count(instruction->operands, "global_smem", &ptx::Operand::name) != 0;
         });
}

class RaceChecker final : public Checker {
 public:
  explicit RaceChecker(CaseRecords& records)
      : records_(&records),
        ordering_(&records.happens_before),
        cached_(records, global_cells_),
        conflicts_(records, cached_) {}

  void start_case() override { global_cells_.reset(); }
  void before_transfer(const Work& work) override {
    check_transfer(work.read, AccessKind::kRead);
    check_transfer(work.written, AccessKind::kWrite);
  }
  Interest start_launch(const Launch& launch) override;
  void start_block(const Block& block) override;
  void end_block(const Block& block) override;
  void before_access(const Step& step) override {
    for (const ResolvedAccess& access : step.accesses) check_access(step, access);
  }
  void before_async(const AsyncAccess& access) override {
    if (access.other.lanes != 0) check_pieces(access, access.other, access.kind_in_other());
    check_pieces(access, access.shared, access.kind_in_shared());
  }
  void commit_copies(const Warp& warp, Mask lanes) override;
  void await_copies(const Warp& warp, Mask lanes, int64_t newest_groups) override;

 private:
  struct DeferredRead {
    const Op* op;
    Time time;
    ResolvedAccess access;
  };
  struct Copy {
    uint32_t offset;
    ArrayId array;
    uint32_t group;
    uint8_t lane;
    uint8_t shift;
  };
  struct WarpCopies {
    std::vector<Copy> in_flight;
    Lanes<uint32_t> committed{};
  };
  struct ArrayState {
    Time last_write = 0;
    Time last_deferred_read = 0;
    uint32_t copies_in_flight = 0;
  };
  // Two stores to shared memory that race. That is harmless until someone reads the result, and code often sends
  // the items that it drops to one spare slot.
  struct StoreRace {
    Stamp earlier;
    LaneAccess later;  // its `access` is no longer valid
    Missing missing;
  };
  // Reads of an array that nothing has written since the last barrier conflict with nothing so far. They are put off
  // until a write comes, and mostly the next barrier comes first.
  struct BlockState {
    Time start_time = 0;
    Shadow shadow;
    std::vector<ArrayState> arrays;
    std::vector<DeferredRead> deferred;
    std::vector<WarpCopies> copies;
    std::map<uint64_t, StoreRace> store_races;  // by offset
  };
  // Where accesses are recorded, and the time before which they can conflict with nothing.
  struct History {
    Shadow* shadow;
    Time floor;
  };

  void check_access(const Step& step, const ResolvedAccess& access);
  void check_pieces(const AsyncAccess& async, const ResolvedAccess& side, AccessKind kind);
  // Fails if a launch that may overlap the current copy or fill has touched the area.
  void check_transfer(const Area& area, AccessKind kind) const;
  History history_of(const Warp& warp, const ResolvedAccess& access, Time time, AccessKind kind);
  bool defer(const Op& op, const Warp& warp, const ResolvedAccess& access, Time time);
  void replay_deferred(BlockState& state, const Warp& warp);
  LaneAccess begin_access(const Op& op, const Warp& warp, const ResolvedAccess& access, AccessKind kind,
                          Time time) const;
  void read(LaneAccess& current, const History& history);
  void write(LaneAccess& current, const History& history, Mask all_lanes);
  static Mask write_settled_words(const LaneAccess& current, const History& history);
  void note_read(Cell& cell, const LaneAccess& current, Time floor) const;
  void note_write(Cell& cell, const LaneAccess& current, Time floor);
  void judge_write(Stamp earlier, const LaneAccess& current);
  void resolve_store_races(LaneAccess current);
  void remember(Cell& cell, Stamp stamp, Time floor) const;
  void make_room(Cell& cell, Stamp stamp) const;

  CaseRecords* records_;
  HappensBefore* ordering_;
  CellPool global_cells_;
  CellPool shared_cells_;
  CachedSectors cached_;
  Conflicts conflicts_;
  std::optional<bool> is_triton_;  // of this launch, once that has mattered
  Time launch_start_ = 0;
  Time settled_time_ = 0;           // earlier work is ordered before this launch
  std::vector<BlockState> blocks_;  // by slot
};

Interest RaceChecker::start_launch(const Launch& /*launch*/) {
  shared_cells_.reset();
  is_triton_.reset();
  settled_time_ = launch_start_ = records_->timeline.current().start_time;
  for (const Work* other : records_->timeline.concurrent()) {
    if (other->kernel != nullptr) settled_time_ = std::min(settled_time_, other->start_time);
  }
  return Interest::kAccesses;
}

void RaceChecker::start_block(const Block& block) {
  if (blocks_.size() <= block.slot) blocks_.resize(block.slot + 1);
  BlockState& state = blocks_[block.slot];
  state.start_time = ordering_->barrier_time(block);
  state.arrays.assign(block.launch->kernel->shared_arrays.size(), {});
  state.deferred.clear();
  state.copies.clear();
  state.store_races.clear();
}

void RaceChecker::end_block(const Block& block) {
  for (size_t i = 0; i < blocks_[block.slot].copies.size(); ++i) await_copies(block.warps[i], kAllLanes, kAllCopies);
}

LaneAccess RaceChecker::begin_access(const Op& op, const Warp& warp, const ResolvedAccess& access, AccessKind kind,
                                     Time time) const {
  const uint32_t flags = op.access.order != Order::kWeak || op.access.is_hint_for_atomic ? Stamp::kStrong : 0;
  return {&op, &warp, &access, kind, {time, flags, 0, static_cast<uint32_t>(&op - warp.launch->kernel->ops.data())}};
}

RaceChecker::History RaceChecker::history_of(const Warp& warp, const ResolvedAccess& access, Time time,
                                             AccessKind kind) {
  if (access.space == Space::kGlobal) {
    const Allocation& allocation = *access.allocation;
    auto& shadow = allocation.state<Shadow>();
    shadow.prepare(global_cells_, allocation.region.address, allocation.region.bytes);
    return {&shadow, settled_time_};
  }
  BlockState& state = blocks_[access.block->slot];
  // A block's barriers do not order its accesses before those of the rest of its cluster.
  const Time floor = warp.launch->kernel->uses.other_blocks ? state.start_time : ordering_->barrier_time(*warp.block);
  state.shadow.prepare(shared_cells_, 0, warp.block->shared.size());
  if (kind != AccessKind::kRead) {
    ArrayState& array = state.arrays[access.array];
    array.last_write = std::max(array.last_write, time);
    if (std::exchange(array.last_deferred_read, 0) >= floor) replay_deferred(state, warp);
  }
  return {&state.shadow, floor};
}

bool RaceChecker::defer(const Op& op, const Warp& warp, const ResolvedAccess& access, Time time) {
  BlockState& state = blocks_[warp.block->slot];
  ArrayState& array = state.arrays[access.array];
  const Time floor = ordering_->barrier_time(*warp.block);
  if (array.last_write >= floor || array.copies_in_flight != 0 || warp.launch->kernel->uses.other_blocks) return false;
  if (!state.deferred.empty() && state.deferred.front().time < floor) state.deferred.clear();
  if (state.deferred.size() == kMostDeferredReads) return false;
  state.deferred.push_back({&op, time, access});
  array.last_deferred_read = std::max(array.last_deferred_read, time);
  return true;
}

// No write precedes these reads, so nothing is reported, and it does not matter that another warp made them.
void RaceChecker::replay_deferred(BlockState& state, const Warp& warp) {
  for (const DeferredRead& deferred : state.deferred) {
    LaneAccess current = begin_access(*deferred.op, warp, deferred.access, AccessKind::kRead, deferred.time);
    read(current, {&state.shadow, ordering_->barrier_time(*warp.block)});
  }
  state.deferred.clear();
}

void RaceChecker::check_access(const Step& step, const ResolvedAccess& access) {
  const Op& op = step.op;
  const Warp& warp = step.warp;
  if (access.space == Space::kLocal || (access.space == Space::kGlobal && access.allocation->use.is_read_only)) return;
  if (access.space == Space::kGlobal && warp.launch->kernel->reads_signals && is_load(op) &&
      goes_through_cache(op.access))
    cached_.note_load(access, ordering_->epoch_of(warp));
  const Mask lanes = access.lanes & lanes_that_use_value(op, warp);
  if (lanes != access.lanes) {
    ResolvedAccess fewer = access;
    fewer.lanes = lanes;
    if (lanes != 0) check_access(step, fewer);
    return;
  }
  const Time time = ordering_->epoch_of(warp);
  const AccessKind kind = op.access.kind;
  LaneAccess current = begin_access(op, warp, access, kind, time);
  if (access.space == Space::kShared) {
    if (!blocks_[access.block->slot].store_races.empty()) resolve_store_races(current);
    if (kind == AccessKind::kRead && defer(op, warp, access, time)) return;
  }
  const History history = history_of(warp, access, time, kind);
  if (kind == AccessKind::kRead) return read(current, history);
  write(current, history, step.lanes);
}

void RaceChecker::read(LaneAccess& current, const History& history) {
  const ResolvedAccess& access = *current.access;
  const unsigned shift = piece_shift(access.used);
  Mask lanes = access.lanes;
  if (access.footprint.shape == Footprint::Shape::kUniform) lanes = (lanes & -lanes) | std::bit_floor(lanes);
  for (unsigned first = 0; access.used >> first != 0; first += 1U << shift) {
    if ((access.used >> first & 1) == 0) continue;
    for_each_lane(lanes, [&](unsigned lane) {
      current.stamp.set_lane(lane);
      current.offset = access.offset(lane) + first;
      for (Cell& cell : history.shadow->cells(current.offset, shift)) note_read(cell, current, history.floor);
    });
  }
}

// A fast path of `write` for plain 4-byte stores. It stops at the first lane whose cell remembers an access that may
// conflict, and returns the lanes that are left.
Mask RaceChecker::write_settled_words(const LaneAccess& current, const History& history) {
  const ResolvedAccess& access = *current.access;
  if (current.op->in[1].wide) return access.lanes;
  const Lanes<uint32_t>& values = current.warp->words<uint32_t>(current.op->in[1]);
  const Stamp first = current.stamp;
  const Time floor = history.floor;
  for (Mask lanes = access.lanes; lanes != 0; lanes &= lanes - 1) {
    const unsigned lane = first_lane(lanes);
    const std::span<Cell> cells = history.shadow->cells(access.offset(lane), 2);
    if (cells.size() != 1 || !is_settled(cells[0], floor)) return lanes;
    if (std::memcmp(access.host(lane), &values[lane], 4) == 0) {
      cells[0].others[0] = {first.time(), 0, lane, first.op()};
      continue;
    }
    cells[0].write = {first.time(), Stamp::kChanges, lane, first.op()};
    cells[0].others = {};
  }
  return 0;
}

void RaceChecker::write(LaneAccess& current, const History& history, Mask all_lanes) {
  const Op& op = *current.op;
  const Warp& warp = *current.warp;
  const ResolvedAccess& access = *current.access;
  const auto changes = current.kind == AccessKind::kWrite ? comparer_for(op) : nullptr;
  const unsigned shift = std::countr_zero(op.access.bytes);
  const uint32_t flags = current.stamp.flags();
  const uint32_t changing_flags = flags | Stamp::kChanges | (op.role == Role::kAsyncWrite ? Stamp::kInFlight : 0);
  const bool is_plain_word =
      changes == changes_bytes<uint32_t> && op.access.bytes == 4 && changing_flags == Stamp::kChanges;
  for_each_lane(is_plain_word ? write_settled_words(current, history) : access.lanes, [&](unsigned lane) {
    current.stamp.set_lane(lane);
    current.offset = access.offset(lane);
    const std::span<Cell> cells = history.shadow->cells(current.offset, shift);
    const bool is_change = changes == nullptr || changes(current, previous_writer(current, cells[0], all_lanes));
    current.stamp.set_flags(is_change ? changing_flags : flags);
    for (Cell& cell : cells) note_write(cell, current, history.floor);
    if (!current.stamp.has(Stamp::kInFlight)) return;
    BlockState& state = blocks_[warp.block->slot];
    if (state.copies.size() <= warp.index) state.copies.resize(warp.index + 1);
    WarpCopies& copies = state.copies[warp.index];
    copies.in_flight.push_back({static_cast<uint32_t>(current.offset), access.array, copies.committed[lane],
                                static_cast<uint8_t>(lane), static_cast<uint8_t>(shift)});
    ++state.arrays[access.array].copies_in_flight;
  });
}

// An asynchronous access must follow the earlier ones as its thread's own would. What follows it in shared memory is
// left to check/in_flight.cc, so there it is not recorded.
void RaceChecker::check_pieces(const AsyncAccess& async, const ResolvedAccess& side, AccessKind kind) {
  const bool is_global = side.space == Space::kGlobal;
  if (is_global && side.allocation->use.is_read_only) return;
  LaneAccess current = begin_access(async.op, async.warp, side, kind, ordering_->epoch_of(async.warp));
  const History history = history_of(async.warp, side, current.stamp.time(), kind);
  current.stamp.set_lane(async.lane);
  for (const Piece& piece : async.pieces) {
    const bool changes = is_global ? async.changes(piece) : kind != AccessKind::kRead;
    current.stamp.set_flags((changes ? Stamp::kChanges : 0) | (kind == AccessKind::kUpdate ? Stamp::kStrong : 0));
    const uint64_t start = &side == &async.other ? piece.other : piece.shared;
    const unsigned bytes = is_global ? piece.bytes : kPieceBytes;
    for (current.offset = start; current.offset < start + bytes; current.offset += bytes & -bytes) {
      for (Cell& cell : history.shadow->cells(current.offset, std::countr_zero(bytes))) {
        if (!is_global && is_settled(cell, history.floor)) continue;
        const Cell before = cell;
        kind == AccessKind::kRead ? note_read(cell, current, history.floor) : note_write(cell, current, history.floor);
        if (!is_global) cell = changes ? Cell{} : before;
      }
    }
  }
}

inline void RaceChecker::note_read(Cell& cell, const LaneAccess& current, Time floor) const {
  if (is_open(cell.write, floor) && !cell.write.has(Stamp::kRepeated)) {
    if (!is_own(cell.write, current.stamp)) conflicts_.judge(cell.write, current);
    for (const Stamp other : cell.others) {
      if (other.has(Stamp::kChanges) && other.time() >= floor) conflicts_.judge(other, current);
    }
  }
  if (current.op->access.is_noncoherent && cell.write.time() >= launch_start_ && !current.stamp.has(Stamp::kStrong))
    conflicts_.report(cell.write, current, Missing::kCoherentLoad);
  remember(cell, current.stamp, floor);
}

void RaceChecker::judge_write(Stamp earlier, const LaneAccess& current) {
  const std::optional<Missing> missing = conflicts_.missing_between(earlier, current);
  if (!missing) return;
  const bool is_store_race = current.access->space == Space::kShared && current.kind == AccessKind::kWrite &&
                             current.op->access.bytes != 0 && *missing != Missing::kCopyWait &&
                             current.warp->launch->kernel->ops[earlier.op()].access.kind == AccessKind::kWrite;
  if (!is_store_race) return conflicts_.report(earlier, current, *missing);
  // In one of Triton's stores, threads meet only if they hold the same element. Their copies of a sum may differ in
  // the last bits, since each added in its own order, and any of them will do.
  if (earlier.op() == current.stamp.op()) {
    if (!is_triton_) is_triton_ = is_made_by_triton(*current.warp->launch->kernel->syntax);
    if (*is_triton_) return;
  }
  blocks_[current.access->block->slot].store_races.try_emplace(current.offset, StoreRace{earlier, current, *missing});
}

// A read of bytes that two stores raced for reports that race. A store that is ordered after them cancels it.
void RaceChecker::resolve_store_races(LaneAccess current) {
  const ResolvedAccess& access = *current.access;
  std::map<uint64_t, StoreRace>& store_races = blocks_[access.block->slot].store_races;
  for_each_lane(access.lanes, [&](unsigned lane) {
    current.stamp.set_lane(lane);
    const uint64_t start = access.offset(lane) + access.first_used();
    auto next = store_races.lower_bound(start >> kWidestShift << kWidestShift);
    while (next != store_races.end() && next->first < start + access.used_span()) {
      const auto entry = next++;
      StoreRace& race = entry->second;
      if (entry->first + race.later.op->access.bytes <= start) continue;
      race.later.access = &access;
      if (current.kind != AccessKind::kWrite) conflicts_.report(race.earlier, race.later, race.missing);
      if (current.kind != AccessKind::kWrite || !conflicts_.missing_between(race.earlier, current))
        store_races.erase(entry);
    }
  });
}

inline void RaceChecker::note_write(Cell& cell, const LaneAccess& current, Time floor) {
  const Stamp stamp = current.stamp;
  const bool has_other_writer = is_open(cell.write, floor) && !is_own(cell.write, stamp);
  if (!stamp.has(Stamp::kChanges)) {
    if (has_other_writer && !cell.write.has(Stamp::kRepeated) && conflicts_.missing_between(cell.write, current)) {
      cell.write.set_flags(cell.write.flags() | Stamp::kRepeated);
    }
    return remember(cell, stamp, floor);
  }
  if (has_other_writer) judge_write(cell.write, current);
  for (const Stamp other : cell.others) {
    if (other.time() >= floor && !is_own(other, stamp)) judge_write(other, current);
  }
  // An access that is ordered after a plain write is also ordered after all earlier accesses, so those can be
  // forgotten. That does not hold for an atomic write.
  if (!stamp.has(Stamp::kStrong)) {
    cell.others = {};
  } else if (cell.write.time() >= floor && !cell.write.has(Stamp::kRepeated) && !cell.write.has(Stamp::kInFlight)) {
    remember(cell, cell.write, floor);
  }
  cell.write = stamp;
}

inline void RaceChecker::remember(Cell& cell, Stamp stamp, Time floor) const {
  for (Stamp& other : cell.others) {
    if (other.time() < floor || (is_own(other, stamp) && other.flags() == stamp.flags())) {
      other = stamp;
      return;
    }
  }
  make_room(cell, stamp);
}

// Keeps the newest access, and the older one that is likeliest to be unordered with something that follows the newest.
void RaceChecker::make_room(Cell& cell, Stamp stamp) const {
  const ThreadId thread = ordering_->thread_at(stamp.time(), stamp.lane());
  const auto worth = [&](Stamp other) {
    const ThreadId earlier = ordering_->thread_at(other.time(), other.lane());
    int distance = earlier.lane != thread.lane ? 1 : 0;
    if (earlier.warp != thread.warp) distance = 2;
    if (earlier.block != thread.block) distance = 3;
    if (other.time() < launch_start_) distance = 4;
    return distance + (other.has(Stamp::kStrong) ? 0 : 5);
  };
  if (worth(cell.others[1]) >= worth(cell.others[0])) cell.others[0] = cell.others[1];
  cell.others[1] = stamp;
}

void RaceChecker::commit_copies(const Warp& warp, Mask lanes) {
  std::vector<WarpCopies>& copies = blocks_[warp.block->slot].copies;
  if (warp.index < copies.size()) for_each_lane(lanes, [&](unsigned lane) { ++copies[warp.index].committed[lane]; });
}

void RaceChecker::await_copies(const Warp& warp, Mask lanes, int64_t newest_groups) {
  BlockState& state = blocks_[warp.block->slot];
  if (warp.index >= state.copies.size()) return;
  WarpCopies& copies = state.copies[warp.index];
  std::erase_if(copies.in_flight, [&](const Copy& copy) {
    if (!has_lane(lanes, copy.lane) || copy.group + newest_groups >= copies.committed[copy.lane]) return false;
    const Time time = ordering_->epoch_of(warp);
    for (Cell& cell : state.shadow.cells(copy.offset, copy.shift)) {
      if (!cell.write.has(Stamp::kInFlight)) continue;
      cell.write = {time, cell.write.flags() ^ Stamp::kInFlight, cell.write.lane(), cell.write.op()};
    }
    ArrayState& array = state.arrays[copy.array];
    array.last_write = std::max(array.last_write, time);
    --array.copies_in_flight;
    return true;
  });
}

void RaceChecker::check_transfer(const Area& area, AccessKind kind) const {
  Timeline& timeline = records_->timeline;
  const Allocation* allocation = area.width != 0 ? records_->memory->nearest(area.address) : nullptr;
  if (allocation == nullptr || !allocation->state<Shadow>().is_in_use(global_cells_)) return;
  if (std::ranges::none_of(timeline.concurrent(), &Work::kernel)) return;
  const auto check = [&](Stamp stamp, uint64_t address) {
    if (stamp.time() == 0 || (kind == AccessKind::kRead && !stamp.has(Stamp::kChanges))) return;
    if (timeline.precedes_current(timeline.work_at(stamp.time()))) return;
    const Conflicts::Accessor other = conflicts_.accessor_of(stamp);
    throw Failure(records_->stream_conflict(verb_of(kind), address, *other.work,
                                            fmt::format("{} in {}", other.thread, other.work->name),
                                            verb_of(stamp, *other.op), other.location));
  };
  const Cell* last = nullptr;
  for (uint64_t row = 0; row < area.height; ++row) {
    const uint64_t start = area.address + row * area.pitch;
    for (uint64_t address = start; address < start + area.width; ++address) {
      const Cell* cell = allocation->state<Shadow>().find(address - allocation->region.address);
      if (std::exchange(last, cell) == cell || cell == nullptr) continue;
      for (const Stamp stamp : {cell->write, cell->others[0], cell->others[1]}) check(stamp, address);
    }
  }
}

}  // namespace

std::unique_ptr<Checker> make_races_checker(CaseRecords& records) { return std::make_unique<RaceChecker>(records); }

}  // namespace warpcheck::sim
