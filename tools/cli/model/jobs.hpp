// Forms jobs from all that was read. This is the one place that decides what counts as a sample.
#pragma once

#include "model/job.hpp"

namespace stepmeter::cli {

/// Sets what follows from the figures of a job that is one run. Without `counted_aborts`, aborted
/// steps are also judged by their time.
void describe_lone_run(Job& job, bool counted_aborts);

/// `read` holds lone runs, and the jobs of saved summaries. In the result each run counts once,
/// those that worked together are merged, and the oldest job comes first.
Jobs form_jobs(Jobs read);

}  // namespace stepmeter::cli
