// What of a job's speed is the machine's doing: its model, and other work on its host.
#pragma once

#include <string>

#include "model/job.hpp"

namespace stepmeter::cli {

/// The models of a job's CPU and GPU. What the log does not tell is empty.
struct MachineModel {
  explicit MachineModel(const Job& job);

  /// Nothing that both tell differs.
  [[nodiscard]] bool may_be(const MachineModel& other) const;
  [[nodiscard]] std::string text() const;

  std::string cpu;
  std::string gpu;
};

/// Parts jobs by their model, in the order of each model's first job. One that tells no model goes
/// with the first.
std::vector<JobList> like_machines(const JobList& jobs);

/// The share of step time for which other work on the host kept a job from a CPU. Where one thread
/// does the work, that is its wait. Otherwise the job may have been in its own way, and threads
/// wait for each other, so there are only bounds.
struct HostWait {
  double least = 0;
  double most = 0;
  bool is_exact = false;
};

/// The share of their time in which steps waited for a CPU, whoever had it.
double cpu_wait_share(const Figures& steps);

/// `steps` are the job's, or some of them.
HostWait host_wait_of(const Job& job, const Figures& steps);

}  // namespace stepmeter::cli
