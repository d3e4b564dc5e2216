// A meter's part in `stepmeter ab`: at the end of its turn, it waits for the next.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <utility>

#include "stepmeter/live/turn_messages.hpp"
#include "stepmeter/system/environment.hpp"
#include "stepmeter/system/file.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

/// Owns the two pipes to the command, from the first step on. With no command, or once it has gone
/// or anything has failed, the turn never ends.
class Turns {
 public:
  Turns() = default;

  /// The first turn is the first step.
  STEPMETER_COLD Turns(const Environment& environment, const Run& run) {
    if (environment.get(turns_name_variable).value_or("") != trim(run.name)) return;
    folder_ = environment.get(turns_variable).value_or("");
    if (folder_.empty()) return;
    last_step_ = run.options.first_step;
    message_.pid = run.context.pid;
    run.run.copy(message_.run.data(), message_.run.size() - 1);
  }

  /// Of this turn.
  [[nodiscard]] std::int64_t last_step() const noexcept { return last_step_; }

#if defined(__linux__)
  STEPMETER_COLD void join() {
    if (last_step_ == never) return;
    ::mkfifo(path_of_replies().c_str(), 0600);
    if (!send(TurnMessage::Kind::joins)) leave();
  }

  /// A pipe that has lost its reader shows an error, so the command's death ends the wait.
  STEPMETER_COLD STEPMETER_RARE void wait(std::int64_t step) {
    message_.step = step;
    if (!send(TurnMessage::Kind::waits)) return leave();
    std::array<pollfd, 2> pipes{{{replies_.checked(), POLLIN, 0}, {inbox_.checked(), 0, 0}}};
    while (::poll(pipes.data(), pipes.size(), -1) < 0 && errno == EINTR) {
    }
    if ((pipes[0].revents & POLLIN) == 0 ||
        ::read(pipes[0].fd, &last_step_, sizeof last_step_) != sizeof last_step_ ||
        last_step_ <= message_.step) {
      leave();
    }
  }

  STEPMETER_COLD void leave() {
    if (std::exchange(has_joined_, false)) send(TurnMessage::Kind::leaves);
    inbox_.close();
    replies_.close();
    last_step_ = never;
  }

 private:
  [[nodiscard]] std::string path_of_replies() const { return folder_ + '/' + message_.run.data(); }

  /// It opens the pipes, also again if the program has closed them.
  STEPMETER_COLD STEPMETER_RARE bool send(TurnMessage::Kind kind) {
    const auto open = [](Descriptor& pipe, const std::string& path, int flags) {
      return pipe.checked() >= 0 ||
             pipe.take(above_streams(::open(path.c_str(), flags | O_CLOEXEC)));
    };
    if (!open(replies_, path_of_replies(), O_RDWR) ||
        !open(inbox_, folder_ + turn_inbox, O_WRONLY | O_NONBLOCK))
      return false;
    has_joined_ = kind != TurnMessage::Kind::leaves;
    message_.kind = kind;
    return !without_signals([&] {
      const std::string_view bytes(reinterpret_cast<const char*>(&message_), sizeof message_);
      return write_some(inbox_.checked(), bytes) > 0 ? std::error_code() : last_error();
    });
  }

  Descriptor inbox_;
  Descriptor replies_;
  bool has_joined_ = false;
#else
  void join() { leave(); }
  void wait(std::int64_t /*step*/) noexcept { leave(); }
  void leave() noexcept { last_step_ = never; }

 private:
#endif
  static constexpr std::int64_t never = INT64_MAX;

  std::int64_t last_step_ = never;
  std::string folder_;
  TurnMessage message_;
};

}  // namespace detail
STEPMETER_NAMESPACE_END
