// Runs the settings of a sweep, and reads each run's result.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "log/inputs.hpp"
#include "model/metric.hpp"
#include "sweep/grid.hpp"
#include "sweep/ranking.hpp"

namespace stepmeter::cli {

struct TrialOptions {
  int repeat = 3;
  std::int64_t steps = 0;
  double timeout_seconds = 0;
  std::string out;
  std::string name;  ///< Of the run that counts, in a program with several meters.
  Metric metric;
  TextOptions text;
  RelayOptions relay;
};

/// One for each setting, in their order. After an interrupt they hold the results so far. They
/// point into `jobs`, which gets one for each trial.
std::vector<Candidate> run_trials(const std::vector<Setting>& grid, const TrialOptions& options,
                                  Jobs& jobs);

}  // namespace stepmeter::cli
