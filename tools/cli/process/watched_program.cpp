#include "process/watched_program.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <thread>

namespace stepmeter::cli {
namespace {

/// A shell goes on with its script after Ctrl-C, unless the command has died of that signal.
void end_by_interrupt() {
  std::fflush(nullptr);
  std::signal(SIGINT, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  ::pthread_sigmask(SIG_SETMASK, &none, nullptr);
  std::raise(SIGINT);
}

/// The relay's first child, or the relay if that has ended first.
pid_t program_under(pid_t relay) {
  for (siginfo_t ended{}; ended.si_pid == 0;
       std::this_thread::sleep_for(std::chrono::milliseconds(1))) {
    if (const std::vector<pid_t> started = descendants_of(relay); !started.empty())
      return started[0];
    if (::waitid(P_PID, static_cast<id_t>(relay), &ended, WEXITED | WNOHANG | WNOWAIT) != 0) break;
  }
  return relay;
}

}  // namespace

WatchedProgram::WatchedProgram(const Invocation& invocation) : relay_(invocation.words) {
  std::signal(SIGCHLD, SIG_DFL);
  if (adopt_orphans()) others_ = descendants_of(::getpid());
  child_ = start_attached(invocation);
  program_ = invocation.relay.is_used() ? program_under(child_) : child_;
  relay_.relay_to(program_);
  std::signal(SIGPIPE, SIG_IGN);
}

std::optional<Ending> WatchedProgram::ending() {
  for (siginfo_t ended{};
       ::waitid(P_ALL, 0, &ended, WEXITED | WNOHANG | WNOWAIT) == 0 && ended.si_pid != 0;
       ended = {}) {
    if (ended.si_code == CLD_TRAPPED) break;  // A thread whose stack is being read.
    const bool is_program = ended.si_pid == child_ && !ending_;
    if (is_program) relay_.stop();
    int status = 0;
    ::waitpid(ended.si_pid, &status, 0);
    if (!is_program) continue;
    ending_ = ending_of(status);
    if (ending_->signal == SIGINT) std::atexit(end_by_interrupt);
  }
  return ending_;
}

Ending WatchedProgram::wait() {
  while (!ending()) std::this_thread::sleep_for(std::chrono::milliseconds(20));
  return *ending_;
}

std::vector<std::int64_t> WatchedProgram::processes() const {
  if (!can_list_descendants())
    return ending_ ? std::vector<std::int64_t>() : std::vector<std::int64_t>{child_};
  std::vector<std::int64_t> own;
  for (const pid_t process : descendants_.now()) {
    if (std::find(others_.begin(), others_.end(), process) == others_.end()) own.push_back(process);
  }
  return own;
}

bool WatchedProgram::stop() {
  return stop_processes([this] {
    ending();
    const std::vector<std::int64_t> left = processes();
    return std::vector<pid_t>(left.begin(), left.end());
  });
}

}  // namespace stepmeter::cli
