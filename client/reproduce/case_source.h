// A witness as the constant `kCase`, in the terms of client/reproduce/runtime/case.h.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "client/reproduce/other_calls.h"

namespace warpcheck {

// Indexed like the job's tensors.
struct TensorLists {
  std::vector<std::vector<std::string>> values;    // every element, for the inputs that have no recipe
  std::vector<std::vector<std::string>> accepted;  // may be empty
};

// Whether an input is too large to have been stored as values.
bool uses_recipe(const FailingCase& failure, int tensor);
bool uses_recipes(const FailingCase& failure);

// The inputs as they are stored, before `prepare`.
TensorLists stored_lists(const FailingCase& failure);

// `settings` are more members of the Case, each as ".runs = 2".
std::string case_source(const FailingCase& failure, const TensorLists& lists, bool for_reference,
                        const std::vector<std::string>& settings = {}, std::span<const OtherCall> others = {});

}  // namespace warpcheck
