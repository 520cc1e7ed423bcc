#include "client/drafting/prober.h"

#include <cxxabi.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>

namespace warpcheck::drafting {

Prober::Prober(BuiltVariant probe, std::filesystem::path folder, const EngineContext& context, OnUndefined on_undefined)
    : probe_(std::move(probe)),
      folder_(std::move(folder)),
      context_(context),
      on_undefined_(std::move(on_undefined)),
      memory_(memfd_create("mailbox", MFD_CLOEXEC)) {
  if (memory_.get() < 0 || ftruncate(memory_.get(), sizeof(Mailbox)) != 0) throw_errno("cannot make a probe's memory");
  void* memory = mmap(nullptr, sizeof(Mailbox), PROT_READ | PROT_WRITE, MAP_SHARED, memory_.get(), 0);
  if (memory == MAP_FAILED) throw_errno("cannot map a probe's memory");
  mailbox_ = new (memory) Mailbox;
}

Prober::~Prober() { munmap(mailbox_, sizeof(Mailbox)); }

std::vector<wc::probe::Parameter> Prober::parameters() {
  const Observation seen = run({.only_describes = true});
  if (seen.ending != Ending::kCompleted) throw Untestable(seen.message.get());
  const auto described =
      std::span(mailbox_->parameters).first(std::clamp(mailbox_->parameter_count, 0, kMostArguments));
  return {described.begin(), described.end()};
}

Observation Prober::run(const Trial& trial) {
  constexpr std::chrono::seconds kLimit{120};
  const bool is_strict = trial.depth == Depth::kStrict;
  mailbox_->trial = trial;
  mailbox_->seen = {};
  std::unique_ptr<ExecutorProcess>& child = processes_[is_strict ? 1 : 0];
  if (!child) {
    const Command command{.arguments = {context_.installation.helper("warpcheck-probe"), probe_.simulator_module,
                                        probe_.ptx, probe_.ptxas_log, is_strict ? "strict" : "loose"},
                          .folder = folder_};
    child = std::make_unique<ExecutorProcess>(command, memory_.get());
  }
  char signal = 0;
  if (send(child->socket(), &signal, 1, MSG_NOSIGNAL) == 1 &&
      child->process().wait_for_input(child->socket(), Clock::now() + kLimit, context_.stop) &&
      recv(child->socket(), &signal, 1, 0) == 1) {
    Observation seen = mailbox_->seen;
    if (const auto lack = lack_in(seen.message.get())) seen.message.set(*lack);
    return seen;
  }
  if (context_.stop.stop_requested()) throw Stopped();
  child->process().wait_for_end_of_output(Clock::now() + std::chrono::seconds(1));
  const std::string output = child->process().take_output();
  throw Untestable(
      lack_in(output).value_or("its code cannot be loaded: " + output.substr(0, output.find_last_not_of('\n') + 1)));
}

std::optional<std::string> Prober::lack_in(const std::string& message) const {
  const size_t at = message.find(kUndefinedSymbol);
  if (at == std::string::npos) return std::nullopt;
  const size_t start = at + kUndefinedSymbol.size();
  const std::string symbol = message.substr(start, message.find_first_of(", \n", start) - start);
  on_undefined_(symbol);
  const std::unique_ptr<char, decltype(&std::free)> name(
      symbol.starts_with("_Z") ? abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr) : nullptr, &std::free);
  return "it uses " + (name ? name.get() : symbol) +
         ", which is not linked; build the project first, or give --set build.link=LIBRARY";
}

}  // namespace warpcheck::drafting
