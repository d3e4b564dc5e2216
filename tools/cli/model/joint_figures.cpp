#include "model/joint_figures.hpp"

#include <map>

#include "stepmeter/log/figures.hpp"
#include "stepmeter/log/histogram.hpp"

namespace stepmeter::cli {

Figures figures_together(const std::vector<const Figures*>& parts, std::int64_t time_ns,
                         const RunOptions& options, WorkDivision division) {
  Figures figures;
  std::int64_t steps = 0;
  std::optional<std::int64_t> most_cpu_ns;
  for (const Figures* part : parts) {
    detail::add_sums(figures, *part);
    steps = std::max(steps, part->steps);
    figures.has_rate = figures.has_rate && part->has_rate;
    most_cpu_ns = std::max(most_cpu_ns, part->step_cpu_ns);
  }
  const auto count = static_cast<std::int64_t>(parts.size());
  const auto replicas = static_cast<double>(division.replicas);
  const double samples = static_cast<double>(figures.samples) / replicas;
  figures.steps = steps;
  figures.samples /= division.replicas;
  figures.batch_ns = time_ns;
  figures.sync_ns /= count;
  if (figures.step_cpu_wait_ns) *figures.step_cpu_wait_ns /= count;
  if (division.in_one_process) figures.step_cpu_ns = most_cpu_ns;
  if (figures.reader_ns) *figures.reader_ns /= count;
  for (auto& phase : figures.phases)
    phase.second = {phase.second.count / count, phase.second.ns / count};
  for (auto& counter : figures.counters) counter.second.total /= replicas;
  detail::derive_rates(figures, RunOptions{});
  figures.ips = per_second(samples, detail::timed_ns(figures));
  if (!figures.flops && figures.ips && options.flops_per_sample)
    figures.flops_per_second = *figures.ips * replicas * *options.flops_per_sample;
  if (figures.flops_per_second) {
    figures.mfu = ratio(*figures.flops_per_second,
                        options.peak_flops.value_or(0) * static_cast<double>(division.devices));
  }
  return figures;
}

void merge_step_times(Summary& merged, const std::vector<const Summary*>& parts) {
  std::map<std::int64_t, std::int64_t> counts;
  std::optional<double> min;
  std::optional<double> max;
  for (const Summary* each : parts) {
    const Summary& part = *each;
    for (const Bucket& bucket : part.batch_histogram)
      add_to(counts[detail::Histogram::rounded(bucket.ns)], bucket.count);
    if (part.quantiles_of != "step") merged.quantiles_of = part.quantiles_of;
    if (part.batch_quantiles.min && (!min || part.batch_quantiles.min < min))
      min = part.batch_quantiles.min;
    if (part.batch_quantiles.max > max) {
      max = part.batch_quantiles.max;
      merged.slowest_step = part.slowest_step;
    }
  }
  for (const auto& [ns, count] : counts) merged.batch_histogram.push_back({ns, count});
  merged.batch_quantiles =
      detail::quantiles_of(merged.batch_histogram, min.value_or(0), max.value_or(0));
  merged.batch_quantiles.min = min;
  merged.batch_quantiles.max = max;
}

void merge_pause(PauseTotal& total, const PauseTotal& pause) {
  total.metrics.insert(pause.metrics.begin(), pause.metrics.end());
  if (pause.ns < total.ns) return;
  total.step = pause.step;
  total.count = pause.count;
  total.ns = pause.ns;
}

Interval merge_intervals(const std::vector<Interval>& meters, const Run& run) {
  Interval merged = meters[0];
  std::vector<const Figures*> parts;
  ByName<Mean> means;
  JobTime time;
  for (const Interval& meter : meters) {
    parts.push_back(&meter);
    merged.step = std::max(merged.step, meter.step);
    merged.memory_bytes = std::max(merged.memory_bytes, meter.memory_bytes);
    // The others' slowest step may be their wait for the one that paused.
    if (meter.paused_ns > time.paused_ns()) merged.slowest_ns = meter.slowest_ns;
    time.add_meter(meter.batch_ns, meter.paused_ns);
    merge_metrics(merged.metrics, meter.metrics);
    for (const auto& [name, mean] : meter.metric_means) means[name].add({mean, 1});
    for (const auto& [name, pause] : meter.pauses) merge_pause(merged.pauses[name], pause);
  }
  merged.paused_ns = time.paused_ns();
  for (const auto& [name, mean] : means) merged.metric_means[name] = mean.sum / mean.count;
  const WorkDivision division{run.options.ranks_per_replica,
                              std::min(run.world_size, static_cast<std::int64_t>(meters.size())),
                              run.world_size == 1};
  static_cast<Figures&>(merged) = figures_together(parts, time.batch_ns(), run.options, division);
  return merged;
}

}  // namespace stepmeter::cli
