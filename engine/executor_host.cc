#include "engine/executor_host.h"

#include <sys/socket.h>

#include <array>
#include <csignal>

namespace warpcheck {
namespace {

using executor::Stage;

constexpr Seconds kWatchPeriod{0.05};
constexpr Seconds kOwnWorkLimit{180};
constexpr Seconds kExitLimit{30};
constexpr size_t kMostFunerals = 4;

}  // namespace

struct ExecutorHost::Child {
  Descriptor socket;
  Process process;

  Child(Descriptor own_end, const Command& command) : socket(std::move(own_end)), process(command) {}
};

ExecutorHost::ExecutorHost(Command command, const Slots& slots, int spares)
    : command_(std::move(command)), slots_(slots), spares_(spares) {}

// All are killed before any is waited for.
ExecutorHost::~ExecutorHost() {
  if (child_) child_->process.kill_group();
  for (const auto& child : waiting_) child->process.kill_group();
}

std::unique_ptr<ExecutorHost::Child> ExecutorHost::start() const {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) throw_errno("cannot make a socket");
  Descriptor own_end(ends[0]);
  const Descriptor far_end(ends[1]);
  Command command = command_;
  command.descriptors = {far_end.get(), slots_.descriptor()};
  return std::make_unique<Child>(std::move(own_end), command);
}

void ExecutorHost::warm_up() {
  if (spares_ > 0 && waiting_.empty()) waiting_.push_back(start());
}

void ExecutorHost::retire() {
  if (!child_) return;
  // It stops touching the slots at once, but a GPU context takes long to tear down.
  child_->process.kill_group();
  if (spares_ == 0) return child_.reset();
  if (funerals_.size() >= kMostFunerals) funerals_.pop_front();
  funerals_.push_back(std::async(std::launch::async, [dead = std::move(child_)]() mutable { dead.reset(); }));
}

Visit ExecutorHost::visit(int slot, executor::Task task, const Patience& patience) {
  if (!child_ && waiting_.empty()) waiting_.push_back(start());
  if (!child_) {
    child_ = std::move(waiting_.front());
    waiting_.pop_front();
  }
  executor::Batch& batch = slots_.batch(slot);
  batch.stage = Stage::kOurs;
  const executor::Request request{slot, task, slots_.bytes_of(slot)};
  send(child_->socket.get(), &request, sizeof request, MSG_NOSIGNAL);

  Visit visit{.end = await(batch, patience)};
  auto reply = executor::Reply::kSpent;
  if (visit.end == Visit::End::kReplied && recv(child_->socket.get(), &reply, sizeof reply, 0) != sizeof reply) {
    visit.end = Visit::End::kDied;
    visit.exit = child_->process.wait_until(after(kExitLimit)).value_or(Exit{.signal = SIGKILL});
  }
  visit.current = batch.current;
  visit.stage = batch.stage;
  visit.output = child_->process.take_output();
  visit.executor_lost = reply != executor::Reply::kReady;
  if (!visit.executor_lost) return visit;

  if (visit.end == Visit::End::kTimedOut || visit.end == Visit::End::kAbandoned) {
    // It may be in the middle of a transfer to this slot, which is about to be used again.
    child_.reset();
  }
  retire();
  while (visit.end != Visit::End::kAbandoned && waiting_.size() < spares_) waiting_.push_back(start());
  return visit;
}

Visit::End ExecutorHost::await(const executor::Batch& batch, const Patience& patience) {
  std::pair<int, Stage> seen(batch.current, Stage::kOurs);
  Clock::time_point seen_since = Clock::now();
  while (!child_->process.wait_for_input(child_->socket.get(), after(kWatchPeriod), patience.stop)) {
    const std::pair<int, Stage> now(batch.current, batch.stage);
    const bool past_budget = Clock::now() > patience.budget_end;
    if (patience.stop.stop_requested() || (past_budget && (patience.expendable || now.first != seen.first))) {
      return Visit::End::kAbandoned;
    }
    if (now != seen) {
      seen = now;
      seen_since = Clock::now();
    }
    if (since(seen_since) > (seen.second == Stage::kUsers ? patience.per_case : kOwnWorkLimit))
      return Visit::End::kTimedOut;
  }
  return Visit::End::kReplied;
}

}  // namespace warpcheck
