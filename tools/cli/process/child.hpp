// Runs another program, with no shell in between.
#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>

#include "outcome.hpp"
#include "process/relay_options.hpp"

namespace stepmeter::cli {

struct Invocation {
  Strings words;
  std::map<std::string, std::optional<std::string>> variables;  ///< Empty unsets one.
  RelayOptions relay = {};  ///< If it is used, a relay is started, which starts the program.

  /// As it would be typed into a POSIX shell, with its secrets masked.
  [[nodiscard]] std::string shell_line() const;
  /// Never to be shown or stored.
  [[nodiscard]] std::string line_with_secrets() const;
};

/// For a line that is shown to be pasted.
void say_if_masked(const std::string& line);

struct Ending {
  int code = 0;  ///< As a shell gives it: 128 plus the signal, if one ended the program.
  int signal = 0;
  bool timed_out = false;
  bool had_busy_company = false;  ///< More than one of its processes used the CPUs.
};

/// From the status that `waitpid` gives.
Ending ending_of(int status);

/// From here on Ctrl-C, SIGTERM and SIGHUP are noted instead of ending this process.
void catch_interrupts();
/// The signal that came, or 0.
int interrupt();

struct KeeperReport;

/// Owns a program and all that it starts, through a keeper process whose descendants are exactly
/// those. The keeper ends them with this object, after `timeout_seconds` if that is above 0, or if
/// this process dies. Their output goes to a file.
class KeptProgram {
 public:
  KeptProgram(const Invocation& invocation, const std::string& output, double timeout_seconds);
  KeptProgram(const KeptProgram&) = delete;
  KeptProgram& operator=(const KeptProgram&) = delete;
  ~KeptProgram();

  [[nodiscard]] pid_t keeper() const { return keeper_; }
  /// Empty while it runs. Throws if it could not be started.
  std::optional<Ending> ending();
  /// Ends it, and waits for that.
  void stop();

 private:
  std::string name_;
  KeeperReport* report_ = nullptr;  ///< Shared with the keeper.
  pid_t keeper_ = 0;                ///< 0 once it has ended.
};

/// Its output goes to a file. It is stopped on an interrupt, or after `timeout_seconds` if that is
/// above 0. Nothing that it starts outlives the call. Throws if it cannot be started.
Ending run_detached(const Invocation& invocation, const std::string& output,
                    double timeout_seconds);

/// It shares this process's streams and process group. Throws if it cannot be started.
pid_t start_attached(const Invocation& invocation);

enum class ProcessGroup { ours, its_own };

/// Starts a helper of our own, if it can, with `socket` as its streams, no environment, and no
/// signal ignored or blocked.
void start_helper(Strings words, int socket, ProcessGroup group);

}  // namespace stepmeter::cli
