// Reads what a program and its descendants use, so that a wrapper script changes nothing.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "process/process_tree.hpp"
#include "stepmeter/system/machine.hpp"

namespace stepmeter::cli {

/// Totals at a moment of the steady clock.
struct UsageReading {
  std::int64_t at_ns = 0;
  std::int64_t cpu_ns = 0;
  std::int64_t lead_cpu_ns = 0;  ///< Of whichever thread was the lead at each time, as is the next.
  std::int64_t lead_wait_ns = 0;
  std::optional<std::int64_t> memory_bytes = {};
};

/// All threads at one moment.
struct ThreadSurvey {
  std::int64_t at_ns = 0;
  detail::ThreadTimes threads;
};

/// Owns the last two readings of this process's descendants. The lead is the thread that wants a
/// CPU most; it stands for the one that a meter would be in.
class ProgramUsage {
 public:
  /// `program` is the first lead.
  ProgramUsage(std::int64_t program, std::int64_t start_ns);

  /// Once the program has ended, it must not have been waited for yet.
  void read(std::int64_t at_ns);
  /// Finds the processes and the lead anew. That takes longer, so it is due less often.
  void survey();
  [[nodiscard]] bool is_survey_due(std::int64_t at_ns) const { return at_ns >= next_survey_ns_; }

  [[nodiscard]] const UsageReading& last() const { return last_; }
  /// One of the totals, between the last two readings.
  [[nodiscard]] std::int64_t total_at(std::int64_t at_ns, std::int64_t UsageReading::*total) const;
  [[nodiscard]] const ThreadSurvey& last_survey() const { return survey_; }
  [[nodiscard]] std::int64_t lead_thread() const { return lead_.id; }
  [[nodiscard]] std::int64_t lead_process() const { return lead_process_; }
  [[nodiscard]] std::int64_t peak_memory_bytes() const { return peak_memory_bytes_; }

 private:
  std::int64_t start_ns_;
  Descendants descendants_;
  std::vector<std::int64_t> processes_;
  std::int64_t lead_process_;
  detail::ThreadTime lead_;  ///< Its times are those that have been counted.
  UsageReading before_;
  UsageReading last_;
  ThreadSurvey survey_;
  std::int64_t next_survey_ns_ = 0;
  std::int64_t peak_memory_bytes_ = 0;
};

}  // namespace stepmeter::cli
