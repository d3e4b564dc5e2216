// Reads a program's or a library's file, with libdw.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "stacks/code_hash.hpp"
#include "stacks/unwind_rule.hpp"

struct Dwfl;
struct Dwfl_Module;

namespace stepmeter::cli {

/// Why no stacks can be had on this system, with the remedy; empty if they can.
std::string why_no_stacks();

/// Owns libdw's session for one file. Addresses are the file's own, wherever a process has it. A
/// file that cannot be read has nothing in it.
class ElfFile {
 public:
  struct Segment {
    AddressRange range;
    std::uint64_t offset = 0;  ///< In the file.
    std::string_view bytes;
    bool is_code = false;
  };
  using OnSymbol = std::function<void(const char* name, AddressRange range)>;

  /// Only if `why_no_stacks` is empty. It takes over the descriptor.
  ElfFile(const std::string& path, int descriptor);
  ElfFile(const ElfFile&) = delete;
  ElfFile& operator=(const ElfFile&) = delete;
  ~ElfFile();

  [[nodiscard]] const std::vector<Segment>& segments() const { return segments_; }
  /// From there to the end of its segment.
  [[nodiscard]] std::string_view bytes_at(std::uint64_t address) const;

  /// Empty for code that the unwinding tables do not describe.
  [[nodiscard]] std::optional<UnwindRule> rule_at(std::uint64_t address) const;
  /// Of the last function in those tables that does not begin after `address`.
  [[nodiscard]] std::optional<std::uint64_t> function_start(std::uint64_t address) const;

  /// The next two also read a separate file of debug information, which can take a second.
  void each_function(const OnSymbol& on_symbol) const;
  /// Such as `layer.c:120`. Empty without debug information.
  [[nodiscard]] std::string line_at(std::uint64_t address) const;

 private:
  Dwfl* session_ = nullptr;
  Dwfl_Module* module_ = nullptr;
  std::vector<Segment> segments_;
  std::uint64_t function_index_ = 0;  ///< The address of `.eh_frame_hdr`.
};

}  // namespace stepmeter::cli
