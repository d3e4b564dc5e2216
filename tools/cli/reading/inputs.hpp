// Turns the files, folders and `-` of a command line into jobs.
#pragma once

#include "model/job.hpp"
#include "reading/text_options.hpp"

namespace stepmeter::cli {

/// What a command will use of the jobs. What it does not ask for saves time or memory.
struct Needs {
  bool tail_metrics = true;
  bool timelines = true;
};

/// Oldest first.
Jobs read_jobs(const Strings& paths, const TextOptions& options, Needs needs = {});

/// Whether a file holds records, lines with a rate or a saved summary, or may well do so.
bool holds_log(const std::string& path, const TextOptions& options);

}  // namespace stepmeter::cli
