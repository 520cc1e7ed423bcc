#include "worker/engine/run/executor_supervisor.h"

#include <sys/socket.h>

#include <csignal>

namespace warpcheck {
namespace {

using executor::Stage;

constexpr Seconds kWatchPeriod{0.05};
constexpr Seconds kOwnWorkLimit{180};
constexpr Seconds kCompilingLimit{900};
constexpr Seconds kScreeningLimit{30};
constexpr Seconds kExitLimit{30};
constexpr size_t kMostExiting = 4;
// One batch that is ending, one that is beginning, and two to cover the time that threads take to wake.
constexpr size_t kMostInFlight = 4;

}  // namespace

ExecutorSupervisor::ExecutorSupervisor(Command command, const Slots& slots, int spares)
    : command_(std::move(command)), slots_(slots), spares_(spares) {}

ExecutorSupervisor::~ExecutorSupervisor() {
  end_process(std::move(child_));
  for (auto& child : waiting_) end_process(std::move(child));
}

void ExecutorSupervisor::start_spare() {
  waiting_.push_back(std::make_unique<ExecutorProcess>(command_, slots_.descriptor()));
}

void ExecutorSupervisor::warm_up() {
  if (spares_ > 0 && waiting_.empty()) start_spare();
}

void ExecutorSupervisor::retire() {
  for (; exiting_.size() >= kMostExiting; exiting_.pop_front()) exiting_.front().wait();
  end_process(std::move(child_));
}

void ExecutorSupervisor::retire_when_idle() {
  std::unique_lock lock(mutex_);
  in_flight_changed_.wait(lock, [&] { return in_flight_.empty(); });
  retire();
}

// The process stops touching the slots at once. One that is slow to start is also slow to exit, so nothing waits for
// it.
void ExecutorSupervisor::end_process(std::unique_ptr<ExecutorProcess> child) {
  if (child && spares_ > 0) exiting_.push_back(std::move(*child).dismiss());
}

Response ExecutorSupervisor::request(int slot, executor::Task task, TimeLimits limits,
                                     std::unique_lock<std::mutex>& turn) {
  executor::Batch& batch = slots_.batch(slot);
  const bool overlaps = batch.back_to_back;
  std::unique_lock lock(mutex_);
  in_flight_changed_.wait(lock, [&] { return in_flight_.size() < (overlaps ? kMostInFlight : 1); });
  send_request(slot, task);
  std::optional<Response> loss_ahead;
  in_flight_.push_back(&loss_ahead);
  if (overlaps) turn.unlock();
  const bool follows = in_flight_.size() > 1;
  in_flight_changed_.wait(lock, [&] { return loss_ahead || in_flight_.front() == &loss_ahead; });
  if (loss_ahead) return *loss_ahead;

  lock.unlock();
  // This batch queued behind another until the budget was over. It is given up, as if it had never been sent.
  limits.expendable |= follows && limits.budget_end.has_passed();
  Response response{.end = Response::End::kAbandoned, .executor_lost = true};
  std::exception_ptr error;
  try {
    response = take_reply(batch, limits);
  } catch (...) {
    error = std::current_exception();
  }
  lock.lock();
  in_flight_.pop_front();
  in_flight_changed_.notify_all();
  if (response.executor_lost) recover_from(response);
  if (error) std::rethrow_exception(error);
  return response;
}

void ExecutorSupervisor::send_request(int slot, executor::Task task) {
  if (!child_ && waiting_.empty()) start_spare();
  if (!child_) {
    child_ = std::move(waiting_.front());
    waiting_.pop_front();
    has_replied_ = false;
  }
  slots_.batch(slot).is_past_budget = false;
  slots_.batch(slot).stage = Stage::kOurs;
  const executor::Request request{slot, task, slots_.bytes_of(slot)};
  send(child_->socket(), &request, sizeof request, MSG_NOSIGNAL);
}

Response ExecutorSupervisor::take_reply(executor::Batch& batch, const TimeLimits& limits) {
  Response response{.end = await(batch, limits)};
  auto reply = executor::Reply::kSpent;
  // NOLINTNEXTLINE(clang-analyzer-unix.BlockInCriticalSection): `request` has unlocked, and the reply is there
  if (response.end == Response::End::kReplied && recv(child_->socket(), &reply, sizeof reply, 0) != sizeof reply) {
    response.end = Response::End::kDied;
    response.exit = child_->process().wait_until(after(kExitLimit)).value_or(Exit{.signal = SIGKILL});
  }
  has_replied_ = true;
  response.current = batch.current;
  response.stage = batch.stage;
  response.output = child_->process().take_output();
  response.executor_lost = reply != executor::Reply::kReady;
  return response;
}

void ExecutorSupervisor::recover_from(const Response& loss) {
  const bool is_cut_short = loss.end == Response::End::kTimedOut || loss.end == Response::End::kAbandoned;
  // It may be in the middle of a transfer to a slot that is about to be used again.
  if (is_cut_short || !in_flight_.empty()) child_.reset();
  for (; !in_flight_.empty(); in_flight_.pop_front())
    *in_flight_.front() = Response{.end = loss.end, .executor_lost = true};
  retire();
  while (loss.end != Response::End::kAbandoned && waiting_.size() < spares_) start_spare();
}

Response::End ExecutorSupervisor::await(executor::Batch& batch, const TimeLimits& limits) {
  std::pair<int, Stage> seen(batch.current, Stage::kOurs);
  Clock::time_point seen_since = Clock::now();
  while (!child_->process().wait_for_input(child_->socket(), after(kWatchPeriod), limits.stop)) {
    const std::pair<int, Stage> now(batch.current, batch.stage);
    if (now.second == Stage::kCompiling || (limits.is_interpreted && !has_replied_))
      limits.budget_end.excuse(kWatchPeriod);
    const bool past_budget = limits.budget_end.has_passed();
    batch.is_past_budget = past_budget;
    const bool has_moved_on = now.first != seen.first && !limits.is_interpreted;
    const bool is_slow = now == seen && (now.second == Stage::kScreening ||
                                         (now.second == Stage::kUsers && since(seen_since) > limits.overtime));
    if (limits.stop.stop_requested() || (past_budget && (limits.expendable || has_moved_on || is_slow))) {
      return Response::End::kAbandoned;
    }
    if (now != seen) {
      seen = now;
      seen_since = Clock::now();
    }
    const Seconds otherwise = seen.second == Stage::kCompiling   ? kCompilingLimit
                              : seen.second == Stage::kScreening ? kScreeningLimit
                                                                 : kOwnWorkLimit;
    if (since(seen_since) > (seen.second == Stage::kUsers ? limits.per_case : otherwise))
      return Response::End::kTimedOut;
  }
  return Response::End::kReplied;
}

}  // namespace warpcheck
