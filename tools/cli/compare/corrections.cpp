#include "compare/corrections.hpp"

#include <algorithm>

#include "stepmeter/log/figures.hpp"
#include "stepmeter/prose/quantities.hpp"

namespace stepmeter::cli {
namespace {

// Shares of a run's step time.
constexpr double wait_worth_taking_out = 0.01;
constexpr double wait_worth_naming = 0.05;

Figures without_lead_ins(const Job& job) {
  Figures rest = static_cast<const Figures&>(job.summary);
  const Figures& lead_ins = job.summary.lead_ins.value();
  const auto take = [](std::optional<std::int64_t>& sum, std::optional<std::int64_t> part) {
    if (sum) *sum = std::max<std::int64_t>(*sum - part.value_or(0), 0);
  };
  rest.steps -= lead_ins.steps;
  rest.samples -= lead_ins.samples;
  rest.batch_ns -= lead_ins.batch_ns;
  take(rest.reader_ns, lead_ins.reader_ns);
  take(rest.step_cpu_ns, lead_ins.step_cpu_ns);
  take(rest.step_cpu_wait_ns, lead_ins.step_cpu_wait_ns);
  for (const auto& [name, phase] : lead_ins.phases) rest.phases[name].ns -= phase.ns;
  for (const auto& [name, counter] : lead_ins.counters) rest.counters[name].total -= counter.total;
  detail::derive_rates(rest, job.run.options);
  return rest;
}

}  // namespace

Corrections::Corrections(const JobList& runs, Metric metric) : metric_(std::move(metric)) {
  drops_lead_ins_ = std::all_of(runs.begin(), runs.end(), [&](const Job* run) {
    return run->summary.lead_ins && metric_.of(*run, without_lead_ins(*run));
  });
  if (!metric_.is_wall_time()) return;
  bool is_exact = metric_.is_of_step_time();
  bool is_contended = false;
  for (const Job* run : runs) {
    const HostWait wait = wait_of(*run);
    is_exact = is_exact && wait.is_exact;
    longest_wait_ = std::max(longest_wait_, wait.most);
    is_contended = is_contended || run->finding("cpu_contended") != nullptr;
  }
  takes_out_wait_ = is_exact && longest_wait_ >= wait_worth_taking_out;
  leaves_in_wait_ = !is_exact && (is_contended || longest_wait_ >= wait_worth_naming);
}

Figures Corrections::steps_of(const Job& job) const {
  return drops_lead_ins_ ? without_lead_ins(job) : static_cast<const Figures&>(job.summary);
}

HostWait Corrections::wait_of(const Job& job) const {
  return drops_lead_ins_ ? host_wait_of(job, steps_of(job)) : host_wait_of(job, job.summary);
}

double Corrections::wall_value_of(const Job& job) const {
  return (drops_lead_ins_ ? metric_.of(job, steps_of(job)) : metric_.of(job)).value();
}

double Corrections::value_of(const Job& job) const {
  return without(takes_out_wait_ ? wait_of(job).most : 0, wall_value_of(job));
}

double Corrections::without(double share, double value) const {
  return metric_.higher_is_better() ? value / (1 - share) : value * (1 - share);
}

LogStatistics Corrections::sample_of(const JobList& runs) const {
  std::vector<double> values;
  for (const Job* run : runs) values.push_back(value_of(*run));
  LogStatistics sample(values);
  if (runs.size() == 1 && (metric_.is_of_step_time() || metric_.text() == "wall_ips"))
    sample.own_margin =
        (takes_out_wait_ ? runs[0]->rate_margin_less_wait : runs[0]->rate_margin).value_or(0);
  return sample;
}

std::string Corrections::note() const {
  if (takes_out_wait_) {
    return fmt::format(
        "Other work on the host made runs wait for a CPU, for up to {} of their step time. "
        "That wait is taken out",
        percent_text(longest_wait_));
  }
  if (!leaves_in_wait_) return "";
  return fmt::format(
      "The host was crowded: runs had to wait for a CPU. That wait is still in the figures, as it "
      "can be taken out only {}",
      metric_.is_of_step_time()
          ? "where each run logs it, and has one busy thread, no child process and no device"
          : "of ips, batch_cost and counters");
}

}  // namespace stepmeter::cli
