// Makes a call as a server does: once to warm up, once more to capture it, and from then on by replaying the graph.
// The batch holds one such case, and then its companions (generators/companions.h).
#pragma once

#include <span>

#include "worker/backends/executor/protocol.h"

namespace warpcheck::executor {

inline const CaseFrame& warm_up_of(const Batch& batch) { return batch.cases[1]; }
inline std::span<CaseFrame> calls_between(Batch& batch) { return std::span(batch.cases).first(batch.count).subspan(2); }

// The steps on one back end. At first, the case's tensors on the device hold the values of its warm-up.
class Replayer {
 public:
  virtual ~Replayer() = default;

  // `frame` is the case, or one of the calls between. The host waits for the device afterwards.
  virtual void call(CaseFrame& frame) = 0;

  // Makes the case's call while `stream` is being captured.
  virtual void capture() = 0;

  // Gives the case's tensors the values of `inputs`, and launches the graph.
  virtual void replay(const CaseFrame& inputs) = 0;

  // Whether a step has failed in a way that the case's report does not show yet.
  virtual bool has_failed() const = 0;
};

// Takes the steps in order, until one fails or the launcher turns the case down.
void take_replay_steps(Batch& batch, Replayer& replayer);

}  // namespace warpcheck::executor
