#include "export/exports.hpp"

#include <cmath>

#include "compare/evidence.hpp"
#include "export/curve_values.hpp"
#include "output/job_view.hpp"
#include "output/json.hpp"
#include "stepmeter/prose/quantities.hpp"

namespace stepmeter::cli {
namespace {

constexpr std::size_t most_empty_cells = 10'000'000;

std::string text_cell(std::string_view raw) {
  std::string text = detail::one_line(raw);
  if (trim(text).find_first_of("=+-@") == 0) text.insert(0, 1, '\'');
  if (text.find_first_of(",;\"") == std::string::npos) return text;
  std::string quoted = "\"";
  for (const char each : text) quoted.append(each == '"' ? 2 : 1, each);
  return quoted + '"';
}

template <class Number>
std::string number_cell(const std::optional<Number>& number) {
  if (!number) return "";
  // A spreadsheet would take -inf for a formula.
  return is_finite(static_cast<double>(*number)) ? fmt::format("{}", *number)
                                                 : text_cell(fmt::format("{}", *number));
}

using Cells = std::vector<std::pair<std::string, std::string>>;

Cells cells_of(const Job& job) {
  const Summary& summary = job.summary;
  const auto count = [&](std::int64_t value) { return job.has_sums ? std::to_string(value) : ""; };
  Cells cells{{"name", text_cell(job.run.name)},
              {"status", to_string(summary.status)},
              {"started", text_cell(job.run.started)},
              {"unit", text_cell(job.run.unit)},
              {"ranks", std::to_string(job.ranks)},
              {"steps", count(summary.steps)},
              {"samples", count(summary.samples)},
              {"ips", number_cell(summary.ips)},
              {"wall_ips", number_cell(summary.wall_ips)},
              {"batch_cost", number_cell(summary.batch_cost)},
              {"reader_cost", number_cell(summary.reader_cost)},
              {"p50", number_cell(summary.batch_quantiles.p50)},
              {"p90", number_cell(summary.batch_quantiles.p90)},
              {"p99", number_cell(summary.batch_quantiles.p99)},
              {"mfu", number_cell(summary.mfu)},
              {"records", number_cell(job.records)},
              {"source", text_cell(job.source)},
              {"peak_memory_bytes", number_cell(job.peak_memory_bytes())},
              {"memory_rank", number_cell(job.memory_rank)}};
  for (const auto& [name, phase] : summary.phases) {
    cells.emplace_back("phase:" + name, number_cell(mean_seconds(phase.ns, summary.steps)));
  }
  for (const auto& [name, counter] : summary.counters) {
    cells.emplace_back("counter:" + name, number_cell(counter.per_second));
  }
  for (const auto& [name, pause] : summary.pauses) {
    cells.emplace_back("pause:" + name, number_cell(mean_seconds(pause.ns, pause.count)));
  }
  for (const auto& [name, value] : last_metrics(summary)) {
    cells.emplace_back("metric:" + name, number_cell(std::optional(value)));
  }
  for (const auto& [name, value] : job.run.tags)
    cells.emplace_back("tag:" + name, text_cell(value));
  return cells;
}

/// Nothing is added if none of the group's latest runs gives a value.
void add_entry(Json& entries, const Group& group, const Metric& metric) {
  const JobList latest = latest_runs(group.jobs);
  const UsualRun usual(telling_runs(group.jobs));
  std::vector<double> values;
  for (const Job* job : latest) {
    if (!metric.flaw_of(*job).empty()) continue;
    const std::string doubt = usual.doubt_about(*job);
    if (doubt.empty()) {
      values.push_back(*metric.of(*job));
    } else {
      say(fmt::format("{}: the run '{}' {}. It is left out", job->source, job->run.name, doubt));
    }
  }
  if (values.empty()) return;
  const LogStatistics sample(values);
  Json entry{{"name", metric.text() == "ips" ? group.label : group.label + ' ' + metric.text()},
             {"unit", metric.unit(unit_of(*latest[0]))},
             {"value", sample.variance <= 0 ? values[0] : sample.geometric_mean()}};
  if (const auto bounds = bounds_of(sample))
    entry["range"] = number_text(bounds->low) + " to " + number_text(bounds->high);
  const std::size_t older = group.jobs.size() - latest.size();
  entry["extra"] =
      counted(values.size(), "run") +
      (older > 0 ? fmt::format("; {} of earlier nights or commits left out", older) : "");
  entries.push_back(std::move(entry));
}

template <class Take>
void each_point(const Jobs& jobs, Take take) {
  for (const Job& job : jobs) {
    JobCurve curve(job);
    CurveValues values(job.run.options);
    for (auto point = curve.next(); point && point->steps > 0; point = curve.next()) {
      NamedValues named = values.of(*point);
      for (const auto& pause : point->pauses) {
        for (auto& value : values_of_pause(*point, pause.first)) named.push_back(std::move(value));
      }
      take(job, *point, named);
    }
  }
}

constexpr const char* point_header = "name,run,source,unit,step,epoch,stage,time,steps,samples";

std::string point_cells(const Job& job, const CurvePoint& point) {
  const std::string step =
      fmt::format("{},{},{}", point.step, number_cell(point.epoch), to_string(point.stage));
  if (!job.has_sums) return step + ",,,";
  return fmt::format("{},{},{},{}", step, time_text(point.seconds), point.steps,
                     point.share == CurvePoint::Share::all ? std::to_string(point.samples) : "");
}

}  // namespace

void write_intervals_csv(const Jobs& jobs, const std::function<void(const std::string&)>& write) {
  constexpr std::size_t most_columns = 10'000;
  constexpr std::size_t piece_bytes = 1 << 16;
  std::string text = point_header;
  ByName<std::size_t> columns;
  const auto add_column = [&](const std::string& name) {
    if (columns.try_emplace(name, columns.size()).second) text += ',' + text_cell(name);
    if (columns.size() <= most_columns) return;
    throw BadInput(fmt::format(
        "the CSV would have more than {} columns, because the names of phases, counters, "
        "pauses or metrics change from run to run. Export fewer runs",
        most_columns));
  };
  for (const char* name : {"ips", "reader_cost", "batch_cost"}) add_column(name);
  each_point(jobs, [&](const Job& /*job*/, const CurvePoint& /*point*/, const NamedValues& values) {
    for (const auto& value : values) add_column(value.first);
  });
  text += '\n';
  std::pair<const Job*, std::string> job_cells;
  each_point(jobs, [&](const Job& job, const CurvePoint& point, const NamedValues& values) {
    if (job_cells.first != &job) {
      job_cells = {&job,
                   fmt::format("{},{},{},{},", text_cell(job.run.name), text_cell(job.run.run),
                               text_cell(job.source), text_cell(job.run.unit))};
    }
    Strings row(columns.size());
    for (const auto& [name, value] : values)
      row[columns.at(name)] = number_cell(std::optional(value));
    text += job_cells.second + point_cells(job, point);
    for (const std::string& cell : row) text.append(",").append(cell);
    text += '\n';
    if (text.size() > piece_bytes) write(std::exchange(text, {}));
  });
  write(text);
}

std::string csv_text(const Jobs& jobs) {
  Strings header;
  ByName<std::size_t> columns;
  std::size_t filled = 0;
  for (const Job& job : jobs) {
    for (const auto& cell : cells_of(job)) {
      if (columns.try_emplace(cell.first, header.size()).second)
        header.push_back(text_cell(cell.first));
      ++filled;
    }
  }
  if (header.size() * jobs.size() > std::max(most_empty_cells, 10 * filled)) {
    throw BadInput(fmt::format(
        "the CSV would have {} columns, nearly all empty, because the names of phases, counters, "
        "pauses, metrics or tags change from run to run. Export fewer runs, or use summary --json",
        header.size()));
  }
  std::string text = joined(header, ",") + '\n';
  for (const Job& job : jobs) {
    Strings row(header.size());
    for (auto& [name, cell] : cells_of(job)) row[columns.at(name)] = std::move(cell);
    text += joined(row, ",") + '\n';
  }
  return text;
}

std::string github_benchmark_json(const Jobs& jobs, const Metric& metric) {
  Json entries = Json::array();
  for (const auto& [name, named] : by_name(jobs)) {
    std::map<std::int64_t, JobList> by_world_size;
    for (const Job* job : named) by_world_size[job->run.world_size].push_back(job);
    for (const auto& [ranks, side] : by_world_size) {
      for (const Group& group :
           like_groups(ranks > 1 ? fmt::format("{} ({} ranks)", name, ranks) : name, side))
        add_entry(entries, group, metric);
    }
  }
  return json_text(entries);
}

}  // namespace stepmeter::cli
