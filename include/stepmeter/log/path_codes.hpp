// The codes that a log's path may hold.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "stepmeter/api/records.hpp"
#include "stepmeter/basics/fmt.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

/// `%r` is the rank, `%p` the pid, `%h` the host and `%%` a percent sign.
STEPMETER_COLD inline std::string expand_path(std::string_view pattern, const Run& run,
                                              std::optional<std::int64_t> other_rank = {}) {
  std::string path;
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    const char code = pattern[at] == '%' && at + 1 < pattern.size() ? pattern[at + 1] : '\0';
    switch (code) {
      case 'r': path += fmt::format("{}", other_rank.value_or(run.rank)); break;
      case 'p': path += fmt::format("{}", run.context.pid); break;
      case 'h': path += run.context.host; break;
      case '%': path += '%'; break;
      default: path += pattern[at]; continue;
    }
    ++at;
  }
  return path;
}

/// Whether `expand_path` finds `%` and this letter. In `%%r` it does not.
STEPMETER_COLD inline bool has_code(std::string_view pattern, char letter) {
  for (std::size_t at = 0; at + 1 < pattern.size(); ++at) {
    if (pattern[at] == '%' && pattern[++at] == letter) return true;
  }
  return false;
}

}  // namespace detail
STEPMETER_NAMESPACE_END
