#include "watch/program_judge.hpp"

#include <algorithm>
#include <utility>

namespace stepmeter::cli {
namespace {

/// A save may rest for so long, even under a shorter `--hang-after`.
constexpr double gap_between_bursts_seconds = 10;

/// Then the job that a launcher started is known, and no other need be taken for it.
bool is_behind_launcher(const LiveJob& job) {
  return job.is_of_program() && !job.has_ended() &&
         std::any_of(job.meters.begin(), job.meters.end(),
                     [](const LiveMeter* meter) { return meter->owner != Owner::descendant; });
}

/// A job whose owner is unknown can only speak against a hang.
bool own_meters_hang(const WatchSnapshot& snapshot, const WatchFlags& flags) {
  const std::vector<LiveJob>& jobs = snapshot.jobs;
  const Owner least =
      std::any_of(jobs.begin(), jobs.end(), is_behind_launcher) ? Owner::launcher : Owner::unknown;
  // One that has just ended may have left work for one that waited, as for an evaluator.
  const auto moves = [&](const LiveJob& job) {
    return job.owner() >= least &&
           (job.has_ended() ? snapshot.now - job.active_at() < flags.hang_after_seconds
                            : !job.shares_hang);
  };
  const auto raises_alarm = [&](const LiveJob& job) {
    return job.is_hung && job.is_of_program() && flags.shows(job.meters[0]->run.name);
  };
  return std::none_of(jobs.begin(), jobs.end(), moves) &&
         std::any_of(jobs.begin(), jobs.end(), raises_alarm);
}

void withdraw_alarms(WatchSnapshot& snapshot) {
  snapshot.program_alarm.clear();
  for (LiveJob& job : snapshot.jobs) {
    if (job.is_of_program()) job.is_hung = false;
    if (!job.is_in_trouble()) job.suspects.clear();
  }
}

}  // namespace

ProgramJudge::ProgramJudge(const WatchFlags& flags, Activity::ListProcesses processes)
    : flags_(flags),
      list_processes_(std::move(processes)),
      ownership_(flags.logs),
      unmetered_(flags.hang_after_seconds),
      saving_(std::max(flags.hang_after_seconds, gap_between_bursts_seconds)) {}

void ProgramJudge::take_processes(const std::vector<std::int64_t>& processes) {
  processes_ = ownership_.with_launched(processes);
  has_new_list_ = true;
}

// What is written before the first step is start-up, such as the 8 MB of Open MPI's own files.
void ProgramJudge::take_meters(const LiveMeters& meters) {
  ownership_.sort(meters, list_processes_);
  if (saw_step_) return;
  saw_step_ = std::any_of(meters.begin(), meters.end(), [](const LiveMeter* meter) {
    return meter->completed_step && meter->owner >= Owner::launcher;
  });
  if (saw_step_) saving_.forget();
}

void ProgramJudge::excuse(double seconds) {
  unmetered_.excuse(seconds);
  saving_.excuse(seconds);
}

void ProgramJudge::judge(WatchSnapshot& snapshot, std::int64_t log_changes, Strings& notes) {
  const double span_seconds = std::clamp(flags_.hang_after_seconds / 4, 0.1, 1.0);
  if (std::exchange(has_new_list_, false) && snapshot.now - saving_.looked_at() >= span_seconds)
    saving_.look(snapshot.now, processes_);
  look_between_meters(snapshot, std::exchange(log_changes_, log_changes) != log_changes, notes);
  const bool seems_hung = !snapshot.program_alarm.empty() || own_meters_hang(snapshot, flags_);
  snapshot.is_program_hung = was_hung_ = seems_hung && !is_saving(snapshot.now);
  if (!seems_hung || snapshot.is_program_hung) return;
  withdraw_alarms(snapshot);
  notes.emplace_back("none of the program's meters moves, but it has just written to files");
}

// A hang is never declared by an old look at the writes.
bool ProgramJudge::is_saving(double now) {
  if (!was_hung_ && !saving_.goes_on_at(now))
    saving_.look(now, ownership_.with_launched(list_processes_()));
  return saving_.goes_on_at(now);
}

void ProgramJudge::look_between_meters(WatchSnapshot& snapshot, bool log_grew, Strings& notes) {
  bool sees_open_meter = false;
  bool sees_any_move = false;
  for (const LiveJob& job : snapshot.jobs) {
    if (job.is_of_program()) unmetered_.note_meter();
    if (job.has_ended()) continue;
    const bool is_unknown = job.owner() == Owner::unknown;
    sees_open_meter = sees_open_meter || job.is_of_program() || (is_unknown && !job.is_hung);
    sees_any_move = sees_any_move || !job.is_hung;
    if (is_unknown && job.is_hung && flags_.stop_on_hang && flags_.shows(job.meters[0]->run.name)) {
      notes.push_back(fmt::format(
          "stepmeter cannot tell whether {} is the program's, and does not end the program for "
          "it. If it is, name its log file before --, and not a folder",
          job.name()));
    }
  }
  // A log that grows with no meter to account for it may be a distant trainer's text.
  if (log_grew && !sees_any_move && ownership_.may_be_elsewhere(processes_))
    unmetered_.note_sign_of_life(snapshot.now);
  unmetered_.look(snapshot.now, sees_open_meter, list_processes_);
  snapshot.program_alarm = unmetered_.alarm();
  if (!unmetered_.note().empty()) notes.push_back(unmetered_.note());
}

}  // namespace stepmeter::cli
