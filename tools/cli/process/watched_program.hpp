// Runs a program as if no watcher stood in between.
#pragma once

#include <unistd.h>

#include <cstdint>
#include <optional>
#include <vector>

#include "process/child.hpp"
#include "process/process_tree.hpp"
#include "process/signal_relay.hpp"

namespace stepmeter::cli {

/// The program shares this process's streams, gets the signals that are sent to it, and goes on if
/// it dies. If SIGINT ends the program, it also ends this process, at its exit. There can be only
/// one at a time.
class WatchedProgram {
 public:
  /// Throws if it cannot be started.
  explicit WatchedProgram(const Invocation& invocation);

  /// Empty while it runs.
  std::optional<Ending> ending();
  Ending wait();
  [[nodiscard]] std::int64_t pid() const { return program_; }
  /// It and all that it has started.
  [[nodiscard]] std::vector<std::int64_t> processes() const;
  /// Ends all those. Returns false if some cannot be killed.
  bool stop();

 private:
  SignalRelay relay_;
  std::vector<pid_t> others_;  ///< The relay's, and those of a shell that ran us with `exec`.
  mutable Descendants descendants_{::getpid()};
  pid_t child_ = 0;  ///< The program, or the relay that meters it.
  pid_t program_ = 0;
  std::optional<Ending> ending_;
};

}  // namespace stepmeter::cli
