// What /proc tells of a process on this host.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "vocabulary.hpp"

namespace stepmeter::cli {

std::vector<std::int64_t> all_processes();

/// The first is the main thread.
std::vector<std::int64_t> threads_of(std::int64_t pid);

/// 0 if it cannot be read.
std::int64_t parent_of(std::int64_t pid);

/// Seconds so far, with those of the children that it has waited for. 0 if it cannot be read.
double cpu_seconds_of(std::int64_t pid);

/// The fields of /proc/PID/stat from the state on. Empty if it cannot be read.
Strings stat_fields_of(std::int64_t pid);

}  // namespace stepmeter::cli
