#include "ab/pair_runs.hpp"

#include <cmath>
#include <filesystem>
#include <thread>

#include "process/stop_safety.hpp"
#include "process/trial_folders.hpp"
#include "stepmeter/api/manual_clock.hpp"
#include "stepmeter/live/turn_messages.hpp"

namespace stepmeter::cli {
namespace {

Strings json_logs_in(const std::string& folder) {
  Strings logs;
  std::error_code gone;
  for (const auto& entry : std::filesystem::directory_iterator(folder, gone)) {
    if (entry.path().extension() == ".jsonl" && entry.file_size(gone) > 0)
      logs.push_back(entry.path());
  }
  return logs;
}

std::uintmax_t bytes_in(const Strings& files) {
  std::uintmax_t bytes = 0;
  std::error_code gone;
  for (const std::string& file : files) bytes += std::filesystem::file_size(file, gone);
  return bytes;
}

/// Of a program that is still running. Whatever is wrong with its logs is said when it has ended.
Jobs jobs_so_far(const Strings& files, const TextOptions& text) try {
  return read_jobs(files, text, {false, false});
} catch (const BadInput&) {
  return {};
}

std::int64_t text_records_in(const std::string& folder, const TextOptions& text) {
  std::int64_t records = 0;
  for (const Job& job : jobs_so_far({output_in(folder)}, text)) records += job.records.value_or(0);
  return records;
}

/// Returns why it must be stopped, or nothing once it has ended.
std::string watch_to_end(KeptProgram& program, RunInPair& run, const TextOptions& text,
                         const RunLimits& limits) {
  const std::int64_t start_ns = detail::steady_ns();
  double grew_at = 0;
  double next_reading = limits.cut_seconds > 0 ? limits.cut_seconds : INFINITY;
  double next_look_at_files = 0;
  std::int64_t text_records = 0;
  for (std::uintmax_t bytes = 0; interrupt() == 0;) {
    if (program.ending()) return "";
    std::this_thread::sleep_for(std::chrono::milliseconds(40));
    const double now = to_seconds(detail::steady_ns() - start_ns);
    const Strings logs = json_logs_in(run.folder);
    const std::uintmax_t now_bytes = bytes_in(logs);
    if (std::exchange(bytes, now_bytes) != now_bytes) grew_at = now;
    if (now - grew_at > limits.silence_seconds) {
      const std::int64_t before = std::exchange(text_records, text_records_in(run.folder, text));
      if (text_records == before)
        return fmt::format("it hung: it logged no step for {:.0f} s", limits.silence_seconds);
      grew_at = now;
    }
    if (now > next_look_at_files && run.held.empty() && can_list_descendants()) {
      next_look_at_files = now + std::min(now, 1.0);
      run.held = what_a_stop_would_cut(descendants_of(program.keeper()), program.keeper());
    }
    if (now > next_reading) {
      next_reading = now + limits.steps_seconds / 8;
      run.jobs = jobs_so_far(logs, text);
      run.jobs.remove_if([](const Job& job) { return !job.recovered; });
      const Job* job = training_job(run.jobs);
      run.was_too_long = job != nullptr && to_seconds(job->summary.batch_ns) > limits.steps_seconds;
      if (run.was_too_long) return "its steps take too long";
    }
    if (limits.run_seconds > 0 && now > limits.run_seconds)
      return "one run takes longer than the whole --budget. Raise that, or lower --steps";
  }
  return "interrupted";
}

void read_side(RunInPair& run, const PairOptions& options, const Ending& ending) {
  const TextOptions& text = options.text;
  std::string refusal;
  try {
    run.jobs = read_jobs({run.folder}, text, {true, false, KeptIntervals::all});
    run.jobs.remove_if([](const Job& job) { return job.nameless; });
  } catch (const BadInput& error) {
    refusal = error.what();
  }
  note_company(ending, run.jobs);
  if (run.failure.empty() && ending.code == 0 && options.relay.is_used())
    run.failure = no_figure_cause(run.folder);
  if (run.failure.empty()) run.failure = failure_by_exit(ending, run.jobs);
  if (run.failure.empty()) run.failure = refusal;
}

std::size_t meters_with_steps(const Jobs& jobs, const std::string& name) {
  std::size_t count = 0;
  for (const Job& job : jobs) {
    if (job.run.name != name) continue;
    if (job.by_rank.empty()) count += job.summary.steps > 0 ? 1 : 0;
    for (const RankFigures& rank : job.by_rank) count += rank.steps > 0 ? 1 : 0;
  }
  return count;
}

}  // namespace

Invocation invocation_of(const PairOptions& options, std::size_t side, const std::string& folder) {
  Invocation invocation{
      options.programs[side], {{detail::turns_variable, std::nullopt}}, options.relay};
  return metered(invocation, folder, fmt::format("{}={}", pair_tag, side_names[side]),
                 options.steps);
}

std::string new_side_folder(const PairOptions& options, std::size_t side, const char* kind) {
  return new_run_folder(std::filesystem::path(options.out) / side_names[side], kind);
}

RunInPair run_whole(const PairOptions& options, std::size_t side, const RunLimits& limits) {
  RunInPair run;
  run.folder = new_side_folder(options, side, "whole");
  const std::int64_t start_ns = detail::steady_ns();
  Ending ending;
  {
    KeptProgram program(invocation_of(options, side, run.folder), output_in(run.folder), 0);
    run.failure = watch_to_end(program, run, options.text, limits);
    if (run.failure.empty()) ending = program.ending().value_or(ending);
  }
  run.seconds = to_seconds(detail::steady_ns() - start_ns);
  if (interrupt() == 0 && !run.was_too_long) read_side(run, options, ending);
  return run;
}

Both<RunInPair> run_in_turns(const PairOptions& options, const TurnSettings& turns,
                             std::size_t first) {
  Both<RunInPair> runs;
  Both<std::optional<ProgramInTurns>> sides;
  // With one seed, the same steps are lead-ins on both sides.
  const unsigned seed = std::random_device()();
  for (const std::size_t side : {first, 1 - first}) {
    const std::string& folder = runs[side].folder = new_side_folder(options, side, "turns");
    sides[side].emplace(TurnPlan{invocation_of(options, side, folder), output_in(folder),
                                 turns.name, turns.steps[side], seed, turns.patience_seconds,
                                 turns.spares_calls});
  }
  const auto refuse = [&](std::size_t side, const std::string& cause) {
    throw NoTurns(fmt::format("{} cannot take turns: {}", side_labels[side], cause));
  };
  for (std::size_t side = first; !sides[0]->ending() || !sides[1]->ending(); side = 1 - side) {
    try {
      sides[side]->take_turn();
    } catch (const TurnTooLong& cause) {
      throw ProgramFailed(side, runs[side].folder, cause.what());
    } catch (const NoTurns& cause) {
      refuse(side, cause.what());
    }
    if (interrupt() != 0) return {};
    const std::optional<Ending>& ending = sides[side]->ending();
    if (ending && ending->code != 0 && runs[side].jobs.empty()) {
      read_side(runs[side], options, *ending);
      if (!runs[side].failure.empty())
        throw ProgramFailed(side, runs[side].folder, runs[side].failure);
    }
    if (ending && sides[side]->meters_that_joined() == 0)
      refuse(side, "it is built on an older release of stepmeter, or runs elsewhere");
  }
  for (const std::size_t side : {first, 1 - first}) {
    if (runs[side].jobs.empty()) read_side(runs[side], options, sides[side]->ending().value());
    if (sides[side]->meters_that_joined() < meters_with_steps(runs[side].jobs, turns.name))
      refuse(side, "some of its ranks run on other hosts");
  }
  return runs;
}

}  // namespace stepmeter::cli
