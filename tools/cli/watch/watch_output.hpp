// Shows each look of `watch` in the way that suits where its output goes.
#pragma once

#include <cstdio>
#include <map>
#include <optional>
#include <string>
#include <system_error>

#include "watch/hang_stacks.hpp"
#include "watch/screen.hpp"

namespace stepmeter::cli {

/// A terminal is drawn anew. Anything else gets a line when something changes, and now and then.
class WatchOutput {
 public:
  /// Beside a program it writes to stderr, as stdout is the program's.
  WatchOutput(bool beside_program, bool json, double every_seconds);

  /// They are shown once, with the next look.
  void add_stacks(HangStacks stacks) { stacks_.push_back(std::move(stacks)); }

  void show(const WatchSnapshot& snapshot, const Strings& notes);
  /// Leaves the look for good, below whatever came before.
  void show_last(const WatchSnapshot& snapshot, const Strings& notes, bool is_only_look);

  /// Nobody reads it any more.
  [[nodiscard]] bool is_closed() const { return error_ == std::errc::broken_pipe; }
  /// Of the last write that failed.
  [[nodiscard]] std::error_code error() const { return error_; }

 private:
  void add_lines(const WatchSnapshot& snapshot, const Strings& notes, bool is_due);
  void write(const std::string& text);
  std::string take_stacks_text();
  std::string take_json(const WatchSnapshot& snapshot, Strings notes);

  std::FILE* stream_;
  bool beside_program_;
  bool json_;
  double every_seconds_;
  double due_at_ = 0;
  std::optional<Screen> screen_;
  std::map<std::string, std::string> told_;  ///< For each job and note, what was last said of it.
  std::vector<HangStacks> stacks_;           ///< Not yet shown.
  std::error_code error_;
};

}  // namespace stepmeter::cli
