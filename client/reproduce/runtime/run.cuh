// Runs the case in each way that can show its fault.
#pragma once

#include <chrono>
#include <csignal>
#include <utility>

#include "client/reproduce/runtime/attempt.cuh"
#include "client/reproduce/runtime/items.h"

namespace warpcheck::repro {

inline void prepare(const Case& test, Images& images);
inline std::string judge(const Case& test, Images& before, const Images& after);

inline int output = STDOUT_FILENO;

inline void say(const char* text) {
  if (write(output, text, std::strlen(text)) < 0) _exit(2);
}

inline void catch_sudden_ends() {
  for (const int number : {SIGALRM, SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV}) {
    std::signal(number, [](int caught) {
      say(in_call ? "FAILED: the call " : "cannot run: the reproducer ");
      say(caught == SIGALRM ? "did not finish in time\n" : caught == SIGABRT ? "aborted\n" : "crashed on the host\n");
      _exit(in_call ? 1 : 2);
    });
  }
  std::atexit([] {
    if (!in_call) return;
    std::fflush(nullptr);
    say("FAILED: the call ended the process\n");
    _exit(1);
  });
}

class Trial {
 public:
  explicit Trial(const Case& test) : test_(test), before_(prepared(test)) {}

  // Each returns the fault, or "".
  std::string repeat() {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(5);
    std::vector<long> held;
    while (runs_ < test_.runs && (runs_ < 4 || std::chrono::steady_clock::now() < deadline)) {
      const std::string fault = once(kRedZones);
      if (!fault.empty()) return runs_ == 1 ? fault : fault + " (in run " + std::to_string(runs_) + ")";
      if (test_.held != nullptr) held.insert(held.begin(), *test_.held);
      if (held.size() > 3 && held[0] > held[1] && held[1] > held[2])
        return "each call leaks " + std::to_string(held[0] - held[1]) + " of its allocations, streams or events";
    }
    return "";
  }

  std::string beside_guard_pages() try {
    for (const Placement placement : {kUnmappedAfter, kUnmappedBefore}) {
      const std::string fault = once(placement);
      const char* side = placement == kUnmappedAfter ? "after" : "before";
      if (!fault.empty()) return fault + " (with unmapped memory just " + side + " each buffer)";
    }
    return "";
  } catch (const NoGuardPages& error) {
    say((std::string("note: ") + error.what() + "\n").c_str());
    return "";
  }

  // For compute-sanitizer, which takes red zones for the kernel's own memory.
  std::string within_exact_bounds() { return perform(kExactBounds, before_); }

 private:
  static Images prepared(const Case& test) {
    Images images = images_of(test);
    prepare(test, images);
    return images;
  }

  // Such a call may turn its case down, and its results are not judged.
  std::string call_others(Purpose purpose) const {
    std::string fault;
    for (const Case& other : test_.others) {
      if (other.purpose != purpose || !fault.empty()) continue;
      Images images = prepared(other);
      fault = Attempt(other, kRedZones).call(images, images);
    }
    wc::skipped = false;
    return fault.empty() ? "" : "in a call with other inputs, " + fault;
  }

  std::string perform(Placement placement, Images& after) const {
    if (const std::string fault = call_others(kEarlier); !fault.empty()) return fault;
    Attempt attempt(test_, placement);
    if (test_.others.empty() || test_.others[0].purpose != kWarmUp) return attempt.call(before_, after);
    return attempt.replay(prepared(test_.others[0]), before_, after, [&] { return call_others(kBetween); });
  }

  std::string compare_batches(const Images& results) const {
    std::string fault;
    for (const Case& other : test_.others) {
      if (other.purpose < kPart || !fault.empty()) continue;
      Images images = items_of(test_, before_, other);
      fault = Attempt(other, kRedZones).call(images, images);
      if (!std::exchange(wc::skipped, false) && fault.empty()) fault = dependent_item(test_, results, other, images);
    }
    return fault;
  }

  std::string once(Placement placement) {
    Images after = before_;
    ++runs_;
    std::string fault = perform(placement, after);
    if (!fault.empty() || wc::skipped) return fault;
    if (test_.must_refuse) return "the call did not turn the case down";
    if (test_.deterministic && first_.empty()) first_ = after;
    const bool differs = test_.deterministic && placement == kRedZones && after != first_;
    std::string wrong = judge(test_, before_, after);
    if (wrong.empty()) wrong = compare_batches(after);
    fault = damage_to(test_, before_, after);
    if (fault.empty()) fault = wrong;
    return fault.empty() && differs ? "the outputs differ from those of the first run" : fault;
  }

  const Case& test_;
  Images before_;
  Images first_;
  int runs_ = 0;
};

// Returns the exit code: 0 if the fault did not show, 1 if it did, and 2 if the case could not be run.
inline int run(const Case& test, int descriptor = STDOUT_FILENO) {
  output = descriptor;
  std::string fault;
  try {
    std::setvbuf(stdout, nullptr, _IOLBF, 0);
    catch_sudden_ends();
    Attempt setting_up(test, kRedZones);
    if (const std::string error = setting_up.set_up(); !error.empty()) throw std::runtime_error("in `setup`, " + error);
    Trial trial(test);
    fault = trial.repeat();
    if (fault.empty() && test.try_guard_pages) fault = trial.beside_guard_pages();
    if (fault.empty()) {
      fault = trial.within_exact_bounds();
      say(((fault.empty() ? test.passed : "FAILED: " + fault) + "\n").c_str());
    } else {
      say(("FAILED: " + fault + "\n").c_str());
      if (cudaDeviceSynchronize() == cudaSuccess) trial.within_exact_bounds();
    }
  } catch (const std::exception& error) {
    if (fault.empty()) say((std::string("cannot run: ") + error.what() + "\n").c_str());
    return fault.empty() ? 2 : 1;
  }
  return fault.empty() ? 0 : 1;
}

}  // namespace warpcheck::repro
