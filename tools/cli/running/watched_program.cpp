#include "running/watched_program.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <thread>

#include "running/process_tree.hpp"

namespace stepmeter::cli {
namespace {

volatile std::sig_atomic_t watched_child = 0;

/// The terminal sends Ctrl-C to the program by itself.
void pass_on(int signal, siginfo_t* info, void* /*context*/) {
  const int before = errno;
  const bool from_keys = info->si_pid == 0 && (signal == SIGINT || signal == SIGQUIT);
  if (watched_child > 0 && !from_keys) ::kill(watched_child, signal);
  errno = before;
}

}  // namespace

WatchedProgram::WatchedProgram(const Invocation& invocation) {
  std::signal(SIGCHLD, SIG_DFL);
  if (adopt_orphans()) inherited_ = descendants_of(::getpid());
  watched_child = child_ = start_attached(invocation);
  struct sigaction action {};
  action.sa_sigaction = pass_on;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  for (const int signal : {SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2})
    ::sigaction(signal, &action, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
}

std::optional<Ending> WatchedProgram::ending() {
  int status = 0;
  for (pid_t ended = 0; (ended = ::waitpid(-1, &status, WNOHANG)) > 0;) {
    if (ended != child_ || ending_) continue;
    watched_child = 0;
    ending_ = ending_of(status);
  }
  return ending_;
}

std::vector<std::int64_t> WatchedProgram::processes() const {
  if (!can_list_descendants())
    return ending_ ? std::vector<std::int64_t>() : std::vector<std::int64_t>{child_};
  std::vector<std::int64_t> own;
  for (const pid_t process : descendants_of(::getpid())) {
    if (std::find(inherited_.begin(), inherited_.end(), process) == inherited_.end())
      own.push_back(process);
  }
  return own;
}

bool WatchedProgram::stop() {
  constexpr int grace_naps = 30;  // For a launcher to stop its ranks.
  constexpr int most_naps = 300;
  for (int naps = 0; naps < most_naps; ++naps) {
    ending();
    const std::vector<std::int64_t> left = processes();
    if (left.empty()) return true;
    for (const std::int64_t each : left) {
      const auto process = static_cast<pid_t>(each);
      if (naps == 0) ::kill(process, SIGTERM), ::kill(process, SIGCONT);
      if (naps >= grace_naps) ::kill(process, SIGKILL);
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
  return false;
}

}  // namespace stepmeter::cli
