// Reads a text log by one keyword or unit, and decides what each line is.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "model/run.hpp"
#include "text_log/layout.hpp"
#include "text_log/line_place.hpp"
#include "text_log/own_text.hpp"
#include "text_log/records.hpp"
#include "text_log/wraps.hpp"

namespace stepmeter::cli {

/// A log's records, by one way of reading its numbers.
struct TextSeries {
  explicit TextSeries(const TextOptions& options)
      : records(options.skip, options.loss),
        intervals(options.store ? std::make_shared<MeterIntervals>(options.store) : nullptr) {}

  TextRecords records;
  std::shared_ptr<MeterIntervals> intervals;  ///< Null unless they are kept.
};

/// Keeps the first reason to refuse the log, and throws it in `finish`.
class TextReading {
 public:
  /// `options` has a keyword or a unit.
  TextReading(const LinePlace& lines, const TextOptions& options);
  TextReading(const TextReading&) = delete;
  TextReading& operator=(const TextReading&) = delete;

  void take(std::string_view line);

  /// A training line had a rate, be it one that is refused.
  [[nodiscard]] bool has_training() const {
    return series_.records.count() > 0 || !problem_.empty();
  }
  [[nodiscard]] bool empty() const;

  LoggedRun finish() &&;

 private:
  void take_without_rate(std::string_view line);
  void take_training(std::string_view line, LineLayout& layout);
  void take_record(std::string_view line, const LineLayout& layout, const TextNumber& number);
  void take_difference(std::string_view line, const LineLayout& layout, TextRecord record);
  void keep_interval(TextSeries& series, std::string_view line, const LineLayout& layout,
                     const TextRecord& record) const;
  void add_loss_not_finite(const NotFiniteLoss& loss);
  [[nodiscard]] bool is_cut_short(const LineLayout& layout, const TextNumber& number) const;

  void take_contradiction(std::string_view line, OwnLine own, const TextRecord& record,
                          const TextNumber& number);
  void refuse(std::string problem);
  void add_notes(LoggedRun& run) const;

  const LinePlace& lines_;
  bool is_skip_given_;
  LineLayouts layouts_;
  WrapWatch wraps_;
  OwnText own_;
  TextSeries series_;
  /// Those of the times, for as long as each is above the one before: they may be times so far.
  std::optional<TextSeries> differences_;
  double first_seconds_ = 0;
  double last_seconds_ = 0;
  std::string loss_name_;
  std::string wanted_text_;
  LineShapes shapes_;
  std::optional<Measure> measure_;  ///< Of the records so far.
  std::string problem_;
  std::string cut_rate_;       ///< A contradiction that is a problem in any log.
  std::string contradiction_;  ///< A problem if the log turns out to be a meter's.
  std::int64_t not_positive_ = 0;
  std::int64_t evaluation_lines_ = 0;
  std::int64_t staged_lines_ = 0;
  bool text_followed_ = false;  ///< After the number, in the last record.
};

}  // namespace stepmeter::cli
