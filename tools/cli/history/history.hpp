// The history of each name: where its level changed, what changed there, and whether that is news.
#pragma once

#include "history/changes.hpp"

namespace stepmeter::cli {

struct HistoryOptions {
  std::string by = commit_tag;
  std::size_t alert = 0;  ///< The number of last points that are news; 0 for none.
};

/// From best to worst.
enum class Standing { ended, fine, too_short, inconclusive, slower, failed };

const char* to_string(Standing standing);

/// It points into the jobs.
struct History {
  std::string name;
  std::string unit;
  std::string by;
  std::vector<Point> points;
  Corrections corrections;
  MachineFactors machine;
  std::vector<std::optional<double>> levels;  ///< For each point that has a value.
  std::vector<LevelChange> changes;           ///< Oldest first.
  std::size_t newest = 0;                     ///< The point of the newest run.
  bool has_enough_points = false;             ///< To show a change.
  std::optional<std::size_t> failed;          ///< A point of the newest night.
  Standing standing = Standing::fine;
  std::string missing_since;    ///< The day of its last run, if other names have run on later days.
  bool has_just_ended = false;  ///< In the nights that are news.
  Strings notes;
};

using Histories = std::vector<History>;

/// The start of the first job of each day on which any ran, in seconds since 1970.
Values days_with_runs(const Jobs& jobs);

/// `series` is one of `series_of`, and `days` are those of all names.
History history_of(const Group& series, const Values& days, const Gate& gate,
                   const HistoryOptions& options);

/// The jobs of each name, less a name that only runs without a record have, from before the last
/// night. It would stay failed for ever.
ByName<JobList> names_in_history(const Jobs& jobs, const Strings& names);

Histories histories_of(const Jobs& jobs, const Gate& gate, const HistoryOptions& options);

}  // namespace stepmeter::cli
