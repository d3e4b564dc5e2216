// Tells whether a program can be stopped and continued without its noticing.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

namespace stepmeter::cli {

/// A stop cuts short a call on a pipe, a socket or a poller. Returns the first such thing that one
/// of the processes holds, as `a socket`; empty if there is none. What they have inherited from
/// `keeper` does not count, nor do the pipes in `own_folder`.
std::string what_a_stop_would_cut(const std::vector<pid_t>& processes, pid_t keeper,
                                  const std::string& own_folder = "");

}  // namespace stepmeter::cli
