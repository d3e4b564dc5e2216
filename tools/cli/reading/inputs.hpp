// Turns the files, folders and `-` of a command line into jobs.
#pragma once

#include <cstdint>
#include <string>

#include "model/job.hpp"
#include "reading/text_options.hpp"

namespace stepmeter::cli {

/// One for each rank of each run, and one for each run of a saved `summary --json`.
struct Inputs {
  Jobs ranks;
  Jobs whole;
};

Inputs read_inputs(const Strings& paths, const TextOptions& options);

}  // namespace stepmeter::cli
