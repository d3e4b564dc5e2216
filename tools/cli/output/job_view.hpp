// Jobs as sections of a document, and as rows of an overview.
#pragma once

#include "model/groups.hpp"
#include "output/overview.hpp"

namespace stepmeter::cli {

inline std::string unit_of(const Measurement& job) {
  return job.run.unit.empty() ? "samples" : job.run.unit;
}

std::string title_of(const Job& job);

/// Its figures, then its notes and findings.
Section section_of(const Job& job);

/// The runs that figures and pictures are taken from: the sound ones, or else those that got past
/// their warm-up, or else all.
JobList telling_runs(const JobList& runs);

/// The geometric mean over like runs.
struct MeanRate {
  explicit MeanRate(const JobList& runs);

  std::vector<double> rates;
  std::optional<double> mean;
  std::string unit;  ///< Such as `images/s`, or `steps/s` where no samples are counted.
};

/// Its rate and its findings are those of the group's latest runs.
OverviewRow row_of(const Group& group);

}  // namespace stepmeter::cli
