// What `body` runs on in the screen: each thread takes some tuples of `each`, and writes what it expects to memory.
#pragma once

#include <cstdint>

#include "oracle/each.h"
#include "oracle/output_access.h"
#include "oracle/screen_thread.cuh"

namespace warpcheck::oracle {

// Each tuple that touches an element sets the bits of its own claim in the element's, and so need not wait for an
// answer. A claim has the tuple's number in its low half and the complement in its high half, so two claims overlap
// there.
struct Claim {
  uint64_t bits;

  __device__ static Claim by(uint32_t tuple, bool is_written) {
    return {uint64_t{~tuple << 1} << 32 | tuple << 1 | uint32_t{is_written}};
  }
  __device__ bool is_written() const { return (bits & 1) != 0; }
  __device__ bool is_contested() const { return (bits >> 32 & bits) != 0; }
  __device__ uint32_t tuple() const { return static_cast<uint32_t>(bits) >> 1; }
};

// Where an output's element has its entries in a ScreenOutput. If each tuple seems to have a row of the output, the
// entries are transposed, so that neighbouring threads write neighbouring ones.
class EntryOrder {
 public:
  EntryOrder() = default;

  __device__ EntryOrder(const CaseView& view, int tensor, int64_t tuples) : rows_(tuples) {
    int64_t leading = 1;
    for (int axis = 0; axis < view.info(tensor).rank && leading < tuples; ++axis)
      leading *= view.data(tensor).shape[axis];
    if (leading == tuples) row_length_ = view.elements(tensor) / tuples;
  }

  __device__ uint32_t entry_of(uint32_t position) const { return transposed(position, row_length_, rows_); }
  __device__ uint32_t position_of(uint32_t entry) const { return transposed(entry, rows_, row_length_); }

 private:
  __device__ uint32_t transposed(uint32_t at, uint32_t columns, uint32_t rows) const {
    return row_length_ <= 1 ? at : at % columns * rows + at / columns;
  }

  uint32_t rows_ = 1;
  uint32_t row_length_ = 1;
};

// So that the GPU moves it in wide loads and stores.
template <class T>
struct alignas(16) Stored {
  T value;
};

template <class A, class T>
using StoredExpectation = Stored<decltype(for_judge(ExpectedValue<A, T>()))>;

// The Output of an OutputAccess. The element that was named last stays in registers, as in `y(i) += x(i, j)`.
template <class A, class T>
class ScreenedOutput {
 public:
  using Value = ExpectedValue<A, T>;
  static_assert(sizeof(StoredExpectation<A, T>) <= expected_bytes(sizeof(T)) && sizeof(Stored<Value>) <= kValueBytes);

  __device__ void open(const CaseView& view, int tensor) {
    order_ = EntryOrder(view, tensor, block_case->tuples);
    const ScreenOutput& output = block_case->outputs[tensor];
    expected_ = reinterpret_cast<StoredExpectation<A, T>*>(output.expected);
    values_ = reinterpret_cast<Stored<Value>*>(output.values);
    claims_ = output.claims;
  }

  __device__ __forceinline__ Written read(Place place, int /*line*/, Value& value) {
    move_to(place.position);
    if (!is_written_) return Written::kNot;
    value = value_;
    return Written::kByThisIteration;
  }

  __device__ void overwrite_foreign() {}

  __device__ __forceinline__ void write(Place place, const Value& value) {
    move_to(place.position);
    value_ = value;
    is_written_ = true;
  }

  __device__ __forceinline__ void flush() {
    if (position_ != kNone) {
      if (is_written_) expected_[entry_] = {for_judge(value_)};
      if (is_written_ && values_ != nullptr) values_[entry_] = {value_};
      atomicOr(reinterpret_cast<unsigned long long*>(claims_ + entry_),
               Claim::by(tuple_of[threadIdx.x], is_written_).bits);
    }
    position_ = kNone;
  }

 private:
  static constexpr uint32_t kNone = UINT32_MAX;

  __device__ __forceinline__ void move_to(uint32_t position) {
    if (position == position_) return;
    flush();
    position_ = position;
    entry_ = order_.entry_of(position);
    is_written_ = values_ != nullptr && claims_[entry_] == Claim::by(tuple_of[threadIdx.x], true).bits;
    if (is_written_) value_ = values_[entry_].value;
  }

  StoredExpectation<A, T>* expected_;
  Stored<Value>* values_;
  uint64_t* claims_;
  EntryOrder order_;
  uint32_t position_ = kNone;
  uint32_t entry_ = 0;
  bool is_written_ = false;
  Value value_;
};

template <class A, class T>
using ScreenAccess = OutputAccess<A, T, ScreenedOutput<A, T>>;

template <size_t Rank>
class ScreenEach : Each<Rank> {
 public:
  template <class... Extents>
  __device__ explicit ScreenEach(Extents... extents) : Each<Rank>(extents...) {}

  template <class Body, class... Outputs>
  __device__ __forceinline__ void run_all(const CaseData& /*data*/, const Body& body, Outputs&... outputs) const {
    const int64_t tuples = block_case->tuples;
    if (this->size() != tuples) refer_to_host();
    ThreadHeap<false>::own().open();
    ThreadHeap<true>::own().open();
    for (int64_t tuple = blockIdx.x * kScreenThreads + threadIdx.x; tuple < tuples;
         tuple += gridDim.x * kScreenThreads) {
      int64_t index[Rank + 1] = {};
      this->seek(tuple, index);
      tuple_of[threadIdx.x] = static_cast<uint32_t>(tuple);
      ThreadHeap<false>::own().start_iteration();
      ThreadHeap<true>::own().start_iteration();
      in_doubt = false;
      this->call(body, index, std::make_index_sequence<Rank>());
      (outputs.flush(), ...);
      if (!in_doubt) continue;
      block_case->doubts[tuple] = 1;
      atomicOr(&block_case->has_doubt, 1);
    }
  }
};

}  // namespace warpcheck::oracle
