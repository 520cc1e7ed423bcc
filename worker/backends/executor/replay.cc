#include "worker/backends/executor/replay.h"

namespace warpcheck::executor {

void take_replay_steps(Batch& batch, Replayer& replayer) {
  CaseFrame& frame = batch.cases[0];
  const auto goes_on = [&] {
    return frame.report.ending == Ending::kPending && !frame.report.refused && !replayer.has_failed();
  };
  replayer.call(frame);
  if (goes_on()) replayer.capture();
  for (CaseFrame& other : calls_between(batch)) {
    other.report.reset();
    if (goes_on()) replayer.call(other);
  }
  if (goes_on()) replayer.replay(warm_up_of(batch));
  if (goes_on()) replayer.replay(frame);
}

}  // namespace warpcheck::executor
