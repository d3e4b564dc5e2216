#include "model/run.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <ctime>
#include <iomanip>
#include <sstream>

#include "stepmeter/log/exit_rule.hpp"
#include "stepmeter/log/speed_variables.hpp"
#include "stepmeter/system/process.hpp"

namespace stepmeter::cli {

std::optional<double> Measurement::reader_share() const {
  if (!summary.reader_cost || !summary.batch_cost) return std::nullopt;
  return ratio(*summary.reader_cost, *summary.batch_cost);
}

std::string Measurement::diverged_loss(const std::string& loss, const Strings& usually) const {
  for (const std::string& name : summary.not_finite) {
    if (name == loss || (is_loss(name, loss) && !lists(usually, name))) return name;
  }
  return "";
}

const Finding* Measurement::finding(std::string_view id) const {
  for (const Finding& each : summary.findings) {
    if (each.id == id) return &each;
  }
  return nullptr;
}

bool Measurement::ran_beside(const Measurement& other) const {
  for (const Measurement* each : {this, &other}) {
    if (each->run.started.empty() || !has_real_clock(each->run)) return false;
  }
  const double together =
      std::min(end_seconds(), other.end_seconds()) - std::max(start_seconds, other.start_seconds);
  return 2 * together > to_seconds(std::min(summary.wall_ns, other.summary.wall_ns));
}

void LoggedRun::identify(const std::string& id, std::int64_t rank) {
  run.run = id;
  run.rank = rank;
  run.name = unknown_name;
  nameless = true;
}

void LoggedRun::describe(Run record) {
  record.run = run.run;
  record.rank = run.rank;
  record.options.ranks_per_replica = std::max<std::int64_t>(record.options.ranks_per_replica, 1);
  // An older release logged more, and a secret must not go on into a saved summary.
  record.context.environment = detail::speed_variables(record.context.environment);
  run = std::move(record);
  start_seconds = seconds_of(run.started);
  nameless = false;
}

void Measurement::derive_figures(bool counted_aborts) {
  if (summary.resources) cpu_ns = summary.resources->cpu_ns;
  batch_size = ratio(summary.samples, summary.steps);
  // The steps of warm-up and of windows are known only by their samples.
  const double completed_steps =
      std::max(static_cast<double>(summary.steps),
               ratio(summary.wall_samples, batch_size.value_or(0)).value_or(0));
  const auto aborted_steps = static_cast<double>(summary.aborted_steps);
  aborted_share = ratio(aborted_steps, aborted_steps + completed_steps).value_or(0);
  if (!counted_aborts) {
    const TimeParts& time = summary.time_ns;
    const double aborted = to_seconds(time.aborted);
    const double completed =
        to_seconds(time.warmup) + to_seconds(summary.batch_ns) + to_seconds(time.profiled);
    aborted_share = std::max(aborted_share, ratio(aborted, aborted + completed).value_or(0));
  }
  RunIdentity identity{run.run, run.rank, run.started, checksum_of(summary)};
  if (nameless || !has_own_start) identity.started.reset();
  if (recovered) identity.checksum.reset();
  if (!identity.run.empty()) members = {std::move(identity)};
}

std::int64_t checksum_of(const Figures& figures) {
  std::uint64_t sum = detail::bits_of(figures.ips.value_or(0));
  for (const std::int64_t count : {figures.batch_ns, figures.samples})
    sum = (sum ^ (sum >> 29U) ^ static_cast<std::uint64_t>(count)) * 0x9e3779b97f4a7c15U;
  return static_cast<std::int64_t>(sum >> 16U);
}

void Measurement::note_not_finite(const std::string& name) {
  Strings& names = summary.not_finite;
  if (!lists(names, name)) names.insert(std::lower_bound(names.begin(), names.end(), name), name);
}

void Measurement::take_exit_code(std::int64_t code) {
  if (code == 0) return;
  const bool fails = detail::exit_fails_run(summary.status, summary.status_given);
  if (fails) summary.status = Status::failed;
  if (exit_code) return;
  exit_code = code;
  notes.push_back(detail::exit_text(code, fails));
}

ByName<double> last_metrics(const Summary& summary) {
  ByName<double> metrics = summary.metrics;
  for (const auto& [pause, total] : summary.pauses) {
    for (const auto& [name, value] : total.metrics)
      metrics.emplace(pause_metric_name(pause, name), value);
  }
  return metrics;
}

void merge_metrics(ByName<double>& metrics, const ByName<double>& others) {
  for (const auto& [name, value] : others) {
    if (!metrics.emplace(name, value).second && !is_finite(value)) metrics[name] = value;
  }
}

void add_pauses(ByName<PauseTotal>& totals, const ByName<PauseTotal>& more) {
  for (const auto& [name, pause] : more) {
    PauseTotal& total = totals[name];
    add_to(total.count, pause.count);
    add_to(total.ns, pause.ns);
    total.step = std::max(total.step, pause.step);
    for (const auto& [metric, value] : pause.metrics) total.metrics[metric] = value;
  }
}

// A tool that rewrites a log may put a space for the T, or use local time.
double seconds_of(const std::string& started) {
  std::tm parts{};
  std::tm offset{};
  double seconds = 0;
  char sign = 'Z';
  std::istringstream text(started);
  (text >> std::get_time(&parts, "%Y-%m-%d")).ignore();
  if (!(text >> std::get_time(&parts, "%H:%M:") >> seconds)) return 0;
  text >> sign >> std::get_time(&offset, "%H:%M");
  const double ahead = (sign == '-' ? -60.0 : 60.0) * (offset.tm_hour * 60 + offset.tm_min);
  return static_cast<double>(::timegm(&parts)) + seconds - ahead;
}

std::string time_text(double seconds) {
  const std::chrono::microseconds time(std::llround(std::clamp(seconds, 0.0, 9e9) * 1e6));
  return detail::rfc3339(std::chrono::system_clock::time_point(time));
}

double seconds_since_1970() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

}  // namespace stepmeter::cli
