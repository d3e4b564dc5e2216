#include "process/watched_program.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include "process/process_tree.hpp"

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

}  // namespace

WatchedProgram::WatchedProgram(const Invocation& invocation) : relay_(invocation.words) {
  std::signal(SIGCHLD, SIG_DFL);
  if (adopt_orphans()) others_ = descendants_of(::getpid());
  child_ = start_attached(invocation);
  relay_.relay_to(child_);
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
  for (const pid_t process : descendants_of(::getpid())) {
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
