// How much of each dim's range a search has judged, as against what it has merely run.
#pragma once

#include <optional>
#include <set>
#include <vector>

#include "core/case/result.h"
#include "worker/engine/run/outcome.h"

namespace warpcheck {

class Reach {
 public:
  explicit Reach(const Job& job) : job_(job), dims_(job.dims.size()), highest_tried_(job.dims.size(), INT64_MIN) {}

  void add(const Trial& trial);

  // The extremes of the cases that could have shown a wrong value. Empty if there were none.
  std::vector<Named<Span>> judged() const;

  // The greatest value of a dim in any case that was judged, refused or left unjudged.
  int64_t highest_tried(size_t dim) const { return highest_tried_[dim]; }

  // The most elements that a judged case had.
  int64_t most_elements() const { return most_elements_; }

  // A dim of which many values were tried beyond the judged ones, and every one was refused or left unjudged.
  struct Shortfall {
    std::string name;
    Span judged;
    Span tried;
    bool is_refused = false;  // in most of those cases

    double share_judged() const;
  };

  std::vector<Shortfall> shortfalls() const;

 private:
  struct DimReach {
    std::optional<Span> judged;
    std::multiset<std::pair<int64_t, bool>> missed;  // values outside `judged`, with whether the case was refused
  };

  void widen(size_t dim, int64_t value);

  const Job& job_;
  std::vector<DimReach> dims_;
  std::vector<int64_t> highest_tried_;
  int64_t most_elements_ = 0;
};

}  // namespace warpcheck
