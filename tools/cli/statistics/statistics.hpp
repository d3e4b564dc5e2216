// Decides from two sets of runs whether a figure got worse. Each run is one sample.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

namespace stepmeter::cli {

/// From best to worst.
enum class Verdict { pass, inconclusive, regression, unusable };

const char* to_string(Verdict verdict);

/// The logarithms of some positive values.
struct LogStatistics {
  LogStatistics() = default;
  explicit LogStatistics(const std::vector<double>& values);

  [[nodiscard]] double geometric_mean() const;

  double size = 0;
  double mean = 0;
  double variance = 0;  ///< 0 for one value.
  /// For one value: half the width of its 95% range, going by the spread within its run.
  double own_margin = 0;
};

/// A 95% range.
struct Bounds {
  double low = 0;
  double high = 0;
};

/// Around the geometric mean; empty for one value.
std::optional<Bounds> bounds_of(const LogStatistics& sample);

/// Shares of the base: -0.1 is 10% less.
struct Change {
  double estimate = 0;
  std::optional<Bounds> bounds;  ///< Empty if nothing shows any noise.

  [[nodiscard]] bool may_be_none() const { return bounds && bounds->low <= 0 && bounds->high >= 0; }
  /// The range holds no change, and its ends are half as much again apart: it tells nothing.
  [[nodiscard]] bool is_lost_in_noise() const {
    return may_be_none() && 1 + bounds->high > 1.5 * (1 + bounds->low);
  }
};

/// The range is Welch's. One run is taken to vary as the other side's do, or, if that has only one
/// too, by its own margin.
Change change_between(const LogStatistics& base, const LogStatistics& next);

struct Decision {
  Verdict verdict = Verdict::pass;
  Change change;
  /// On each side, to settle an inconclusive verdict. If the range holds no change, it is for that.
  std::optional<int> more_runs;
  bool is_beyond = false;   ///< The estimate is slower than the tolerance allows.
  bool is_settled = false;  ///< The whole range lies on one side of the tolerance.
};

/// Whether a change, as a share of the base, is a slowdown beyond the tolerance.
bool is_beyond(double change, double tolerance, bool higher_is_better);

Decision decide(const LogStatistics& base, const LogStatistics& next, double tolerance,
                bool higher_is_better);

/// Whether the nth runs of two sides met the same noise, and how their number was chosen.
enum class Pairing {
  none,
  fixed,      ///< In advance.
  sequential  ///< By looking at the interval after each pair.
};

/// `ratios` has NEW over BASE for each pair. A sequential interval holds at every look at once, and
/// so is wider. It needs three pairs, and a fixed one needs two. `earlier` pairs of another kind,
/// with a noise of their own, narrow a sequential one as far as they agree.
Change paired_change(const LogStatistics& ratios, Pairing pairing,
                     const LogStatistics& earlier = {});

Decision decide_pairs(const LogStatistics& ratios, Pairing pairing, double tolerance,
                      bool higher_is_better, const LogStatistics& earlier = {});

/// Half the width of the range of the mean of the logarithms. Infinite for too few pairs.
double paired_margin(const LogStatistics& ratios, Pairing pairing);

/// How many pairs of that spread give a fixed range of `margin` on each side; at most `most`.
int pairs_for_margin(const LogStatistics& ratios, double margin, int most);

/// Whether two sets of plain values differ in their means by more than chance, where `tests` such
/// questions are asked at once. Paired values are in the same order. One set has two or more.
bool means_differ(const std::vector<double>& base, const std::vector<double>& next, bool paired,
                  std::size_t tests);

}  // namespace stepmeter::cli
