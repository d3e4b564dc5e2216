// A summary as labelled rows for a person to read.
#pragma once

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "stepmeter/api/records.hpp"
#include "stepmeter/basics/escape.hpp"
#include "stepmeter/log/figures.hpp"
#include "stepmeter/log/log_keys.hpp"
#include "stepmeter/log/transfer_fit.hpp"
#include "stepmeter/prose/quantities.hpp"
#include "stepmeter/prose/slow_steps.hpp"
#include "stepmeter/prose/step_parts.hpp"
#include "stepmeter/prose/wrapping.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

/// Holds users' text as they gave it: whatever prints a row escapes it.
struct Row {
  std::string label;
  std::string text;
};

STEPMETER_COLD inline void append_item(std::string& list, const std::string& item) {
  list += list.empty() ? item : ", " + item;
}

STEPMETER_COLD inline std::string metrics_text(const ByName<double>& metrics) {
  std::string text;
  for (const auto& [name, value] : metrics) append_item(text, name + ' ' + fixed(value, 0));
  return text;
}

STEPMETER_COLD inline void add_rate_rows(std::vector<Row>& rows, const Summary& summary,
                                         const std::string& unit) {
  std::string rate = fmt::format("{} {}/s", number_text(summary.ips), unit);
  if (summary.wall_ips) rate += fmt::format(" ({} over wall time)", number_text(summary.wall_ips));
  if (summary.steps > 0 && summary.samples == 0) {
    rate = number_text(per_second(summary.steps, timed_ns(summary))) +
           " steps/s (no samples were counted)";
  }
  rows.push_back({"rate", rate});
  for (const auto& [name, counter] : summary.counters) {
    rows.push_back({"counter " + name, number_text(counter.per_second) + "/s"});
  }
  if (summary.flops_per_second) {
    rows.push_back({"compute", number_text(*summary.flops_per_second / 1e9) + " GFLOP/s" +
                                   (summary.mfu ? ", MFU " + percent_text(summary.mfu) : "")});
  }
}

STEPMETER_COLD inline void add_step_rows(std::vector<Row>& rows, const Summary& summary) {
  const auto part = [&](std::int64_t ns) {
    return fmt::format("{:<9} {:>6}", seconds_text(mean_seconds(ns, summary.steps)),
                       percent_text(ratio(ns, summary.batch_ns)));
  };
  rows.push_back({"step", seconds_text(summary.batch_cost)});
  rows.push_back({"  reader", summary.reader_ns ? part(*summary.reader_ns) : "unknown"});
  for (const auto& [name, phase] : summary.phases) rows.push_back({"  " + name, part(phase.ns)});
  if (summary.sync_ns > 0) rows.push_back({"  sync", part(summary.sync_ns)});
  if (summary.step_cpu_ns) {
    std::string text = seconds_text(mean_seconds(*summary.step_cpu_ns, summary.steps));
    if (summary.step_cpu_wait_ns > 0)
      text += ", and " + seconds_text(mean_seconds(*summary.step_cpu_wait_ns, summary.steps)) +
              " waiting for a CPU";
    rows.push_back({"CPU per step", text});
  }

  std::string quantiles;
  for_each_field(summary.batch_quantiles, [&](std::string_view key, std::optional<double> value) {
    if (value) append_item(quantiles, std::string(key) + ' ' + seconds_text(value));
  });
  if (summary.slowest_step) quantiles += fmt::format(" (step {})", *summary.slowest_step);
  if (!quantiles.empty()) rows.push_back({summary.quantiles_of + " times", quantiles});
}

/// Whether it lost a second, or 50 ms and a hundredth of the run's step time, or a finding says
/// that such steps add up.
STEPMETER_COLD inline bool costs_something(const SlowStep& step, const Summary& summary) {
  const double lost = to_seconds(step.batch_ns) - summary.batch_quantiles.p50.value_or(0);
  bool costs = lost >= std::clamp(to_seconds(summary.batch_ns) / 100, 0.05, 1.0);
  for (const Finding& finding : summary.findings) costs = costs || finding.id == "stalls";
  return costs;
}

/// Of the stalls that cost something.
STEPMETER_COLD inline std::vector<Row> slow_step_rows(const Run& run, const Summary& summary,
                                                      std::size_t most) {
  std::vector<Row> rows;
  PartPlaces parts;
  for (const SlowStep& step : summary.slow_steps) {
    if (rows.size() == most || !is_stall(step, summary) || !costs_something(step, summary))
      continue;
    rows.push_back({fmt::format("slow step {}", step.step),
                    fmt::format("{}, in {}{}; it ended at {}", duration_text(step.batch_ns),
                                part_text(parts.name_of(parts.holder_in(step, summary))),
                                run.world_size > 1 ? fmt::format(" of rank {}", step.rank) : "",
                                time_of_day(run.started, step.elapsed_ns))});
  }
  return rows;
}

STEPMETER_COLD inline std::string fit_text(const TransferTotal& transfer) {
  if (!transfer.latency) return sizes_vary(transfer) ? "too fast to fit" : "sizes too alike to fit";
  const std::string latency = "latency " + seconds_text(transfer.latency);
  if (!transfer.bandwidth) return latency + ", and time does not grow with size";
  return fmt::format("{} (under 10% from {}), bandwidth {}/s", latency,
                     bytes_text(*efficient_bytes(transfer)), bytes_text(*transfer.bandwidth));
}

STEPMETER_COLD inline void add_transfer_rows(std::vector<Row>& rows, const Summary& summary) {
  for (const auto& [name, transfer] : summary.transfers) {
    rows.push_back(
        {"transfer " + name, fmt::format("{} messages of {} on average; {}", transfer.messages,
                                         bytes_text(mean_bytes(transfer)), fit_text(transfer))});
  }
}

STEPMETER_COLD inline void add_device_rows(std::vector<Row>& rows, const DeviceTimes& device,
                                           std::int64_t batch_ns) {
  std::string text = "idle " + percent_text(device.idle_share);
  if (device.stream_ns.size() > 1) {
    text += fmt::format(", streams overlap for {}{} ({} of step time)",
                        device.overlap_is_upper_bound ? "at most " : "",
                        duration_text(device.overlap_ns),
                        percent_text(ratio(device.overlap_ns, batch_ns)));
  }
  if (device.dropped > 0) text += fmt::format("; {} spans dropped", device.dropped);
  rows.push_back({"device", text});
  for (const auto& [name, span] : device.spans) {
    rows.push_back(
        {"  " + name, fmt::format("{} spans of {}, each enqueued in {}", span.count,
                                  seconds_text(mean_seconds(span.ns, span.count)),
                                  seconds_text(mean_seconds(span.enqueue_ns, span.count)))});
  }
  std::string streams;
  for (const std::int64_t ns : device.stream_ns)
    append_item(streams, percent_text(ratio(ns, batch_ns)));
  if (!streams.empty()) rows.push_back({"  streams busy", streams});
}

STEPMETER_COLD inline void add_wall_rows(std::vector<Row>& rows, const Summary& summary) {
  std::string parts;
  for_each_field(summary.time_ns, [&](std::string_view key, std::int64_t ns) {
    if (ns > 0)
      append_item(parts, std::string(key) + ' ' + percent_text(ratio(ns, summary.wall_ns)));
  });
  if (!parts.empty()) rows.push_back({"wall time", duration_text(summary.wall_ns) + ": " + parts});
  for (const auto& [name, pause] : summary.pauses) {
    std::string text = fmt::format("{} in {} {}", duration_text(pause.ns), pause.count,
                                   pause.count == 1 ? "pause" : "pauses");
    if (!pause.metrics.empty()) text += "; " + metrics_text(pause.metrics);
    rows.push_back({"  " + name, text});
  }
}

STEPMETER_COLD inline void add_resource_row(std::vector<Row>& rows, const Resources& used) {
  std::string text;
  const auto cpus = ratio(used.cpu_ns.value_or(0), used.period_ns);
  constexpr std::int64_t long_enough_ns = 100'000'000;
  if (!used.cpu_ns || !cpus || used.period_ns < long_enough_ns) return;
  append_item(text, fmt::format("{:.2f} of {:.4g} CPUs busy", *cpus, used.usable_cpus.value_or(0)));
  if (used.cpu_wait_ns > 0)
    append_item(text, duration_text(*used.cpu_wait_ns) + " waiting for one");
  if (used.throttled_ns > 0) append_item(text, duration_text(*used.throttled_ns) + " throttled");
  if (used.threads)
    append_item(text,
                fmt::format("{} {}", *used.threads, *used.threads == 1 ? "thread" : "threads"));
  rows.push_back({"process", text});
}

STEPMETER_COLD inline void add_memory_row(std::vector<Row>& rows, const Summary& summary) {
  std::string text;
  if (summary.resources && summary.resources->peak_memory_bytes)
    text = memory_text(static_cast<double>(*summary.resources->peak_memory_bytes)) + " at peak";
  else if (summary.memory_bytes)
    text = memory_text(static_cast<double>(*summary.memory_bytes)) + " at the last record";
  if (!text.empty()) rows.push_back({"memory", text});
}

/// All but the findings.
STEPMETER_COLD inline std::vector<Row> summary_rows(const Run& run, const Summary& summary,
                                                    const std::string& unit) {
  std::vector<Row> rows;
  add_rate_rows(rows, summary, unit);
  if (summary.steps > 0) add_step_rows(rows, summary);
  for (Row& row : slow_step_rows(run, summary, 3)) rows.push_back(std::move(row));
  if (summary.aborted_steps > 0)
    rows.push_back({"aborted steps", fmt::format("{}", summary.aborted_steps)});
  add_transfer_rows(rows, summary);
  if (summary.device) add_device_rows(rows, *summary.device, summary.batch_ns);
  add_wall_rows(rows, summary);
  if (summary.resources) add_resource_row(rows, *summary.resources);
  add_memory_row(rows, summary);
  if (!summary.metrics.empty()) rows.push_back({"last metrics", metrics_text(summary.metrics)});
  return rows;
}

STEPMETER_COLD inline std::string summary_title(const std::string& name, const Summary& summary) {
  return fmt::format("{}, {}, {} measured {}", name, to_string(summary.status), summary.steps,
                     summary.steps == 1 ? "step" : "steps");
}

/// Indented and aligned, for a terminal.
STEPMETER_COLD inline std::string rows_text(const std::vector<Row>& rows, std::size_t columns) {
  const std::size_t widest = (std::min)(columns / 3, std::size_t{40});
  std::size_t width = 0;
  for (const Row& row : rows) width = (std::max)(width, (std::min)(row.label.size(), widest));
  std::string text;
  for (const Row& row : rows) {
    text += wrapped(fmt::format("  {:<{}}  {}", printable(row.label), width, printable(row.text)),
                    width + 4, columns);
  }
  return text;
}

}  // namespace detail
STEPMETER_NAMESPACE_END
