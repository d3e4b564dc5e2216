// Findings about threads, CPUs, libraries and the build.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "stepmeter/diagnosis/runtimes.hpp"
#include "stepmeter/format/quantities.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

using Findings = std::vector<Finding>;

/// For nested teams, as in `4,2`, the outermost.
STEPMETER_COLD inline std::optional<std::int64_t> thread_setting(const Context& context,
                                                                 std::string_view name) {
  const auto found = context.environment.find(name);
  if (found == context.environment.end()) return std::nullopt;
  return parse_integer(split(found->second, ',').front(), 1);
}

STEPMETER_COLD inline bool loads(const Context& context, std::string_view part_of_path) {
  return std::any_of(context.libraries.begin(), context.libraries.end(),
                     [&](const std::string& path) { return contains(path, part_of_path); });
}

/// The variables that size the loaded runtimes' pools; none if no threaded runtime is loaded.
STEPMETER_COLD inline std::vector<std::string> thread_count_variables(const Context& context) {
  std::vector<std::string> names;
  if (lists(context.blas, "MKL") && !loads(context, "libmkl_sequential"))
    names.emplace_back("MKL_NUM_THREADS");
  if (lists(context.blas, "OpenBLAS") && !loads(context, "openblas-serial")) {
    names.emplace_back("OPENBLAS_NUM_THREADS");
  }
  if (loads(context, "/libtensorflow")) {
    names.insert(names.end(),
                 {"TF_INTRA_OP_PARALLELISM_THREADS", "TF_INTER_OP_PARALLELISM_THREADS"});
  }
  if (!names.empty() || !context.openmp.empty()) names.insert(names.begin(), "OMP_NUM_THREADS");
  return names;
}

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

/// A hint for the start of a run, and no part of its summary.
STEPMETER_COLD inline std::optional<Finding> threads_unset(const Run& run) {
  const Context& context = run.context;
  if (run.options.device != "cpu" && context.local_ranks <= 1) return std::nullopt;
  const std::vector<std::string> names = thread_count_variables(context);
  std::vector<std::string> unset;
  if (loads(context, "/libtensorflow")) {
    for (const std::string& name : names) {
      if (!thread_setting(context, name) && (name == names[0] || starts_with(name, "TF_")))
        unset.push_back(name);
    }
  } else if (!names.empty() &&
             std::none_of(names.begin(), names.end(), [&](const std::string& name) {
               return thread_setting(context, name).has_value();
             })) {
    unset = {names[0]};
  }
  if (unset.empty()) return std::nullopt;
  return Finding{
      "threads_unset",
      fmt::format(
          "a threaded runtime is loaded without {}, so it sizes its own pool, for {}. Fewer "
          "threads are often faster: 'stepmeter sweep --threads -- COMMAND' measures it",
          joined(unset, " or "), cpus_text(context))};
}

/// A program may override the variables, so they count only as far as its threads bear them out.
STEPMETER_COLD inline std::int64_t compute_threads(const Context& context, const Resources& used) {
  const std::vector<std::string> names = thread_count_variables(context);
  std::int64_t asked = 0;
  for (const std::string& name : names)
    asked = (std::max)(asked, thread_setting(context, name).value_or(0));
  if (asked == 0 || asked > used.threads.value_or(asked)) {
    const std::int64_t by_default = names.empty() ? 0 : context.allowed_cpus.value_or(0);
    asked = (std::min)(asked > 0 ? asked : by_default, used.active_threads.value_or(0));
  }
  constexpr std::int64_t long_enough_ns = 100'000'000;
  // Threads that queue behind other work look busy too, so these count only if the CPUs were ours.
  const bool saturated =
      used.period_ns >= long_enough_ns &&
      ratio(used.cpu_ns.value_or(0), used.period_ns) >= 0.75 * context.usable_cpus.value_or(0);
  return (std::max)(asked, saturated ? used.busy_threads.value_or(0) : 0);
}

/// Throttling and too many threads also make threads wait, so other work is blamed last.
STEPMETER_COLD inline void check_cpus(Findings& findings, const Context& context,
                                      const Resources& used) {
  constexpr std::int64_t long_enough_ns = 500'000'000;
  const std::size_t before = findings.size();
  const std::int64_t threads = compute_threads(context, used);
  if (context.usable_cpus && static_cast<double>(threads) > std::ceil(*context.usable_cpus)) {
    const std::vector<std::string> names = thread_count_variables(context);
    std::string variable = "OMP_NUM_THREADS";
    for (const std::string& name : names) {
      if (thread_setting(context, name) > thread_setting(context, variable)) variable = name;
    }
    findings.push_back(
        {"threads_oversubscribed",
         fmt::format(
             "{} compute threads share {}. {}", threads, cpus_text(context),
             names.empty()
                 ? "Start fewer"
                 : fmt::format(
                       "Try {}={:.0f}, or measure with 'stepmeter sweep --threads -- COMMAND'",
                       variable, whole_cpus(context)))});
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
    if (!openmp_name(path).empty()) files.push_back(path);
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
