// How the figures of meters that worked together add up, for a whole job or one interval of it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "model/run.hpp"

namespace stepmeter::cli {

/// While one rank pauses, the others wait inside a step, so no rank's own time is the job's. That
/// is the longest of any meter's steps and pauses together, less the longest of their pauses.
class JobTime {
 public:
  void add_meter(std::int64_t batch_ns, std::int64_t paused_ns) {
    add_to(batch_ns, paused_ns);
    longest_ns_ = std::max(longest_ns_, batch_ns);
    paused_ns_ = std::max(paused_ns_, paused_ns);
  }

  [[nodiscard]] std::int64_t batch_ns() const { return longest_ns_ - paused_ns_; }
  [[nodiscard]] std::int64_t paused_ns() const { return paused_ns_; }

 private:
  std::int64_t longest_ns_ = 0;  ///< Of a meter's steps and pauses together.
  std::int64_t paused_ns_ = 0;
};

/// How the work of several runs adds up.
struct WorkDivision {
  std::int64_t replicas = 1;    ///< So many see the same samples.
  std::int64_t devices = 1;     ///< Each with `peak_flops`.
  bool in_one_process = false;  ///< Then each has counted the CPU time of all.
};

/// Work is summed over the replicas, and the parts of a step are the runs' means.
Figures figures_together(const std::vector<const Figures*>& parts, std::int64_t time_ns,
                         const RunOptions& options, WorkDivision division);

/// The intervals in which the meters of a job took the same steps, in order of rank.
Interval merge_intervals(const std::vector<Interval>& meters, const Run& run);

/// Sets the histogram and the quantiles, of which `merged` has none yet.
void merge_step_times(Summary& merged, const std::vector<const Summary*>& parts);

/// A metric comes from the first that has it, and the count and time from the longest.
void merge_pause(PauseTotal& total, const PauseTotal& pause);

}  // namespace stepmeter::cli
