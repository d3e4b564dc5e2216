// Runs another program, with no shell in between.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "outcome.hpp"

namespace stepmeter::cli {

struct Invocation {
  Strings words;
  std::map<std::string, std::optional<std::string>> variables;  ///< Empty unsets one.

  /// As it would be typed into a POSIX shell.
  [[nodiscard]] std::string shell_line() const;
};

struct Ending {
  int code = 0;  ///< As a shell gives it: 128 plus the signal, if one ended the program.
  int signal = 0;
  bool timed_out = false;
};

/// From here on Ctrl-C, SIGTERM and SIGHUP are noted instead of ending this process.
void catch_interrupts();
/// The signal that came, or 0.
int interrupt();

/// Its output goes to a file. It is stopped on an interrupt, or after `timeout_seconds` if that is
/// above 0. Nothing that it starts outlives the call. Throws if it cannot be started.
Ending run_detached(const Invocation& invocation, const std::string& output,
                    double timeout_seconds);

/// It shares the terminal, and so gets Ctrl-C by itself.
Ending run_attached(const Invocation& invocation);

}  // namespace stepmeter::cli
