// Adds figures together, and derives means and rates from their sums.
#pragma once

#include <string_view>

#include "stepmeter/api/records.hpp"
#include "stepmeter/basics/numbers.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

/// Adds the sums only; `derive_rates` brings the rest up to date.
inline void add_sums(Figures& total, const Figures& part) {
  add_to(total.steps, part.steps);
  add_to(total.samples, part.samples);
  add_to(total.batch_ns, part.batch_ns);
  add_to(total.sync_ns, part.sync_ns);
  add_to(total.step_cpu_ns, part.step_cpu_ns);
  add_to(total.step_cpu_wait_ns, part.step_cpu_wait_ns);
  if (total.reader_ns && part.reader_ns) {
    add_to(*total.reader_ns, *part.reader_ns);
  } else {
    total.reader_ns.reset();
  }
  if (part.flops) total.flops = total.flops.value_or(0) + *part.flops;
  for (const auto& [name, phase] : part.phases) {
    PhaseTotal& sum = total.phases[name];
    add_to(sum.count, phase.count);
    add_to(sum.ns, phase.ns);
  }
  for (const auto& [name, counter] : part.counters) total.counters[name].total += counter.total;
}

/// Adds an interval to the sums of its run. Returns true if it has measured steps.
inline bool add_interval(Summary& summary, const Interval& interval) {
  add_to(summary.wall_samples, interval.samples);
  add_to(summary.outside_amid_steps_ns, interval.outside_ns);
  if (interval.stage != Stage::measured || interval.steps == 0) return false;
  add_sums(summary, interval);
  return true;
}

/// The time that rates are over. With 0 there are none.
inline std::int64_t timed_ns(const Figures& figures) noexcept {
  return figures.has_rate ? figures.batch_ns : 0;
}

/// Samples, or steps where no samples are counted.
inline double work_of(const Figures& figures) noexcept {
  return static_cast<double>(figures.samples > 0 ? figures.samples : figures.steps);
}

/// Whether the phase's time is also part of another's.
template <class Total>
bool is_nested(const ByName<Total>& phases, std::string_view name) {
  for (auto slash = name.find('/'); slash != std::string_view::npos;
       slash = name.find('/', slash + 1)) {
    if (phases.find(name.substr(0, slash)) != phases.end()) return true;
  }
  return false;
}

/// A log of 0.1 has no `flops`, so there they follow from `ips`.
inline void derive_flops(Figures& figures, const RunOptions& options) noexcept {
  figures.flops_per_second.reset();
  figures.mfu.reset();
  if (figures.flops) {
    figures.flops_per_second = per_second(*figures.flops, timed_ns(figures));
  } else if (figures.ips && options.flops_per_sample) {
    figures.flops_per_second = *figures.ips * *options.flops_per_sample;
  }
  if (figures.flops_per_second && options.peak_flops)
    figures.mfu = ratio(*figures.flops_per_second, *options.peak_flops);
}

inline void derive_rates(Figures& figures, const RunOptions& options) noexcept {
  figures.reader_cost =
      figures.reader_ns ? mean_seconds(*figures.reader_ns, figures.steps) : std::nullopt;
  figures.batch_cost =
      figures.has_rate ? mean_seconds(figures.batch_ns, figures.steps) : std::nullopt;
  figures.ips = per_second(figures.samples, timed_ns(figures));
  for (auto& entry : figures.counters) {
    entry.second.per_second = per_second(entry.second.total, timed_ns(figures));
  }
  derive_flops(figures, options);
}

}  // namespace detail
STEPMETER_NAMESPACE_END
