#include "text_log/rate.hpp"

#include <utility>

#include "text_log/words.hpp"
#include "vocabulary.hpp"

namespace stepmeter::cli {
namespace {

bool is_figure(const TextNumber& number) {
  return number.kind == TextNumber::Kind::number || number.kind == TextNumber::Kind::ambiguous;
}

/// Where the number begins that `text` ends with. Empty if there is none, or if the digits end a
/// name, a date or a time.
std::optional<std::size_t> trailing_number(std::string_view text) {
  if (text.empty() || !is_digit(text.back())) return std::nullopt;
  std::size_t at = text.size();
  const auto digit_before = [&](std::size_t place) {
    return place > 0 && is_digit(text[place - 1]);
  };
  while (at > 0) {
    const std::string_view before = text.substr(0, at);
    const bool inner = begins_with_any(text.substr(at - 1), ".,'_eE") && digit_before(at - 1);
    const bool exponent = ends_in(before, "e+") || ends_in(before, "e-") || ends_in(before, "E+") ||
                          ends_in(before, "E-");
    if (!digit_before(at) && !inner && !(exponent && digit_before(at - 2))) break;
    --at;
  }
  if (at == 0) return at;
  const char before = text[at - 1];
  if (in_name(before) || before == '/' || (before == ':' && digit_before(at - 1)))
    return std::nullopt;
  const bool bare_fraction = before == '.' && (at == 1 || text[at - 2] != '.');
  return bare_fraction ? at - 1 : at;
}

bool introduces_a_rate(std::string_view label) {
  return is_any_word(label, {"speed", "throughput", "rate", "perf", "at", "avg", "average"});
}

/// A word that multiplies the number before it, as in `1.2 k samples/s`.
bool begins_with_factor(std::string_view rest) {
  const std::string_view word = first_token(rest);
  return is_any_word(word, {"k", "m", "g", "thousand", "million", "billion"}) &&
         !begins_with_number(after_separator(skip_blanks(rest).substr(word.size())));
}

/// As `1s 500ms` does: a time, and then a number of smaller units.
bool begins_with_two_times(std::string_view text) {
  double per_second = 0;
  for (int part = 0; part < 2; ++part) {
    text = skip_blanks(text);
    const std::size_t digits =
        std::min(text.find_first_not_of(part == 0 ? "0123456789" : "0123456789."), text.size());
    text = skip_blanks(text.substr(digits));
    const std::string_view word = leading_letters(text);
    const double smaller = word == "m" ? 1.0 / 60 : units_per_second(word).value_or(0);
    if (digits == 0 || smaller <= std::exchange(per_second, smaller)) return false;
    text.remove_prefix(word.size());
  }
  return true;
}

/// Whether the number at that place is only a part of the value.
bool is_part_of_value(std::string_view line, std::size_t place) {
  std::string_view before = drop_end_blanks(line.substr(0, place));
  before = drop_end_blanks(before.substr(0, before.size() - trailing_letters(before).size()));
  const std::optional<std::size_t> earlier = trailing_number(before);
  return begins_with_factor(read_number(line.substr(place)).rest) ||
         begins_with_two_times(line.substr(place)) ||
         (earlier && begins_with_two_times(line.substr(*earlier)));
}

}  // namespace

RateFinder::RateFinder(const TextOptions& options)
    : number_first_(!options.unit.empty()),
      word_(number_first_ ? options.unit : options.keyword),
      bare_per_second_(units_per_second(options.time_unit)) {
  if (number_first_) measure_ = unit_after(word_).measure;
  if (!measure_.has_unit) measure_ = measure_of_name(word_);
  const std::vector<std::string_view> parts = split(word_, '/');
  if (!number_first_ || parts.size() != 2 || !measure_.has_unit) return;
  flipped_word_ = fmt::format("{}/{}", parts[1], parts[0]);
  flipped_measure_ = unit_after(flipped_word_).measure;
  flipped_measure_.work = measure_.work;
  if (!flipped_measure_.has_unit) flipped_word_.clear();
}

bool RateFinder::may_find(std::string_view line) const {
  return find_in_line(line, word_) != std::string_view::npos ||
         (!flipped_word_.empty() && find_in_line(line, flipped_word_) != std::string_view::npos);
}

std::optional<RateField> RateFinder::find(std::string_view line) const {
  std::optional<RateField> field =
      number_first_ ? before_unit(line, word_, measure_) : after_keyword(line);
  if (!field && !flipped_word_.empty()) field = before_unit(line, flipped_word_, flipped_measure_);
  if (field && is_part_of_value(line, field->number)) {
    field->problem = fmt::format(
        "the number in '{}' is only a part of the value. Log the value as one plain number",
        line.substr(field->number, 24));
  }
  return field;
}

std::optional<RateField> RateFinder::after_keyword(std::string_view line) const {
  const std::optional<std::string_view> rest = after_word(line, word_);
  if (!rest) return std::nullopt;
  RateField field;
  field.begin = place_of(*rest, line) - word_.size();
  field.measure = measure_;
  std::string_view value = *rest;
  bool separated = begins_with_any(std::string_view(word_).substr(word_.size() - 1), ":= ");
  if (const std::string_view open = skip_blanks(value); begins_with_any(open, "([")) {
    // The unit is between the keyword and the number, as in `time (ms): 200`.
    const std::size_t close = open.find_first_of(")]");
    const Measure inner = unit_after(open.substr(0, close)).measure;
    if (inner.has_unit && close != std::string_view::npos && !begins_with_number(open.substr(1))) {
      field.measure = inner;
      value = open.substr(close + 1);
    }
  }
  if (!separated) {
    value = after_separator(value);
    separated = value.size() != rest->size();
  }
  const TextNumber number = read_number(value);
  if (!is_figure(number)) return std::nullopt;
  field.number = place_of(skip_blanks(value), line);
  field.end = place_of(number.rest, line);
  const UnitAfter unit = unit_after(number.rest);
  if (!separated && may_be_a_unit(line.substr(0, field.begin), value, unit)) {
    field.problem = fmt::format(
        "'{0}' has a number on each side. Pass --unit '{0}' for the one before it, or --keyword "
        "'{0} ', with the space, for the one after it",
        word_);
  } else {
    settle_measure(field, unit, separated);
  }
  return field;
}

/// In `loss 2.1 tok/s 5000` each number has a name before it. In `5000 tok/s 10 sec` it comes
/// after.
bool RateFinder::may_be_a_unit(std::string_view before, std::string_view value,
                               const UnitAfter& unit) const {
  const std::optional<std::size_t> number = trailing_number(drop_end_blanks(before));
  if (!number) return false;
  before = drop_end_blanks(before.substr(0, *number));
  const std::string_view label = first_token(before.substr(before.find_last_of(" \t") + 1));
  const bool named = std::any_of(label.begin(), label.end(), is_letter) && label.back() != ']' &&
                     label.back() != ',';
  // A line may open with its step or time, but hardly so if the keyword is a unit.
  if (!named && (!before.empty() || measure_.has_unit)) return true;
  if (measure_.has_unit && introduces_a_rate(last_label(before))) return true;
  if (measure_.kind != Measure::Kind::rate && !measure_.has_unit) return false;
  if (begins_with_any(skip_blanks(value), "([")) return true;
  const std::string_view after = skip_blanks(read_number(value).rest);
  if (unit.measure.has_unit && unit.measure.kind == measure_.kind && !measure_.has_unit)
    return false;
  const std::string_view later = skip_blanks(unit.rest);
  const bool word_ends_field =
      !leading_letters(after).empty() && (later.empty() || begins_with_any(later, ",;|"));
  const bool timed = unit.measure.is_time() && !unit.divides;
  return word_ends_field || timed || begins_with_any(after, "%");
}

/// Weighs what the name says against the unit after the number.
void RateFinder::settle_measure(RateField& field, const UnitAfter& unit, bool separated) const {
  Measure& measure = field.measure;
  const Measure& after = unit.measure;
  const bool disagree = measure.kind != Measure::Kind::unknown && measure.kind != after.kind;
  const bool names_next_field =
      begins_with_number(unit.rest) &&
      (disagree || measure.has_unit || (!separated && unit.divides && !measure.is_time()));
  if (after.has_unit && !names_next_field) {
    if (disagree && (measure.has_unit || !unit.divides)) {
      field.problem = fmt::format(
          "of '{}' and the unit after its number, one is for a rate and one for a time. If the "
          "line is whole, pass --unit with the word after the right number",
          word_);
    }
    measure = after;
  }
  if (measure.has_unit) return;
  if (bare_per_second_) {
    measure = step_time_in(*bare_per_second_);
  } else if (measure.is_time() && contains(word_, "_cost")) {
    measure.has_unit = true;  // The field's `batch_cost` is in seconds.
  } else if (measure.is_time()) {
    field.problem = fmt::format(
        "the number for '{}' is a time with no unit. Pass --time-unit with s, ms, us or ns", word_);
  }
}

std::optional<RateField> RateFinder::before_unit(std::string_view line, std::string_view unit,
                                                 const Measure& measure) const {
  for (std::size_t at = 0; (at = find_in_line(line, unit, at)) != std::string_view::npos; ++at) {
    const std::string_view rest = line.substr(at + unit.size());
    if (!rest.empty() && (in_name(rest[0]) || begins_with_any(rest, ":="))) continue;
    std::string_view before = drop_end_blanks(line.substr(0, at));
    const std::size_t end = before.size();
    // `read_number` is to see the `k` of `1.2k`, and find it ambiguous.
    if (is_any_word(trailing_letters(before), {"k", "m", "g"}))
      before = drop_end_blanks(before.substr(0, before.size() - 1));
    const std::optional<std::size_t> number = trailing_number(before);
    if (!number) continue;
    RateField field{*number, *number, end, measure, ""};
    const std::string_view label = last_label(line.substr(0, *number));
    const bool taken = names_a_step(label) || is_any_word(label, {"loss", "lr", "epoch"});
    if (end != before.size() && end == at) {
      field.problem =
          fmt::format("'{}' has a prefix here. Pass --unit '{}{}'", unit, line[at - 1], unit);
    } else if (taken && begins_with_number(rest)) {
      field.problem = fmt::format(
          "the number before '{0}' is that of '{1}'. Pass --keyword '{0}' for the one after it",
          unit, label);
    } else {
      settle_measure(field, {}, true);
    }
    return field;
  }
  return std::nullopt;
}

bool RateFinder::ends_a_group(std::string_view line, std::size_t number) {
  if (line.find_first_not_of("0123456789", number) != number + 3) return false;
  for (const std::string_view space : {" ", "\xc2\xa0", "\xe2\x80\xaf"}) {
    if (!ends_in(line.substr(0, number), space)) continue;
    const std::string_view before = line.substr(0, number - space.size());
    const std::optional<std::size_t> group = trailing_number(before);
    if (!group || before.size() - *group > 3 || contains(before.substr(*group), ".")) return false;
    const std::string_view label = last_label(before.substr(0, *group));
    return space != " " || introduces_a_rate(label) || (label.empty() && *group > 0);
  }
  return false;
}

}  // namespace stepmeter::cli
