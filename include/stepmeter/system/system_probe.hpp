// Adds the machine to a run's context, and what the process used of it to the summary.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <thread>

#include "stepmeter/api/extensions.hpp"
#include "stepmeter/api/manual_clock.hpp"
#include "stepmeter/system/machine.hpp"
#include "stepmeter/system/meters_in_a_row.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

/// Ranks on one host share its quota and its `unbound` CPUs. One that is bound may have fewer
/// still.
STEPMETER_COLD inline double usable_cpus(std::int64_t allowed, std::int64_t unbound,
                                         std::optional<double> quota,
                                         std::int64_t local_ranks) noexcept {
  const auto ranks = static_cast<double>(local_ranks);
  const double cpus = (std::min)(static_cast<double>(allowed),
                                 static_cast<double>((std::max)(allowed, unbound)) / ranks);
  return quota ? (std::min)(cpus, *quota / ranks) : cpus;
}

/// What a process may have if nothing binds it.
STEPMETER_COLD inline std::int64_t unbound_cpus(const Cgroup& cgroup) {
  const std::int64_t of_cgroup = cgroup.cpuset_size();
  return of_cgroup > 0 ? of_cgroup : std::thread::hardware_concurrency();
}

/// Threads that ended in between are not seen.
STEPMETER_COLD inline void add_thread_times(Resources& used, const ThreadTimes& before,
                                            const ThreadTimes& after) {
  if (after.empty()) return;
  used.cpu_wait_ns = used.active_threads = used.busy_threads = 0;
  for (const ThreadTime& time : after) {
    ThreadTime start;
    for (const ThreadTime& old : before) {
      if (old.id == time.id && old.run_ns <= time.run_ns && old.wait_ns <= time.wait_ns)
        start = old;
    }
    const std::int64_t run_ns = time.run_ns - start.run_ns;
    const std::int64_t wait_ns = time.wait_ns - start.wait_ns;
    *used.cpu_wait_ns += wait_ns;
    *used.active_threads += run_ns > 0 ? 1 : 0;
    *used.busy_threads += 2 * (run_ns + wait_ns) >= used.period_ns ? 1 : 0;
  }
}

/// Owns the process's totals at the end of warm-up, which it takes from those at the end.
class SystemProbe final : public Probe {
 public:
  STEPMETER_COLD void on_run(Run& run) override {
    Context& context = run.context;
    local_ranks_ = context.local_ranks;
    unbound_cpus_ = unbound_cpus(cgroup_);
    context.pid_namespace = pid_namespace();
    context.cpu_model = cpu_model();
    set_libraries(context, loaded_runtimes());
    context.openblas_threading = openblas_threading(context.libraries);
    context.usable_cpus = look_at_cpus(context.libraries);
    context.allowed_cpus = allowed_cpus_;
    context.cpu_quota = cgroup_.quota();
    context.unbound_cpus =
        usable_cpus(unbound_cpus_, unbound_cpus_, context.cpu_quota, local_ranks_);
    if (context.clock != "manual") in_a_row_.open();
    last_warmup_step_ = run.options.first_step + run.options.warmup_steps - 1;
    begin_period(run.options.warmup_steps == 0);
  }

  void on_interval(Interval& interval) override {
    if (!threads_before_ && interval.step >= last_warmup_step_) begin_period(true);
  }

  STEPMETER_COLD void on_summary(Summary& summary) override {
    Resources& used = summary.resources.emplace(read_totals());
    used.period_ns -= before_.period_ns;
    subtract(used.cpu_ns, before_.cpu_ns);
    subtract(used.throttled_ns, before_.throttled_ns);
    if (thread_ != std::this_thread::get_id()) used.other_threads_cpu_ns.reset();
    // The two clocks are read a moment apart, so an idle total may seem to shrink.
    subtract(used.other_threads_cpu_ns,
             (std::min)(before_.other_threads_cpu_ns, used.other_threads_cpu_ns));
    if (threads_before_) add_thread_times(used, *threads_before_, thread_times());
    if (const std::size_t threads = thread_ids().size())
      used.threads = static_cast<std::int64_t>(threads);
    used.peak_memory_bytes = peak_memory_bytes();
    used.memory_limit_bytes = cgroup_.memory().limit_bytes;
    if (const auto now = child_processes(); now && children_before_)
      used.child_processes =
          now->any_now || children_before_->any_now || now->of_ended != children_before_->of_ended;
    used.libraries = loaded_runtimes();
    used.usable_cpus = look_at_cpus(used.libraries);
    used.growth_over_meters = in_a_row_.growth(summary);
    in_a_row_.close();
  }

 private:
  static void subtract(std::optional<std::int64_t>& total,
                       std::optional<std::int64_t> before) noexcept {
    total = total && before && *total >= *before ? std::optional(*total - *before) : std::nullopt;
  }

  double look_at_cpus(const std::vector<std::string>& libraries) {
    std::vector<int> threads = thread_ids();
    threads.push_back(0);
    allowed_cpus_ =
        (std::max)({allowed_cpus_, cpus_of_threads(threads), cpus_before_binding(libraries)});
    return usable_cpus(allowed_cpus_, unbound_cpus_, cgroup_.quota(), local_ranks_);
  }

  [[nodiscard]] STEPMETER_COLD Resources read_totals() const {
    Resources totals;
    const std::optional<std::int64_t> own_ns = cpu_ns(CpuOf::this_thread);
    totals.other_threads_cpu_ns = totals.cpu_ns = cpu_ns(CpuOf::process);
    subtract(totals.other_threads_cpu_ns, own_ns);
    totals.throttled_ns = cgroup_.throttled_ns();
    totals.period_ns = steady_ns();
    return totals;
  }

  /// Each thread costs a file, which `open` is spared unless there is no warm-up.
  STEPMETER_COLD void begin_period(bool with_threads) {
    before_ = read_totals();
    thread_ = std::this_thread::get_id();
    children_before_ = child_processes();
    if (with_threads) threads_before_ = thread_times();
  }

  Cgroup cgroup_;
  MeterInARow in_a_row_;
  std::int64_t local_ranks_ = 1;
  std::int64_t allowed_cpus_ = 1;
  std::int64_t unbound_cpus_ = 0;
  std::int64_t last_warmup_step_ = 0;
  Resources before_;
  std::thread::id thread_;  ///< That read them.
  std::optional<ChildProcesses> children_before_;
  std::optional<ThreadTimes> threads_before_;
};

}  // namespace detail
STEPMETER_NAMESPACE_END
