#include "watch/scope_trace.hpp"

#include <algorithm>
#include <cmath>

#include "output/json.hpp"

namespace stepmeter::cli {

std::string scope_trace(const WatchSnapshot& snapshot,
                        const std::function<std::vector<Scope>(const LiveMeter&)>& scopes_of) {
  // Whole nanoseconds, so that scopes which end together still nest.
  const auto microseconds = [](double seconds) { return std::round(seconds * 1e9) / 1e3; };
  std::vector<std::pair<const LiveMeter*, std::vector<Scope>>> meters;
  double origin = snapshot.now;
  for (const LiveJob& job : snapshot.jobs) {
    for (const LiveMeter* meter : job.meters) {
      std::vector<Scope> scopes = scopes_of(*meter);
      for (const Scope& scope : scopes) origin = std::min(origin, scope.begin);
      if (!scopes.empty()) meters.emplace_back(meter, std::move(scopes));
    }
  }
  Json events = Json::array();
  int track = 0;
  for (auto& [meter, scopes] : meters) {
    const std::string title =
        fmt::format("{}, rank {} (pid {})", meter->run.name, meter->run.rank, meter->pid);
    events.push_back(
        {{"name", "process_name"}, {"ph", "M"}, {"pid", ++track}, {"args", {{"name", title}}}});
    const double last = meter->state == MeterState::finished ? meter->active_at
                        : meter->state == MeterState::dead   ? meter->died_at
                                                             : snapshot.now;
    std::stable_sort(scopes.begin(), scopes.end(), [&](const Scope& left, const Scope& right) {
      return std::pair(left.begin, right.end.value_or(HUGE_VAL)) <
             std::pair(right.begin, left.end.value_or(HUGE_VAL));
    });
    for (const Scope& scope : scopes) {
      const double end = std::max(scope.end.value_or(last), scope.begin);
      events.push_back({{"name", scope.text()},
                        {"ph", "X"},
                        {"pid", track},
                        {"tid", 1},
                        {"ts", microseconds(scope.begin - origin)},
                        {"dur", microseconds(end - scope.begin)},
                        {"args", {{"step", scope.step}, {"open", !scope.end}}}});
    }
  }
  return meters.empty() ? "" : json_line({{"traceEvents", std::move(events)}});
}

}  // namespace stepmeter::cli
