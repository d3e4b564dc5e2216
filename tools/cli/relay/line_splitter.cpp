#include "relay/line_splitter.hpp"

#include <algorithm>

#include "text_log/search.hpp"

namespace stepmeter::cli {
namespace {

constexpr std::size_t longest_line = 4096;

/// The size of `bytes` if there is none.
std::size_t first_line_end(std::string_view bytes) {
  const auto ends_line = [&](std::size_t at) {
    return (bytes_at(bytes, at) == '\n') | (bytes_at(bytes, at) == '\r');
  };
  return std::min(find_flagged(0, bytes.size(), ends_line, [](std::size_t /*at*/) { return true; }),
                  bytes.size());
}

}  // namespace

void LineSplitter::extend_line(std::string_view bytes, std::int64_t read_ns) {
  if (bytes.empty()) return;
  line_ += bytes.substr(0, longest_line - line_.size());
  read_ns_ = read_ns;
}

void LineSplitter::end_line() {
  if (!line_.empty() && line_.find(required_) != std::string::npos) on_line_(line_, read_ns_);
  line_.clear();
}

void LineSplitter::take(std::string_view bytes, std::int64_t read_ns) {
  for (;;) {
    const std::size_t end = first_line_end(bytes);
    extend_line(bytes.substr(0, end), read_ns);
    if (end == bytes.size()) return;
    end_line();
    bytes.remove_prefix(end + 1);
    // On to the line that has the text, or else to the last, which may get it yet.
    if (!required_.empty())
      bytes.remove_prefix(bytes.find_last_of("\n\r", find_in_line(bytes, required_)) + 1);
  }
}

}  // namespace stepmeter::cli
