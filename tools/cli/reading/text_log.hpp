// Makes a run out of the training lines of a text log.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "model/job.hpp"
#include "reading/line_reader.hpp"

namespace stepmeter::cli {

class TextLog {
 public:
  TextLog(const LineReader& lines, std::string keyword, std::int64_t skip, const std::string& loss);

  void take(std::string_view line);
  [[nodiscard]] bool empty() const { return records_ == 0 && problem_.empty(); }

  /// Throws for a number that was ambiguous: until now, the file might have turned out to be JSON.
  Job finish() &&;

 private:
  struct Cost {
    void add(std::string_view line, std::string_view key);

    Mean seconds;
    std::size_t last_place = 0;  ///< A log's lines are alike, so the search starts here.
  };

  void take_title(std::string_view title);
  void take_record(std::string_view line, double ips);
  void take_loss(std::string_view line, Stretch& stretch);

  const LineReader& lines_;
  std::string keyword_;
  std::int64_t skip_;
  std::string loss_name_;
  std::string loss_key_;
  std::string quoted_loss_key_;
  Job job_;
  std::string problem_;
  std::int64_t records_ = 0;
  std::int64_t not_positive_ = 0;
  std::int64_t titles_ = 0;
  bool text_followed_ = false;  ///< After the number, in the last record.
  std::optional<double> last_loss_;
  Mean seconds_;  ///< Per sample.
  Cost reader_cost_;
  Cost batch_cost_;
};

}  // namespace stepmeter::cli
