// The one place that wires an engine to the environment, the logs and the program's callbacks.
#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "stepmeter/diagnosis/diagnosis_probe.hpp"
#include "stepmeter/engine/counting_engine.hpp"
#include "stepmeter/engine/timing_engine.hpp"
#include "stepmeter/log/path_codes.hpp"
#include "stepmeter/log/speed_variables.hpp"
#include "stepmeter/output/json_sink.hpp"
#include "stepmeter/output/run_record.hpp"
#include "stepmeter/output/text_sink.hpp"
#include "stepmeter/output/trace.hpp"
#include "stepmeter/output/trace_path.hpp"
#include "stepmeter/system/settings.hpp"
#include "stepmeter/system/system_probe.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

/// What depends on how the source files of the runtime, and of its caller, are compiled.
struct Build {
  Guard guard;
  std::shared_ptr<Profiler> (*make_nvtx)();  ///< Null without NVTX.
  const char* compiler;
  std::optional<bool> optimised;
  bool scopes_unwind = true;  ///< False for C, where no exception ends a step.
  /// The command's relay has the last word here. The first probe is that of the system.
  void (*adapt)(Run&, Callbacks&) = nullptr;
};

/// With `make_shared`, each class would compile a control block of its own.
template <class Interface>
STEPMETER_COLD void add_own(CallbackList<Interface>& callbacks, std::unique_ptr<Interface> object,
                            const char* subject) {
  callbacks.add(std::shared_ptr<Interface>(object.release()), subject);
}

/// Each has a subject of its own, such as `a sink (Options::sinks[1])`, and so its own warning.
template <class Interface>
STEPMETER_COLD void add_programs(CallbackList<Interface>& callbacks,
                                 const std::vector<std::shared_ptr<Interface>>& objects,
                                 const char* kind) {
  for (std::size_t at = 0; at < objects.size(); ++at)
    callbacks.add(objects[at], fmt::format("a {0} (Options::{0}s[{1}])", kind, at));
}

STEPMETER_COLD inline void wire_json_log(const std::string& path,
                                         std::shared_ptr<Warnings> warnings, const char* subject,
                                         Callbacks& callbacks) {
  auto log = std::make_unique<JsonSink>(path, std::move(warnings));
  if (log->file() != nullptr) callbacks.exit_note.logs.push_back(log->file()->place());
  add_own<Sink>(callbacks.sinks, std::move(log), subject);
}

/// The logs come before the program's own sinks, which may be slow or crash.
STEPMETER_COLD inline void wire_logs(const Options& options, const TextChoice& text, const Run& run,
                                     Callbacks& callbacks) {
  if (!options.log_path.empty())
    wire_json_log(expand_path(options.log_path, run), callbacks.warnings, "the JSON log",
                  callbacks);
  if (text.stream != nullptr && run.rank == 0) {
    callbacks.exit_note.text = text.stream;
    add_own<Sink>(callbacks.sinks, std::make_unique<TextSink>(text, callbacks.warnings),
                  "the text log");
  }
  add_programs(callbacks.sinks, options.sinks, "sink");
}

/// On another host the file is not there. The watcher's troubles are not the run's, so its warnings
/// go nowhere.
STEPMETER_COLD inline void wire_watch_log(const Environment& environment, Callbacks& callbacks) {
  const auto path = environment.get(watch_log_variable);
  std::error_code absent;
  if (!path || !std::filesystem::is_regular_file(*path, absent)) return;
  wire_json_log(*path, std::make_shared<Warnings>(), "the watcher's log", callbacks);
}

/// The findings rest on the system's figures, and the program's probes see both.
STEPMETER_COLD inline void wire_probes(const Options& options, const TextChoice& text,
                                       Callbacks& callbacks) {
  add_own<Probe>(callbacks.probes, std::make_unique<SystemProbe>(), Callbacks::own_work);
  add_own<Probe>(callbacks.probes,
                 std::make_unique<DiagnosisProbe>(
                     [style = text.style](const Finding& hint) { print_hint(hint, style); },
                     !options.log_path.empty() || text.lines == TextChoice::Lines::tipc),
                 Callbacks::own_work);
  add_programs(callbacks.probes, options.probes, "probe");
}

STEPMETER_COLD inline void wire_profilers(const Options& options, const Build& build,
                                          Callbacks& callbacks) {
  if (build.make_nvtx != nullptr) callbacks.profilers.add(build.make_nvtx(), "NVTX");
  add_programs(callbacks.profilers, options.profilers, "profiler");
  if (!callbacks.profilers.all.empty() || !options.trace_path.empty()) return;
  callbacks.warnings->bad_setting(
      "STEPMETER_PROFILE (Options::profile)",
      "this program was built without NVTX, so the window's steps are set apart but no range is "
      "pushed. Put nvtx3/nvToolsExt.h on the include path, and do not set STEPMETER_NVTX=0; or set "
      "STEPMETER_TRACE");
}

STEPMETER_COLD inline void wire_trace(const Options& options, const Run& run,
                                      Callbacks& callbacks) {
  const std::string path = own_path(options.trace_path, run);
  if (const char* lost = lost_to_trace(path, options, run)) {
    callbacks.warnings->bad_setting(
        "STEPMETER_TRACE (Options::trace_path)",
        fmt::format("it would overwrite {} in '{}'. Name another file", lost, path));
    return;
  }
  auto* trace = new Trace(path, callbacks.warnings);
  const std::shared_ptr<Sink> owner(static_cast<Sink*>(trace));
  callbacks.profilers.add(std::shared_ptr<Profiler>(owner, trace), "the trace");
  std::vector<Callback> other_sinks = std::exchange(callbacks.sinks.all, {});
  callbacks.sinks.add(owner, "the trace");
  for (Callback& sink : other_sinks) callbacks.sinks.all.push_back(std::move(sink));
}

STEPMETER_COLD inline void wire_device(const Options& options, Context& context,
                                       Callbacks& callbacks) {
  callbacks.sync = options.sync;
  if (!options.device_events) return;
  callbacks.guarded(Callbacks::device_subject, [&] {
    const std::string problem = options.device_events->start(span_slots, context.device);
    if (problem.empty()) {
      callbacks.device_events = options.device_events;
    } else {
      callbacks.warnings->bad_setting(Callbacks::device_subject,
                                      problem + ". Spans are not timed; host timing goes on");
    }
  });
}

STEPMETER_COLD inline void describe_process(const Settings& settings,
                                            const Environment& environment, const Build& build,
                                            Context& context) {
  context.host = host_name();
  context.pid = process_id();
  context.local_ranks = settings.local_ranks;
  context.launcher = unless_empty(settings.launcher);
  context.compiler = build.compiler;
  context.optimised = build.optimised;
  context.environment = speed_variables(environment.variables);
}

/// Starts a run. The caller owns the engine.
STEPMETER_COLD inline Engine* start_engine(Options&& options, const Build& build) {
  const GuestScope guest;
  note_streams();
  Callbacks callbacks;
  callbacks.warnings = std::make_shared<Warnings>();
  callbacks.guard = build.guard;
  callbacks.fork_watch = watch_forks();
  const Environment environment = Environment::of_process();
  Settings settings = settle(options, environment, *callbacks.warnings);
  auto owned_run = std::make_unique<Run>();
  Run& run = *owned_run;
  describe_run(options, run);
  const bool profiles = !settings.plan.windows.empty() && settings.rank_profiles;
  Schedule schedule(run.options, std::move(settings.plan));
  if (!options.enabled) return new CountingEngine(options.first_step, std::move(schedule));

  const TextChoice text(options.text, environment);
  callbacks.warnings->print_with(
      [rank = run.rank, watch = callbacks.fork_watch, text](const Finding& finding) {
        if (!watch.forked()) print_warning(finding, rank, text.style);
      },
      settings.quiet);
  run.options.quiet = std::move(settings.quiet);
  const char* counter = options.cycle_counter ? safe_cycle_counter() : nullptr;
  run.context.clock = options.clock != nullptr ? "manual" : counter != nullptr ? counter : "steady";
  describe_process(settings, environment, build, run.context);
  callbacks.waits_for_cuda = settings.waits_for_cuda;
  wire_device(options, run.context, callbacks);
  wire_probes(options, text, callbacks);
  wire_watch_log(environment, callbacks);
  wire_logs(options, text, run, callbacks);
  if (profiles) wire_profilers(options, build, callbacks);
  stamp_run(run);
  if (options.live) {
    const bool has_file = !is_one_of(options.log_path, {"", "-"});
    callbacks.page = LivePage(has_file ? absolute_path(expand_path(options.log_path, run)) : "",
                              callbacks.fork_watch);
  }
  callbacks.exit_watch = watch_exit();
  if (options.use_environment) callbacks.turns = Turns(environment, run);
  if (profiles && !options.trace_path.empty()) wire_trace(options, run, callbacks);
  if (build.adapt != nullptr) build.adapt(run, callbacks);
  return new TimingEngine(std::move(owned_run), std::move(schedule),
                          Clock(options.clock, counter != nullptr), std::move(callbacks),
                          build.scopes_unwind);
}

}  // namespace detail
STEPMETER_NAMESPACE_END
