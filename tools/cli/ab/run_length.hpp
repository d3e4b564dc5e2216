// Keeps the whole runs of `ab` so short that three pairs fit its budget.
#pragma once

#include <optional>

#include "ab/pair_runs.hpp"
#include "compare/comparison.hpp"

namespace stepmeter::cli {

/// Owns how the programs are run, with the number of steps once that is cut.
class WholeRuns {
 public:
  /// `budget_seconds` is for all of `ab`. Unless it `is_binding`, it only limits the first silence.
  WholeRuns(PairOptions options, double budget_seconds, bool is_binding)
      : options_(std::move(options)), budget_seconds_(budget_seconds), is_binding_(is_binding) {}

  /// The first pair begins again with fewer steps if it is too long. Empty after an interrupt.
  std::optional<Both<RunInPair>> run_pair();

  [[nodiscard]] const PairOptions& options() const { return options_; }
  [[nodiscard]] std::size_t count() const { return count_; }
  [[nodiscard]] double longest_seconds() const { return longest_seconds_; }
  /// With no step for so long, a run has hung.
  [[nodiscard]] double patience_seconds() const;

  /// What was cut short cannot pass.
  void tell_of_cut(Comparison& comparison) const;

 private:
  [[nodiscard]] RunLimits limits(double other_side_seconds) const;
  void cut_short(const RunInPair& run, bool other_side_ended);

  PairOptions options_;
  double budget_seconds_;
  bool is_binding_;
  std::size_t count_ = 0;
  double longest_seconds_ = 0;
  int cuts_left_ = 2;  ///< One for each side.
  bool is_cut_ = false;
};

}  // namespace stepmeter::cli
