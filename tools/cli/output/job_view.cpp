#include "output/job_view.hpp"

#include "model/metric.hpp"
#include "statistics/statistics.hpp"
#include "stepmeter/prose/summary_table.hpp"

namespace stepmeter::cli {
namespace {

std::vector<detail::Row> rows_without_sums(const Job& job) {
  const Summary& summary = job.summary;
  std::vector<detail::Row> rows{
      {"rate", fmt::format("{} {}/s", number_text(summary.ips), unit_of(job))}};
  if (summary.batch_cost) rows.push_back({"step", seconds_text(summary.batch_cost)});
  if (summary.reader_cost) {
    rows.push_back({"  reader", fmt::format("{:<9} {:>6}", seconds_text(summary.reader_cost),
                                            percent_text(job.reader_share()))});
  }
  if (!summary.metrics.empty())
    rows.push_back({"last metrics", detail::metrics_text(summary.metrics)});
  return rows;
}

/// The least, the median and the most of each figure, over the ranks that have it.
Table spread_table(const Job& job) {
  Table table{{"over ranks", "least", "median", "most"}, {}};
  const auto add = [&](const char* label, std::optional<double> RankFigures::*figure, auto text) {
    std::vector<std::pair<double, std::int64_t>> values;
    for (const RankFigures& rank : job.by_rank) {
      if (rank.*figure && is_finite(*(rank.*figure)))
        values.emplace_back(*(rank.*figure), rank.rank);
    }
    if (values.size() < 2) return;
    std::sort(values.begin(), values.end());
    const auto with_rank = [&](const auto& value) {
      return fmt::format("{} (rank {})", text(value.first), value.second);
    };
    table.rows.push_back({label, with_rank(values.front()),
                          text(values[(values.size() - 1) / 2].first), with_rank(values.back())});
  };
  add("ips", &RankFigures::ips, number_text);
  add("reader", &RankFigures::reader_cost, seconds_text);
  add("step less transfers", &RankFigures::own_cost, seconds_text);
  return table;
}

}  // namespace

std::string title_of(const Job& job) {
  if (job.records) {
    return fmt::format("{}, {}, {}", job.run.name, to_string(job.summary.status),
                       counted(static_cast<std::size_t>(*job.records), "text record"));
  }
  std::string title = detail::summary_title(job.run.name, job.summary);
  if (job.run.world_size > 1) title += ", " + counted(static_cast<std::size_t>(job.ranks), "rank");
  if (job.meters() > job.ranks)
    title += ", " + counted(static_cast<std::size_t>(job.meters()), "meter");
  return title;
}

Section section_of(const Job& job) {
  Table table;
  for (detail::Row& row : !job.has_sums
                              ? rows_without_sums(job)
                              : detail::summary_rows(job.run, job.summary, unit_of(job))) {
    if (row.label == "memory" && job.memory_rank)
      row.text += fmt::format(", on the largest rank, {}", *job.memory_rank);
    table.rows.push_back({std::move(row.label), std::move(row.text)});
  }
  Strings tags;
  for (const auto& [name, value] : job.run.tags) tags.push_back(fmt::format("{}={}", name, value));
  if (!tags.empty()) table.rows.push_back({"tags", joined(tags)});
  const bool dated = job.has_own_start && !job.run.started.empty();
  table.rows.push_back(
      {"log", job.source + (dated ? ", started " + job.run.started.substr(0, 19) + 'Z' : "")});

  Section section{title_of(job), {std::move(table), spread_table(job)}, job.notes};
  if (job.has_sums && !job.measured() && job.summary.status == Status::ok) {
    section.remarks.emplace_back("No step was measured. Run longer, or lower STEPMETER_WARMUP");
  }
  for (const Finding& finding : job.summary.findings) {
    section.remarks.push_back(finding.id + ": " + finding.message);
  }
  return section;
}

JobList telling_runs(const JobList& runs) {
  JobList sound;
  JobList measured;
  for (const Job* run : runs) {
    if (run->flaw().empty()) sound.push_back(run);
    if (run->measured()) measured.push_back(run);
  }
  return !sound.empty() ? sound : !measured.empty() ? measured : runs;
}

MeanRate::MeanRate(const JobList& runs) {
  for (const Job* run : telling_runs(runs)) {
    const Summary& summary = run->summary;
    const bool in_steps = summary.steps > 0 && summary.samples == 0;
    const auto rate = in_steps ? per_second(summary.steps, summary.batch_ns) : Metric().of(*run);
    if (rate) rates.push_back(*rate);
    unit = (in_steps ? "steps" : unit_of(*run)) + "/s";
  }
  if (!rates.empty()) mean = rates.size() > 1 ? LogStatistics(rates).geometric_mean() : rates[0];
}

OverviewRow row_of(const Group& group) {
  const JobList latest = latest_runs(group.jobs);
  OverviewRow row;
  row.name = group.label;
  row.verdict = "ok";
  const MeanRate rate(latest);
  if (rate.mean) row.figure = number_text(rate.mean) + ' ' + rate.unit;
  Strings remarks{counted(group.jobs.size(), "run")};
  if (latest.size() < group.jobs.size())
    remarks[0] = fmt::format("the latest {} of {}", latest.size(), remarks[0]);
  const auto flawed = std::count_if(group.jobs.begin(), group.jobs.end(),
                                    [](const Job* job) { return !job->flaw().empty(); });
  if (flawed > 0) {
    row.verdict = "unusable";
    row.concern = Concern::broken;
    remarks.push_back(fmt::format("{} without a usable result", flawed));
  }
  Strings ids;
  for (const Job* job : latest) {
    for (const Finding& finding : job->summary.findings) {
      if (!lists(ids, finding.id)) ids.push_back(finding.id);
    }
  }
  if (!ids.empty()) remarks.push_back(joined(ids));
  row.weight = static_cast<double>(ids.size());
  row.remark = joined(remarks, "; ");
  return row;
}

}  // namespace stepmeter::cli
