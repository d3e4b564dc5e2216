#include "stacks/profile.hpp"

#include <algorithm>

namespace stepmeter::cli {

void StackSamples::add(const StackSamples& more) {
  for (const auto& [place, time] : more.times) times[place].add(time);
  count += more.count;
  steps += more.steps;
  step_seconds += more.step_seconds;
  cpu_wait_seconds += more.cpu_wait_seconds;
  others_cpu_seconds += more.others_cpu_seconds;
}

SampledTime StackSamples::total_of(TimeKind kind) const {
  SampledTime total;
  for (const auto& [place, time] : times) {
    if (place.kind == kind) total.add(time);
  }
  return total;
}

void Profile::add_step(std::int64_t step, std::int64_t ns, StackSamples of_step) {
  const double seconds = of_step.step_seconds = to_seconds(ns);
  of_step.steps = 1;
  samples.add(of_step);
  step_times.add(ns);
  if (of_step.count == 0 && of_step.cpu_wait_seconds == 0) return;
  const auto place = std::partition_point(
      slowest.begin(), slowest.end(),
      [&](const SampledStep& each) { return each.samples.step_seconds >= seconds; });
  slowest.insert(place, {step, std::move(of_step)});
  if (slowest.size() > most_slow_steps) slowest.pop_back();
}

}  // namespace stepmeter::cli
