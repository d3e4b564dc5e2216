// Which file a process has at each address.
#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "stacks/code_file.hpp"

namespace stepmeter::cli {

/// Owns the list of a process's code, which stays when the process has ended.
class AddressSpace {
 public:
  struct Code {
    CodeFile* file = nullptr;   ///< Null for code that was made at run time.
    std::uint64_t address = 0;  ///< In the file.
  };

  AddressSpace(std::int64_t pid, CodeFiles& files) : pid_(pid), files_(files) {}

  /// Empty if no code is known there.
  std::optional<Code> code_at(std::uint64_t address);
  /// Before a stack that begins at `address` is followed: lists the code again if that is not in
  /// the list, or if the list is a second old.
  void catch_up(std::uint64_t address);

 private:
  struct Mapping {
    std::uint64_t begin = 0;
    std::uint64_t offset = 0;  ///< In the file.
    CodeFile* file = nullptr;
  };

  std::int64_t pid_;
  CodeFiles& files_;
  std::map<std::uint64_t, Mapping> mappings_;  ///< By their end.
  std::int64_t listed_ns_ = 0;
};

}  // namespace stepmeter::cli
