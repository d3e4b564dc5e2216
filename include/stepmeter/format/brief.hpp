// Cuts a summary down until its record is short enough.
#pragma once

#include <cstddef>
#include <utility>

#include "stepmeter/api/records.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

STEPMETER_COLD inline Summary without_details(Summary summary) {
  summary.batch_histogram.clear();
  summary.transfers.clear();
  summary.device.reset();
  summary.findings.clear();
  summary.resources.reset();
  summary.slow_steps.clear();
  return summary;
}

/// Drops what a verdict needs least. Returns false if nothing more can go. `not_finite` is never
/// emptied, as that would make a broken run look sound.
STEPMETER_COLD inline bool shorten(Summary& brief) {
  const auto drop = [](auto& map) { return !std::exchange(map, {}).empty(); };
  if (drop(brief.phases) || drop(brief.counters) || drop(brief.pauses) || drop(brief.metrics))
    return true;
  constexpr std::size_t longest_name = 64;
  if (brief.not_finite.size() > 1) {
    brief.not_finite.resize(brief.not_finite.size() / 2);
  } else if (!brief.not_finite.empty() && brief.not_finite[0].size() > longest_name) {
    brief.not_finite[0].resize(longest_name);
  } else {
    return false;
  }
  return true;
}

}  // namespace detail
STEPMETER_NAMESPACE_END
