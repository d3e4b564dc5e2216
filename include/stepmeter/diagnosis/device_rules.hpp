// Findings about device spans and transfers.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string>

#include "stepmeter/diagnosis/findings.hpp"
#include "stepmeter/log/transfer_fit.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

/// The most that could overlap is the time of all streams but the busiest. Under 5% of the time
/// is not worth having, and under 5% of that is chance.
STEPMETER_COLD inline void check_overlap(Findings& findings, const DeviceTimes& device) {
  std::int64_t sum_ns = 0;
  std::int64_t busiest_ns = 0;
  for (const std::int64_t ns : device.stream_ns) {
    add_to(sum_ns, ns);
    busiest_ns = (std::max)(busiest_ns, ns);
  }
  const std::int64_t possible_ns = sum_ns - busiest_ns;
  if (ratio(possible_ns, sum_ns) < 0.05 || ratio(device.overlap_ns, possible_ns) >= 0.05) return;
  findings.add("no_overlap")
      .count("streams", device.stream_ns.size())
      .flag("is_upper_bound", device.overlap_is_upper_bound)
      .figure("overlap_seconds", to_seconds(device.overlap_ns))
      .figure("possible_seconds", to_seconds(possible_ns));
}

/// A span between markers lasts at least as long as its enqueueing, hence the factor. A long one
/// whose calls block is not small.
STEPMETER_COLD inline void check_span_lengths(Findings& findings, const DeviceTimes& device) {
  SpanTotal all;
  for (const auto& entry : device.spans) {
    add_to(all.count, entry.second.count);
    add_to(all.ns, entry.second.ns);
    add_to(all.enqueue_ns, entry.second.enqueue_ns);
  }
  const auto seconds = mean_seconds(all.ns, all.count);
  if (!seconds || *seconds > 1e-3 || all.ns / 2 > all.enqueue_ns) return;
  findings.add("workload_too_small")
      .figure("span_seconds", *seconds)
      .figure("enqueue_seconds", mean_seconds(all.enqueue_ns, all.count).value_or(0));
}

/// Of the transfer that loses most to latency, if that is half of its time and 5% of the steps'.
/// Bigger blocks need several messages to merge.
STEPMETER_COLD inline void check_transfers(Findings& findings, const Summary& summary,
                                           double excused_seconds) {
  const decltype(summary.transfers)::value_type* worst = nullptr;
  double most_lost = (std::max)(0.05 * to_seconds(summary.batch_ns), excused_seconds);
  for (const auto& entry : summary.transfers) {
    const TransferTotal& transfer = entry.second;
    const double seconds = to_seconds(transfer.ns);
    const double lost =
        (std::min)(seconds, transfer.latency.value_or(0) * static_cast<double>(transfer.messages));
    if (lost > most_lost && lost >= seconds / 2 && transfer.messages > summary.steps &&
        !transfer.sizes.empty())
      most_lost = lost, worst = &entry;
  }
  if (worst == nullptr) return;
  const TransferTotal& transfer = worst->second;
  const double largest = mean_bytes(transfer.sizes.back());
  findings.add("small_transfers")
      .name("transfer", worst->first)
      .figure("latency_share", most_lost / to_seconds(transfer.ns))
      .figure("latency_seconds", transfer.latency.value_or(0))
      .figure("mean_bytes", mean_bytes(transfer))
      .figure("largest_bytes", largest);
  if (const auto enough = efficient_bytes(transfer))
    findings.figure("enough", std::ceil(*enough - 1e-3))
        .flag("is_extrapolated", *enough > 4 * largest);
}

}  // namespace detail
STEPMETER_NAMESPACE_END
