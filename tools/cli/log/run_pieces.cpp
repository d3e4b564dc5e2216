#include "log/run_pieces.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "model/findings.hpp"
#include "stepmeter/diagnosis/runtimes.hpp"
#include "stepmeter/log/figures.hpp"
#include "stepmeter/log/histogram.hpp"
#include "stepmeter/prose/slow_steps.hpp"

namespace stepmeter::cli {

bool StepsSeen::add(const Interval& interval) {
  auto next = after_by_last_.lower_bound(interval.step);
  if (next != after_by_last_.end() && next->second < interval.step) return false;
  std::int64_t after = interval.step - std::max<std::int64_t>(interval.steps, 1);
  if (next != after_by_last_.begin() && std::prev(next)->first >= after) {
    after = std::prev(next)->second;
    after_by_last_.erase(std::prev(next));
  }
  if (next != after_by_last_.end() && next->second == interval.step) {
    next->second = after;
  } else {
    after_by_last_.emplace_hint(next, interval.step, after);
  }
  return true;
}

RunPieces::RunPieces(const std::string& id, std::int64_t rank, const std::string& source) {
  run_.identify(id, rank);
  run_.source = source;
  run_.tail_basis = TailBasis::steps;
}

void RunPieces::add_start(Run run, const std::string& source) {
  run_.describe(std::move(run));
  run_.source = source;
}

void RunPieces::guess_start(double seconds) { run_.start_seconds = seconds; }

void RunPieces::keep_intervals(const std::shared_ptr<IntervalStore>& store) {
  if (run_.intervals.empty()) run_.intervals = {std::make_shared<MeterIntervals>(store)};
}

void RunPieces::add_interval(const Interval& interval) {
  for (const auto& kept : run_.intervals) kept->add(interval, interval.step);
  if (!seen_.add(interval)) return;
  last_step_ = std::max(last_step_, interval.step);
  add_to(completed_steps_, interval.steps);
  if (interval.stage == Stage::measured) add_to(measured_steps_, interval.steps);
  if (interval.stage != Stage::profiled) add_to(paused_amid_steps_ns_, interval.paused_ns);
  add_to_timeline(interval);
  if (!has_summary_) add_to_sums(interval);
}

void RunPieces::add_progress(const Interval& so_far) {
  if (!has_summary_ && (!progress_ || so_far.step > progress_->step))
    progress_ = std::make_unique<Interval>(so_far);
}

void RunPieces::add_summary(Summary summary) {
  for (const std::string& name : std::exchange(summary.not_finite, run_.summary.not_finite)) {
    if (!lists(summary.not_finite, name)) summary.not_finite.push_back(name);
  }
  std::sort(summary.not_finite.begin(), summary.not_finite.end());
  run_.summary = std::move(summary);
  has_summary_ = true;
  brief_.reset();
  progress_.reset();
  step_times_.clear();
  latest_steps_.clear();
}

void RunPieces::add_brief(Summary brief) {
  if (!has_summary_) brief_ = std::make_unique<Summary>(std::move(brief));
}

bool RunPieces::needs_all_intervals() const {
  const Summary& summary = run_.summary;
  const bool is_of_0_1 = !summary.paused_amid_steps_ns;
  return !has_summary_ ||
         (is_of_0_1 && (summary.time_ns.paused > 0 || summary.time_ns.aborted > 0));
}

std::int64_t RunPieces::before_tail() const {
  // The last tenth begins after 90% of the steps. A stretch that reaches into it is under 1% wide.
  std::int64_t step = run_.run.options.first_step - 1;
  add_to(step, run_.summary.steps / 100 * 89);
  return step;
}

void RunPieces::add_to_timeline(const Interval& interval) {
  Stretch& stretch = run_.timeline.at(interval.step);
  const auto steps = static_cast<double>(interval.steps);
  const detail::TimedSteps timed = measures_.of_interval(interval);
  stretch.TimedSteps::merge(timed);
  const detail::Parts parts = parts_.of(interval);
  stretch.add_parts(parts, parts_.size());
  has_epochs_ = interval.epoch.has_value();
  stretch.cpu_wait_seconds += to_seconds(interval.step_cpu_wait_ns.value_or(0));
  stretch.warmup = stretch.warmup || interval.stage == Stage::warmup;
  stretch.profiled = stretch.profiled || interval.stage == Stage::profiled;
  stretch.paused = stretch.paused || interval.paused_ns > 0;
  const auto rate = per_second(timed.work[0], detail::timed_ns(interval));
  if (rate && interval.stage == Stage::measured) stretch.note_rate(*rate, interval.step);

  const auto note = [&](const std::string& name, double last, double mean) {
    if (is_finite(last) && is_finite(mean)) return stretch.metrics[name].add({mean * steps, steps});
    run_.note_not_finite(name);
    stretch.note_not_finite(name);
  };
  for (const auto& [name, last] : interval.metrics) {
    const auto mean = interval.metric_means.find(name);
    note(name, last, mean != interval.metric_means.end() ? mean->second : last);
  }
  for (const auto& [pause, total] : interval.pauses) {
    for (const auto& [name, value] : total.metrics)
      note(pause_metric_name(pause, name), value, value);
  }
  if (!interval.metrics.empty() && interval.metric_means.empty())
    run_.tail_basis = TailBasis::intervals;
}

void RunPieces::add_to_sums(const Interval& interval) {
  Summary& sums = run_.summary;
  if (interval.step == last_step_) {
    sums.memory_bytes = interval.memory_bytes;
    sums.memory_growth = interval.memory_growth;
  }
  const auto is_latest = [&](const std::string& name) {
    std::int64_t& step = latest_steps_[name];
    step = std::max(step, interval.step);
    return step == interval.step;
  };
  for (const auto& [name, value] : interval.metrics) {
    if (is_latest(name)) sums.metrics[name] = value;
  }
  for (const auto& [pause, part] : interval.pauses) {
    PauseTotal& total = sums.pauses[pause];
    add_to(total.count, part.count);
    add_to(total.ns, part.ns);
    total.step = std::max(total.step, part.step);
    for (const auto& [name, value] : part.metrics) {
      if (is_latest(pause_metric_name(pause, name))) total.metrics[name] = value;
    }
  }
  add_to(sums.time_ns.of(interval.stage), interval.batch_ns);
  add_to(sums.time_ns.paused, interval.paused_ns);
  sums.wall_ns = std::max(sums.wall_ns, interval.elapsed_ns);
  // Only a summary tells whether the device ever did the work of these.
  if (!interval.has_rate || !detail::add_interval(sums, interval)) return;

  for (SlowStep step : interval.slow_steps) detail::add_slow_step(sums.slow_steps, std::move(step));
  const std::int64_t step_ns = interval.batch_ns / interval.steps;
  add_to(step_times_[detail::Histogram::rounded(step_ns)], interval.steps);
  const double seconds = to_seconds(step_ns);
  Quantiles& extremes = sums.batch_quantiles;
  extremes.min = std::min(seconds, extremes.min.value_or(seconds));
  if (seconds > extremes.max || (seconds == extremes.max && interval.step < sums.slowest_step)) {
    extremes.max = seconds;
    sums.slowest_step = interval.step;
  }
}

void RunPieces::recover_summary() {
  Summary& summary = run_.summary;
  run_.recovered = true;
  summary.status = Status::incomplete;
  detail::derive_rates(summary, run_.run.options);
  summary.wall_ips = per_second(summary.wall_samples, summary.wall_ns);
  summary.paused_amid_steps_ns = paused_amid_steps_ns_;
  summary.quantiles_of = "interval";
  for (const auto& [ns, count] : step_times_) summary.batch_histogram.push_back({ns, count});
  const Quantiles extremes = summary.batch_quantiles;
  summary.batch_quantiles = detail::quantiles_of(summary.batch_histogram, extremes.min.value_or(0),
                                                 extremes.max.value_or(0));
  run_.notes.push_back(fmt::format(
      "No summary record: {}. The figures are its intervals'",
      exit_code_ != 0 ? "its meter was never closed" : "the run was killed or is still going"));
}

/// A summary of 0.1 lacks two figures that its intervals can give.
void RunPieces::complete_summary() {
  Summary& summary = run_.summary;
  const RunOptions& options = run_.run.options;
  const bool has_all_intervals = last_step_ >= 0 && measured_steps_ == summary.steps;
  if (run_.run.rank == 0 && last_step_ >= 0 && measured_steps_ < summary.steps)
    run_.notes.emplace_back("Some of its intervals are missing. The figures are its summary's");
  if (summary.paused_amid_steps_ns || !has_all_intervals) return;
  summary.paused_amid_steps_ns = paused_amid_steps_ns_;
  if (options.log_every > 0) {
    const std::int64_t not_completed = last_step_ - completed_steps_;
    if (not_completed >= options.first_step)
      summary.aborted_steps =
          std::max(summary.aborted_steps, not_completed - options.first_step + 1);
  }
}

/// A metric with no value in the last tenth, and any metric of a pause, has its last value.
void RunPieces::find_tails() {
  const Summary& summary = run_.summary;

  const std::int64_t first_step = run_.run.options.first_step;
  run_.timeline.reach(first_step);
  const std::int64_t last_tenth = std::max<std::int64_t>(last_step_ - first_step, 0) / 10 + 1;
  run_.tail_metrics = means_after(run_.timeline, last_step_ - last_tenth);
  for (const auto& [name, value] : last_metrics(summary)) {
    const bool of_pause = summary.metrics.count(name) == 0;
    if (!is_finite(value)) {
      run_.note_not_finite(name);
    } else if (of_pause) {
      run_.tail_metrics[name] = value;
      if (last_step_ >= 0 && run_.timeline.at(last_step_).metrics.count(name) == 0)
        run_.timeline.at(last_step_).metrics[name] = {value, 1};
    } else {
      run_.tail_metrics.emplace(name, value);
    }
  }
}

LoggedRun RunPieces::finish() && {
  // A summary of 0.1, which lacks this figure, was written before most of the rules.
  const bool has_findings = run_.summary.paused_amid_steps_ns.has_value();
  if (brief_) {
    add_summary(std::move(*brief_));
    run_.notes.emplace_back("Its summary record is torn, so details such as phases may be missing");
  }
  if (progress_ && progress_->step > last_step_) add_interval(*progress_);
  const bool counted_aborts = run_.summary.paused_amid_steps_ns.has_value();
  has_summary_ ? complete_summary() : recover_summary();
  run_.take_exit_code(exit_code_);
  if (run_.nameless) run_.notes.emplace_back("No run record: the start of the log is missing");
  if (run_.run.world_size <= run_.run.rank) {
    run_.run.world_size = run_.run.rank;
    add_to(run_.run.world_size, 1);
  }
  find_tails();
  for (const auto& kept : run_.intervals) {
    kept->sort();
    kept->note_start(run_.run, run_.start_seconds);
    kept->wall_ns = run_.summary.wall_ns;
    if (has_summary_) kept->note_summary(run_.summary);
  }
  if (run_.run.rank != 0) run_.timeline = {};
  run_.derive_figures(counted_aborts);
  detail::update_run(run_.run, run_.summary);
  if (!has_findings) {
    detail::Course course;
    course.parts = parts_;
    course.has_epochs = has_epochs_;
    course.last_step = last_step_;
    add_findings(run_, std::move(course));
  }
  run_.timeline.drop_parts();
  return std::move(run_);
}

}  // namespace stepmeter::cli
