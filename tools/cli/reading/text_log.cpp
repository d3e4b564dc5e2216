#include "reading/text_log.hpp"

#include <utility>

#include "reading/text_line.hpp"

namespace stepmeter::cli {
namespace {

/// `images` from ` images/sec,`; empty if no rate's unit follows.
std::string unit_in(std::string_view rest) {
  const std::string_view token = first_token(rest);
  const std::size_t slash = token.rfind("/s");
  return std::string(slash == std::string_view::npos ? "" : token.substr(0, slash));
}

/// `10 548` may be one number or two, whichever kind of space is in it.
bool goes_on_in_groups(const TextNumber& number) {
  if (number.rest.size() < 4 || !is_digit(number.rest[3])) return false;
  for (const std::string_view space : {" ", "\xc2\xa0", "\xe2\x80\xaf"}) {
    if (number.rest.size() < space.size() + 3 || !is_digit(number.rest[space.size()])) continue;
    const std::string_view group = number.rest.substr(space.size());
    const std::size_t digits = std::min(group.find_first_not_of("0123456789"), group.size());
    if (starts_with(number.rest, space) && digits == 3) {
      return number.value < 1000 && std::floor(number.value) == number.value;
    }
  }
  return false;
}

}  // namespace

/// `key` may end a longer name, such as `avg_batch_cost:`.
STEPMETER_HOT inline void TextLog::Cost::add(std::string_view line, std::string_view key) {
  std::size_t at = find_in_line(line, key, last_place - std::min<std::size_t>(last_place, 4));
  if (at == std::string_view::npos && last_place > 0) at = find_in_line(line, key);
  if (at == std::string_view::npos) return;
  last_place = at;
  const TextNumber cost = read_number(line.substr(at + key.size()));
  if (cost.kind != TextNumber::Kind::number) return;
  const std::string_view unit = skip_blanks(cost.rest);
  seconds.add(
      {unit.size() > 1 && unit[0] == 'm' && unit[1] == 's' ? cost.value / 1000 : cost.value, 1});
}

TextLog::TextLog(const LineReader& lines, std::string keyword, std::int64_t skip,
                 const std::string& loss)
    : lines_(lines),
      keyword_(std::move(keyword)),
      skip_(skip),
      loss_name_(loss),
      loss_key_(loss + ':'),
      quoted_loss_key_(loss + "':") {
  job_.run.name = "train";
  job_.source = lines.name();
}

void TextLog::take(std::string_view line) {
  const auto text = after_word(line, keyword_);
  if (!text) {
    if (const auto title = after_token(line, "stepmeter:")) take_title(*title);
    return;
  }
  const TextNumber ips = read_number(*text);
  if (ips.kind == TextNumber::Kind::none || ips.kind == TextNumber::Kind::not_finite ||
      kind_of(line) != LineKind::training) {
    return;
  }
  if (lines_.unterminated() && text_followed_ && ips.rest.size() <= 3 &&
      ips.rest.find_first_not_of(",0123456789") == std::string_view::npos) {
    say(lines_.place() + ": the last record is cut short, and is left out");
  } else if (ips.kind == TextNumber::Kind::ambiguous || goes_on_in_groups(ips)) {
    if (problem_.empty()) problem_ = ambiguity(lines_.place(), *text);
  } else if (ips.value <= 0) {
    not_positive_ += records_ > 0 ? 1 : 0;  // Some trainers print 0 before their first step.
  } else {
    if (records_ == 0) job_.run.unit = unit_in(ips.rest);
    text_followed_ = ips.rest.size() > 1;
    take_record(line, ips.value);
  }
}

/// Our own text log ends `stepmeter: NAME, STATUS, 20 measured steps`.
void TextLog::take_title(std::string_view title) {
  if (!contains(title, " measured step")) return;
  for (const Status status : {Status::ok, Status::failed, Status::interrupted}) {
    const std::size_t end = title.rfind(fmt::format(", {}, ", to_string(status)));
    if (end == std::string_view::npos) continue;
    job_.run.name = trim(title.substr(0, end));
    if (status != Status::ok) job_.summary.status = status;
    ++titles_;
  }
}

void TextLog::take_record(std::string_view line, double ips) {
  Stretch& stretch = job_.timeline.at(++records_);
  const double seconds = 1 / ips;
  ++stretch.steps;
  ++stretch.work;
  stretch.seconds += seconds;
  take_loss(line, stretch);
  if (records_ <= skip_) {
    stretch.warmup = true;
    return;
  }
  stretch.note_rate(ips);
  seconds_.add({seconds, 1});
  reader_cost_.add(line, "reader_cost:");
  batch_cost_.add(line, "batch_cost:");
}

void TextLog::take_loss(std::string_view line, Stretch& stretch) {
  auto text = after_word(line, loss_key_);
  if (!text) text = after_word(line, quoted_loss_key_);
  const TextNumber loss = read_number(text.value_or(""));
  if (loss.kind == TextNumber::Kind::number) {
    if (stretch.metrics.empty())
      stretch.metrics[loss_name_];  // The only one, so it needs no search.
    stretch.metrics.begin()->second.add(MetricSums::of_one(loss.value));
  } else if (loss.kind == TextNumber::Kind::not_finite) {
    job_.note_not_finite(loss_name_);
  } else {
    return;
  }
  last_loss_ = loss.value;
}

Job TextLog::finish() && {
  if (!problem_.empty()) throw BadInput(problem_);
  Summary& summary = job_.summary;
  job_.records = records_;
  job_.tail_metrics = tail_means(job_.timeline);
  summary.ips = ratio(seconds_.count, seconds_.sum);
  if (summary.ips && (!is_finite(*summary.ips) || *summary.ips <= 0)) summary.ips.reset();
  summary.reader_ns.reset();
  summary.reader_cost = reader_cost_.seconds.value();
  summary.batch_cost = batch_cost_.seconds.value();
  if (last_loss_) summary.metrics[loss_name_] = *last_loss_;
  if (not_positive_ > 0) {
    job_.notes.push_back(
        fmt::format("Lines with a rate of 0 or less are left out: {}", not_positive_));
  }
  if (titles_ > 1) {
    job_.notes.push_back(fmt::format(
        "The file holds {} runs, which are read as one. Use a file for each, or JSON logs",
        titles_));
  }
  if (records_ == 0) {
    job_.notes.push_back(fmt::format(
        "No stepmeter JSON record, and no training line with a number after '{}'. --keyword names "
        "another word",
        keyword_));
  } else if (!summary.ips) {
    job_.notes.push_back(fmt::format("Too few records: --skip {} leaves none", skip_));
  }
  const bool stalled = not_positive_ > 1 && not_positive_ * 10 > records_;
  if (!summary.ips || stalled) summary.status = Status::incomplete;
  return std::move(job_);
}

}  // namespace stepmeter::cli
