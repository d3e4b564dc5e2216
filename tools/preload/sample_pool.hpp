// The memory through which a sampled process hands its samples to the command.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

namespace stepmeter::preload {

/// The name of the memory's file, as /proc/PID/fd shows it.
constexpr const char* pool_file_name = "stepmeter-samples";
/// The CPU time between two samples of a thread, in nanoseconds. Without it nothing is sampled.
constexpr const char* period_variable = "STEPMETER_SAMPLE_NS";

/// The registers of x86-64, by DWARF's numbers.
constexpr std::size_t frame_pointer = 6;
constexpr std::size_t stack_pointer = 7;
constexpr std::size_t program_counter = 16;
constexpr std::size_t register_count = 17;
/// A function may keep this many bytes below the stack pointer.
constexpr std::size_t red_zone = 128;
/// A backward pass of LibTorch takes about a third of it.
constexpr std::size_t most_stack_bytes = 128 << 10;

/// Why a process is not sampled, or no longer.
enum class Refusal : std::uint32_t { none, uses_signal, has_io_uring, no_timer, no_copy };

struct SampleSlot {
  /// A thread takes a `free` slot, and the command frees a `full` one.
  enum class State : std::uint32_t { free, taken, full };

  std::atomic<State> state;
  std::int32_t thread;  ///< As the process knows it, in its own pid namespace.
  std::int64_t at_ns;   ///< On the steady clock.
  std::int64_t cpu_ns;  ///< What the thread has used since its last sample.
  std::uint64_t stack_bytes;
  std::array<std::uint64_t, register_count> registers;
};

/// It begins as zeros. Threads take the first free slot, so few of its pages are ever touched.
struct SamplePool {
  static constexpr std::size_t size = 256;

  std::atomic<Refusal> refusal;          ///< Either side may set it. The timers then stop.
  std::atomic<std::int64_t> copying_ns;  ///< What the threads have spent on taking samples.
  std::array<SampleSlot, size> slots;
  std::array<std::array<char, most_stack_bytes>, size> stacks;  ///< From the red zone up.
};

}  // namespace stepmeter::preload
