// A run's course over its steps, in bounded memory.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string_view>

#include "outcome.hpp"
#include "stepmeter/core/numbers.hpp"
#include "stepmeter/core/records.hpp"
#include "stepmeter/core/series.hpp"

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

/// One interval, or several in a row. In a text log each record is one step of one sample.
struct Stretch {
  std::int64_t step = 0;  ///< The last.
  double steps = 0;
  double work = 0;  ///< Samples, or steps where no samples are counted.
  double seconds = 0;
  std::optional<double> lowest_rate;  ///< Of its measured intervals, so that a stall survives.
  bool warmup = false;
  bool profiled = false;
  bool paused = false;
  ByName<Mean> metrics;  ///< Finite values only.

  void note_rate(double rate) { lowest_rate = std::min(rate, lowest_rate.value_or(rate)); }

  void note_metric(std::string_view name, const Mean& mean) {
    auto found = metrics.find(name);
    if (found == metrics.end()) found = metrics.emplace(name, Mean{}).first;
    found->second.add(mean);
  }

  void merge(const Stretch& later) {
    step = later.step;
    steps += later.steps;
    work += later.work;
    seconds += later.seconds;
    if (later.lowest_rate) note_rate(*later.lowest_rate);
    warmup = warmup || later.warmup;
    profiled = profiled || later.profiled;
    paused = paused || later.paused;
    for (const auto& [name, mean] : later.metrics) note_metric(name, mean);
  }
};

using Timeline = detail::Series<Stretch, 512>;

/// Each metric's mean over the last tenth of the steps, or its last value if it has none there.
inline ByName<double> tail_means(const Timeline& timeline) {
  double total = 0;
  for (const Stretch& stretch : timeline.points()) total += stretch.steps;
  ByName<Mean> tail;
  double after = 0;
  for (auto each = timeline.points().rbegin(); each != timeline.points().rend(); ++each) {
    for (const auto& [name, mean] : each->metrics) {
      if (after * 10 < total || tail.count(name) == 0) tail[name].add(mean);
    }
    after += each->steps;
  }
  ByName<double> means;
  for (const auto& [name, mean] : tail) means[name] = mean.value().value_or(0);
  return means;
}

}  // namespace stepmeter::cli
