// Merges the figures of runs that worked together. The runs are used up.
#pragma once

#include "model/launches.hpp"

namespace stepmeter::cli {

/// The meters of one process, in order of start. The result stands for one rank.
Job merge_threads(const Runs& meters);

/// The ranks of one launch, each at most once.
Job merge_ranks(Runs ranks);

}  // namespace stepmeter::cli
