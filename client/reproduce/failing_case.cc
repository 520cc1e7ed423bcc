#include "client/reproduce/failing_case.h"

#include <algorithm>

#include "core/base/files.h"
#include "core/case/legality.h"
#include "core/case/values.h"
#include "core/case/witness.h"

namespace warpcheck {

FailingCase::FailingCase(Job found_in, Finding found, FileReader reader)
    : job(std::move(found_in)), finding(std::move(found)), read(std::move(reader)) {
  const std::vector<Variant> variants = variants_of(job);
  test_case = case_of(job, variants, finding.witness);
  variant = variants[test_case.variant];
  layout = lay_out(job, variant, test_case);
}

std::vector<Bits> FailingCase::elements(int tensor, const std::string& images) const {
  const TensorLayout& placed = layout.tensors[tensor];
  const auto* origin = reinterpret_cast<const std::byte*>(images.data()) + placed.at;
  return elements_of(placed.type, read_values(placed.type, placed.shape, origin));
}

bool FailingCase::must_be_refused() const { return duty_to_refuse(job, variant, test_case.dims) != nullptr; }

bool FailingCase::lacks_expected_values() const {
  for (size_t i = 0; i < job.tensors.size(); ++i) {
    if (job.tensors[i].expected_of && test_case.tensors[i].fill.pattern != Pattern::kExplicit) return true;
  }
  return false;
}

void FailingCase::check_can_be_reproduced() const {
  const auto is_view = [](const Tensor& tensor) { return tensor.within.has_value(); };
  if (test_case.is_sampled && std::ranges::any_of(job.tensors, is_view))
    throw JobError("the witness needs huge views, which a reproducer cannot give it; --format witness works");
}

std::string FailingCase::short_name(const std::filesystem::path& file) const {
  return file.lexically_proximate(job.path.parent_path());
}

}  // namespace warpcheck
