// Writes a command's result, and never over a log, a program or an input.
#pragma once

#include <string>

#include "log/whole_file.hpp"
#include "text_log/options.hpp"
#include "vocabulary.hpp"

namespace stepmeter::cli {

/// On some file systems every file may be run, so its start must show it too.
bool is_executable(const std::string& path);

/// Throws if `path` is a program, or one of the `inputs` by any of its names.
void check_not_given(const std::string& path, const Strings& inputs);

/// Where a result goes. It is checked when it is made, before the command has done any work.
class Output {
 public:
  /// `-` is stdout. Throws as `check_not_given` does, and for a log or a saved summary.
  Output(std::string path, const Strings& inputs, const TextOptions& options = {});

  /// As `replace_file` does.
  void write(const std::string& text) const;
  void write_pieces(const Pieces& produce) const;
  /// The same for a file that is written again and again, and so cannot be a stream.
  void replace(const std::string& text) const;

 private:
  std::string path_;
};

/// Removes the file if it is a JUnit result of ours and none of the `inputs`, and never any other.
void remove_junit_result(const std::string& path, const Strings& inputs);

/// To stdout.
void print(const std::string& text);

}  // namespace stepmeter::cli
