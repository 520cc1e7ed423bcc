// Makes arrays from tensors and constants, and gives their values and bounds back as tensors.
#include <cmath>
#include <cstring>
#include <limits>
#include <memory>
#include <vector>

#include "oracle/case_view.h"
#include "python/native/oracle/array.h"
#include "python/native/oracle/tensor_rules.h"

namespace warpcheck::oracle {
namespace {

template <class A, class T>
class Elements final : public Array<A> {
 public:
  Elements(ElementType type, const std::byte* first, int64_t count, Role role)
      : Array<A>(count), bytes_(first, first + count * sizeof(T)), type_(type), role_(role) {}

  // Looks at the elements of the tensor, without the gaps between them.
  bool scan(const Layout& layout) {
    Magnitudes magnitudes;
    if constexpr (!kIsInteger<T>) {
      layout.for_each_run([&](int64_t address, int64_t count, int64_t stride) {
        add_magnitudes<T>(at(address), count, stride * int64_t{sizeof(T)}, magnitudes);
      });
    }
    largest_ = magnitudes.largest;
    return magnitudes.all_finite;
  }

  void read(std::span<const int64_t> addresses, Real<A>* out) const override {
    for (const int64_t address : addresses)
      *out++ = TensorRules<A>::template from_element<T>(at(address), role_, largest_);
  }

  on_gpu::Buffer<Real<A>> read_on_gpu(const on_gpu::Indices& addresses) const override {
    if (on_gpu_.size() == 0) on_gpu_ = on_gpu::Buffer<std::byte>(bytes_);
    on_gpu::Buffer<Real<A>> out(addresses.size());
    on_gpu::launch(on_gpu::Load<A>{type_, role_, largest_, on_gpu_.data(), addresses.data(), out.data()}, out.size());
    return out;
  }

 private:
  const std::byte* at(int64_t address) const { return bytes_.data() + address * sizeof(T); }

  std::vector<std::byte> bytes_;
  mutable on_gpu::Buffer<std::byte> on_gpu_;
  ElementType type_;
  Role role_;
  double largest_ = 0;
};

}  // namespace

// Copies the memory of a tensor. Words: its type, a Role, the memory's address and its size in elements, a shape, a
// layout, and the address of a bool that is cleared if an input is not finite.
WARPCHECK_EXPORT int64_t wc_elements(const int64_t* first) {
  return serve(first, []<class A>(Words& words) {
    const ElementType type = words.type();
    return with_type(type, [&]<class T>() {
      const auto role = static_cast<Role>(words.integer());
      const auto* const memory = words.pointer<const std::byte>();
      const auto array = std::make_shared<Elements<A, T>>(type, memory, words.integer(), role);
      const Layout layout(words, words.shape(), array->size);
      if (role == Role::kInput && !array->scan(layout)) *words.pointer<bool>() = false;
      return handle_of(array);
    });
  });
}

// An array of one element. Words: a double, whether it stands for an integer, and an error that it has already.
WARPCHECK_EXPORT int64_t wc_constant(const int64_t* first) {
  return serve(first, []<class A>(Words& words) {
    const double value = words.floating();
    const bool is_integer = words.integer() != 0 && std::abs(value) < 0x1p63;
    const double error = words.floating();
    const Real<A> number = is_integer ? TensorRules<A>::from_integer(static_cast<int64_t>(value)) : Real<A>(value);
    return handle_of_stored<A>(std::vector(1, error == 0 ? number : Real<A>({value, number.bound() + error}, 0)));
  });
}

// Writes each element's value and error as doubles. Words: a view, a Use, and the addresses for the two.
WARPCHECK_EXPORT int64_t wc_estimates(const int64_t* first) {
  return serve(first, []<class A>(Words& words) {
    const Strided<A> view(words);
    const auto use = static_cast<Use>(words.integer());
    auto* const values = words.pointer<double>();
    auto* const errors = words.pointer<double>();
    view.for_each_estimate(use, [&](int64_t position, Estimate<A> known) {
      const auto value = static_cast<double>(known.value);
      values[position] = value;
      errors[position] =
          known.vacuous() ? INFINITY : known.error + (std::isfinite(known.value) ? std::abs(known.value - value) : 0);
    });
    return int64_t{0};
  });
}

// Writes each element that can be only one integer into a tensor, and returns how many others there are. Words: a view,
// the tensor's type, the address of its memory and the size of that in elements, a shape, and a layout.
WARPCHECK_EXPORT int64_t wc_store_integers(const int64_t* first) {
  return serve(first, []<class A>(Words& words) {
    const Strided<A> view(words);
    const int size = size_of(words.type());
    auto* const memory = words.pointer<std::byte>();
    const int64_t limit = words.integer();
    const Layout layout(words, words.shape(), limit);
    if (layout.size() != view.size()) throw std::logic_error("a result has another size than its tensor");
    int64_t uncertain = 0;
    Block<int64_t> addresses;
    view.read_all([&](std::span<const int64_t> positions, const Real<A>* block) {
      layout.locate(positions, addresses.data());
      for (size_t i = 0; i < positions.size(); ++i) {
        const Estimate<A> x = TensorRules<A>::forgiven(block[i]).for_decision();
        if (std::abs(x.value) < 0x1p64 && std::ceil(x.low()) == std::floor(x.high())) {
          const auto integer = static_cast<i128>(std::ceil(x.low()));
          std::memcpy(memory + addresses[i] * size, &integer, size);
        } else {
          ++uncertain;
        }
      }
    });
    return uncertain;
  });
}

}  // namespace warpcheck::oracle
