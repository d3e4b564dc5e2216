// The levels of one series of points, and the changes between them.
#pragma once

#include "compare/differences.hpp"
#include "compare/time_changes.hpp"
#include "history/points.hpp"
#include "statistics/trend.hpp"

namespace stepmeter::cli {

constexpr std::size_t fewest_points = 2 * shortest_level;
/// More points in a row than this are not of one nightly job.
constexpr std::size_t most_in_a_night = 10;

/// The indexes of points that count as one observation.
using Observation = std::vector<std::size_t>;

/// Without tags each run is a point. Those of one night go together, or one bad night would be a
/// change; but one night alone, or a few with many runs, are judged run by run.
std::vector<Observation> observations_in(const std::vector<Point>& points);

/// A sudden change, or a drift. Places are indexes of points.
struct LevelChange {
  bool drift = false;
  std::size_t before = 0;    ///< The last point with the old level.
  std::size_t after = 0;     ///< The first with the new.
  std::size_t earliest = 0;  ///< Noise may leave open which point that is.
  std::size_t latest = 0;
  Change change;
  double slowdown = 0;     ///< The change as a share, above 0 if it is for the worse.
  bool tolerated = false;  ///< Even with the smaller slowdowns that came before it.
  bool holds = false;      ///< It is a slowdown beyond the tolerance that has not been made good.
  bool is_news = false;    ///< It holds, and cannot be seen without the last points.
  bool may_be_hosts = false;  ///< It would hold, but a longer wait for a CPU may explain it.
  std::string only_on;        ///< The CPU or GPU model, if the others do not show it.
  std::optional<double> wall_change;  ///< If the wait for a CPU is taken out.
  std::vector<TimeChange> time_changes;
  std::vector<Difference> differences;
};

/// More points may move a change a little, or turn it into a drift.
bool is_same_slowdown(const LevelChange& now, const LevelChange& then);

/// The trend of some observations. It keeps only their points that have a value.
class Levels {
 public:
  /// Each point's value is divided by its factor, which is not the program's doing.
  Levels(const std::vector<Point>& points, const std::vector<Observation>& observations,
         Values factors, const Corrections& corrections, const Gate& gate);

  [[nodiscard]] std::size_t size() const { return values_.size(); }
  /// For each point, with its factor.
  [[nodiscard]] std::vector<std::optional<double>> levels() const;
  [[nodiscard]] std::vector<LevelChange> changes() const;
  /// The share by which the last value is off its level, if that is far and for the worse.
  [[nodiscard]] std::optional<double> last_outlier() const;

 private:
  void add_short_first_level();
  [[nodiscard]] double noise() const;
  [[nodiscard]] double slowdown_of(double share) const;
  [[nodiscard]] double slowdown_between(std::size_t before, std::size_t after) const;
  [[nodiscard]] bool holds(std::size_t before, std::size_t after) const;
  [[nodiscard]] JobList runs_of(std::size_t first, std::size_t end) const;
  [[nodiscard]] JobList typical_runs(std::size_t from, bool forwards) const;
  [[nodiscard]] LevelChange change_of(const Move& move, std::size_t before, bool drift) const;

  const std::vector<Point>& points_;
  Values factors_;
  const Corrections& corrections_;
  const Gate& gate_;
  std::vector<Observation> observations_;
  Values values_;  ///< Of each observation, as is all in `trend_`.
  Trend trend_;
};

}  // namespace stepmeter::cli
