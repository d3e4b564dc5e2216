// A meter of the library, whose clock and figures are another program's.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "relay/line_steps.hpp"
#include "relay/program_probe.hpp"
#include "stepmeter/api/manual_clock.hpp"
#include "stepmeter/live/page_layout.hpp"
#include "stepmeter/meter.hpp"

namespace stepmeter::cli {

/// Owns the meter. There can be only one, and it is the last meter of this process: the code with
/// which this process exits goes to its log.
class ProgramMeter {
 public:
  /// The run begins at `start_ns` on the steady clock.
  ProgramMeter(Options options, ProgramUsage& usage, std::int64_t start_ns);
  ProgramMeter(const ProgramMeter&) = delete;
  ProgramMeter& operator=(const ProgramMeter&) = delete;
  ~ProgramMeter() = default;

  /// The steps share the time up to `read_ns` equally, and the last has the loss.
  void take(const StepsDone& done, std::int64_t read_ns, const std::string& loss_name,
            std::optional<double> loss);
  /// For a program that is one step.
  void begin_step() { step_ = meter_.step(1); }
  void end_step(std::int64_t at_ns);
  void read_usage(std::int64_t at_ns);

  void withhold_figures(std::string cause) { probe_->withhold_figures(std::move(cause)); }

  [[nodiscard]] bool is_done() const { return meter_.done(); }
  /// With no `problem`, the status follows from the exit code.
  void close(const std::string& problem);

 private:
  std::int64_t total(std::int64_t UsageReading::*which);
  void advance_to(std::int64_t ns) { clock_.advance(std::chrono::nanoseconds(ns) - clock_.now()); }

  ProgramUsage& usage_;
  std::int64_t start_ns_;
  ManualClock clock_;
  std::int64_t latest_line_ns_ = 0;
  std::int64_t longest_silence_ns_ = 0;
  std::int64_t epoch_ = 1;
  std::shared_ptr<ProgramProbe> probe_;
  std::shared_ptr<detail::PageLayout> page_;
  Meter meter_;
  Step step_;
};

}  // namespace stepmeter::cli
