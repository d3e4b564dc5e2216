// Gives each thread a timer of its own CPU time, whose signal copies its registers and stack.
#pragma once

#include <csignal>

#include "sample_pool.hpp"

namespace stepmeter::preload {

/// Programs rarely use it, and by default it is ignored, as it must be after an `exec`.
constexpr int sample_signal = SIGURG;

/// Whether the signal is ours. The first call begins the sampling, if the command has asked for it.
bool is_sampling();

/// For the calling thread, until it ends. Nothing above `stack_top` is copied.
void start_timer(const void* stack_top);

/// Ends the sampling of this process for good, and gives the signal back.
void refuse(Refusal cause);

/// The program believes that this thread blocks the signal. It never does: a blocked signal would
/// wait, and later cut short a call such as `ppoll`.
inline thread_local bool seems_blocked = false;

}  // namespace stepmeter::preload
