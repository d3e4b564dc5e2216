// Jobs in the formats of other tools.
#pragma once

#include <string>

#include "analysis/metric.hpp"

namespace stepmeter::cli {

/// One row for each run. No cell begins a spreadsheet formula.
std::string csv_text(const Jobs& jobs);

/// The input of github-action-benchmark's custom tools: one entry for the latest like runs of
/// each name.
std::string github_benchmark_json(const Jobs& jobs, const Metric& metric);

}  // namespace stepmeter::cli
