// Describes where a run lost time: when, and in which part of the step.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "stepmeter/diagnosis/pace_curve.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

/// Less lost time than this is no more than a scheduler's hiccup.
constexpr double hiccup_seconds = 0.05;
/// No scheduler holds one step up for longer.
constexpr double longest_hiccup_seconds = 0.25;

/// Time that was lost in one way.
struct Loss {
  double seconds = 0;           ///< 0 if it is not worth telling.
  Pace slow = {};               ///< The steps that show it best.
  Pace usual = {};              ///< What those are held against.
  std::int64_t after_step = 0;  ///< The last before it began.

  Pace whole = slow;  ///< All steps that it was lost in.

  /// What a time of `some` steps has beyond what their work takes `usual`.
  [[nodiscard]] double beyond_usual(const Pace& some, double of_some,
                                    double of_usual) const noexcept {
    return of_some - of_usual * ratio(some.work[0], usual.work[0]).value_or(0);
  }

  /// The part with a third of what `some` lost, or beside another, with a quarter.
  [[nodiscard]] STEPMETER_COLD std::size_t part_of(const Pace& some, const PartPlaces& places,
                                                   std::size_t beside = PartPlaces::none) const {
    Parts lost;
    for (std::size_t at = 0; at < lost.size(); ++at)
      lost[at] = beyond_usual(some, some.parts[at], usual.parts[at]);
    // On a host that is always busy, more work also brings more waiting.
    const double wait = some.parts[cpu_wait_part];
    const double usual_wait = usual.parts[cpu_wait_part];
    lost[cpu_wait_part] =
        wait - (some.seconds - wait) * ratio(usual_wait, usual.seconds - usual_wait).value_or(0);
    const double all = beyond_usual(some, some.seconds, usual.seconds);
    return places.holder_of(all / (beside == PartPlaces::none ? 3 : 4), lost, beside);
  }
};

struct Stalls {
  double seconds = 0;  ///< That they lost.
  double count = 0;
  std::size_t part = PartPlaces::none;  ///< Where most of the slowest lost theirs.
  std::size_t second_part = PartPlaces::none;
  bool start_epochs = false;              ///< Most of those do.
  bool are_slowest_of_intervals = false;  ///< And no histogram's.
};

/// No second is in two of these. Each takes what those before it have left, if that is worth
/// telling.
struct Losses {
  Loss start;
  Loss end;
  bool end_begins_at_window = false;
  Stalls stalls;
  Loss after_pauses;
  Loss stretches;
};

/// Owns a run's curve, and which of its points no loss has taken yet.
class LossFinder {
 public:
  /// A loss of under `least_seconds` is the host's doing. `has_real_clock`: it may have neighbours.
  STEPMETER_COLD LossFinder(const Course& course, const Summary& summary, double least_seconds,
                            bool has_real_clock)
      : course_(course),
        summary_(summary),
        curve_(steadiest_curve(course.paces.points(),
                               std::clamp(static_cast<double>(summary.steps) / 16, 1.0, 10.0))),
        seconds_(to_seconds(summary.batch_ns)),
        least_seconds_(least_seconds),
        has_real_clock_(has_real_clock),
        end_(curve_.size()) {
    if (summary.steps == 0) seconds_ = curve_.sum(0, end_).seconds;  // As in a text log.
  }

  STEPMETER_COLD Losses find() {
    Losses losses;
    find_start(losses.start);
    find_end(losses);
    find_stalls(losses.stalls, losses.start);
    find_after_pauses(losses.after_pauses, losses.stalls);
    if (losses.after_pauses.seconds <= 0) find_stretches(losses.stretches, losses.stalls);
    return losses;
  }

  /// Of all measured steps.
  [[nodiscard]] double seconds() const noexcept { return seconds_; }

 private:
  /// A little under 15% of the time, so that noise hides no such loss.
  [[nodiscard]] bool is_great(double lost) const noexcept { return lost >= 0.125 * seconds_; }

  /// In so short a run a neighbour can slow a good part, and may do so without taking its CPU.
  [[nodiscard]] bool is_short() const noexcept { return seconds_ < 10; }

  /// In a short run, a slow end or stretch must lose a further second.
  [[nodiscard]] bool is_great_and_not_hosts(double lost) const noexcept {
    return curve_.size() >= 4 && is_great(lost) &&
           lost >= least_seconds_ + (is_short() && has_real_clock_ ? 1 : 0);
  }

  /// Caches that fill and code that is compiled: the first point is 1.5 times as slow, and those
  /// that follow 1.2 times. As a setting mends it, 3% of the time are worth telling.
  STEPMETER_COLD void find_start(Loss& loss) {
    const double later_cost = curve_.quartile(2, end_ / 2, end_);
    if (end_ < 3 || later_cost <= 0 || curve_[0].cost() < 1.5 * later_cost) return;
    std::size_t count = 0;
    while (count < end_ && curve_[count].cost() > 1.2 * later_cost) ++count;
    loss = {0, curve_.sum(0, count), curve_.sum(end_ / 2, end_)};
    const double lost = loss.slow.seconds - loss.slow.work[0] * later_cost;
    if (count > end_ / 2 || lost < least_seconds_ || lost < 0.03 * seconds_) return;
    loss.seconds = lost;
    begin_ = count;
  }

  /// A ramp or a step down. It is the last points whose running median is 7% above the usual: a
  /// little less than the least fall that is told.
  STEPMETER_COLD void find_end(Losses& losses) {
    const std::size_t size = curve_.size();
    const std::size_t reach = (std::max)(size / 32, std::size_t{1});
    if (size - begin_ < 4) return;
    std::size_t first = size;
    for (; first > begin_; --first) {
      const std::size_t middle = std::clamp(first - 1, reach, size - 1 - reach);
      if (curve_.quartile(2, middle - reach, middle + reach + 1) <= 1.07 * curve_.usual_cost())
        break;
    }
    if (first == begin_ || size - first < 2) return;
    const double lost = curve_.lost_seconds(first, size);

    // A profiler that stays attached costs from 10% up.
    std::size_t window = 0;
    while (window < size && curve_[window].step < course_.window_step) ++window;
    const bool is_at_window = window >= 2 && window <= first + 1 && first <= window + 1 &&
                              falls_by(0.1, 0, first, (std::min)(first, size - first));
    // A slow drift matters in the end, however little it has lost so far.
    const std::size_t quarter = (size - begin_) / 4;
    const bool drifts = quarter >= 2 && size - first >= quarter && seconds_ >= 1 &&
                        falls_by(is_short() ? 0.25 : 0.1, begin_, size - quarter, quarter);
    const bool is_deep = size - first >= 3 && is_great_and_not_hosts(lost);
    if (lost < least_seconds_ || !(is_at_window || drifts || is_deep)) return;
    const std::size_t last_points = (std::max)((size - first) / 4, std::size_t{2});
    losses.end = {lost, curve_.sum(size - last_points, size), curve_.usual(),
                  curve_[first - 1].step, curve_.sum(first, size)};
    losses.end_begins_at_window = is_at_window;
    end_ = first;
  }

  /// Whether the rate of `count` points from `later` on lies so much below that from `earlier` on,
  /// by their medians, and their middle halves lie apart.
  [[nodiscard]] STEPMETER_COLD bool falls_by(double share, std::size_t earlier, std::size_t later,
                                             std::size_t count) const {
    const auto before = [&](std::size_t which) {
      return curve_.quartile(which, earlier, earlier + count);
    };
    return curve_.quartile(1, later, later + count) > before(3) &&
           curve_.quartile(2, later, later + count) * (1 - share) >= before(2);
  }

  /// The histogram has all stalls, also those that recur in every point and so look steady. But
  /// it does not know their work, nor whether they came in a row, which makes them a stretch.
  STEPMETER_COLD void find_stalls(Stalls& stalls, const Loss& start) const {
    const double median = summary_.batch_quantiles.p50.value_or(0);
    for (const Bucket& bucket : summary_.batch_histogram) {
      if (!is_stall(to_seconds(bucket.ns), median)) continue;
      stalls.count += static_cast<double>(bucket.count);
      stalls.seconds += static_cast<double>(bucket.count) * (to_seconds(bucket.ns) - median);
    }
    const auto is_all_stalls = [&](std::size_t at) {
      return at < curve_.size() && !stands_out(curve_[at]) &&
             is_stall(curve_[at].step_seconds(), median);
    };
    stalls.seconds -= start.seconds;
    for (std::size_t at = begin_; at < curve_.size(); ++at) {
      if (!is_all_stalls(at) || !(is_all_stalls(at - 1) || is_all_stalls(at + 1))) continue;
      stalls.count -= curve_[at].steps;
      stalls.seconds -= curve_[at].seconds - curve_[at].steps * median;
    }
    const bool had_usual_work = look_at_slowest(stalls);
    if (!had_usual_work || stalls.count < 1) stalls.seconds = 0;
    // A histogram of intervals, as of a killed run, misses those that are lost in their interval.
    const bool is_by_interval = summary_.quantiles_of != "step";
    const TimedSteps& seen =
        is_by_interval && had_usual_work ? curve_.all_stalls() : curve_.stalls();
    if (stalls.seconds < seen.seconds) {
      stalls.seconds = seen.seconds, stalls.count = seen.steps;
      stalls.are_slowest_of_intervals = is_by_interval && !summary_.slow_steps.empty();
    }
    const bool are_long = stalls.seconds > longest_hiccup_seconds * stalls.count;
    if (!is_great(stalls.seconds) || (!are_long && stalls.seconds < least_seconds_))
      stalls.seconds = 0;
  }

  /// Returns false if most of them only had more work.
  STEPMETER_COLD bool look_at_slowest(Stalls& stalls) const {
    PartPlaces places = course_.parts;
    Parts votes{};
    double slow = 0;
    double stalled = 0;
    double starts = 0;
    for (const SlowStep& step : summary_.slow_steps) {
      slow += is_stall(to_seconds(step.batch_ns), summary_.batch_quantiles.p50.value_or(0)) ? 1 : 0;
      if (!is_stall(step, summary_)) continue;
      ++stalled;
      starts += step.starts_epoch ? 1 : 0;
      if (const std::size_t part = places.holder_in(step, summary_); part != PartPlaces::none)
        ++votes[part];
    }
    stalls.part = course_.parts.holder_of(stalled / 3, votes);
    if (stalls.part != PartPlaces::none)
      stalls.second_part = course_.parts.holder_of(stalled / 4, votes, stalls.part);
    stalls.start_epochs = 2 * starts > stalled;
    return 2 * stalled >= slow;
  }

  /// It must follow three pauses of four. Twice may be chance, unless it costs half a second.
  STEPMETER_COLD void find_after_pauses(Loss& loss, const Stalls& stalls) const {
    const PauseEffect& effect = course_.pause_effect;
    loss = {0, effect.after, effect.before};
    const double lost =
        loss.beyond_usual(loss.slow, loss.slow.seconds, loss.usual.seconds) - stalls.seconds;
    if (effect.slow_pauses >= (lost < 0.5 ? 4 : 2) && 4 * effect.slow_pauses >= 3 * effect.pauses &&
        lost >= (std::max)({least_seconds_, 0.005 * seconds_, stalls.seconds}))
      loss.seconds = lost;
  }

  /// All that is left, whatever its shape.
  STEPMETER_COLD void find_stretches(Loss& loss, const Stalls& stalls) const {
    // The curve has none of the stalls that it can see.
    const double stalls_left = curve_.stalls().seconds - stalls.seconds;
    const double lost = curve_.lost_seconds(begin_, end_) + stalls_left;
    if (!is_great_and_not_hosts(lost)) return;
    // Kadane's algorithm, for the points in a row that lose most beyond their share of the loss.
    const double mean_cost = curve_.sum(begin_, end_).cost();
    std::size_t worst_begin = begin_;
    std::size_t worst_end = begin_ + 1;
    double most = 0;
    double sum = 0;
    for (std::size_t begin = begin_, at = begin_; at < end_; ++at) {
      if (sum <= 0) sum = 0, begin = at;
      sum += curve_[at].seconds - curve_[at].work[0] * mean_cost;
      if (sum > most) most = sum, worst_begin = begin, worst_end = at + 1;
    }
    loss = {lost, curve_.sum(worst_begin, worst_end), curve_.usual(), 0, curve_.sum(begin_, end_)};
  }

  const Course& course_;
  const Summary& summary_;
  PaceCurve curve_;
  double seconds_;
  double least_seconds_;
  bool has_real_clock_;
  std::size_t begin_ = 0;
  std::size_t end_;
};

}  // namespace detail
STEPMETER_NAMESPACE_END
