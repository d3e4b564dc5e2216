// A run's course over its steps, in bounded memory.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "stepmeter/log/timed_steps.hpp"
#include "vocabulary.hpp"

namespace stepmeter::cli {

struct Mean {
  double sum = 0;
  double count = 0;

  void add(const Mean& other) {
    sum += other.sum;
    count += other.count;
  }
  [[nodiscard]] std::optional<double> value() const { return ratio(sum, count); }
};

/// Those that have a value.
ByName<double> values_of(const ByName<Mean>& means);

/// One interval, or several in a row. In a text log each record is one step.
struct Stretch : detail::TimedSteps {
  std::vector<double> parts;  ///< As in `detail::Parts`. Only kept until the run has its findings.
  double cpu_wait_seconds = 0;  ///< Of its seconds.
  /// The rate and the step of its slowest measured interval, so that a stall survives.
  std::optional<std::pair<double, std::int64_t>> slowest;
  bool warmup = false;
  bool profiled = false;
  bool paused = false;
  std::vector<std::string> not_finite;  ///< The metrics that were so here.
  ByName<Mean> metrics;                 ///< Of their finite values.

  void note_rate(double rate, std::int64_t at_step) {
    if (!slowest || std::pair(rate, at_step) < *slowest) slowest = {rate, at_step};
  }
  template <class Seconds>
  void add_parts(const Seconds& more, std::size_t count) {
    parts.resize(std::max(parts.size(), count));
    for (std::size_t at = 0; at < count; ++at) parts[at] += more[at];
  }
  void note_not_finite(const std::string& name) {
    if (!lists(not_finite, name)) not_finite.push_back(name);
  }
  void merge(const Stretch& other);
};

/// Holds at most 512 stretches, in order of step. Which intervals share a stretch depends only on
/// their steps, so the order in which they arrive makes no difference.
class Timeline {
 public:
  /// The stretch to which the interval that ends at `step` is to be added. Valid until the next
  /// call.
  Stretch& at(std::int64_t step) {
    if (points_.empty() || step < last_ || slot_of(step) != slot_of(last_))
      return find_or_add(step);
    points_.back().step = last_ = step;
    return points_.back();
  }

  /// Makes the stretches as wide as they would be with an interval that ends at `step`.
  void reach(std::int64_t step);

  void drop_parts() {
    for (Stretch& stretch : points_) stretch.parts = std::vector<double>();
  }

  [[nodiscard]] const std::vector<Stretch>& points() const { return points_; }

 private:
  [[nodiscard]] std::int64_t slot_of(std::int64_t step) const { return (step - 1) >> width_bits_; }
  Stretch& find_or_add(std::int64_t step);

  std::vector<Stretch> points_;
  std::int64_t first_ = INT64_MAX;
  std::int64_t last_ = 0;
  int width_bits_ = 0;
};

/// Each metric's mean over the steps after `step`.
ByName<double> means_after(const Timeline& timeline, std::int64_t step);

}  // namespace stepmeter::cli
