// Gathers, scatters, and writes through a view.
#include <algorithm>
#include <memory>
#include <stdexcept>
#include <vector>

#include "python/native/oracle/array.h"
#include "python/native/oracle/combine.h"

namespace warpcheck::oracle {
namespace {

// Elements of some views, which are numbered through all of them in turn.
template <class A>
class Taken final : public Array<A> {
 public:
  Taken(Words& words, int64_t count) : Array<A>(count) {
    const auto* const numbers = words.pointer<const int64_t>();
    numbers_.assign(numbers, numbers + count);
    for (int64_t left = words.integer(); left > 0; --left) {
      const Strided<A>& source = sources_.emplace_back(words);
      starts_.push_back(starts_.back() + source.size());
      this->cost = std::max(this->cost, source.cost() + 1);
    }
    if (std::ranges::any_of(numbers_, [&](int64_t number) { return number < 0 || number >= starts_.back(); }))
      throw std::out_of_range("an element is taken from outside its array");
  }

  void read(std::span<const int64_t> addresses, Real<A>* out) const override {
    Block<int64_t> positions;
    for (size_t done = 0; done < addresses.size();) {
      const auto end = std::ranges::upper_bound(starts_, numbers_[addresses[done]]);
      size_t run = 0;
      for (; done + run < addresses.size(); ++run) {
        const int64_t number = numbers_[addresses[done + run]];
        if (number < end[-1] || number >= *end) break;
        positions[run] = number - end[-1];
      }
      sources_[end - starts_.begin() - 1].read({positions.data(), run}, out + done);
      done += run;
    }
  }

  // Each source is read for all of the addresses, so the host is quicker if there are many.
  on_gpu::Buffer<Real<A>> read_on_gpu(const on_gpu::Indices& addresses) const override {
    constexpr size_t kMostSources = 32;
    if (sources_.size() > kMostSources) return Array<A>::read_on_gpu(addresses);
    if (numbers_on_gpu_.size() == 0) numbers_on_gpu_ = on_gpu::Indices(numbers_);
    const on_gpu::Indices positions(addresses.size());
    on_gpu::Buffer<Real<A>> out(addresses.size());
    for (size_t i = 0; i < sources_.size(); ++i) {
      if (sources_[i].size() == 0) continue;
      on_gpu::Take<A> step{numbers_on_gpu_.data(), addresses.data(), starts_[i], starts_[i + 1], positions.data()};
      on_gpu::launch(step, out.size());
      const on_gpu::Buffer<Real<A>> read = sources_[i].read_on_gpu(positions);
      step.positions = nullptr;
      step.read = read.data();
      step.out = out.data();
      on_gpu::launch(step, out.size());
    }
    return out;
  }

 private:
  std::vector<int64_t> numbers_;
  mutable on_gpu::Indices numbers_on_gpu_;
  std::vector<Strided<A>> sources_;
  std::vector<int64_t> starts_ = {0};
};

// An array with some elements changed. Only the blocks that have those are stored.
template <class A>
class Patched final : public Array<A> {
 public:
  explicit Patched(const Handle& base)
      : Array<A>(base->size),
        base_(std::dynamic_pointer_cast<Array<A>>(base)),
        blocks_((base->size + kBlock - 1) / kBlock) {
    if (!base_) throw std::logic_error("an array has another precision");
    if (base_->cost > 0) base_ = stored_if_worthwhile(base_);
    this->cost = base_->cost + 1;
  }

  Real<A>& at(int64_t address) {
    std::unique_ptr<Block<Real<A>>>& block = blocks_[address / kBlock];
    if (!block) {
      block = std::make_unique<Block<Real<A>>>();
      const int64_t first = address / kBlock * kBlock;
      Block<int64_t> addresses;
      std::iota(addresses.begin(), addresses.end(), first);
      base_->read({addresses.data(), static_cast<size_t>(std::min<int64_t>(kBlock, this->size - first))},
                  block->data());
    }
    return (*block)[address % kBlock];
  }

  void read(std::span<const int64_t> addresses, Real<A>* out) const override {
    for (size_t done = 0; done < addresses.size();) {
      size_t run = 0;
      while (done + run < addresses.size() && !blocks_[addresses[done + run] / kBlock]) ++run;
      if (run > 0) {
        base_->read(addresses.subspan(done, run), out + done);
        done += run;
      } else {
        out[done] = (*blocks_[addresses[done] / kBlock])[addresses[done] % kBlock];
        ++done;
      }
    }
  }

 private:
  std::shared_ptr<Array<A>> base_;
  std::vector<std::unique_ptr<Block<Real<A>>>> blocks_;
};

// Makes the array of `handle` one that may be changed without changing any other.
template <class A>
Patched<A>& patchable(Handle& handle) {
  if (handle.use_count() > 1 || dynamic_cast<Patched<A>*>(handle.get()) == nullptr)
    handle = std::make_shared<Patched<A>>(handle);
  return static_cast<Patched<A>&>(*handle);
}

}  // namespace

// Words: how many elements to take, the address of their numbers, how many views there are, and those.
WARPCHECK_EXPORT int64_t wc_take(const int64_t* first) {
  return serve(first, []<class A>(Words& words) {
    return handle_of(stored_if_worthwhile<A>(std::make_shared<Taken<A>>(words, words.integer())));
  });
}

// Another handle to the same elements, which does not see what is later written through this one. Words: a handle.
WARPCHECK_EXPORT int64_t wc_share(const int64_t* first) {
  return serve(first, []<class A>(Words& words) { return handle_of(*words.pointer<Handle>()); });
}

// Words: the view to read, and the shape, the handle and the layout to write.
WARPCHECK_EXPORT int64_t wc_assign(const int64_t* first) {
  return serve(first, []<class A>(Words& words) {
    const Strided<A> source(words);
    const std::span<const int64_t> shape = words.shape();
    Patched<A>& target = patchable<A>(*words.pointer<Handle>());
    const Layout layout(words, shape, target.size);
    if (layout.size() != source.size()) throw std::logic_error("a result has another size than its tensor");
    Block<int64_t> addresses;
    source.read_all([&](std::span<const int64_t> positions, const Real<A>* block) {
      layout.locate(positions, addresses.data());
      for (size_t i = 0; i < positions.size(); ++i) target.at(addresses[i]) = block[i];
    });
    return int64_t{0};
  });
}

// Combines each element of a view with one of an array. Words: the view, the address of a target for each of its
// elements, the handle to write, a Combine, and whether the array's own elements take part.
WARPCHECK_EXPORT int64_t wc_scatter(const int64_t* first) {
  return serve(first, []<class A>(Words& words) {
    const Strided<A> source(words);
    const auto* const addresses = words.pointer<const int64_t>();
    Patched<A>& target = patchable<A>(*words.pointer<Handle>());
    const auto how = static_cast<Combine>(words.integer());
    std::vector<bool> takes_part(target.size, words.integer() != 0);
    source.for_each([&](int64_t position, Real<A>& x) {
      const int64_t address = addresses[position];
      if (address < 0 || address >= target.size) throw std::out_of_range("an element is put outside its array");
      Real<A>& total = target.at(address);
      if (takes_part[address]) {
        TensorRules<A>::settle(total);
        combine(how, total, x);
      } else {
        total = x;
        takes_part[address] = true;
      }
    });
    return int64_t{0};
  });
}

}  // namespace warpcheck::oracle
