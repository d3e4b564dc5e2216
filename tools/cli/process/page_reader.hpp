// Finds and reads meters' live pages, and trusts nothing in them.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "process/live_meter.hpp"
#include "process/open_files.hpp"

namespace stepmeter::cli {

struct PageFile {
  std::string path;  ///< In /proc.
  std::uint64_t inode = 0;
};

/// Those that a process holds open. A forked child holds its parent's too.
std::vector<PageFile> pages_held_by(std::int64_t pid);
/// Those that `memfd_create` has made under that name.
std::vector<PageFile> memory_files_in(const std::vector<OpenFile>& files, const char* name);

/// Owns a read-only mapping, which outlives the meter's process.
class PageReader {
 public:
  explicit PageReader(const PageFile& file);
  /// Null stands for a page of another size.
  explicit PageReader(std::shared_ptr<const detail::PageLayout> page);

  /// Why it cannot be read, to follow "a meter"; empty if it can. Only then do the rest work.
  [[nodiscard]] const std::string& problem() const { return problem_; }
  [[nodiscard]] const Run& run() const { return run_; }
  [[nodiscard]] std::string log_path() const;

  /// Brings its scopes, figures and ending up to date.
  void read(LiveMeter& meter) const;
  [[nodiscard]] LongestScopes longest() const;
  /// The latest scopes, open and ended.
  [[nodiscard]] std::vector<Scope> latest_scopes() const;

  [[nodiscard]] bool has_finished() const;
  /// The one that takes the steps, by the id that its process knows. 0 for a meter of 0.3.
  [[nodiscard]] std::int64_t thread() const;
  /// How many marks the meter has made so far.
  [[nodiscard]] std::uint64_t mark_count() const;
  /// The last of those from `begin` up to `end` that the page still has.
  [[nodiscard]] std::vector<detail::ScopeMark> marks_between(std::uint64_t begin,
                                                             std::uint64_t end) const;
  [[nodiscard]] std::int64_t step_at(const detail::ScopeMark& mark) const;
  [[nodiscard]] Scope scope_at(const detail::ScopeMark& mark) const;

 private:
  [[nodiscard]] std::string name_at(std::size_t place) const;
  [[nodiscard]] std::vector<detail::ScopeMark> last_marks() const;
  /// Returns the scopes that are open after the marks, and adds those that ended to `ended`.
  std::vector<Scope> replay(const std::vector<detail::ScopeMark>& marks,
                            std::vector<Scope>& ended) const;
  void read_progress(LiveMeter& meter) const;

  std::shared_ptr<const detail::PageLayout> page_;
  std::string problem_;
  Run run_;
};

}  // namespace stepmeter::cli
