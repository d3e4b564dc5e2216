// The plain structs that a meter hands to its sinks. Members are named after the log's keys.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "stepmeter/api/version.hpp"

STEPMETER_NAMESPACE_BEGIN

template <class Value>
using ByName = std::map<std::string, Value, std::less<>>;

enum class Stage { warmup, measured, profiled };

/// `incomplete` describes a log with no summary record, or a job with a rank missing.
enum class Status { ok, failed, interrupted, incomplete };

inline const char* to_string(Stage stage) noexcept {
  switch (stage) {
    case Stage::warmup: return "warmup";
    case Stage::measured: return "measured";
    default: return "profiled";
  }
}

inline const char* to_string(Status status) noexcept {
  switch (status) {
    case Status::ok: return "ok";
    case Status::failed: return "failed";
    case Status::interrupted: return "interrupted";
    default: return "incomplete";
  }
}

/// The options that were in force, after the environment had its say.
struct RunOptions {
  std::int64_t log_every = 0;
  std::int64_t warmup_steps = 0;
  std::int64_t first_step = 1;
  std::optional<std::int64_t> max_steps;
  std::optional<std::string> profile;
  std::int64_t ranks_per_replica = 1;
  bool sync = false;
  std::optional<std::string> device;
  std::optional<double> flops_per_sample;
  std::optional<double> peak_flops;
  std::vector<std::string> quiet;
  std::optional<std::int64_t> total_steps = {};
};

/// Where and with what a run took place.
struct Context {
  std::string version;
  std::string host;
  std::int64_t pid = 0;
  std::string clock;
  std::string cpu_model;
  std::optional<double> usable_cpus;  ///< This rank's share of the two limits below.
  std::optional<std::int64_t> allowed_cpus;
  std::optional<double> cpu_quota;
  std::int64_t local_ranks = 1;
  std::string compiler;
  std::optional<bool> optimised;  ///< The source file that called `open`.
  std::vector<std::string> blas;
  std::vector<std::string> openmp;
  std::vector<std::string> libraries;         ///< The real paths of those, and of TensorFlow.
  ByName<std::string> environment;            ///< Only variables that bear on speed.
  ByName<std::string> device;                 ///< Its model, driver and memory.
  std::optional<std::int64_t> pid_namespace;  ///< Tells apart containers that use the same pid.
  std::optional<std::string> launcher;        ///< Whose variables gave the job its id.
  std::optional<std::string> openblas_threading = {};  ///< `serial`, `pthread` or `openmp`.
  std::optional<double> unbound_cpus = {};  ///< What `usable_cpus` would be with no binding.
};

struct Run {
  std::string run;
  std::int64_t rank = 0;
  std::string name;
  std::string unit;
  std::int64_t world_size = 1;
  std::optional<std::string> job;
  std::string started;  ///< UTC, RFC 3339.
  std::map<std::string, std::string> tags;
  RunOptions options;
  Context context;
};

struct PhaseTotal {
  std::int64_t count = 0;
  std::int64_t ns = 0;
};

struct CounterTotal {
  double total = 0;
  std::optional<double> per_second;
};

struct PauseTotal {
  std::int64_t count = 0;
  std::int64_t ns = 0;
  ByName<double> metrics;
  std::optional<std::int64_t> step = {};  ///< That the last of them came in or after.
};

/// A pause that may be long has begun.
struct PauseStart {
  std::string name;
  std::int64_t step = 0;  ///< The open step, or else the next.
  std::int64_t elapsed_ns = 0;
};

/// What a set of completed steps did. Costs are mean seconds per step.
struct Figures {
  std::int64_t steps = 0;
  std::int64_t samples = 0;
  std::optional<std::int64_t> reader_ns = 0;  ///< Empty if any of the steps was a `tick`.
  std::int64_t batch_ns = 0;                  ///< Includes `reader_ns` and `sync_ns`.
  std::int64_t sync_ns = 0;
  std::optional<double> reader_cost;
  std::optional<double> batch_cost;
  std::optional<double> ips;
  std::optional<double> flops_per_second;
  std::optional<double> mfu;
  ByName<PhaseTotal> phases;
  ByName<CounterTotal> counters;
  std::optional<double> flops = {};  ///< As given for each step, or else by its samples.
  std::optional<std::int64_t> step_cpu_ns = {};  ///< Of the whole process, within steps.
  std::optional<std::int64_t> step_cpu_wait_ns =
      {};  ///< The meter's thread was ready, but had no CPU.
  /// False if a device's work may lie outside `batch_ns`. Then no cost or rate is derived from
  /// that.
  bool has_rate = true;
};

/// One of the slowest measured steps.
struct SlowStep {
  std::int64_t step = 0;
  std::int64_t elapsed_ns = 0;  ///< At its end.
  std::int64_t batch_ns = 0;    ///< Includes all the times below.
  std::optional<std::int64_t> reader_ns;
  std::int64_t transfer_ns = 0;
  std::int64_t sync_ns = 0;  ///< What the wait for the device took beyond the usual.
  bool starts_epoch = false;
  ByName<PhaseTotal> phases;
  std::int64_t rank = 0;
  std::optional<std::int64_t> samples = {};
  std::optional<double> flops = {};
  ByName<double> counters = {};
};

/// Memory has been growing steadily, as with a leak.
struct MemoryGrowth {
  double bytes_per_step = 0;
  std::optional<std::string> limit;  ///< The first to be reached: `cgroup`, `host` or `ulimit`.
  std::optional<std::int64_t> limit_step;  ///< At which it will be.
  /// If it grows at pauses, and not in the steps: those that came before each of its last jumps.
  std::vector<std::string> pauses = {};
  std::optional<double> bytes_per_pause = {};
};

/// Memory has been growing from each meter of the process to the next.
struct GrowthOverMeters {
  double bytes_per_meter = 0;
  std::int64_t earlier_meters = 0;
  std::int64_t bytes = 0;  ///< When this one opened.
};

struct Interval : Figures {
  Stage stage = Stage::measured;
  std::optional<std::int64_t> epoch;
  std::int64_t step = 0;  ///< The last number taken.
  std::int64_t elapsed_ns = 0;
  std::int64_t paused_ns = 0;  ///< Since the interval before.
  ByName<double> metrics;      ///< The last value of each.
  ByName<double> metric_means;
  ByName<PauseTotal> pauses;                      ///< Those that ended since the interval before.
  std::optional<std::int64_t> time_left_ns = {};  ///< Until `total_steps`, at the recent pace.
  std::optional<std::int64_t> slowest_step = {};
  std::optional<std::int64_t> slowest_ns = {};
  std::vector<SlowStep> slow_steps = {};          ///< That step, if it is among the run's so far.
  std::optional<std::int64_t> memory_bytes = {};  ///< Resident, less pages backed by files.
  std::optional<MemoryGrowth> memory_growth = {};
  std::int64_t outside_ns = 0;  ///< Before its steps, and after the run's first.
};

/// Seconds.
struct Quantiles {
  std::optional<double> min;
  std::optional<double> p50;
  std::optional<double> p90;
  std::optional<double> p99;
  std::optional<double> max;
};

/// `count` steps took `ns`, to within 0.4%.
struct Bucket {
  std::int64_t ns = 0;
  std::int64_t count = 0;
};

/// The seven parts of wall time.
struct TimeParts {
  std::int64_t warmup = 0;
  std::int64_t measured = 0;
  std::int64_t profiled = 0;
  std::int64_t paused = 0;
  std::int64_t aborted = 0;
  std::int64_t outside = 0;
  std::int64_t meter = 0;

  std::int64_t& of(Stage stage) noexcept {
    if (stage == Stage::measured) return measured;
    return stage == Stage::warmup ? warmup : profiled;
  }
};

struct SpanTotal {
  std::int64_t count = 0;
  std::int64_t ns = 0;          ///< On the device.
  std::int64_t enqueue_ns = 0;  ///< On the host.
};

/// Of the spans of measured steps.
struct DeviceTimes {
  ByName<SpanTotal> spans;
  std::vector<std::int64_t> stream_ns;  ///< Each stream's busy time, in order of first use.
  std::int64_t busy_ns = 0;             ///< The union of all spans.
  std::int64_t overlap_ns = 0;          ///< The sum of the streams' times, less their union.
  bool overlap_is_upper_bound = false;
  std::optional<double> idle_share;  ///< Empty if spans were dropped.
  std::int64_t dropped = 0;
};

struct MessageTotal {
  std::int64_t messages = 0;
  std::int64_t bytes = 0;
  std::int64_t ns = 0;
};

/// Of the transfers of measured steps. The fit is time = latency + bytes / bandwidth.
struct TransferTotal : MessageTotal {
  std::vector<MessageTotal> sizes;  ///< One for each doubling of size that was used, ascending.
  std::optional<double> latency;    ///< Seconds.
  std::optional<double> bandwidth;  ///< Bytes per second.
};

/// Of the measured steps that had a transfer.
struct Balance {
  std::int64_t steps = 0;
  std::int64_t batch_ns = 0;
  std::int64_t transfer_ns = 0;
  std::int64_t least_transfer_ns = 0;  ///< In one step. It is taken to hold no wait for others.
  Quantiles own_quantiles;             ///< Of a step less its transfers.
};

/// What the process used from the end of warm-up to `finish`, by the machine's own clock.
struct Resources {
  std::int64_t period_ns = 0;
  std::optional<std::int64_t> cpu_ns;
  std::optional<std::int64_t> cpu_wait_ns;   ///< Ready to run, summed over threads.
  std::optional<std::int64_t> throttled_ns;  ///< Of the whole cgroup, summed over CPUs.
  std::optional<std::int64_t> threads;
  std::optional<std::int64_t> active_threads;  ///< They ran at all.
  std::optional<std::int64_t> busy_threads;    ///< They wanted a CPU for half of the period.
  std::optional<std::int64_t> peak_memory_bytes;
  // Runtimes load, and start their threads, at first use. So these two are looked at again.
  std::optional<double> usable_cpus;
  std::vector<std::string> libraries;
  std::optional<std::int64_t> memory_limit_bytes = {};  ///< Of the cgroup.
  std::optional<bool> child_processes = {};             ///< Whether there were any.
  /// Of all threads but the meter's, ended ones included.
  std::optional<std::int64_t> other_threads_cpu_ns = {};
  std::optional<GrowthOverMeters> growth_over_meters = {};
};

struct Finding {
  std::string id;
  std::string message;
  ByName<double> figures = {};  ///< What the message was made from, as is the next.
  ByName<std::string> names = {};
};

/// Its figures are over measured steps only.
struct Summary : Figures {
  Status status = Status::ok;
  ByName<double> metrics;
  Quantiles batch_quantiles;
  std::string quantiles_of = "step";
  std::vector<Bucket> batch_histogram;
  std::optional<std::int64_t> slowest_step;
  std::int64_t wall_ns = 0;
  TimeParts time_ns;
  ByName<PauseTotal> pauses;
  std::int64_t wall_samples = 0;  ///< Of all completed steps, whatever their stage.
  std::optional<double> wall_ips;
  ByName<TransferTotal> transfers;
  std::optional<DeviceTimes> device;
  std::optional<Resources> resources;
  std::vector<Finding> findings;
  std::int64_t aborted_steps = 0;  ///< Of any stage.
  /// The pauses from the last step of warm-up to the end of the last measured step.
  std::optional<std::int64_t> paused_amid_steps_ns;
  std::vector<std::string> not_finite;    ///< Metrics that ever were so; a pause's as `pause/name`.
  std::vector<SlowStep> slow_steps = {};  ///< The eight slowest, slowest first.
  std::optional<Balance> balance = {};    ///< Empty with `sync`, as times on the host tell nothing.
  bool status_given = false;  ///< The program called `finish`, so no exit code changes the status.
  ByName<std::string> cuda_device =
      {};  ///< That the meter waited for by itself: model, driver, memory.
  /// Under `stepmeter ab`: the sums of the measured steps that began a turn.
  std::optional<Figures> lead_ins = {};
  std::optional<std::int64_t> memory_bytes =
      {};  ///< At the last record before the end, as is the next.
  std::optional<MemoryGrowth> memory_growth = {};
  std::int64_t outside_amid_steps_ns = 0;  ///< Between the first step and the last.
};

STEPMETER_NAMESPACE_END
