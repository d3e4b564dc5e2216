// Reads which steps to profile, in our syntax or Paddle's, and on which ranks.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "stepmeter/basics/sorting.hpp"
#include "stepmeter/basics/text.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

/// The steps `begin` to `end - 1`.
struct Window {
  std::int64_t begin = 0;
  std::int64_t end = 0;
};

inline bool begins_earlier(const Window& left, const Window& right) noexcept {
  return left.begin < right.begin;
}

struct WindowPlan {
  std::vector<Window> windows;  ///< Ascending, and no two touch.
  bool exit = false;            ///< Stop after the last one.
};

struct ParsedWindows {
  WindowPlan plan;
  bool defaulted = false;  ///< Paddle's range was empty or negative, and its default stands in.
};

STEPMETER_COLD inline std::optional<Window> parse_pair(std::string_view text, char separator,
                                                       std::int64_t least) {
  const auto ends = split(text, separator);
  if (ends.size() != 2) return std::nullopt;
  const auto begin = parse_integer(ends[0], least);
  const auto end = parse_integer(ends[1], least);
  if (!begin || !end) return std::nullopt;
  return Window{*begin, *end};
}

/// `batch_range=[10,20];exit_on_finished=false`, which counts this process's batches from 0.
STEPMETER_COLD inline std::optional<ParsedWindows> parse_paddle_windows(std::string text,
                                                                        std::int64_t first_step) {
  for (std::size_t at = 0; (at = text.find_first_of(" []", at)) != std::string::npos;)
    text.erase(at, 1);
  ParsedWindows parsed;
  parsed.plan.exit = true;
  Window window{10, 20};
  for (const std::string_view setting : split(text, ';')) {
    if (setting.empty()) continue;
    const std::size_t equals = setting.find('=');
    if (equals == std::string_view::npos) return std::nullopt;
    const std::string_view key = setting.substr(0, equals);
    const std::string_view value = setting.substr(equals + 1);
    if (key == "exit_on_finished")
      parsed.plan.exit = is_one_of(lower(value), {"yes", "true", "t", "1"});
    if (key != "batch_range") continue;
    const auto range = value.empty() ? Window{} : parse_pair(value, ',', -largest_setting);
    if (!range) return std::nullopt;
    parsed.defaulted = range->begin < 0 || range->end <= range->begin;
    if (!parsed.defaulted) window = *range;
  }
  parsed.plan.windows = {{first_step + window.begin, first_step + window.end}};
  return parsed;
}

/// `100:110,500:505;exit`, or Paddle's form. Empty if the text is neither.
STEPMETER_COLD inline std::optional<ParsedWindows> parse_windows(std::string_view text,
                                                                 std::int64_t first_step) {
  if (trim(text).empty()) return ParsedWindows{};
  if (contains(text, "=")) return parse_paddle_windows(std::string(text), first_step);
  const auto parts = split(text, ';');
  if (parts.size() > 2 || (parts.size() == 2 && parts[1] != "exit")) return std::nullopt;

  std::vector<Window> asked;
  for (const std::string_view item : split(parts[0], ',')) {
    const auto window = parse_pair(item, ':', 0);
    if (!window || window->end <= window->begin) return std::nullopt;
    asked.push_back(*window);
  }
  sort_by<Window, begins_earlier>(asked);

  ParsedWindows parsed;
  parsed.plan.exit = parts.size() == 2;
  std::vector<Window>& merged = parsed.plan.windows;
  for (const Window& window : asked) {
    if (merged.empty() || merged.back().end < window.begin) merged.push_back(window);
    merged.back().end = (std::max)(merged.back().end, window.end);
  }
  return parsed;
}

/// Whether `all`, or a list such as `0,4-7`, holds `rank`. Empty if the text is neither.
STEPMETER_COLD inline std::optional<bool> lists_rank(std::string_view text, std::int64_t rank) {
  if (trim(text).empty() || lower(trim(text)) == "all") return true;
  bool listed = false;
  for (const std::string_view item : split(text, ',')) {
    const auto single = parse_integer(item);
    const auto span = single ? Window{*single, *single} : parse_pair(item, '-', 0);
    if (!span || span->end < span->begin) return std::nullopt;
    listed = listed || (span->begin <= rank && rank <= span->end);
  }
  return listed;
}

}  // namespace detail
STEPMETER_NAMESPACE_END
