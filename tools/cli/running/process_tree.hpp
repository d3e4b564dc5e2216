// Finds all processes that descend from this one, whatever group or session they have moved to.
#pragma once

#include <sys/types.h>

#include <vector>

namespace stepmeter::cli {

/// Makes this process the parent of each descendant whose own parent ends, so that none leaves the
/// tree. Returns false if the system cannot do that, or cannot list the tree.
bool adopt_orphans();

/// Parents come before their children. Only for use after `adopt_orphans` has succeeded.
std::vector<pid_t> own_descendants();

}  // namespace stepmeter::cli
