// The screens of a job's variants (worker/backends/executor/screening.h). Each is compiled in the background once a
// case could use it, and until then the host judges such cases. Every member may be called from any thread.
#pragma once

#include <atomic>
#include <future>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "core/base/clock.h"
#include "core/case/layout.h"
#include "worker/engine/run/testbed.h"

namespace warpcheck {

struct ScreenChoice {
  const std::string* module = nullptr;  // null if the host is to judge the case. It lives as long as the Screens
  int64_t tuples = 0;
  bool is_audited = false;
  std::string note;  // if the case would gain from a screen that cannot be had
};

class Screens {
 public:
  explicit Screens(const Testbed& testbed);
  Screens(const Screens&) = delete;
  Screens& operator=(const Screens&) = delete;
  ~Screens() { stop_.request_stop(); }

  ScreenChoice choose(const Case& test_case, const Layout& layout);

  // A bit for each output that `body` may read.
  uint64_t read_back() const { return read_back_; }

  // Whether most cases so far had a screen.
  bool takes_most() const { return 2 * chosen_ > offered_; }

  // No later case is screened.
  void give_up(const std::string& reason);
  bool is_given_up() const { return is_given_up_; }

 private:
  struct Compiled {
    std::string module;
    std::string trouble;
  };

  const Compiled* compiled(int variant);

  const Testbed& testbed_;
  uint64_t read_back_ = 0;
  std::stop_source stop_;
  std::atomic<int64_t> offered_ = 0;
  std::atomic<int64_t> chosen_ = 0;
  std::atomic<bool> is_given_up_ = false;
  std::mutex compiler_;  // so that the search loses only one core
  std::mutex mutex_;     // for the rest
  std::string reason_;
  std::optional<Clock::time_point> waits_until_;
  std::map<int, std::shared_future<Compiled>> variants_;
};

}  // namespace warpcheck
