// Decides which runs worked together: threads of one process, and ranks of one launch.
#pragma once

#include <vector>

#include "model/job.hpp"

namespace stepmeter::cli {

using Runs = std::vector<Job*>;

/// Each set of two or more meters of one name and rank that ran at the same time in one process.
/// `runs` are in order of start.
std::vector<Runs> find_threads(const Runs& runs);

struct Launch {
  Runs runs;
  bool certain = true;  ///< If not, these are the ranks of several launches that look alike.
};

/// `runs` are in order of start. Each ends up in one launch, which may lack ranks.
std::vector<Launch> find_launches(const Runs& runs);

}  // namespace stepmeter::cli
