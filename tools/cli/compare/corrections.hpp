// What is left out of runs' figures before they are held against each other.
#pragma once

#include <optional>
#include <string>

#include "compare/gate.hpp"
#include "model/machines.hpp"

namespace stepmeter::cli {

/// How some runs are measured, alike for all of them. Two things are not the program's doing, and
/// are taken out if every run tells them exactly: the first steps of turns, and the time for which
/// other work kept it from a CPU.
class Corrections {
 public:
  Corrections() = default;
  /// Each run has the metric.
  Corrections(const JobList& runs, Metric metric);

  [[nodiscard]] bool takes_out_wait() const { return takes_out_wait_; }
  /// Other work took a share of the CPUs that matters, and that is still in the figures.
  [[nodiscard]] bool leaves_in_wait() const { return leaves_in_wait_; }

  /// The figures of the steps that are judged.
  [[nodiscard]] Figures steps_of(const Job& job) const;
  [[nodiscard]] HostWait wait_of(const Job& job) const;

  /// The metric, as it is judged.
  [[nodiscard]] double value_of(const Job& job) const;
  /// The same by the wall clock.
  [[nodiscard]] double wall_value_of(const Job& job) const;
  /// What a value would be if a share of the time were not in it.
  [[nodiscard]] double without(double share, double value) const;
  /// The judged values of some runs.
  [[nodiscard]] LogStatistics sample_of(const JobList& runs) const;

  /// Says what became of the wait for a CPU; empty if there was little.
  [[nodiscard]] std::string note() const;

 private:
  Metric metric_;
  bool drops_lead_ins_ = false;
  bool takes_out_wait_ = false;
  bool leaves_in_wait_ = false;
  double longest_wait_ = 0;  ///< As a share of a run's step time.
};

}  // namespace stepmeter::cli
