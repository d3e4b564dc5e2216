#include "model/job_curve.hpp"

#include <algorithm>

#include "model/joint_figures.hpp"
#include "stepmeter/log/figures.hpp"

namespace stepmeter::cli {
namespace {

/// Makes one interval of two in a row.
void append_interval(Interval& sums, Interval later, const RunOptions& options) {
  const double weight =
      ratio(later.steps, static_cast<double>(sums.steps) + static_cast<double>(later.steps))
          .value_or(1);
  for (const auto& [name, mean] : sums.metric_means) {
    const auto [found, is_new] = later.metric_means.emplace(name, mean);
    if (!is_new) found->second = weight * found->second + (1 - weight) * mean;
  }
  merge_metrics(later.metrics, sums.metrics);
  add_pauses(sums.pauses, later.pauses);
  later.pauses = std::move(sums.pauses);
  add_to(later.paused_ns, sums.paused_ns);
  later.slowest_ns = std::max(later.slowest_ns, sums.slowest_ns);
  if (sums.stage != Stage::measured) later.stage = sums.stage;
  later.has_rate = later.has_rate && sums.has_rate;
  detail::add_sums(later, sums);
  detail::derive_rates(later, options);
  sums = std::move(later);
}

/// The wait is in one step, so it is at most what the slowest took beyond the others.
void take_out_wait(Interval& interval, std::int64_t wait_ns) {
  if (interval.slowest_ns && interval.steps > 1) {
    const std::int64_t others_ns =
        std::max<std::int64_t>(interval.batch_ns - *interval.slowest_ns, 0);
    wait_ns = std::min(wait_ns, *interval.slowest_ns - others_ns / (interval.steps - 1));
  }
  if (wait_ns <= 0) return;
  wait_ns = std::min(wait_ns, interval.batch_ns);
  interval.batch_ns -= wait_ns;
  if (interval.slowest_ns) *interval.slowest_ns -= std::min(wait_ns, *interval.slowest_ns);
}

}  // namespace

std::optional<std::int64_t> JobCurve::Meter::next_step() const {
  if (merged == intervals->entries.size()) return std::nullopt;
  return intervals->entries[merged].step;
}

JobCurve::JobCurve(const Measurement& job)
    : run_(job.run),
      start_seconds_(job.start_seconds),
      text_source_(job.has_own_start ? "" : job.source) {
  for (const auto& intervals : job.intervals) add_meter(intervals);
}

void JobCurve::add_meter(std::shared_ptr<MeterIntervals> intervals) {
  const auto place = std::upper_bound(
      meters_.begin(), meters_.end(), intervals->rank,
      [](std::int64_t rank, const Meter& meter) { return rank < meter.intervals->rank; });
  meters_.emplace(place)->intervals = std::move(intervals);
}

void JobCurve::drop_merged() {
  for (Meter& meter : meters_) {
    for (; meter.merged > 0; --meter.merged) meter.intervals->entries.pop_front();
  }
}

bool JobCurve::has_finished() const {
  return std::all_of(meters_.begin(), meters_.end(),
                     [](const Meter& meter) { return meter.intervals->status == Status::ok; });
}

std::optional<CurvePoint> JobCurve::next() {
  for (Meter& meter : meters_) {
    // A record may be read again, or come too late.
    while (meter.next_step() && meter.next_step() <= std::max(meter.reached, last_end_))
      ++meter.merged;
  }
  if (!end_ && !find_end()) return last_pauses();
  for (std::optional<std::int64_t> before; std::exchange(before, end_) != end_;) {
    for (Meter& meter : meters_) {
      if (!gather(meter)) return std::nullopt;
    }
  }
  return take_point();
}

std::optional<CurvePoint> JobCurve::next_in_run() {
  if (!held_back_) held_back_ = next();
  if (!held_back_ || (held_back_->steps > 0 && held_back_->step < step_in_run_))
    return std::nullopt;
  step_in_run_ = held_back_->step;
  return std::exchange(held_back_, std::nullopt);
}

bool JobCurve::begin_next_run() {
  step_in_run_ = -1;
  return held_back_.has_value();
}

bool JobCurve::find_end() {
  std::optional<std::int64_t> least;
  for (const Meter& meter : meters_) {
    const auto step = meter.next_step();
    if (!step && meter.intervals->is_open) return false;
    if (step && (!least || step < least)) least = step;
  }
  end_ = least;
  return end_.has_value();
}

/// Returns false if it must wait for the meter. An interval that runs past the end moves the end.
bool JobCurve::gather(Meter& meter) {
  const MeterIntervals& intervals = *meter.intervals;
  while (meter.reached < end_) {
    const auto step = meter.next_step();
    if (!step) return !intervals.is_open;
    if (intervals.log_every > 0 && *step - intervals.log_every >= end_) return true;
    Interval interval = intervals.store->get(intervals.entries[meter.merged++].place);
    add_pauses(meter.pauses, interval.pauses);
    if (meter.sums) {
      append_interval(*meter.sums, std::move(interval), run_.options);
    } else {
      meter.sums = std::move(interval);
    }
    meter.reached = *step;
    end_ = std::max(end_, step);
  }
  return true;
}

CurvePoint::Share JobCurve::share_of_point() const {
  // A rank that was killed with no interval took no steps, unless the others had only just begun.
  const bool is_only_point =
      last_end_ < 0 && std::none_of(meters_.begin(), meters_.end(), [](const Meter& meter) {
        return meter.next_step() || meter.intervals->is_open;
      });
  std::int64_t ranks = 0;
  std::int64_t last_rank = -1;
  for (const Meter& meter : meters_) {
    const bool was_killed =
        meter.intervals->status == Status::incomplete && (meter.reached >= 0 || is_only_point);
    if (meter.reached < end_ && (meter.next_step() || was_killed)) return CurvePoint::Share::some;
    ranks += std::exchange(last_rank, meter.intervals->rank) != meter.intervals->rank ? 1 : 0;
  }
  return ranks < run_.world_size ? CurvePoint::Share::logged_ranks : CurvePoint::Share::all;
}

/// A rank that pauses at the end of an interval is waited for in the next one.
void JobCurve::take_out_late_waits() {
  JobTime time;
  for (Meter& meter : meters_) {
    const std::int64_t ahead_ns = std::exchange(meter.wait_ahead_ns, 0);
    if (!meter.sums) continue;
    take_out_wait(*meter.sums, ahead_ns);
    time.add_meter(meter.sums->batch_ns, meter.sums->paused_ns);
  }
  for (Meter& meter : meters_) {
    if (!meter.sums) continue;
    const std::int64_t not_paused_ns = time.paused_ns() - meter.sums->paused_ns;
    const std::int64_t waited_ns =
        std::max<std::int64_t>(meter.sums->batch_ns - time.batch_ns(), 0);
    meter.wait_ahead_ns = not_paused_ns - std::min(waited_ns, not_paused_ns);
  }
}

CurvePoint JobCurve::take_point() {
  CurvePoint point;
  point.share = share_of_point();
  take_out_late_waits();
  std::vector<Interval> parts;
  std::optional<std::int64_t> most_bytes;
  for (Meter& meter : meters_) {
    if (!meter.sums) continue;
    if (parts.empty())
      point.seconds = meter.intervals->start_seconds + to_seconds(meter.sums->elapsed_ns);
    if (run_.world_size > 1 && meter.sums->memory_bytes > most_bytes) {
      most_bytes = meter.sums->memory_bytes;
      point.memory_rank = meter.intervals->rank;
    }
    parts.push_back(*std::exchange(meter.sums, std::nullopt));
  }
  const bool is_alone = parts.size() == 1 && run_.world_size == 1;
  static_cast<Interval&>(point) = is_alone ? std::move(parts[0]) : merge_intervals(parts, run_);
  if (!is_alone) point.slow_steps.clear();  // Their work is that of one meter.
  last_end_ = *std::exchange(end_, std::nullopt);
  return point;
}

std::optional<CurvePoint> JobCurve::last_pauses() {
  const auto is_open = [](const Meter& meter) { return meter.intervals->is_open; };
  if (gave_last_pauses_ || std::any_of(meters_.begin(), meters_.end(), is_open))
    return std::nullopt;
  CurvePoint point;
  point.step = std::max(last_end_, run_.options.first_step - 1);
  for (Meter& meter : meters_) {
    const MeterIntervals& intervals = *meter.intervals;
    for (auto [name, pause] : intervals.pauses) {
      pause.count -= meter.pauses[name].count;
      pause.ns -= meter.pauses[name].ns;
      if (pause.count <= 0) continue;
      if (point.pauses.empty())
        point.seconds = intervals.start_seconds + to_seconds(intervals.wall_ns);
      merge_pause(point.pauses[name], pause);
    }
  }
  if (point.pauses.empty()) return std::nullopt;
  gave_last_pauses_ = true;
  return point;
}

}  // namespace stepmeter::cli
