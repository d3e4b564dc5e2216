#include "history/levels.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "compare/evidence.hpp"
#include "compare/second_looks.hpp"

namespace stepmeter::cli {

std::vector<Observation> observations_in(const std::vector<Point>& points) {
  std::vector<Observation> single;
  std::vector<Observation> nights;
  const Point* previous = nullptr;
  for (std::size_t at = 0; at < points.size(); ++at) {
    const Point& point = points[at];
    if (point.rerun) continue;
    const bool same_night =
        previous != nullptr && !previous->tagged && !point.tagged && previous->night == point.night;
    if (!same_night) nights.emplace_back();
    nights.back().push_back(at);
    single.push_back({at});
    previous = &point;
  }
  const bool few_long_nights =
      nights.size() < fewest_points && single.size() > most_in_a_night * nights.size();
  return nights.size() == 1 || few_long_nights ? single : nights;
}

bool is_same_slowdown(const LevelChange& now, const LevelChange& then) {
  constexpr std::size_t slack = 2;
  return !then.tolerated && now.earliest <= then.latest + slack &&
         then.earliest <= now.latest + slack;
}

Levels::Levels(const std::vector<Point>& points, const std::vector<Observation>& observations,
               Values factors, const Corrections& corrections, const Gate& gate)
    : points_(points), factors_(std::move(factors)), corrections_(corrections), gate_(gate) {
  for (const Observation& observation : observations) {
    Values values;
    Observation sound;
    for (const std::size_t at : observation) {
      if (points[at].value) values.push_back(*points[at].value / factors_[at]), sound.push_back(at);
    }
    if (sound.empty()) continue;
    observations_.push_back(std::move(sound));
    values_.push_back(LogStatistics(values).geometric_mean());
  }
  trend_ = trend_of(values_);
  add_short_first_level();
}

/// One or two points are too few for a level. But at the start they are one if nothing later comes
/// near their speed, as noise seldom makes a run much faster.
void Levels::add_short_first_level() {
  const std::size_t first_cut = trend_.changes.empty() ? size() : trend_.changes[0].place.likeliest;
  for (const std::size_t count : {2U, 1U}) {
    if (first_cut < count + shortest_level) continue;
    const double far = std::max(gate_.tolerance, (count == 1 ? 5 : 3) * noise());
    const Values first = slice(values_, 0, count);
    const auto is_far_behind = [&](double later) {
      return slowdown_of(later / first[0] - 1) > far && slowdown_of(later / first.back() - 1) > far;
    };
    const Values rest = slice(values_, count, size());
    if (!std::all_of(rest.begin(), rest.end(), is_far_behind)) continue;
    const double next = trend_.levels[count];
    const auto [least, most] = std::minmax(first[0], first.back());
    std::fill_n(trend_.levels.begin(), count, median_of(first));
    trend_.changes.insert(
        trend_.changes.begin(),
        {{count, count, count},
         {next / trend_.levels[0] - 1, Bounds{next / most * std::exp(-2 * noise()) - 1,
                                              next / least * std::exp(2 * noise()) - 1}}});
    return;
  }
}

double Levels::noise() const {
  Values logarithms;
  for (const double value : values_) logarithms.push_back(std::log(value));
  return noise_of(logarithms);
}

std::vector<std::optional<double>> Levels::levels() const {
  std::vector<std::optional<double>> levels(points_.size());
  for (std::size_t index = 0; index < size(); ++index) {
    for (const std::size_t at : observations_[index])
      levels[at] = trend_.levels[index] * factors_[at];
  }
  return levels;
}

std::vector<LevelChange> Levels::changes() const {
  std::vector<std::tuple<std::size_t, bool, const Move*>> moves;
  moves.reserve(trend_.changes.size());
  for (const Move& move : trend_.changes)
    moves.emplace_back(move.place.likeliest - 1, false, &move);
  for (const Move& move : trend_.drift) moves.emplace_back(move.place.earliest, true, &move);
  std::sort(moves.begin(), moves.end());
  std::vector<LevelChange> all;
  std::size_t from = 0;  // Where the slowdowns began that have been tolerated so far.
  for (const auto& [before, drift, move] : moves) {
    if (all.empty() || !all.back().tolerated || slowdown_between(from, before) <= 0) from = before;
    LevelChange& change = all.emplace_back(change_of(*move, before, drift));
    const std::size_t after = move->place.likeliest;
    const double in_all = change.slowdown > 0 && from != before ? slowdown_between(from, after) : 0;
    change.tolerated = std::max(change.slowdown, in_all) <= gate_.tolerance + 1e-9;
    const bool lasts = !change.tolerated && holds(from, after);
    change.may_be_hosts = change.may_be_hosts && lasts;
    change.holds = lasts && !change.may_be_hosts;
  }
  return all;
}

std::optional<double> Levels::last_outlier() const {
  if (size() <= shortest_level) return std::nullopt;
  const double share = values_.back() / trend_.levels.back() - 1;
  const bool is_far = slowdown_of(share) > std::max(gate_.tolerance, 5 * noise());
  return is_far ? std::optional(share) : std::nullopt;
}

double Levels::slowdown_of(double share) const {
  return gate_.metric.higher_is_better() ? -share : share;
}

double Levels::slowdown_between(std::size_t before, std::size_t after) const {
  return slowdown_of(trend_.levels[after] / trend_.levels[before] - 1);
}

/// No later level is back within the tolerance of the old, and the last points are not either.
bool Levels::holds(std::size_t before, std::size_t after) const {
  const auto from_old = [&](double value) {
    return slowdown_of(value / trend_.levels[before] - 1);
  };
  const auto is_beyond = [&](double level) { return from_old(level) > gate_.tolerance + 1e-9; };
  return std::all_of(trend_.levels.begin() + static_cast<std::ptrdiff_t>(after),
                     trend_.levels.end(), is_beyond) &&
         from_old(median_of(slice(values_, size() - shortest_level, size()))) > 0;
}

JobList Levels::runs_of(std::size_t first, std::size_t end) const {
  JobList runs;
  for (std::size_t index = first; index < end; ++index) {
    for (const std::size_t at : observations_[index])
      runs.insert(runs.end(), points_[at].sound.begin(), points_[at].sound.end());
  }
  return runs;
}

/// Of the observations that lead away from a change, up to the next. The half that is nearest its
/// level is taken, as an outlier would decide a mean time.
JobList Levels::typical_runs(std::size_t from, bool forwards) const {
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
  JobList runs;
  for (const auto& each : distances) {
    const JobList some = runs_of(each.second, each.second + 1);
    runs.insert(runs.end(), some.begin(), some.end());
  }
  return runs;
}

LevelChange Levels::change_of(const Move& move, std::size_t before, bool drift) const {
  const Place& place = move.place;
  LevelChange change;
  change.drift = drift;
  change.before = observations_[before].back();
  change.after = observations_[place.likeliest].front();
  change.earliest = observations_[place.earliest].front();
  change.latest = observations_[place.latest].front();
  change.change = move.change;
  change.slowdown = slowdown_of(move.change.estimate);
  const JobList old_runs = typical_runs(before, false);
  const JobList new_runs = typical_runs(place.likeliest, true);
  if (gate_.metric.is_wall_time())
    change.time_changes = time_changes(old_runs, new_runs, corrections_, false);
  if (corrections_.takes_out_wait())
    change.wall_change = wall_change_of(old_runs, new_runs, corrections_);
  if (corrections_.leaves_in_wait()) {
    const double rest = slowdown_of(change_without_wait(move.change.estimate, old_runs, new_runs,
                                                        corrections_, &HostWait::least));
    change.may_be_hosts = rest <= gate_.tolerance && rest < change.slowdown - 0.01;
  }
  const std::size_t first = drift ? before + 1 : place.earliest;
  change.differences =
      lasting_differences(runs_of(first - std::min(first, shortest_level), first),
                          runs_of(place.latest, std::min(size(), place.latest + shortest_level)));
  const std::int64_t old_steps = UsualRun(old_runs).job().summary.steps;
  const std::int64_t new_steps = UsualRun(new_runs).job().summary.steps;
  if (std::min(old_steps, new_steps) < std::max(old_steps, new_steps) / 2) {
    change.differences.push_back(
        {"the number of measured steps", std::to_string(old_steps), std::to_string(new_steps)});
  }
  return change;
}

}  // namespace stepmeter::cli
