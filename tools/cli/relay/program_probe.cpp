#include "relay/program_probe.hpp"

#include <algorithm>
#include <cmath>
#include <fstream>

#include "stepmeter/log/figures.hpp"
#include "stepmeter/log/speed_variables.hpp"
#include "stepmeter/system/system_probe.hpp"
#include "vocabulary.hpp"

namespace stepmeter::cli {
namespace {

ByName<std::string> variables_of(std::int64_t process) {
  ByName<std::string> variables;
  std::ifstream file(fmt::format("/proc/{}/environ", process));
  for (std::string entry; std::getline(file, entry, '\0');)
    variables.emplace(entry.substr(0, entry.find('=')), entry.substr(entry.find('=') + 1));
  return variables;
}

Strings runtimes_of(std::int64_t process) {
  Strings paths;
  std::ifstream maps(fmt::format("/proc/{}/maps", process));
  for (std::string line; std::getline(maps, line);) {
    const std::string path = line.substr(std::min(line.find('/'), line.size()));
    if (!lists(paths, path) && detail::is_runtime(path)) paths.push_back(path);
  }
  return paths;
}

}  // namespace

void ProgramProbe::look() {
  const ThreadSurvey& survey = usage_.last_survey();
  if (std::exchange(last_survey_, survey).at_ns == survey.at_ns) return;
  std::vector<int> threads;
  for (const detail::ThreadTime& time : survey.threads) threads.push_back(time.id);
  allowed_cpus_ = std::max(allowed_cpus_, detail::cpus_of_threads(threads));
  // Runtimes load at first use, and a long list of mappings is slow to read.
  if (survey.at_ns - start_ns_ < 2 * (listed_ns_ - start_ns_)) return;
  listed_ns_ = survey.at_ns;
  if (Strings found = runtimes_of(usage_.lead_process()); !found.empty())
    libraries_ = std::move(found);
}

void ProgramProbe::on_run(Run& run) {
  run_ = &run;
  look();
  run.started =
      detail::rfc3339(std::chrono::system_clock::now() -
                      std::chrono::microseconds((detail::steady_ns() - start_ns_) / 1000));
  Context& context = run.context;
  context.pid_namespace = detail::pid_namespace();
  context.cpu_model = detail::cpu_model();
  context.allowed_cpus = allowed_cpus_;
  context.cpu_quota = detail::Cgroup().quota();
  context.usable_cpus = detail::usable_cpus(allowed_cpus_, 0, context.cpu_quota, 1);
  context.unbound_cpus =
      detail::usable_cpus(detail::unbound_cpus(detail::Cgroup()), 0, context.cpu_quota, 1);
  // A wrapper may have set some.
  if (const auto variables = variables_of(usage_.lead_process()); !variables.empty())
    context.environment = detail::speed_variables(variables);
  if (run.options.warmup_steps == 0) begin_period(start_ns_);
}

void ProgramProbe::begin_period(std::int64_t at_ns) {
  UsageReading& start = after_warmup_.emplace(UsageReading{at_ns});
  for (const auto total : {&UsageReading::cpu_ns, &UsageReading::lead_cpu_ns})
    start.*total = usage_.total_at(at_ns, total);
  first_survey_ = usage_.last_survey();
}

void ProgramProbe::on_interval(Interval& interval) {
  withhold(interval);
  const RunOptions& options = run_->options;
  if (!after_warmup_ && interval.step >= options.first_step + options.warmup_steps - 1)
    begin_period(start_ns_ + interval.elapsed_ns);
}

void ProgramProbe::on_summary(Summary& summary) {
  withhold(summary);
  if (!cause_.empty()) {
    summary.findings.push_back({"bad_setting", cause_});
    summary.batch_quantiles = {};
    summary.batch_histogram.clear();
    summary.slow_steps.clear();
    summary.slowest_step.reset();
  }
  const UsageReading& end = usage_.last();
  const UsageReading start = after_warmup_.value_or(end);
  Resources& used = summary.resources.emplace();
  used.period_ns = last_survey_.at_ns - first_survey_.at_ns;
  if (used.period_ns > 0) {
    detail::add_thread_times(used, first_survey_.threads, last_survey_.threads);
    const double longer = ratio(end.at_ns - start.at_ns, used.period_ns).value_or(1);
    used.cpu_wait_ns = std::llround(static_cast<double>(used.cpu_wait_ns.value_or(0)) * longer);
  }
  used.period_ns = end.at_ns - start.at_ns;
  used.cpu_ns = end.cpu_ns - start.cpu_ns;
  used.other_threads_cpu_ns =
      std::max<std::int64_t>(*used.cpu_ns - (end.lead_cpu_ns - start.lead_cpu_ns), 0);
  used.threads = static_cast<std::int64_t>(last_survey_.threads.size());
  if (usage_.peak_memory_bytes() > 0) used.peak_memory_bytes = usage_.peak_memory_bytes();
  used.memory_limit_bytes = detail::Cgroup().memory().limit_bytes;
  used.child_processes = false;  // None that these figures leave out.
  used.libraries = libraries_;
  used.usable_cpus = detail::usable_cpus(allowed_cpus_, 0, run_->context.cpu_quota, 1);
}

void ProgramProbe::withhold(Figures& figures) const {
  if (cause_.empty()) return;
  figures.has_rate = false;
  detail::derive_rates(figures, run_->options);
}

}  // namespace stepmeter::cli
