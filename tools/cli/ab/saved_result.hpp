// The result of an `ab`, from the runs in its folder.
#pragma once

#include "compare/comparison.hpp"

namespace stepmeter::cli {

struct SavedComparisons {
  Gate gate;
  Comparisons comparisons;
};

/// `runs` are those that one `ab` judged. The verdicts are the saved ones, unless `flags` has a
/// flag of the gate: then the pairs are judged anew, and a note says so.
SavedComparisons saved_result(JobList runs, const Gate& flags);

/// Writes the result beside each run that it judges, for `saved_result` to read. `folders` has
/// those of the runs.
void save_result(const Comparisons& comparisons, const Gate& gate, const Strings& commands,
                 const std::map<const Job*, std::string>& folders);

}  // namespace stepmeter::cli
