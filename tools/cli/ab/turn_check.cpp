#include "ab/turn_check.hpp"

#include <algorithm>
#include <cmath>

namespace stepmeter::cli {
namespace {

/// Of the step time. 0 if the log does not tell.
using Share = double (*)(const Job&, const Figures&);

double share_reading(const Job& /*run*/, const Figures& steps) {
  return ratio(steps.reader_cost.value_or(0), steps.batch_cost.value_or(0)).value_or(0);
}

double share_asleep(const Job& run, const Figures& steps) {
  const std::optional<Resources>& used = run.summary.resources;
  if (!used || !used->other_threads_cpu_ns || !steps.step_cpu_ns || run.meters() > 1) return 0;
  const double own_share =
      1 - ratio(*used->other_threads_cpu_ns, used->cpu_ns.value_or(0)).value_or(0);
  const auto awake = ratio(own_share * static_cast<double>(*steps.step_cpu_ns),
                           steps.batch_ns - steps.step_cpu_wait_ns.value_or(0));
  return std::clamp(1 - awake.value_or(1), 0.0, 1.0);
}

/// NEW's share less BASE's, for each pair. A sample is of logarithms, so each is an exponent.
LogStatistics changes_in(const Comparison& pairs, Share share) {
  const auto share_of = [&](const Job* run) {
    return share(*run, pairs.corrections.steps_of(*run));
  };
  std::vector<double> changes;
  changes.reserve(pairs.pairs.size());
  for (std::size_t at = 0; at < pairs.pairs.size(); ++at)
    changes.push_back(std::exp(share_of(pairs.next.runs[at]) - share_of(pairs.base.runs[at])));
  return LogStatistics(changes);
}

bool differ(const LogStatistics& whole, const LogStatistics& in_turns, double harmless,
            Pairing looks) {
  const double margin_of_turns = in_turns.size < 2 ? 0 : paired_margin(in_turns, Pairing::fixed);
  return std::fabs(whole.mean - in_turns.mean) - harmless >
         std::hypot(paired_margin(whole, looks), margin_of_turns);
}

}  // namespace

bool contradicts_turns(const Comparison& whole, const Comparison& in_turns, const Gate& gate) {
  const LogStatistics of_turns = ratios_of(in_turns.pairs);
  // A gap that could neither move a verdict far, nor an estimate by a seventh.
  const double harmless =
      std::max(std::min(gate.tolerance / 2, 0.02), std::fabs(of_turns.mean) / 7);
  const auto differs_in = [&](Share share) {
    return !gate.metric.is_cpu_time() &&
           differ(changes_in(whole, share), changes_in(in_turns, share), harmless,
                  Pairing::sequential);
  };
  return differ(ratios_of(whole.pairs), of_turns, harmless, Pairing::fixed) ||
         differs_in(share_reading) || differs_in(share_asleep);
}

}  // namespace stepmeter::cli
