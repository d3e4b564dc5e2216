// Tells whether processes are saving: writing a megabyte a second or more to files.
#pragma once

#include <cmath>
#include <cstdint>
#include <map>
#include <optional>
#include <utility>
#include <vector>

namespace stepmeter::cli {

/// Owns the last look at what some processes have written. A leaky bucket: each megabyte buys them
/// time, which carries them over the gaps between bursts. Times are seconds on the steady clock.
class Saving {
 public:
  /// However much they wrote, a gap may last `longest_gap_seconds`, unless they wait for the disk.
  explicit Saving(double longest_gap_seconds) : longest_gap_seconds_(longest_gap_seconds) {}

  void look(double now, const std::vector<std::int64_t>& processes);
  /// What they wrote up to the last look was no save.
  void forget() { saves_until_ = may_flush_until_ = -HUGE_VAL; }
  /// The watcher was stopped for so long, and so the processes may have been.
  void excuse(double seconds);

  [[nodiscard]] double looked_at() const { return looked_at_; }
  /// By the last look. If not, a new one may find that they have written since.
  [[nodiscard]] bool goes_on_at(double now) const { return now < saves_until_; }

 private:
  struct File {
    std::int64_t size = 0;
    std::int64_t allocated_bytes = 0;
    std::pair<std::int64_t, std::int64_t> changed_at;
  };

  /// In bytes. No one of the kernel's counts covers all ways to write a file, and only those.
  struct Counts {
    std::int64_t for_disks = 0;          ///< Also through a mapping, but not to tmpfs or FUSE.
    std::int64_t in_calls = 0;           ///< Of `write` calls that have returned, also to pipes.
    std::int64_t mapped_from_tmpfs = 0;  ///< The pages that they have touched.
    std::int64_t in_tmpfs_of_host = 0;   ///< Whoever wrote them.
    std::map<std::pair<std::uint64_t, std::uint64_t>, File> files;  ///< Open for writing.

    void add_process(std::int64_t pid);
    [[nodiscard]] std::int64_t bytes_since(const Counts& before) const;
  };

  double longest_gap_seconds_;
  std::optional<Counts> counts_;
  double looked_at_ = -HUGE_VAL;
  double saves_until_ = -HUGE_VAL;
  double may_flush_until_ = -HUGE_VAL;  ///< The same, with no bound on a gap.
};

}  // namespace stepmeter::cli
