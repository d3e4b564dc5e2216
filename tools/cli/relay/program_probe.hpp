// Adds another program's context and resources to a run, as the library's own probe adds its own.
#pragma once

#include <optional>

#include "relay/program_usage.hpp"
#include "stepmeter/api/extensions.hpp"

namespace stepmeter::cli {

/// Owns what was last seen of the program, as it has ended when the summary is made.
class ProgramProbe final : public Probe {
 public:
  /// The run began at `start_ns` on the steady clock.
  ProgramProbe(ProgramUsage& usage, std::int64_t start_ns) : usage_(usage), start_ns_(start_ns) {}

  void on_run(Run& run) override;
  void on_interval(Interval& interval) override;
  void on_summary(Summary& summary) override;

  /// Looks at the program again, if there has been a survey since the last look.
  void look();
  /// While there is a cause, no record has a rate. The summary gets the cause.
  void withhold_figures(std::string cause) { cause_ = std::move(cause); }

 private:
  void begin_period(std::int64_t at_ns);
  void withhold(Figures& figures) const;

  ProgramUsage& usage_;
  std::int64_t start_ns_;
  Run* run_ = nullptr;
  std::optional<UsageReading> after_warmup_;
  ThreadSurvey first_survey_;
  ThreadSurvey last_survey_;
  std::int64_t listed_ns_ = 0;  ///< When its libraries were last listed.
  std::int64_t allowed_cpus_ = 1;
  std::vector<std::string> libraries_;
  std::string cause_;
};

}  // namespace stepmeter::cli
