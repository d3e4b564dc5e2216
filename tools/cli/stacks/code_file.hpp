// The functions that have been seen in a program's or a library's file.
#pragma once

#include <map>
#include <memory>
#include <unordered_map>

#include "stacks/elf_file.hpp"
#include "stacks/stack.hpp"

namespace stepmeter::cli {

/// Owns an open file, so that its names outlive the process, and a new file of that name. It is
/// read only once a stack leads into it, and its symbols only when they are asked for.
class CodeFile {
 public:
  /// What is known of one address.
  struct Place {
    const Function* function = nullptr;
    std::uint64_t function_start = 0;
    std::optional<UnwindRule> rule;
  };

  /// It takes over the descriptor, which is negative if the file could not be opened.
  CodeFile(std::string path, int descriptor);
  CodeFile(const CodeFile&) = delete;
  CodeFile& operator=(const CodeFile&) = delete;
  ~CodeFile();

  const ElfFile& elf();
  const Place& place_at(std::uint64_t address);
  /// Those that have been seen since the last call.
  void name_functions();

 private:
  std::string path_;
  int descriptor_;
  std::optional<ElfFile> elf_;
  std::unordered_map<std::uint64_t, Place> places_;
  std::map<std::uint64_t, Function> functions_;  ///< By their start.
  std::size_t named_functions_ = 0;
};

/// Processes that run the same file share what is known of it.
class CodeFiles {
 public:
  /// `open` returns a descriptor, and is called only for an `identity` that is new.
  CodeFile& file_of(const std::string& identity, const std::string& path,
                    const std::function<int()>& open);
  void name_functions();

 private:
  std::map<std::string, std::unique_ptr<CodeFile>> files_;
};

/// Such as `layer.c:120`. Empty without debug information.
std::string line_of(const Frame& frame);

}  // namespace stepmeter::cli
