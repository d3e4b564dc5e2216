// Findings about threads, CPUs, libraries and the build.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string>
#include <vector>

#include "stepmeter/diagnosis/findings.hpp"
#include "stepmeter/diagnosis/thread_pools.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

STEPMETER_COLD inline double whole_cpus(const Context& context) {
  return (std::max)(1.0, std::floor(context.usable_cpus.value_or(1)));
}

/// Whether a binding keeps a whole CPU or more from the process.
STEPMETER_COLD inline bool is_bound(const Context& context) {
  return context.unbound_cpus >= whole_cpus(context) + 1;
}

STEPMETER_COLD inline Findings& add_with_cpus(Findings& findings, const char* id,
                                              const Context& context) {
  findings.add(id)
      .figure("usable_cpus", context.usable_cpus.value_or(0))
      .flag("has_several_cpus", context.usable_cpus > 1.0);
  if (context.cpu_quota) findings.figure("quota_cpus", *context.cpu_quota);
  if (context.local_ranks > 1) findings.count("local_ranks", context.local_ranks);
  if (!is_bound(context)) return findings;
  return findings.figure("unbound_cpus", std::floor(context.unbound_cpus.value_or(0)))
      .name("launcher", context.launcher.value_or(""));
}

/// `--threads` reaches all pools but TensorFlow's.
STEPMETER_COLD inline std::string sweep_flags(const Context& context, const ThreadPool& pool) {
  const double most = (std::max)(2.0, whole_cpus(context));
  return pool.of_tensorflow ? fmt::format("--env {}=1,{:.0f}", pool.variable, most) : "--threads";
}

STEPMETER_COLD inline void add_unset_threads(Findings& findings, const Context& context) {
  const std::vector<ThreadPool> pools = thread_pools(context);
  // The other runtimes tend to share their threads, so one setting will do for them.
  bool others_are_set = false;
  for (const ThreadPool& pool : pools) others_are_set |= !pool.of_tensorflow && pool.size > 0;
  std::vector<std::string> unset;
  for (const ThreadPool& pool : pools) {
    if (pool.size > 0 || (!pool.of_tensorflow && others_are_set) || lists(unset, pool.variable))
      continue;
    if (unset.empty())
      add_with_cpus(findings, "threads_unset", context)
          .name("sweep_flags", sweep_flags(context, pool));
    append(unset, pool.variable);
  }
  if (!unset.empty()) findings.name("variables", joined(unset, " or "));
}

/// A hint for the start of a run. With a device of its own, a trainer hardly uses the CPUs.
STEPMETER_COLD inline void check_unset_threads(Findings& findings, const Run& run) {
  if (run.options.device == "cpu" || run.context.local_ranks > 1)
    add_unset_threads(findings, run.context);
}

/// Whether the process had that share of its CPUs. In under 100 ms that may be chance.
STEPMETER_COLD inline bool fills_cpus(const Context& context, const Resources& used, double share) {
  return used.period_ns >= 100'000'000 &&
         ratio(used.cpu_ns.value_or(0), used.period_ns) >= share * context.usable_cpus.value_or(0);
}

/// A program may override the variables, so they count only as far as its threads bear them out.
STEPMETER_COLD inline std::int64_t compute_threads(const Context& context, const Resources& used) {
  const std::vector<ThreadPool> pools = thread_pools(context);
  std::int64_t asked = 0;
  for (const ThreadPool& pool : pools) asked = (std::max)(asked, pool.size);
  if (asked == 0 || asked > used.threads.value_or(asked)) {
    const std::int64_t by_default = pools.empty() ? 0 : context.allowed_cpus.value_or(0);
    asked = (std::min)(asked > 0 ? asked : by_default, used.active_threads.value_or(0));
  }
  // Threads that queue behind other work look busy too, so these count only if the CPUs were ours.
  return (std::max)(asked, fills_cpus(context, used, 0.75) ? used.busy_threads.value_or(0) : 0);
}

/// Names each variable that is larger than `threads`, or else each that is unset.
STEPMETER_COLD inline void advise_threads(Findings& findings, const Context& context,
                                          double threads) {
  const std::vector<ThreadPool> pools = thread_pools(context);
  const auto blame = [&](const ThreadPool& pool) {
    return static_cast<double>(pool.size) > threads ? 2 : pool.size == 0 ? 1 : 0;
  };
  int most = 1;
  for (const ThreadPool& pool : pools) most = (std::max)(most, blame(pool));
  std::vector<std::string> settings;
  for (const ThreadPool& pool : pools) {
    const std::string setting = fmt::format("{}={:.0f}", pool.variable, threads);
    if (blame(pool) != most || lists(settings, setting)) continue;
    if (settings.empty()) findings.name("sweep_flags", sweep_flags(context, pool));
    append(settings, setting);
  }
  findings.flag("has_runtime", !pools.empty()).name("settings", joined(settings, " "));
}

/// Throttling and too many threads also make threads wait, so other work is blamed last.
STEPMETER_COLD inline void check_cpus(Findings& findings, const Context& context,
                                      const Resources& used) {
  const std::size_t before = findings.size();
  const double period = to_seconds(used.period_ns);
  const bool is_long = period >= 0.5;  // One process that starts beside a shorter run fills it.
  const double waited = to_seconds(used.cpu_wait_ns.value_or(0));
  const double ran = to_seconds(used.cpu_ns.value_or(0));
  // One busy neighbour for each CPU makes it a half. A thread that mostly sleeps loses little.
  const bool waits = is_long && waited >= 0.25 * (waited + ran) && waited >= 0.2 * period;

  // Where the process had nearly all of its CPUs, its threads waited for each other.
  const std::int64_t threads =
      (std::max)(compute_threads(context, used),
                 waits && fills_cpus(context, used, 0.9) ? used.active_threads.value_or(0) : 0);
  if (context.usable_cpus && static_cast<double>(threads) > std::ceil(*context.usable_cpus)) {
    add_with_cpus(findings, "threads_oversubscribed", context).count("threads", threads);
    advise_threads(findings, context, whole_cpus(context));
  } else if (is_long && is_bound(context) && context.launcher && fills_cpus(context, used, 0.75)) {
    add_unset_threads(findings, context);  // Nobody chose the pool's size: the launcher did.
  }
  // A quota that fits is reached in a burst now and then, and not for a tenth of the time.
  if (const double throttled = to_seconds(used.throttled_ns.value_or(0));
      is_long && throttled >= 0.1 * period) {
    add_with_cpus(findings, "cpu_throttled", context)
        .figure("throttled_seconds", throttled)
        .figure("period_seconds", period);
  }
  if (findings.size() > before || !waits) return;
  findings.add("cpu_contended")
      .figure("wait_seconds", waited)
      .figure("period_seconds", period)
      .figure("wait_share", waited / (waited + ran));
  if (used.busy_threads > 1)
    advise_threads(findings, context, (std::max)(1.0, std::round(ran / period)));
}

STEPMETER_COLD inline void check_libraries(Findings& findings, const Context& context) {
  std::vector<std::string> files;
  for (const std::string& path : context.libraries) {
    if (!openmp_name(path).empty()) append(files, path);
  }
  if (files.size() < 2) return;
  const bool mkl = loads(context, "libmkl_rt") && loads(context, "libmkl_intel_thread");
  findings.add("openmp_runtimes_mixed")
      .count("runtimes", files.size())
      .name("files", joined(files, " and "))
      .flag("has_mkl", mkl);
}

STEPMETER_COLD inline void check_build(Findings& findings, const Context& context) {
  if (context.optimised == false) findings.add("unoptimised_build");
}

}  // namespace detail
STEPMETER_NAMESPACE_END
