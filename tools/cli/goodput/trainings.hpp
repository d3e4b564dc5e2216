// Decides which jobs are attempts of one training.
#pragma once

#include <string>
#include <vector>

#include "model/job.hpp"

namespace stepmeter::cli {

struct Attempts {
  JobList jobs;         ///< Oldest first.
  std::string refusal;  ///< Why they cannot be attempts of one training; empty if they can.
  Strings changing_tags;
  bool is_in_doubt = false;  ///< An attempt fits another training just as well.
};

/// `jobs` have one name, and the oldest is first. Each is in one part of the result.
std::vector<Attempts> find_trainings(const JobList& jobs);

}  // namespace stepmeter::cli
