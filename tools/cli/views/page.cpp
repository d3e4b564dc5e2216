#include "views/page.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "analysis/sides.hpp"
#include "views/comparison_view.hpp"
#include "views/job_view.hpp"
#include "views/page_style.hpp"
#include "views/pictures.hpp"
#include "views/ranking_view.hpp"

namespace stepmeter::cli {
namespace {

std::string html_of(const Table& table) {
  if (table.rows.empty()) return "";
  std::string html =
      fmt::format(R"(<div class="table{}"><table>)", table.header.empty() ? "" : " columns");
  const auto add_row = [&](const Strings& cells, std::size_t headings) {
    html += "<tr>";
    for (std::size_t at = 0; at < cells.size(); ++at) {
      html += fmt::format("<{0}>{1}</{0}>", at < headings ? "th" : "td", markup_escaped(cells[at]));
    }
    html += "</tr>\n";
  };
  if (!table.header.empty()) add_row(table.header, table.header.size());
  for (const Strings& row : table.rows) add_row(row, 1);
  return html + "</table></div>";
}

/// Without its title.
std::string html_of(const Section& section) {
  std::string html;
  for (const Table& table : section.tables) html += html_of(table);
  std::string items;
  for (const std::string& remark : section.remarks)
    items += "<li>" + markup_escaped(remark) + "</li>";
  return items.empty() ? html : html + "<ul>" + items + "</ul>";
}

std::string folded(const std::string& title, const std::string& body) {
  return body.empty() ? ""
                      : fmt::format("<details><summary>{}</summary>{}</details>\n",
                                    markup_escaped(title), body);
}

/// The mean of the sound runs or, if there is none, the newest run's own rate.
std::string headline(const std::string& name, const Side& runs) {
  const Job& newest = *runs.back();
  std::vector<double> rates;
  for (const Job* run : runs) {
    if (const auto rate = Metric().of(*run); rate && run->flaw().empty()) rates.push_back(*rate);
  }
  std::optional<double> rate = rates.size() > 1 ? Sample(rates).geometric_mean()
                               : rates.empty()  ? newest.summary.ips
                                                : rates[0];
  std::string unit = unit_of(newest);
  if (newest.summary.steps > 0 && newest.summary.samples == 0) {
    rate = per_second(newest.summary.steps, newest.summary.batch_ns);
    unit = "steps";
  }
  std::string about = title_of(newest).substr(newest.run.name.size() + 2);
  if (runs.size() > 1) {
    about = counted(runs.size(), "run");
    if (rates.size() < runs.size())
      about += fmt::format(", of which {} gave no usable rate", runs.size() - rates.size());
    if (const auto bounds = bounds_of(Sample(rates))) {
      about += fmt::format("; 95% interval {} to {}", number_text(bounds->low),
                           number_text(bounds->high));
    }
    about += ". Bars and details are of the newest run";
  }
  return fmt::format(
      "<h2>{}</h2><p class=\"rate\">{} <small>{}/s</small></p><p class=\"about\">{}</p>\n",
      markup_escaped(name), number_text(rate), markup_escaped(unit), markup_escaped(about));
}

std::string findings_html(const Side& runs) {
  std::string html;
  Strings shown;
  const auto add = [&](const std::string& id, const std::string& message) {
    if (lists(shown, id)) return;
    shown.push_back(id);
    html += fmt::format("<p class=\"card finding\"><strong>{}</strong> {}</p>\n",
                        markup_escaped(id), markup_escaped(message));
  };
  for (auto run = runs.rbegin(); run != runs.rend(); ++run) {
    const Job& job = **run;
    if (!job.flaw().empty())
      add(to_string(job.summary.status),
          fmt::format("The run in {} {}. {}", job.source, job.flaw(), joined(job.notes, ". ")));
    for (const Finding& finding : job.summary.findings) add(finding.id, finding.message);
  }
  return html.empty() ? "<p class=\"card\">No findings.</p>\n" : html;
}

std::string details_html(const Side& runs) {
  const Job& newest = *runs.back();
  Table context;
  for (const auto& [what, value] : settings_of(newest)) context.rows.push_back({what, value});
  Table list{{"started", "status", "ips", "log"}, {}};
  constexpr std::size_t most_listed = 200;
  for (auto run = runs.rbegin();
       runs.size() > 1 && run != runs.rend() && list.rows.size() < most_listed; ++run) {
    const Job& job = **run;
    list.rows.push_back({job.run.started.substr(0, 19), to_string(job.summary.status),
                         number_text(job.summary.ips), job.source});
  }
  return folded("All figures", html_of(Section{"", section_of(newest).tables, newest.notes})) +
         folded("Context", html_of(context)) + folded("Newest runs", html_of(list));
}

std::string runs_html(const Side& runs, const Side& baseline, const Gate& gate) {
  return findings_html(runs) + "<div class=\"pictures\">" + pictures_of(runs, baseline, gate.loss) +
         "</div>\n" + details_html(runs);
}

std::string comparison_html(const Comparison& comparison, const Gate& gate) {
  const Side& runs = comparison.next.runs;
  const std::string verdict = fmt::format(
      "<div class=\"card\"><p class=\"verdict\">Against the baseline: <strong "
      "class=\"{0}\">{0}</strong></p>{1}</div>\n",
      to_string(comparison.verdict), html_of(section_of(comparison, gate)));
  if (runs.empty()) return "<h2>" + markup_escaped(comparison.name) + "</h2>" + verdict;
  return headline(comparison.name, runs) + verdict + pairs_picture(comparison, gate) +
         runs_html(runs, comparison.base.runs, gate);
}

std::string sweep_html(Sweep sweep, const Gate& gate) {
  std::vector<Candidate>& ranked = sweep.candidates;
  rank_candidates(ranked, sweep.metric, gate.tolerance);
  const std::string table =
      "<div class=\"card\">" + html_of(section_of(ranked, sweep.metric)) + "</div>";
  const Candidate& best = ranked[0];
  if (!best.mean)
    return "<h2>" + markup_escaped(sweep.name) + ": no setting has a result</h2>" + table;
  return headline(sweep.name + ", best with " + best.label, best.runs) +
         sweep_picture(ranked, sweep.metric) + table + runs_html(best.runs, {}, gate);
}

/// The runs that one `ab` judged, as it judged them unless the flags say otherwise.
void add_pairs(Side runs, Gate gate, Strings& sections) {
  std::stable_sort(runs.begin(), runs.end(), [](const Job* left, const Job* right) {
    return left->pair->number < right->pair->number;
  });
  const PairMember& first = *runs[0]->pair;
  if (!gate.metric_given) gate.metric = Metric(first.metric);
  if (!gate.tolerance_given) gate.tolerance = first.tolerance;
  gate.pairing = first.sequential ? Pairing::sequential : Pairing::fixed;
  Side base;
  Side next;
  for (const Job* run : runs) (run->pair->side == side_names[0] ? base : next).push_back(run);
  for (Comparison& comparison : compare_pairs(base, next, gate)) {
    comparison.turns = first.turns;
    sections.push_back(comparison_html(comparison, gate));
  }
}

/// Runs are shown together if they could be compared. Text logs have no name to go by.
Strings sections_of(const Jobs& jobs, const Gate& gate) {
  std::map<std::tuple<std::string, std::string, std::int64_t>, Side> groups;
  Side swept;
  ByName<Side> paired;
  const bool has_pairs =
      std::any_of(jobs.begin(), jobs.end(), [](const Job& job) { return job.pair; });
  for (const Job& job : jobs) {
    const bool failed_trial = job.trial && !job.trial->failure.empty();  // It may have no name.
    if (!gate.names.empty() && !lists(gate.names, job.run.name) && !failed_trial) continue;
    if (job.pair) {
      paired[job.pair->ab].push_back(&job);
    } else if (has_pairs && job.run.tags.count(pair_tag) != 0) {
      continue;  // `ab` ran it, but did not judge it.
    } else if (job.run.tags.count(sweep_tag) != 0) {
      swept.push_back(&job);
    } else {
      groups[{job.from_text() ? job.source : job.run.name, job.run.unit, job.run.world_size}]
          .push_back(&job);
    }
  }
  Strings sections;
  for (const auto& [ab, runs] : paired) add_pairs(runs, gate, sections);
  const auto metric = gate.metric_given ? std::optional(gate.metric) : std::nullopt;
  for (Sweep& sweep : sweeps_among(swept, metric, gate.loss))
    sections.push_back(sweep_html(std::move(sweep), gate));
  for (auto& [key, runs] : groups) {
    keep_newest(runs, gate);
    sections.push_back(headline(std::get<0>(key), runs) + runs_html(runs, {}, gate));
  }
  return sections;
}

}  // namespace

std::string report_page(const Jobs& jobs, const std::optional<Jobs>& baseline, const Gate& gate) {
  Strings sections = baseline ? Strings{} : sections_of(jobs, gate);
  if (baseline) {
    for (const Comparison& comparison : compare(*baseline, jobs, gate))
      sections.push_back(comparison_html(comparison, gate));
  }
  if (sections.empty()) sections.emplace_back("<p class=\"card\">No run was found.</p>");
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>stepmeter report</title><style>{}</style></head>
<body><h1>stepmeter report</h1>
<section>{}</section>
<footer>stepmeter {}</footer></body></html>
)",
                     page_style, joined(sections, "</section>\n<section>"), STEPMETER_VERSION);
}

}  // namespace stepmeter::cli
