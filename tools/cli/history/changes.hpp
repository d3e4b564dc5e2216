// The changes of a history that are the program's doing, and not the machine's or the host's.
#pragma once

#include "history/levels.hpp"
#include "history/machine_factors.hpp"

namespace stepmeter::cli {

struct ProgramChanges {
  std::vector<std::optional<double>> levels;  ///< For each point that has a value.
  std::vector<LevelChange> changes;           ///< Oldest first.
  MachineFactors machine;
  std::size_t observations = 0;  ///< That have a value.
  std::optional<double> last_outlier;
  bool may_hide_slowdown = false;  ///< One would hold but for a shorter wait for a CPU.
};

ProgramChanges program_changes(const std::vector<Point>& points,
                               const std::vector<Observation>& observations,
                               const Corrections& corrections, const Gate& gate);

}  // namespace stepmeter::cli
