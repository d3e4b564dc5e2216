#include "text_log/line.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "outcome.hpp"
#include "stepmeter/basics/numbers.hpp"

namespace stepmeter::cli {
namespace {

std::size_t digits_at(std::string_view text, std::size_t at) {
  std::size_t end = at;
  while (end < text.size() && is_digit(text[end])) ++end;
  return end - at;
}

/// For a number that goes on with a comma or a second point, and then a digit.
TextNumber read_grouped(std::string_view text) {
  const std::string_view token = text.substr(0, text.find_first_not_of("0123456789,."));
  std::size_t at = digits_at(token, 0);
  std::string plain(token.substr(0, at));
  if (at >= 1 && at <= 3 && token[0] != '0') {
    for (; at < token.size() && token[at] == ',' && digits_at(token, at + 1) == 3; at += 4) {
      plain += token.substr(at + 1, 3);
    }
  }
  if (at < token.size() && token[at] == '.') {
    const std::size_t length = 1 + digits_at(token, at + 1);
    plain += token.substr(at, length);
    at += length;
  }
  TextNumber number{TextNumber::Kind::number, 0, text.substr(at)};
  if (at >= token.size() || digits_at(token, at + 1) == 0) {
    std::from_chars(plain.data(), plain.data() + plain.size(), number.value);
    return number;
  }
  const std::string_view inner = token.substr(0, token.find_last_not_of(",.") + 1);
  const bool address_or_list = std::count(inner.begin(), inner.end(), '.') > 2 ||
                               std::count(inner.begin(), inner.end(), ',') > 2;
  number.kind = address_or_list ? TextNumber::Kind::none : TextNumber::Kind::ambiguous;
  return number;
}

/// For a `number` at the start of `text` that goes on with one character, and then a digit.
TextNumber read_joined(std::string_view text, TextNumber number) {
  const char joint = number.rest[0];
  if (joint == ':' || joint == '-') return {};  // A time or a date.
  if (joint == '\'' || joint == '_') number.kind = TextNumber::Kind::ambiguous;
  if (joint != ',' && joint != '.') return number;
  const bool negative = text[0] == '-';
  number = read_grouped(text.substr(negative ? 1 : 0));
  if (negative) number.value = -number.value;
  return number;
}

/// Old C libraries of Microsoft's print `1.#INF`, `1.#QNAN` and `-1.#IND`.
TextNumber read_microsoft_special(TextNumber number) {
  const std::string_view word = leading_letters(number.rest.substr(1));
  if (!is_any_word(word, {"inf", "qnan", "snan", "ind"})) return number;
  return {TextNumber::Kind::not_finite, same_word(word, "inf") ? number.value * INFINITY : NAN,
          number.rest.substr(1 + word.size())};
}

/// As in `1.2D+04`.
bool has_fortran_exponent(std::string_view rest) {
  return rest.size() > 2 && (rest[0] | 0x20) == 'd' && (rest[1] == '+' || rest[1] == '-') &&
         is_digit(rest[2]);
}

TextNumber read_fortran_exponent(TextNumber number) {
  const std::size_t digits = digits_at(number.rest, 2);
  const auto exponent =
      static_cast<double>(parse_integer(number.rest.substr(2, digits)).value_or(0));
  return {number.kind, number.value * std::pow(10, number.rest[1] == '-' ? -exponent : exponent),
          number.rest.substr(2 + digits)};
}

/// What the word around `at` says of its line.
LineKind kind_of_word(std::string_view line, std::size_t at) {
  while (at > 0 && is_letter(line[at - 1])) --at;
  const char before = at > 0 ? line[at - 1] : ' ';
  if (in_name(before) || before == '/') return LineKind::training;
  const std::string_view word = leading_letters(line.substr(at));
  const std::string_view rest = line.substr(at + word.size());
  if (word == "stage" && (starts_with(rest, ": warmup") || starts_with(rest, ": profiled"))) {
    return LineKind::staged;
  }
  if (word == "END" && starts_with(rest, " epoch")) return LineKind::evaluation;
  if (!is_any_word(word, {"eval", "evaluation", "val", "valid", "validation", "test"})) {
    return LineKind::training;
  }
  // A mark, as in `[Eval]` or `val step`, and not a metric such as `val batch_acc`.
  const std::string_view after = skip_blanks(rest);
  const std::string_view next = leading_letters(after);
  const bool counts = is_any_word(next, {"step", "iter", "batch", "epoch"}) &&
                      !starts_with(after.substr(next.size()), "_");
  return counts || (before == '[' && starts_with(after, "]")) ||
                 (before == '(' && starts_with(after, ") ["))
             ? LineKind::evaluation
             : LineKind::training;
}

}  // namespace

TextNumber read_any_number(std::string_view text) {
  text = skip_blanks(text);
  if (!text.empty() && !is_digit(text[0]) && contains("'\"[(+", text.substr(0, 1))) {
    text.remove_prefix(1);
  }
  TextNumber number;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number.value);
  if (error != std::errc()) return {};
  number.kind = TextNumber::Kind::number;
  number.rest = text.substr(static_cast<std::size_t>(end - text.data()));
  if (!is_digit(end[-1]) && !is_finite(number.value)) {
    const bool whole_word = number.rest.empty() || !in_name(number.rest[0]);
    number.kind = whole_word ? TextNumber::Kind::not_finite : TextNumber::Kind::none;
    return number;
  }
  if (number.rest.empty() || number.rest[0] == ' ') return number;
  if (number.rest[0] == '#') return read_microsoft_special(number);
  if (has_fortran_exponent(number.rest)) return read_fortran_exponent(number);
  if (number.rest.size() > 1 && is_digit(number.rest[1])) number = read_joined(text, number);
  if (is_any_word(leading_letters(number.rest), {"k", "m", "g"})) {
    number.kind = TextNumber::Kind::ambiguous;
  }
  return number;
}

std::string ambiguity(const std::string& place, std::string_view text) {
  return fmt::format(
      "{}: the number in '{}' can be read in more than one way. Log it as plain digits with a "
      "decimal point, such as 10548.5",
      place, trim(text).substr(0, 24));
}

std::string_view first_token(std::string_view text) {
  text = skip_blanks(text);
  std::size_t size = 0;
  while (size < text.size() && !is_blank(text[size])) ++size;
  return text.substr(0, size);
}

LineKind kind_of(std::string_view line) {
  LineKind kind = LineKind::training;
  // Each mark holds `va`, `nd` or `st`. Every line holds `step` or `cost:`, which are passed over.
  const auto candidates = [&](std::size_t at) {
    const Bytes first = bytes_at(line, at) | 0x20;
    const Bytes second = bytes_at(line, at + 1) | 0x20;
    const Bytes third = bytes_at(line, at + 2) | 0x20;
    return ((first == 'v') & (second == 'a')) | ((first == 'n') & (second == 'd')) |
           ((first == 's') & (second == 't') & (third != 'e') & (third != ':'));
  };
  find_flagged(0, line.size(), candidates, [&](std::size_t at) {
    kind = kind_of_word(line, at);
    return kind != LineKind::training;
  });
  return kind;
}

}  // namespace stepmeter::cli
