#include "ab/run_length.hpp"

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "process/hang_limit.hpp"
#include "process/trial_folders.hpp"

namespace stepmeter::cli {
namespace {

// Shares of the budget.
constexpr double longest_pair = 1.0 / 3;
/// Leaves room for pairs in turns.
constexpr double short_run = 1.0 / 33;
/// Where only one side is too long, it may be slow only late in its run. Three such pairs still
/// fit.
constexpr double long_run = 1.0 / 10;

}  // namespace

double WholeRuns::patience_seconds() const {
  // Its one step cannot be told from a hang.
  if (options_.relay.mode == RelayMode::whole_program)
    return is_binding_ ? budget_seconds_ : INFINITY;
  return longest_seconds_ > 0 ? hang_limit(10, longest_seconds_) : budget_seconds_;
}

RunLimits WholeRuns::limits(double other_side_seconds) const {
  if (!is_binding_) return {patience_seconds()};
  const double pair_seconds = budget_seconds_ * longest_pair;
  const double own_seconds = is_cut_ ? 1.5 * long_run * budget_seconds_
                             : other_side_seconds > 0
                                 ? std::max(pair_seconds - other_side_seconds, other_side_seconds)
                                 : pair_seconds / 2;
  return {patience_seconds(), budget_seconds_, count_ == 0 && cuts_left_ > 0 ? own_seconds : 0,
          2 * budget_seconds_ * short_run};
}

void WholeRuns::cut_short(const RunInPair& run, bool other_side_ended) {
  constexpr double fewest_steps = 6;
  const Job& job = *training_job(run.jobs);
  const double seconds = budget_seconds_ * (other_side_ended && !is_cut_ ? long_run : short_run);
  const std::int64_t steps =
      job.run.options.warmup_steps +
      std::llround(std::clamp(seconds / job.summary.batch_cost.value_or(1), fewest_steps, 1e15));
  const bool is_shorter = options_.steps == 0 || steps < options_.steps;
  cuts_left_ = is_shorter ? cuts_left_ - 1 : 0;
  if (!is_shorter) return;
  options_.steps = steps;
  is_cut_ = true;
  say(fmt::format("each run is cut short to {} steps, to fit the budget", steps));
}

std::optional<Both<RunInPair>> WholeRuns::run_pair() {
  Both<RunInPair> runs;
  const std::size_t first = count_ % 2;
  for (const std::size_t side : {first, 1 - first}) {
    const RunInPair& run = runs[side] = run_whole(options_, side, limits(runs[1 - side].seconds));
    if (interrupt() != 0) return std::nullopt;
    if (run.was_too_long) {
      cut_short(run, side != first);
      for (const RunInPair& each : runs) std::filesystem::remove_all(each.folder);
      return run_pair();
    }
    if (!run.failure.empty()) break;
    longest_seconds_ = std::max(longest_seconds_, run.seconds);
  }
  ++count_;
  return runs;
}

void WholeRuns::tell_of_cut(Comparison& comparison) const {
  if (!is_cut_) return;
  const std::string text = fmt::format(
      "each run was cut short to {} steps, as three pairs of whole ones would not fit the budget",
      options_.steps);
  if (comparison.verdict > Verdict::inconclusive) {
    comparison.notes.push_back("Only the beginning is judged: " + text);
    return;
  }
  if (comparison.verdict == Verdict::pass) {
    comparison.reasons.clear();
    comparison.next_step = {"If those steps are enough to judge, say so"};
  }
  comparison.worsen(Verdict::inconclusive, text + ", so the later steps are not judged");
  comparison.next_step.flags["--steps"] = std::to_string(options_.steps);
}

}  // namespace stepmeter::cli
