#include "model/findings.hpp"

#include <algorithm>
#include <cstdlib>

#include "model/rank_rules.hpp"
#include "stepmeter/diagnosis/diagnose.hpp"

namespace stepmeter::cli {
namespace {

/// A killed rank's transfers are unknown, so its step would look long beside the others'.
void find_straggler(Job& job, const Workers& workers) {
  std::vector<RankView> views;
  for (const LoggedRun* worker : workers) {
    if (worker->recovered == workers[0]->recovered)
      views.push_back({&worker->run, &worker->summary});
  }
  detail::Findings findings;
  check_straggler(findings, views);
  if (findings.size() == 0) check_ranks_wait(findings, views);
  findings.move_to(job.summary.findings, job.run);
}

/// A rank that has a CPU to itself cannot see that it waits for one which has not.
void excuse_contention(Job& job, const Workers& workers) {
  double excused = 0;
  for (const LoggedRun* rank : workers)
    excused = std::max(excused, detail::excused_seconds(rank->run, rank->summary, true));
  if (excused < to_seconds(workers[0]->summary.batch_ns) / 2) return;
  const auto is_explained = [&](const Finding& finding) {
    return job.summary.batch_quantiles.max < detail::longest_hiccup_seconds &&
           is_one_of(finding.id, {"stalls", "warmup_too_short", "slowing_down", "slow_stretches",
                                  "slow_after_pause", "slow_after_window", "small_transfers"});
  };
  std::vector<Finding>& findings = job.summary.findings;
  findings.erase(std::remove_if(findings.begin(), findings.end(), is_explained), findings.end());
}

/// What a perfect reader would give is a rate, and must be the job's.
void restate_reader_bound(Job& job, const Workers& workers, RunLabel label_of) {
  const auto rank = std::find_if(workers.begin(), workers.end(), [](const LoggedRun* worker) {
    return worker->finding("reader_bound") != nullptr;
  });
  if (rank == workers.end()) return;
  detail::Findings findings;
  detail::check_reader(findings, job.run, job.summary, 0);
  const bool is_less_in_job = findings.size() == 0;
  if (is_less_in_job)
    detail::add_reader_share(findings, (*rank)->summary).flag("is_less_in_job", true);
  std::vector<Finding> restated;
  findings.move_to(restated, job.run);
  for (Finding& finding : job.summary.findings) {
    if (!restated.empty() && finding.id == restated[0].id)
      finding = labelled(restated[0], is_less_in_job ? label_of(**rank) : "");
  }
}

}  // namespace

void add_findings(LoggedRun& run, detail::Course course) {
  course.is_logged = run.recovered;
  for (const Stretch& stretch : run.timeline.points()) {
    const Stage stage = stretch.profiled ? Stage::profiled
                        : stretch.warmup ? Stage::warmup
                                         : Stage::measured;
    detail::Pace pace{stretch};
    std::copy(stretch.parts.begin(), stretch.parts.end(), pace.parts.begin());
    course.add(pace, stage, stretch.paused);
  }
  detail::diagnose(run.run, course, run.summary);
}

Finding labelled(Finding finding, const std::string& label) {
  finding.message.insert(0, label);
  return finding;
}

void add_findings_of_ranks(Job& job, const Workers& workers, RunLabel label_of) {
  excuse_contention(job, workers);
  find_straggler(job, workers);
  restate_reader_bound(job, workers, label_of);
}

void silence_findings(Job& job) {
  const char* quiet = std::getenv("STEPMETER_QUIET");
  std::vector<Finding>& findings = job.summary.findings;
  for (const std::string_view id : split(quiet != nullptr ? quiet : "", ',')) {
    const auto named = [id](const Finding& finding) { return finding.id == id; };
    findings.erase(std::remove_if(findings.begin(), findings.end(), named), findings.end());
  }
}

}  // namespace stepmeter::cli
