// Everything that it takes to run a job's cases on one back end.
#pragma once

#include <memory>
#include <stop_token>

#include "core/base/parallel.h"
#include "worker/backends/backend.h"
#include "worker/backends/reference_model.h"

namespace warpcheck {

// `wanted` is 0 for every core.
inline int threads_to_use(int wanted) {
  constexpr int kMostThreads = 256;
  return std::min(wanted > 0 ? wanted : usable_cores(), kMostThreads);
}

struct Testbed {
  std::shared_ptr<const Subject> subject;
  std::shared_ptr<const ReferenceModel> reference;
  std::shared_ptr<const Backend> backend;
  int threads = 1;
  std::stop_token stop;

  const Job& job() const { return subject->info().job; }
  std::span<const Variant> variants() const { return subject->info().variants; }
  const Variant& variant(const Case& test_case) const { return variants()[test_case.variant]; }
  const BackendTraits& traits() const { return backend->traits(); }

  // Whether it can run sampled cases.
  bool can_sample() const { return traits().most_sampled_bytes > 0; }
};

}  // namespace warpcheck
