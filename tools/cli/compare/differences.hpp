// What differs between two sets of runs in their settings.
#pragma once

#include <string>
#include <vector>

#include "compare/gate.hpp"

namespace stepmeter::cli {

struct Difference {
  std::string what;
  std::string base;
  std::string next;
};

std::vector<Difference> differences(const JobList& base, const JobList& next);

/// The same, less what varies on both sides anyway, such as a build number or a rented host.
std::vector<Difference> lasting_differences(const JobList& base, const JobList& next);

/// The options, tags and context of a job as labelled text.
ByName<std::string> settings_of(const Job& job);

}  // namespace stepmeter::cli
