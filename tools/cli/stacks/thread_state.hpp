// What can be read of another process's thread without stopping it.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "sample_pool.hpp"

namespace stepmeter::cli {

using Registers = std::array<std::optional<std::uint64_t>, preload::register_count>;

struct ThreadState {
  Registers registers;
  std::string_view stack;  ///< From the red zone up. Whoever copied it owns it.
};

/// Totals so far. They are exact while the thread sleeps, and else up to a tick old.
struct ThreadTimes {
  std::int64_t at_ns = 0;  ///< On the steady clock.
  std::int64_t run_ns = 0;
  std::int64_t wait_ns = 0;  ///< For a CPU.
};

/// Owns a thread's files in /proc, and the last copy of its stack.
class ThreadReader {
 public:
  ThreadReader(std::int64_t pid, std::int64_t thread);
  ThreadReader(const ThreadReader&) = delete;
  ThreadReader& operator=(const ThreadReader&) = delete;
  ~ThreadReader();

  /// Empty once the thread has ended.
  [[nodiscard]] std::optional<ThreadTimes> times() const;
  /// It has only the stack pointer and the program counter. Empty if the thread is running.
  std::optional<ThreadState> state_if_asleep();
  /// With a copy of the stack that those registers point to.
  ThreadState state_with(const Registers& registers);
  /// The errno value if the system has refused to show the thread, or 0.
  [[nodiscard]] int refusal() const { return refusal_; }

 private:
  std::string current_call();
  void note_failure();

  std::int64_t thread_;
  int times_file_;
  int call_file_;
  int refusal_ = 0;
  std::string stack_;
};

/// For `ThreadReader::refusal`, with the remedy.
std::string ptrace_refusal_text(int error);

}  // namespace stepmeter::cli
