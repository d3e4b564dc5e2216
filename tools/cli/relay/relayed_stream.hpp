// Passes one of a program's streams on, as `tee` does.
#pragma once

#include <string_view>
#include <vector>

namespace stepmeter::cli {

/// Owns a pipe, and a copy of the descriptor that the program would have written to.
class RelayedStream {
 public:
  /// Until `restore`, these descriptors lead into the pipe, for a program to inherit. They all lead
  /// to the same file now. Throws if there is no pipe to be had.
  explicit RelayedStream(std::vector<int> descriptors);
  RelayedStream(const RelayedStream&) = delete;
  RelayedStream& operator=(const RelayedStream&) = delete;
  ~RelayedStream();

  void restore();

  /// Negative once no writer is left, or no reader of the output.
  [[nodiscard]] int pipe() const { return pipe_; }
  /// What the pipe holds now. It stays until the next call, and `line_padding` bytes follow it.
  std::string_view read();
  /// It waits for a slow reader, as the program would have.
  void pass_on(std::string_view bytes);

 private:
  void close_pipe();

  std::vector<int> descriptors_;
  int output_;
  int pipe_ = -1;
  std::vector<char> buffer_;
  bool has_failed_ = false;
};

/// Of stdout and stderr, those that are open. If they lead to one file they are one group, which
/// keeps their order.
std::vector<std::vector<int>> output_groups();

}  // namespace stepmeter::cli
