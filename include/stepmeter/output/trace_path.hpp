// Decides which file a trace goes to, and whether it may replace that file.
#pragma once

#include <cstddef>
#include <cstdio>
#include <filesystem>
#include <string>
#include <system_error>
#include <vector>

#include "stepmeter/api/options.hpp"
#include "stepmeter/log/path_codes.hpp"
#include "stepmeter/output/file_contents.hpp"
#include "stepmeter/system/cgroup.hpp"
#include "stepmeter/system/file.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

/// Makes the file, unless it is there. Returns false if another rank has made it.
STEPMETER_COLD inline bool claim_for_rank(const std::string& path, std::int64_t rank) {
  std::error_code ignored;
  std::filesystem::create_directories(std::filesystem::path(path).parent_path(), ignored);
  if (std::FILE* made = std::fopen(path.c_str(), "wx")) return std::fclose(made) == 0;
  return !std::filesystem::is_regular_file(path, ignored) ||
         contains(read_start(path), fmt::format(", rank {} on ", rank));
}

/// Ranks cannot share a file that each of them rewrites: `a.json` becomes `a.rank1.json`. In
/// containers, or on several hosts, they may even share a pid.
STEPMETER_COLD inline std::string own_path(std::string pattern, const Run& run) {
  if (run.world_size > 1 && !has_code(pattern, 'r') &&
      !(has_code(pattern, 'p') && claim_for_rank(expand_path(pattern, run), run.rank))) {
    const std::size_t dot = pattern.find_last_of("./\\");
    pattern.insert(dot != std::string::npos && pattern[dot] == '.' ? dot : pattern.size(),
                   ".rank%r");
  }
  return expand_path(pattern, run);
}

/// The files that this run logs to, and those of other ranks that `path` could be. Only a rank
/// whose number is in the path is looked at, as a job may have thousands.
STEPMETER_COLD inline std::vector<std::string> logs_near(const std::string& path,
                                                         const Options& options, const Run& run) {
  std::vector<std::string> logs;
  if (options.text != "off")
    logs.emplace_back(options.text == "stdout" ? "/dev/stdout" : "/dev/stderr");
  logs.push_back(options.log_path == "-" ? "/dev/stdout" : expand_path(options.log_path, run));
  if (!has_code(options.log_path, 'r')) return logs;
  std::error_code ignored;
  const std::string names = path + ' ' + std::filesystem::canonical(path, ignored).string();
  for (std::size_t begin = 0; begin < names.size(); ++begin) {
    for (std::size_t size = 1; begin + size <= names.size(); ++size) {
      const auto rank = parse_integer(std::string_view(names).substr(begin, size));
      if (!rank || *rank >= run.world_size) break;
      logs.push_back(expand_path(options.log_path, run, *rank));
    }
  }
  return logs;
}

/// What a trace at `path` would destroy, or null. It makes the file if there is none, because only
/// files that exist can be compared whatever their paths' spelling.
STEPMETER_COLD inline const char* lost_to_trace(const std::string& path, const Options& options,
                                                const Run& run) {
  std::error_code ignored;
  if (!std::filesystem::exists(path, ignored)) File().open(path);
  for (const std::string& log : logs_near(path, options, run)) {
    if (path == log || std::filesystem::equivalent(path, log, ignored)) return "the log";
  }
  if (holds_saved_summary(path)) return "the saved summary";
  return holds_log(path) ? "the log" : nullptr;
}

}  // namespace detail
STEPMETER_NAMESPACE_END
