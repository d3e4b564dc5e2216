// Finds the rank that holds a job back, or that all do in turn.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "stepmeter/diagnosis/pace_rules.hpp"
#include "stepmeter/log/figures.hpp"
#include "vocabulary.hpp"

namespace stepmeter::cli {

/// Of one rank that took steps.
struct RankView {
  const Run* run;
  const Summary* summary;
};

/// Seconds per step that a rank did not spend waiting for others: in a transfer, or in a step
/// while another paused for longer.
inline double own_cost(const Summary& summary, std::int64_t longest_paused_ns) {
  std::int64_t transfer_ns = 0;
  for (const auto& [name, transfer] : summary.transfers) {
    if (!detail::is_nested(summary.transfers, name)) add_to(transfer_ns, transfer.ns);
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

/// In lockstep every rank has the same batch_cost, so only its parts can tell. Healthy ranks
/// differ by under a tenth of a step in their reads, and by under a fifth in their work.
inline void check_straggler(detail::Findings& findings, const std::vector<RankView>& ranks) {
  if (ranks.size() < 2) return;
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
      worst.excess() * static_cast<double>(rank.summary->steps) <
          detail::hiccup_seconds + detail::excused_seconds(*rank.run, *rank.summary, false)) {
    return;
  }
  const std::string& host = rank.run->context.host;
  findings.add("straggler")
      .count("rank", rank.run->rank)
      .name("host", host.empty() ? "an unknown host" : host)
      .flag("is_reading", reading)
      .figure("own_seconds", worst.value)
      .figure("typical_seconds", worst.others);
}

/// Each rank is sometimes late and mostly waits, so their means are alike. Healthy ranks lose under
/// a fifth of their time so.
inline void check_ranks_wait(detail::Findings& findings, const std::vector<RankView>& ranks) {
  constexpr double longest_time_slice = 0.03;
  double paused = 0;  // The others wait for a pause too.
  for (const RankView& rank : ranks) {
    if (!rank.summary->balance) return;
    paused = (std::max)(paused, to_seconds(rank.summary->paused_amid_steps_ns.value_or(0)));
  }
  double step = 0;
  double unhindered = 0;
  std::size_t uneven = 0;
  for (const RankView& rank : ranks) {
    const Balance& balance = *rank.summary->balance;
    const auto steps = static_cast<double>(balance.steps);
    const double transfer = to_seconds(balance.least_transfer_ns);
    const double waited = to_seconds(balance.transfer_ns) - steps * transfer;
    const double excused =
        waited < steps * longest_time_slice ? detail::least_loss(*rank.run, *rank.summary) : 0;
    if (steps < 8 || waited < paused + excused + 0.2 * to_seconds(rank.summary->batch_ns)) return;
    const double usual = balance.own_quantiles.p50.value_or(0);
    uneven += balance.own_quantiles.p99 > usual + waited / steps / 2 ? 1U : 0U;
    step = (std::max)(step, to_seconds(balance.batch_ns) / steps);
    unhindered = (std::max)(unhindered, usual + transfer);
  }
  if (ranks.size() < 2 || 2 * uneven < ranks.size() || unhindered > 0.8 * step) return;
  findings.add("ranks_wait")
      .figure("wait_share", 1 - unhindered / step)
      .figure("step_seconds", step)
      .figure("unhindered_seconds", unhindered);
}

}  // namespace stepmeter::cli
