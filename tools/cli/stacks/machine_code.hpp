// Recognises the few instructions of x86-64 that tell where a caller is, where no register does.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace stepmeter::cli {

/// The longest instruction that makes a call.
constexpr std::size_t longest_call = 7;

/// Whether the last instruction of `code` may be a call.
bool ends_with_call(std::string_view code);

/// The same for a call through a register or memory.
bool ends_with_indirect_call(std::string_view code);

/// The bytes by which a function lowers the stack pointer for its locals, once it has set its frame
/// pointer and saved its registers. Empty if that is not a fixed number. `code` is the part of it
/// that has been reached.
std::optional<std::uint64_t> bytes_of_locals(std::string_view code);

}  // namespace stepmeter::cli
