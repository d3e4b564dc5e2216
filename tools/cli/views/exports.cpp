#include "views/exports.hpp"

#include <cmath>

#include "analysis/statistics.hpp"
#include "stepmeter/format/quantities.hpp"
#include "views/job_view.hpp"
#include "views/json.hpp"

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
  const auto count = [&](std::int64_t value) {
    return job.from_text() ? "" : std::to_string(value);
  };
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
              {"source", text_cell(job.source)}};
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

}  // namespace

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
  std::map<std::pair<std::string, std::int64_t>, std::pair<std::string, std::vector<double>>>
      groups;
  for (const Job& job : jobs) {
    const std::optional<double> value = metric.of(job);
    if (!value || !job.flaw().empty()) continue;
    auto& [unit, values] = groups[{job.run.name, job.run.world_size}];
    if (!values.empty() && unit != unit_of(job)) {
      throw BadInput(fmt::format("the runs named '{}' differ in unit: {} and {}", job.run.name,
                                 unit, unit_of(job)));
    }
    unit = unit_of(job);
    values.push_back(*value);
  }
  Json entries = Json::array();
  for (const auto& [key, group] : groups) {
    const auto& [unit, values] = group;
    const Sample sample(values);
    std::string name = key.first;
    if (key.second > 1) name += fmt::format(" ({} ranks)", key.second);
    if (metric.text() != "ips") name += ' ' + metric.text();
    const bool all_same = sample.variance <= 0;
    Json entry{{"name", name},
               {"unit", metric.unit(unit)},
               {"value", all_same ? values[0] : sample.geometric_mean()}};
    if (const auto bounds = bounds_of(sample))
      entry["range"] = number_text(bounds->low) + " to " + number_text(bounds->high);
    entry["extra"] = counted(values.size(), "run");
    entries.push_back(std::move(entry));
  }
  return json_text(entries);
}

}  // namespace stepmeter::cli
