#include "worker/backends/executor/serve.h"

#include <dlfcn.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <ucontext.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <thread>
#include <utility>

#include "worker/backends/executor/slot_mapping.h"

namespace warpcheck::executor {
namespace {

Batch* active_batch = nullptr;

const char* faulting_instruction(const void* context) {
  const mcontext_t& machine = static_cast<const ucontext_t*>(context)->uc_mcontext;
#ifdef __aarch64__
  return reinterpret_cast<const char*>(machine.pc);
#else
  return reinterpret_cast<const char*>(machine.gregs[REG_RIP]);
#endif
}

// In Python, our code is in several modules.
bool is_our_code(const void* instruction) {
  Dl_info here{};
  Dl_info there{};
  if (dladdr(static_cast<const void*>(&active_batch), &here) == 0 || dladdr(instruction, &there) == 0) return false;
  return there.dli_fbase == here.dli_fbase || std::strstr(there.dli_fname, "/libwarpcheck-") != nullptr;
}

// A crash inside the simulator happens during the user's call, but is no finding.
void own_up_to_crashes() {
  struct sigaction action = {};
  action.sa_flags = SA_SIGINFO | SA_RESETHAND;
  action.sa_sigaction = [](int signal, siginfo_t* /*info*/, void* context) {
    if (active_batch != nullptr && is_our_code(faulting_instruction(context))) active_batch->stage = Stage::kOurs;
    raise(signal);
  };
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) sigaction(signal, &action, nullptr);
}

std::function<const char*(const CaseFrame&)> last_cuda_error;
struct sigaction other_abort_action;

void report_last_error() {
  Batch* batch = std::exchange(active_batch, nullptr);
  if (batch == nullptr || batch->stage != Stage::kUsers) return;
  CaseFrame& frame = batch->cases[batch->current];
  if (frame.report.ending != Ending::kPending) return;
  if (const char* error = last_cuda_error(frame)) frame.report.message.set(error);
}

// Even a kernel that never ends must not outlive the engine.
void exit_with_engine() {
  std::thread([] {
    pollfd socket{kSocketDescriptor, POLLRDHUP, 0};
    while (poll(&socket, 1, -1) < 0) {
    }
    _exit(0);
  }).detach();
}

void serve_requests(const Handler& handle) {
  std::map<int, Batch*> slots;
  const auto begin_next = [&](int flags) -> Finish {
    Request request{};
    if (recv(kSocketDescriptor, &request, sizeof request, flags) != sizeof request) return nullptr;
    Batch*& batch = slots[request.slot];
    if (batch == nullptr)
      batch = reinterpret_cast<Batch*>(map_slots(kMemoryDescriptor, request.slot * kSlotBytes, request.slot_bytes));
    active_batch = batch;
    Finish finish = handle(*batch, request.task);
    active_batch = nullptr;
    return finish;
  };
  for (Finish finish = begin_next(0); finish;) {
    Finish next = begin_next(MSG_DONTWAIT);
    const Reply reply = std::exchange(finish, nullptr)();
    send(kSocketDescriptor, &reply, sizeof reply, MSG_NOSIGNAL);
    // Not by returning, which would free memory that the next batch's calls may be using.
    if (reply == Reply::kSpent) _exit(0);
    finish = next ? std::move(next) : begin_next(0);
  }
}

}  // namespace

void report_error_at_exit(std::function<const char*(const CaseFrame&)> last_error) {
  if (!std::exchange(last_cuda_error, std::move(last_error))) {
    struct sigaction action = {};
    action.sa_handler = [](int signal) {
      report_last_error();
      sigaction(signal, &other_abort_action, nullptr);
      raise(signal);
    };
    sigaction(SIGABRT, &action, &other_abort_action);
  }
  std::atexit(report_last_error);
}

void serve(const std::function<Handler()>& start) {
  // Crashes are expected, and their last words matter.
  const rlimit no_core = {0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  setvbuf(stdout, nullptr, _IOLBF, 0);
  own_up_to_crashes();
  exit_with_engine();
  try {
    serve_requests(start());
    _exit(0);
  } catch (const std::exception& error) {
    if (active_batch != nullptr) active_batch->stage = Stage::kOurs;
    std::fprintf(stderr, "%s\n", error.what());
    _exit(1);
  }
}

}  // namespace warpcheck::executor
