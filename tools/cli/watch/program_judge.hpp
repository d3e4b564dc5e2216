// Decides whether the watched program as a whole is hung.
#pragma once

#include <cstdint>
#include <vector>

#include "process/saving.hpp"
#include "watch/ownership.hpp"
#include "watch/unmetered_time.hpp"
#include "watch/watcher.hpp"

namespace stepmeter::cli {

/// Owns what is known of the program beyond its meters. It is hung only if none of its own meters
/// moves, and it is not saving.
class ProgramJudge {
 public:
  /// The program is about to begin. Listing its `processes` is slow.
  ProgramJudge(const WatchFlags& flags, Activity::ListProcesses processes);

  /// Its processes have just been listed.
  void take_processes(const std::vector<std::int64_t>& processes);
  /// Gives each meter its owner, which `judge_meters` needs.
  void take_meters(const LiveMeters& meters);
  void note_sign_of_life(double now) { unmetered_.note_sign_of_life(now); }
  /// The watcher was stopped for so long, and so the program may have been.
  void excuse(double seconds);

  /// Completes the look, and adds to `notes`. `log_changes` counts those of the followed logs.
  void judge(WatchSnapshot& snapshot, std::int64_t log_changes, Strings& notes);

 private:
  void look_between_meters(WatchSnapshot& snapshot, bool log_grew, Strings& notes);
  bool is_saving(double now);

  const WatchFlags& flags_;
  Activity::ListProcesses list_processes_;
  Ownership ownership_;
  UnmeteredTime unmetered_;
  Saving saving_;
  std::vector<std::int64_t> processes_;  ///< As last listed, with those that a launcher started.
  bool has_new_list_ = false;
  bool saw_step_ = false;
  bool was_hung_ = false;
  std::int64_t log_changes_ = 0;
};

}  // namespace stepmeter::cli
