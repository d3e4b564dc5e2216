#include "running/child.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstring>
#include <thread>

#include "stepmeter/system/environment.hpp"

namespace stepmeter::cli {
namespace {

using Steady = std::chrono::steady_clock;

volatile std::sig_atomic_t caught_signal = 0;

std::string shell_word(const std::string& word) {
  constexpr const char* plain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/@%";
  if (!word.empty() && word.find_first_not_of(plain) == std::string::npos) return word;
  std::string quoted = "'";
  for (const char each : word) quoted += each == '\'' ? std::string("'\\''") : std::string(1, each);
  return quoted + '\'';
}

std::vector<char*> pointers_to(Strings& strings) {
  std::vector<char*> pointers;
  for (std::string& each : strings) pointers.push_back(each.data());
  pointers.push_back(nullptr);
  return pointers;
}

/// With an `output`, the child leads a process group of its own.
pid_t spawn(const Invocation& invocation, const std::string& output) {
  ByName<std::string> variables = detail::Environment::of_process().variables;
  for (const auto& [name, value] : invocation.variables) {
    variables.erase(name);
    if (value) variables[name] = *value;
  }
  Strings environment;
  for (const auto& [name, value] : variables)
    environment.push_back(fmt::format("{}={}", name, value));
  Strings words = invocation.words;

  posix_spawn_file_actions_t files;
  posix_spawnattr_t attributes;
  ::posix_spawn_file_actions_init(&files);
  ::posix_spawnattr_init(&attributes);
  if (!output.empty()) {
    ::posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    ::posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, output.c_str(),
                                       O_WRONLY | O_CREAT | O_APPEND, 0666);
    ::posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
    ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  }
  pid_t child = 0;
  const int error = ::posix_spawnp(&child, words[0].c_str(), &files, &attributes,
                                   pointers_to(words).data(), pointers_to(environment).data());
  ::posix_spawn_file_actions_destroy(&files);
  ::posix_spawnattr_destroy(&attributes);
  if (error != 0)
    throw BadInput(fmt::format("cannot run '{}': {}", words[0], std::strerror(error)));
  return child;
}

/// Empty if `give_up` became true first.
template <class GiveUp>
std::optional<Ending> wait_for(pid_t child, GiveUp give_up) {
  int status = 0;
  while (::waitpid(child, &status, WNOHANG) == 0) {
    if (give_up()) return std::nullopt;
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  return WIFSIGNALED(status) ? Ending{128 + WTERMSIG(status), WTERMSIG(status)}
                             : Ending{WEXITSTATUS(status)};
}

Ending wait_for(pid_t child) {
  return *wait_for(child, [] { return false; });
}

double seconds_since(Steady::time_point start) {
  return std::chrono::duration<double>(Steady::now() - start).count();
}

}  // namespace

std::string Invocation::shell_line() const {
  Strings unset;
  Strings line;
  for (const auto& [name, value] : variables) {
    (value ? line : unset).push_back(value ? name + '=' + shell_word(*value) : "-u " + name);
  }
  if (!unset.empty()) line.insert(line.begin(), "env " + joined(unset, " "));
  for (const std::string& word : words) line.push_back(shell_word(word));
  return joined(line, " ");
}

void catch_interrupts() {
  std::signal(SIGCHLD, SIG_DFL);  // If it were ignored, there would be no exit code to wait for.
  const auto note = [](int signal) { caught_signal = signal; };
  std::signal(SIGINT, note);
  std::signal(SIGTERM, note);
  if (std::signal(SIGHUP, note) == SIG_IGN) std::signal(SIGHUP, SIG_IGN);  // As under nohup.
}

int interrupt() { return caught_signal; }

Ending run_detached(const Invocation& invocation, const std::string& output,
                    double timeout_seconds) {
  const pid_t child = spawn(invocation, output);
  auto start = Steady::now();
  std::optional<Ending> ending = wait_for(child, [&] {
    return interrupt() != 0 || (timeout_seconds > 0 && seconds_since(start) > timeout_seconds);
  });
  const bool timed_out = !ending && interrupt() == 0;
  if (!ending) {
    constexpr double grace_seconds = 3;  // For a launcher to stop its ranks.
    ::kill(-child, SIGTERM);
    start = Steady::now();
    ending = wait_for(child, [&] { return seconds_since(start) > grace_seconds; });
  }
  ::kill(-child, SIGKILL);  // Whatever it left behind would slow the next run.
  if (!ending) ending = wait_for(child);
  ending->timed_out = timed_out;
  return *ending;
}

Ending run_attached(const Invocation& invocation) {
  const pid_t child = spawn(invocation, "");
  if (const auto ending = wait_for(child, [] { return interrupt() != 0 && interrupt() != SIGINT; }))
    return *ending;
  ::kill(child, interrupt());
  return wait_for(child);
}

}  // namespace stepmeter::cli
