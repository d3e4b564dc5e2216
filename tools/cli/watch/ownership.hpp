// Tells the watched program's meters from others in the followed logs.
#pragma once

#include <cstdint>
#include <set>
#include <utility>
#include <vector>

#include "process/activity.hpp"
#include "process/live_meter.hpp"

namespace stepmeter::cli {

/// Owns what tells whose a meter is. A meter that was once found to be the program's stays so.
class Ownership {
 public:
  /// The program is about to begin. `logs` are the files and folders that the user named.
  explicit Ownership(Strings logs) : logs_(std::move(logs)) {}

  /// Gives each meter its `owner`. It looks at the program's processes only if a meter is new.
  void sort(const LiveMeters& meters, const Activity::ListProcesses& processes);

  /// These, and those that a launcher started for the program on this host.
  [[nodiscard]] std::vector<std::int64_t> with_launched(
      const std::vector<std::int64_t>& processes) const;
  /// Whether a trainer of these processes might be anywhere: they have shown no meter, and talk to
  /// something else.
  [[nodiscard]] bool may_be_elsewhere(const std::vector<std::int64_t>& processes) const;

 private:
  [[nodiscard]] bool began_before_program(const LiveMeter& meter) const;
  [[nodiscard]] Owner owner_behind(std::int64_t launcher, const LiveMeter& meter) const;
  /// For those whose owner is still unknown.
  void sort_by_launchers(const LiveMeters& meters,
                         const std::vector<std::int64_t>& processes) const;

  Strings logs_;
  double started_seconds_ = seconds_since_1970();
  std::set<std::int64_t> launched_;  ///< The processes of such meters that are open.
  bool is_first_look_ = true;
  bool saw_own_meter_ = false;
};

}  // namespace stepmeter::cli
