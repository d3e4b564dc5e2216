// Keeps each stack that has been sampled once.
#pragma once

#include <map>

#include "stacks/code_file.hpp"

namespace stepmeter::cli {

/// Owns the stacks, and the files that they point into. Two stacks are one if they reach the same
/// function by the same calls, so the table grows with the program and not with the run.
class StackTable {
 public:
  CodeFiles files;

  /// Null if the table is full. Its innermost address is one that many of its samples had.
  const Stack* entry_for(Stack stack);

 private:
  struct Entry {
    Stack stack;
    std::int64_t votes = 0;
  };

  std::map<std::uint64_t, Entry> entries_;  ///< By a hash.
};

}  // namespace stepmeter::cli
