#include "watch/ownership.hpp"

#include <algorithm>
#include <filesystem>

#include "process/process_tree.hpp"
#include "process/remote_launchers.hpp"
#include "stepmeter/log/path_codes.hpp"

namespace stepmeter::cli {
namespace {

/// Whether one of the `patterns` of a launcher's STEPMETER_LOG gives the meter's log.
bool is_logged_to(const Strings& patterns, std::int64_t launcher, const LiveMeter& meter) {
  const std::filesystem::path folder = fmt::format("/proc/{}/cwd", launcher);
  return std::any_of(patterns.begin(), patterns.end(), [&](const std::string& pattern) {
    std::error_code absent;
    return std::filesystem::equivalent(folder / detail::expand_path(pattern, meter.run),
                                       meter.source, absent);
  });
}

}  // namespace

// The clock of another host may be behind, which matters only for a log that came later.
bool Ownership::began_before_program(const LiveMeter& meter) const {
  constexpr double clock_error_seconds = 60;
  return meter.start_seconds < started_seconds_ - (is_first_look_ ? 0 : clock_error_seconds);
}

// A meter with another Slurm job's id is another program's. It is this program's if its log was
// named before `--` or by the launcher's STEPMETER_LOG; without that variable, the same id will do.
Owner Ownership::owner_behind(std::int64_t launcher, const LiveMeter& meter) const {
  const Strings allocations = values_given_to(launcher, "SLURM_JOB_ID");
  const bool has_ids = remote_launcher_name(launcher) == "srun" && !allocations.empty() &&
                       meter.run.context.launcher == "srun" && meter.run.job;
  if (has_ids && split(*meter.run.job, '.')[0] != allocations[0]) return Owner::other;
  // An allocation may hold the steps of several programs, so the log says more than the id.
  const Strings patterns = values_given_to(launcher, "STEPMETER_LOG");
  return lists(logs_, meter.source) ||
                 (patterns.empty() ? has_ids : is_logged_to(patterns, launcher, meter))
             ? Owner::launcher
             : Owner::unknown;
}

std::vector<std::int64_t> Ownership::with_launched(
    const std::vector<std::int64_t>& processes) const {
  std::set<std::int64_t> all(processes.begin(), processes.end());
  for (const std::int64_t pid : launched_) {
    if (!all.insert(pid).second) continue;
    for (const pid_t child : descendants_of(static_cast<pid_t>(pid))) all.insert(child);
  }
  return {all.begin(), all.end()};
}

bool Ownership::may_be_elsewhere(const std::vector<std::int64_t>& processes) const {
  return !saw_own_meter_ && std::any_of(processes.begin(), processes.end(), holds_socket);
}

void Ownership::sort_by_launchers(const LiveMeters& meters,
                                  const std::vector<std::int64_t>& processes) const {
  std::vector<std::int64_t> launchers;
  std::copy_if(processes.begin(), processes.end(), std::back_inserter(launchers),
               remote_launcher_name);
  const Owner least =
      launchers.empty() && may_be_elsewhere(processes) ? Owner::unknown : Owner::other;
  for (LiveMeter* meter : meters) {
    if (meter->owner.value_or(Owner::unknown) != Owner::unknown) continue;
    Owner owner = least;
    for (const std::int64_t launcher : launchers)
      owner = std::max(owner, owner_behind(launcher, *meter));
    meter->owner = owner;
  }
}

// The first rule that fits decides. A descendant, or a writer of the watcher's temporary file, is
// the program's. A meter that began before the program is not. The launchers decide the rest.
void Ownership::sort(const LiveMeters& meters, const Activity::ListProcesses& processes) {
  const auto is_new = [](const LiveMeter* meter) { return !meter->owner; };
  const bool has_news = std::any_of(meters.begin(), meters.end(), is_new);
  const std::vector<std::int64_t> own = has_news ? processes() : std::vector<std::int64_t>();
  for (LiveMeter* meter : meters) {
    if (meter->was_found_by_search ||
        (meter->was_seen_alive && std::count(own.begin(), own.end(), meter->pid) > 0)) {
      meter->owner = Owner::descendant;
    } else if (meter->is_in_private_log && meter->owner < Owner::launcher) {
      meter->owner = Owner::launcher;
    } else if (!meter->owner && began_before_program(*meter)) {
      meter->owner = Owner::other;
    }
    saw_own_meter_ = saw_own_meter_ || meter->owner >= Owner::launcher;
  }
  is_first_look_ = false;
  if (has_news) sort_by_launchers(meters, own);
  launched_.clear();
  for (const LiveMeter* meter : meters) {
    if (meter->owner == Owner::launcher && meter->was_seen_alive && !meter->has_ended())
      launched_.insert(meter->pid);
  }
}

}  // namespace stepmeter::cli
