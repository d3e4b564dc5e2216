// Takes one look at a thread that spins in a hung job.
#pragma once

#include "stacks/thread_state.hpp"

namespace stepmeter::cli {

/// Stops the thread for some microseconds. Empty if it has ended, or does not stop soon; `refusal`
/// then gets the errno value if the system refused.
std::optional<ThreadState> state_by_stopping(std::int64_t thread, ThreadReader& reader,
                                             int& refusal);

}  // namespace stepmeter::cli
