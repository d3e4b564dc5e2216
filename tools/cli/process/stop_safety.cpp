#include "process/stop_safety.hpp"

#include <algorithm>
#include <filesystem>

#include "process/open_files.hpp"
#include "vocabulary.hpp"

namespace stepmeter::cli {
namespace {

/// Null for a file whose calls go on after a stop.
const char* kind_that_a_stop_cuts(const OpenFile& file) {
  if (starts_with(file.target, "socket:")) return "a socket";
  if (is_one_of(file.target, {"anon_inode:[eventpoll]", "anon_inode:[io_uring]"}))
    return "a poller";
  std::error_code closed;
  return std::filesystem::is_fifo(file.link, closed) ? "a pipe" : nullptr;
}

// All pollers have one name, so an inherited one cannot be told from another.
bool is_inherited(const OpenFile& file, pid_t keeper) {
  const std::vector<OpenFile> given = open_files_of(keeper);
  return !starts_with(file.target, "anon_inode:") &&
         std::any_of(given.begin(), given.end(),
                     [&](const OpenFile& each) { return each.target == file.target; });
}

}  // namespace

std::string what_a_stop_would_cut(const std::vector<pid_t>& processes, pid_t keeper,
                                  const std::string& own_folder) {
  for (const pid_t process : processes) {
    for (const OpenFile& file : open_files_of(process)) {
      if (!own_folder.empty() && starts_with(file.target, own_folder)) continue;
      const char* kind = kind_that_a_stop_cuts(file);
      if (kind != nullptr && !is_inherited(file, keeper)) return kind;
    }
  }
  return "";
}

}  // namespace stepmeter::cli
