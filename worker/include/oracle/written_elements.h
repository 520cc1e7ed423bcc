// Which elements of an output `body` has written, at one bit each, and the rules for those that it has not.
#pragma once

#include <cstdint>

#include "oracle/judge.h"
#include "oracle/zeroed_array.h"

namespace warpcheck::oracle {

class WrittenElements {
 public:
  using ExpectUnchanged = void (Judge::*)(int tensor, Place place);

  [[gnu::noinline]] void open(Judge& judge, int tensor) {
    judge_ = &judge;
    tensor_ = tensor;
    unwritten_ = judge.elements(tensor);
    if (unwritten_ <= blank_positions_) {
      words_.reserve((unwritten_ + 63) / 64);
    } else {
      words_.assign_zeros((unwritten_ + 63) / 64);
    }
    blank_positions_ = 0;
    foreign_reads_ = 0;
  }

  Judge& judge() const { return *judge_; }
  int tensor() const { return tensor_; }
  bool has(int64_t position) const { return (words_[position >> 6] >> (position & 63) & 1) != 0; }

  void add(int64_t position) {
    words_[position >> 6] |= uint64_t{1} << (position & 63);
    --unwritten_;
  }

  // For `y(i)` where another iteration wrote that element. This counts as a read, unless an assignment to it follows.
  void name_foreign(int64_t position, int line) {
    if (foreign_reads_++ != 0) return;
    foreign_position_ = position;
    foreign_line_ = line;
  }

  void assign_foreign() { --foreign_reads_; }

  void end_iteration() const {
    if (foreign_reads_ != 0) throw_foreign_read();
  }

  // If any iteration was `doubted`, the kernel may rightly have written elements that `body` did not.
  [[gnu::noinline]] void close(bool doubted, ExpectUnchanged expect_unchanged) {
    if (judge_->whole().parts > 1) {
      if (judge_->info(tensor_).needs_body) add_to_balance();
    } else if (unwritten_ != 0 && judge_->info(tensor_).needs_body && judge_->whole().sample == nullptr) {
      if (doubted) {
        if (!judge_->ignores(tensor_)) judge_->verdict().unjudged += unwritten_;
      } else {
        for (int64_t position = 0, left = unwritten_; left > 0; ++position) {
          if (has(position)) continue;
          judge_unwritten(judge_->place_at(tensor_, position), expect_unchanged);
          --left;
        }
      }
    }
    words_.release_if_large();
  }

 private:
  // Parts run in separate processes, so none of them sees whether every element was written once. Each adds a hash of
  // the positions that it wrote, and subtracts a hash of its equal share of all positions; the total is 0 if they were.
  // The hash takes 32 bits at a time, since a product keeps little of a factor's high bits. It also clears the bits.
  void add_to_balance() {
    const CaseData& data = judge_->whole();
    const int64_t count = judge_->elements(tensor_);
    const int64_t halves = (count + 31) / 32;
    const int64_t share_start = halves * data.part / data.parts;
    const int64_t share_end = halves * (data.part + 1) / data.parts;
    int64_t unseen = count - unwritten_;
    uint64_t balance = 0;
    const auto add_half = [&](int64_t half) {
      const uint64_t written = words_[half >> 1] >> half % 2 * 32 & UINT32_MAX;
      const bool is_owed = half >= share_start && half < share_end;
      const uint64_t owed = is_owed ? (uint64_t{1} << lesser<int64_t>(count - 32 * half, 32)) - 1 : 0;
      const uint64_t place = static_cast<uint64_t>(32 * half + tensor_ + 1) * 0x9e3779b97f4a7c15;
      balance += (written - owed) * ((place ^ place >> 29) * 0xbf58476d1ce4e5b9 | 1);
      unseen -= __builtin_popcountll(written);
      words_[half >> 1] ^= written << half % 2 * 32;
    };
    for (int64_t half = share_start; half < share_end; ++half) add_half(half);
    // What a part wrote is mostly its share, so the search for the rest goes outward from there.
    for (int64_t low = share_start, high = share_end; unseen != 0 && high - low < halves;) {
      if (low > 0) add_half(--low);
      if (high < halves) add_half(high++);
    }
    judge_->verdict().coverage_balance += balance;
    blank_positions_ = count;
  }

  void judge_unwritten(Place place, ExpectUnchanged expect_unchanged) {
    const TensorInfo& info = judge_->info(tensor_);
    if (info.starts_as_poison) {
      Message message;
      judge_->name_element(tensor_, place.position, message.add("the reference gives no value for "));
      throw ReferenceError{info.line, message.add(": write it in `body`, read it in `check`, or set `partial = true`")};
    }
    (judge_->*expect_unchanged)(tensor_, place);
  }

  [[noreturn, gnu::cold, gnu::noinline]] void throw_foreign_read() const {
    Message message;
    judge_->name_element(tensor_, foreign_position_, message.add("`body` reads "));
    throw ReferenceError{foreign_line_, message.add(", which another iteration of `each` wrote: iterations must be "
                                                    "independent, so read old(%s), or loop inside `body`",
                                                    judge_->info(tensor_).name)};
  }

  Judge* judge_ = nullptr;
  int tensor_ = 0;
  ZeroedArray<uint64_t> words_;
  int64_t blank_positions_ = 0;
  int64_t unwritten_ = 0;
  int64_t foreign_reads_ = 0;
  int64_t foreign_position_ = 0;
  int foreign_line_ = 0;
};

}  // namespace warpcheck::oracle
