// Finds the rank that holds a job back.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "stepmeter/diagnosis/pace_rules.hpp"
#include "stepmeter/format/figures.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

/// Of one rank that took steps.
struct RankView {
  const Run* run;
  const Summary* summary;
};

/// Seconds per step that a rank did not spend waiting for others: in a transfer, or in a step
/// while another paused for longer.
STEPMETER_COLD inline double own_cost(const Summary& summary, std::int64_t longest_paused_ns) {
  std::int64_t transfer_ns = 0;
  for (const auto& [name, transfer] : summary.transfers) {
    if (!is_nested(summary.transfers, name)) add_to(transfer_ns, transfer.ns);
  }
  const std::int64_t waited_ns =
      (std::max)(transfer_ns, longest_paused_ns - summary.time_ns.paused);
  return mean_seconds(summary.batch_ns - (std::min)(waited_ns, summary.batch_ns), summary.steps)
      .value_or(0);
}

struct Outlier {
  std::size_t index = 0;
  double value = 0;
  double others = 0;  ///< Their median.

  explicit Outlier(std::vector<double> values) {
    index =
        static_cast<std::size_t>(std::max_element(values.begin(), values.end()) - values.begin());
    value = values[index];
    std::sort(values.begin(), values.end());
    others = values[(values.size() - 2) / 2];
  }
  [[nodiscard]] double excess() const noexcept { return value - others; }
};

/// In lockstep every rank has the same batch_cost, so only its parts can tell.
STEPMETER_COLD inline std::optional<Finding> straggler(const std::vector<RankView>& ranks) {
  if (ranks.size() < 2) return std::nullopt;
  std::int64_t longest_paused_ns = 0;
  for (const RankView& rank : ranks)
    longest_paused_ns = (std::max)(longest_paused_ns, rank.summary->time_ns.paused);
  std::vector<double> reads;
  std::vector<double> own;
  for (const RankView& rank : ranks) {
    reads.push_back(rank.summary->reader_cost.value_or(0));
    own.push_back(own_cost(*rank.summary, longest_paused_ns));
  }
  const Outlier by_reads(reads);
  const Outlier by_own(own);
  const bool reading =
      by_reads.excess() >= (by_reads.index == by_own.index ? 0.5 : 1) * by_own.excess();
  const Outlier& worst = reading ? by_reads : by_own;
  const RankView& rank = ranks[worst.index];
  if (worst.excess() < (reading ? 0.1 : 0.2) * rank.summary->batch_cost.value_or(0) ||
      worst.excess() * static_cast<double>(rank.summary->steps) < least_loss_seconds) {
    return std::nullopt;
  }
  const std::string& host = rank.run->context.host;
  return Finding{"straggler",
                 fmt::format("rank {} on {} {} {} a step, against {} on a typical rank. Check {}",
                             rank.run->rank, host.empty() ? "an unknown host" : host,
                             reading ? "reads for" : "works, transfers aside, for",
                             seconds_text(worst.value), seconds_text(worst.others),
                             reading ? "its storage and its shard of the data"
                                     : "its device, its threads and its share of the work")};
}

}  // namespace detail
STEPMETER_NAMESPACE_END
