// The parts of the report: one for each name, comparison or sweep.
#pragma once

#include "compare/comparison.hpp"
#include "goodput/goodput.hpp"
#include "history/history.hpp"
#include "output/overview.hpp"
#include "report/colours.hpp"
#include "sweep/ranking.hpp"

namespace stepmeter::cli {

struct PagePart {
  OverviewRow row;
  std::string html;
  std::string started = {};  ///< Of the `ab` or `sweep` that it is the result of.
};

/// What `summary`, `history` and `goodput` say of the runs of one series.
struct SeriesResults {
  Group series;
  History history;
  std::vector<Training> trainings;  ///< Those that end in the series, oldest first.
};

/// The CSS class that colours a verdict.
const char* class_of(Concern concern);

/// Writes the parts of one page, and owns the colours that they share.
class PartWriter {
 public:
  PagePart series(const SeriesResults& results, const Gate& gate);
  PagePart runs(const Group& group, const Gate& gate);
  PagePart comparison(const Comparison& comparison, const Gate& gate);
  PagePart sweep(Sweep sweep, const Gate& gate);

 private:
  /// Findings, pictures and details. `all` has the other runs of the part too.
  std::string runs_html(const JobList& runs, const JobList& baseline, const JobList& all,
                        const Gate& gate, const std::string& result_picture = "");

  Palette palette_;
};

}  // namespace stepmeter::cli
