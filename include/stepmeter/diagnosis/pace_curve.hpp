// Describes a run's pace: its time per unit of work, what is usual, and what it lost beyond that.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "stepmeter/basics/sorting.hpp"
#include "stepmeter/diagnosis/course.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

using Paces = std::vector<Pace>;

inline bool is_less(const double& left, const double& right) noexcept { return left < right; }

/// Quartile 2 is the median. It is 0 if there are no values.
STEPMETER_COLD inline double quartile_of(std::vector<double> values, std::size_t which) noexcept {
  sort_by<double, is_less>(values);
  return values.empty() ? 0 : values[values.size() * which / 4];
}

/// Owns a run's paces in order. Their first measure of work is the one to judge by, and a cost is
/// seconds for one unit of it.
class PaceCurve {
 public:
  /// `measure` is a place in `Work`. So that one step's noise does not count, short paces are
  /// joined to have `least_steps`.
  STEPMETER_COLD PaceCurve(const Paces& paces, std::size_t measure, double least_steps) {
    for (Pace pace : paces) {
      pace.work[0] = pace.work[measure];
      if (points_.empty() || points_.back().steps >= least_steps) points_.emplace_back();
      points_.back().merge(pace);
    }
    find_usual();
  }

  [[nodiscard]] std::size_t size() const noexcept { return points_.size(); }
  const Pace& operator[](std::size_t at) const noexcept { return points_[at]; }
  /// The sum of the points where the run was at its usual best, and their median cost.
  [[nodiscard]] const Pace& usual() const noexcept { return usual_; }
  [[nodiscard]] double usual_cost() const noexcept { return usual_cost_; }
  /// The steps that `take_out_stalls` found, and the seconds that they lost.
  [[nodiscard]] const TimedSteps& stalls() const noexcept { return stalls_; }
  /// With those that it left, as they come in every point.
  [[nodiscard]] const TimedSteps& all_stalls() const noexcept { return all_stalls_; }

  /// These take the points from `begin` up to `end`.
  [[nodiscard]] STEPMETER_COLD Pace sum(std::size_t begin, std::size_t end) const noexcept {
    Pace total;
    for (std::size_t at = begin; at < end; ++at) total.merge(points_[at]);
    return total;
  }
  [[nodiscard]] STEPMETER_COLD double quartile(std::size_t which, std::size_t begin,
                                               std::size_t end) const {
    std::vector<double> costs;
    for (std::size_t at = begin; at < end; ++at) costs.push_back(points_[at].cost());
    return quartile_of(std::move(costs), which);
  }
  [[nodiscard]] STEPMETER_COLD double lost_seconds(std::size_t begin,
                                                   std::size_t end) const noexcept {
    const Pace total = sum(begin, end);
    return usual_cost_ > 0 ? total.seconds - total.work[0] * usual_cost_ : 0;
  }

  /// A step has costs that do not shrink with its batch. So one with clearly less work than usual
  /// has lost nothing, as long as it takes no longer than the usual step.
  STEPMETER_COLD void excuse_small_steps() noexcept {
    for (Pace& point : points_) {
      const double usual_work = point.steps * ratio(usual_.work[0], usual_.steps).value_or(0);
      if (point.work[0] < 0.8 * usual_work && usual_cost_ > 0)
        point.work[0] = std::clamp(point.seconds / usual_cost_, point.work[0], usual_work);
    }
  }

  /// So that a stall is not taken for a slow start or end. The very first step is warm-up, and a
  /// stall in every point is part of the usual.
  STEPMETER_COLD void take_out_stalls() {
    std::vector<double> spikes;
    for (const Pace& point : points_) spikes.push_back(spike_in(point));
    const double usual_spike = quartile_of(std::move(spikes), 1);
    for (std::size_t at = 0; at < size(); ++at) {
      Pace& point = points_[at];
      const double lost = (std::min)(spike_in(point) - usual_spike, lost_seconds(at, at + 1));
      const bool is_first =
          at == 0 && static_cast<double>(point.step - point.slowest_step) + 1 >= point.steps;
      if (is_first || spike_in(point) <= 0) continue;
      if (2 * lost <= spike_in(point)) {
        if (!ends_with_slowest(point)) all_stalls_.merge({0, 1, spike_in(point)});
        continue;
      }
      stalls_.merge({0, 1, lost});
      all_stalls_.merge({0, 1, lost});
      // Nothing tells which part had the stall, so the parts are taken to be as usual.
      point.seconds -= lost;
      for (std::size_t part = 0; part < point.parts.size(); ++part)
        point.parts[part] = usual_.parts[part] * point.seconds / usual_.seconds;
    }
  }

 private:
  static double spike_in(const Pace& point) noexcept {
    if (!stands_out(point) || point.steps <= 1) return 0;
    return point.slowest_seconds - (point.seconds - point.slowest_seconds) / (point.steps - 1);
  }

  /// The quick points are those within the noise of the quickest quarter of all, or of the quickest
  /// sixteenth in a row.
  STEPMETER_COLD void find_usual() {
    double quick = quartile(1, 0, size());
    const std::size_t block = (std::max)(size() / 16, std::size_t{5});
    for (std::size_t at = 0; at + block <= size(); at += block / 2)
      quick = (std::min)(quick, quartile(2, at, at + block));
    std::vector<double> changes;
    for (std::size_t at = 1; at < size(); ++at)
      changes.push_back(std::fabs(points_[at].cost() - points_[at - 1].cost()));
    // The lower quartile of the changes is 0.45 standard deviations.
    const double noise = (std::min)(10 * quartile_of(std::move(changes), 1), 0.3 * quick);
    std::vector<double> costs;
    for (const Pace& point : points_) {
      if (point.cost() > 1.001 * quick + noise) continue;
      costs.push_back(point.cost());
      usual_.merge(point);
    }
    usual_cost_ = quartile_of(std::move(costs), 2);
  }

  Paces points_;
  Pace usual_;
  double usual_cost_ = 0;
  TimedSteps stalls_;
  TimedSteps all_stalls_;
};

/// By the measure of work whose rate is the steadiest, so that longer inputs are no slowdown. A
/// measure that a tenth of the paces lack is none.
STEPMETER_COLD inline PaceCurve steadiest_curve(const Paces& paces, double least_steps) {
  std::size_t best = 0;
  double least_lost = 0;
  for (std::size_t measure = 0; measure < Work().size(); ++measure) {
    std::size_t lacking = 0;
    for (const Pace& pace : paces) lacking += pace.work[measure] > 0 ? 0U : 1U;
    if (measure > 0 && 10 * lacking >= paces.size()) continue;
    const PaceCurve curve(paces, measure, least_steps);
    const double lost = std::fabs(
        ratio(curve.lost_seconds(0, curve.size()), curve.sum(0, curve.size()).seconds).value_or(0));
    if (measure == 0 || lost < least_lost - 0.01) best = measure, least_lost = lost;
  }
  PaceCurve curve(paces, best, least_steps);
  curve.excuse_small_steps();
  curve.take_out_stalls();
  return curve;
}

}  // namespace detail
STEPMETER_NAMESPACE_END
