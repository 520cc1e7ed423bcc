// Runs trials of a probe, in warpcheck-probe.
#pragma once

#include <array>
#include <memory>
#include <stop_token>
#include <vector>

#include "client/drafting/probe/trial.h"
#include "worker/compile/build.h"
#include "worker/engine/context.h"
#include "worker/engine/run/executor_process.h"

namespace warpcheck::drafting {

// Its functions throw Untestable if the probe cannot be loaded, and Stopped once that is requested.
class Prober {
 public:
  struct Stopped : std::runtime_error {
    Stopped() : std::runtime_error("stopped") {}
  };

  // Gets the mangled name of a symbol that the probe needs and nothing defines. It may throw.
  using OnUndefined = std::function<void(const std::string&)>;

  // The probe runs in `folder`.
  Prober(BuiltVariant probe, std::filesystem::path folder, const EngineContext& context, OnUndefined on_undefined);
  Prober(const Prober&) = delete;
  Prober& operator=(const Prober&) = delete;
  ~Prober();

  std::vector<wc::probe::Parameter> parameters();
  Observation run(const Trial& trial);

 private:
  // What to tell the user, if the message is about an undefined symbol.
  std::optional<std::string> lack_in(const std::string& message) const;

  BuiltVariant probe_;
  std::filesystem::path folder_;
  const EngineContext& context_;
  OnUndefined on_undefined_;
  Descriptor memory_;
  Mailbox* mailbox_ = nullptr;
  std::array<std::unique_ptr<ExecutorProcess>, 2> processes_;  // for loose trials, and for strict ones
};

}  // namespace warpcheck::drafting
