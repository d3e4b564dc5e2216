#include "ab/program_in_turns.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <thread>

#include "process/stop_safety.hpp"
#include "stepmeter/api/manual_clock.hpp"
#include "stepmeter/live/turn_messages.hpp"

namespace stepmeter::cli {

ProgramInTurns::ProgramInTurns(TurnPlan plan) : plan_(std::move(plan)) {
  std::error_code none;
  std::string folder = std::filesystem::temp_directory_path(none) / "stepmeter-turns-XXXXXX";
  if (::mkdtemp(folder.data()) != nullptr) {
    folder_ = std::filesystem::canonical(folder);
    const std::string inbox = folder + detail::turn_inbox;
    ::mkfifo(inbox.c_str(), 0600);
    inbox_ = ::open(inbox.c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC);
  }
  if (inbox_ < 0)
    throw NoTurns(fmt::format("no pipe can be made in {}: {}", folder, std::strerror(errno)));
  auto& variables = plan_.invocation.variables;
  variables[detail::turns_variable] = folder_;
  variables[detail::turns_name_variable] = plan_.name;
  // Open MPI would pass on each SIGCONT, and print a line about it.
  variables["OMPI_MCA_ess_base_forward_signals"] = "none";
}

ProgramInTurns::~ProgramInTurns() {
  program_.reset();
  for (const auto& meter : meters_) ::close(meter.second.replies);
  ::close(inbox_);
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

void ProgramInTurns::resume() {
  if (!program_) {
    program_.emplace(plan_.invocation, plan_.output, 0);
    freezer_.emplace(program_->keeper());
  }
  std::int64_t reached = 0;
  for (const auto& meter : meters_) reached = std::max(reached, meter.second.step);
  // At random, or a step that is slow at a fixed period might always be a lead-in.
  const double steps = plan_.steps * std::uniform_real_distribution(0.5, 1.5)(lengths_);
  const std::int64_t last_step = reached + std::max<std::int64_t>(std::llround(steps), 2);
  // The replies are there before the loader's threads wake, so that those get no head start.
  for (auto& [run, meter] : meters_) {
    if (meter.state != Meter::State::waiting) continue;
    meter.state = Meter::State::running;
    if (::write(meter.replies, &last_step, sizeof last_step) < 0)
      throw NoTurns("a meter cannot be reached");
  }
  freezer_->thaw();
}

void ProgramInTurns::stop() {
  if (plan_.spares_calls) {
    const std::string held =
        what_a_stop_would_cut(freezer_->processes(), program_->keeper(), folder_);
    if (!held.empty())
      throw NoTurns(fmt::format("it holds {}, whose calls a stop can cut short", held));
  }
  freezer_->freeze();
  // Its threads wake in order to stop. If the other side began meanwhile, it would find their CPU
  // taken, and each side would keep to a CPU of its own, with that CPU's speed.
  std::this_thread::sleep_for(std::chrono::microseconds(200));
}

void ProgramInTurns::read_messages() {
  using Kind = detail::TurnMessage::Kind;
  for (detail::TurnMessage message; ::read(inbox_, &message, sizeof message) == sizeof message;) {
    message.run.back() = '\0';
    Meter& meter = meters_[message.run.data()];
    meter.step = message.step;
    if (message.kind == Kind::waits) meter.state = Meter::State::waiting;
    if (message.kind == Kind::leaves) meter.state = Meter::State::gone;
    if (message.kind != Kind::joins) continue;
    meter.replies = ::open((folder_ / message.run.data()).c_str(), O_RDWR | O_CLOEXEC);
    if (!freezer_->holds(static_cast<pid_t>(message.pid)))
      throw NoTurns(
          "its trainer runs outside its processes, as in a container, and cannot be stopped");
  }
}

bool ProgramInTurns::all_wait() const {
  const auto any_is = [&](Meter::State state) {
    return std::any_of(meters_.begin(), meters_.end(),
                       [&](const auto& meter) { return meter.second.state == state; });
  };
  return any_is(Meter::State::waiting) && !any_is(Meter::State::running);
}

void ProgramInTurns::take_turn() {
  if (ending_) return;
  resume();
  for (const std::int64_t start_ns = detail::steady_ns(); interrupt() == 0;) {
    pollfd inbox{inbox_, POLLIN, 0};
    const bool has_message = ::poll(&inbox, 1, 50) > 0;
    read_messages();
    if (all_wait()) return stop();
    if (!has_message && (ending_ = program_->ending())) return;
    if (to_seconds(detail::steady_ns() - start_ns) > plan_.patience_seconds)
      throw TurnTooLong(
          fmt::format("it hung: a turn did not end in {:.0f} s", plan_.patience_seconds));
  }
}

}  // namespace stepmeter::cli
