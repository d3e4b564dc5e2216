#include "process/processes.hpp"

#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <ctime>
#include <filesystem>

#include "stepmeter/system/cgroup.hpp"

namespace stepmeter::cli {

namespace {

std::vector<std::int64_t> numbers_in(const std::string& folder) {
  std::vector<std::int64_t> pids;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; entry != end;
       entry.increment(error)) {
    if (const auto pid = parse_integer(entry->path().filename().string())) pids.push_back(*pid);
  }
  return pids;
}

}  // namespace

std::vector<std::int64_t> all_processes() { return numbers_in("/proc"); }

std::optional<std::int64_t> newest_process() {
  const std::string load = detail::read_start("/proc/loadavg");
  return parse_integer(split(load, ' ').back(), 1);
}

std::vector<std::int64_t> threads_of(std::int64_t pid) {
  return numbers_in(fmt::format("/proc/{}/task", pid));
}

// `pid (name) state ...`, in which the name may hold any character.
Strings stat_fields_of(std::int64_t pid) {
  const std::string stat = detail::read_start(fmt::format("/proc/{}/stat", pid));
  const std::size_t name_end = stat.rfind(") ");
  if (name_end == std::string::npos) return {};
  const auto fields = split(std::string_view(stat).substr(name_end + 2), ' ');
  return {fields.begin(), fields.end()};
}

std::int64_t parent_of(std::int64_t pid) {
  const Strings fields = stat_fields_of(pid);
  return parse_integer(fields.size() > 1 ? fields[1] : "").value_or(0);
}

namespace {

/// Of the times in /proc/PID/stat from the field `first` on: utime, stime, cutime and cstime.
double seconds_in_stat(std::int64_t pid, std::size_t first) {
  constexpr std::size_t cstime = 14;
  const Strings fields = stat_fields_of(pid);
  std::int64_t ticks = 0;
  for (std::size_t at = first; at <= cstime && at < fields.size(); ++at)
    add_to(ticks, parse_integer(fields[at]).value_or(0));
  return static_cast<double>(ticks) / static_cast<double>(::sysconf(_SC_CLK_TCK));
}

}  // namespace

double cpu_seconds_of(std::int64_t pid) { return seconds_in_stat(pid, 11); }

double ended_children_cpu_seconds_of(std::int64_t pid) { return seconds_in_stat(pid, 13); }

std::optional<std::int64_t> cpu_ns_of([[maybe_unused]] std::int64_t pid) {
#ifdef __linux__
  clockid_t clock = 0;
  timespec time{};
  if (::clock_getcpuclockid(static_cast<pid_t>(pid), &clock) == 0 &&
      ::clock_gettime(clock, &time) == 0)
    return time.tv_sec * 1'000'000'000 + time.tv_nsec;
#endif
  return std::nullopt;
}

std::int64_t process_of(std::int64_t thread) {
  return detail::number_after(detail::read_start(fmt::format("/proc/{}/status", thread)), "\nTgid:")
      .value_or(0);
}

bool runs_own_program(std::int64_t pid) {
  std::error_code unknown;
  return std::filesystem::equivalent(fmt::format("/proc/{}/exe", pid), "/proc/self/exe", unknown);
}

std::string own_program() {
  std::error_code unknown;
  return std::filesystem::read_symlink("/proc/self/exe", unknown);
}

}  // namespace stepmeter::cli
