#include "watch/silence.hpp"

#include <algorithm>
#include <map>

#include "process/hang_limit.hpp"

namespace stepmeter::cli {
namespace {

/// Those that have not ended, by host and pid.
std::map<std::pair<std::string_view, std::int64_t>, LiveMeters> by_process(
    const LiveMeters& meters) {
  std::map<std::pair<std::string_view, std::int64_t>, LiveMeters> processes;
  for (LiveMeter* meter : meters) {
    if (!meter->has_ended()) processes[{meter->run.context.host, meter->pid}].push_back(meter);
  }
  return processes;
}

bool any_completed_a_step(const LiveMeters& meters) {
  return std::any_of(meters.begin(), meters.end(), [](const LiveMeter* meter) {
    return !meter->has_ended() && meter->completed_step;
  });
}

/// A meter that takes no steps while others do is a server's, or waits for its turn.
bool is_in_something_new(const LiveMeter& meter, bool any_completed) {
  return (meter.pause && meter.pause->is_first) ||
         (!meter.completed_step && (meter.took_step || !any_completed));
}

/// The steps of an idle meter, or of an outer one, span many of another meter in its process.
bool spans_other_steps(const LiveMeter& meter, const LiveMeters& of_process) {
  const double seconds = meter.usual_seconds();
  return meter.pid != 0 && !meter.pause &&
         std::any_of(of_process.begin(), of_process.end(), [&](const LiveMeter* other) {
           return other->completed_step && other->usual_seconds() < seconds &&
                  other->active_at > meter.active_at - seconds / 2;
         });
}

/// Ranks that are at one step wait for each other, so one rank's long step may be another's pause.
/// The rank whose steps were shortest then tells how long steps are. It is by the job's name.
ByName<double> longest_steps_in_lockstep(const LiveMeters& meters) {
  ByName<LiveMeters> by_name;
  for (LiveMeter* meter : meters) {
    if (meter->run.world_size > 1 && meter->took_step && !meter->has_ended())
      by_name[meter->run.name].push_back(meter);
  }
  ByName<double> steps;
  for (const auto& [name, ranks] : by_name) {
    const LiveMeter& first = *ranks[0];
    const auto keeps_step = [&](const LiveMeter* rank) {
      return rank->longest.step && std::abs(rank->step() - first.step()) <=
                                       (rank->has_page() ? 1 : rank->run.options.log_every);
    };
    if (!std::all_of(ranks.begin(), ranks.end(), keeps_step)) continue;
    double& least = steps[name] = HUGE_VAL;
    for (const LiveMeter* rank : ranks) least = std::min(least, rank->longest.of(std::nullopt));
  }
  return steps;
}

}  // namespace

double silence_limit(const LiveMeters& meters, double hang_after_seconds) {
  const bool any_completed = any_completed_a_step(meters);
  const ByName<double> in_lockstep = longest_steps_in_lockstep(meters);
  double limit = hang_after_seconds;
  for (const auto& [process, own] : by_process(meters)) {
    for (const LiveMeter* meter : own) {
      const bool is_new = is_in_something_new(*meter, any_completed);
      if (!is_new && spans_other_steps(*meter, own)) continue;
      const auto joint = in_lockstep.find(meter->run.name);
      const double usual =
          joint != in_lockstep.end() && !meter->pause ? joint->second : meter->usual_seconds();
      limit = std::max(limit, hang_limit(hang_after_seconds * (is_new ? 10 : 1), usual) +
                                  (meter->has_page() ? 0 : meter->unlogged_seconds));
    }
  }
  return limit;
}

double last_work_on_something_new(const LiveMeters& meters) {
  const bool any_completed = any_completed_a_step(meters);
  double worked_at = -HUGE_VAL;
  for (const auto& [process, own] : by_process(meters)) {
    const auto waits = [](const LiveMeter* meter) { return meter->wait() != nullptr; };
    if (std::any_of(own.begin(), own.end(), waits)) continue;
    for (const LiveMeter* meter : own) {
      if (is_in_something_new(*meter, any_completed))
        worked_at = std::max(worked_at, meter->worked_at);
    }
  }
  return worked_at;
}

}  // namespace stepmeter::cli
