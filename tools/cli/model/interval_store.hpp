// Keeps the intervals of long runs for the commands that need each one, in little memory.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "model/temporary_file.hpp"
#include "stepmeter/api/records.hpp"

namespace stepmeter::cli {

/// Owns packed intervals: the newest in memory, and the others in a temporary file.
class IntervalStore {
 public:
  /// Returns its place. Throws if the temporary file cannot be written.
  std::uint64_t put(const Interval& interval);
  [[nodiscard]] Interval get(std::uint64_t place) const;
  /// No place is valid after it.
  void clear();

 private:
  void write_out();

  std::optional<ScratchFile> file_;
  std::uint64_t written_ = 0;
  std::string newest_;
};

/// The intervals of one meter, and when and how it ended.
struct MeterIntervals {
  struct Entry {
    std::int64_t step;  ///< In a text log, the number of the record.
    std::uint64_t place;
  };

  explicit MeterIntervals(std::shared_ptr<IntervalStore> shared) : store(std::move(shared)) {}

  void add(const Interval& interval, std::int64_t step) {
    entries.push_back({step, store->put(interval)});
  }
  /// Puts the entries in order, each step once.
  void sort();
  void note_start(const Run& run, double seconds);
  void note_summary(const Summary& summary);

  std::shared_ptr<IntervalStore> store;
  std::deque<Entry> entries;
  std::int64_t rank = 0;
  double start_seconds = 0;
  std::int64_t log_every = 0;  ///< 0 if it is unknown.
  bool is_open = false;        ///< More may come.
  std::int64_t wall_ns = 0;    ///< Up to its last record.
  // These come from its summary, which also has the pauses after the last interval.
  Status status = Status::incomplete;
  std::int64_t aborted_steps = 0;
  std::int64_t paused_ns = 0;
  ByName<PauseTotal> pauses;
};

/// Those of one job, in order of rank.
using JobIntervals = std::vector<std::shared_ptr<MeterIntervals>>;

}  // namespace stepmeter::cli
