// Runs trials for `warpcheck init`. Arguments: a probe's module, its PTX, the log of ptxas, and "strict" or "loose".
//
// Many trials end in a failed assertion, so they run in a child, and the module need not be loaded again after each.
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "client/drafting/probe/runner.h"

namespace warpcheck::drafting {
namespace {

constexpr unsigned kMostSeconds = 10;

void reply() {
  const char ready = 0;
  if (send(executor::kSocketDescriptor, &ready, 1, MSG_NOSIGNAL) != 1) _exit(0);
}

[[noreturn]] void serve(TrialRunner& runner, int output) {
  static TrialRunner& running = runner;
  std::atexit([] { running.record_cuda_error(); });
  // NOLINTNEXTLINE(bugprone-signal-handler): it only copies text, and abort() goes on to end the process
  std::signal(SIGABRT, [](int /*signal*/) { running.record_cuda_error(); });
  dup2(output, STDOUT_FILENO);
  dup2(output, STDERR_FILENO);
  for (char request = 0; recv(executor::kSocketDescriptor, &request, 1, 0) == 1; reply()) {
    if (lseek(output, 0, SEEK_SET) != 0 || ftruncate(output, 0) != 0) throw_errno("clearing a trial's output");
    alarm(kMostSeconds);
    runner.run();
    alarm(0);
  }
  _exit(0);
}

std::string last_line(int output) {
  constexpr off_t kMostBytes = 2048;
  std::string text(kMostBytes, '\0');
  const off_t start = std::max<off_t>(lseek(output, 0, SEEK_END) - kMostBytes, 0);
  text.resize(std::max<ssize_t>(pread(output, text.data(), text.size(), start), 0));
  text.erase(text.find_last_not_of('\n') + 1);
  text.erase(0, text.rfind('\n') + 1);
  // The C library starts a failed assertion with the function's whole signature.
  const size_t assertion = text.rfind("Assertion `");
  return assertion != std::string::npos ? text.substr(assertion) : text;
}

void record_death(int status, int output, Observation& seen) {
  if (seen.ending != Ending::kCompleted) return;
  const bool is_overdue = WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM;
  const std::string words = last_line(output);
  const size_t lack = words.find(kUndefinedSymbol);
  const bool lacks_function = lack != std::string::npos;
  seen.ending = is_overdue ? Ending::kUnknown : lacks_function ? Ending::kUnsupported : Ending::kAborted;
  const std::string how =
      WIFSIGNALED(status) ? std::string("the host ends with SIG") + sigabbrev_np(WTERMSIG(status)) : "the host exits";
  seen.message.set(lacks_function ? words.substr(lack) : words.empty() ? how : words);
}

int run(char** arguments) {
  const rlimit no_core = {0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  setvbuf(stdout, nullptr, _IOLBF, 0);
  void* memory = mmap(nullptr, sizeof(Mailbox), PROT_READ | PROT_WRITE, MAP_SHARED, executor::kMemoryDescriptor, 0);
  const int output = memfd_create("output", 0);
  if (memory == MAP_FAILED || output < 0) throw_errno("mapping the mailbox");
  Mailbox& mailbox = *static_cast<Mailbox*>(memory);
  TrialRunner runner(arguments[0], arguments[1], arguments[2], arguments[3] == std::string_view("strict"), mailbox);
  for (;; reply()) {
    const pid_t child = fork();
    if (child < 0) throw_errno("starting a trial");
    if (child == 0) serve(runner, output);
    int status = 0;
    waitpid(child, &status, 0);
    record_death(status, output, mailbox.seen);
  }
}

}  // namespace
}  // namespace warpcheck::drafting

int main(int argc, char** argv) try {
  return argc == 5 ? warpcheck::drafting::run(argv + 1) : 2;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  _exit(1);
}
