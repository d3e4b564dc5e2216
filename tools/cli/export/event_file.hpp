// TensorBoard's event files.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>

#include "export/curve_values.hpp"

namespace stepmeter::cli {

/// Owns the events that are yet to be written to one file, and keeps no file open. Bytes that the
/// file already has are passed over, so writing the same events again changes nothing, and mends a
/// record that was torn.
class EventFile {
 public:
  /// TensorBoard drops what the folder's earlier files have of `first_step` and later steps.
  EventFile(std::filesystem::path path, double seconds, std::int64_t first_step, const Tags& tags);

  /// Notes a change in whether the run has finished, which an exit code can take back. TensorBoard
  /// passes over it.
  void set_finished(bool has_finished);
  void add_values(double seconds, std::int64_t step, const NamedValues& values);

  [[nodiscard]] std::size_t unwritten_bytes() const { return unwritten_.size(); }
  /// Makes missing folders. Throws if it cannot write, and may then be called again.
  void flush();

 private:
  void add_record(const std::string& event);
  void add_session(double seconds, std::int64_t step, std::int32_t status,
                   const std::string& message);

  std::filesystem::path path_;
  std::string header_;
  std::string unwritten_;
  std::uint64_t written_ = 0;
  double last_seconds_ = 0;  ///< Of the last values.
  std::int64_t last_step_ = 0;
  bool has_finished_ = false;
};

/// What a file of ours holds, up to its first torn record.
struct EventsSeen {
  double last_seconds = 0;
  std::int64_t last_step = -1;
  bool has_finished = false;
  // Of the events before `step`:
  std::uint64_t bytes_before = 0;
  std::optional<RunningTotals> totals_before;
};

using TakeRate = std::function<void(std::int64_t step, float ips)>;

EventsSeen scan_events(const std::filesystem::path& path, std::int64_t step,
                       const TakeRate& take_rate = {});

/// Those that a file of ours was made with; none if its start is torn.
Tags read_tags(const std::filesystem::path& path);

}  // namespace stepmeter::cli
