// The words of all findings.
#pragma once

#include "stepmeter/api/version.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

/// A finding's message is its clauses, in the order below. A clause is left out if the finding
/// lacks a figure or a name that stands in its braces.
struct Clause {
  const char* ids;
  /// What else must hold: `key` is present, `!key` is absent, `key=start` begins so. `code` is
  /// present if the program has a meter of its own, and `text` if the run is from a text log. That
  /// counts records, and `{step}` is the word for them.
  const char* when;
  const char* text;
};

constexpr const char* ids_on_pace = "stalls slowing_down slow_stretches slow_after_pause";
constexpr const char* ids_on_trends = "slowing_down slow_stretches";
constexpr const char* ids_on_threads = "threads_unset threads_oversubscribed";
constexpr const char* ids_with_cpus = "threads_unset threads_oversubscribed cpu_throttled";

// clang-format off
// NOLINTNEXTLINE(modernize-avoid-c-arrays): its length would have to be counted by hand.
inline constexpr Clause finding_clauses[] = {
  {"threads_unset", "", "a threaded runtime is loaded without {variables}, so it sizes its own pool, for "},
  {"threads_oversubscribed", "", "{threads} compute threads share "},
  {"cpu_throttled", "", "the cgroup's quota held threads back for {throttled_seconds} in {period_seconds}, with "},
  {ids_with_cpus, "", "{usable_cpus} usable CPU"},
  {ids_with_cpus, "has_several_cpus", "s"},
  {ids_with_cpus, "", ", under a quota of {quota_cpus}"},
  {ids_with_cpus, "", ", with {local_ranks} ranks on the host"},
  {ids_on_threads, "", ". The process is bound to {usable_cpus} of the {unbound_cpus} CPUs that it could have. "},
  {ids_on_threads, "unbound_cpus launcher=openmpi", "Start it with 'mpirun --bind-to none'"},
  {ids_on_threads, "unbound_cpus launcher=srun", "Start it with 'srun --cpus-per-task {unbound_cpus}'"},
  {ids_on_threads, "unbound_cpus !launcher=openmpi !launcher=srun", "Lift the binding that taskset or the launcher has set"},
  {"threads_unset", "!unbound_cpus", ". Fewer threads are often faster: 'stepmeter sweep {sweep_flags} -- COMMAND' measures it"},
  {"threads_oversubscribed", "!unbound_cpus !has_runtime", ". Start fewer"},
  {"threads_oversubscribed", "!unbound_cpus has_runtime !settings", ". No thread variable is too large, so start fewer of the program's own, as in its loader"},
  {"threads_oversubscribed", "!unbound_cpus", ". Try {settings}, or measure with 'stepmeter sweep {sweep_flags} -- COMMAND'"},
  {"cpu_throttled", "", ". Raise the container's CPU limit, or use fewer threads"},
  {"cpu_contended", "", "threads waited for a CPU for {wait_seconds} in {period_seconds}, which is {wait_share} of the time they were ready to run. Stop other work on this host, or give the run CPUs of its own"},
  {"cpu_contended", "", ". If the host must be shared, use fewer threads, as they wait for each other: try {settings}"},

  {"openmp_runtimes_mixed", "", "{runtimes} OpenMP runtimes are loaded, {files}, and their threads may be competing. Try "},
  {"openmp_runtimes_mixed", "has_mkl", "MKL_THREADING_LAYER=GNU, and compare the rates"},
  {"openmp_runtimes_mixed", "!has_mkl", "linking everything to one of them, and compare the rates"},
  {"unoptimised_build", "", "the source file that calls stepmeter::open was compiled without optimisation. Build with -O2, or -DCMAKE_BUILD_TYPE=Release"},

  {"reader_bound", "", "reading takes {reader_share} of step time ({reader_seconds} of {step_seconds} on average)"},
  {"reader_bound", "is_less_in_job", ", though less in the job as a whole. Look at that rank's loader"},
  {"reader_bound", "may_wait_for_device", ", but a read may be waiting for the device's queue. To tell, run once with STEPMETER_LOG_EVERY=1, which waits for the device after each step. If reads stay as long"},
  {"reader_bound", "", "; a perfect reader would give at most {best_rate} {unit}/s. To get there"},
  {"reader_bound", "!is_less_in_job !may_wait_for_device !best_rate", ". To shorten it"},
  {"reader_bound", "!is_less_in_job !cpus", ", prefetch the next batch during the step, or cache decoded data"},
  {"reader_bound", "cpus=idle", ", prefetch in other threads, add loader workers, or cache decoded data"},
  {"reader_bound", "cpus=busy", ", cache decoded data or make reading cheaper: no CPU is to spare, so more threads would not help"},

  {"warmup_too_short", "", "the measured {step}s up to {last_step} are {slow_factor} times as slow as the rest, and lose {lost_share} of the time"},
  {"warmup_too_short", "", ", most of it in {part}"},
  {"warmup_too_short", "!text", ". Try STEPMETER_WARMUP={warmup_steps}"},
  {"warmup_too_short", "text", ". Try --skip {warmup_steps}"},
  {"slow_after_window", "", "the rate stays lower after the profiling window: it falls from {usual_rate} to {slow_rate} {unit}/s. The profiler may still be at work, so take the rate from a run without it"},

  {"stalls", "by_interval", "intervals that hold "},
  {"stalls", "", "{stalled_steps} of {steps} steps take {lost_share} of the time beyond the usual {usual_seconds}; the slowest, "},
  {"stalls", "!by_interval", "step {slowest_step}, took {slowest_seconds}"},
  {"stalls", "by_interval", "up to step {slowest_step}, took {slowest_seconds} a step"},
  {"slowing_down", "", "after {step} {after_step} the run gets slower, until the same work takes {slow_factor} times as long. That loses {lost_share} of the time"},
  {"slow_stretches", "", "{lost_share} of the time is lost in steps that are slower than usual, most of all in the {slow_steps} up to {step} {last_step}, which take {slow_factor} times as long"},
  {"slow_after_pause", "", "after {slow_pauses} of {pauses} pauses the rate falls for a while, from {usual_rate} to {slow_rate} {unit}/s"},
  {ids_on_pace, "", ". The time went to {part}"},
  {ids_on_pace, "", ", which goes from {part_usual_seconds} to {part_slow_seconds} a step"},
  {"stalls", "part starts_epoch", ", in the first step of an epoch"},
  {ids_on_pace, "!is_all_slower", ". Much of it also went to {second_part}"},
  {ids_on_pace, "part=cpu_wait", ". Stop other work on this host, or give the run CPUs of its own"},
  {"stalls", "!part code", ". Put checkpoints and evaluation in meter.pause(), or find the function with 'stepmeter profile --stacks -- COMMAND'"},
  {"stalls", "!part !code", ". If the program saves or evaluates there, that is the cause. 'stepmeter profile --stacks' names the function"},
  {"stalls", "part !part=reader", ". Find the function with 'stepmeter profile --stacks -- COMMAND', or put it in meter.pause() if it is no training"},
  {"stalls", "part=phase", ". If it is an update after accumulated gradients, count all their batches as one step"},
  {"stalls", "part=reader starts_epoch", ". Keep the loader's workers from one epoch to the next, or shuffle ahead of time"},
  {"stalls", "part=reader !starts_epoch", ". That is all the time between steps: put evaluation and checkpoints in meter.pause(). If it is a real read, as at the start of an epoch, prefetch further ahead"},
  {ids_on_trends, "part is_all_slower", ", but the rest of the step is slower too"},
  {ids_on_trends, "is_all_slower", ". Look for other work on the host, hardware that gets hot, or larger inputs"},
  {ids_on_trends, "!part !is_all_slower", ". Look for work that grows with the run, larger inputs, other work on the host, or hardware that gets hot"},
  {ids_on_trends, "!part code", "; step.count() tells stepmeter of the inputs' size"},
  {ids_on_trends, "part=phase !is_all_slower", ". Look there for work that grows, or that only those steps do"},
  {ids_on_trends, "part=gap !is_all_slower", ". Look at the code between the phases"},
  {ids_on_trends, "part=reader !is_all_slower", ". Look at the storage, at inputs that differ, and at other code between the steps"},
  {ids_on_trends, "part=sync !is_all_slower", ". Look for a device that gets hot, is shared, or has more to do"},
  {ids_on_trends, "code !is_all_slower !part=cpu_wait !part=sync", ". 'stepmeter profile --stacks --steps {first_step}:{end_step} -- COMMAND' names the function"},
  {"slow_after_pause", "!part=cpu_wait", ". Look for a checkpoint that is still being written, or a cache or a prefetch queue that the pause empties"},

  {"time_outside_steps", "", "{outside_share} of the time between the first and the last step ({outside_seconds}) lies outside the steps, so the rate leaves it out. "},
  {"time_outside_steps", "code", "It passes just before meter.epoch(), or between two steps() ranges. Put an evaluation or a save in meter.pause(), and loading in meter.reading()"},
  {"time_outside_steps", "!code", "It passes where the step's number starts again, as for an evaluation or for loading"},
  {"aborted_steps", "", "{aborted_steps} steps were left by an exception or discarded, against {steps} measured, so the rate describes only part of the run. Look at what the loop catches or skips"},
  {"mfu_impossible", "", "MFU is {mfu_share}, which no device reaches. Either the times are the host's, for want of a sync that waits for the device, or the FLOPs or peak_flops are wrong"},
  {"logs_too_often", "", "log_every {log_every} writes {records_per_second} records a second, which as JSON is about {gigabytes_per_day} GB a day. Try STEPMETER_LOG_EVERY={better_log_every}"},
  {"metric_not_finite", "", "{metrics} became NaN or infinite, so the rate may not be that of real training. Lower the learning rate, or check the inputs and the loss scale"},

  {"memory_growing", "!pause", "memory grows by {per_step_memory} per step, and has come to {last_memory}"},
  {"memory_growing", "", "memory grows by {per_pause_memory} in each pause '{pause}', and has come to {last_memory}"},
  {"memory_growing", "", "the process keeps {per_meter_memory} more with each run, and has come to {last_memory} after {earlier_meters} of them"},
  {"memory_growing", "limit=cgroup", ". At this rate it reaches the cgroup's limit at about step {limit_step}"},
  {"memory_growing", "limit=host", ". At this rate it reaches the end of the host's memory at about step {limit_step}"},
  {"memory_growing", "limit=ulimit", ". At this rate it reaches the limit set by ulimit at about step {limit_step}"},
  {"memory_growing", "is_at_limit", ". The log ends near that step, so the run has probably run out of memory"},
  {"memory_growing", "per_meter_memory", ". Look for something that each run allocates and never frees, such as its model or its data, unless later runs are meant to be larger"},
  {"memory_growing", "pause", ". Look for something that is allocated there, and kept"},
  {"memory_growing", "per_step_memory !pause !is_brief", ". Look for something that steps or pauses allocate again and again, and keep"},
  {"memory_growing", "per_step_memory !pause !is_brief !has_epochs code", ". If it is a cache, call meter.epoch(), and the first epoch is not judged"},

  {"no_overlap", "", "{streams} streams ran together for "},
  {"no_overlap", "is_upper_bound", "at most "},
  {"no_overlap", "", "{overlap_seconds} of a possible {possible_seconds}. Give each more work per launch, and look for a wait or the default stream between launches"},
  {"workload_too_small", "", "a span takes {span_seconds} on the device and {enqueue_seconds} to enqueue, so the device waits for the host and streams cannot overlap. Enlarge the work of each launch, or fuse launches"},
  {"small_transfers", "", "{latency_share} of the time in '{transfer}' is a fixed cost of {latency_seconds} for each message, of {mean_bytes} on average"},
  {"small_transfers", "", ". Send blocks of at least {enough} bytes to bring that under 10%"},
  {"small_transfers", "is_extrapolated", " (an estimate, far beyond the sizes seen)"},
  {"small_transfers", "!enough", ". Send blocks much larger than {largest_bytes}, and measure again"},

  {"straggler", "", "rank {rank} on {host} "},
  {"straggler", "is_reading", "reads for {own_seconds} a step, against {typical_seconds} on a typical rank. Check its storage and its shard of the data"},
  {"straggler", "!is_reading", "works, transfers aside, for {own_seconds} a step, against {typical_seconds} on a typical rank. Check its device, its threads and its share of the work"},
  {"ranks_wait", "", "{wait_share} of the time is spent waiting for whichever rank is late, and that is not always the same: a step takes {step_seconds}, and would take {unhindered_seconds}. Even out the batches, or collect garbage and log in the same step on all ranks"},
};
// clang-format on

}  // namespace detail
STEPMETER_NAMESPACE_END
