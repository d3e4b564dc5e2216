#include "report/page.hpp"

#include <algorithm>
#include <set>

#include "ab/saved_result.hpp"
#include "compare/sides.hpp"
#include "report/html.hpp"
#include "report/page_files.hpp"
#include "report/page_parts.hpp"

namespace stepmeter::cli {
namespace {

/// Owns the parts of the page.
class Page {
 public:
  Page(const Gate& gate, std::string by) : gate_(gate), by_(std::move(by)) {}

  void add_comparisons(const Comparisons& comparisons, const Gate& gate) {
    for (const Comparison& comparison : comparisons)
      parts_.push_back(writer_.comparison(comparison, gate));
  }

  void add_jobs(const Jobs& jobs) {
    JobList swept;
    ByName<JobList> paired;
    ByName<JobList> named;
    const bool has_pairs = std::any_of(jobs.begin(), jobs.end(),
                                       [](const Job& job) { return static_cast<bool>(job.pair); });
    for (const Job& job : jobs) {
      const bool failed_trial = job.trial && !job.trial->failure.empty();  // It may have no name.
      if (!gate_.names.empty() && !lists(gate_.names, job.run.name) && !failed_trial) continue;
      const bool left_no_record = job.nameless && !job.measured();
      if (job.pair) {
        paired[job.pair->ab].push_back(&job);
      } else if (has_pairs && (job.run.tags.count(pair_tag) != 0 || left_no_record)) {
        continue;  // `ab` ran it, but did not judge it, or stopped it before its first record.
      } else if (job.run.tags.count(sweep_tag) != 0) {
        swept.push_back(&job);
      } else {
        named[job.run.name].push_back(&job);
      }
    }
    for (const auto& [ab, runs] : paired) add_pairs(ab, runs);
    const auto metric = gate_.metric_given ? std::optional(gate_.metric) : std::nullopt;
    for (Sweep& sweep : sweeps_among(swept, metric, gate_.loss)) add_sweep(std::move(sweep));
    add_series(jobs, named, false);
  }

  /// Beside a comparison: what only all of a name's runs can show.
  void add_long_series(const Jobs& jobs) {
    ByName<JobList> named;
    for (const Job& job : jobs) {
      if (job.run.tags.count(sweep_tag) + job.run.tags.count(pair_tag) == 0)
        named[job.run.name].push_back(&job);
    }
    add_series(jobs, named, true);
  }

  std::string body() && {
    if (parts_.empty()) return "<p class=\"card\">No run was found.</p>";
    if (parts_.size() == 1) return "<section>" + parts_[0].html + "</section>";
    sort_parts();
    std::string html = overview_html();
    for (std::size_t at = 0; at < parts_.size(); ++at) {
      html += fmt::format(
          "<section id=\"part-{}\"><a class=\"up\" href=\"#top\">overview</a>{}</section>\n",
          at + 1, parts_[at].html);
    }
    return html;
  }

 private:
  void add_pairs(const std::string& started, const JobList& runs) {
    SavedComparisons saved = saved_result(runs, gate_);
    for (Comparison& comparison : saved.comparisons) {
      comparison.name += dated("ab", started);
      parts_.emplace_back(writer_.comparison(comparison, saved.gate)).started = started;
    }
  }

  void add_sweep(Sweep sweep) {
    const std::string started = sweep.started;
    sweep.name += dated("sweep", started);
    parts_.emplace_back(writer_.sweep(std::move(sweep), gate_)).started = started;
  }

  static std::string dated(const char* command, const std::string& started) {
    return started.empty() ? "" : fmt::format(" ({} of {}Z)", command, started.substr(0, 19));
  }

  /// Worst first, but the results of earlier runs of `ab` and `sweep` last, and those newest first.
  void sort_parts() {
    sort_worst_first(parts_);
    std::string newest;
    for (const PagePart& part : parts_) newest = std::max(newest, part.started);
    const auto date_of = [&](const PagePart& part) {
      return part.started.empty() ? newest : part.started;
    };
    std::stable_sort(parts_.begin(), parts_.end(),
                     [&](const PagePart& left, const PagePart& right) {
                       return date_of(left) > date_of(right);
                     });
  }

  void add_series(const Jobs& jobs, const ByName<JobList>& named, bool only_long) {
    const Values days = days_with_runs(jobs);
    const ByName<JobList> current = names_in_history(jobs, gate_.names);
    for (const auto& [name, runs] : named) {
      if (current.count(name) == 0) continue;
      const std::vector<Training> trainings = book_trainings(name, runs).booked;
      for (Group& series : series_of(name, runs, by_)) {
        keep_newest(series.jobs, gate_);
        SeriesResults results{series, {}, {}};
        const std::set<const Job*> members(series.jobs.begin(), series.jobs.end());
        for (const Training& training : trainings) {
          if (members.count(training.attempts.back().job) != 0)
            results.trainings.push_back(training);
        }
        if (only_long && results.trainings.empty() && nights_of(series.jobs).size() < 2) continue;
        results.history = history_of(series, days, gate_, {by_});
        parts_.push_back(writer_.series(results, gate_));
        if (!only_long) add_unnamed(series.jobs, results.history);
      }
    }
  }

  /// Text logs of one night with no name may each be of another program.
  void add_unnamed(const JobList& jobs, const History& history) {
    if (jobs[0]->has_own_name || jobs[0]->saved || history.standing == Standing::slower) return;
    for (const Job* job : latest_runs(jobs, by_)) {
      if (job != jobs.back()) parts_.push_back(writer_.runs({job->source, {job}}, gate_));
    }
  }

  [[nodiscard]] std::string overview_html() const {
    std::vector<OverviewRow> rows;
    rows.reserve(parts_.size());
    for (const PagePart& part : parts_) rows.push_back(part.row);
    const Section overview = overview_of(rows);
    const Table& table = overview.tables[0];
    std::string lines;
    for (std::size_t at = 0; at < rows.size(); ++at) {
      Strings cells = table.rows[at];
      for (std::string& cell : cells) cell = markup_escaped(cell);
      cells[0] = fmt::format(R"(<a href="#part-{}">{}</a>)", at + 1, cells[0]);
      cells[1] =
          fmt::format(R"(<strong class="{}">{}</strong>)", class_of(rows[at].concern), cells[1]);
      lines += html_row(table.header, cells);
    }
    return fmt::format(
        "<section class=\"overview\"><p class=\"overall {}\">{}</p><div "
        "class=\"card\">{}</div></section>\n",
        class_of(rows[0].concern), markup_escaped(overview.title), html_table(table.header, lines));
  }

  const Gate& gate_;
  std::string by_;
  PartWriter writer_;
  std::vector<PagePart> parts_;
};

}  // namespace

std::string report_page(const Jobs& jobs, const std::optional<Jobs>& baseline, const Gate& gate,
                        const std::string& by) {
  Page page(gate, by);
  if (baseline) {
    page.add_comparisons(compare(*baseline, jobs, gate), gate);
    page.add_long_series(jobs);
  } else {
    page.add_jobs(jobs);
  }
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<title>stepmeter report</title><style>{}</style></head>
<body><h1 id="top">stepmeter report</h1>
{}
<footer>stepmeter {}</footer><script>{}</script></body></html>
)",
                     page_style, std::move(page).body(), STEPMETER_VERSION, page_script);
}

}  // namespace stepmeter::cli
