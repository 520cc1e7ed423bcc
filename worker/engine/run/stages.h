// The stages that a batch goes through: fill, prepare, run, judge, and look for stray writes. The first two functions
// leave no case of the batch open.
#pragma once

#include "core/case/damage.h"
#include "worker/engine/run/batch_run.h"

namespace warpcheck {

// For cases that the host holds whole.
void run_whole(BatchRun& batch);

// For one case of which the host holds only samples. See worker/backends/executor/sample.h.
void run_sampled(BatchRun& batch);

// For a screened batch (worker/backends/executor/screening.h), these take the place of filling and of judging. The
// second closes the cases that the host need not see, and leaves a verdict in the frames of the others.
void write_screened(BatchRun& batch, const Job& ranges, int threads);
void judge_screened(BatchRun& batch);

// The outcome that the reference's verdict gives a case. `find_damage` is asked only if the case was judged. What it
// finds is reported instead of a wrong value, since a stray write explains one.
Outcome conclude(const BatchRun& batch, size_t i,
                 const std::function<std::optional<Damage>(const Outcome&)>& find_damage);

// Runs the job's `prepare`, and closes the cases for which that fails.
void prepare(BatchRun& batch);

}  // namespace warpcheck
