// The layout of the live page, which a meter writes and `stepmeter watch` reads.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "stepmeter/live/progress.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

constexpr const char* page_file_name = "stepmeter-live";
/// Names a file through which `stepmeter watch` gets a copy of every record.
constexpr const char* watch_log_variable = "STEPMETER_WATCH_LOG";

/// The time after a `steps()` range is shown as a first pause of this name, here and in the log.
constexpr const char* outside_name = "outside";

/// `first_pause` is one of a name that the run has not had before.
enum class ScopeKind : std::uint32_t {
  reader,
  step,
  sync,
  phase,
  transfer,
  reading,
  pause,
  first_pause
};

/// A scope's kind, and the place of its name in `PageLayout::names`.
constexpr std::uint32_t scope_code(ScopeKind kind, std::uint32_t name = 0) noexcept {
  return name << 4U | static_cast<std::uint32_t>(kind);
}

/// From `ns` on the steady clock, this scope is the innermost.
struct ScopeMark {
  static constexpr unsigned step_shift = 24;
  /// The scope was open before, and one inside it has ended.
  static constexpr std::uint32_t resumes = 8;

  std::int64_t ns;
  std::uint64_t code;  ///< The step's low 40 bits, `scope_code` and `resumes`.
};

struct LongestPause {
  std::atomic<std::int64_t> ns;
  std::atomic<std::uint32_t> name;  ///< Its place in `PageLayout::names`; 0 for a free entry.
};

/// As in the last interval. Each is 0 or empty if it is unknown.
struct PageMemory {
  std::int64_t bytes;
  double bytes_per_step;
  std::int64_t limit_step;
  std::array<char, 8> limit;
};

/// It begins as zeros. Every release keeps the first field, and changes its value if another moves.
struct PageLayout {
  static constexpr std::uint64_t this_layout = 0x7374'6570'0000'0001;

  std::atomic<std::uint64_t> layout;  ///< Stored last.
  std::atomic<std::uint64_t> mark_count;
  std::atomic<std::int64_t> longest_ns;  ///< Of any step, pause or wait for the device.
  std::atomic<std::uint32_t> completed;  ///< 1 once a step is.
  std::atomic<std::uint32_t> ending;     ///< 0 until `finish`; then 1 more than the `Status`.
  std::atomic<std::uint64_t> progress_version;  ///< Odd while `progress` changes.
  Progress progress;
  std::array<ScopeMark, 4096> marks;  ///< A ring.
  std::array<char, 32768> names;      ///< Each ends in a NUL. The first is empty.
  std::array<char, 16384> run;        ///< JSON, as in the log.
  std::array<char, 3016> log_path;
  std::atomic<std::int64_t> thread;           ///< The id of the one that takes the steps.
  PageMemory memory;                          ///< `progress_version` guards it too.
  std::atomic<std::int64_t> longest_step_ns;  ///< After warm-up; 0 until one is known.
  std::array<LongestPause, 64> longest_pauses;
  std::atomic<std::uint32_t> status_given;  ///< As in the summary. Stored before `ending`.
  std::atomic<std::uint32_t> exit_code;     ///< As in the record `exit`.
};

static_assert(sizeof(PageLayout) <= 256 << 10);

}  // namespace detail
STEPMETER_NAMESPACE_END
