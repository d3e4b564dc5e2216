// Which names of a program's meters `ab` judges, and the one job that stands for each in a run.
#pragma once

#include <optional>
#include <string>

#include "ab/pair_runs.hpp"
#include "compare/gate.hpp"

namespace stepmeter::cli {

/// All the work of that name over all of its time. A program that only prints has any name.
std::optional<Job> job_named(const Jobs& jobs, const std::string& name);

struct JudgedNames {
  Strings names;  ///< The one with most step time first.
  Strings notes;  ///< On the others.
};

/// Those that the gate names. Else all with 5% of the step time on a side, or a loss that diverged.
JudgedNames choose_names(const Both<RunInPair>& runs, const Gate& gate);

}  // namespace stepmeter::cli
