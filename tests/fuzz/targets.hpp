// Each function feeds any bytes to one of our parsers, and aborts if its result is not sound.
#pragma once

#include <cstddef>
#include <cstdlib>
#include <fstream>
#include <stepmeter/engine/schedule.hpp>
#include <stepmeter/system/settings.hpp>
#include <string>
#include <string_view>

#include "compare/comparison_view.hpp"
#include "export/exports.hpp"
#include "goodput/goodput_view.hpp"
#include "history/history_view.hpp"
#include "log/inputs.hpp"
#include "log/line_reader.hpp"
#include "log/summary_writer.hpp"
#include "output/job_view.hpp"
#include "process/page_reader.hpp"
#include "relay/line_splitter.hpp"
#include "relay/metered_lines.hpp"
#include "report/page.hpp"
#include "tipc/tipc_records.hpp"
#include "watch/prometheus.hpp"
#include "watch/scope_trace.hpp"
#include "watch/watch_view.hpp"

namespace fuzz {

inline void require(bool sound) {
  if (!sound) std::abort();
}

inline void check_schedule(const stepmeter::RunOptions& options,
                           const stepmeter::detail::WindowPlan& plan) {
  std::int64_t last_end = -1;
  for (const stepmeter::detail::Window& window : plan.windows) {
    require(window.begin > last_end && window.end > window.begin);
    last_end = window.end;
  }
  const stepmeter::detail::Schedule schedule(options, plan);
  std::int64_t step = options.first_step;
  for (int interval = 0; interval < 4 && step <= schedule.last(); ++interval) {
    const std::int64_t closing = schedule.closing_step(step);
    require(closing >= step && schedule.stage(closing) == schedule.stage(step));
    step = closing + 1;
  }
}

inline void windows(std::string_view bytes) {
  stepmeter::RunOptions options;
  options.log_every = 10;
  stepmeter::detail::lists_rank(bytes, 3);
  if (const auto parsed = stepmeter::detail::parse_windows(bytes, 1))
    check_schedule(options, parsed->plan);
}

/// Each line is the value of one variable.
inline void settings(std::string_view bytes) {
  using namespace stepmeter::detail;
  const auto values = split(bytes, '\n');
  Environment environment;
  for (const char* name : {"STEPMETER_LOG_EVERY",  "STEPMETER_WARMUP",
                           "STEPMETER_MAX_STEPS",  "STEPMETER_PROFILE",
                           "STEPMETER_TAGS",       "STEPMETER_RANK",
                           "STEPMETER_WORLD_SIZE", "SLURM_PROCID",
                           "SLURM_STEP_NUM_TASKS", "SLURM_STEP_TASKS_PER_NODE",
                           "SLURM_NODEID",         "STEPMETER_PROFILE_RANKS",
                           "STEPMETER_QUIET",      "STEPMETER_ENABLED",
                           "STEPMETER_TEXT",       "STEPMETER_LOG",
                           "STEPMETER_TRACE",      "STEPMETER_CLOCK",
                           "STEPMETER_DEVICE",     "HOME"}) {
    const std::size_t index = environment.variables.size();
    if (index < values.size()) environment.variables.emplace(name, values[index]);
  }
  Warnings warnings;
  stepmeter::Options options;
  const Settings settings = settle(options, environment, warnings);
  require(options.rank >= 0 && options.rank < options.world_size && settings.local_ranks >= 1);
  stepmeter::RunOptions in_force;
  in_force.log_every = options.log_every;
  in_force.warmup_steps = options.warmup_steps;
  in_force.max_steps = options.max_steps;
  check_schedule(in_force, settings.plan);
  for (const stepmeter::Finding& finding : warnings.findings())
    require(!contains(printable(finding.message), "\n"));
}

/// One of the things that the commands do with jobs.
inline void use_jobs(const stepmeter::cli::Jobs& jobs, std::size_t use) {
  using namespace stepmeter::cli;
  const auto require_one_script = [](const std::string& page) {
    require(page.find("<script") == page.rfind("<script"));
  };
  switch (use) {
    case 0: return require(nlohmann::json::accept(summary_json(jobs)));
    case 1: return require_one_script(report_page(jobs, std::nullopt, {}));
    case 2: return require_one_script(report_page(jobs, jobs, {}));
    case 3:
      return require(nlohmann::json::accept(comparison_json(compare(jobs, jobs, {}), {}, {})));
    case 4: return write_intervals_csv(jobs, [](const std::string& /*piece*/) {});
    case 5:
      csv_text(jobs);
      github_benchmark_json(jobs, Metric());
      return;
    case 6: {
      const Histories histories = histories_of(jobs, {}, {commit_tag, 1});
      markdown_text(document_of(histories, {}, false));
      return require(nlohmann::json::accept(history_json(histories, {})));
    }
    default:
      for (const Job& job : jobs) markdown_text({section_of(job)});
      for (const auto& [name, named] : by_name(jobs))
        require(nlohmann::json::accept(goodput_json(book_trainings(name, named).booked)));
  }
}

constexpr std::size_t uses_of_jobs = 8;
constexpr std::size_t only_read = uses_of_jobs + 2;
constexpr std::size_t uses_of_logs = only_read + 1;

/// The bytes go to the file `path`, which one command then reads. `use` is below `uses_of_logs`.
inline void logs(std::string_view bytes, const std::string& path, std::size_t use) try {
  using namespace stepmeter::cli;
  std::ofstream(path, std::ios::binary) << bytes;
  if (use < uses_of_jobs || use == only_read) {
    const auto intervals = use == 4 ? KeptIntervals::all : KeptIntervals::of_resumed;
    const Jobs jobs = read_jobs({path}, {}, {true, true, intervals});
    if (use != only_read) use_jobs(jobs, use);
    return;
  }
  TipcSyntax syntax;
  syntax.loss_key = "loss:";
  if (use > uses_of_jobs) {
    syntax.position = -2;
    syntax.slice_begin = 1;
  }
  read_tipc_records(path, syntax);
} catch (const stepmeter::cli::BadInput&) {  // A clear refusal is a sound result.
}

/// The first line is the page's run record, and the second its names. The rest is laid over its
/// counters and figures, and again over its marks.
inline void page(std::string_view bytes) {
  using namespace stepmeter::cli;
  using stepmeter::detail::PageLayout;
  const auto layout = std::make_shared<PageLayout>();
  const auto take_line = [&bytes](auto& field) {
    const std::string_view line = bytes.substr(0, bytes.find('\n'));
    line.copy(field.data(), field.size());
    bytes.remove_prefix(std::min(line.size() + 1, bytes.size()));
  };
  take_line(layout->run);
  take_line(layout->names);
  bytes.copy(reinterpret_cast<char*>(layout.get()), offsetof(PageLayout, marks));
  bytes.copy(reinterpret_cast<char*>(layout->marks.data()), sizeof layout->marks);
  layout->layout = PageLayout::this_layout;
  const PageReader reader(layout);
  if (!reader.problem().empty()) return;
  LiveMeter meter;
  meter.describe(reader.run());
  reader.read(meter);
  meter.longest = reader.longest();
  constexpr double now = 1e6;
  meter.active_at = std::clamp(meter.active_at, now - 1e9, now);  // As a watcher does.
  const WatchSnapshot snapshot = judge_meters({&meter}, now, 60);
  require(nlohmann::json::accept(look_json(snapshot, {}, {})));
  for (const std::string& line : view_lines(snapshot, {}, {})) require(!contains(line, "\n"));
  PrometheusText("job").of(snapshot, now);
  // A whole ring takes long, and tells no more than a short one.
  layout->mark_count = layout->mark_count % 64;
  scope_trace(snapshot, [&](const LiveMeter& /*meter*/) { return reader.latest_scopes(); });
}

/// A program's output, for the relay. Its matching lines are the same however it arrives in pieces.
inline void lines(std::string_view bytes) {
  using namespace stepmeter::cli;
  static const StepPattern pattern("step ([^ ]+)");
  const auto steps_in = [&](std::size_t piece_bytes) {
    LineSteps steps;
    std::string matching;
    LineSplitter splitter(pattern.required_text(), [&](const std::string& line, std::int64_t ns) {
      const std::optional<StepMatch> match = pattern.match(line);
      if (!match) return;
      matching += line + '\n';
      const StepsDone done = steps.take(*match, ns).value_or(StepsDone());
      require(done.steps >= 0 && done.steps <= 1'000'000 && done.since_ns <= ns);
      loss_in(line, "loss");
    });
    for (std::size_t at = 0; at < bytes.size(); at += piece_bytes) {
      const std::string_view piece = bytes.substr(at, piece_bytes);
      const std::string padded = std::string(piece) + std::string(line_padding, '\n');
      splitter.take({padded.data(), piece.size()}, static_cast<std::int64_t>(at + 1) * 1'000'000);
    }
    splitter.end_line();
    require(!contains(steps.problem(true), "\n"));
    return matching;
  };
  require(steps_in(1 + bytes.size() % 61) == steps_in(bytes.size() + 1));
}

}  // namespace fuzz
