// Finds where the loss of NEW first differs from that of BASE, in the runs that `ab` makes anyway.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "compare/comparison.hpp"

namespace stepmeter::cli {

/// The loss of one interval, bit for bit.
struct LoggedLoss {
  std::int64_t step = 0;
  std::int64_t steps = 0;
  std::uint64_t last = 0;
  std::optional<std::uint64_t> mean;
};

/// Owns the losses of BASE's first run, against which each later run is held.
class LossCheck {
 public:
  /// Every metric counts that is named after `loss`.
  explicit LossCheck(std::string loss) : loss_(std::move(loss)) {}

  /// All the jobs of one run, with their intervals. The first is BASE's.
  void add(const Jobs& jobs, bool is_new);

  [[nodiscard]] LossMatch match() const;
  [[nodiscard]] bool base_repeats_itself() const { return !of_base_.difference; }
  /// Whether further runs would add nothing to a `match` that is not the same.
  [[nodiscard]] bool has_settled_mismatch() const {
    return base_runs_ >= 3 && match().same != true;
  }

 private:
  using Losses = ByName<std::vector<LoggedLoss>>;  ///< By meter, a line break, and metric.

  struct Steps {
    std::int64_t first = 0;
    std::int64_t last = 0;
    std::string meter = {};
  };
  struct Agreement {
    std::int64_t first_step = INT64_MAX;  ///< Of those that were compared, as is the next.
    std::int64_t last_step = 0;
    std::optional<Steps> difference;  ///< The earliest.

    void take_difference(const std::optional<Steps>& other);
  };

  void add_losses(const Job& job, const std::string& meter, Losses& losses) const;
  [[nodiscard]] Losses losses_of(const Jobs& jobs) const;
  static void hold_against(const std::vector<LoggedLoss>& base,
                           const std::vector<LoggedLoss>& other, const std::string& meter,
                           Agreement& agreement);
  [[nodiscard]] std::string text_of(const Steps& steps) const;

  std::string loss_;
  Losses reference_;
  const char* step_word_ = "step";
  int base_runs_ = 0;
  Agreement of_base_;
  Agreement of_new_;
  bool has_new_run_alike_ = false;
};

/// Shows the match, and lets it decide the verdict if it is required.
void apply_loss_match(const LossMatch& match, Comparison& comparison);

}  // namespace stepmeter::cli
