#include "relay/line_steps.hpp"

#include <algorithm>
#include <utility>

#include "stepmeter/basics/escape.hpp"
#include "vocabulary.hpp"

namespace stepmeter::cli {

// An epoch begins where the count began. A number in between is of a rank that lags, or of a remark
// on an earlier step, unless the count goes on from there, as after a rollback.
bool LineSteps::is_counted(std::int64_t number) {
  constexpr int lines_of_a_rollback = 4;
  if (lines_ == 0 || number == number_) return lines_ > 0;
  if (number > number_ || number - longest_stride_ < lowest_) return lagging_lines_ = 0, false;
  if (std::exchange(lagging_number_, number) < number) ++lagging_lines_;
  return lagging_lines_ < lines_of_a_rollback;
}

void LineSteps::check_jump(std::int64_t number) {
  // Each of them takes the meter some nanoseconds.
  constexpr std::int64_t most_steps = 1'000'000;
  const std::int64_t steps = number - number_;
  if (steps > most_steps) {
    problem_ =
        fmt::format("one line stands for {} steps. The group must be the step's number", steps);
  } else if (before_epoch_ && number > *before_epoch_ && number_ < *before_epoch_ &&
             steps > longest_stride_) {
    problem_ = fmt::format(
        "the lines mix two counts: the number went back from {}, and then jumped from {} to {}. "
        "Make "
        "the pattern match only one rank's lines, or one bar's",
        *before_epoch_, number_, number);
  }
  longest_stride_ = std::max(longest_stride_, steps);
  if (steps < 0) before_epoch_ = number_;
}

std::optional<StepsDone> LineSteps::take(const StepMatch& match, std::int64_t read_ns) {
  if (problem_.empty()) problem_ = problem(false);
  if (problem_.empty() && !match.not_a_number.empty()) {
    problem_ = fmt::format("the pattern's first group must be the step's number, and holds '{}'",
                           detail::printable(match.not_a_number.substr(0, 40)));
  }
  const std::int64_t number = match.number.value_or(number_ + 1);
  if (!problem_.empty() || is_counted(number)) return std::nullopt;
  if (lines_ > 0) check_jump(number);
  lowest_ = std::min(lowest_, number);
  const std::int64_t steps = number - std::exchange(number_, number);
  const std::int64_t since_ns = std::exchange(read_ns_, std::max(read_ns_, read_ns));
  if (++lines_ == 1 || !problem_.empty()) return std::nullopt;
  lines_in_bursts_ += read_ns <= since_ns ? 1 : 0;
  steps_ += std::max<std::int64_t>(steps, 0);
  return StepsDone{since_ns, std::max<std::int64_t>(steps, 0), steps < 0};
}

std::string LineSteps::problem(bool is_at_end) const {
  if (!problem_.empty()) return problem_;
  // A relay that waits for a CPU reads up to half of the lines with the one before, and a program
  // with a buffer sends nearly all of them so.
  if (lines_ > (is_at_end ? 1 : 500) && 4 * lines_in_bursts_ >= 3 * (lines_ - 1)) {
    return "the program's lines come in bursts, so their times say nothing. Have it flush its "
           "output after each line, or print less often. If a script sets LD_PRELOAD, have it keep "
           "what is there";
  }
  if (is_at_end && lines_ > 0 && steps_ == 0)
    return "no matching line followed the first with a higher number. The time up to the first is "
           "start-up";
  return "";
}

}  // namespace stepmeter::cli
