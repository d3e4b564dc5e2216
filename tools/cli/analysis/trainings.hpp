// Decides which jobs are attempts of one training.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "analysis/gate.hpp"

namespace stepmeter::cli {

/// How well a job's tags fit those of an earlier attempt. One that resumes may have some new ones,
/// such as a job id, so it continues the training that fits best.
struct TagFit {
  TagFit() = default;
  TagFit(const Tags& tags, const Tags& earlier);

  bool operator<(const TagFit& other) const {
    return std::pair(are_same, shared) < std::pair(other.are_same, other.shared);
  }

  bool are_same = false;
  std::size_t shared = 0;
};

struct Attempts {
  Side jobs;            ///< Oldest first.
  std::string refusal;  ///< Why they cannot be attempts of one training; empty if they can.
};

/// `jobs` have one name, and the oldest is first. Each is in one part of the result.
std::vector<Attempts> find_trainings(const Side& jobs);

}  // namespace stepmeter::cli
