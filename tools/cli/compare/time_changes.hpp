// Where step time went, between two sets of runs.
#pragma once

#include <string>
#include <vector>

#include "compare/corrections.hpp"

namespace stepmeter::cli {

/// Mean seconds per step.
struct TimeChange {
  std::string part;
  double base = 0;
  double next = 0;
  bool beyond_noise = false;
};

/// For reader_cost, each phase, sync and the rest of a step. Those beyond the noise come first, and
/// of these the largest. The parts hold the wait for a CPU. So where that is taken out, and was not
/// alike on both sides, the parts are only the time on a CPU and the time asleep. With `paired`,
/// the sides' runs belong together in their order.
std::vector<TimeChange> time_changes(const JobList& base, const JobList& next,
                                     const Corrections& corrections, bool paired);

/// The pauses that changed beyond the noise, in seconds for each time.
struct PauseChanges {
  std::vector<TimeChange> pauses;
  double wall_time_change = 0;  ///< Of a whole run, as a share of BASE's.
};

PauseChanges pause_changes(const JobList& base, const JobList& next, bool paired);

}  // namespace stepmeter::cli
