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
inline void wire_logs(const Options& options, EngineSetup& setup) {
  Callbacks& callbacks = setup.callbacks;
  if (!options.log_path.empty()) {
    callbacks.sinks.push_back(
        std::make_shared<JsonSink>(expand_path(options.log_path, setup.run), callbacks.warnings));
  }
  if (options.text != "off" && setup.run.rank == 0) {
    callbacks.sinks.push_back(
        std::make_shared<TextSink>(options.text == "stdout" ? stdout : stderr, callbacks.warnings));
  }
  callbacks.sinks.insert(callbacks.sinks.end(), options.sinks.begin(), options.sinks.end());
}

/// What depends on how the caller's source file is compiled.
struct Build {
  Guard guard;
  std::shared_ptr<Profiler> (*make_nvtx)();  ///< Null without NVTX.
  const char* compiler;
  bool optimised;
};

/// The findings rest on the system's figures, and the program's probes see both.
inline void wire_probes(const Options& options, Callbacks& callbacks) {
  callbacks.probes = {std::make_shared<SystemProbe>(),
                      std::make_shared<DiagnosisProbe>(print_hint)};
  callbacks.probes.insert(callbacks.probes.end(), options.probes.begin(), options.probes.end());
}

inline void wire_profilers(const Options& options, const Build& build, Callbacks& callbacks) {
  if (build.make_nvtx != nullptr) callbacks.profilers.push_back(build.make_nvtx());
  callbacks.profilers.insert(callbacks.profilers.end(), options.profilers.begin(),
                             options.profilers.end());
  if (!callbacks.profilers.empty() || !options.trace_path.empty()) return;
  callbacks.warnings->bad_setting(
      "STEPMETER_PROFILE (Options::profile)",
      "this program was built without NVTX, so the window's steps are set apart but no range is "
      "pushed. Put nvtx3/nvToolsExt.h on the include path, and do not set STEPMETER_NVTX=0; or set "
      "STEPMETER_TRACE");
}

inline void wire_trace(const Options& options, EngineSetup& setup) {
  Callbacks& callbacks = setup.callbacks;
  const std::string path = own_path(options.trace_path, setup.run);
  if (const char* lost = lost_to_trace(path, options, setup.run)) {
    callbacks.warnings->bad_setting(
        "STEPMETER_TRACE (Options::trace_path)",
        fmt::format("it would overwrite {} in '{}'. Name another file", lost, path));
    return;
  }
  const auto trace = std::make_shared<Trace>(path, callbacks.warnings);
  callbacks.profilers.push_back(trace);
  callbacks.sinks.insert(callbacks.sinks.begin(), trace);
}

inline void wire_device(const Options& options, EngineSetup& setup) {
  if (!options.device_events) return;
  Callbacks& callbacks = setup.callbacks;
  callbacks.guarded("Options::device_events", [&] {
    const std::string problem = options.device_events->start(span_slots, setup.run.context.device);
    if (problem.empty()) {
      callbacks.device_events = options.device_events;
    } else {
      callbacks.warnings->bad_setting("Options::device_events",
                                      problem + ". Spans are not timed; host timing goes on");
    }
  });
}

inline EngineSetup wire(Options asked, const Build& build) {
  EngineSetup setup;
  Callbacks& callbacks = setup.callbacks;
  callbacks.warnings = std::make_shared<Warnings>();
  callbacks.guard = build.guard;
  const Environment environment = Environment::of_process();
  Settings settings = read_settings(std::move(asked), environment, *callbacks.warnings);
  const Options& options = settings.options;
  setup.enabled = options.enabled;
  setup.run = describe_run(options);
  setup.plan = std::move(settings.plan);
  callbacks.fork_watch = watch_forks();
  if (!options.enabled) return setup;

  callbacks.warnings->print_with(
      [rank = setup.run.rank, watch = callbacks.fork_watch](const Finding& finding) {
        if (!watch.forked()) print_warning(finding, rank);
      },
      settings.quiet);
  setup.run.options.quiet = std::move(settings.quiet);
  const char* counter = options.cycle_counter ? safe_cycle_counter() : nullptr;
  setup.clock = Clock(options.clock, counter != nullptr);
  Context& context = setup.run.context;
  context.clock = options.clock != nullptr ? "manual" : counter != nullptr ? counter : "steady";
  context.host = host_name();
  context.pid = process_id();
  context.local_ranks = settings.local_ranks;
  context.launcher = unless_empty(settings.launcher);
  context.compiler = build.compiler;
  context.optimised = build.optimised;
  context.environment = thread_variables(environment);
  callbacks.sync = options.sync;
  callbacks.exit_watch = watch_exit();
  wire_device(options, setup);
  wire_probes(options, callbacks);
  wire_logs(options, setup);
  if (!setup.plan.windows.empty() && settings.rank_profiles)
    wire_profilers(options, build, callbacks);
  stamp_run(setup.run);
  if (!options.trace_path.empty() && settings.rank_profiles) wire_trace(options, setup);
  return setup;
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
