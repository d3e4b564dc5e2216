#include "watch/watch_output.hpp"

#include <chrono>
#include <utility>

#include "stepmeter/system/file.hpp"
#include "stepmeter/system/process.hpp"
#include "watch/alarms.hpp"

namespace stepmeter::cli {

WatchOutput::WatchOutput(bool beside_program, bool json, double every_seconds)
    : stream_(beside_program ? stderr : stdout),
      beside_program_(beside_program),
      json_(json),
      every_seconds_(every_seconds) {
  if (!json && is_terminal(stream_)) screen_.emplace(stream_, beside_program);
}

void WatchOutput::write(const std::string& text) {
  if (text.empty()) return;
  const std::error_code error = detail::File(stream_).write(text);
  if (error) error_ = error;
}

std::string WatchOutput::take_stacks_text() {
  std::string text;
  for (const HangStacks& stacks : std::exchange(stacks_, {})) {
    const Strings lines = lines_of(stacks);
    if (!lines.empty())
      text += fmt::format("The threads of {}:\n{}\n", detail::printable(stacks.job),
                          joined(lines, "\n"));
  }
  return text;
}

std::string WatchOutput::take_json(const WatchSnapshot& snapshot, Strings notes) {
  Json list = Json::array();
  for (const HangStacks& stacks : std::exchange(stacks_, {})) {
    add_json(list, stacks);
    if (!stacks.problem.empty()) notes.push_back(stacks.problem);
  }
  return look_json(snapshot, notes, std::move(list));
}

void WatchOutput::add_lines(const WatchSnapshot& snapshot, const Strings& notes, bool is_due) {
  const std::string time = detail::rfc3339(std::chrono::system_clock::now()).substr(0, 19);
  std::map<std::string, std::string> told;
  std::string text;
  const auto add = [&](const std::string& line) {
    text += fmt::format("{}Z {}\n", time, detail::printable(line));
  };
  for (const LiveJob& job : snapshot.jobs) {
    const std::string key = fmt::format("{} {}", job.meters[0]->run.run, job.meters[0]->run.rank);
    const std::string warning = memory_warning_of(job);
    const std::string& standing = told[key] =
        fmt::format("{} {} {} {}", to_string(job.state()), ranks_text(job.suspects),
                    job.silent.size(), warning.empty());
    const bool is_news = told_[key] != standing;
    if (is_news ||
        (is_due && job.state() != MeterState::finished && job.state() != MeterState::dead)) {
      add(status_line(job, snapshot.now));
      if (!warning.empty()) add(warning);
    }
    if (const std::string alarm = is_news ? alarm_of(job, snapshot.now) : ""; !alarm.empty())
      add(alarm);
  }
  Strings said_once = notes;
  if (!snapshot.program_alarm.empty()) said_once.push_back(snapshot.program_alarm);
  for (const std::string& note : said_once) {
    if (told_.count(note) == 0) add(note);
    told[note];
  }
  told_ = std::move(told);
  if (!text.empty() || !stacks_.empty())
    write(json_ ? take_json(snapshot, notes) : text + take_stacks_text());
}

void WatchOutput::show(const WatchSnapshot& snapshot, const Strings& notes) {
  if (screen_ && !stacks_.empty()) {  // They are too long for the view, and go above it.
    screen_.reset();
    write(take_stacks_text());
    screen_.emplace(stream_, beside_program_);
  }
  if (screen_) return screen_->draw(view_lines(snapshot, notes, screen_->size()));
  const bool is_due = snapshot.now >= due_at_;
  if (is_due) due_at_ = snapshot.now + every_seconds_;
  add_lines(snapshot, notes, is_due);
}

void WatchOutput::show_last(const WatchSnapshot& snapshot, const Strings& notes,
                            bool is_only_look) {
  if (json_ && is_only_look) return write(take_json(snapshot, notes));
  if (!screen_ && !is_only_look) return add_lines(snapshot, notes, false);
  screen_.reset();
  ViewSize size = view_size_of(stream_);
  size.lines = SIZE_MAX;
  for (const std::string& line : view_lines(snapshot, notes, size)) write(line + '\n');
  write(take_stacks_text());
}

}  // namespace stepmeter::cli
