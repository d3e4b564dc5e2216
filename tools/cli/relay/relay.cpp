#include "relay/relay.hpp"

#include <sys/resource.h>
#include <sys/select.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <list>

#include "lines.hpp"
#include "process/preloading.hpp"
#include "process/process_tree.hpp"
#include "relay/line_splitter.hpp"
#include "relay/metered_lines.hpp"
#include "relay/relayed_stream.hpp"
#include "stepmeter/live/turn_messages.hpp"

namespace stepmeter::cli {
namespace {

constexpr std::int64_t one_ms = 1'000'000;

int ending_signal = 0;

/// It runs last at the exit, when the meter has logged the code.
void end_by_signal() {
  if (ending_signal == 0) return;
  const rlimit no_core{0, 0};
  ::setrlimit(RLIMIT_CORE, &no_core);
  std::signal(ending_signal, SIG_DFL);
  std::raise(ending_signal);
}

/// Whoever signals the program does so directly. A handler, unlike SIG_IGN, is not inherited.
void outlive_signals() {
  for (const int signal :
       {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGPIPE, SIGXFSZ, SIGCHLD}) {
    struct sigaction action {};
    if (signal != SIGCHLD && ::sigaction(signal, nullptr, &action) == 0 &&
        action.sa_handler == SIG_IGN)
      continue;
    action.sa_handler = [](int /*signal*/) {};
    action.sa_flags = SA_RESTART;
    ::sigaction(signal, &action, nullptr);
  }
}

/// What asks for a meter's output is meant for the relay's meter, and not for one in the program.
void keep_own_meters_apart(Invocation& program) {
  for (const char* name :
       {"STEPMETER_LOG", "STEPMETER_MAX_STEPS", detail::watch_log_variable, detail::turns_variable})
    program.variables[name] = std::nullopt;
  program.variables["STEPMETER_LIVE"] = "0";
}

Invocation with_lines_at_once(Invocation program) {
  struct stat output {};
  ::fstat(STDOUT_FILENO, &output);
  program.variables[preload::line_pipe_variable] = std::to_string(output.st_ino);
  program.variables["PYTHONUNBUFFERED"] = "1";
  return why_no_preloading().empty() ? preloading(std::move(program)) : program;
}

/// Owns the program's process until it has ended.
class RunningProgram {
 public:
  explicit RunningProgram(const Invocation& invocation) : pid_(start_attached(invocation)) {
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    ::pthread_sigmask(SIG_BLOCK, &child, &while_waiting_);
    sigdelset(&while_waiting_, SIGCHLD);
    // The relay has no steps of its own to show.
    for (const char* name : {"STEPMETER_TEXT", "STEPMETER_PROFILE", "STEPMETER_TRACE"})
      ::unsetenv(name);
  }

  [[nodiscard]] pid_t pid() const { return pid_; }

  /// It stays in /proc until `collect`. Orphans that have ended are collected here.
  [[nodiscard]] bool has_ended() const {
    for (siginfo_t ended{}; ::waitid(P_ALL, 0, &ended, WEXITED | WNOHANG | WNOWAIT) == 0;
         ended = {}) {
      if (ended.si_pid == 0 || ended.si_pid == pid_) return ended.si_pid == pid_;
      ::waitpid(ended.si_pid, nullptr, 0);
    }
    return true;
  }

  /// Until one of the streams has something to read, a child ends, or the time is over.
  void wait(const std::list<RelayedStream>& streams, std::int64_t ns) const {
    fd_set pipes;
    FD_ZERO(&pipes);
    int end = 0;
    for (const RelayedStream& stream : streams) {
      if (stream.pipe() >= 0) FD_SET(stream.pipe(), &pipes);
      end = std::max(end, stream.pipe() + 1);
    }
    const timespec time{ns / 1'000'000'000, ns % 1'000'000'000};
    ::pselect(end, &pipes, nullptr, nullptr, &time, &while_waiting_);
  }

  [[nodiscard]] Ending collect() const {
    int status = 0;
    ::waitpid(pid_, &status, 0);
    return ending_of(status);
  }

 private:
  pid_t pid_;
  sigset_t while_waiting_{};
};

Ending meter_whole_program(const RelayOptions& relay, const Invocation& invocation) {
  const std::int64_t start_ns = detail::steady_ns();
  const RunningProgram program(invocation);
  ProgramUsage usage(program.pid(), start_ns);
  ::unsetenv("STEPMETER_WARMUP");
  Options options;
  options.warmup_steps = 0;
  if (relay.mode == RelayMode::beside_meters)
    options.name = whole_program_name, options.use_environment = false;
  ProgramMeter meter(std::move(options), usage, start_ns);
  meter.begin_step();
  while (!program.has_ended()) {
    const std::int64_t now_ns = detail::steady_ns();
    meter.read_usage(now_ns);
    // What the trainer of a wrapper uses after the last reading is unknown, so that must be little.
    program.wait({}, std::clamp((now_ns - start_ns) / 300, 5 * one_ms, 100 * one_ms));
  }
  meter.end_step(detail::steady_ns());
  meter.close("");
  return program.collect();
}

/// Returns whether there was anything to pass on.
bool pass_on(std::list<RelayedStream>& streams,
             const std::function<void(std::size_t, std::string_view, std::int64_t)>& see) {
  bool any = false;
  std::size_t place = 0;
  for (RelayedStream& stream : streams) {
    const std::string_view bytes = stream.read();
    const std::int64_t read_ns = detail::steady_ns();
    stream.pass_on(bytes);
    see(place++, bytes, read_ns);
    any = any || !bytes.empty();
  }
  return any;
}

/// What the program has left running would be ended by a write to a pipe with no reader.
void serve_survivors(const RunningProgram& program, std::list<RelayedStream>& streams) {
  const auto has_writer = [&] {
    return std::any_of(streams.begin(), streams.end(),
                       [](const RelayedStream& each) { return each.pipe() >= 0; });
  };
  if (!has_writer() || ::fork() != 0) return;
  for (; has_writer(); pass_on(streams, [](auto... /*what*/) {}))
    program.wait(streams, 1000 * one_ms);
  ::_exit(0);
}

/// Asks at first, and kills once the program has had its time.
void end_program(std::optional<std::int64_t>& asked_ns) {
  const bool was_asked = asked_ns.has_value();
  asked_ns = asked_ns.value_or(detail::steady_ns());
  if (was_asked && detail::steady_ns() - *asked_ns < 3000 * one_ms) return;
  for (const pid_t process : descendants_of(::getpid()))
    ::kill(process, was_asked ? SIGKILL : SIGTERM);
}

Ending meter_lines(const RelayOptions& relay, const Invocation& invocation) {
  // Enough to empty a pipe, and few enough to end beside a survivor that prints without end.
  constexpr int last_reads = 16;
  std::list<RelayedStream> streams;
  for (std::vector<int>& group : output_groups()) streams.emplace_back(std::move(group));
  const RunningProgram program(with_lines_at_once(invocation));
  for (RelayedStream& stream : streams) stream.restore();
  ProgramUsage usage(program.pid(), detail::steady_ns());
  MeteredLines lines(relay, usage);
  std::vector<LineSplitter> splitters(
      streams.size(), {lines.required_text(), [&](const std::string& line, std::int64_t read_ns) {
                         lines.take_line(line, read_ns);
                       }});
  const auto see = [&](std::size_t stream, std::string_view bytes, std::int64_t read_ns) {
    lines.note_output(bytes);
    splitters[stream].take(bytes, read_ns);
  };
  for (std::optional<std::int64_t> asked_ns; !program.has_ended();) {
    program.wait(streams, 500 * one_ms);
    pass_on(streams, see);
    if (lines.is_done()) end_program(asked_ns);
  }
  for (int left = last_reads; left > 0 && pass_on(streams, see); --left) {
  }
  for (LineSplitter& splitter : splitters) splitter.end_line();
  lines.close();
  const Ending ending = program.collect();
  serve_survivors(program, streams);
  return lines.is_done() ? Ending() : ending;
}

}  // namespace

int run_relay(const Strings& arguments) {
  const RelayOptions relay{static_cast<RelayMode>(parse_integer(arguments.at(0)).value_or(0)),
                           arguments.at(1), arguments.at(2)};
  Invocation program{{arguments.begin() + 3, arguments.end()}, {}};
  if (program.words.empty()) throw BadInput("the relay was given no program");
  if (relay.mode != RelayMode::beside_meters) keep_own_meters_apart(program);
  std::atexit(end_by_signal);
  outlive_signals();
  adopt_orphans();
  const Ending ending = relay.mode == RelayMode::step_lines ? meter_lines(relay, program)
                                                            : meter_whole_program(relay, program);
  ending_signal = ending.signal;
  return ending.code;
}

}  // namespace stepmeter::cli
