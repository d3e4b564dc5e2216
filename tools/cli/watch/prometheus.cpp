#include "watch/prometheus.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "model/joint_figures.hpp"
#include "output/job_view.hpp"
#include "watch/live_figures.hpp"

namespace stepmeter::cli {
namespace {

struct Family {
  const char* name;
  const char* help;  ///< Files of two releases can be read together only if it never changes.
};

constexpr std::array<Family, 21> families{{
    {"samples_total", "Samples in measured steps, over all ranks."},
    {"steps_total", "Measured steps."},
    {"batch_seconds_total", "Time in measured steps, reading included and pauses left out."},
    {"reader_seconds_total", "Time spent reading in measured steps, as the mean of the ranks."},
    {"paused_seconds_total", "Time in pauses after warm-up."},
    {"samples_per_second", "The rate over the last ten seconds of steps."},
    {"step", "The step of the rank that is furthest behind."},
    {"last_step_timestamp_seconds", "When a rank last began or ended a step or another scope."},
    {"state", "1 for the state that the job is in."},
    {"ended", "1 if the job has finished or died."},
    {"succeeded", "1 if the job has finished with the status ok."},
    {"suspect", "1 for a rank that a hang or death is blamed on."},
    {"ranks", "The ranks that are being watched."},
    {"world_size", "The ranks that the job has."},
    {"metric", "The last value that the trainer gave."},
    {"memory_bytes", "Resident memory of the largest rank, less the pages that files back."},
    {"memory_rank", "The rank with the most memory."},
    {"memory_growth_bytes_per_step", "Present while memory grows steadily, as with a leak."},
    {"memory_limit_step", "The step at which growing memory will reach its limit."},
    {"info", "What the job counts as a sample."},
    {"watch_timestamp_seconds", "When the job was last looked at."},
}};

std::string label_text(const char* name, const std::string& value) {
  std::string text = fmt::format("{}=\"", name);
  const std::string line = detail::one_line(value);
  for (const char each : line) text.append(each == '"' || each == '\\' ? "\\" : "").push_back(each);
  return text + '"';
}

/// Collects samples under their families.
class Exposition {
 public:
  /// For the samples that follow.
  void set_labels(std::string labels) { labels_ = std::move(labels); }

  void add(const char* family, double value, const std::string& label = "") {
    const std::string series =
        fmt::format("stepmeter_{}{{{}{}{}}}", family, labels_, label.empty() ? "" : ",", label);
    if (!series_.insert(series).second) return;  // Two names may differ only in control characters.
    const std::string special = value > 0 ? "+Inf" : value < 0 ? "-Inf" : "NaN";
    lines_[family] += series + ' ' + (is_finite(value) ? fmt::format("{}", value) : special) + '\n';
  }

  [[nodiscard]] std::string text() const {
    std::string text;
    for (const auto& [name, help] : families) {
      const auto lines = lines_.find(name);
      if (lines == lines_.end()) continue;
      text += fmt::format("# HELP stepmeter_{0} {1}\n# TYPE stepmeter_{0} {2}\n{3}", name, help,
                          contains(name, "_total") ? "counter" : "gauge", lines->second);
    }
    return text;
  }

 private:
  std::string labels_;
  ByName<std::string> lines_;
  std::set<std::string> series_;
};

/// Oldest first.
std::vector<LiveJob> jobs_to_show(const WatchSnapshot& snapshot) {
  std::vector<LiveJob> jobs;
  std::copy_if(snapshot.jobs.begin(), snapshot.jobs.end(), std::back_inserter(jobs),
               [](const LiveJob& job) { return !job.is_replaced; });
  std::stable_sort(jobs.begin(), jobs.end(), [](const LiveJob& left, const LiveJob& right) {
    return left.meters[0]->start_seconds < right.meters[0]->start_seconds;
  });
  return jobs;
}

void add_counters(Exposition& out, const LiveJob& job, double& batch_seconds) {
  double samples = 0;
  std::int64_t steps = 0;
  JobTime time;
  Mean reader;
  for (const LiveMeter* meter : job.meters) {
    const detail::ProgressPoint& totals = meter->totals;
    samples += static_cast<double>(totals.samples);
    steps = std::max(steps, totals.steps);
    time.add_meter(totals.batch_ns, totals.paused_ns);
    if (totals.steps > 0 && totals.reader_ns >= 0) reader.add({to_seconds(totals.reader_ns), 1});
  }
  batch_seconds = std::max(batch_seconds, to_seconds(time.batch_ns()));
  out.add("samples_total",
          samples / static_cast<double>(job.meters[0]->run.options.ranks_per_replica));
  out.add("steps_total", static_cast<double>(steps));
  out.add("batch_seconds_total", batch_seconds);
  out.add("paused_seconds_total", to_seconds(time.paused_ns()));
  if (reader.count > 0)
    out.add("reader_seconds_total", reader.sum / static_cast<double>(job.meters.size()));
}

void add_memory(Exposition& out, const LiveJob& job, const LiveMeter* largest) {
  if (largest == nullptr) return;
  out.add("memory_bytes", static_cast<double>(largest->summary.memory_bytes.value()));
  out.add("memory_rank", static_cast<double>(largest->run.rank));
  const LiveMeter* growing = fastest_growing(job.meters);
  if (growing == nullptr) return;
  const MemoryGrowth& growth = growing->summary.memory_growth.value();
  out.add("memory_growth_bytes_per_step", growth.bytes_per_step);
  if (growth.limit_step) out.add("memory_limit_step", static_cast<double>(*growth.limit_step));
}

void add_gauges(Exposition& out, const LiveJob& job, double steady_now, double now) {
  const LiveFigures figures(job.meters);
  if (figures.rate && figures.counts_samples)
    out.add("samples_per_second", job.stands_still ? 0 : *figures.rate);
  out.add("step", static_cast<double>(figures.step));
  add_memory(out, job, figures.largest);
  out.add("last_step_timestamp_seconds", now - (steady_now - job.active_at()));
  for (const MeterState state : {MeterState::running, MeterState::hung, MeterState::stopped,
                                 MeterState::dead, MeterState::finished})
    out.add("state", job.state() == state ? 1 : 0, label_text("state", to_string(state)));
  out.add("ended", job.has_ended() ? 1 : 0);
  for (const LiveMeter* suspect : job.suspects)
    out.add("suspect", 1, label_text("rank", std::to_string(suspect->run.rank)));

  ByName<double> metrics;
  bool succeeded = job.state() == MeterState::finished;
  for (const LiveMeter* meter : job.meters) {
    succeeded = succeeded && meter->summary.status == Status::ok;
    merge_metrics(metrics, last_metrics(meter->summary));
  }
  if (metrics.empty() && figures.loss) metrics["loss"] = *figures.loss;
  for (const auto& [name, value] : metrics) out.add("metric", value, label_text("metric", name));
  out.add("succeeded", succeeded ? 1 : 0);
  out.add("ranks", static_cast<double>(job.rank_count));
  out.add("world_size", static_cast<double>(job.meters[0]->run.world_size));
  out.add("info", 1, label_text("unit", unit_of(*job.meters[0])));
  out.add("watch_timestamp_seconds", now);
}

}  // namespace

int PrometheusText::take_copy(const std::string& name, const Run& run, Taken& taken) {
  std::vector<TrainingTags>& copies = tags_of_copies_[name];
  std::vector<const TrainingTags*> free;  // The first copy is last, and so wins a tie.
  for (std::size_t at = copies.size(); at-- > 0;) {
    if (taken.count({name, static_cast<int>(at) + 1}) == 0) free.push_back(&copies[at]);
  }
  const auto found = find_continued(run, free, [](std::size_t) { return LastAttempt(); });
  const std::size_t best =
      found ? static_cast<std::size_t>(free[found->training] - copies.data()) : copies.size();
  if (best == copies.size()) copies.emplace_back();
  copies[best].add_attempt(run.tags);
  return taken.emplace(name, static_cast<int>(best) + 1).first->second;
}

std::string PrometheusText::of(const WatchSnapshot& snapshot, double now) {
  const std::vector<LiveJob> jobs = jobs_to_show(snapshot);
  const auto name_of = [](const LiveJob& job) {
    return label_text("name", job.meters[0]->run.name);
  };
  std::vector<std::optional<Series>> series(jobs.size());
  Taken taken;
  for (std::size_t at = 0; at < jobs.size(); ++at) {
    for (const LiveMeter* meter : jobs[at].meters) {
      const auto known = by_meter_.find({meter->run.run, meter->run.rank});
      if (!series[at] && known != by_meter_.end() &&
          taken.emplace(name_of(jobs[at]), known->second.copy).second)
        series[at] = known->second;
    }
  }
  by_meter_.clear();
  Exposition out;
  for (std::size_t at = 0; at < jobs.size(); ++at) {
    const LiveJob& job = jobs[at];
    Series own =
        series[at] ? *series[at] : Series{take_copy(name_of(job), job.meters[0]->run, taken)};
    out.set_labels(label_text("file", file_) + ',' + name_of(job) +
                   (own.copy > 1 ? ',' + label_text("copy", std::to_string(own.copy)) : ""));
    add_counters(out, job, own.batch_seconds);
    add_gauges(out, job, snapshot.now, now);
    for (const LiveMeter* meter : job.meters) by_meter_[{meter->run.run, meter->run.rank}] = own;
  }
  return out.text();
}

}  // namespace stepmeter::cli
