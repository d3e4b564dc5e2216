// A training's attempts, and where its time went.
#pragma once

#include "analysis/goodput.hpp"
#include "views/document.hpp"
#include "views/overview.hpp"

namespace stepmeter::cli {

Section section_of(const Training& training);
OverviewRow row_of(const Training& training);
/// Such as `images/s`, or `steps/s` where no samples are counted.
std::string rate_unit_of(const Training& training);
/// What was kept, over all time.
std::optional<double> rate_of(const Training& training);

std::string goodput_json(const std::vector<Training>& trainings);

/// All attempts on one time line, for the report.
std::string attempts_picture(const Training& training);

}  // namespace stepmeter::cli
