// Keeps a list of slow steps in order, and says when one of them ended.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "stepmeter/api/records.hpp"
#include "stepmeter/basics/text.hpp"
#include "stepmeter/prose/quantities.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

constexpr std::size_t most_slow_steps = 8;

/// Of two alike, the earlier counts as the slower.
inline bool is_slower(const SlowStep& left, const SlowStep& right) noexcept {
  return left.batch_ns != right.batch_ns ? left.batch_ns > right.batch_ns : left.step < right.step;
}

/// `steps` stays slowest first, and no longer than `most_slow_steps`.
STEPMETER_COLD inline void add_slow_step(std::vector<SlowStep>& steps, SlowStep&& step) {
  steps.push_back(std::move(step));
  for (std::size_t at = steps.size() - 1; at > 0 && is_slower(steps[at], steps[at - 1]); --at)
    std::swap(steps[at], steps[at - 1]);
  if (steps.size() > most_slow_steps) steps.pop_back();
}

/// Such as `03:12:07 UTC on day 2`, for a time in a run. Day 1 is that of `started`.
STEPMETER_COLD inline std::string time_of_day(std::string_view started, std::int64_t elapsed_ns) {
  constexpr std::string_view form = "2026-01-01T00:00:00";
  constexpr std::int64_t day = 86'400;
  if (started.size() < form.size()) return duration_text(elapsed_ns) + " into the run";
  std::int64_t seconds = 0;
  for (const std::size_t at : {11U, 14U, 17U})
    seconds = seconds * 60 + parse_integer(started.substr(at, 2)).value_or(0);
  const std::string_view fraction = started.substr(form.size(), 4);
  const std::int64_t millis =
      fraction.size() == 4 ? parse_integer(fraction.substr(1)).value_or(0) : 0;
  seconds += (elapsed_ns / 1'000'000 + millis) / 1000;
  return fmt::format("{:02}:{:02}:{:02} UTC", seconds / 3600 % 24, seconds / 60 % 60,
                     seconds % 60) +
         (seconds >= day ? fmt::format(" on day {}", seconds / day + 1) : "");
}

}  // namespace detail
STEPMETER_NAMESPACE_END
