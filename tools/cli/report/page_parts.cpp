#include "report/page_parts.hpp"

#include <algorithm>

#include "compare/comparison_view.hpp"
#include "goodput/goodput_view.hpp"
#include "history/history_view.hpp"
#include "output/job_view.hpp"
#include "report/html.hpp"
#include "report/pictures.hpp"
#include "report/runs_html.hpp"
#include "sweep/ranking_view.hpp"

namespace stepmeter::cli {
namespace {

/// The large figure of a part.
struct Headline {
  std::string figure;  ///< With its unit after the first space.
  std::string about;

  [[nodiscard]] std::string html() const {
    const std::size_t space = std::min(figure.find(' '), figure.size());
    return fmt::format("<p class=\"rate\">{} <small>{}</small></p><p class=\"about\">{}</p>\n",
                       figure.substr(0, space), markup_escaped(trim(figure.substr(space))),
                       markup_escaped(about));
  }
};

std::string heading(const std::string& text) { return "<h2>" + markup_escaped(text) + "</h2>"; }
std::string subheading(const std::string& text) { return "<h3>" + markup_escaped(text) + "</h3>"; }
std::string card(const Section& section) {
  return "<div class=\"card\">" + html_of(section) + "</div>\n";
}

std::string verdict_line(const char* lead, const OverviewRow& row, const std::string& remark = "") {
  return fmt::format("<p class=\"verdict\">{}: <strong class=\"{}\">{}</strong>{}</p>\n", lead,
                     class_of(row.concern), row.verdict,
                     remark.empty() ? "" : ", " + markup_escaped(remark));
}

/// `judged` is the figure that a verdict rests on. Without one, it is the mean over the runs.
Headline headline_of(const JobList& runs, const Metric& metric, std::optional<double> judged = {}) {
  const MeanRate rate(runs);
  std::vector<double> values;
  for (const Job* run : telling_runs(runs)) {
    if (const auto value = metric.of(*run)) values.push_back(*value);
  }
  const bool has_metric = judged || !values.empty();
  if (!has_metric) values = rate.rates;
  const std::optional<double> mean =
      values.empty() ? std::nullopt : std::optional(LogStatistics(values).geometric_mean());

  std::string about = title_of(*runs.back()).substr(runs.back()->run.name.size() + 2);
  if (runs.size() > 1) about = counted(runs.size(), "run");
  if (runs.size() > 1 && values.size() < runs.size())
    about += fmt::format(", of which {} gave no usable rate", runs.size() - values.size());
  if (!has_metric && metric.text() != "ips") about += "; it has no figure for " + metric.text();
  if (!has_metric) return {number_text(mean) + ' ' + rate.unit, about};
  const std::string unit = unit_of(*telling_runs(runs).back());
  const std::string figure = metric.format(judged.value_or(mean.value_or(0)), unit);
  if (mean && figure != metric.format(*mean, unit)) {
    about += "; as judged below. Over all steps, by the wall clock: " + metric.number(*mean);
  } else if (const auto bounds =
                 values.size() > 1 ? bounds_of(LogStatistics(values)) : std::nullopt;
             bounds && bounds->high < 10 * bounds->low) {  // A wider one says nothing.
    about += fmt::format("; 95% range {} to {}", metric.number(bounds->low),
                         metric.number(bounds->high));
  }
  const std::string what = metric.is_memory() ? "Peak memory" : metric.text();
  return {figure, metric.text() == "ips" ? about : what + ": " + about};
}

/// Owns which runs of a series are shown first: the newest, and those like it of its night.
class NewestRuns {
 public:
  explicit NewestRuns(const SeriesResults& results) {
    JobList jobs = results.series.jobs;
    // A job that is requeued after it has finished finds nothing left to do.
    while (jobs.size() > 1 && jobs.back()->summary.status == Status::ok &&
           !jobs.back()->measured() && !results.trainings.empty()) {
      resumed.insert(jobs.back());
      jobs.pop_back();
    }
    ResumedRuns attempts;
    for (const Training& each : results.trainings) {
      if (each.attempts.size() < 2) continue;
      for (const Attempt& attempt : each.attempts) {
        attempts.insert(attempt.job);
        if (&attempt != &each.attempts.back()) resumed.insert(attempt.job);
      }
      if (each.attempts.back().job == jobs.back()) training = &each;
    }
    // Attempts are no samples of one thing, and nothing shows that text logs with no name are.
    const bool has_failed = jobs.back()->measured() && !jobs.back()->flaw().empty();
    const bool is_alone =
        has_failed || training != nullptr || !(jobs.back()->has_own_name || jobs.back()->saved);
    JobList latest = is_alone ? JobList{jobs.back()} : latest_runs(jobs, results.history.by);
    const auto is_attempt = [&](const Job* job) { return attempts.count(job) != 0; };
    latest.erase(std::remove_if(latest.begin(), latest.end() - 1, is_attempt), latest.end() - 1);
    for (Group& kind : like_groups("", latest)) {
      if (kind.jobs.back() == jobs.back()) runs = std::move(kind.jobs);
    }
  }

  /// With all attempts of their training.
  [[nodiscard]] JobList with_attempts() const {
    if (training == nullptr) return runs;
    JobList all;
    for (const Attempt& attempt : training->attempts) all.push_back(attempt.job);
    return all;
  }

  JobList runs;
  const Training* training = nullptr;  ///< That they end.
  ResumedRuns resumed;
};

Headline headline_of(const SeriesResults& results, const NewestRuns& newest, const Metric& metric) {
  if (newest.training != nullptr && metric.text() == "ips") {
    const OverviewRow row = row_of(*newest.training);
    return {row.figure, "Over all its time: " + row.remark};
  }
  const Point& point = results.history.points[results.history.newest];
  const bool is_judged = results.history.points.size() > 1 && point.runs == newest.runs;
  Headline headline = headline_of(newest.runs, metric, is_judged ? point.value : std::nullopt);
  if (is_judged) headline.about = fmt::format("At {}: {}", dated_label(point), headline.about);
  return headline;
}

/// A history that is too short, or that only fails at an attempt that was resumed, is no concern.
OverviewRow history_row(const History& history, const ResumedRuns& resumed, const Gate& gate) {
  OverviewRow row = row_of(history, gate);
  const auto has_failed = [&](const Job* run) {
    return !run->flaw().empty() && resumed.count(run) == 0;
  };
  const JobList* runs = history.failed ? &history.points[*history.failed].runs : nullptr;
  const bool was_resumed = runs != nullptr && resumed.count(runs->front()) != 0 &&
                           std::none_of(runs->begin(), runs->end(), has_failed);
  if (history.failed) row.remark = history.points[*history.failed].failure;
  if (was_resumed)
    row.remark = "but only in an attempt that was resumed, or had nothing left to do";
  if (was_resumed || history.standing == Standing::too_short) row.concern = Concern::unknown;
  return row;
}

/// The newest few in full.
std::string trainings_html(const std::vector<Training>& trainings) {
  constexpr std::ptrdiff_t most_in_full = 3;
  std::string html;
  Table earlier;
  for (auto training = trainings.rbegin(); training != trainings.rend(); ++training) {
    const Section section = section_of(*training);
    if (training - trainings.rbegin() < most_in_full) {
      html += subheading(section.title) + attempts_picture(*training) + card(section);
    } else {
      earlier.rows.push_back({training->attempts[0].job->run.started.substr(0, 19), section.title});
    }
  }
  return html + folded("Earlier trainings", html_of(earlier));
}

}  // namespace

const char* class_of(Concern concern) {
  if (concern == Concern::unknown) return "quiet";
  return concern == Concern::none ? "good" : concern == Concern::unsure ? "unsure" : "bad";
}

std::string PartWriter::runs_html(const JobList& runs, const JobList& baseline, const JobList& all,
                                  const Gate& gate, const std::string& result_picture) {
  const std::string findings = findings_html(runs);
  return (findings.empty() ? "<p class=\"card\">No findings.</p>\n" : findings) +
         pictures_html(runs, baseline, gate, palette_, result_picture) + all_findings_html(all) +
         details_html(runs);
}

PagePart PartWriter::series(const SeriesResults& results, const Gate& gate) {
  const History& history = results.history;
  const NewestRuns newest(results);
  const Headline headline = headline_of(results, newest, gate.metric);
  const OverviewRow of_history = history_row(history, newest.resumed, gate);
  PagePart part{newest.training != nullptr ? row_of(*newest.training)
                                           : row_of(Group{history.name, newest.runs}),
                heading(history.name) + headline.html()};
  if (newest.training != nullptr ? of_history.concern > part.row.concern
                                 : of_history.concern >= part.row.concern)
    part.row = of_history;
  part.row.figure = headline.figure;

  const std::string findings = findings_html(newest.with_attempts(), newest.resumed);
  const std::string earlier_findings = all_findings_html(results.series.jobs);
  part.html += !findings.empty() ? findings
               : earlier_findings.empty()
                   ? "<p class=\"card\">No findings.</p>\n"
                   : "<p class=\"card\">No findings in the newest run.</p>\n";
  std::string answers = verdict_line("History", of_history, of_history.remark);
  if (!results.trainings.empty())
    answers += "<p>Resumed: " + markup_escaped(row_of(results.trainings.back()).remark) + "</p>";
  answers = "<div class=\"card\">" + answers + "</div>\n";
  const bool says_little = of_history.concern == Concern::unknown && results.trainings.empty();
  if (!says_little) part.html += answers;

  if (newest.training != nullptr) part.html += subheading("The last attempt alone");
  part.html +=
      pictures_html(newest.runs, {}, gate, palette_,
                    history.has_enough_points ? history_picture(history, gate.metric) : "");
  part.html += trainings_html(results.trainings);
  if (says_little) part.html += answers;
  if (history.points.size() > 1) {
    part.html += subheading("History") +
                 (history.has_enough_points ? "" : history_picture(history, gate.metric)) +
                 card(changes_section(history, gate));
  }
  part.html += earlier_findings + details_html(results.series.jobs);
  return part;
}

PagePart PartWriter::runs(const Group& group, const Gate& gate) {
  return {row_of(group), heading(group.label) + headline_of(group.jobs, gate.metric).html() +
                             runs_html(group.jobs, {}, group.jobs, gate)};
}

PagePart PartWriter::comparison(const Comparison& comparison, const Gate& gate) {
  PagePart part{row_of(comparison, gate), heading(comparison.name)};
  const std::string verdict = "<div class=\"card\">" +
                              verdict_line("Against the baseline", part.row) +
                              html_of(section_of(comparison, gate)) + "</div>\n";
  const std::vector<Group> kinds = like_groups(comparison.name, comparison.next.runs);
  if (kinds.size() != 1) {
    part.html += verdict;
    for (const Group& kind : kinds) part.html += runs(kind, gate).html;
    return part;
  }
  const JobList& next = kinds[0].jobs;
  JobList all = comparison.base.runs;
  all.insert(all.end(), next.begin(), next.end());
  part.html += headline_of(next, gate.metric, comparison.next.mean).html() + verdict;
  part.html += runs_html(next, comparison.base.mean ? comparison.base.runs : JobList{}, all, gate,
                         pairs_picture(comparison, gate));
  return part;
}

PagePart PartWriter::sweep(Sweep sweep, const Gate& gate) {
  std::vector<Candidate>& ranked = sweep.candidates;
  const std::string host_note = rank_candidates(ranked, sweep.metric, gate.tolerance);
  const Candidate& best = ranked[0];
  Section section = section_of(ranked, sweep.metric, host_note);
  if (gate.metric_given || gate.tolerance_given)
    section.remarks.emplace_back("The settings are ranked anew, by the flags given to report");
  if (best.mean && best.runs[0]->trial && !best.runs[0]->trial->command.empty())
    section.remarks.push_back("To run the best: " + best.runs[0]->trial->command);
  if (!best.mean) {
    return {{sweep.name, "unusable", "", "", "no setting has a result", Concern::broken, 0},
            heading(sweep.name + ": no setting has a result") + card(section)};
  }
  JobList all;
  for (auto each = ranked.rbegin(); each != ranked.rend(); ++each)
    all.insert(all.end(), each->runs.begin(), each->runs.end());
  Gate by_sweep = gate;
  by_sweep.metric = sweep.metric;
  PagePart part{{sweep.name, "ok", sweep.metric.format(*best.mean, best.unit), "",
                 "best with " + best.label, Concern::none, 0},
                heading(sweep.name + ", best with " + best.label) +
                    headline_of(best.runs, sweep.metric, best.mean).html()};
  part.html += sweep_picture(ranked, sweep.metric, palette_) + card(section);
  part.html += subheading("With " + best.label) + runs_html(best.runs, {}, all, by_sweep);
  return part;
}

}  // namespace stepmeter::cli
