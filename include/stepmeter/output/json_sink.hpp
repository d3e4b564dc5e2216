// The JSON Lines log: one write for each record, and nothing held back.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "stepmeter/api/extensions.hpp"
#include "stepmeter/diagnosis/warnings.hpp"
#include "stepmeter/log/brief.hpp"
#include "stepmeter/log/json_writer.hpp"
#include "stepmeter/output/file_contents.hpp"
#include "stepmeter/system/file.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

/// Owns the log's file, and a buffer that every record reuses.
class JsonSink final : public Sink {
 public:
  /// `-` is standard output.
  STEPMETER_COLD JsonSink(std::string path, std::shared_ptr<Warnings> warnings)
      : path_(std::move(path)), warnings_(std::move(warnings)) {
    if (path_ == "-") {
      file_ = std::make_unique<File>(stdout);
      return;
    }
    file_ = std::make_unique<File>();
    if (const std::error_code error = file_->open(path_)) {
      warn("open", error);
      file_.reset();
    } else if (holds_saved_summary(
                   path_)) {  // Only now does a path through a new folder lead to it.
      warnings_->bad_setting(subject, fmt::format("'{}' is a saved summary, which records would "
                                                  "damage, so none is written. Name another file",
                                                  path_));
      file_.reset();
    }
  }

  /// Null if it could not be opened.
  [[nodiscard]] const File* file() const noexcept { return file_.get(); }

  STEPMETER_COLD void on_run(const Run& run) override {
    interval_head_ = record_head(interval_type, run);
    progress_head_ = record_head(progress_type, run);
    pause_head_ = record_head(pause_type, run);
    brief_head_ = record_head(brief_type, run);
    summary_head_ = record_head(summary_type, run);
    write(record_head(run_type, run), run);
  }

  void on_interval(const Interval& interval) override { write(interval_head_, interval); }
  void on_progress(const Interval& so_far) override { write(progress_head_, so_far); }
  STEPMETER_COLD void on_pause(const PauseStart& pause) override { write(pause_head_, pause); }

  /// A launcher that forwards output can tear a long line, whatever its writer does.
  STEPMETER_COLD void on_summary(const Summary& summary) override {
    if (file_ && !file_->is_regular() &&
        format(summary_head_, summary).size() > whole_write_bytes) {
      Brief brief(summary);
      while (format(brief_head_, brief).size() > whole_write_bytes) {
        if (!brief.shorten()) break;
      }
      write(brief_head_, brief);
    }
    write(summary_head_, summary);
  }

 private:
  static constexpr const char* subject = "STEPMETER_LOG (Options::log_path)";

  /// Valid until the next call.
  template <class Record>
  const std::string& format(const std::string& head, const Record& record) {
    line_ = head;
    {
      JsonWriter writer(line_);
      if constexpr (std::is_same_v<Record, Brief>) {
        record.write_fields(writer);
      } else {
        writer.fields(record);
      }
      writer.close('}');
    }
    return line_ += '\n';
  }

  /// A failed write does not end the log: a full disk may have room for the next record.
  template <class Record>
  void write(const std::string& head, const Record& record) {
    if (!file_) return;
    if (const std::error_code error = file_->write(format(head, record))) warn("write", error);
  }

  STEPMETER_COLD void warn(const char* action, std::error_code error) {
    warnings_->bad_setting(subject,
                           fmt::format("cannot {} '{}': {}. Give a writable file, or - for stdout; "
                                       "%r, %p and %h stand for rank, pid and host",
                                       action, path_, error.message()));
  }

  std::string path_;
  std::shared_ptr<Warnings> warnings_;
  std::unique_ptr<File> file_;
  std::string interval_head_;
  std::string progress_head_;
  std::string pause_head_;
  std::string brief_head_;
  std::string summary_head_;
  std::string line_;
};

}  // namespace detail
STEPMETER_NAMESPACE_END
