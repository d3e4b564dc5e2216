// Each function feeds any bytes to one of our parsers, and aborts if its result is not sound.
#pragma once

#include <cstdlib>
#include <fstream>
#include <stepmeter/engine/schedule.hpp>
#include <stepmeter/system/settings.hpp>
#include <string>
#include <string_view>

#include "reading/inputs.hpp"
#include "reading/tipc_records.hpp"
#include "views/comparison_view.hpp"
#include "views/exports.hpp"
#include "views/history_view.hpp"
#include "views/job_view.hpp"
#include "views/page.hpp"
#include "views/saved_summary.hpp"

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

/// The bytes go to the file `path`, which every command then reads.
inline void logs(std::string_view bytes, const std::string& path) {
  using namespace stepmeter::cli;
  std::ofstream(path, std::ios::binary) << bytes;
  try {
    const Jobs jobs = read_jobs({path}, {});
    require(nlohmann::json::accept(summary_json(jobs)));
    for (const Job& job : jobs) markdown_text({section_of(job)});
    csv_text(jobs);
    for (const std::string& page :
         {report_page(jobs, std::nullopt, {}), report_page(jobs, jobs, {})})
      require(page.find("<script") == page.rfind("<script"));  // The page has one of its own.
    const Histories histories = histories_of(jobs, {}, {commit_tag, 1});
    require(nlohmann::json::accept(history_json(histories, {})));
    markdown_text(document_of(histories, {}, false));
    require(nlohmann::json::accept(comparison_json(compare(jobs, jobs, {}), {})));
    github_benchmark_json(jobs, Metric());
    TipcSyntax syntax;
    syntax.loss_key = "loss:";
    read_tipc_records(path, syntax);
    syntax.position = -2;
    syntax.slice_begin = 1;
    read_tipc_records(path, syntax);
  } catch (const BadInput&) {  // A clear refusal is a sound result.
  }
}

}  // namespace fuzz
