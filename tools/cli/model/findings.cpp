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
  auto finding = straggler(views);
  if (!finding) finding = ranks_wait(views);
  if (finding) detail::add_finding(job.summary, job.run.options, std::move(*finding));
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
void restate_reader_bound(Job& job) {
  std::vector<Finding>& findings = job.summary.findings;
  const auto found = std::find_if(findings.begin(), findings.end(), [](const Finding& finding) {
    return finding.id == "reader_bound";
  });
  if (found == findings.end()) return;
  if (auto of_job = detail::reader_bound(job.run, job.summary, 0)) {
    *found = std::move(*of_job);
  } else {
    found->message = found->message.substr(0, found->message.find(" on average)")) +
                     " on average), though less in the job as a whole. Look at that rank's loader";
  }
}

}  // namespace

void add_findings(LoggedRun& run, std::int64_t last_step) {
  detail::Course course;
  course.is_logged = run.recovered;
  if (!run.has_sums) course.warmup_setting = "--skip ";
  for (const Stretch& stretch : run.timeline.points()) {
    const Stage stage = stretch.profiled ? Stage::profiled
                        : stretch.warmup ? Stage::warmup
                                         : Stage::measured;
    course.add({stretch.step, stretch.work, stretch.seconds, stretch.steps}, stage, stretch.paused);
  }
  course.last_step = last_step;
  detail::update_run(run.run, run.summary);
  detail::diagnose(run.run, course, run.summary);
}

void add_findings_of_ranks(Job& job, const Workers& workers) {
  excuse_contention(job, workers);
  find_straggler(job, workers);
  restate_reader_bound(job);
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
