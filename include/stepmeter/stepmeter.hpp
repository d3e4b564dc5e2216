// open(): the one place that wires a meter to the environment, the logs and NVTX.
#pragma once

#include <exception>
#include <memory>
#include <string>
#include <utility>

#include "stepmeter/api/switches.hpp"
#include "stepmeter/diagnosis/diagnosis_probe.hpp"
#include "stepmeter/meter.hpp"
#include "stepmeter/output/json_sink.hpp"
#include "stepmeter/output/run_record.hpp"
#include "stepmeter/output/text_sink.hpp"
#include "stepmeter/output/trace.hpp"
#include "stepmeter/output/trace_path.hpp"
#include "stepmeter/system/exit_status.hpp"
#include "stepmeter/system/settings.hpp"
#include "stepmeter/system/system_probe.hpp"

#if STEPMETER_USES_NVTX
#include "stepmeter/profiling/nvtx.hpp"
#endif

STEPMETER_NAMESPACE_BEGIN
namespace detail {

/// The logs come before the program's own sinks, which may be slow or crash.
inline void wire_logs(const Options& options, Wiring& wiring) {
  Outlets& outlets = wiring.outlets;
  if (!options.log_path.empty()) {
    outlets.sinks.push_back(
        std::make_shared<JsonSink>(expand_path(options.log_path, wiring.run), outlets.warnings));
  }
  if (options.text != "off" && wiring.run.rank == 0) {
    outlets.sinks.push_back(
        std::make_shared<TextSink>(options.text == "stdout" ? stdout : stderr, outlets.warnings));
  }
  outlets.sinks.insert(outlets.sinks.end(), options.sinks.begin(), options.sinks.end());
}

/// What depends on how the caller's source file is compiled.
struct Build {
  Guard guard;
  std::shared_ptr<Profiler> (*make_nvtx)();  ///< Null without NVTX.
  const char* compiler;
  bool optimised;
};

/// The findings rest on the system's figures, and the program's probes see both.
inline void wire_probes(const Options& options, Outlets& outlets) {
  outlets.probes = {std::make_shared<SystemProbe>(), std::make_shared<DiagnosisProbe>(print_hint)};
  outlets.probes.insert(outlets.probes.end(), options.probes.begin(), options.probes.end());
}

inline void wire_profilers(const Options& options, const Build& build, Outlets& outlets) {
  if (build.make_nvtx != nullptr) outlets.profilers.push_back(build.make_nvtx());
  outlets.profilers.insert(outlets.profilers.end(), options.profilers.begin(),
                           options.profilers.end());
  if (!outlets.profilers.empty() || !options.trace_path.empty()) return;
  outlets.warnings->bad_setting(
      "STEPMETER_PROFILE (Options::profile)",
      "this program was built without NVTX, so the window's steps are set apart but no range is "
      "pushed. Put nvtx3/nvToolsExt.h on the include path, and do not set STEPMETER_NVTX=0; or set "
      "STEPMETER_TRACE");
}

inline void wire_trace(const Options& options, Wiring& wiring) {
  Outlets& outlets = wiring.outlets;
  const std::string path = own_path(options.trace_path, wiring.run);
  if (const char* lost = lost_to_trace(path, options, wiring.run)) {
    outlets.warnings->bad_setting(
        "STEPMETER_TRACE (Options::trace_path)",
        fmt::format("it would overwrite {} in '{}'. Name another file", lost, path));
    return;
  }
  const auto trace = std::make_shared<Trace>(path, outlets.warnings);
  outlets.profilers.push_back(trace);
  outlets.sinks.insert(outlets.sinks.begin(), trace);
}

inline void wire_device(const Options& options, Wiring& wiring) {
  if (!options.device_events) return;
  Outlets& outlets = wiring.outlets;
  outlets.guarded("Options::device_events", [&] {
    const std::string problem = options.device_events->start(span_slots, wiring.run.context.device);
    if (problem.empty()) {
      outlets.device_events = options.device_events;
    } else {
      outlets.warnings->bad_setting("Options::device_events",
                                    problem + ". Spans are not timed; host timing goes on");
    }
  });
}

inline Wiring wire(Options asked, const Build& build) {
  Wiring wiring;
  Outlets& outlets = wiring.outlets;
  outlets.warnings = std::make_shared<Warnings>();
  outlets.guard = build.guard;
  const Environment environment = Environment::of_process();
  Settings settings = read_settings(std::move(asked), environment, *outlets.warnings);
  const Options& options = settings.options;
  wiring.enabled = options.enabled;
  wiring.run = describe_run(options);
  wiring.plan = std::move(settings.plan);
  outlets.fork_watch = watch_forks();
  if (!options.enabled) return wiring;

  outlets.warnings->print_with(
      [rank = wiring.run.rank, watch = outlets.fork_watch](const Finding& finding) {
        if (!watch.forked()) print_warning(finding, rank);
      },
      settings.quiet);
  wiring.run.options.quiet = std::move(settings.quiet);
  const char* counter = options.cycle_counter ? safe_cycle_counter() : nullptr;
  wiring.clock = Clock(options.clock, counter != nullptr);
  Context& context = wiring.run.context;
  context.clock = options.clock != nullptr ? "manual" : counter != nullptr ? counter : "steady";
  context.host = host_name();
  context.pid = process_id();
  context.local_ranks = settings.local_ranks;
  context.launcher = unless_empty(settings.launcher);
  context.compiler = build.compiler;
  context.optimised = build.optimised;
  context.environment = thread_variables(environment);
  outlets.sync = options.sync;
  outlets.exit_watch = watch_exit();
  wire_device(options, wiring);
  wire_probes(options, outlets);
  wire_logs(options, wiring);
  if (!wiring.plan.windows.empty() && settings.rank_profiles)
    wire_profilers(options, build, outlets);
  stamp_run(wiring.run);
  if (!options.trace_path.empty() && settings.rank_profiles) wire_trace(options, wiring);
  return wiring;
}

}  // namespace detail

inline namespace STEPMETER_SWITCHES {

/// Starts a run. The `STEPMETER_` variables override `options`; a bad setting warns, never throws.
inline Meter open(Options options = {}) {
  detail::Build build{};
  build.compiler = STEPMETER_COMPILER;
  build.optimised = STEPMETER_OPTIMISED != 0;
  build.guard = [](void (*call)(void*), void* state, [[maybe_unused]] const char* subject,
                   [[maybe_unused]] detail::Warnings& warnings) {
#if STEPMETER_USES_EXCEPTIONS
    const auto warn = [&](const char* what) {
      try {
        warnings.bad_setting(
            subject,
            std::string("threw an exception (") + what +
                "). Training goes on, but figures or records may be affected; it must not throw");
      } catch (...) {  // Out of memory even for the warning.
      }
    };
    try {
      call(state);
    } catch (const std::exception& error) {
      warn(error.what());
    } catch (...) {
      warn("not a std::exception");
    }
#else
    call(state);
#endif
  };
#if STEPMETER_USES_NVTX
  build.make_nvtx = []() -> std::shared_ptr<Profiler> {
    return std::make_shared<detail::NvtxProfiler>();
  };
#endif
  return Meter(detail::wire(std::move(options), build));
}

}  // namespace STEPMETER_SWITCHES
STEPMETER_NAMESPACE_END
