// Stacks for tests, written as `main;forward;lib:sgemm`.
#pragma once

#include <map>

#include "stacks/stack.hpp"

namespace test {

/// `lib:` begins a function of a packaged library, and `rt:` one of a runtime.
inline const stepmeter::cli::Stack& stack_of(const std::string& path) {
  using namespace stepmeter::cli;
  static std::map<std::string, Function> functions;
  static std::map<std::string, Stack> stacks;
  Stack& stack = stacks[path];
  if (!stack.empty()) return stack;
  for (const std::string_view word : split(path, ';')) {
    const CodeOwner owner = starts_with(word, "lib:")  ? CodeOwner::library
                            : starts_with(word, "rt:") ? CodeOwner::runtime
                                                       : CodeOwner::user;
    Function& function =
        functions[std::string(word)] = {std::string(word.substr(word.find(':') + 1)), owner,
                                        starts_with(word, "rt:GOMP") ? "libgomp.so.1" : "file.so"};
    stack.insert(stack.begin(), {&function});
  }
  return stack;
}

}  // namespace test
