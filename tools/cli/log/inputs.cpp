#include "log/inputs.hpp"

#include <algorithm>
#include <filesystem>
#include <list>
#include <set>

#include "log/folder.hpp"
#include "log/log_file.hpp"
#include "model/jobs.hpp"
#include "model/shown_setting.hpp"
#include "statistics/within_run.hpp"

namespace stepmeter::cli {
namespace {

namespace fs = std::filesystem;

/// With what rotation or compression adds to it, as in `run.jsonl.2.gz`.
bool is_named(const fs::path& path, std::initializer_list<std::string_view> extensions) {
  const std::string name = lower(path.filename().string());
  const auto parts = split(name, '.');
  return std::any_of(parts.begin() + 1, parts.end(), [&](std::string_view part) {
    return is_one_of(part.substr(0, part.find('-')), extensions);
  });
}

/// Rotation leaves an empty file beside the one that it filled, such as `run.jsonl.1`.
bool was_rotated(const std::string& path, const Strings& sorted_files) {
  for (auto next = std::upper_bound(sorted_files.begin(), sorted_files.end(), path);
       next != sorted_files.end() && starts_with(*next, path); ++next) {
    const std::string_view added = std::string_view(*next).substr(path.size());
    if (added.size() > 1 && added.find_first_not_of("0123456789.-_") == std::string_view::npos)
      return true;
  }
  return false;
}

void drop_unneeded(Jobs& jobs, const Needs& needs) {
  for (Job& job : jobs) {
    if (!needs.timelines) job.timeline = {};
    if (!needs.slow_steps) job.summary.slow_steps = std::vector<SlowStep>();
  }
}

/// Owns all that has been read, until the jobs are formed.
class InputReader {
 public:
  InputReader(TextOptions options, Needs needs)
      : options_(std::move(options)), needs_(needs), json_(needs) {
    if (needs.intervals == KeptIntervals::all) options_.store = json_.store();
  }

  void read_path(const std::string& path) {
    if (path != "-" && fs::is_directory(path)) return read_folder(path);
    LogFile file = read_log_file(path, false, options_, json_);
    use(file);
  }

  Jobs finish() && {
    runs_.splice(runs_.end(), std::move(json_).finish());
    return form_jobs(std::move(runs_), std::move(saved_));
  }

 private:
  using Kind = LogFile::Kind;

  void use(LogFile& file) {
    if (!file.problem.empty()) throw BadInput(file.problem);
    drop_unneeded(file.saved, needs_);
    saved_.splice(saved_.end(), file.saved);
    runs_.splice(runs_.end(), file.text);
  }

  /// Beside JSON logs, or the result of a sweep's trial, text is the same runs' console output.
  void read_folder(const std::string& folder) {
    const std::size_t read_before = saved_.size() + runs_.size();
    const Strings paths = files_in(folder);
    bool has_records = false;
    std::set<fs::path> trials;
    std::list<LogFile> others;
    for (const std::string& path : paths) {
      LogFile file = read_log_file(path, true, options_, json_);
      has_records = has_records || file.kind == Kind::records;
      if (!file.saved.empty() && file.saved.front().recorded())
        trials.insert(fs::path(path).parent_path());
      if (file.kind == Kind::records || file.kind == Kind::saved) {
        use(file);
      } else if (file.kind != Kind::other_json &&
                 (file.kind != Kind::empty || !was_rotated(path, paths))) {
        if (file.kind != Kind::text && !is_named(path, {"jsonl", "log"})) file.text.clear();
        others.push_back(std::move(file));
      }
    }
    others.remove_if([&](const LogFile& file) {
      return file.kind == Kind::text && trials.count(fs::path(file.path).parent_path()) != 0;
    });
    use_others(folder, others, !has_records && trials.empty());
    if (!has_records && saved_.size() + runs_.size() == read_before)
      say(folder + ": the folder holds no log");
  }

  /// `others` are the folder's files that hold neither records nor a saved summary.
  void use_others(const std::string& folder, std::list<LogFile>& others, bool text_counts) {
    std::size_t left_out = 0;
    for (LogFile& file : others) {
      if (counts_as_run(file, text_counts)) {
        use(file);
      } else if (file.kind == Kind::text) {
        ++left_out;
      } else if (!file.problem.empty() && may_be_log(file.path)) {
        say(file.problem + ". The file is passed over");
      }
    }
    if (left_out > 0) {
      say(fmt::format("{}: only its JSON logs are used, not its {}; name a text log to read it",
                      folder, counted(left_out, "text log")));
    }
  }

  /// A log with no record is a run that died early, and one that cannot be read may hide such a
  /// run. Neither must vanish from a gate.
  static bool counts_as_run(const LogFile& file, bool text_counts) {
    const fs::path extension = fs::path(file.path).extension();
    switch (file.kind) {
      case Kind::reformatted: return true;
      case Kind::text: return text_counts || extension == ".jsonl";
      case Kind::unreadable:
        return is_named(file.path, {"jsonl"}) || (text_counts && is_named(file.path, {"log"}));

      default: return extension == ".jsonl" || (text_counts && extension == ".log");
    }
  }

  static bool may_be_log(const fs::path& path) {
    return !is_named(path, {"tar", "tfevents"}) &&
           (is_named(path, {"jsonl", "ndjson", "json", "log", "out", "err", "txt", "gz"}) ||
            !fs::exists(path));
  }

  TextOptions options_;
  Needs needs_;
  JsonLogs json_;
  Jobs saved_;
  LoggedRuns runs_;
};

}  // namespace

Jobs read_jobs(const Strings& paths, const TextOptions& options, Needs needs) {
  InputReader reader(options, needs);
  for (const std::string& path : paths) reader.read_path(path);
  Jobs jobs = std::move(reader).finish();
  mask_stored_secrets(jobs);
  for (Job& job : jobs) add_rate_margins(job);
  drop_unneeded(jobs, needs);
  return jobs;
}

bool holds_log(const std::string& path, const TextOptions& options) {
  using Kind = LogFile::Kind;
  std::error_code absent;
  if (!fs::is_regular_file(path, absent)) return false;
  try {
    JsonLogs json({false, false});
    const Kind kind = read_log_file(path, true, options, json).kind;
    if (kind == Kind::unreadable) return is_named(path, {"jsonl", "log"});
    return kind == Kind::records || kind == Kind::saved || kind == Kind::text ||
           kind == Kind::reformatted;
  } catch (const BadInput&) {
    return true;  // A damaged log, or one of a later release.
  }
}

}  // namespace stepmeter::cli
