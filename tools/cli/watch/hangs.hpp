// Sorts live meters into jobs, and decides which hang and which rank is to blame.
#pragma once

#include <vector>

#include "process/live_meter.hpp"

namespace stepmeter::cli {

/// A rate is that of so many seconds of steps.
constexpr double recent_seconds = 10;

struct LiveJob {
  LiveMeters meters;  ///< In order of rank, and then any further threads'.
  std::int64_t rank_count = 1;
  bool is_hung = false;
  /// It is hung, or it shares a process or a launch with a job that is.
  bool shares_hang = false;
  /// It is hung or dead, or outside pauses has taken no step for as long as a rate looks back.
  bool stands_still = false;
  /// It is hung or dead only because it shares a process with a job that was active after it.
  bool is_bystander = false;
  bool shares_name = false;
  bool is_replaced = false;  ///< By a later job of its name.
  LiveMeters suspects;       ///< Of a job that is hung or has a dead rank. Empty if nothing tells.
  LiveMeters silent;         ///< Ranks that have been quiet for too long, while the job goes on.

  [[nodiscard]] MeterState state_of(const LiveMeter& meter) const {
    return is_hung && meter.state == MeterState::running ? MeterState::hung : meter.state;
  }
  /// The worst of its ranks'.
  [[nodiscard]] MeterState state() const;
  [[nodiscard]] bool has_ended() const;
  [[nodiscard]] bool is_in_trouble() const { return state() >= MeterState::hung; }
  /// The surest of its ranks'.
  [[nodiscard]] Owner owner() const;
  [[nodiscard]] bool is_of_program() const { return owner() >= Owner::launcher; }
  [[nodiscard]] bool suspects_rank(const LiveMeter& meter) const;
  [[nodiscard]] double active_at() const;
  /// With a pid, if another job has it too.
  [[nodiscard]] std::string name() const;
};

/// One look at all meters.
struct WatchSnapshot {
  double now = 0;
  std::vector<LiveJob> jobs;       ///< Worst first, and then in order of start.
  LiveMeters superseded;           ///< They have ended, and a later job has their name.
  std::string program_alarm = {};  ///< If the watched program hangs while it has no meter.
  bool is_program_hung = false;    ///< As a whole, with or without meters.
};

/// `meters` are in order of start.
WatchSnapshot judge_meters(const LiveMeters& meters, double now, double hang_after_seconds);

}  // namespace stepmeter::cli
