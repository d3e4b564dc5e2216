#include "running/process_tree.hpp"

#ifdef __linux__
#include <sys/prctl.h>
#endif
#include <unistd.h>

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "stepmeter/format/text.hpp"
#include "stepmeter/system/cgroup.hpp"

namespace stepmeter::cli {
namespace {

/// From `pid (name) state parent ...`, in which the name may hold any character.
std::optional<std::int64_t> parent_in_stat(std::string_view stat) {
  const std::size_t name_end = stat.rfind(") ");
  if (name_end == std::string_view::npos) return std::nullopt;
  const auto fields = detail::split(stat.substr(name_end + 2), ' ');
  return fields.size() > 1 ? detail::parse_integer(fields[1]) : std::nullopt;
}

}  // namespace

bool adopt_orphans() {
#ifdef __linux__
  // The numbers in a /proc of another pid namespace would name other processes.
  std::error_code ignored;
  return std::filesystem::read_symlink("/proc/self", ignored) == std::to_string(::getpid()) &&
         ::prctl(PR_SET_CHILD_SUBREAPER, 1) == 0;
#else
  return false;
#endif
}

std::vector<pid_t> own_descendants() {
  std::map<std::int64_t, std::vector<pid_t>> children;
  std::error_code error;
  for (std::filesystem::directory_iterator entry("/proc", error), end; entry != end;
       entry.increment(error)) {
    const auto process = detail::parse_integer(entry->path().filename().string());
    if (!process) continue;
    if (const auto parent = parent_in_stat(detail::read_start(entry->path() / "stat")))
      children[*parent].push_back(static_cast<pid_t>(*process));
  }
  std::vector<pid_t> found = std::move(children[::getpid()]);
  for (std::size_t at = 0; at < found.size(); ++at) {
    if (const auto node = children.extract(found[at]))
      found.insert(found.end(), node.mapped().begin(), node.mapped().end());
  }
  return found;
}

}  // namespace stepmeter::cli
