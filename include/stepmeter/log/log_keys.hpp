// The log's keys, for the writer and the reader alike.
#pragma once

#include <string_view>
#include <type_traits>

#include "stepmeter/api/records.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

constexpr int log_version = 1;

/// Every record begins with this, and then the version.
constexpr std::string_view record_start = "{\"stepmeter\":";

/// What stands in every record after the version.
struct Envelope {
  std::string type;
  std::string run;
  std::int64_t rank = 0;
};

/// The process that opened the meter is exiting, with a code other than 0.
struct Exit {
  std::int64_t code = 0;
};

/// A record that is not listed below lists its own keys.
template <class Record>
struct Keys {
  template <class Self, class Field>
  static void each(Self& record, Field& field) {
    Record::each(record, field);
  }
};

/// Calls `field(key, member)` for each member of a record, const or not, in the log's order.
template <class Record, class Field>
void for_each_field(Record& record, Field&& field) {
  Keys<std::remove_const_t<Record>>::each(record, field);
}

// A key is its member's name.
#define STEPMETER_KEYS(Record, ...)                \
  template <>                                      \
  struct Keys<Record> {                            \
    template <class Self, class Field>             \
    static void each(Self& record, Field& field) { \
      __VA_ARGS__;                                 \
    }                                              \
  }
#define STEPMETER_KEY(member) field(std::string_view(#member), record.member)

// clang-format off
STEPMETER_KEYS(Envelope, STEPMETER_KEY(type), STEPMETER_KEY(run), STEPMETER_KEY(rank));
STEPMETER_KEYS(Exit, STEPMETER_KEY(code));
STEPMETER_KEYS(PauseStart, STEPMETER_KEY(name), STEPMETER_KEY(step), STEPMETER_KEY(elapsed_ns));

STEPMETER_KEYS(RunOptions,
  STEPMETER_KEY(log_every), STEPMETER_KEY(warmup_steps), STEPMETER_KEY(first_step),
  STEPMETER_KEY(max_steps), STEPMETER_KEY(profile), STEPMETER_KEY(ranks_per_replica),
  STEPMETER_KEY(sync), STEPMETER_KEY(device), STEPMETER_KEY(flops_per_sample),
  STEPMETER_KEY(peak_flops), STEPMETER_KEY(quiet), STEPMETER_KEY(total_steps));

STEPMETER_KEYS(Context,
  STEPMETER_KEY(version), STEPMETER_KEY(host), STEPMETER_KEY(pid), STEPMETER_KEY(clock),
  STEPMETER_KEY(cpu_model), STEPMETER_KEY(usable_cpus), STEPMETER_KEY(allowed_cpus),
  STEPMETER_KEY(cpu_quota), STEPMETER_KEY(local_ranks), STEPMETER_KEY(compiler),
  STEPMETER_KEY(optimised), STEPMETER_KEY(blas), STEPMETER_KEY(openmp), STEPMETER_KEY(libraries),
  STEPMETER_KEY(environment), STEPMETER_KEY(device), STEPMETER_KEY(pid_namespace),
  STEPMETER_KEY(launcher),
  STEPMETER_KEY(openblas_threading), STEPMETER_KEY(unbound_cpus));

STEPMETER_KEYS(Run,
  STEPMETER_KEY(name), STEPMETER_KEY(unit), STEPMETER_KEY(world_size), STEPMETER_KEY(job),
  STEPMETER_KEY(started), STEPMETER_KEY(tags), STEPMETER_KEY(options), STEPMETER_KEY(context));

STEPMETER_KEYS(PhaseTotal, STEPMETER_KEY(count), STEPMETER_KEY(ns));
STEPMETER_KEYS(CounterTotal, STEPMETER_KEY(total), STEPMETER_KEY(per_second));
STEPMETER_KEYS(PauseTotal, STEPMETER_KEY(count), STEPMETER_KEY(ns), STEPMETER_KEY(metrics),
  STEPMETER_KEY(step));

STEPMETER_KEYS(Figures,
  STEPMETER_KEY(steps), STEPMETER_KEY(samples), STEPMETER_KEY(reader_ns), STEPMETER_KEY(batch_ns),
  STEPMETER_KEY(sync_ns), STEPMETER_KEY(reader_cost), STEPMETER_KEY(batch_cost), STEPMETER_KEY(ips),
  STEPMETER_KEY(flops_per_second), STEPMETER_KEY(mfu), STEPMETER_KEY(phases),
  STEPMETER_KEY(counters), STEPMETER_KEY(flops), STEPMETER_KEY(step_cpu_ns),
  STEPMETER_KEY(step_cpu_wait_ns), STEPMETER_KEY(has_rate));

STEPMETER_KEYS(SlowStep,
  STEPMETER_KEY(step), STEPMETER_KEY(elapsed_ns), STEPMETER_KEY(batch_ns), STEPMETER_KEY(reader_ns),
  STEPMETER_KEY(transfer_ns), STEPMETER_KEY(sync_ns), STEPMETER_KEY(starts_epoch),
  STEPMETER_KEY(phases), STEPMETER_KEY(rank), STEPMETER_KEY(samples), STEPMETER_KEY(flops),
  STEPMETER_KEY(counters));

STEPMETER_KEYS(MemoryGrowth,
  STEPMETER_KEY(bytes_per_step), STEPMETER_KEY(limit), STEPMETER_KEY(limit_step),
  STEPMETER_KEY(pauses), STEPMETER_KEY(bytes_per_pause));
STEPMETER_KEYS(GrowthOverMeters,
  STEPMETER_KEY(bytes_per_meter), STEPMETER_KEY(earlier_meters), STEPMETER_KEY(bytes));

STEPMETER_KEYS(Interval,
  STEPMETER_KEY(stage), STEPMETER_KEY(epoch), STEPMETER_KEY(step), STEPMETER_KEY(elapsed_ns),
  STEPMETER_KEY(paused_ns), STEPMETER_KEY(metrics), Keys<Figures>::each(record, field),
  STEPMETER_KEY(metric_means), STEPMETER_KEY(pauses), STEPMETER_KEY(time_left_ns),
  STEPMETER_KEY(slowest_step), STEPMETER_KEY(slowest_ns), STEPMETER_KEY(slow_steps),
  STEPMETER_KEY(memory_bytes), STEPMETER_KEY(memory_growth), STEPMETER_KEY(outside_ns));

STEPMETER_KEYS(Quantiles,
  STEPMETER_KEY(min), STEPMETER_KEY(p50), STEPMETER_KEY(p90), STEPMETER_KEY(p99),
  STEPMETER_KEY(max));
STEPMETER_KEYS(Bucket, STEPMETER_KEY(ns), STEPMETER_KEY(count));
STEPMETER_KEYS(TimeParts,
  STEPMETER_KEY(warmup), STEPMETER_KEY(measured), STEPMETER_KEY(profiled), STEPMETER_KEY(paused),
  STEPMETER_KEY(aborted), STEPMETER_KEY(outside), STEPMETER_KEY(meter));
STEPMETER_KEYS(SpanTotal,
  STEPMETER_KEY(count), STEPMETER_KEY(ns), STEPMETER_KEY(enqueue_ns));
STEPMETER_KEYS(DeviceTimes,
  STEPMETER_KEY(spans), STEPMETER_KEY(stream_ns), STEPMETER_KEY(busy_ns), STEPMETER_KEY(overlap_ns),
  STEPMETER_KEY(overlap_is_upper_bound), STEPMETER_KEY(idle_share), STEPMETER_KEY(dropped));
STEPMETER_KEYS(MessageTotal,
  STEPMETER_KEY(messages), STEPMETER_KEY(bytes), STEPMETER_KEY(ns));
STEPMETER_KEYS(TransferTotal,
  Keys<MessageTotal>::each(record, field), STEPMETER_KEY(latency), STEPMETER_KEY(bandwidth),
  STEPMETER_KEY(sizes));
STEPMETER_KEYS(Balance,
  STEPMETER_KEY(steps), STEPMETER_KEY(batch_ns), STEPMETER_KEY(transfer_ns),
  STEPMETER_KEY(least_transfer_ns), STEPMETER_KEY(own_quantiles));
STEPMETER_KEYS(Resources,
  STEPMETER_KEY(period_ns), STEPMETER_KEY(cpu_ns), STEPMETER_KEY(cpu_wait_ns),
  STEPMETER_KEY(throttled_ns), STEPMETER_KEY(threads), STEPMETER_KEY(active_threads),
  STEPMETER_KEY(busy_threads), STEPMETER_KEY(peak_memory_bytes), STEPMETER_KEY(usable_cpus),
  STEPMETER_KEY(libraries), STEPMETER_KEY(memory_limit_bytes), STEPMETER_KEY(child_processes),
  STEPMETER_KEY(other_threads_cpu_ns), STEPMETER_KEY(growth_over_meters));
STEPMETER_KEYS(Finding,
  STEPMETER_KEY(id), STEPMETER_KEY(message), STEPMETER_KEY(figures), STEPMETER_KEY(names));

STEPMETER_KEYS(Summary,
  STEPMETER_KEY(status), Keys<Figures>::each(record, field), STEPMETER_KEY(metrics),
  STEPMETER_KEY(batch_quantiles), STEPMETER_KEY(quantiles_of), STEPMETER_KEY(slowest_step),
  STEPMETER_KEY(wall_ns), STEPMETER_KEY(time_ns), STEPMETER_KEY(pauses),
  STEPMETER_KEY(wall_samples), STEPMETER_KEY(wall_ips), STEPMETER_KEY(transfers),
  STEPMETER_KEY(device), STEPMETER_KEY(resources), STEPMETER_KEY(aborted_steps),
  STEPMETER_KEY(paused_amid_steps_ns), STEPMETER_KEY(not_finite), STEPMETER_KEY(slow_steps),
  STEPMETER_KEY(balance), STEPMETER_KEY(status_given), STEPMETER_KEY(cuda_device),
  STEPMETER_KEY(lead_ins), STEPMETER_KEY(memory_bytes), STEPMETER_KEY(memory_growth),
  STEPMETER_KEY(outside_amid_steps_ns), STEPMETER_KEY(findings), STEPMETER_KEY(batch_histogram));
// clang-format on

#undef STEPMETER_KEY
#undef STEPMETER_KEYS

constexpr std::string_view run_type = "run";
constexpr std::string_view interval_type = "interval";
/// The open interval so far, where intervals are far apart.
constexpr std::string_view progress_type = "progress";
/// A `progress` record follows the first step to end so long after the last record.
constexpr std::int64_t progress_after_ns = 30'000'000'000;
constexpr std::string_view pause_type = "pause";
constexpr std::string_view summary_type = "summary";
constexpr std::string_view exit_type = "exit";
/// A summary cut down to what a pipe writes in one piece, in case the whole one is torn.
constexpr std::string_view brief_type = "brief";

}  // namespace detail
STEPMETER_NAMESPACE_END
