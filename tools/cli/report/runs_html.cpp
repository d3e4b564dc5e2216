#include "report/runs_html.hpp"

#include <algorithm>

#include "compare/differences.hpp"
#include "output/job_view.hpp"
#include "report/html.hpp"
#include "report/pictures.hpp"
#include "stepmeter/prose/summary_table.hpp"

namespace stepmeter::cli {
namespace {

/// So that years of nights still make a page that opens at once.
constexpr std::size_t most_listed_runs = 200;

std::string started_text(const Job& job) {
  return job.has_own_start && !job.run.started.empty() ? job.run.started.substr(0, 19) + 'Z'
                                                       : job.source;
}

/// Of the run that had the slowest.
std::string slow_steps_html(const JobList& runs) {
  const Job& run =
      **std::max_element(runs.begin(), runs.end(), [](const Job* left, const Job* right) {
        return left->summary.batch_quantiles.max < right->summary.batch_quantiles.max;
      });
  Table table;
  for (detail::Row& row : detail::slow_step_rows(run.run, run.summary, detail::most_slow_steps))
    table.rows.push_back({std::move(row.label), std::move(row.text)});
  if (table.rows.empty()) return "";
  if (runs.size() > 1) table.rows.push_back({"in the run", run.source});
  return "<div class=\"card\">" + html_of(table) + "</div>\n";
}

}  // namespace

std::string findings_html(const JobList& runs, const ResumedRuns& resumed) {
  struct Kind {
    std::string id;
    std::string message;
    const Job* newest;
  };
  std::vector<Kind> kinds;
  ByName<std::size_t> counts;
  for (auto run = runs.rbegin(); run != runs.rend(); ++run) {
    const Job& job = **run;
    Strings own;
    const auto add = [&](const std::string& id, const std::string& message) {
      if (!lists(own, id)) ++counts[own.emplace_back(id)];
      if (counts[id] == 1) kinds.push_back({id, message, &job});
    };
    for (const Finding& finding : job.summary.findings) add(finding.id, finding.message);
    if (job.flaw().empty() || resumed.count(&job) != 0) continue;
    add(job.summary.status == Status::ok ? "unusable" : to_string(job.summary.status),
        fmt::format("The run in {} {}. {}", job.source, job.flaw(), joined(job.notes, ". ")));
  }
  std::string html;
  for (const Kind& kind : kinds) {
    const std::string share =
        fmt::format(" <em>in {} of {} runs{}.</em>", counts[kind.id], runs.size(),
                    kind.newest == runs.back()
                        ? ""
                        : ", last in that of " + markup_escaped(started_text(*kind.newest)));
    html += fmt::format("<p class=\"card finding\"><strong>{}</strong>{} {}</p>\n",
                        markup_escaped(kind.id), runs.size() > 1 ? share : "",
                        markup_escaped(kind.message));
  }
  return html;
}

std::string all_findings_html(const JobList& runs) {
  Table table;
  Strings ids;
  std::size_t count = 0;
  for (auto run = runs.rbegin(); run != runs.rend(); ++run) {
    const Job& job = **run;
    count += job.summary.findings.empty() ? 0U : 1U;
    for (const Finding& finding : job.summary.findings) {
      if (&job != runs.back() && !lists(ids, finding.id)) ids.push_back(finding.id);
      if (count <= most_listed_runs)
        table.rows.push_back({started_text(job), finding.id + ": " + finding.message});
    }
  }
  if (ids.empty()) return "";
  if (count > most_listed_runs)
    table.rows.push_back({counted(count - most_listed_runs, "earlier run"),
                          "'stepmeter summary' gives their findings"});
  return folded("Findings run by run: " + joined(ids), html_of(table));
}

std::string pictures_html(const JobList& runs, const JobList& baseline, const Gate& gate,
                          Palette& palette, const std::string& result_picture) {
  Layers layers;
  if (!baseline.empty()) layers.push_back({"baseline", colour::baseline, baseline});
  layers.push_back({baseline.empty() ? "" : "new", colour::runs, runs});
  // A run that broke off is drawn, but is no part of a mean.
  Layers for_means = layers;
  for (Layer& layer : for_means) layer.runs = telling_runs(layer.runs);

  const bool grows = std::any_of(runs.begin(), runs.end(),
                                 [](const Job* run) { return run->summary.memory_growth; });
  const bool memory_matters = grows || gate.metric.is_memory() || gate.max_memory_rise;
  const std::string memory = memory_picture(layers);
  std::string pictures =
      step_picture(for_means, palette) + result_picture + (memory_matters ? memory : "");
  pictures += rate_picture(layers) + distribution_picture(for_means) + wall_picture(for_means);
  pictures += loss_picture(layers, gate.loss) + (memory_matters ? "" : memory);
  pictures += ranks_picture(for_means.back().runs);
  return "<div class=\"pictures\">" + pictures + "</div>\n" + slow_steps_html(runs);
}

std::string details_html(const JobList& runs) {
  const Job& newest = *runs.back();
  Table context;
  for (const auto& [what, value] : settings_of(newest)) context.rows.push_back({what, value});
  Table list{{"started", "status", "ips", "log"}, {}};
  for (auto run = runs.rbegin();
       runs.size() > 1 && run != runs.rend() && list.rows.size() < most_listed_runs; ++run) {
    const Job& job = **run;
    list.rows.push_back({job.run.started.substr(0, 19), to_string(job.summary.status),
                         number_text(job.summary.ips), job.source});
  }
  return folded(runs.size() > 1 ? "All figures of the newest run" : "All figures",
                html_of(Section{"", section_of(newest).tables, newest.notes})) +
         folded("Context", html_of(context)) + folded("Newest runs", html_of(list));
}

}  // namespace stepmeter::cli
