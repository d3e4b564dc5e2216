// A job as a section of a document.
#pragma once

#include "model/job.hpp"
#include "views/document.hpp"

namespace stepmeter::cli {

inline std::string unit_of(const Job& job) {
  return job.run.unit.empty() ? "samples" : job.run.unit;
}

std::string title_of(const Job& job);

/// Its figures, then its notes and findings.
Section section_of(const Job& job);

}  // namespace stepmeter::cli
