#include "ab/function_changes.hpp"

#include <algorithm>
#include <cmath>

#include "ab/common_functions.hpp"
#include "stepmeter/log/figures.hpp"

namespace stepmeter::cli {
namespace {

constexpr double least_share_of_slowdown = 0.08;
constexpr double least_share_of_step = 0.005;
constexpr std::size_t most_functions = 10;

double seconds_per_work(const Figures& steps) {
  return steps.batch_cost.value_or(1) * ratio(steps.steps, detail::work_of(steps)).value_or(1);
}

/// One side's samples in steps, which its step time is divided among.
class SampledBuild {
 public:
  SampledBuild(const std::vector<StackSamples>& runs, double step_seconds)
      : step_seconds_(step_seconds) {
    for (const StackSamples& run : runs) all_.add(runs_.emplace_back(run.total_of(TimeKind::step)));
  }

  /// Of some of the seconds that were sampled.
  [[nodiscard]] double per_step(double seconds) const {
    return ratio(seconds, all_.seconds).value_or(0) * step_seconds_;
  }

  /// The standard error of a time per step: that of sampling, or that between runs if it is larger.
  [[nodiscard]] double error_of(const PairedTime::OfBuild& build, TimeKind kind) const {
    const SampledTime time = total_of(build);
    const double share = ratio(time.seconds, all_.seconds).value_or(0);
    const double squares = kind == TimeKind::step
                               ? time.squares * (1 - 2 * share) + share * share * all_.squares
                               : time.squares;
    double between = 0;
    const auto count = static_cast<double>(runs_.size());
    for (std::size_t run = 0; run < runs_.size() && count > 1; ++run) {
      const double seconds = build.by_run.count(run) != 0 ? build.by_run.at(run).seconds : 0;
      between += std::pow(seconds - share * runs_[run].seconds, 2) * count / (count - 1);
    }
    return per_step(std::sqrt(std::max({squares, between, 0.0})));
  }

  static SampledTime total_of(const PairedTime::OfBuild& build) {
    SampledTime total;
    for (const auto& run : build.by_run) total.add(run.second);
    return total;
  }

 private:
  double step_seconds_;  ///< In the verdict's runs.
  std::vector<SampledTime> runs_;
  SampledTime all_;
};

/// Seconds per step.
struct Estimate {
  Both<double> seconds = {};
  double error = 0;  ///< The standard error of the difference.

  /// By how much that side takes longer than the other.
  [[nodiscard]] double excess_of(std::size_t side) const {
    return seconds[side] - seconds[1 - side];
  }
};

/// Owns the rule by which a function is listed as taking longer on one side.
class ChangeFinder {
 public:
  ChangeFinder(const Both<std::vector<StackSamples>>& runs, const StepTimes& times,
               bool with_pauses)
      : times_(times),
        builds_{SampledBuild(runs[0], times.base_seconds),
                SampledBuild(runs[1], times.next_seconds)},
        functions_(by_common_function(runs)),
        least_(std::max(least_share_of_slowdown * times.slowdown_seconds(),
                        least_share_of_step * times.base_seconds)) {
    std::size_t candidates = 0;
    for (auto each = functions_.begin(); each != functions_.end();) {
      const bool counts = with_pauses || each->first.kind != TimeKind::pause;
      const Both<double> seconds = estimate_of(whole_of(each->second), each->first.kind).seconds;
      candidates += counts && std::max(seconds[0], seconds[1]) >= least_ ? 1U : 0U;
      each = counts ? std::next(each) : functions_.erase(each);
    }
    // Bonferroni's correction: the more functions are large enough, the sooner one stands out by
    // chance.
    const double chance = 0.025 / static_cast<double>(std::max<std::size_t>(candidates, 1));
    while (std::erfc(standard_errors_ / std::sqrt(2.0)) / 2 > chance) standard_errors_ += 0.01;
  }

  [[nodiscard]] std::vector<FunctionChange> longer_in(std::size_t side) const {
    Found found{side, {}, {}, least_};
    if (side == 1 &&
        2 * times_.longer_cpu_wait_seconds > std::max(times_.slowdown_seconds(), least_))
      found.phase_of_wait = "step";
    for (const auto& [function, parts] : functions_) look_at(function, parts, found);
    std::vector<FunctionChange> rows;
    for (FunctionChange& row : found.rows) {
      if (row.other_thread) row.phase = found.phase_of_wait.value_or("");
      if (!row.other_thread || found.phase_of_wait) rows.push_back(std::move(row));
    }
    std::stable_sort(rows.begin(), rows.end(), [](const auto& left, const auto& right) {
      return std::fabs(left.change_ns) > std::fabs(right.change_ns);
    });
    rows.resize(std::min(rows.size(), most_functions));
    return rows;
  }

 private:
  struct Found {
    std::size_t side;
    std::vector<FunctionChange> rows;
    std::optional<std::string> phase_of_wait;  ///< Of the sleep that grew most.
    double longer_wait;
  };

  static PairedTime whole_of(const FunctionParts& parts) {
    PairedTime whole;
    for (const auto& part : parts) whole.add(part.second);
    return whole;
  }

  [[nodiscard]] Estimate estimate_of(const PairedTime& time, TimeKind kind) const {
    Estimate estimate;
    for (const std::size_t side : {0U, 1U})
      estimate.seconds[side] =
          builds_[side].per_step(SampledBuild::total_of(time.builds[side]).seconds);
    estimate.error = std::hypot(builds_[0].error_of(time.builds[0], kind),
                                builds_[1].error_of(time.builds[1], kind),
                                estimate.seconds[1] * times_.error_seconds / times_.next_seconds);
    return estimate;
  }

  [[nodiscard]] bool stands_out(const Estimate& estimate, std::size_t side) const {
    // The slowdown is certain to be somewhere, so what would explain most of it needs less proof.
    const bool explains_most =
        side == 1 && 2 * estimate.excess_of(side) > times_.slowdown_seconds();
    const double errors = explains_most ? standard_errors_ : std::max(standard_errors_, 3.0);
    return estimate.excess_of(side) >= std::max(least_, errors * estimate.error);
  }

  /// A part that grew has a row of its own, unless it may have taken the place of another.
  void look_at(const CommonFunction& function, const FunctionParts& parts, Found& found) const {
    const PairedTime whole = whole_of(parts);
    const Estimate of_whole = estimate_of(whole, function.kind);
    std::vector<const FunctionParts::value_type*> grown;
    std::map<std::string, double> new_functions;
    double growth = 0;
    bool one_shrank = false;
    for (const auto& part : parts) {
      const Estimate estimate = estimate_of(part.second, function.kind);
      one_shrank = one_shrank || stands_out(estimate, 1 - found.side);
      if (!stands_out(estimate, found.side)) continue;
      grown.push_back(&part);
      growth += estimate.excess_of(found.side);
      if (part.first.is_in_one_build)
        new_functions[part.first.name] = estimate.excess_of(found.side);
    }
    const double whole_growth = of_whole.excess_of(found.side);
    if (!one_shrank && !grown.empty() && whole_growth > growth / 2) {
      for (const auto* part : grown) add_row(function, part->first, part->second, found);
      // Many parts that are each too small may be more than those.
      if (!stands_out(of_whole, found.side) || whole_growth < 2 * growth) return;
      found.rows.resize(found.rows.size() - grown.size());
    }
    if (!stands_out(of_whole, found.side)) return;
    // A new function that replaced another is shown as `caller → new_function`, with the caller's
    // time.
    add_row(function, {largest_in(new_functions)}, whole, found);
    found.rows.back().same_code =
        found.rows.back().same_code && parts.size() == 1 && parts.count({}) == 1;
  }

  void add_row(const CommonFunction& function, const FunctionPart& part, const PairedTime& time,
               Found& found) const {
    const std::size_t side = found.side;
    const Estimate estimate = estimate_of(time, function.kind);
    const PairedTime::OfBuild& longer = time.builds[side];
    const PairedTime::OfBuild& shorter = time.builds[1 - side];
    std::map<std::string, double> by_phase;
    for (const auto& [phase, seconds] : longer.by_phase)
      by_phase[phase] += builds_[side].per_step(seconds);
    for (const auto& [phase, seconds] : shorter.by_phase)
      by_phase[phase] -= builds_[1 - side].per_step(seconds);
    const auto code_in = [](const PairedTime::OfBuild& build) {
      const Function* hottest = build.in_caller.frame().function;
      return hottest != nullptr ? hottest->code : 0;
    };
    const bool names_part = part.is_in_one_build || function.name.empty();
    FunctionChange& row = found.rows.emplace_back();
    row.name = !names_part ? function.name : part.name.empty() ? "(several functions)" : part.name;
    row.callee = names_part ? "" : part.name;
    row.phase = largest_in(by_phase);
    row.location = (part.is_in_one_build ? longer.in_part : longer.in_caller).line();
    row.other_thread = function.kind == TimeKind::other_thread;
    row.same_code =
        part.name.empty() && code_in(longer) != 0 && code_in(longer) == code_in(shorter);
    row.base_ns = 1e9 * estimate.seconds[0];
    row.new_ns = 1e9 * estimate.seconds[1];
    row.change_ns = 1e9 * estimate.excess_of(1);
    row.margin_ns = 1e9 * 1.96 * estimate.error;
    const double longer_wait = builds_[side].per_step(longer.asleep_seconds) -
                               builds_[1 - side].per_step(shorter.asleep_seconds);
    if (longer_wait > found.longer_wait)
      found.longer_wait = longer_wait, found.phase_of_wait = row.phase;
  }

  StepTimes times_;
  Both<SampledBuild> builds_;
  std::map<CommonFunction, FunctionParts> functions_;
  double least_;  ///< The smallest change worth a row, in seconds per step.
  double standard_errors_ = 1.96;
};

}  // namespace

StepTimes step_times_of(const Comparison& comparison) {
  std::vector<double> base_seconds;
  std::vector<double> ratios;
  double longer_wait = 0;
  for (std::size_t at = 0; at < comparison.pairs.size(); ++at) {
    const Figures base = comparison.corrections.steps_of(*comparison.base.runs[at]);
    const Figures next = comparison.corrections.steps_of(*comparison.next.runs[at]);
    const double base_step = base.batch_cost.value_or(1);
    const double next_step = base_step * seconds_per_work(next) / seconds_per_work(base);
    base_seconds.push_back(base_step * (1 - cpu_wait_share(base)));
    ratios.push_back(next_step * (1 - cpu_wait_share(next)) / base_seconds.back());
    longer_wait += next_step * cpu_wait_share(next) - base_step * cpu_wait_share(base);
  }
  const LogStatistics slowdown(ratios);
  const double base = LogStatistics(base_seconds).geometric_mean();
  const double next = base * slowdown.geometric_mean();
  return {base, next, next * std::sqrt(slowdown.variance / slowdown.size),
          comparison.corrections.takes_out_wait() ? 0 : std::max(longer_wait / slowdown.size, 0.0)};
}

FunctionChanges function_changes(const Both<std::vector<StackSamples>>& runs,
                                 const StepTimes& times, bool with_pauses) {
  const ChangeFinder finder(runs, times, with_pauses);
  return {finder.longer_in(1), finder.longer_in(0)};
}

}  // namespace stepmeter::cli
