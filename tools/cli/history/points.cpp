#include "history/points.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>
#include <unordered_map>

#include "compare/evidence.hpp"

namespace stepmeter::cli {
namespace {

using Kinds = std::unordered_map<const Job*, std::size_t>;

Kinds kinds_in(const std::vector<Group>& groups) {
  Kinds kinds;
  for (std::size_t kind = 0; kind < groups.size(); ++kind) {
    for (const Job* job : groups[kind].jobs) kinds[job] = kind;
  }
  return kinds;
}

std::string failure_of(const Job& job, const UsualRun& usual, const Gate& gate) {
  std::string failure = gate.metric.flaw_of(job);
  if (!failure.empty()) return failure;
  const std::string diverged = job.diverged_loss(gate.loss, usual.job().summary.not_finite);
  if (!diverged.empty()) return fmt::format("has a {} that is not finite", diverged);
  return usual.doubt_about(job);
}

/// Those of the points on both sides, so that a lasting change in the length of runs is no failure.
JobList runs_near(const std::vector<Point>& points, std::size_t index) {
  constexpr std::size_t reach = 4;
  JobList near;
  for (std::size_t at = index - std::min(index, reach);
       at < std::min(points.size(), index + reach + 1); ++at) {
    for (const Job* job : points[at].runs) {
      if (job->summary.status == Status::ok && job->measured()) near.push_back(job);
    }
  }
  return near.empty() ? points[index].runs : near;
}

std::optional<double> mean_of(const JobList& runs, const Corrections& corrections) {
  std::vector<double> values;
  for (const Job* job : runs) values.push_back(corrections.value_of(*job));
  if (values.empty()) return std::nullopt;
  const LogStatistics sample(values);
  return sample.variance > 0 ? sample.geometric_mean() : values[0];
}

void judge_point(Point& point, const UsualRun& usual, const Gate& gate) {
  for (const Job* job : point.runs) {
    const std::string failure = failure_of(*job, usual, gate);
    if (failure.empty()) {
      point.sound.push_back(job);
    } else {
      point.failure = fmt::format("the run in {} {}", job->source, failure);
    }
  }
}

/// An older commit that has a night to itself is a rollback, and no rerun.
void mark_reruns(std::vector<Point>& points) {
  std::set<std::string> seen;
  std::string current;
  for (std::size_t at = 0; at < points.size(); ++at) {
    Point& point = points[at];
    const bool has_company = (at > 0 && points[at - 1].night == point.night) ||
                             (at + 1 < points.size() && points[at + 1].night == point.night);
    point.rerun =
        !seen.insert(point.at).second && point.tagged && point.at != current && has_company;
    if (!point.rerun) current = point.at;
  }
}

}  // namespace

std::vector<Group> series_of(const std::string& name, const JobList& jobs, const std::string& by) {
  std::vector<Group> groups = like_groups(name, jobs);
  if (groups.size() == 1) return groups;
  const Kinds kinds = kinds_in(groups);
  std::size_t switches = 0;
  std::set<std::string> values;
  bool comparable = true;
  for (std::size_t at = 0; at < jobs.size(); ++at) {
    switches += at > 0 && kinds.at(jobs[at]) != kinds.at(jobs[at - 1]) ? 1U : 0U;
    values.insert(tag_of(*jobs[at], by));
    comparable = comparable && (jobs[at]->nameless || jobs[at]->run.unit == jobs[0]->run.unit) &&
                 tag_of(*jobs[at], sweep_tag).empty() && tag_of(*jobs[at], pair_tag).empty();
  }
  // Each kind may come and go once. Runs of a single night and commit lie side by side.
  const bool in_succession = switches <= 2 * (groups.size() - 1) &&
                             std::max(values.size(), nights_of(jobs).size()) > switches;
  if (comparable && in_succession) return {{name, jobs}};
  return groups;
}

std::vector<Point> points_of(const JobList& jobs, const std::string& by, const Gate& gate) {
  const Kinds kinds = kinds_in(like_groups("", jobs));
  std::vector<Point> points;
  Kinds machines;
  const std::vector<JobList> by_machine = like_machines(jobs);
  for (std::size_t machine = 0; machine < by_machine.size(); ++machine) {
    for (const Job* job : by_machine[machine]) machines[job] = machine;
  }
  std::map<std::tuple<std::string, std::size_t, std::size_t>, std::size_t> indexes;
  std::size_t night = 0;
  double end_seconds = 0;
  for (const Job* job : jobs) {
    night += joins_night(end_seconds, *job) ? 0U : 1U;
    end_seconds = std::max(end_seconds, job->end_seconds());
    const std::string value = tag_of(*job, by);
    std::size_t& index =
        indexes.try_emplace({value, kinds.at(job), machines.at(job)}, points.size()).first->second;
    if (value.empty() || index == points.size() || points[index].night != night) {
      index = points.size();
      points.emplace_back().at = value.empty() ? job->run.started : value;
      points.back().tagged = !value.empty();
      points.back().night = night;
      points.back().machine = machines.at(job);
    }
    points[index].runs.push_back(job);
  }
  mark_reruns(points);
  for (std::size_t index = 0; index < points.size(); ++index)
    judge_point(points[index], UsualRun(runs_near(points, index)), gate);
  return points;
}

Corrections measure_points(std::vector<Point>& points, const Metric& metric) {
  JobList sound;
  for (const Point& point : points)
    sound.insert(sound.end(), point.sound.begin(), point.sound.end());
  Corrections corrections(sound, metric);
  for (Point& point : points) {
    point.value = mean_of(point.sound, corrections);
    for (const Job* run : point.sound) {
      const HostWait wait = corrections.wait_of(*run);
      point.wait.least += wait.least / static_cast<double>(point.sound.size());
      point.wait.most += wait.most / static_cast<double>(point.sound.size());
    }
  }
  return corrections;
}

std::vector<Point> one_for_each_tag(const std::vector<Point>& points,
                                    const Corrections& corrections) {
  std::vector<Point> joined;
  ByName<std::size_t> indexes;
  for (const Point& point : points) {
    const auto [found, is_new] = indexes.try_emplace(point.at, joined.size());
    if (is_new || !point.tagged) {
      joined.push_back(point);
      continue;
    }
    Point& first = joined[found->second];
    first.runs.insert(first.runs.end(), point.runs.begin(), point.runs.end());
    first.sound.insert(first.sound.end(), point.sound.begin(), point.sound.end());
    first.failure = point.failure;
  }
  for (Point& point : joined) point.value = mean_of(point.sound, corrections);
  return joined;
}

}  // namespace stepmeter::cli
