// The report's pictures. One with nothing to show is empty.
#pragma once

#include <string>
#include <vector>

#include "compare/comparison.hpp"
#include "goodput/goodput.hpp"
#include "history/history.hpp"
#include "report/colours.hpp"
#include "sweep/ranking.hpp"

namespace stepmeter::cli {

/// Like runs that are drawn in one colour.
struct Layer {
  std::string label;  ///< Empty if there is no baseline to tell them from.
  const char* colour;
  JobList runs;  ///< Not empty. The last is the newest.
};

/// The baseline, if any, comes first and so lies beneath.
using Layers = std::vector<Layer>;

// Over the steps of runs.
std::string rate_picture(const Layers& layers);
std::string loss_picture(const Layers& layers, const std::string& loss);
std::string memory_picture(const Layers& layers);

// Of where the time went, as means over each layer's runs.
std::string distribution_picture(const Layers& layers);
std::string step_picture(const Layers& layers, Palette& palette);
std::string wall_picture(const Layers& layers);
std::string ranks_picture(const JobList& runs);

// Of what a command concluded.
std::string sweep_picture(const std::vector<Candidate>& ranked, const Metric& metric,
                          Palette& palette);
std::string pairs_picture(const Comparison& comparison, const Gate& gate);
std::string attempts_picture(const Training& training);
std::string history_picture(const History& history, const Metric& metric);

}  // namespace stepmeter::cli
