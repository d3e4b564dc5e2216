// The one rule for how long a silence may last before it is a hang.
#pragma once

#include <algorithm>

namespace stepmeter::cli {

/// `longest_seconds` is the longest that such a silence has been seen to last, and end well.
inline double hang_limit(double least_seconds, double longest_seconds) {
  return std::max(least_seconds, 5 * longest_seconds);
}

}  // namespace stepmeter::cli
