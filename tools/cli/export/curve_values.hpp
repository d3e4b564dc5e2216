// The named values that a dashboard shows of each point of a job's curve.
#pragma once

#include <deque>
#include <string>
#include <utility>
#include <vector>

#include "model/job_curve.hpp"

namespace stepmeter::cli {

using NamedValues = std::vector<std::pair<std::string, double>>;

// The names of the running totals.
constexpr const char* samples_name = "samples_so_far";
constexpr const char* stalls_name = "stalls/count";
constexpr const char* stall_seconds_name = "stalls/seconds";

struct RunningTotals {
  std::int64_t step = 0;  ///< Up to which `samples` are counted.
  double samples = 0;
  double stalls = 0;  ///< Intervals with one.
  double stall_seconds = 0;
};

/// Owns the running totals of one job, and the pace that it judges stalls by.
class CurveValues {
 public:
  /// `before` are the totals of the steps that a resumed job goes on from.
  explicit CurveValues(const RunOptions& options = {}, RunningTotals before = {})
      : first_step_(options.first_step), log_every_(options.log_every), totals_(before) {}

  /// All but those of its pauses. Points come in order of step.
  NamedValues of(const CurvePoint& point);

 private:
  void count_samples(const CurvePoint& point, NamedValues& values);
  void count_stall(const CurvePoint& point);
  detail::TimedSteps less_slowest(detail::TimedSteps timed, const CurvePoint& point);
  [[nodiscard]] detail::TimedSteps median_of_recent() const;

  std::int64_t first_step_;
  std::int64_t log_every_;  ///< 0 for a text log.
  RunningTotals totals_;
  detail::WorkMeasures measures_;
  std::deque<detail::TimedSteps> recent_;
};

/// `name` is one of the point's pauses.
NamedValues values_of_pause(const CurvePoint& point, const std::string& name);

}  // namespace stepmeter::cli
