// Turns the files, folders and `-` of a command line into jobs.
#pragma once

#include <cstdint>
#include <string>

#include "model/job.hpp"

namespace stepmeter::cli {

/// How text logs are read.
struct TextOptions {
  std::string keyword;  ///< Empty: `ips:`, then `avg_ips:`.
  std::int64_t skip = 2;
  std::string loss = "loss";
};

/// One for each rank of each run, and one for each run of a saved `summary --json`.
struct Inputs {
  Jobs ranks;
  Jobs whole;
};

Inputs read_inputs(const Strings& paths, const TextOptions& options);

}  // namespace stepmeter::cli
