// The line that a person at a terminal gets every few seconds.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>

#include "stepmeter/live/progress.hpp"
#include "stepmeter/prose/text_line.hpp"
#include "stepmeter/prose/wrapping.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

/// Owns the sums since the last line. A line's figures are over those steps, all of one stage.
class ShortLines {
 public:
  STEPMETER_COLD explicit ShortLines(const Run& run) noexcept : run_(run), keeper_(run.options) {}

  /// Returns true if a line is due. The first measured interval does not wait for its time.
  bool add(const Interval& interval) noexcept {
    constexpr std::int64_t period_ns = 3'000'000'000;
    keeper_.add(interval);
    if (std::exchange(stage_, interval.stage) != interval.stage) sums_ = {};
    if (interval.has_rate) sums_.add(point_of(interval));
    return interval.elapsed_ns - last_line_ns_ >= period_ns ||
           (!has_printed_ && stage_ == Stage::measured);
  }

  /// The parts that matter least are left out until the rest fit.
  STEPMETER_COLD std::string take_line(const std::string& unit, std::size_t columns) {
    const std::array<std::string, 5> parts = take_parts(unit);
    std::array<std::string_view, 5> shown{parts[0], parts[1], parts[2], parts[3], parts[4]};
    std::string line;
    for (const std::size_t next_to_go : {2U, 3U, 4U, 1U, 0U}) {
      line = short_line_start;
      for (const std::string_view part : shown) line += part;
      if (columns_of(line) <= (std::min)(columns, std::size_t{80})) break;
      shown[next_to_go] = {};
    }
    return line + '\n';
  }

 private:
  /// The step, the rate, the reader's share, the loss and the time left. Unknown ones are empty.
  STEPMETER_COLD std::array<std::string, 5> take_parts(const std::string& unit) {
    const Progress& progress = keeper_.progress();
    const ProgressPoint sums = std::exchange(sums_, {});
    last_line_ns_ = progress.elapsed_ns;
    has_printed_ = true;
    std::array<std::string, 5> parts{fmt::format("{}", progress.step)};
    if (stage_ != Stage::measured)
      parts[0] += stage_ == Stage::warmup ? " (warm-up)" : " (profiled)";
    if (sums.batch_ns > 0) {
      const bool has_samples = sums.samples > 0;
      parts[1] = fmt::format(
          ", {} {}/s{}",
          number_text(per_second(has_samples ? sums.samples : sums.steps, sums.batch_ns)),
          has_samples ? std::string_view(unit) : "steps", run_.world_size > 1 ? " on rank 0" : "");
      if (sums.reader_ns >= 0)
        parts[2] =
            fmt::format(", reader {:.0f}%", 100 * ratio(sums.reader_ns, sums.batch_ns).value_or(0));
    }
    if (progress.has_loss != 0) parts[3] = ", loss " + fixed(progress.loss, 0);
    if (progress.time_left_ns > 0)
      parts[4] = ", " + span_text(to_seconds(progress.time_left_ns)) + " left";
    return parts;
  }

  const Run& run_;
  ProgressKeeper keeper_;
  ProgressPoint sums_;
  Stage stage_ = Stage::warmup;
  std::int64_t last_line_ns_ = 0;
  bool has_printed_ = false;
};

}  // namespace detail
STEPMETER_NAMESPACE_END
