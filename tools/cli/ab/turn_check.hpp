// Holds the pairs in turns against whole runs. Work that goes on while a side is stopped, such as a
// read from disk or a device's queue, looks free in turns.
#pragma once

#include "compare/comparison.hpp"

namespace stepmeter::cli {

/// Both kinds of pair must show the same change: in the metric, and in the shares of a step that go
/// to reading and to sleep, which a noisy machine moves far less. Both comparisons have a decision.
bool contradicts_turns(const Comparison& whole, const Comparison& in_turns, const Gate& gate);

}  // namespace stepmeter::cli
