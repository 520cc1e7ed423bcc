// The main loop of every executor.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "worker/backends/executor/protocol.h"

namespace warpcheck::executor {

// A handler begins the work, and returns what ends it. If another request is waiting, that is begun in between.
using Finish = std::function<Reply()>;
using Handler = std::function<Finish(Batch& batch, Task task)>;

// For work that is done already.
inline Finish finished(Reply reply) {
  return [reply] { return reply; };
}

// Serves requests until the engine goes away. `start` runs first, before any request is needed, so that a spare
// executor is warm. An exception from either is a failure of our own: it is printed, and the process exits.
[[noreturn]] void serve(const std::function<Handler()>& start);

// If a call exits or aborts, its report stays pending, and gets the CUDA error that `last_error` describes, unless that
// is null. Call it once the job's CUDA runtime has started, since what is registered last runs first at an exit.
void report_error_at_exit(std::function<const char*(const CaseFrame&)> last_error);

// Calls visit(frame) for each selected case, telling the engine which is current, until it returns false.
template <class Visit>
bool for_each_selected(Batch& batch, Visit visit) {
  for (int i = 0; i < batch.count; ++i) {
    if (!batch.cases[i].selected) continue;
    batch.current = i;
    if (!visit(batch.cases[i])) return false;
  }
  return true;
}

}  // namespace warpcheck::executor
