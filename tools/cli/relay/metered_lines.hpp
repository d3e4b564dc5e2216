// Turns a program's lines into the steps of a meter.
#pragma once

#include <optional>

#include "process/relay_options.hpp"
#include "relay/program_meter.hpp"

namespace stepmeter::cli {

/// The number after that name, as in a text log.
std::optional<double> loss_in(const std::string& line, const std::string& name);

/// Owns the meter, which opens with the second line that counts.
class MeteredLines {
 public:
  MeteredLines(const RelayOptions& options, ProgramUsage& usage)
      : options_(options), pattern_(options.pattern), usage_(usage) {}

  [[nodiscard]] const std::string& required_text() const { return pattern_.required_text(); }
  void take_line(const std::string& line, std::int64_t read_ns);
  /// Keeps the end of the output, to show if nothing matches.
  void note_output(std::string_view bytes);

  /// The last step asked for has been taken.
  [[nodiscard]] bool is_done() const { return is_done_; }
  /// Says why, if there is no figure. Later calls, and later lines, do nothing.
  void close();

 private:
  [[nodiscard]] std::string no_match_problem() const;

  const RelayOptions& options_;
  StepPattern pattern_;
  ProgramUsage& usage_;
  LineSteps steps_;
  std::optional<ProgramMeter> meter_;
  std::string last_output_;
  bool is_done_ = false;
  bool is_closed_ = false;
};

}  // namespace stepmeter::cli
