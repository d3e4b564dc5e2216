#include "process/process_tree.hpp"

#ifdef __linux__
#include <sys/prctl.h>
#endif
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <thread>
#include <utility>

#include "process/processes.hpp"
#include "stepmeter/basics/text.hpp"
#include "stepmeter/system/cgroup.hpp"

namespace stepmeter::cli {

bool can_list_descendants() {
  // The numbers in a /proc of another pid namespace would name other processes.
  std::error_code ignored;
  return std::filesystem::read_symlink("/proc/self", ignored) == std::to_string(::getpid());
}

bool adopt_orphans() {
#ifdef __linux__
  return can_list_descendants() && ::prctl(PR_SET_CHILD_SUBREAPER, 1) == 0;
#else
  return false;
#endif
}

void stand_apart() {
  ::setpgid(0, 0);
#ifdef __linux__
  ::prctl(PR_SET_NAME, "trial-keeper");
#endif
}

std::vector<pid_t> descendants_of(pid_t root) {
  std::map<std::int64_t, std::vector<pid_t>> children;
  for (const std::int64_t process : all_processes())
    children[parent_of(process)].push_back(static_cast<pid_t>(process));
  std::vector<pid_t> found = std::move(children[root]);
  for (std::size_t at = 0; at < found.size(); ++at) {
    if (const auto node = children.extract(found[at]))
      found.insert(found.end(), node.mapped().begin(), node.mapped().end());
  }
  return found;
}

bool stop_processes(const std::function<std::vector<pid_t>()>& left) {
  using namespace std::chrono_literals;
  const auto start = std::chrono::steady_clock::now();
  // They may have been stopped, and would then not see the first signal.
  for (const pid_t process : left()) ::kill(process, SIGTERM), ::kill(process, SIGCONT);
  for (;; std::this_thread::sleep_for(20ms)) {
    const std::vector<pid_t> processes = left();
    const auto waited = std::chrono::steady_clock::now() - start;
    if (processes.empty() || waited > 30s) return processes.empty();
    if (waited < 3s) continue;
    for (const pid_t process : processes) ::kill(process, SIGKILL);
  }
}

void CompanyCheck::look_if_due(double age_seconds) {
  constexpr double first_look_seconds = 0.05;
  constexpr double a_tick_or_two = 0.025;
  if (age_seconds < std::max(2 * looked_at_seconds_, first_look_seconds)) return;
  double all = 0;
  double busiest = 0;
  for (const pid_t process : descendants_of(::getpid())) {
    const double total = cpu_seconds_of(process);
    const double used = std::max(total - std::exchange(cpu_seconds_[process], total), 0.0);
    all += used;
    busiest = std::max(busiest, used);
  }
  const double span = age_seconds - std::exchange(looked_at_seconds_, age_seconds);
  found_company_ = all - busiest > std::max(span / 100, a_tick_or_two);
}

const std::vector<pid_t>& Descendants::now() {
  const std::optional<std::int64_t> newest = newest_process();
  const bool is_same = std::exchange(newest_, newest) == newest && newest;
  // A process has its number a moment before /proc shows it, so the first search may miss it.
  if (!std::exchange(is_complete_, is_same) || !is_same) return processes_ = descendants_of(root_);
  const auto is_gone = [](pid_t process) { return ::kill(process, 0) != 0 && errno == ESRCH; };
  processes_.erase(std::remove_if(processes_.begin(), processes_.end(), is_gone), processes_.end());
  return processes_;
}

bool Freezer::holds(pid_t process) {
  processes();
  return std::find(processes_.begin(), processes_.end(), process) != processes_.end();
}

// Those that are known stop at once. A stopped process starts no other, so the search then ends.
void Freezer::freeze() {
  frozen_ = true;
  for (std::vector<pid_t> stopped;;) {
    for (const pid_t process : processes_) ::kill(process, SIGSTOP);
    stopped = processes_;
    if (processes() == stopped) return;
    // One that has ended may have left its number to a stranger.
    for (const pid_t process : stopped) {
      if (std::count(processes_.begin(), processes_.end(), process) == 0) ::kill(process, SIGCONT);
    }
  }
}

// Children go first, so that no parent sees one stopped.
void Freezer::thaw() {
  if (!std::exchange(frozen_, false)) return;
  for (auto process = processes_.rbegin(); process != processes_.rend(); ++process)
    ::kill(*process, SIGCONT);
}

}  // namespace stepmeter::cli
