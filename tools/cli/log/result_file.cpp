#include "log/result_file.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "log/inputs.hpp"
#include "stepmeter/system/file.hpp"

namespace stepmeter::cli {
namespace {

namespace fs = std::filesystem;

/// Such a file may quote names from a log, and is still no log.
bool is_earlier_result(const std::string& path) {
  std::string start(16, '\0');
  std::ifstream(path).read(start.data(), static_cast<std::streamsize>(start.size()));
  return starts_with(start, "<!DOCTYPE html>") || starts_with(start, "<?xml") ||
         starts_with(start, "name,status,") || starts_with(start, "name,run,") ||
         starts_with(start, "# HELP stepmeter");
}

/// A text log that needs `--keyword` is known only by its name. tipc's result is JSON.
bool is_named_as_text_log(const std::string& path) {
  const std::string name = lower(fs::path(path).filename().string()) + '.';
  const int first = std::ifstream(path).get();
  return (contains(name, ".log.") || contains(name, ".out.")) && first != EOF && first != '{';
}

bool is_input(const std::string& path, const std::string& input) {
  std::error_code absent;
  if (input == "-") {
    struct stat given {};
    struct stat target {};
    return ::fstat(STDIN_FILENO, &given) == 0 && ::stat(path.c_str(), &target) == 0 &&
           given.st_dev == target.st_dev && given.st_ino == target.st_ino;
  }
  // In a folder of logs, even an empty file of such a name is read as a run.
  const std::string within = fs::relative(path, input, absent).string();
  const bool log_in_folder = !within.empty() && !starts_with(within, "..") &&
                             is_one_of(fs::path(path).extension().string(), {".jsonl", ".log"});
  return log_in_folder || fs::equivalent(path, input, absent);
}

bool is_among(const std::string& file, const Strings& inputs) {
  return std::any_of(inputs.begin(), inputs.end(), [&](const std::string& input) {
    return !input.empty() && is_input(file, input);
  });
}

[[noreturn]] void refuse_to_replace(const std::string& path, const char* what) {
  throw BadInput(fmt::format("'{}' {}, and would be overwritten. Name another file", path, what));
}

}  // namespace

bool is_executable(const std::string& path) {
  std::string start(4, '\0');
  std::ifstream(path).read(start.data(), static_cast<std::streamsize>(start.size()));
  return ::access(path.c_str(), X_OK) == 0 && (starts_with(start, "#!") || start == "\177ELF");
}

void check_not_given(const std::string& path, const Strings& inputs) {
  if (path.empty() || path == "-") return;
  std::error_code absent;
  const std::string file = file_behind(path).value_or(path);
  // A log that `watch` is to follow may not be there yet.
  const auto will_be_file = [&](const std::string& input) { return file_behind(input) == file; };
  const bool exists = fs::is_regular_file(file, absent);
  if (exists ? is_among(file, inputs) : std::any_of(inputs.begin(), inputs.end(), will_be_file))
    refuse_to_replace(path, "is an input");
  if (exists && is_executable(file)) refuse_to_replace(path, "is a program");
}

Output::Output(std::string path, const Strings& inputs, const TextOptions& options)
    : path_(std::move(path)) {
  check_not_given(path_, inputs);
  std::error_code absent;
  const std::string file = file_behind(path_).value_or(path_);
  if (path_ != "-" && fs::is_regular_file(file, absent) && !is_earlier_result(file) &&
      (is_named_as_text_log(file) || holds_log(file, options)))
    refuse_to_replace(path_, "holds a log or a saved summary");
}

void Output::write(const std::string& text) const {
  write_pieces([&](const WritePiece& write_piece) { write_piece(text); });
}

void Output::write_pieces(const Pieces& produce) const {
  if (path_ == "-") return produce(print);
  replace_file(path_, produce);
}

void Output::replace(const std::string& text) const {
  std::error_code absent;
  if (!file_behind(path_) && fs::exists(path_, absent))
    throw BadInput(fmt::format("cannot replace '{}', which is no regular file", path_));
  write(text);
}

void remove_junit_result(const std::string& path, const Strings& inputs) {
  std::error_code absent;
  const std::optional<fs::path> file = file_behind(path);
  if (!file || is_among(*file, inputs)) return;
  std::string start(128, '\0');
  std::ifstream(*file).read(start.data(), static_cast<std::streamsize>(start.size()));
  if (!starts_with(start, "<?xml") || !contains(start, "<testsuite name=\"stepmeter\"")) return;
  fs::remove(*file, absent);
}

void print(const std::string& text) {
  const std::error_code error = detail::File(stdout).write(text);
  if (error != std::errc::broken_pipe)
    check_written(error, "-");  // Under `| head` the verdict still counts.
}

}  // namespace stepmeter::cli
