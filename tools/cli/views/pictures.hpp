// The report's pictures of some runs of one name.
#pragma once

#include <string>
#include <vector>

#include "analysis/comparison.hpp"
#include "analysis/differences.hpp"
#include "analysis/ranking.hpp"

namespace stepmeter::cli {

/// `runs` is not empty, and its last is the newest. A picture with nothing to show is left out.
std::string pictures_of(const Side& runs, const Side& baseline, const std::string& loss);

std::string sweep_picture(const std::vector<Candidate>& ranked, const Metric& metric);

/// The change in each pair, and in all of them with its interval.
std::string pairs_picture(const Comparison& comparison, const Gate& gate);

}  // namespace stepmeter::cli
