// A run: all that the logs tell of one meter. A job has the same figures, for several runs.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "model/interval_store.hpp"
#include "model/memory_curve.hpp"
#include "model/timeline.hpp"
#include "outcome.hpp"
#include "stepmeter/api/records.hpp"
#include "stepmeter/log/loss_names.hpp"

namespace stepmeter::cli {

using Tags = decltype(Run::tags);

/// What `tail_metrics` are means of, from the most exact to the least.
enum class TailBasis {
  steps,      ///< Every value, on every rank.
  intervals,  ///< The last value of each interval or line, on every rank.
  rank_0,     ///< The same on rank 0 alone, as 0.1 saved it.
};

inline const char* to_string(TailBasis corrections) {
  if (corrections == TailBasis::steps) return "steps";
  return corrections == TailBasis::intervals ? "intervals" : "rank_0";
}

/// More than hosts' clocks differ, a rank takes to start, or one night's runs lie apart.
constexpr double long_silence_seconds = 3600;

/// The name of a run whose `run` record is lost.
constexpr const char* unknown_name = "unknown";

/// How a pause's metric is named wherever it stands beside those of steps.
inline std::string pause_metric_name(const std::string& pause, const std::string& metric) {
  return pause + '/' + metric;
}

/// Whether a metric is the loss, or is named after it, as `eval/loss` and `train_loss` are.
inline bool is_loss(std::string_view metric, std::string_view loss) {
  return detail::loss_kind(metric, loss) != detail::LossKind::none;
}

/// Whether its times can be held against those of another run.
inline bool has_real_clock(const Run& run) { return !is_one_of(run.context.clock, {"manual", ""}); }

/// What a run is known by when it comes again. What is not known of it matches anything.
struct RunIdentity {
  std::string run;
  std::int64_t rank = 0;
  std::optional<std::string> started;
  std::optional<std::int64_t> checksum;  ///< Of its figures, once it has finished.

  template <class Self, class Field>
  static void each(Self& self, Field& field) {
    field("run", self.run);
    field("rank", self.rank);
    field("started", self.started);
    field("checksum", self.checksum);
  }
};

/// Small enough to pass unchanged through a tool that reads all numbers as doubles.
std::int64_t checksum_of(const Figures& figures);

/// What runs and jobs have alike.
struct Measurement {
  Run run;
  Summary summary;
  std::string source;                   ///< The file.
  std::optional<std::int64_t> records;  ///< How many lines gave a rate, where there are no sums.
  ByName<double> tail_metrics;          ///< Means over the last tenth of the steps.
  TailBasis tail_basis = TailBasis::intervals;
  Strings notes;  ///< What a reader of its figures must know, such as a missing rank.
  Timeline timeline;
  MemoryCurve memory_curve;  ///< Empty unless the command asked for it.
  JobIntervals intervals;    ///< Empty unless the command asked for them.
  double start_seconds = 0;  ///< Since 1970. It puts runs in order, and may be a guess.
  std::optional<std::int64_t> exit_code;  ///< Of its process, if that is known and is not 0.
  std::vector<RunIdentity> members;       ///< One for each meter that is known by an id.
  std::optional<double> batch_size;       ///< Of one meter's measured step.
  double aborted_share = 0;               ///< Of the steps, in the run that aborted most.
  std::optional<std::int64_t> cpu_ns;     ///< Of all its processes, after warm-up.
  bool recovered = false;  ///< Its figures come from intervals, for want of a summary.
  bool nameless = false;   ///< No record tells which program it was.

  // Other trainers' logs lack these.
  bool has_sums = true;       ///< Of steps, samples and times, and so phases too.
  bool has_own_name = true;   ///< Otherwise it has the default.
  bool has_own_start = true;  ///< Otherwise it has its file's time.

  [[nodiscard]] bool measured() const { return summary.steps > 0 || summary.ips; }
  [[nodiscard]] double end_seconds() const { return start_seconds + to_seconds(summary.wall_ns); }

  /// Of the step time.
  [[nodiscard]] std::optional<double> reader_share() const;
  /// Resident, since its process began. Only a summary has it.
  [[nodiscard]] std::optional<std::int64_t> peak_memory_bytes() const {
    return summary.resources ? summary.resources->peak_memory_bytes : std::nullopt;
  }
  /// The first metric that is the loss, or named after it, and ever was not finite; else empty. One
  /// of another name than `loss` is excused if it is among those that are `usually` so.
  [[nodiscard]] std::string diverged_loss(const std::string& loss,
                                          const Strings& usually = {}) const;
  /// Null if it has none of that id.
  [[nodiscard]] const Finding* finding(std::string_view id) const;
  /// Whether both took most of the shorter one's time, by real clocks.
  [[nodiscard]] bool ran_beside(const Measurement& other) const;

  /// Sets what follows from the figures of one meter. Without `counted_aborts`, aborted steps are
  /// also judged by their time.
  void derive_figures(bool counted_aborts);
  void note_not_finite(const std::string& name);
  /// For the last run of a process to end, once it has its summary if it has any.
  void take_exit_code(std::int64_t code);
};

struct LoggedRun : Measurement {
  /// All that is known of it until its `run` record comes.
  void identify(const std::string& id, std::int64_t rank);
  /// From its `run` record, which lacks the id and the rank that it already has.
  void describe(Run record);

  /// It makes a run as large as a job. Each job can then take the place on the heap that the run
  /// before has left, which saves a quarter of the memory for many runs.
  std::array<char, 192> room_for_job{};
};

using Runs = std::vector<LoggedRun*>;
/// Those of a job's runs that took measured steps.
using Workers = std::vector<const LoggedRun*>;
/// What stands before a run's own message among those of its job, such as `rank 2: `.
using RunLabel = std::string (*)(const LoggedRun&);

/// The last value of each metric, of steps and of pauses.
ByName<double> last_metrics(const Summary& summary);

/// A value that is there already stays, unless the other is not finite.
void merge_metrics(ByName<double>& metrics, const ByName<double>& others);

/// Adds the counts and times. A metric of `more` replaces the one before.
void add_pauses(ByName<PauseTotal>& totals, const ByName<PauseTotal>& more);

/// Seconds since 1970 of a log's `started`; 0 if it is no time.
double seconds_of(const std::string& started);
/// The reverse, in UTC.
std::string time_text(double seconds);
double seconds_since_1970();

}  // namespace stepmeter::cli
