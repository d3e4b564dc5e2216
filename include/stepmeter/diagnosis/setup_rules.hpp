// Findings about threads, CPUs, libraries and the build.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "stepmeter/diagnosis/thread_pools.hpp"
#include "stepmeter/prose/quantities.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

using Findings = std::vector<Finding>;

STEPMETER_COLD inline std::string cpus_text(const Context& context) {
  const double cpus = context.usable_cpus.value_or(0);
  std::string text = fmt::format("{:.4g} usable {}", cpus, cpus > 1 ? "CPUs" : "CPU");
  if (context.cpu_quota) text += fmt::format(", under a quota of {:.4g}", *context.cpu_quota);
  if (context.local_ranks > 1)
    text += fmt::format(", with {} ranks on the host", context.local_ranks);
  return text;
}

STEPMETER_COLD inline double whole_cpus(const Context& context) {
  return (std::max)(1.0, std::floor(context.usable_cpus.value_or(1)));
}

/// `--threads` reaches all pools but TensorFlow's.
STEPMETER_COLD inline std::string sweep_command(const Context& context, const ThreadPool& pool) {
  const double most = (std::max)(2.0, whole_cpus(context));
  return fmt::format(
      "'stepmeter sweep {} -- COMMAND'",
      pool.of_tensorflow ? fmt::format("--env {}=1,{:.0f}", pool.variable, most) : "--threads");
}

/// A hint for the start of a run, and no part of its summary.
STEPMETER_COLD inline std::optional<Finding> threads_unset(const Run& run) {
  const Context& context = run.context;
  if (run.options.device != "cpu" && context.local_ranks <= 1) return std::nullopt;
  const std::vector<ThreadPool> pools = thread_pools(context);
  // The other runtimes tend to share their threads, so one setting will do for them.
  bool others_are_set = false;
  for (const ThreadPool& pool : pools) others_are_set |= !pool.of_tensorflow && pool.size > 0;
  std::vector<std::string> unset;
  std::string sweep;
  for (const ThreadPool& pool : pools) {
    if (pool.size > 0 || (!pool.of_tensorflow && others_are_set) || lists(unset, pool.variable))
      continue;
    if (unset.empty()) sweep = sweep_command(context, pool);
    append(unset, pool.variable);
  }
  if (unset.empty()) return std::nullopt;
  return Finding{
      "threads_unset",
      fmt::format(
          "a threaded runtime is loaded without {}, so it sizes its own pool, for {}. Fewer "
          "threads are often faster: {} measures it",
          joined(unset, " or "), cpus_text(context), sweep)};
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
  constexpr std::int64_t long_enough_ns = 100'000'000;
  // Threads that queue behind other work look busy too, so these count only if the CPUs were ours.
  const bool saturated =
      used.period_ns >= long_enough_ns &&
      ratio(used.cpu_ns.value_or(0), used.period_ns) >= 0.75 * context.usable_cpus.value_or(0);
  return (std::max)(asked, saturated ? used.busy_threads.value_or(0) : 0);
}

/// Names each variable that is too large, or else each that is unset.
STEPMETER_COLD inline std::string fewer_threads_advice(const Context& context) {
  const std::vector<ThreadPool> pools = thread_pools(context);
  const auto blame = [&](const ThreadPool& pool) {
    return static_cast<double>(pool.size) > whole_cpus(context) ? 2 : pool.size == 0 ? 1 : 0;
  };
  int most = 0;
  for (const ThreadPool& pool : pools) most = (std::max)(most, blame(pool));
  if (pools.empty()) return "Start fewer";
  if (most == 0)
    return "No thread variable is too large, so start fewer of the program's own, as in its loader";
  std::vector<std::string> settings;
  std::string sweep;
  for (const ThreadPool& pool : pools) {
    const std::string setting = fmt::format("{}={:.0f}", pool.variable, whole_cpus(context));
    if (blame(pool) != most || lists(settings, setting)) continue;
    if (settings.empty()) sweep = sweep_command(context, pool);
    append(settings, setting);
  }
  return "Try " + joined(settings, " ") + ", or measure with " + sweep;
}

/// Throttling and too many threads also make threads wait, so other work is blamed last.
STEPMETER_COLD inline void check_cpus(Findings& findings, const Context& context,
                                      const Resources& used) {
  constexpr std::int64_t long_enough_ns = 500'000'000;
  const std::size_t before = findings.size();
  const std::int64_t threads = compute_threads(context, used);
  if (context.usable_cpus && static_cast<double>(threads) > std::ceil(*context.usable_cpus)) {
    findings.push_back(
        {"threads_oversubscribed", fmt::format("{} compute threads share {}. {}", threads,
                                               cpus_text(context), fewer_threads_advice(context))});
  }
  if (used.period_ns < long_enough_ns) return;
  if (ratio(used.throttled_ns.value_or(0), used.period_ns) >= 0.1) {
    findings.push_back(
        {"cpu_throttled",
         fmt::format("the cgroup's quota held threads back for {} in {}, with {}. Raise the "
                     "container's CPU limit, or use fewer threads",
                     duration_text(*used.throttled_ns), duration_text(used.period_ns),
                     cpus_text(context))});
  }
  const auto wait_ns = static_cast<double>(used.cpu_wait_ns.value_or(0));
  const auto share = ratio(wait_ns, wait_ns + static_cast<double>(used.cpu_ns.value_or(0)));
  if (findings.size() == before && share >= 0.25 && ratio(wait_ns, used.period_ns) >= 0.2) {
    findings.push_back(
        {"cpu_contended",
         fmt::format("threads waited for a CPU for {} in {}, which is {} of the time they were "
                     "ready to run. Stop other work on this host, or give the run CPUs of its own",
                     duration_text(*used.cpu_wait_ns), duration_text(used.period_ns),
                     percent_text(share))});
  }
}

STEPMETER_COLD inline void check_libraries(Findings& findings, const Context& context) {
  std::vector<std::string> files;
  for (const std::string& path : context.libraries) {
    if (!openmp_name(path).empty()) append(files, path);
  }
  if (files.size() < 2) return;
  const bool mkl = loads(context, "libmkl_rt") && loads(context, "libmkl_intel_thread");
  findings.push_back(
      {"openmp_runtimes_mixed",
       fmt::format("{} OpenMP runtimes are loaded, {}, and their threads may be competing. {}, "
                   "and compare the rates",
                   files.size(), joined(files, " and "),
                   mkl ? "Try MKL_THREADING_LAYER=GNU" : "Try linking everything to one of them")});
}

STEPMETER_COLD inline void check_build(Findings& findings, const Context& context) {
  if (context.optimised != false) return;
  findings.push_back(
      {"unoptimised_build",
       "the source file that calls stepmeter::open was compiled without optimisation. Build with "
       "-O2, or -DCMAKE_BUILD_TYPE=Release"});
}

}  // namespace detail
STEPMETER_NAMESPACE_END
