// Keeps unlike runs apart, so that no command averages them.
#pragma once

#include <string>
#include <vector>

#include "model/job.hpp"

namespace stepmeter::cli {

/// Batch sizes that differ by this factor. A short last batch moves the mean by less.
constexpr double clearly_different = 1.25;

/// The tag that tells one night's code from another's, unless `--by` names another.
constexpr const char* commit_tag = "commit";

/// Empty if the job does not have it.
std::string tag_of(const Job& job, const std::string& tag);

/// Whether one of the jobs is from another trainer's text.
bool lacks_sums(const JobList& side);

struct Group {
  std::string label;  ///< The name, and what tells the group from others of that name.
  JobList jobs;
};

/// Only the jobs of `names`, unless that is empty.
ByName<JobList> by_name(const Jobs& jobs, const Strings& names = {});

/// Parts the jobs of one name by unit, world size, batch size, a sweep's setting and a side of
/// `ab`. A job that died before it showed its batch size goes with the one before it.
std::vector<Group> like_groups(const std::string& name, const JobList& jobs);

/// A night is jobs with no hour between them in which none ran. Whether `later` is of the night
/// that has lasted until `end_seconds`, since 1970.
bool joins_night(double end_seconds, const Job& later);

/// `jobs` are in order of start.
std::vector<JobList> nights_of(const JobList& jobs);

/// Those of the last night that have the newest job's value of the tag. `jobs` is not empty.
JobList latest_runs(const JobList& jobs, const std::string& tag = commit_tag);

}  // namespace stepmeter::cli
