// The gate's result for a person, a script and a CI server.
#pragma once

#include <string>

#include "compare/comparison.hpp"
#include "output/overview.hpp"

namespace stepmeter::cli {

Section section_of(const Comparison& comparison, const Gate& gate);
OverviewRow row_of(const Comparison& comparison, const Gate& gate);
/// With `brief`, names that pass and have no notes get only their row, if there are many.
Document document_of(const Comparisons& comparisons, const Gate& gate, bool brief);
/// The change so far in paired runs, with its interval drawn against the tolerance.
std::string progress_text(const Comparison& comparison, const Gate& gate);

std::string comparison_json(const Comparisons& comparisons, const Gate& gate,
                            const std::string& next_command);
std::string comparison_junit(const Comparisons& comparisons, const Gate& gate,
                             bool allow_inconclusive);

}  // namespace stepmeter::cli
