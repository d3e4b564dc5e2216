// Lays the samples of two builds side by side, under the functions that both of them have.
#pragma once

#include <map>
#include <tuple>

#include "ab/pair_runs.hpp"
#include "stacks/charging.hpp"

namespace stepmeter::cli {

/// The samples that one row of the result would stand for.
struct PairedTime {
  struct OfBuild {
    std::map<std::size_t, SampledTime> by_run;
    std::map<std::string, double> by_phase;
    double asleep_seconds = 0;
    HottestFrame in_caller;
    HottestFrame in_part;  ///< For a function that the other build lacks.
  };

  Both<OfBuild> builds;

  void add(const PairedTime& more);
};

/// The innermost function of a sample that was seen in both builds. It has no name if there is
/// none.
struct CommonFunction {
  std::string name;
  TimeKind kind = TimeKind::step;

  bool operator<(const CommonFunction& other) const {
    return std::tie(name, kind) < std::tie(other.name, other.kind);
  }
};

/// What that function was doing: its own work if there is no name, or a call.
struct FunctionPart {
  std::string name;
  bool is_in_one_build = false;  ///< It is the user's own. Otherwise it is a library's.

  bool operator<(const FunctionPart& other) const {
    return std::tie(name, is_in_one_build) < std::tie(other.name, other.is_in_one_build);
  }
};

using FunctionParts = std::map<FunctionPart, PairedTime>;

/// So a function that was renamed or inlined leaves the time of its caller as it was.
std::map<CommonFunction, FunctionParts> by_common_function(
    const Both<std::vector<StackSamples>>& runs);

}  // namespace stepmeter::cli
