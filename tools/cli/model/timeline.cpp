#include "model/timeline.hpp"

#include <utility>

namespace stepmeter::cli {
namespace {

constexpr std::int64_t most_stretches = 512;

}  // namespace

ByName<double> values_of(const ByName<Mean>& means) {
  ByName<double> values;
  for (const auto& [name, mean] : means) {
    if (const auto value = mean.value()) values[name] = *value;
  }
  return values;
}

void Stretch::merge(const Stretch& other) {
  TimedSteps::merge(other);
  add_parts(other.parts, other.parts.size());
  cpu_wait_seconds += other.cpu_wait_seconds;
  if (other.slowest) note_rate(other.slowest->first, other.slowest->second);
  warmup = warmup || other.warmup;
  profiled = profiled || other.profiled;
  paused = paused || other.paused;
  for (const std::string& name : other.not_finite) note_not_finite(name);
  for (const auto& [name, sums] : other.metrics) metrics[name].add(sums);
}

void Timeline::reach(std::int64_t step) {
  first_ = std::min(first_, step);
  const std::int64_t last = std::max(last_, step);
  if (slot_of(last) - most_stretches < slot_of(first_)) return;
  while (slot_of(last) - most_stretches >= slot_of(first_)) ++width_bits_;
  for (Stretch& stretch : std::exchange(points_, {})) {
    if (!points_.empty() && slot_of(points_.back().step) == slot_of(stretch.step)) {
      points_.back().merge(stretch);
    } else {
      points_.push_back(std::move(stretch));
    }
  }
}

Stretch& Timeline::find_or_add(std::int64_t step) {
  reach(step);
  last_ = std::max(last_, step);
  auto place = std::partition_point(points_.begin(), points_.end(), [&](const Stretch& stretch) {
    return slot_of(stretch.step) < slot_of(step);
  });
  if (place == points_.end() || slot_of(place->step) != slot_of(step))
    place = points_.emplace(place);
  place->step = std::max(place->step, step);
  return *place;
}

ByName<double> means_after(const Timeline& timeline, std::int64_t step) {
  ByName<Mean> means;
  for (const Stretch& stretch : timeline.points()) {
    if (stretch.step <= step) continue;
    for (const auto& [name, sums] : stretch.metrics) means[name].add(sums);
  }
  return values_of(means);
}

}  // namespace stepmeter::cli
