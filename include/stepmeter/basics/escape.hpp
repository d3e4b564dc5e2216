// Makes users' text safe for a JSON record and for a terminal.
#pragma once

#include <string>
#include <string_view>

#include <nlohmann/json.hpp>

#include "stepmeter/api/version.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

/// Printable ASCII that JSON takes as it is.
inline bool is_plain(std::string_view text) noexcept {
  bool plain = true;
  for (const char each : text)
    plain = plain && each >= ' ' && each <= '~' && each != '"' && each != '\\';
  return plain;
}

/// With its quotes. Invalid UTF-8 becomes U+FFFD.
STEPMETER_RARE inline std::string json_string(std::string_view text) {
  return nlohmann::json(std::string(text))
      .dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

/// Whether it begins with a character of three bytes that ends a line or turns the text around.
inline bool moves_text(std::string_view text) noexcept {
  if (text.size() < 3 || text[0] != '\xe2') return false;
  const auto last = static_cast<unsigned char>(text[2]);
  return (text[1] == '\x80' && last >= 0xa8 && last <= 0xae) ||
         (text[1] == '\x81' && last >= 0xa6 && last <= 0xa9);
}

/// Whether it begins like `##[error]`, `##vso[task.complete]` or `##teamcity[buildProblem]`.
inline bool is_ci_command(std::string_view text) noexcept {
  if (text.substr(0, 2) != "##") return false;
  const std::size_t end = text.find_first_not_of("abcdefghijklmnopqrstuvwxyz", 2);
  return end != std::string_view::npos && text[end] == '[';
}

/// Puts `?` for each character that ends a line or turns the text around, and breaks what a CI
/// server would obey: `::error::` at the start of a word, and `##[error]` anywhere.
STEPMETER_RARE inline void disarm(std::string& text) {
  for (std::size_t at = 0; at + 1 < text.size(); ++at) {
    const std::string_view rest = std::string_view(text).substr(at);
    if (moves_text(rest)) {
      text.replace(at, 3, "?");
    } else if (is_ci_command(rest) ||
               (rest.substr(0, 2) == "::" && (at == 0 || text[at - 1] == ' '))) {
      text[at + 1] = '?';
    }
  }
}

/// Valid UTF-8 on one line that does nothing to its viewer, with `?` for each control character.
STEPMETER_RARE inline std::string one_line(std::string_view text) {
  std::string safe;
  for (const char each : text) {
    const auto byte = static_cast<unsigned char>(each);
    const bool high_control = byte >= 0x80 && byte < 0xa0 && !safe.empty() && safe.back() == '\xc2';
    if (high_control) safe.pop_back();
    safe += high_control || byte < ' ' || byte == 0x7f ? '?' : each;
  }
  if (!is_plain(safe)) {
    // With no control character left, JSON escapes only the quote and the backslash.
    const std::string quoted = json_string(safe);
    safe.clear();
    for (std::size_t at = 1; at + 1 < quoted.size(); ++at)
      safe += quoted[quoted[at] == '\\' ? ++at : at];
  }
  disarm(safe);
  return safe;
}

/// TIPC's scripts stop at an invalid byte, and take whatever follows `ips:` for a rate.
STEPMETER_RARE inline std::string printable(std::string_view text) {
  std::string safe = one_line(text);
  for (auto at = safe.find("ips:"); at != std::string::npos; at = safe.find("ips:", at)) {
    safe.insert(at + 3, 1, '_');
  }
  return safe;
}

}  // namespace detail
STEPMETER_NAMESPACE_END
