// What the rules remember of a run's intervals, in fixed memory.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "stepmeter/diagnosis/series.hpp"
#include "stepmeter/prose/step_parts.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

/// One or more measured intervals in a row.
struct Pace : TimedSteps {
  Parts parts{};
  double samples = work[0];  ///< It stays, where another measure of work takes the first place.

  void merge(const Pace& later) noexcept {
    TimedSteps::merge(later);
    for (std::size_t at = 0; at < parts.size(); ++at) parts[at] += later.parts[at];
    samples += later.samples;
  }
};

/// Holds the interval before each pause against the slower of the two that follow. One interval
/// may be 30% slower than another by chance, but not after most pauses.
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
    last_step = (std::max)(last_step, pace.step);
    if (stage == Stage::profiled && !window_step) window_step = pace.step;
    if (stage != Stage::measured) return;
    paces.next().merge(pace);
    pause_effect.add(pace, paused);
  }

  PartPlaces parts;
  Series<Pace, 512> paces;
  PauseEffect pause_effect;
  std::optional<std::int64_t> window_step;  ///< One in the first profiling window.
  ByName<std::string> not_finite;  ///< The step by which each metric first was, if that is known.
  bool is_logged = true;           ///< Its intervals are written somewhere.
  bool has_epochs = false;
  std::int64_t last_step = 0;
};

}  // namespace detail
STEPMETER_NAMESPACE_END
