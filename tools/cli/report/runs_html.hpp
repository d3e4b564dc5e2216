// What the report shows of some runs: their findings, pictures and details.
#pragma once

#include <set>

#include "compare/gate.hpp"
#include "report/colours.hpp"

namespace stepmeter::cli {

/// The attempts that a later one went on from, or that found the training finished. Neither has
/// failed.
using ResumedRuns = std::set<const Job*>;

/// Each kind once, in the words of the newest run that has it. `runs` are not empty.
std::string findings_html(const JobList& runs, const ResumedRuns& resumed = {});

/// Folded, with the words of each run. Empty if no run has one but the newest.
std::string all_findings_html(const JobList& runs);

/// `runs` are alike, and not empty. `result_picture` comes second, after the parts of a step.
std::string pictures_html(const JobList& runs, const JobList& baseline, const Gate& gate,
                          Palette& palette, const std::string& result_picture);

/// Folded: all figures of the newest run, its context, and a list of the runs.
std::string details_html(const JobList& runs);

}  // namespace stepmeter::cli
