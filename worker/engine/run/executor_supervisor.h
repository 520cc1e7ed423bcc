// Keeps one executor process running, sends it requests, watches the time, and replaces it when it is lost.
#pragma once

#include <condition_variable>
#include <deque>
#include <future>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>

#include "worker/engine/run/deadline.h"
#include "worker/engine/run/executor_process.h"
#include "worker/engine/run/slots.h"

namespace warpcheck {

struct TimeLimits {
  Seconds per_case{0};  // in the user's code
  // After this, the executor is waited for only while it stays at one case, since that case might hang.
  Deadline budget_end;
  bool expendable = false;  // after `budget_end`, not even such a case is waited for
  // The executor is slow to start, so its first request is excused as compiling is. After `budget_end` it is asked to
  // stop, and not ended.
  bool is_interpreted = false;
  Seconds overtime = Seconds::max();  // after `budget_end`, a case that has taken this long is given up
  std::stop_token stop;
};

// How a request ended. The results of its cases are in their frames.
struct Response {
  enum class End : uint8_t { kReplied, kDied, kTimedOut, kAbandoned };

  End end = End::kReplied;
  bool executor_lost = false;
  int current = 0;  // the case that the executor was at
  executor::Stage stage = executor::Stage::kOurs;
  Exit exit;
  std::string output;
};

class ExecutorSupervisor {
 public:
  // After the first loss, `spares` more processes are kept ready, for executors that are slow to start.
  ExecutorSupervisor(Command command, const Slots& slots, int spares = 0);
  ~ExecutorSupervisor();

  // Threads that share an executor take turns. Each decides what to send while it holds this lock.
  std::unique_lock<std::mutex> take_turn() { return std::unique_lock(turn_); }

  // Has the executor do `task` for the selected cases of a slot, and waits. A batch that is `back_to_back` gives up the
  // turn once it is sent, so that another thread can queue the next one. If the executor is lost, so are all of them.
  Response request(int slot, executor::Task task, TimeLimits limits, std::unique_lock<std::mutex>& turn);

  // As `retire`, for a thread that has the turn. It first waits for the requests that other threads have in flight.
  void retire_when_idle();

  // The members below must not be called while a request is in flight.
  bool is_running() const { return child_ != nullptr; }

  // Ends the process, so that the next request gets one that has run nothing.
  void retire();

  // Starts a spare process, if spares are kept and there is none.
  void warm_up();

 private:
  void start_spare();
  void send_request(int slot, executor::Task task);
  Response take_reply(executor::Batch& batch, const TimeLimits& limits);
  Response::End await(executor::Batch& batch, const TimeLimits& limits);
  void recover_from(const Response& loss);
  void end_process(std::unique_ptr<ExecutorProcess> child);

  Command command_;
  const Slots& slots_;
  size_t spares_;
  std::mutex turn_;
  std::mutex mutex_;  // for `in_flight_`, and for changes of `child_`
  std::condition_variable in_flight_changed_;
  std::deque<std::optional<Response>*> in_flight_;  // each request learns here that an earlier one lost the executor
  std::unique_ptr<ExecutorProcess> child_;
  bool has_replied_ = false;
  std::deque<std::unique_ptr<ExecutorProcess>> waiting_;
  std::deque<std::future<void>> exiting_;
};

}  // namespace warpcheck
