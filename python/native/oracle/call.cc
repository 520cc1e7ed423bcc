// The calls that concern no array: the setting, and what is read from a kernel.
#include "python/native/oracle/call.h"

#include <algorithm>
#include <bit>
#include <string>
#include <string_view>

#include "python/native/oracle/array.h"
#include "worker/compile/kernel_traits.h"

namespace warpcheck::oracle {
namespace {

thread_local std::string last_failure;

}  // namespace

int64_t note_failure(const std::exception& error) {
  last_failure = error.what();
  return -1;
}

WARPCHECK_EXPORT const char* wc_failure() { return last_failure.c_str(); }

WARPCHECK_EXPORT void wc_release(const Handle* array) { delete array; }

// Words: the kernel's traits, whether the precision is f64, whether factors may be cut to tf32, and the traits of the
// types that the reference has.
WARPCHECK_EXPORT int64_t wc_set(const int64_t* first) {
  setting = {.is_double = first[1] != 0,
             .cuts_to_tf32 = first[2] != 0,
             .kernel = static_cast<KernelTraits>(first[0]),
             .declared_types = static_cast<KernelTraits>(first[3]) & kRoundsToAny};
  return serve(first, []<class A>(Words& /*words*/) {
    allowances.set<typename A::Precision>(setting.kernel & ~narrowing_below(setting.declared_types, setting.kernel));
    return int64_t{0};
  });
}

// Whether a kernel's narrowing below the reference's types changes their allowance. Words: its traits, and theirs.
WARPCHECK_EXPORT int64_t wc_narrowing_matters(const int64_t* first) {
  const auto kernel = static_cast<KernelTraits>(first[0]);
  const auto declared = static_cast<KernelTraits>(first[1]);
  const KernelTraits withheld = narrowing_below(declared, kernel);
  const KernelTraits coarsest = std::bit_floor(declared & ~kRoundsToF32);
  return withheld != 0 && coarsest != 0 && (kernel & ~withheld & coarsest) == 0 ? 1 : 0;
}

// Words: the address and the length of some PTX.
WARPCHECK_EXPORT int64_t wc_traits_of_ptx(const int64_t* first) try {
  return read_kernel_code({reinterpret_cast<const char*>(first[0]), static_cast<size_t>(first[1])}).traits;
} catch (const std::exception& error) {
  return note_failure(error);
}

// Words: an element type.
WARPCHECK_EXPORT int64_t wc_rounding_trait(const int64_t* first) {
  return serve(first, []<class A>(Words& words) {
    return with_type(words.type(), []<class T>() -> int64_t { return kRoundsTo<T>; });
  });
}

WARPCHECK_EXPORT int64_t wc_unseen_code(const int64_t* /*first*/) { return kUnseenCode; }
WARPCHECK_EXPORT int64_t wc_rounds_to_tf32(const int64_t* /*first*/) { return kRoundsToTf32; }

// The number of the element type that c10::ScalarType has this name for, or -1.
WARPCHECK_EXPORT int wc_element_type(const char* name) {
  const auto* const found = std::ranges::find(kElementTypes, std::string_view(name), &ElementInfo::torch);
  return found == kElementTypes.end() ? -1 : static_cast<int>(found->type);
}

}  // namespace warpcheck::oracle
