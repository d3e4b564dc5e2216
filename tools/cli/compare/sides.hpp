// Chooses the jobs that are held against each other, name by name.
#pragma once

#include "compare/gate.hpp"

namespace stepmeter::cli {

struct ComparedJobs {
  JobList base;
  JobList next;
  Strings doubts;  ///< Why these sides can give no verdict.
  Strings notes;
  std::vector<double> earlier_pairs;
  bool older_than_base = false;  ///< NEW shared runs with BASE, and its others are all older.
};

/// Applies `--name` and `--last`, and leaves out of NEW what BASE has too.
ByName<ComparedJobs> choose_sides(const Jobs& base, const Jobs& next, const Gate& gate);

/// Applies `--last`.
void keep_newest(JobList& side, const Gate& gate);

}  // namespace stepmeter::cli
