// The latest scopes of live meters, in Chrome's trace format, which Perfetto opens.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "watch/hangs.hpp"

namespace stepmeter::cli {

/// Empty if no meter has scopes. One that is still open ends at the look, or at its meter's death.
std::string scope_trace(const WatchSnapshot& snapshot,
                        const std::function<std::vector<Scope>(const LiveMeter&)>& scopes_of);

}  // namespace stepmeter::cli
