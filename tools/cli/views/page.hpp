// The HTML report: first the answer, then the pictures, then the details.
#pragma once

#include <optional>
#include <string>

#include "analysis/comparison.hpp"
#include "views/document.hpp"

namespace stepmeter::cli {

std::string report_page(const Jobs& jobs, const std::optional<Jobs>& baseline, const Gate& gate);

}  // namespace stepmeter::cli
