// Gives each run of `sweep` and `ab` a folder of its own, for its logs and for what was made of
// them.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "model/job.hpp"
#include "process/child.hpp"

namespace stepmeter::cli {

/// The first free one of `KIND-1`, `KIND-2` and so on: earlier logs are never written over.
std::filesystem::path new_run_folder(const std::filesystem::path& parent, const char* kind);

/// The file for what the program prints.
inline std::string output_in(const std::filesystem::path& folder) { return folder / "output.log"; }

/// With the variables that make it log to `folder`. `tag` is `name=value`, and 0 steps are no
/// limit.
Invocation metered(Invocation invocation, const std::filesystem::path& folder,
                   const std::string& tag, std::int64_t steps);

/// Empty if it ended well.
std::string ending_text(const Ending& ending);
/// The same, unless the status that the program gave to `finish` stands against its exit code. The
/// last job to end gets that code.
std::string failure_by_exit(const Ending& ending, Jobs& logged);

/// What a relay has said in the trial's output about why it has no figure; empty if nothing.
std::string no_figure_cause(const std::filesystem::path& folder);

/// For a program that leaves no log.
constexpr const char* no_log_failure =
    "it wrote no stepmeter log. To measure it as it is, give --step-line with a pattern for the "
    "line "
    "that it prints for a step, or --whole-program";

/// A meter sees only its own children, and would take the trial's other processes for the host's.
void note_company(const Ending& ending, Jobs& logged);

/// Of a program's meters, the one that trains has most steps, among those that spend much time in
/// them: an idle meter's reads, and an outer meter's steps, also last as long as the training. With
/// a `name`, it is one of that name, or one that has none. Null if there is no such job.
const Job* training_job(const Jobs& jobs, const std::string& name = "");

/// The job that stands for a trial: the one that it logged, if any, and failed if there is a
/// `failure`.
Job job_of_trial(const Job* logged, const std::string& failure,
                 const std::filesystem::path& folder);

/// As a saved summary, so that whoever reads the folder later sees what the command saw.
void record_trial(const Jobs& result, const std::filesystem::path& folder);

}  // namespace stepmeter::cli
