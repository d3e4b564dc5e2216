#include "analysis/history.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/evidence.hpp"
#include "analysis/trend.hpp"

namespace stepmeter::cli {
namespace {

constexpr std::size_t fewest_points = 2 * shortest_level;

/// The indexes of points that have a value, and count as one observation.
using Observation = std::vector<std::size_t>;

/// Without tags each run is a point. Those of one night go together, or one bad night would be a
/// change; but one night alone, or a few with many runs, are judged run by run.
std::vector<Observation> observations_in(const std::vector<Point>& points, std::size_t count) {
  std::vector<Observation> single;
  std::vector<Observation> nights;
  const Point* previous = nullptr;
  for (std::size_t at = 0; at < count; ++at) {
    const Point& point = points[at];
    if (!point.value) continue;
    const bool same_night = previous != nullptr && !previous->tagged && !point.tagged &&
                            nights_of({previous->runs.back(), point.runs[0]}).size() == 1;
    if (!same_night) nights.emplace_back();
    nights.back().push_back(at);
    single.push_back({at});
    previous = &point;
  }
  const bool few_long_nights = nights.size() < fewest_points && single.size() > 10 * nights.size();
  return nights.size() == 1 || few_long_nights ? single : nights;
}

/// The trend of a history's first points.
class Course {
 public:
  Course(const std::vector<Point>& points, std::size_t count, const Gate& gate)
      : points_(points), gate_(gate), observations_(observations_in(points, count)) {
    for (const Observation& observation : observations_) {
      Values values;
      for (const std::size_t at : observation) values.push_back(*points[at].value);
      values_.push_back(Sample(values).geometric_mean());
    }
    trend_ = trend_of(values_);
  }

  [[nodiscard]] std::size_t size() const { return values_.size(); }

  [[nodiscard]] std::vector<std::optional<double>> levels() const {
    std::vector<std::optional<double>> levels(points_.size());
    for (std::size_t index = 0; index < size(); ++index) {
      for (const std::size_t at : observations_[index]) levels[at] = trend_.levels[index];
    }
    return levels;
  }

  [[nodiscard]] std::vector<LevelChange> changes() const {
    std::vector<LevelChange> all;
    for (const Move& move : trend_.changes) all.push_back(change_of(move, false));
    for (const Move& move : trend_.drift) all.push_back(change_of(move, true));
    std::stable_sort(all.begin(), all.end(), [](const auto& left, const auto& right) {
      return left.before < right.before;
    });
    return all;
  }

 private:
  [[nodiscard]] double slowdown_of(double share) const {
    return gate_.metric.higher_is_better() ? -share : share;
  }

  /// No later level is back within the tolerance of the old, and the last points are not either.
  [[nodiscard]] bool holds(std::size_t before, std::size_t after) const {
    const auto from_old = [&](double value) {
      return slowdown_of(value / trend_.levels[before] - 1);
    };
    const auto is_beyond = [&](double level) { return from_old(level) > gate_.tolerance + 1e-9; };
    return std::all_of(trend_.levels.begin() + static_cast<std::ptrdiff_t>(after),
                       trend_.levels.end(), is_beyond) &&
           from_old(median_of(slice(values_, size() - shortest_level, size()))) > 0;
  }

  [[nodiscard]] Side runs_of(std::size_t first, std::size_t end) const {
    Side runs;
    for (std::size_t index = first; index < end; ++index) {
      for (const std::size_t at : observations_[index])
        runs.insert(runs.end(), points_[at].sound.begin(), points_[at].sound.end());
    }
    return runs;
  }

  /// Of the observations that lead away from a change, up to the next. The half that is nearest its
  /// level is taken, as an outlier would decide a mean time.
  [[nodiscard]] Side typical_runs(std::size_t from, bool forwards) const {
    constexpr std::size_t reach = 20;
    std::size_t first = forwards ? from : from - std::min(from, reach);
    std::size_t end = forwards ? std::min(size(), from + reach) : from + 1;
    for (const Move& other : trend_.changes) {
      const std::size_t cut = other.place.likeliest;
      if (cut > from)
        end = std::min(end, cut);
      else
        first = std::max(first, cut);
    }
    std::vector<std::pair<double, std::size_t>> distances;
    for (std::size_t at = first; at < end; ++at)
      distances.emplace_back(std::fabs(std::log(values_[at] / trend_.levels[at])), at);
    std::sort(distances.begin(), distances.end());
    distances.resize((distances.size() + 1) / 2);
    Side runs;
    for (const auto& each : distances) {
      const Side some = runs_of(each.second, each.second + 1);
      runs.insert(runs.end(), some.begin(), some.end());
    }
    return runs;
  }

  [[nodiscard]] LevelChange change_of(const Move& move, bool drift) const {
    const Place& place = move.place;
    const std::size_t before = drift ? place.earliest : place.likeliest - 1;
    LevelChange change;
    change.drift = drift;
    change.before = observations_[before].back();
    change.after = observations_[place.likeliest].front();
    change.earliest = observations_[place.earliest].front();
    change.latest = observations_[place.latest].front();
    change.change = move.change;
    change.slowdown = slowdown_of(move.change.estimate);
    change.tolerated = change.slowdown <= gate_.tolerance + 1e-9;
    change.holds = !change.tolerated && holds(before, place.likeliest);
    change.time_changes =
        time_changes(typical_runs(before, false), typical_runs(place.likeliest, true));
    const std::size_t first = drift ? before + 1 : place.earliest;
    change.differences =
        lasting_differences(runs_of(first - std::min(first, shortest_level), first),
                            runs_of(place.latest, std::min(size(), place.latest + shortest_level)));
    return change;
  }

  const std::vector<Point>& points_;
  const Gate& gate_;
  std::vector<Observation> observations_;
  Values values_;  ///< Of each observation, as is all in `trend_`.
  Trend trend_;
};

/// More points may move a change a little, or turn it into a drift.
bool is_same_slowdown(const LevelChange& now, const LevelChange& then) {
  constexpr std::size_t slack = 2;
  return then.holds && now.earliest <= then.latest + slack && then.earliest <= now.latest + slack;
}

void find_news(History& history, const Gate& gate, std::size_t last) {
  const std::size_t known = history.points.size() - std::min(last, history.points.size());
  const std::vector<LevelChange> then = Course(history.points, known, gate).changes();
  for (LevelChange& change : history.changes) {
    const auto is_same = [&](const LevelChange& old) { return is_same_slowdown(change, old); };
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
  if (points.size() == 1 && nights_of(series.jobs).size() > 1) {
    history.notes.push_back(
        fmt::format("The runs of all nights have the same '{}', and are one point. --by '' gives a "
                    "point for each run",
                    options.by));
  }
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
    case Standing::fine: return "fine";
    case Standing::too_short: return "too short";
    case Standing::slower: return "slower";
    default: return "failed";
  }
}

History history_of(const Group& series, const Job& newest_of_all, const Gate& gate,
                   const HistoryOptions& options) {
  History history;
  history.name = series.label;
  history.unit = unit_of(series.jobs, {});
  history.by = options.by;
  history.points = points_of(series.jobs, options.by, gate);
  const Course course(history.points, history.points.size(), gate);
  history.levels = course.levels();
  history.changes = course.changes();
  history.has_enough_points = course.size() >= fewest_points;
  if (!history.has_enough_points) history.standing = Standing::too_short;
  for (LevelChange& change : history.changes) {
    if (change.holds) history.standing = Standing::slower;
    auto& differences = change.differences;
    const auto is_by = [&](const Difference& each) { return each.what == "tag " + options.by; };
    differences.erase(std::remove_if(differences.begin(), differences.end(), is_by),
                      differences.end());
  }
  if (options.alert > 0) find_news(history, gate, options.alert);
  while (history.points[history.newest].runs.back() != series.jobs.back()) ++history.newest;
  if (!history.points[history.newest].failure.empty()) history.standing = Standing::failed;
  add_notes(history, series, options);
  constexpr double most_of_a_day = 18 * 3600;
  const Job& last = *series.jobs.back();
  if (newest_of_all.start_seconds - last.end_seconds() > most_of_a_day)
    history.missing_since = last.run.started.substr(0, 10);
  return history;
}

ByName<Side> names_in_history(const Jobs& jobs, const Strings& names) {
  ByName<Side> all = by_name(jobs, names);
  Side named;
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
    Side& side = each->second;
    side.erase(std::remove_if(side.begin(), side.end(), is_old), side.end());
    each = side.empty() ? all.erase(each) : std::next(each);
  }
  return all;
}

Histories histories_of(const Jobs& jobs, const Gate& gate, const HistoryOptions& options) {
  Histories histories;
  for (const auto& [name, named] : names_in_history(jobs, gate.names)) {
    for (const Group& series : series_of(name, named, options.by))
      histories.push_back(history_of(series, jobs.back(), gate, options));
  }
  return histories;
}

}  // namespace stepmeter::cli
