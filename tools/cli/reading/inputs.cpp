#include "reading/inputs.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <iterator>

#include "reading/json_logs.hpp"
#include "reading/saved_summary.hpp"
#include "reading/text_log.hpp"
#include "stepmeter/system/process.hpp"

namespace stepmeter::cli {
namespace {

namespace fs = std::filesystem;

/// What lies beside logs in a results folder.
bool is_never_a_log(const fs::path& path) {
  return is_one_of(
      lower(path.extension().string()),
      {".html",   ".xml",      ".csv",    ".tsv",         ".md",    ".png", ".svg",  ".pdf",
       ".sqlite", ".nsys-rep", ".qdstrm", ".ncu-rep",     ".trace", ".pt",  ".pth",  ".bin",
       ".ckpt",   ".pdparams", ".pdopt",  ".safetensors", ".sh",    ".py",  ".yaml", ".yml"});
}

Strings files_in(const std::string& folder) {
  Strings files;
  for (fs::recursive_directory_iterator entry(folder), end; entry != end; ++entry) {
    if (starts_with(entry->path().filename().string(), ".")) {
      entry.disable_recursion_pending();
    } else if (entry->is_regular_file() && !is_never_a_log(entry->path())) {
      files.push_back(entry->path().string());
    }
  }
  std::sort(files.begin(), files.end());
  return files;
}

/// A text log has no start time that we can read, so its file's time puts it in order.
std::string time_of_file(const std::string& path) {
  struct stat status {};
  if (path == "-" || ::stat(path.c_str(), &status) != 0) return "";
  return detail::rfc3339(std::chrono::system_clock::from_time_t(status.st_mtime));
}

class InputReader {
 public:
  explicit InputReader(const TextOptions& options) : options_(options) {}

  void read_path(const std::string& path) {
    if (path != "-" && fs::is_directory(path)) return read_folder(path);
    if (auto text = read_file(path)) inputs_.whole.push_back(std::move(*text));
  }

  Inputs finish() && {
    for (const std::string& path : json_.begin_second_pass()) {
      LineReader lines(path);
      RecordScanner records(lines, json_);
      for (auto block = lines.next_block(); !block.empty(); block = lines.next_block()) {
        lines.each_line(block, [&](std::string_view line) { records.take(line); });
      }
      records.report_damage();
    }
    inputs_.ranks = std::move(json_).finish();
    return std::move(inputs_);
  }

 private:
  /// A log with no record is a run that died early, and must not vanish from a gate. Beside JSON
  /// logs, though, text is the same runs' console output.
  void read_folder(const std::string& folder) {
    const std::size_t json_before = json_files_;
    const std::size_t whole_before = inputs_.whole.size();
    Jobs texts;
    for (const std::string& file : files_in(folder)) {
      if (auto text = read_file(file)) texts.push_back(std::move(*text));
    }
    const bool has_json = json_files_ > json_before;
    std::size_t left_out = 0;
    for (Job& text : texts) {
      const fs::path extension = fs::path(text.source).extension();
      if (extension == ".jsonl" || (!has_json && (text.records > 0 || extension == ".log"))) {
        inputs_.whole.push_back(std::move(text));
      } else if (text.records > 0) {
        ++left_out;
      }
    }
    if (left_out > 0) {
      say(fmt::format("{}: only its JSON logs are used, not its {}; name a text log to read it",
                      folder, counted(left_out, "text log")));
    }
    if (!has_json && inputs_.whole.size() == whole_before)
      say(folder + ": the folder holds no log");
  }

  /// Returns the run of a text log.
  std::optional<Job> read_file(const std::string& path) {
    LineReader lines(path);
    std::string_view block = lines.next_block();
    if (is_saved_summary(block)) {
      for (Job& job : read_saved_summary(lines, block)) inputs_.whole.push_back(std::move(job));
      return std::nullopt;
    }
    json_.begin_file(lines.name(), path != "-" && fs::is_regular_file(path));
    RecordScanner records(lines, json_);
    const bool by_default = options_.keyword.empty();
    TextLog text(lines, by_default ? "ips:" : options_.keyword, options_.skip, options_.loss);
    TextLog second_choice(lines, "avg_ips:", options_.skip, options_.loss);
    for (; !block.empty(); block = lines.next_block()) {
      const bool search = records.found_any() || RecordScanner::may_hold_records(block);
      lines.each_line(block, [&](std::string_view line) {
        if (search) records.take(line);
        if (records.found_any()) return;
        text.take(line);
        if (by_default && text.empty()) second_choice.take(line);
      });
    }
    records.report_damage();
    if (records.found_any() && json_.took_any()) {
      ++json_files_;
      return std::nullopt;
    }
    Job job = std::move(text.empty() && !second_choice.empty() ? second_choice : text).finish();
    job.run.started = time_of_file(path);
    return job;
  }

  const TextOptions& options_;
  JsonLogs json_;
  Inputs inputs_;
  std::size_t json_files_ = 0;
};

}  // namespace

Inputs read_inputs(const Strings& paths, const TextOptions& options) {
  InputReader reader(options);
  for (const std::string& path : paths) reader.read_path(path);
  return std::move(reader).finish();
}

}  // namespace stepmeter::cli
