// Reads the output of `summary --json`, which serves as a small baseline.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "log/line_reader.hpp"
#include "model/job.hpp"

namespace stepmeter::cli {

/// Finds saved summaries among the lines of a file, where `cat` or `>>` may have put several.
/// It holds the text of one run at a time, so a summary may have any size.
class SavedSummaries {
 public:
  /// `among_others`: the file was not named, so its `{"runs":[` may be another tool's.
  SavedSummaries(const LineReader& lines, bool among_others)
      : lines_(lines), among_others_(among_others) {}

  /// Returns true if the line is part of one.
  bool take(std::string_view line) {
    if (frame_.empty() && (line.empty() || (line[0] != '{' && line[0] > ' '))) return false;
    return take_likely(line);
  }

  /// Whether the next line must be taken, whatever it holds.
  [[nodiscard]] bool in_progress() const { return !frame_.empty(); }
  [[nodiscard]] bool found_any() const { return found_any_; }

  /// Throws for one that is cut short.
  Jobs finish();

 private:
  enum class Place { before_runs, between_runs, in_run, after_runs };
  enum class Writer { unknown, stepmeter, other_tool };

  bool take_likely(std::string_view line);
  void take_text(std::string_view text);
  /// Returns how much of the text belongs to the present place.
  std::size_t take_part(std::string_view text);
  void keep(std::string& kept, std::string_view text);
  void end_run();
  void end_summary();
  void add_job(Job job);

  const LineReader& lines_;
  bool among_others_;
  bool found_any_ = false;
  Place place_ = Place::before_runs;
  Writer writer_ = Writer::unknown;
  std::int64_t depth_ = 0;  ///< Of the braces of the run, or of the summary after its runs.
  std::string frame_;       ///< The text of a `SavedFrame`, with the line ends of its runs.
  std::int64_t frame_line_ = 0;
  std::string run_;
  std::int64_t run_line_ = 0;
  Jobs jobs_;
};

}  // namespace stepmeter::cli
