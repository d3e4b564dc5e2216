// Finds the functions whose time per step changed, from profiles of both sides.
#pragma once

#include "ab/pair_runs.hpp"
#include "compare/comparison.hpp"
#include "stacks/profile.hpp"

namespace stepmeter::cli {

/// The time of a step in the verdict's runs, less the wait for a CPU. Profiles give only shares of
/// it, as they are of other runs, and whole runs are noisy.
struct StepTimes {
  double base_seconds = 0;
  double next_seconds = 0;             ///< For as many samples as in a step of BASE.
  double error_seconds = 0;            ///< The standard error of their difference.
  double longer_cpu_wait_seconds = 0;  ///< If that wait counts for the verdict.

  [[nodiscard]] double slowdown_seconds() const {
    return next_seconds - base_seconds + longer_cpu_wait_seconds;
  }
};

/// `comparison` is of pairs, and has a decision.
StepTimes step_times_of(const Comparison& comparison);

/// Each list has the largest change first.
struct FunctionChanges {
  std::vector<FunctionChange> slower;
  std::vector<FunctionChange> faster;
};

/// Those that stand out from the noise and are large beside the slowdown. One in another thread is
/// listed only if the meter's thread waits longer too, or less long. Each side has the samples of
/// each of its runs.
FunctionChanges function_changes(const Both<std::vector<StackSamples>>& runs,
                                 const StepTimes& times, bool with_pauses);

}  // namespace stepmeter::cli
