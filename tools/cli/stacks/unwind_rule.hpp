// How to get from a function's registers to its caller's.
#pragma once

#include <array>
#include <cstdint>

#include "sample_pool.hpp"

namespace stepmeter::cli {

/// The value `base + offset`, or with `is_stored`, the word at that address.
struct ValueRule {
  /// DWARF's canonical frame address: the stack pointer before the call.
  static constexpr std::uint8_t frame_address = preload::register_count;
  static constexpr std::uint8_t unknown = frame_address + 1;

  std::uint8_t base = unknown;  ///< A register, or one of those.
  bool is_stored = false;
  std::int32_t offset = 0;
};

/// The registers that a call leaves as they were: rbx, rbp and r12 to r15.
constexpr std::array<std::uint8_t, 6> kept_registers{3, 6, 12, 13, 14, 15};

struct UnwindRule {
  ValueRule frame_address;
  ValueRule return_address;  ///< Unknown in a thread's outermost function.
  std::array<ValueRule, kept_registers.size()> kept;
};

}  // namespace stepmeter::cli
