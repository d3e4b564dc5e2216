// Adds up the jobs of one name that a program ran one after another.
#pragma once

#include "model/job.hpp"

namespace stepmeter::cli {

/// All of their work over all of their time. What lies between the first stage's measured steps and
/// the last's, such as a later stage's warm-up, is `outside`. `stages` is not empty, and oldest
/// first.
Job sum_of_stages(const JobList& stages);

}  // namespace stepmeter::cli
