// Works out what each matching line stands for, and whether its time can be trusted.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "relay/step_pattern.hpp"

namespace stepmeter::cli {

/// What has happened since the line before.
struct StepsDone {
  std::int64_t since_ns = 0;
  std::int64_t steps = 0;
  bool begins_epoch = false;  ///< Then nothing tells how much of the time was steps.
};

/// Owns the number and the time of the last line that counted.
class LineSteps {
 public:
  /// Empty for the first line, a number that has been counted, and any line once there is a
  /// `problem`.
  std::optional<StepsDone> take(const StepMatch& match, std::int64_t read_ns);

  /// Why the lines give no figure, to follow `no_figure_words`; empty if they do. Before the end,
  /// only what later lines cannot mend.
  [[nodiscard]] std::string problem(bool is_at_end) const;
  [[nodiscard]] bool has_lines() const { return lines_ > 0; }

 private:
  bool is_counted(std::int64_t number);
  void check_jump(std::int64_t number);

  std::int64_t lines_ = 0;
  std::int64_t lines_in_bursts_ = 0;
  std::int64_t steps_ = 0;
  std::int64_t number_ = 0;
  std::int64_t lowest_ = INT64_MAX;
  std::int64_t longest_stride_ = 1;
  std::optional<std::int64_t> before_epoch_;  ///< The number from which it last went back.
  std::int64_t lagging_number_ = 0;
  int lagging_lines_ = 0;  ///< In a row, each with a higher number.
  std::int64_t read_ns_ = 0;
  std::string problem_;
};

}  // namespace stepmeter::cli
