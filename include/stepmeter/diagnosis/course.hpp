// What the rules remember of a run's intervals, in fixed memory.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "stepmeter/api/records.hpp"
#include "stepmeter/basics/text.hpp"
#include "stepmeter/diagnosis/series.hpp"
#include "stepmeter/log/figures.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

/// Work by each of its measures: samples (or steps, where none are counted), FLOPs, and counters.
using Work = std::array<double, 6>;

/// Gives the first counters of a run their places in `Work`.
class WorkMeasures {
 public:
  Work of(const Figures& figures) {
    Work work{work_of(figures), figures.flops.value_or(0)};
    constexpr std::size_t first_counter = 2;
    for (const auto& [name, counter] : figures.counters) {
      if (first_counter + counters_.size() < work.size() && !lists(counters_, name))
        append(counters_, name);
      for (std::size_t at = 0; at < counters_.size(); ++at) {
        if (counters_[at] == name) work[first_counter + at] = counter.total;
      }
    }
    return work;
  }

 private:
  std::vector<std::string> counters_;
};

/// One or more measured intervals in a row.
struct Pace {
  std::int64_t step = 0;  ///< The last.
  Work work{};
  double seconds = 0;
  double steps = 0;

  void merge(const Pace& later) noexcept {
    step = later.step;
    for (std::size_t at = 0; at < work.size(); ++at) work[at] += later.work[at];
    seconds += later.seconds;
    steps += later.steps;
  }
  [[nodiscard]] double cost(std::size_t measure = 0) const noexcept {
    return ratio(seconds, work[measure]).value_or(0);
  }
};

/// Holds the interval before each pause against the slower of the two that follow.
struct PauseEffect {
  void add(const Pace& pace, bool paused) noexcept {
    if (is_waiting) {
      const Pace& slower = !paused && pace.cost() > with_pause.cost() ? pace : with_pause;
      ++pauses;
      if (slower.cost() >= 1.3 * quiet.cost()) ++slow_pauses;
      before.merge(quiet);
      after.merge(slower);
    }
    is_waiting = paused && since_pause >= 2;
    since_pause = paused ? 0 : since_pause + 1;
    (paused ? with_pause : quiet) = pace;
  }

  Pace before;  ///< Summed over the pauses, as is `after`.
  Pace after;
  std::int64_t pauses = 0;
  std::int64_t slow_pauses = 0;

  Pace quiet;  ///< The last interval with no pause.
  Pace with_pause;
  std::int64_t since_pause = 0;  ///< Intervals.
  bool is_waiting = false;       ///< For the interval after `with_pause`.
};

/// Owns the run's pace in at most 512 points.
struct Course {
  /// In order of step.
  void add(const Pace& pace, Stage stage, bool paused) {
    last_step = pace.step;
    if (stage == Stage::profiled && !window_step) window_step = pace.step;
    if (stage != Stage::measured) return;
    paces.next().merge(pace);
    pause_effect.add(pace, paused);
  }

  const char* warmup_setting = "STEPMETER_WARMUP=";  ///< What a number of steps follows.
  Series<Pace, 512> paces;
  PauseEffect pause_effect;
  std::optional<std::int64_t> window_step;  ///< One in the first profiling window.
  ByName<std::string> not_finite;  ///< The step by which each metric first was, if that is known.
  bool is_logged = true;           ///< Its intervals are written somewhere.
  std::int64_t last_step = 0;
};

}  // namespace detail
STEPMETER_NAMESPACE_END
