#include "ab/function_changes.hpp"

#include <algorithm>
#include <cmath>

#include "stepmeter/log/figures.hpp"

namespace stepmeter::cli {
namespace {

// Some dozens of functions are looked at, so two standard errors would often name one by chance.
constexpr double standard_errors = 3;
constexpr double least_share_of_slowdown = 0.08;
constexpr double least_share_of_step = 0.005;
constexpr std::size_t most_functions = 10;

double seconds_per_work(const Figures& steps) {
  return steps.batch_cost.value_or(1) * ratio(steps.steps, detail::work_of(steps)).value_or(1);
}

/// Of the time that was no wait for a CPU, which may have been within the reader or outside it.
Bounds reader_share_in(const Side& runs) {
  Bounds mean{0, 0};
  for (const Job* run : runs) {
    const double wait = cpu_wait_share(run->summary);
    const double part = 1 / (1 - wait) / static_cast<double>(runs.size());
    mean.low += (run->reader_share().value_or(0) - wait) * part;
    mean.high += run->reader_share().value_or(1) * part;
  }
  return mean;
}

/// Where CPUs are few, the sampler changes the wait for a batch. So the reader's samples count for
/// as much of a step as the verdict's runs spent reading.
std::vector<Samples> with_reader_held_to(const Bounds& shares, std::vector<Samples> runs) {
  const auto is_read = [](const FunctionPlace& place) {
    return place.phase == "reader" && !place.in_other_thread;
  };
  double reading = 0;
  double all = 0;
  for (const Samples& run : runs) {
    all += run.in_steps.seconds;
    for (const auto& [place, time] : run.functions) reading += is_read(place) ? time.seconds : 0;
  }
  if (reading <= 0 || reading >= all) return runs;
  const double share = std::clamp(reading / all, shares.low, shares.high);
  if (share >= 1) return runs;
  const double scale = share * (all - reading) / ((1 - share) * reading);
  for (Samples& run : runs) {
    for (auto& [place, time] : run.functions) {
      if (!is_read(place)) continue;
      run.in_steps.add({(scale - 1) * time.seconds, (scale * scale - 1) * time.squares});
      time.scale_by(scale);
    }
  }
  return runs;
}

/// One side's samples, as shares of its step time.
struct SideShares {
  SideShares(std::vector<Samples> of_runs, double seconds)
      : step_seconds(seconds), runs(std::move(of_runs)) {
    for (const Samples& run : runs) all.add(run);
  }

  static const FunctionTime& time_in(const Samples& samples, const FunctionPlace& place) {
    static const FunctionTime none;
    const auto found = samples.functions.find(place);
    return found != samples.functions.end() ? found->second : none;
  }

  [[nodiscard]] const FunctionTime& time_of(const FunctionPlace& place) const {
    return time_in(all, place);
  }

  /// What a place's seconds are a share of: the steps' time, or for another thread their number, as
  /// its work keeps its length however much the sampler holds up the meter's thread.
  static double whole_of(const Samples& samples, const FunctionPlace& place) {
    return place.in_other_thread ? static_cast<double>(samples.steps) : samples.in_steps.seconds;
  }

  /// Of some of the seconds that were sampled at that place.
  [[nodiscard]] double per_step(const FunctionPlace& place, double seconds) const {
    return ratio(seconds, whole_of(all, place)).value_or(0) *
           (place.in_other_thread ? 1 : step_seconds);
  }

  /// The standard error of a function's time per step: that of sampling, or that between runs if it
  /// is larger.
  [[nodiscard]] double error_of(const FunctionPlace& place) const {
    const FunctionTime& time = time_of(place);
    const double share = ratio(time.seconds, whole_of(all, place)).value_or(0);
    const bool is_part = !place.in_other_thread && !place.is_in_pause();
    const double squares =
        is_part ? time.squares * (1 - 2 * share) + share * share * all.in_steps.squares
                : time.squares;
    double between = 0;
    const auto count = static_cast<double>(runs.size());
    for (const Samples& run : runs) {
      if (count > 1)
        between += std::pow(time_in(run, place).seconds - share * whole_of(run, place), 2) * count /
                   (count - 1);
    }
    return per_step(place, std::sqrt(std::max({squares, between, 0.0})));
  }

  double step_seconds;  ///< In the verdict's runs.
  std::vector<Samples> runs;
  Samples all;
};

}  // namespace

StepTimes step_times_of(const Comparison& comparison) {
  std::vector<double> base_seconds;
  std::vector<double> ratios;
  double longer_wait = 0;
  for (std::size_t at = 0; at < comparison.pairs.size(); ++at) {
    const Figures base = comparison.basis.steps_of(*comparison.base.runs[at]);
    const Figures next = comparison.basis.steps_of(*comparison.next.runs[at]);
    const double base_step = base.batch_cost.value_or(1);
    const double next_step = base_step * seconds_per_work(next) / seconds_per_work(base);
    base_seconds.push_back(base_step * (1 - cpu_wait_share(base)));
    ratios.push_back(next_step * (1 - cpu_wait_share(next)) / base_seconds.back());
    longer_wait += next_step * cpu_wait_share(next) - base_step * cpu_wait_share(base);
  }
  const Sample slowdown(ratios);
  const double base = Sample(base_seconds).geometric_mean();
  const double next = base * slowdown.geometric_mean();
  return {base,
          next,
          next * std::sqrt(slowdown.variance / slowdown.size),
          comparison.basis.takes_out_wait() ? 0 : std::max(longer_wait / slowdown.size, 0.0),
          reader_share_in(comparison.base.runs),
          reader_share_in(comparison.next.runs)};
}

std::vector<FunctionChange> function_changes(const std::vector<Samples>& base,
                                             const std::vector<Samples>& next,
                                             const StepTimes& times, bool with_pauses) {
  const SideShares before(with_reader_held_to(times.base_reader_share, base), times.base_seconds);
  const SideShares after(with_reader_held_to(times.next_reader_share, next), times.next_seconds);
  const double least = std::max(least_share_of_slowdown * times.slowdown_seconds(),
                                least_share_of_step * times.base_seconds);
  std::vector<FunctionChange> changes;
  std::optional<std::string> phase_of_wait;
  double longest_wait = least;
  if (2 * times.longer_cpu_wait_seconds > std::max(times.slowdown_seconds(), least))
    phase_of_wait = "step";
  for (const auto& [place, time] : after.all.functions) {
    if (place.is_in_pause() && !with_pauses) continue;
    const FunctionTime& old = before.time_of(place);
    const auto growth = [&, &at = place](double old_seconds, double seconds) {
      return after.per_step(at, seconds) - before.per_step(at, old_seconds);
    };
    const double change = growth(old.seconds, time.seconds);
    const double error =
        std::hypot(before.error_of(place), after.error_of(place),
                   after.per_step(place, time.seconds) * times.error_seconds / times.next_seconds);
    if (change < std::max(least, standard_errors * error)) continue;
    ByName<double> by_callee;
    for (const auto& [callee, seconds] : time.by_callee)
      by_callee[callee] =
          growth(old.by_callee.count(callee) != 0 ? old.by_callee.at(callee) : 0, seconds);
    const double longer_wait = growth(old.asleep_seconds, time.asleep_seconds);
    if (longer_wait > longest_wait) longest_wait = longer_wait, phase_of_wait = place.phase;
    const std::string callee = largest_in(by_callee);
    const bool same_code = time.code != 0 && time.code == old.code && callee.empty();
    changes.push_back({place.name, place.phase, callee, time.location, place.in_other_thread,
                       same_code, 1e9 * change, 1e9 * 1.96 * error});
  }
  const auto is_unawaited = [&](const FunctionChange& each) {
    return each.other_thread && !phase_of_wait;
  };
  changes.erase(std::remove_if(changes.begin(), changes.end(), is_unawaited), changes.end());
  for (FunctionChange& each : changes) {
    if (each.other_thread) each.phase = phase_of_wait.value_or("");
  }
  std::stable_sort(changes.begin(), changes.end(), [](const auto& left, const auto& right) {
    return left.change_ns > right.change_ns;
  });
  changes.resize(std::min(changes.size(), most_functions));
  return changes;
}

}  // namespace stepmeter::cli
