// Follows a copy of a thread's stack from function to caller.
#pragma once

#include "stacks/address_space.hpp"
#include "stacks/thread_state.hpp"

namespace stepmeter::cli {

/// A function that calls itself has one frame. Where the way is lost, the stack ends with
/// `unknown_callers`.
Stack unwind(const ThreadState& state, AddressSpace& space);

}  // namespace stepmeter::cli
