// Gives runs and jobs their findings, by the library's rules.
#pragma once

#include "model/job.hpp"
#include "stepmeter/diagnosis/course.hpp"

namespace stepmeter::cli {

/// For a run that did not get to log its own, or a text log. `course` has all but the paces.
void add_findings(LoggedRun& run, detail::Course course = {});

/// One run's finding as its job shows it. `label` is such as `rank 2: `.
Finding labelled(Finding finding, const std::string& label);

/// Adds what only several ranks can show, and corrects what one rank took for the whole job's. The
/// job already has its figures, and its ranks' findings.
void add_findings_of_ranks(Job& job, const Workers& workers, RunLabel label_of);

/// Drops those that STEPMETER_QUIET names in the command's own environment.
void silence_findings(Job& job);

}  // namespace stepmeter::cli
