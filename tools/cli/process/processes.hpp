// What /proc tells of a process on this host.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "vocabulary.hpp"

namespace stepmeter::cli {

std::vector<std::int64_t> all_processes();

/// Changes whenever the system starts a process or a thread. Empty if that cannot be told.
std::optional<std::int64_t> newest_process();

/// The first is the main thread.
std::vector<std::int64_t> threads_of(std::int64_t pid);

/// The file of this process's program. Empty where there is no /proc.
std::string own_program();

/// Whether it runs that file too, as a relay does.
bool runs_own_program(std::int64_t pid);

/// 0 if it cannot be read.
std::int64_t parent_of(std::int64_t pid);

/// Seconds so far, with those of the children that it has waited for. 0 if it cannot be read.
double cpu_seconds_of(std::int64_t pid);

/// Only those of such children.
double ended_children_cpu_seconds_of(std::int64_t pid);

/// Of all its threads, also those that have ended. Empty once the process has.
std::optional<std::int64_t> cpu_ns_of(std::int64_t pid);

/// The process that has this thread; 0 if there is none.
std::int64_t process_of(std::int64_t thread);

/// The fields of /proc/PID/stat from the state on. Empty if it cannot be read.
Strings stat_fields_of(std::int64_t pid);

}  // namespace stepmeter::cli
