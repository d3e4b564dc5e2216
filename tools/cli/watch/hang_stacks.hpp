// The stacks of a hung job's threads, with equal ones merged.
#pragma once

#include <string>
#include <tuple>
#include <vector>

#include "output/json.hpp"
#include "watch/hangs.hpp"

namespace stepmeter::cli {

struct StackLine {
  std::string function;
  std::string location;

  bool operator<(const StackLine& other) const {
    return std::tie(function, location) < std::tie(other.function, other.location);
  }
};

/// Threads that are at one place.
struct StackGroup {
  /// Innermost first: the runtime's function that they are in, and then all that are no runtime's.
  std::vector<StackLine> lines;
  std::vector<std::int64_t> ranks;
  std::string ranks_text;  ///< Empty for a job of one rank.
  std::size_t threads = 0;
};

struct HangStacks {
  std::string job;
  std::vector<StackGroup> groups;  ///< The suspects' first.
  std::string problem;             ///< Why some cannot be shown.
};

/// Of the job's processes on this host, and their children.
HangStacks stacks_of(const LiveJob& job);

Strings lines_of(const HangStacks& stacks);
/// Adds an entry to `list` for each group.
void add_json(Json& list, const HangStacks& stacks);

}  // namespace stepmeter::cli
