// Puts a run together from its records.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include "model/run.hpp"
#include "stepmeter/prose/step_parts.hpp"

namespace stepmeter::cli {

/// The numbers of the steps that intervals have told of, as ranges.
class StepsSeen {
 public:
  /// Returns false if the interval was seen before.
  bool add(const Interval& interval);

 private:
  std::map<std::int64_t, std::int64_t> after_by_last_;  ///< A range is (after, last].
};

/// Owns the sums of one meter's records, which may come in any order and any number of times.
class RunPieces {
 public:
  RunPieces(const std::string& id, std::int64_t rank, const std::string& source);

  void add_start(Run run, const std::string& source);
  void add_interval(const Interval& interval);
  /// The latest stands in for the interval that a run with no summary did not get to close.
  void add_progress(const Interval& so_far);
  void add_summary(Summary summary);
  /// It stands in for a summary that is torn.
  void add_brief(Summary brief);
  void add_exit(std::int64_t code) { exit_code_ = code; }
  void add_to_memory_curve(MemoryCurve::Point point) { run_.memory_curve.add(point); }

  /// From here on, the run gets each interval that is added, or added again.
  void keep_intervals(const std::shared_ptr<IntervalStore>& store);

  /// For a run whose own start is lost.
  void guess_start(double seconds);

  [[nodiscard]] const Run& record() const { return run_.run; }
  [[nodiscard]] const std::string& source() const { return run_.source; }
  [[nodiscard]] bool has_start() const { return !run_.nameless; }
  /// Null until it has come.
  [[nodiscard]] const Summary* summary() const { return has_summary_ ? &run_.summary : nullptr; }

  /// Whether the summary lacks something that the job's figures need from the intervals.
  [[nodiscard]] bool needs_all_intervals() const;
  /// The intervals that end up to this step are no part of `tail_metrics`. It needs the summary.
  [[nodiscard]] std::int64_t before_tail() const;

  /// With its findings.
  LoggedRun finish() &&;

 private:
  void add_to_timeline(const Interval& interval);
  void add_to_sums(const Interval& interval);
  void recover_summary();
  void complete_summary();
  void find_tails();

  LoggedRun run_;  ///< Until the summary comes, its `summary` holds the sums of the intervals.
  bool has_summary_ = false;
  std::unique_ptr<Summary> brief_;
  std::unique_ptr<Interval> progress_;
  std::int64_t exit_code_ = 0;
  StepsSeen seen_;
  detail::WorkMeasures measures_;
  detail::PartPlaces parts_;
  bool has_epochs_ = false;
  std::int64_t last_step_ = -1;
  std::int64_t completed_steps_ = 0;
  std::int64_t measured_steps_ = 0;
  std::int64_t paused_amid_steps_ns_ = 0;
  std::map<std::int64_t, std::int64_t> step_times_;  ///< Counts, by rounded nanoseconds.
  ByName<std::int64_t> latest_steps_;                ///< That gave each metric in the sums.
};

}  // namespace stepmeter::cli
