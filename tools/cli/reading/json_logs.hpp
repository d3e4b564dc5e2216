// Collects the records of any number of files into one job for each meter.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <set>
#include <string>
#include <utility>

#include "model/job.hpp"
#include "reading/records.hpp"

namespace stepmeter::cli {

/// A summary holds all that is needed of ranks other than 0. So in a file that can be read again,
/// their intervals are passed over, and fetched only if the summary turns out to be missing.
class JsonLogs final : public RecordHandler {
 public:
  void begin_file(const std::string& path, bool can_read_again);

  /// Whether this file had a record that was whole.
  [[nodiscard]] bool took_any() const { return took_any_; }

  /// The files that hold intervals still needed. Only those intervals are taken from here on.
  std::set<std::string> begin_second_pass();

  /// In order of first appearance, each run once however often it was read.
  Jobs finish() &&;

  bool wants_interval(const detail::Envelope& envelope) override;
  void on_run(const detail::Envelope& envelope, Run run) override;
  void on_interval(const detail::Envelope& envelope, const Interval& interval) override;
  void on_summary(const detail::Envelope& envelope, Summary summary) override;

 private:
  struct Log {
    Job job;
    bool has_run = false;
    bool has_summary = false;
    std::int64_t last_step = -1;
    std::map<std::int64_t, std::int64_t> step_times;  ///< Counts, by rounded nanoseconds.
    std::set<std::string> files_passed_over;
  };

  Log& log_of(const detail::Envelope& envelope);
  static void add_to_sums(Log& log, const Interval& interval);
  static void recover(Log& log);

  std::deque<Log> logs_;
  std::map<std::pair<std::string, std::int64_t>, Log*> latest_;
  std::string path_;
  bool can_read_again_ = false;
  bool took_any_ = false;
  bool second_pass_ = false;
};

}  // namespace stepmeter::cli
