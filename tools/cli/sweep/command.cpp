// stepmeter sweep: runs a grid of settings and names the fastest.
#include <unistd.h>

#include <cstdlib>
#include <ctime>
#include <filesystem>

#include "flags.hpp"
#include "output/json.hpp"
#include "output/terminal_text.hpp"
#include "sweep/ranking_view.hpp"
#include "sweep/trials.hpp"

namespace stepmeter::cli {
namespace {

struct SweepOptions {
  Strings variables;
  Strings parameters;
  bool threads = false;
  Strings command;
  TrialOptions trials;
  bool json = false;
};

std::vector<Setting> grid_of(const SweepOptions& options) {
  Invocation base{options.command, {}};
  std::vector<Axis> axes;
  if (options.threads) {
    axes.push_back(thread_axis());
    for (const char* overriding : {"MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"}) {
      if (std::getenv(overriding) != nullptr) base.variables[overriding] = std::nullopt;
    }
  }
  for (const std::string& text : options.variables) axes.push_back(parse_axis(text, true));
  for (const std::string& text : options.parameters) axes.push_back(parse_axis(text, false));
  return make_grid(axes, base);
}

std::string sweep_json(const std::vector<Candidate>& ranked, const std::vector<Setting>& grid,
                       const TrialOptions& options) {
  const auto map_of = [&](const Candidate& candidate) {
    Json map = Json::object();
    for (const auto& [name, value] : grid[candidate.index].shown.values) map[name] = value;
    return map;
  };
  Json json{{"best", nullptr},          {"tied", Json::array()},
            {"command", nullptr},       {"metric", options.metric.text()},
            {"out", options.out},       {"interrupted", interrupt() != 0},
            {"settings", Json::array()}};
  if (ranked[0].mean) {
    json["best"] = map_of(ranked[0]);
    json["command"] = grid[ranked[0].index].shown.command;
  }
  json["repeat_to_try"] = repeat_to_try(ranked) > 0 ? Json(repeat_to_try(ranked)) : Json();
  for (const Candidate& each : ranked) {
    if (each.tied) json["tied"].push_back(map_of(each));
    json["settings"].push_back(
        {{"setting", map_of(each)},
         {"mean", or_null(each.mean)},
         {"wall_mean", or_null(each.wall_mean)},
         {"interval", each.bounds ? Json{each.bounds->low, each.bounds->high} : Json()},
         {"values", each.values},
         {"findings", each.findings},
         {"failure", each.failure.empty() ? Json() : Json(each.failure)}});
  }
  return json_text(json);
}

int run_sweep(SweepOptions options) {
  const std::vector<Setting> grid = grid_of(options);
  TrialOptions& trials = options.trials;
  trials.relay.loss = trials.text.loss;
  if (trials.out.empty()) trials.out = fmt::format("sweep-{}-{}", std::time(nullptr), ::getpid());
  if (std::filesystem::exists(trials.out) && !std::filesystem::is_empty(trials.out)) {
    say(trials.out +
        " is not empty. This sweep ranks only its own runs; summary will read all, and report will "
        "show each sweep");
  }
  say(fmt::format("{}, {} each; the logs go to {}", counted(grid.size(), "setting"),
                  counted(static_cast<std::size_t>(trials.repeat), "run"), trials.out));
  catch_interrupts();
  Jobs jobs;
  std::vector<Candidate> ranked = run_trials(grid, trials, jobs);
  const std::string host_note = rank_candidates(ranked, trials.metric);
  if (interrupt() != 0) say("interrupted; these are the results so far");
  if (options.json) {
    if (!host_note.empty()) say(host_note);
    print(sweep_json(ranked, grid, trials));
  } else {
    std::string text = terminal_text({section_of(ranked, trials.metric, host_note)});
    if (ranked[0].mean) text += "\nTo run the best:\n" + grid[ranked[0].index].shown.command + '\n';
    print(text);
  }
  if (ranked[0].mean) say_if_masked(grid[ranked[0].index].shown.command);
  if (interrupt() != 0) return 128 + interrupt();
  return ranked[0].mean ? exit_fine : exit_unusable;
}

}  // namespace

Action declare_sweep(CLI::App& command, const Strings& program) {
  const auto options = std::make_shared<SweepOptions>();
  TrialOptions& trials = options->trials;
  const auto positive = CLI::Range(1, INT32_MAX).description("");
  command.description("Run the program after -- under a grid of settings, and name the fastest");
  command.footer(
      "Example:\n  stepmeter sweep --threads --param batch=64,256 --steps 200 -- ./train --batch "
      "{batch}");
  options->command = program;
  command
      .add_option("--env", options->variables,
                  "A variable and its values; an empty one unsets it. May be repeated")
      ->allow_extra_args(false)
      ->type_name("NAME=a,b");
  command
      .add_option("--param", options->parameters,
                  "Values for {NAME} in the command. May be repeated")
      ->allow_extra_args(false)
      ->type_name("NAME=a,b");
  command.add_flag("--threads", options->threads,
                   "Sweep OMP_NUM_THREADS, up to this machine's usable CPUs");
  command.add_option("--repeat", trials.repeat, "Runs of each setting, interleaved [3]")
      ->check(positive);
  command
      .add_option("--steps", trials.steps, "Stop each run after so many steps, warm-up included")
      ->check(positive);
  command.add_option("--timeout", trials.timeout_seconds, "Stop each run after so many seconds")
      ->check(CLI::Range(0.001, 1e9).description(""));
  command.add_option("--out", trials.out, "The folder for the logs [sweep-TIME]")
      ->type_name("FOLDER");
  command.add_option("--name", trials.name,
                     "The run that counts, in a program with several meters [the one that trains]");
  add_metric_flag(command, trials.metric);
  command.add_option("--loss", trials.text.loss,
                     "The metric that is the loss, and must stay finite [loss]");
  command.add_flag("--json", options->json, "Print JSON");
  add_text_flags(command, trials.text);
  add_step_line_flag(command, trials.relay);
  add_whole_program_flag(command, trials.relay);
  return [options] { return run_sweep(*options); };
}

}  // namespace stepmeter::cli
