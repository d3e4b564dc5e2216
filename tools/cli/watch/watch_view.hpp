// One look at running jobs: for a terminal, for a CI log, and as JSON.
#pragma once

#include <cstddef>
#include <string>

#include "output/json.hpp"
#include "watch/hangs.hpp"

namespace stepmeter::cli {

struct ViewSize {
  std::size_t columns = SIZE_MAX;
  std::size_t lines = SIZE_MAX;
  bool colour = false;
};

/// The alarms, the `notes`, and a row for each job, with its ranks below where they differ.
Strings view_lines(const WatchSnapshot& snapshot, const Strings& notes, const ViewSize& size);

std::string status_line(const LiveJob& job, double now);

/// On one line.
std::string look_json(const WatchSnapshot& snapshot, const Strings& notes, Json stacks);

}  // namespace stepmeter::cli
