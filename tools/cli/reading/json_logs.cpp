#include "reading/json_logs.hpp"

#include <tuple>

#include "stepmeter/core/figures.hpp"
#include "stepmeter/core/histogram.hpp"

namespace stepmeter::cli {
namespace {

void add_to_timeline(Timeline& timeline, const Interval& interval) {
  Stretch& stretch = timeline.at(interval.step);
  const auto work = static_cast<double>(interval.samples > 0 ? interval.samples : interval.steps);
  stretch.steps += static_cast<double>(interval.steps);
  stretch.work += work;
  stretch.seconds += to_seconds(interval.batch_ns);
  stretch.warmup = stretch.warmup || interval.stage == Stage::warmup;
  stretch.profiled = stretch.profiled || interval.stage == Stage::profiled;
  stretch.paused = stretch.paused || interval.paused_ns > 0;
  const auto rate = per_second(work, interval.batch_ns);
  if (rate && interval.stage == Stage::measured) stretch.note_rate(*rate);
  for (const auto& [name, value] : interval.metrics) {
    if (is_finite(value)) stretch.note_metric(name, MetricSums::of_one(value));
  }
}

void note_not_finite(Job& job, const ByName<double>& metrics) {
  for (const auto& [name, value] : metrics) {
    if (!is_finite(value)) job.note_not_finite(name);
  }
}

/// The same run, perhaps cut short in one of them.
bool is_copy(const Job& left, const Job& right) {
  return left.recovered || right.recovered ||
         std::tie(left.summary.batch_ns, left.summary.samples, left.summary.ips) ==
             std::tie(right.summary.batch_ns, right.summary.samples, right.summary.ips);
}

}  // namespace

void JsonLogs::begin_file(const std::string& path, bool can_read_again) {
  path_ = path;
  took_any_ = false;
  can_read_again_ = can_read_again;
}

std::set<std::string> JsonLogs::begin_second_pass() {
  second_pass_ = true;
  std::set<std::string> files;
  for (const Log& log : logs_) {
    if (!log.has_summary) files.insert(log.files_passed_over.begin(), log.files_passed_over.end());
  }
  return files;
}

JsonLogs::Log& JsonLogs::log_of(const detail::Envelope& envelope) {
  took_any_ = true;
  Log*& log = latest_[{envelope.run, envelope.rank}];
  if (log == nullptr) {
    log = &logs_.emplace_back();
    log->job.run.run = envelope.run;
    log->job.run.rank = envelope.rank;
    log->job.run.name = "unknown";
    log->job.source = path_;
  }
  return *log;
}

bool JsonLogs::wants_interval(const detail::Envelope& envelope) {
  if (envelope.rank == 0) return !second_pass_;
  Log& log = log_of(envelope);
  if (second_pass_) return !log.has_summary;
  if (can_read_again_) log.files_passed_over.insert(path_);
  return !can_read_again_;
}

void JsonLogs::on_run(const detail::Envelope& envelope, Run run) {
  if (second_pass_) return;
  if (const Log& earlier = log_of(envelope); earlier.has_run && earlier.has_summary) {
    latest_.erase({envelope.run, envelope.rank});
  }
  Log& log = log_of(envelope);
  log.has_run = true;
  run.run = envelope.run;
  run.rank = envelope.rank;
  run.options.ranks_per_replica = std::max<std::int64_t>(run.options.ranks_per_replica, 1);
  log.job.run = std::move(run);
}

void JsonLogs::on_interval(const detail::Envelope& envelope, const Interval& interval) {
  Log& log = log_of(envelope);
  if (interval.step <= log.last_step) return;  // A copy of one that was read before.
  log.last_step = interval.step;
  note_not_finite(log.job, interval.metrics);
  if (envelope.rank == 0) add_to_timeline(log.job.timeline, interval);
  if (!log.has_summary) add_to_sums(log, interval);
}

void JsonLogs::on_summary(const detail::Envelope& envelope, Summary summary) {
  if (second_pass_) return;
  Log& log = log_of(envelope);
  log.has_summary = true;
  log.step_times.clear();
  note_not_finite(log.job, summary.metrics);
  log.job.summary = std::move(summary);
}

void JsonLogs::add_to_sums(Log& log, const Interval& interval) {
  Summary& sums = log.job.summary;
  for (const auto& [name, value] : interval.metrics) sums.metrics[name] = value;
  add_to(sums.time_ns.of(interval.stage), interval.batch_ns);
  add_to(sums.time_ns.paused, interval.paused_ns);
  add_to(sums.wall_samples, interval.samples);
  sums.wall_ns = interval.elapsed_ns;
  if (interval.stage != Stage::measured || interval.steps == 0) return;
  detail::add_sums(sums, interval);
  const std::int64_t step_ns = interval.batch_ns / interval.steps;
  add_to(log.step_times[detail::Histogram::rounded(step_ns)], interval.steps);
  Quantiles& extremes = sums.batch_quantiles;
  if (!extremes.min || to_seconds(step_ns) < *extremes.min) extremes.min = to_seconds(step_ns);
  if (!extremes.max || to_seconds(step_ns) > *extremes.max) {
    extremes.max = to_seconds(step_ns);
    sums.slowest_step = interval.step;
  }
}

void JsonLogs::recover(Log& log) {
  Summary& summary = log.job.summary;
  log.job.recovered = true;
  summary.status = Status::incomplete;
  detail::derive_rates(summary, log.job.run.options);
  summary.wall_ips = per_second(summary.wall_samples, summary.wall_ns);
  summary.quantiles_of = "interval";
  for (const auto& [ns, count] : log.step_times) summary.batch_histogram.push_back({ns, count});
  log.step_times.clear();
  const Quantiles extremes = summary.batch_quantiles;
  summary.batch_quantiles = detail::quantiles_of(summary.batch_histogram, extremes.min.value_or(0),
                                                 extremes.max.value_or(0));
  log.job.notes.emplace_back(
      "No summary record: the run was killed or is still going. The figures are its intervals'");
}

Jobs JsonLogs::finish() && {
  Jobs jobs;
  jobs.reserve(logs_.size());
  std::map<std::tuple<std::string, std::int64_t, std::string, std::string>, std::size_t> seen;
  std::size_t copies = 0;
  for (; !logs_.empty(); logs_.pop_front()) {
    Log& log = logs_.front();
    Job& job = log.job;
    if (!log.has_summary) recover(log);
    if (!log.has_run) job.notes.emplace_back("No run record: the start of the log is missing");
    if (job.run.world_size <= job.run.rank) {
      job.run.world_size = job.run.rank;
      add_to(job.run.world_size, 1);
    }
    job.tail_metrics = tail_means(job.timeline);
    const auto [first, is_new] =
        seen.try_emplace({job.run.run, job.run.rank, job.run.name, job.run.started}, jobs.size());
    if (is_new || !is_copy(jobs[first->second], job)) {
      jobs.push_back(std::move(job));
    } else {
      ++copies;
    }
  }
  if (copies > 0) say(fmt::format("a run that was read twice counts once (copies: {})", copies));
  return jobs;
}

}  // namespace stepmeter::cli
