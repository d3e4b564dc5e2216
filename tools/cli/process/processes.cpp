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

double cpu_seconds_of(std::int64_t pid) {
  constexpr std::size_t utime = 11;
  constexpr std::size_t cstime = 14;
  const Strings fields = stat_fields_of(pid);
  std::int64_t ticks = 0;
  for (std::size_t at = utime; at <= cstime && at < fields.size(); ++at)
    add_to(ticks, parse_integer(fields[at]).value_or(0));
  return static_cast<double>(ticks) / static_cast<double>(::sysconf(_SC_CLK_TCK));
}

}  // namespace stepmeter::cli
