// Turns the jobs of a name into the points of its history.
#pragma once

#include <optional>

#include "compare/corrections.hpp"
#include "compare/gate.hpp"
#include "model/groups.hpp"

namespace stepmeter::cli {

/// The like jobs of one night and one machine model that have one value of a tag, or one job that
/// lacks the tag.
struct Point {
  std::string at;  ///< The tag's value, or else the start time.
  bool tagged = false;
  bool rerun = false;  ///< Of an older commit, beside others. It says nothing of the present level.
  std::size_t night = 0;  ///< Its index among the nights of the history.
  JobList runs;
  JobList sound;                ///< Those that finished their work.
  std::optional<double> value;  ///< Their geometric mean.
  std::size_t machine = 0;      ///< Its index among the CPU and GPU models of the history.
  HostWait wait;                ///< The mean of theirs.
  std::string failure;          ///< Of one of its runs.
};

/// One for each history of a name. Kinds of runs that take turns night after night are apart. A
/// kind that only follows another, as when the batch size was changed, goes on with its history.
std::vector<Group> series_of(const std::string& name, const JobList& jobs, const std::string& by);

/// In order of their first runs.
std::vector<Point> points_of(const JobList& jobs, const std::string& by, const Gate& gate);

/// Gives the points their values, and returns how those are measured.
Corrections measure_points(std::vector<Point>& points, const Metric& metric);

/// Joins the nights of each value of the tag. A failure is that of its last night.
std::vector<Point> one_for_each_tag(const std::vector<Point>& points,
                                    const Corrections& corrections);

}  // namespace stepmeter::cli
