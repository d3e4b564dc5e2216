// Merges the figures of runs that worked together. The runs are used up.
#pragma once

#include "model/launches.hpp"

namespace stepmeter::cli {

/// The meters of one process, in order of start. The result stands for one rank.
Job merge_threads(const Runs& meters);

/// The ranks of one launch, each at most once.
Job merge_ranks(Runs ranks);

/// The intervals in which the meters of a job took the same steps, in order of rank.
Interval merge_intervals(const std::vector<Interval>& meters, const Run& run);

/// A metric comes from the first that has it, and the count and time from the longest.
void merge_pause(PauseTotal& total, const PauseTotal& pause);

}  // namespace stepmeter::cli
