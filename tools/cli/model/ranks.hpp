// Groups ranks into jobs, and merges each job's figures.
#pragma once

#include "reading/inputs.hpp"

namespace stepmeter::cli {

/// Oldest first.
Jobs form_jobs(Inputs inputs);

/// `ranks` are of one job, in rank order.
Job merge_ranks(Jobs ranks);

inline Jobs read_jobs(const Strings& paths, const TextOptions& options) {
  return form_jobs(read_inputs(paths, options));
}

}  // namespace stepmeter::cli
