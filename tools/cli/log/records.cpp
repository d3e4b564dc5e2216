#include "log/records.hpp"

#include <algorithm>
#include <charconv>
#include <cstring>
#include <set>
#include <utility>

#include "log/json_reader.hpp"
#include "text_log/line.hpp"

namespace stepmeter::cli {
namespace {

constexpr std::string_view version_key = detail::record_start.substr(1);

/// Finds a negative integer anywhere in a record.
struct NegativeSearch {
  bool found = false;

  void operator()(std::string_view /*key*/, const std::int64_t& value) {
    found = found || value < 0;
  }

  template <class Value>
  void operator()(std::string_view key, const std::optional<Value>& value) {
    if (value) (*this)(key, *value);
  }
  template <class Value>
  void operator()(std::string_view key, const std::vector<Value>& items) {
    for (const Value& item : items) (*this)(key, item);
  }
  template <class Value, class Order>
  void operator()(std::string_view key, const std::map<std::string, Value, Order>& items) {
    for (const auto& item : items) (*this)(key, item.second);
  }
  template <class Value>
  void operator()(std::string_view /*key*/, const Value& value) {
    if constexpr (std::is_class_v<Value> && !std::is_same_v<Value, std::string>) {
      detail::for_each_field(value, *this);
    }
  }
};

template <class Record>
bool has_negative(const Record& record) {
  NegativeSearch search;
  detail::for_each_field(record, search);
  return search.found;
}

/// An epoch may be any number.
bool has_negative(const Interval& interval) {
  return interval.step < 0 || interval.elapsed_ns < 0 || interval.paused_ns < 0 ||
         interval.outside_ns < 0 || interval.slowest_ns.value_or(0) < 0 ||
         interval.memory_bytes.value_or(0) < 0 ||
         (interval.memory_growth && has_negative(*interval.memory_growth)) ||
         has_negative(static_cast<const Figures&>(interval)) ||
         std::any_of(interval.slow_steps.begin(), interval.slow_steps.end(),
                     has_negative<SlowStep>);
}

bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (!starts_with(text, prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

bool take_plain_string(std::string_view& text, std::string& value) {
  const std::string_view plain = text.substr(0, text.find('"'));
  value = plain;
  text.remove_prefix(plain.size());
  return detail::is_plain(plain);
}

/// Reads the envelope where it stands just as the writer puts it, which spares a second parse.
bool read_usual_envelope(std::string_view text, detail::Envelope& envelope) {
  if (!take_prefix(text, R"(,"type":")") || !take_plain_string(text, envelope.type) ||
      !take_prefix(text, R"(","run":")") || !take_plain_string(text, envelope.run) ||
      !take_prefix(text, R"(","rank":)")) {
    return false;
  }
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), envelope.rank);
  return error == std::errc() && end != text.data() + text.size() && *end == ',' &&
         envelope.rank >= 0;
}

/// After `":` it is not a record but a map with a member of that name.
std::size_t find_record(std::string_view line, std::size_t from) {
  for (;; ++from) {
    from = find_in_line(line, detail::record_start, from);
    if (from == std::string_view::npos || from < 2 || line.substr(from - 2, 2) != "\":")
      return from;
  }
}

}  // namespace

bool is_sound(const Summary& summary) { return !has_negative(summary); }
bool is_sound(const Interval& interval) { return !has_negative(interval); }
bool is_sound(const Run& run) { return !has_negative(run); }

bool RecordScanner::may_hold_records(std::string_view block) {
  return find_in_line(block, "\"stepmeter", block.find('{')) != std::string_view::npos;
}

// Random bytes are one tenth control characters; a terminal's output has only a few kinds.
bool RecordScanner::is_other_data(std::string_view block) {
  const std::string_view start = block.substr(0, 4096);
  const auto controls = std::count_if(start.begin(), start.end(), [](unsigned char each) {
    return each < ' ' && each != '\0' && std::strchr("\n\r\t\b\x1b", each) == nullptr;
  });
  return static_cast<std::size_t>(controls) > 8 + start.size() / 32 && !may_hold_records(block);
}

void RecordScanner::take(std::string_view line) {
  std::size_t at = find_record(line, 0);
  if (at == std::string_view::npos && found_any_ && lines_.unterminated() && !line.empty() &&
      starts_with(detail::record_start, line) && damaged_++ == 0) {
    first_damaged_ = lines_.place();
  }
  if (at == std::string_view::npos && starts_with(line, "{") && contains(line, "\"rank\":")) {
    // Another tool has sorted the keys.
    const std::size_t key = line.rfind(version_key);
    if (key != std::string_view::npos) take_record(line, key + version_key.size());
  }
  if (at == std::string_view::npos && reformatted_.empty()) look_for_reformatting(line);
  while (at != std::string_view::npos) {
    const std::size_t next = find_record(line, at + 1);
    take_record(line.substr(at, next - at), detail::record_start.size());
    at = next;
  }
}

void RecordScanner::look_for_reformatting(std::string_view line) {
  std::string_view rest = skip_blanks(line);
  if (take_prefix(rest, version_key) && is_one_of(trim(rest), {"1", "1,"})) {
    reformatted_ = lines_.place() +
                   ": the records are indented over several lines, as by 'jq .'. Put each on one "
                   "line, as in: jq -c . FILE";
  } else if (contains(line, R"({\"stepmeter\":)")) {
    reformatted_ =
        lines_.place() +
        ": the records are strings inside other JSON, as Docker's json-file driver saves "
        "them. Use the output of 'docker logs', or: jq -j .log FILE";
  }
}

template <class Record>
bool RecordScanner::parse(std::string_view text, Record& record) {
  const JsonResult result = read_json(text, record);
  if (result.kind == JsonResult::Kind::refused)
    throw BadInput(lines_.place() + ": " + result.cause);
  if (result.kind == JsonResult::Kind::not_json) {
    if (damaged_++ == 0) first_damaged_ = lines_.place();
    return false;
  }
  if (has_negative(record)) throw BadInput(lines_.place() + ": a count or a time is negative");
  return true;
}

void RecordScanner::take_record(std::string_view text, std::size_t version_at) {
  const std::string_view rest = skip_blanks(text.substr(version_at));
  const std::string_view version = rest.substr(0, rest.find_first_not_of("0123456789"));
  if (version.empty() && !rest.empty()) return;  // Another program's line.
  if (!version.empty() && parse_integer(version) != detail::log_version) {
    throw BadInput(
        fmt::format("{}: the log's format version is {}, and this stepmeter reads version {}. Use "
                    "a newer stepmeter",
                    lines_.place(), version.substr(0, 20), detail::log_version));
  }
  found_any_ = true;
  if (!read_usual_envelope(rest.substr(version.size()), envelope_)) {
    envelope_ = {};
    if (!parse(text, envelope_)) return;
  }
  pass_on(text);
}

void RecordScanner::pass_on(std::string_view text) {
  if (envelope_.type == detail::interval_type) {
    if (!handler_.wants_interval(envelope_, text)) return;
    Interval interval;
    if (parse(text, interval)) handler_.on_interval(envelope_, interval);
  } else if (envelope_.type == detail::progress_type) {
    Interval so_far;
    if (parse(text, so_far)) handler_.on_progress(envelope_, so_far);
  } else if (envelope_.type == detail::pause_type) {
    PauseStart pause;
    if (parse(text, pause)) handler_.on_pause(envelope_, pause);
  } else if (envelope_.type == detail::run_type) {
    Run run;
    parse(text, run) ? handler_.on_run(envelope_, std::move(run)) : handler_.on_torn(envelope_);
  } else if (envelope_.type == detail::summary_type || envelope_.type == detail::brief_type) {
    Summary summary;
    summary.status = Status::incomplete;
    if (!parse(text, summary)) return;
    envelope_.type == detail::brief_type ? handler_.on_brief(envelope_, std::move(summary))
                                         : handler_.on_summary(envelope_, std::move(summary));
  } else if (envelope_.type == detail::exit_type) {
    detail::Exit exit;
    if (parse(text, exit)) handler_.on_exit(envelope_, exit.code);
  } else {
    parse(text, envelope_);  // A type from a later release is only checked.
  }
}

void RecordScanner::report_damage() const {
  static std::set<std::pair<std::string, std::size_t>> told;
  if (damaged_ == 0 || !told.emplace(first_damaged_, damaged_).second) return;
  say(fmt::format("{}: a torn or damaged record is left out{}; the rest is used", first_damaged_,
                  damaged_ > 1 ? fmt::format(", and {} more after it", damaged_ - 1) : ""));
}

}  // namespace stepmeter::cli
