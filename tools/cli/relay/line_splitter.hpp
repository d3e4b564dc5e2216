// Cuts what is read from a stream into the lines that may end a step.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace stepmeter::cli {

/// Owns the line that has not ended yet. Of a long line only the start is kept.
class LineSplitter {
 public:
  /// `read_ns` is when the line's last character was read: a progress bar ends its line only when
  /// it draws the next.
  using OnLine = std::function<void(const std::string& line, std::int64_t read_ns)>;

  /// Lines without the `required` text may be passed over.
  LineSplitter(std::string required, OnLine on_line)
      : required_(std::move(required)), on_line_(std::move(on_line)) {}

  /// `line_padding` bytes after them must be readable.
  void take(std::string_view bytes, std::int64_t read_ns);
  /// At the end of the stream.
  void end_line();

 private:
  void extend_line(std::string_view bytes, std::int64_t read_ns);

  std::string required_;
  OnLine on_line_;
  std::string line_;
  std::int64_t read_ns_ = 0;
};

}  // namespace stepmeter::cli
