// Decides whether a trace may replace the file that its path leads to.
#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <system_error>
#include <vector>

#include "stepmeter/api/options.hpp"
#include "stepmeter/output/file_contents.hpp"
#include "stepmeter/output/run_record.hpp"
#include "stepmeter/system/file.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

/// The files that this run logs to, and those of other ranks that `path` could be. Only a rank
/// whose number is in the path is looked at, as a job may have thousands.
STEPMETER_COLD inline std::vector<std::string> logs_near(const std::string& path,
                                                         const Options& options, Run run) {
  std::vector<std::string> logs;
  if (options.text != "off") logs.push_back("/dev/" + options.text);
  logs.push_back(options.log_path == "-" ? "/dev/stdout" : expand_path(options.log_path, run));
  if (!contains(options.log_path, "%r")) return logs;
  std::error_code ignored;
  const std::string names = path + ' ' + std::filesystem::canonical(path, ignored).string();
  for (std::size_t begin = 0; begin < names.size(); ++begin) {
    for (std::size_t size = 1; begin + size <= names.size(); ++size) {
      const auto rank = parse_integer(std::string_view(names).substr(begin, size));
      if (!rank || *rank >= run.world_size) break;
      run.rank = *rank;
      logs.push_back(expand_path(options.log_path, run));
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
