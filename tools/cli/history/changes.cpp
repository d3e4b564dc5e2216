#include "history/changes.hpp"

#include <algorithm>
#include <set>

namespace stepmeter::cli {
namespace {

std::set<std::size_t> machines_in_use(const std::vector<Point>& points) {
  std::set<std::size_t> machines;
  for (std::size_t at = points.size() - std::min(points.size(), most_in_a_night);
       at < points.size(); ++at)
    machines.insert(points[at].machine);
  return machines;
}

std::vector<Observation> on_machine(const std::vector<Point>& points,
                                    std::vector<Observation> observations, std::size_t machine) {
  const auto is_other = [&](std::size_t at) { return points[at].machine != machine; };
  for (Observation& each : observations)
    each.erase(std::remove_if(each.begin(), each.end(), is_other), each.end());
  return observations;
}

/// Among all models' points, a slowdown of one alone may look like noise.
void add_slowdowns_of(const Levels& one_model, const std::vector<Point>& points,
                      std::vector<LevelChange>& changes) {
  for (LevelChange& change : one_model.changes()) {
    if (!change.holds) continue;
    change.earliest = std::min(change.earliest, change.before + 1);
    const auto is_same = [&](const LevelChange& known) { return is_same_slowdown(change, known); };
    if (std::any_of(changes.begin(), changes.end(), is_same)) continue;
    change.only_on = MachineModel(*points[change.after].runs[0]).text();
    const auto is_later = [&](const LevelChange& known) { return known.before > change.before; };
    const auto place = std::find_if(changes.begin(), changes.end(), is_later);
    changes.insert(place, std::move(change));
  }
}

}  // namespace

ProgramChanges program_changes(const std::vector<Point>& points,
                               const std::vector<Observation>& observations,
                               const Corrections& corrections, const Gate& gate) {
  ProgramChanges found;
  found.machine = machine_factors(points);
  Values factors = found.machine.of_points;
  const Levels levels(points, observations, factors, corrections, gate);
  found.levels = levels.levels();
  found.changes = levels.changes();
  found.observations = levels.size();
  found.last_outlier = levels.last_outlier();
  if (found.machine.of_models.size() > 1) {
    for (const std::size_t machine : machines_in_use(points))
      add_slowdowns_of(
          Levels(points, on_machine(points, observations, machine), factors, corrections, gate),
          points, found.changes);
  }
  if (!corrections.leaves_in_wait()) return found;
  for (std::size_t at = 0; at < points.size(); ++at)
    factors[at] /= corrections.without(points[at].wait.most, 1);
  const std::vector<LevelChange> without_wait =
      Levels(points, observations, factors, corrections, gate).changes();
  found.may_hide_slowdown =
      std::any_of(without_wait.begin(), without_wait.end(),
                  [](const LevelChange& change) { return change.holds || change.may_be_hosts; });
  return found;
}

}  // namespace stepmeter::cli
