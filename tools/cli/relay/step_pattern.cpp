#include "relay/step_pattern.hpp"

#include <algorithm>
#include <array>

#include "outcome.hpp"

namespace stepmeter::cli {
namespace {

/// The length of the bracket expression that `text` begins with.
std::size_t bracket_length(std::string_view text) {
  std::size_t at = starts_with(text, "[^") ? 3 : 2;  // The first member may be `]`.
  if (text.substr(at - 1, 1) == "[") --at;
  for (; at < text.size() && text[at] != ']'; ++at) {
    if (text[at] == '[' && contains(":.=", text.substr(at + 1, 1)))
      at = std::min(text.find(std::string{text[at + 1], ']'}, at + 2), text.size()) + 1;
  }
  return std::min(at + 1, text.size());
}

/// The longest run of plain characters outside groups, in a pattern that compiles.
std::string longest_plain_text(std::string_view text) {
  std::string longest;
  std::string run;
  for (int depth = 0; !text.empty();) {
    const char first = text[0];
    const bool is_escaped = first == '\\';
    const std::size_t length = first == '['   ? bracket_length(text)
                               : first == '{' ? std::min(text.find('}'), text.size() - 1) + 1
                               : is_escaped   ? 2
                                              : 1;
    const std::string_view last = text.substr(length - 1, 1);
    const bool is_plain = is_escaped == contains("\\^$.|?*+()[]{}", last);
    text.remove_prefix(std::min(length, text.size()));
    if (first == '|' && depth == 0) return "";
    depth = std::max(depth + (first == '(' ? 1 : first == ')' ? -1 : 0), 0);
    const bool is_repeated = !text.empty() && contains("?*+{", text.substr(0, 1));
    run += last;
    if (!is_plain || length > 2 || depth > 0 || is_repeated) run.clear();
    if (run.size() > longest.size()) longest = run;
  }
  return longest;
}

}  // namespace

StepPattern::StepPattern(const std::string& text) {
  const auto refuse = [&](const std::string& cause) {
    throw BadInput(fmt::format("--step-line '{}': {}", text, cause));
  };
  // Whoever writes these means Perl's patterns, and would wait for a run in which nothing matches.
  for (std::size_t at = text.find('\\'); at != std::string::npos; at = text.find('\\', at + 2)) {
    if (text[at + 1] == 'd') refuse("grep -E has no \\d. Write [0-9]");
  }
  if (text.empty()) refuse("it is empty. To take each line for a step, give '.'");
  if (const int error = ::regcomp(&regex_, text.c_str(), REG_EXTENDED)) {
    std::array<char, 200> cause{};
    ::regerror(error, &regex_, cause.data(), cause.size());
    refuse(fmt::format("{}. Write it as for grep -E", cause.data()));
  }
  required_ = longest_plain_text(text);
}

std::optional<StepMatch> StepPattern::match(const std::string& line) const {
  // To find a group takes many times as long as to find that there is no match.
  const auto find = [&](std::size_t count, std::array<regmatch_t, 2>& places) {
    places[0] = {0, static_cast<regoff_t>(line.size())};
    return ::regexec(&regex_, line.c_str(), count, places.data(), REG_STARTEND) == 0;
  };
  std::array<regmatch_t, 2> places{};
  if (!find(0, places)) return std::nullopt;
  if (regex_.re_nsub == 0) return StepMatch();
  if (!find(places.size(), places) || places[1].rm_so < 0) return std::nullopt;
  const std::string_view group =
      std::string_view(line).substr(static_cast<std::size_t>(places[1].rm_so),
                                    static_cast<std::size_t>(places[1].rm_eo - places[1].rm_so));
  std::string digits(trim(group));
  digits.erase(std::remove(digits.begin(), digits.end(), ','), digits.end());
  const std::optional<std::int64_t> number = parse_integer(digits);
  if (number >= 0) return StepMatch{number};
  return StepMatch{std::nullopt, group.empty() ? "nothing" : group};
}

}  // namespace stepmeter::cli
