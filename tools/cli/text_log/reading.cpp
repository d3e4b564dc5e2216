#include "text_log/reading.hpp"

#include <cmath>
#include <utility>

#include "text_log/words.hpp"

namespace stepmeter::cli {
namespace {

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

STEPMETER_HOT inline std::optional<double> number_at(std::string_view line, std::size_t place,
                                                     double divisor = 1) {
  if (place == no_place) return std::nullopt;
  const TextNumber number = read_number(line.substr(place));
  if (number.kind != TextNumber::Kind::number) return std::nullopt;
  return number.value / divisor;
}

/// Is `digits` what is left of `whole` once its last digits are lost?
bool is_start_of(double digits, double whole) {
  while (whole >= (digits + 1) * 1.01 && is_finite(whole)) whole /= 10;
  return whole >= digits * 0.99;
}

}  // namespace

TextReading::TextReading(const LinePlace& lines, const TextOptions& options)
    : lines_(lines),
      is_skip_given_(options.is_skip_given),
      layouts_(options),
      wraps_(lines, layouts_),
      series_(options),
      differences_(options),
      loss_name_(options.loss),
      wanted_text_(options.lines) {}

void TextReading::take(std::string_view line) {
  LineLayout* const layout = layouts_.of(line);
  wraps_.take(line, layout != nullptr);
  if (layout == nullptr) return take_without_rate(line);
  own_.take_interval(layout->own);
  if (!wanted_text_.empty() && !contains(line, wanted_text_)) return;
  // `--lines` is the user's word on what a line is.
  if (layout->kind == LineKind::evaluation && wanted_text_.empty()) {
    ++evaluation_lines_;
    return;
  }
  if (layout->kind == LineKind::staged) {
    ++staged_lines_;
    if (layout->own == OwnLine::warmup && !is_skip_given_ && series_.records.count() == 0)
      series_.records.skip_none();
  } else {
    take_training(line, *layout);
  }
  if (layout->loss_not_finite) add_loss_not_finite(*layout->loss_not_finite);
}

void TextReading::take_without_rate(std::string_view line) {
  own_.take_other(line, lines_.unterminated());
  // One search for `nan`, `inf` and the end of `stepmeter:`.
  const auto candidates = [&](std::size_t at) {
    const Bytes first = bytes_at(line, at) | 0x20;
    const Bytes third = bytes_at(line, at + 2) | 0x20;
    return ((first == 'n') & (third == 'n')) | ((first == 'i') & (third == 'f')) |
           ((first == 'e') & (third == ':'));
  };
  const auto stands_out = [&](std::size_t at) {
    if (line[at] == 'e') return ends_in(line.substr(0, at + 3), "stepmeter:");
    return is_any_word(leading_letters(line.substr(at)), {"nan", "inf", "infinity"});
  };
  if (find_flagged(0, line.size(), candidates, stands_out) == std::string_view::npos) return;
  if (const auto title = after_token(line, "stepmeter:")) return own_.take_title(*title);
  const auto loss = find_loss(line, layouts_.loss_name()).not_finite;
  // A table repeats the last loss, and may give that of an evaluation.
  if (loss && !own_.in_table() && kind_of(line) != LineKind::evaluation) {
    add_loss_not_finite(*loss);
  }
}

STEPMETER_HOT inline void TextReading::take_training(std::string_view line, LineLayout& layout) {
  const std::size_t place = layouts_.places().rate;
  const TextNumber number = read_number(line.substr(place));
  if (number.kind == TextNumber::Kind::none) return;
  if (lines_.unterminated() && is_cut_short(layout, number)) {
    return say(lines_.place() + ": the last record is cut short, and is left out");
  }
  if (number.kind == TextNumber::Kind::ambiguous || goes_on_in_groups(number)) {
    return refuse(ambiguity(lines_.place(), line.substr(place)));
  }
  if (layouts_.finder().follows_a_group(line, place)) {
    return refuse(ambiguity(lines_.place(), line.substr(place - std::min<std::size_t>(place, 4))));
  }
  if (number.value <= 0) {
    not_positive_ +=
        series_.records.count() > 0 ? 1 : 0;  // Some trainers print 0 before their first step.
    return;
  }
  if (layout.shape == nullptr || layout.is_bar) {
    if (!layout.problem.empty()) return refuse(lines_.place() + ": " + layout.problem);
    if (!measure_ || (measure_->work.empty() && layout.measure.has_unit)) measure_ = layout.measure;
    // A meter's own lines differ only in which metrics they have.
    layout.shape = &shapes_.of(line, layout.own == OwnLine::no ? place : 0, layout.measure.work);
  }
  text_followed_ = number.rest.size() > 1;
  take_record(line, layout, number);
}

STEPMETER_HOT inline void TextReading::take_record(std::string_view line, const LineLayout& layout,
                                                   const TextNumber& number) {
  const NumberPlaces& places = layouts_.places();
  const TextRecord record{layout.measure.rate_of(number.value),
                          number_at(line, places.samples).value_or(0), number_at(line, places.loss),
                          number_at(line, places.reader_cost, layout.reader_per_second),
                          number_at(line, places.batch_cost, layout.batch_per_second)};
  // A rate that has lost a digit is a tenth of what the samples and the step time give, or less.
  const double batch_cost = record.batch_cost.value_or(0);
  if (batch_cost > 0 && 9 * record.rate * batch_cost < record.samples) {
    take_contradiction(line, layout.own, record, number);
  }
  if (const Mean seconds = series_.records.add(record); seconds.count > 0) {
    ++layout.shape->records;
    layout.shape->seconds.add(seconds);
  }
  if (series_.intervals) keep_interval(series_, line, layout, record);
  if (differences_) take_difference(line, layout, record);
}

void TextReading::take_difference(std::string_view line, const LineLayout& layout,
                                  TextRecord record) {
  const double seconds = 1 / record.rate;
  const double difference = seconds - std::exchange(last_seconds_, seconds);
  if (!layout.measure.is_time() || difference <= 0) return differences_.reset();
  if (first_seconds_ == 0) first_seconds_ = seconds;
  record.rate = 1 / difference;
  if (layouts_.places().batch_cost == layouts_.places().rate) record.batch_cost = difference;
  differences_->records.add(record);
  if (differences_->intervals) keep_interval(*differences_, line, layout, record);
}

void TextReading::add_loss_not_finite(const NotFiniteLoss& loss) {
  series_.records.add_loss_not_finite(loss);
  if (differences_) differences_->records.add_loss_not_finite(loss);
}

/// Its step is the line's global step, as other step numbers may begin anew in each epoch.
void TextReading::keep_interval(TextSeries& series, std::string_view line, const LineLayout& layout,
                                const TextRecord& record) const {
  Interval interval;
  interval.step = series_.records.count();
  for (const char* key : {"global step", "global_step"}) {
    std::string_view rest = after_word(line, key).value_or("");
    rest.remove_prefix(std::min(rest.find_first_not_of(" :=["), rest.size()));
    interval.step =
        parse_integer(rest.substr(0, rest.find_first_not_of("0123456789"))).value_or(interval.step);
  }
  interval.stage =
      series_.records.count() <= series_.records.skip() ? Stage::warmup : Stage::measured;
  interval.steps = 1;
  interval.ips = record.rate;
  interval.reader_cost = record.reader_cost;
  interval.batch_cost = record.batch_cost;
  if (record.loss) interval.metrics[loss_name_] = *record.loss;
  if (const auto& loss = layout.loss_not_finite)
    interval.metrics[loss->other_name.empty() ? loss_name_ : loss->other_name] = loss->value;
  series.intervals->add(interval, series_.records.count());
}

/// The last line has no end. Does it stop in the number, or in a unit that then reads as another?
bool TextReading::is_cut_short(const LineLayout& layout, const TextNumber& number) const {
  const bool in_number = number.rest.size() <= 3 &&
                         number.rest.find_first_not_of(",0123456789") == std::string_view::npos;
  const bool has_other_unit = measure_ && layout.measure.is_time() != measure_->is_time();
  if (text_followed_ && (in_number || !layout.problem.empty() || has_other_unit)) return true;
  // The first line of a meter is of its warm-up, but says so only at its end.
  return layout.own == OwnLine::plain && series_.records.count() == 0 &&
         !ends_in(number.rest, "/sec");
}

/// Other programs may give the samples of all cards and the rate of one, so for them the rate must
/// also end its line and be the first digits of the right one.
void TextReading::take_contradiction(std::string_view line, OwnLine own, const TextRecord& record,
                                     const TextNumber& number) {
  const double expected = record.samples / record.batch_cost.value_or(1);
  const bool cut = number.rest.empty() && !contains(line.substr(layouts_.places().rate), ".") &&
                   contains(line, "avg_samples") && is_start_of(record.rate, expected);
  std::string& problem = cut ? cut_rate_ : contradiction_;
  if (!problem.empty() || (!cut && own == OwnLine::no)) return;
  problem = fmt::format(
      "{}: the rate {:g} contradicts the rest of its line, whose samples and step time give {:g}. "
      "The line may be wrapped or cut; use the log as the program wrote it",
      lines_.place(), record.rate, expected);
}

void TextReading::refuse(std::string problem) {
  if (problem_.empty()) problem_ = std::move(problem);
}

bool TextReading::empty() const {
  return !has_training() && evaluation_lines_ + staged_lines_ == 0 && wraps_.problem().empty();
}

void TextReading::add_notes(LoggedRun& run) const {
  const RateFinder& finder = layouts_.finder();
  if (not_positive_ > 0) {
    run.notes.push_back(
        fmt::format("Lines with a rate of 0 or less are left out: {}", not_positive_));
  }
  if (run.summary.ips || !run.summary.has_rate) return;
  if (run.records > 0) {
    run.notes.push_back(
        fmt::format("Too few records: --skip {} leaves none", series_.records.skip()));
  } else if (!wanted_text_.empty()) {
    run.notes.push_back(fmt::format(
        "No training line with a rate holds '{}', which --lines asks for", wanted_text_));
  } else if (evaluation_lines_ > 0) {
    run.notes.push_back(fmt::format(
        "Every line with a number for '{}' was taken for evaluation, by a mark such as [test] or "
        "'val step'. If the mark is a runner's prefix, remove it, as in: sed 's/^\\[test\\]//' "
        "FILE "
        "| stepmeter summary -",
        finder.word()));
  } else if (staged_lines_ > 0) {
    run.notes.emplace_back("Every line with a rate is of the warm-up or of profiled steps");
  } else if (own_.known()) {
    run.notes.emplace_back(
        "This is a closing table without its lines. Run the program with STEPMETER_TEXT=stderr");
  } else {
    run.notes.push_back(fmt::format(
        "No stepmeter JSON record, and no training line with a number {} '{}'. --keyword names "
        "another word before the number, and --unit one after it",
        finder.number_first() ? "before" : "after", finder.word()));
  }
}

LoggedRun TextReading::finish() && {
  // A broken line explains most other problems, and their remedies would not mend it.
  for (const std::string& problem :
       {cut_rate_, wraps_.problem(), problem_, own_.known() ? contradiction_ : ""}) {
    if (!problem.empty()) throw BadInput(problem);
  }
  LoggedRun run;
  run.source = lines_.name();
  if (measure_) run.run.unit = measure_->work;
  // Rates of 0 in over a tenth of the records mean that it stalled, so the run is `incomplete`.
  const bool stalled = not_positive_ > 1 && not_positive_ * 10 > series_.records.count();
  // No step gets slower at every line, and so much slower.
  const bool is_time_so_far = differences_ && last_seconds_ > 10 * first_seconds_;
  if (is_time_so_far) {
    series_ = std::move(*differences_);
    run.notes.emplace_back(
        "The time rises on every line, so it is read as the time since the start");
  }
  std::move(series_.records).move_into(run);
  if (const std::string problem = shapes_.problem(run.summary.ips);
      !problem.empty() && !is_time_so_far) {
    if (wanted_text_.empty())
      throw BadInput(fmt::format(
          "{}: {}. Pass --lines with text that all the training's lines hold, and no others",
          lines_.name(), problem));
    run.notes.push_back("Even with --lines, " + problem);
  }
  if (series_.intervals) run.intervals = {series_.intervals};
  own_.describe(run);
  add_notes(run);
  if ((!run.summary.ips && run.summary.has_rate) || stalled)
    run.summary.status = Status::incomplete;
  return run;
}

}  // namespace stepmeter::cli
