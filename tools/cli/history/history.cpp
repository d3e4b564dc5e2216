#include "history/history.hpp"

#include <algorithm>
#include <cmath>

#include "compare/evidence.hpp"

namespace stepmeter::cli {
namespace {

constexpr double most_of_a_day = 18 * 3600;

/// The index of the first of the last `count` observations. A night's few commits go together.
std::size_t first_of_last(const std::vector<Point>& points,
                          const std::vector<Observation>& observations, std::size_t count) {
  const std::size_t first = observations.size() - std::min(count, observations.size());
  for (std::size_t at = first; at > 0 && first - at < most_in_a_night; --at) {
    if (points[observations[at - 1].back()].night != points[observations[at][0]].night) return at;
  }
  return first;
}

void find_news(History& history, std::vector<Observation> observations, const Gate& gate,
               std::size_t last) {
  observations.resize(first_of_last(history.points, observations, last));
  std::size_t known = observations.empty() ? 0 : observations.back().back() + 1;
  while (known > 0 && history.points[known].rerun &&
         history.points[known].night == history.points[known - 1].night)
    ++known;
  const std::vector<Point> points(history.points.begin(),
                                  history.points.begin() + static_cast<std::ptrdiff_t>(known));
  const std::vector<LevelChange> then =
      program_changes(points, observations, history.corrections, gate).changes;
  for (LevelChange& change : history.changes) {
    const auto is_same = [&](const LevelChange& old) {
      return !old.may_be_hosts && is_same_slowdown(change, old);
    };
    const bool begins_since = !change.drift && change.earliest >= known;
    change.is_news =
        change.holds && (begins_since || std::none_of(then.begin(), then.end(), is_same));
  }
}

void add_notes(History& history, const Group& series, const HistoryOptions& options) {
  const std::vector<Point>& points = history.points;
  const auto untagged = static_cast<std::size_t>(std::count_if(
      points.begin(), points.end(), [](const Point& point) { return !point.tagged; }));
  if (untagged > 0 && (untagged < points.size() || options.by != commit_tag) &&
      !options.by.empty()) {
    history.notes.push_back(fmt::format("Without the tag '{}', and so each a point of its own: {}",
                                        options.by, counted(untagged, "run")));
  }
  const auto reruns = static_cast<std::size_t>(
      std::count_if(points.begin(), points.end(), [](const Point& point) { return point.rerun; }));
  if (reruns > 0)
    history.notes.push_back("Drawn, but not judged: " + counted(reruns, "rerun") +
                            " of older commits");
  const JobList& jobs = series.jobs;
  if (jobs.size() > 1 && !jobs[0]->has_own_start && !jobs[0]->saved &&
      nights_of(jobs).size() == 1) {
    history.notes.emplace_back(
        "Text logs are in the order of their files' times, which here lie close together. If they "
        "were copied, that order may be wrong: copy them with cp -p");
  }
}

void judge_newest(History& history, const Observation& last, const Job& last_run) {
  while (history.points[history.newest].runs.back() != &last_run) ++history.newest;
  for (const std::size_t at : last) {
    if (!history.points[at].failure.empty()) history.failed = at;
  }
  if (history.failed) history.standing = Standing::failed;
}

/// A name has ended once others have run on three days without it, and on more than it has ever
/// left out. Days are counted, so that one run with a wrong date ends nothing.
void judge_absence(History& history, const JobList& jobs, const Values& days, std::size_t news) {
  const auto days_between = [&](const Job& before, double seconds) {
    const auto first =
        std::upper_bound(days.begin(), days.end(), before.end_seconds() + most_of_a_day);
    return static_cast<std::size_t>(std::lower_bound(first, days.end(), seconds) - first);
  };
  std::size_t enough = 3;
  for (std::size_t at = 1; at < jobs.size(); ++at)
    enough =
        std::max(enough, days_between(*jobs[at - 1], jobs[at]->start_seconds - most_of_a_day) + 1);
  const std::size_t absent = days_between(*jobs.back(), INFINITY);
  if (absent > 0) history.missing_since = jobs.back()->run.started.substr(0, 10);
  if (absent < enough) return;
  history.standing = Standing::ended;
  history.has_just_ended = absent < enough + news;
}

/// The jobs of a saved summary belong to one night, so one with no date takes another's.
ByName<double> latest_starts_by_file(const Jobs& jobs) {
  ByName<double> starts;
  for (const Job& job : jobs) starts[job.source] = job.start_seconds;
  return starts;
}

}  // namespace

const char* to_string(Standing standing) {
  switch (standing) {
    case Standing::ended: return "ended";
    case Standing::fine: return "fine";
    case Standing::too_short: return "too short";
    case Standing::inconclusive: return "inconclusive";
    case Standing::slower: return "slower";
    default: return "failed";
  }
}

Values days_with_runs(const Jobs& jobs) {
  Values days;
  for (const Job& job : jobs) {
    if (days.empty() || job.start_seconds > days.back() + most_of_a_day)
      days.push_back(job.start_seconds);
  }
  return days;
}

History history_of(const Group& series, const Values& days, const Gate& gate,
                   const HistoryOptions& options) {
  History history;
  history.name = series.label;
  history.unit = unit_of(series.jobs, {});
  history.by = options.by;
  history.points = points_of(series.jobs, options.by, gate);
  const std::vector<Observation> observations = observations_in(history.points);
  history.corrections = measure_points(history.points, gate.metric);
  ProgramChanges found = program_changes(history.points, observations, history.corrections, gate);
  history.levels = std::move(found.levels);
  history.changes = std::move(found.changes);
  history.machine = std::move(found.machine);
  history.has_enough_points = found.observations >= fewest_points;
  if (!history.has_enough_points) history.standing = Standing::too_short;
  if (found.may_hide_slowdown) history.standing = Standing::inconclusive;
  for (LevelChange& change : history.changes) {
    if (change.holds || change.may_be_hosts)
      history.standing =
          std::max(history.standing, change.holds ? Standing::slower : Standing::inconclusive);
    auto& differences = change.differences;
    const auto is_by = [&](const Difference& each) { return each.what == "tag " + options.by; };
    differences.erase(std::remove_if(differences.begin(), differences.end(), is_by),
                      differences.end());
  }
  judge_newest(history, observations.back(), *series.jobs.back());
  judge_absence(history, series.jobs, days, options.alert);
  if (options.alert > 0 && history.standing != Standing::ended)
    find_news(history, observations, gate, options.alert);
  if (std::string note = history.corrections.note(); !note.empty())
    history.notes.push_back(std::move(note));
  if (history.standing == Standing::inconclusive) {
    history.notes.emplace_back(
        "The wait for a CPU changed by enough to hide or to explain a slowdown. Settle that with "
        "'stepmeter ab'");
  }
  if (const auto share = found.last_outlier) {
    history.notes.push_back(fmt::format(
        "The latest value is {:+.1f}% from the level. It takes three such points to make a change",
        100 * *share));
  }
  add_notes(history, series, options);
  return history;
}

ByName<JobList> names_in_history(const Jobs& jobs, const Strings& names) {
  ByName<JobList> all = by_name(jobs, names);
  JobList named;
  for (const Job& job : jobs) {
    if (!job.nameless) named.push_back(&job);
  }
  if (named.empty() || named.size() == jobs.size()) return all;
  const double last_night = nights_of(named).back()[0]->start_seconds - long_silence_seconds;
  const ByName<double> starts = latest_starts_by_file(jobs);
  const auto is_old = [&](const Job* job) {
    return job->nameless && starts.at(job->source) < last_night;
  };
  for (auto each = all.begin(); each != all.end();) {
    const JobList& side = each->second;
    each = std::all_of(side.begin(), side.end(), is_old) ? all.erase(each) : std::next(each);
  }
  return all;
}

Histories histories_of(const Jobs& jobs, const Gate& gate, const HistoryOptions& options) {
  Histories histories;
  const Values days = days_with_runs(jobs);
  for (const auto& [name, named] : names_in_history(jobs, gate.names)) {
    for (const Group& series : series_of(name, named, options.by))
      histories.push_back(history_of(series, days, gate, options));
  }
  return histories;
}

}  // namespace stepmeter::cli
