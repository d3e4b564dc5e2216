// The sums of the open interval.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <optional>

#include "stepmeter/api/recorder.hpp"
#include "stepmeter/api/records.hpp"
#include "stepmeter/basics/numbers.hpp"
#include "stepmeter/engine/metric_sums.hpp"
#include "stepmeter/engine/name_table.hpp"
#include "stepmeter/prose/slow_steps.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

/// A sum from which the latest step's share can be taken back. Steps are seldom aborted, so this
/// is cheaper than holding each step's share until its end.
template <class Sum>
struct Revocable {
  STEPMETER_HOT Sum& for_step(std::int64_t number) noexcept {
    if (step != number) {
      step = number;
      before = sum;
    }
    return sum;
  }

  void revoke(std::int64_t number) noexcept {
    if (step == number) sum = before;
  }

  void clear() noexcept { *this = {}; }

  Sum sum{};
  Sum before{};
  std::int64_t step = -1;
};

struct PhaseSums : Revocable<PhaseTotal> {
  /// For the latest step.
  [[nodiscard]] PhaseTotal share_of(std::int64_t number) const noexcept {
    return step == number ? PhaseTotal{sum.count - before.count, sum.ns - before.ns} : PhaseTotal{};
  }

  std::array<PhaseTotal, most_slow_steps> in_slow_steps{};  ///< It outlives the interval.
};

using PhaseTable = NameTable<PhaseSums>;

struct CounterSums : Revocable<std::optional<double>> {
  /// For the latest step.
  [[nodiscard]] double share_of(std::int64_t number) const noexcept {
    return step == number ? sum.value_or(0) - before.value_or(0) : 0;
  }

  std::array<double, most_slow_steps> in_slow_steps{};  ///< It outlives the interval.
};

/// What few steps have. The end of such a step clears it.
struct StepExtras {
  bool any = false;
  bool discarded = false;
  std::optional<double> flops;
  std::optional<std::int64_t> transfer_ns;
};

/// What one step has gathered by its end, apart from what it has given a name.
struct StepWork {
  StepExtras& with_extras() noexcept {
    extras.any = true;
    return extras;
  }

  std::int64_t samples = 0;
  std::int64_t reader_ns = 0;
  int exceptions = 0;  ///< In flight when it began.
  bool tick = false;
  StepExtras extras;
};

/// Owns the open interval's sums, and the run's names, which outlive each interval.
struct IntervalSums {
  AverageRecorder batch;  ///< One record for each completed step, counting its samples.
  std::int64_t reader_ns = 0;
  std::int64_t sync_ns = 0;
  bool ticked = false;
  bool has_rate = true;
  std::optional<double> flops;          ///< Of the steps that gave theirs.
  std::int64_t samples_with_flops = 0;  ///< Of the same steps.
  PhaseTable phases;
  NameTable<CounterSums> counters;
  NameTable<MetricSum> metrics;

  void revoke(std::int64_t step) noexcept {
    for (auto& entry : phases.entries()) entry.value.revoke(step);
    for (auto& entry : counters.entries()) entry.value.revoke(step);
  }

  /// Fills in the sums.
  void report(Interval& interval, const std::optional<double>& flops_per_sample) const {
    // A step that gave no FLOPs counts by `flops_per_sample`, or without that option as 0.
    interval.flops = flops;
    if (flops_per_sample) {
      interval.flops = flops.value_or(0) +
                       *flops_per_sample * static_cast<double>(batch.count() - samples_with_flops);
    }
    interval.steps = batch.records();
    interval.samples = batch.count();
    interval.batch_ns = batch.total().count();
    interval.sync_ns = sync_ns;
    interval.has_rate = has_rate;
    interval.reader_ns = ticked ? std::nullopt : std::optional(reader_ns);
    refill(interval.phases, phases, [](const Revocable<PhaseTotal>& phase) {
      return phase.sum.count > 0 ? std::optional(phase.sum) : std::nullopt;
    });
    refill(interval.counters, counters, [](const Revocable<std::optional<double>>& counter) {
      return counter.sum ? std::optional(CounterTotal{*counter.sum, {}}) : std::nullopt;
    });
    refill(interval.metrics, metrics, [](const MetricSum& metric) {
      return metric.empty() ? std::nullopt : std::optional(metric.last());
    });
    refill(interval.metric_means, metrics, [](const MetricSum& metric) {
      return metric.empty() ? std::nullopt : std::optional(metric.mean());
    });
  }

  /// An interval with no completed step is not written, so it hands a metric that is not finite on.
  void reset() noexcept {
    const bool written = batch.records() > 0;
    batch.reset();
    reader_ns = 0;
    sync_ns = 0;
    ticked = false;
    flops.reset();
    samples_with_flops = 0;
    for (auto& entry : phases.entries()) entry.value.clear();
    for (auto& entry : counters.entries()) entry.value.clear();
    for (auto& entry : metrics.entries()) {
      if (written || entry.value.finite()) entry.value = {};
    }
  }

 private:
  /// Reuses the map's nodes, so that a steady loop does not allocate.
  template <class Value, class Table, class Used>
  static void refill(ByName<Value>& map, const Table& table, Used used) {
    if (!table.entries().empty() || !map.empty()) refill_names(map, table, used);
  }

  template <class Value, class Table, class Used>
  STEPMETER_COLD STEPMETER_RARE static void refill_names(ByName<Value>& map, const Table& table,
                                                         Used used) {
    ByName<Value> old;
    old.swap(map);
    for (const auto& entry : table.entries()) {
      const std::optional<Value> value = used(entry.value);
      if (!value) continue;
      if (auto node = old.extract(entry.path)) {
        node.mapped() = *value;
        map.insert(std::move(node));
      } else {
        map.emplace(entry.path, *value);
      }
    }
  }
};

}  // namespace detail
STEPMETER_NAMESPACE_END
