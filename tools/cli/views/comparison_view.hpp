// The gate's result for a person, a script and a CI server.
#pragma once

#include <string>

#include "analysis/comparison.hpp"
#include "views/document.hpp"

namespace stepmeter::cli {

Section section_of(const Comparison& comparison, const Gate& gate);
Document document_of(const Comparisons& comparisons, const Gate& gate);
/// The change so far in paired runs, with its interval drawn against the tolerance.
std::string progress_text(const Comparison& comparison, const Gate& gate);

std::string comparison_json(const Comparisons& comparisons, const Gate& gate);
std::string comparison_junit(const Comparisons& comparisons, const Gate& gate,
                             bool allow_inconclusive);

}  // namespace stepmeter::cli
