// Sorts meters that are still being watched into jobs, and leaves each as it is.
#pragma once

#include "model/launches.hpp"

namespace stepmeter::cli {

/// Each job's runs, in order of rank, and the oldest job first. A rank whose launch is in doubt is
/// a job of its own, and so is each thread. `runs` are in order of start.
std::vector<Runs> ranks_by_job(const Runs& runs);

/// The same, but the threads of a process are in one job, after its ranks. `runs` may be in any
/// order.
std::vector<Runs> meters_by_job(Runs runs);

}  // namespace stepmeter::cli
