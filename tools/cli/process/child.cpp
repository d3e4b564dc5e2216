#include "process/child.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstring>
#include <new>
#include <thread>

#include "model/secrets.hpp"
#include "process/given_files.hpp"
#include "process/process_tree.hpp"
#include "process/processes.hpp"
#include "stepmeter/system/environment.hpp"

namespace stepmeter::cli {

/// As it stands if the keeper is killed.
struct KeeperReport {
  Ending ending{128 + SIGKILL, SIGKILL};
  int spawn_error = 0;
  int interrupt = 0;
  bool survivors = false;
};

namespace {

using Steady = std::chrono::steady_clock;

volatile std::sig_atomic_t caught_signal = 0;

std::string shell_word(const std::string& word, bool always_quote = false) {
  constexpr const char* plain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/@%";
  if (!always_quote && !word.empty() && word.find_first_not_of(plain) == std::string::npos)
    return word;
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

[[noreturn]] void refuse_to_run(const std::string& program, int error) {
  throw BadInput(fmt::format("cannot run '{}': {}", masked_word(program), std::strerror(error)));
}

/// Returns an errno value, or 0. With an `output`, the child leads a process group of its own.
int spawn(pid_t& child, const Invocation& invocation, const std::string& output) {
  ByName<std::string> variables = detail::Environment::of_process().variables;
  for (const auto& [name, value] : invocation.variables) {
    variables.erase(name);
    if (value) variables[name] = *value;
  }
  Strings environment;
  for (const auto& [name, value] : variables)
    environment.push_back(fmt::format("{}={}", name, value));
  Strings words = invocation.words;
  if (invocation.relay.is_used()) {
    if (find_program(words[0]).empty() && ::access(words[0].c_str(), F_OK) != 0) return ENOENT;
    const Strings of_relay = invocation.relay.words();
    words.insert(words.begin(), of_relay.begin(), of_relay.end());
    words.insert(words.begin(), {own_program(), relay_argument});
  }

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
  const int error = ::posix_spawnp(&child, words[0].c_str(), &files, &attributes,
                                   pointers_to(words).data(), pointers_to(environment).data());
  ::posix_spawn_file_actions_destroy(&files);
  ::posix_spawnattr_destroy(&attributes);
  return error;
}

void nap() { std::this_thread::sleep_for(std::chrono::milliseconds(20)); }

double seconds_since(Steady::time_point start) {
  return std::chrono::duration<double>(Steady::now() - start).count();
}

/// A trial's command and all that it started, as their keeper sees them.
struct TrialProcesses {
  /// Collects those that have ended. Returns whether any is left.
  bool reap() {
    int status = 0;
    pid_t ended = 0;
    while ((ended = ::waitpid(-1, &status, WNOHANG)) > 0) {
      if (ended == command && !ending) ending = ending_of(status);
    }
    return ended == 0 || (!whole_tree && ::kill(-command, 0) == 0);
  }

  std::vector<pid_t> left() {
    if (!reap()) return {};
    return whole_tree ? descendants_of(::getpid()) : std::vector<pid_t>{-command};
  }

  bool whole_tree = false;  ///< Otherwise only the command's process group is within reach.
  pid_t command = 0;
  std::optional<Ending> ending;  ///< The command's.
};

/// The keeper's whole life. It also stops the trial if `parent` dies.
KeeperReport keep_trial(const Invocation& invocation, const std::string& output,
                        double timeout_seconds, pid_t parent) noexcept {
  KeeperReport report;
  TrialProcesses trial;
  stand_apart();
  trial.whole_tree = adopt_orphans();
  report.spawn_error = spawn(trial.command, invocation, output);
  if (report.spawn_error != 0) return report;
  bool timed_out = false;
  CompanyCheck company;
  for (const auto start = Steady::now(); trial.reap() && !trial.ending; nap()) {
    if (interrupt() != 0 || ::getppid() != parent) break;
    timed_out = timeout_seconds > 0 && seconds_since(start) > timeout_seconds;
    if (timed_out) break;
    // A relay counts all of the program's processes.
    if (trial.whole_tree && !invocation.relay.is_used()) company.look_if_due(seconds_since(start));
  }
  report.survivors = !stop_processes(
      [&] { return trial.left(); });  // Whatever it left behind would slow the next run.
  if (trial.ending) report.ending = *trial.ending;
  report.ending.timed_out = timed_out;
  report.ending.had_busy_company = company.found_company();
  report.interrupt = interrupt();
  return report;
}

}  // namespace

// A shell takes a first word with `=` for a variable unless it is quoted, and `env` even then.
std::string Invocation::line_with_secrets() const {
  Strings unset;
  Strings line;
  for (const auto& [name, value] : variables) {
    (value ? line : unset).push_back(value ? name + '=' + shell_word(*value) : name);
  }
  const bool looks_assigned = contains(words.at(0), "=");
  for (const std::string& word : words)
    line.push_back(shell_word(word, looks_assigned && &word == words.data()));
  std::string text = joined(line, " ");
  if (unset.empty()) return text;
  return looks_assigned ? fmt::format("(unset {}; {})", joined(unset, " "), text)
                        : fmt::format("env -u {} {}", joined(unset, " -u "), text);
}

std::string Invocation::shell_line() const { return mask_line(line_with_secrets()).text; }

void say_if_masked(const std::string& line) {
  if (contains(line, secret_mask))
    say(fmt::format("{} stands for a secret. Put it back before you run the command", secret_mask));
}

Ending ending_of(int status) {
  return WIFSIGNALED(status) ? Ending{128 + WTERMSIG(status), WTERMSIG(status)}
                             : Ending{WEXITSTATUS(status)};
}

void catch_interrupts() {
  std::signal(SIGCHLD, SIG_DFL);  // If it were ignored, there would be no exit code to wait for.
  const auto note = [](int signal) { caught_signal = signal; };
  std::signal(SIGINT, note);
  std::signal(SIGTERM, note);
  if (std::signal(SIGHUP, note) == SIG_IGN) std::signal(SIGHUP, SIG_IGN);  // As under nohup.
}

int interrupt() { return caught_signal; }

// This process may have other children, inherited from a shell that ran it with `exec`.
KeptProgram::KeptProgram(const Invocation& invocation, const std::string& output,
                         double timeout_seconds)
    : name_(invocation.words[0]) {
  void* memory = ::mmap(nullptr, sizeof(KeeperReport), PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) refuse_to_run(name_, errno);
  report_ = new (memory) KeeperReport;
  const pid_t parent = ::getpid();
  const pid_t keeper = ::fork();
  if (keeper == 0) {
    *report_ = keep_trial(invocation, output, timeout_seconds, parent);
    ::_exit(0);
  }
  if (keeper < 0) report_->spawn_error = errno;
  keeper_ = std::max(keeper, 0);
}

KeptProgram::~KeptProgram() {
  stop();
  if (report_->survivors) {
    say(fmt::format(
        "a process that '{}' started cannot be killed, and may slow later runs. Stop it yourself",
        name_));
  }
  ::munmap(report_, sizeof(KeeperReport));
}

std::optional<Ending> KeptProgram::ending() {
  if (keeper_ != 0 && ::waitpid(keeper_, nullptr, WNOHANG) == 0) return std::nullopt;
  keeper_ = 0;
  if (interrupt() == 0) caught_signal = report_->interrupt;
  if (report_->spawn_error != 0) refuse_to_run(name_, report_->spawn_error);
  return report_->ending;
}

void KeptProgram::stop() {
  if (keeper_ == 0) return;
  ::kill(keeper_, SIGTERM);
  while (::waitpid(keeper_, nullptr, WNOHANG) == 0) nap();
  keeper_ = 0;
}

Ending run_detached(const Invocation& invocation, const std::string& output,
                    double timeout_seconds) {
  KeptProgram program(invocation, output, timeout_seconds);
  for (;; nap()) {
    if (interrupt() != 0) program.stop();
    if (const std::optional<Ending> ending = program.ending()) return *ending;
  }
}

pid_t start_attached(const Invocation& invocation) {
  pid_t child = 0;
  if (const int error = spawn(child, invocation, "")) refuse_to_run(invocation.words[0], error);
  return child;
}

void start_helper(Strings words, int socket, ProcessGroup group) {
  posix_spawn_file_actions_t files;
  posix_spawnattr_t attributes;
  ::posix_spawn_file_actions_init(&files);
  ::posix_spawnattr_init(&attributes);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    ::posix_spawn_file_actions_adddup2(&files, socket, stream);
  sigset_t signals;
  sigemptyset(&signals);
  ::posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  ::posix_spawnattr_setsigdefault(&attributes, &signals);
  ::posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                                 (group == ProcessGroup::its_own ? POSIX_SPAWN_SETPGROUP : 0));
  pid_t helper = 0;
  Strings environment;
  ::posix_spawn(&helper, words[0].c_str(), &files, &attributes, pointers_to(words).data(),
                pointers_to(environment).data());
  ::posix_spawn_file_actions_destroy(&files);
  ::posix_spawnattr_destroy(&attributes);
}

}  // namespace stepmeter::cli
