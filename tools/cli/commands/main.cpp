// The stepmeter command: parses the command line and runs one command.
#include <algorithm>
#include <exception>
#include <map>
#include <numeric>

#include "commands/command.hpp"

namespace cli = stepmeter::cli;

namespace {

constexpr const char* missing_dashes = "give the program after --, as in: -- ./train";

/// How many letters must be added, dropped or changed.
std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> costs(to.size() + 1);
  std::iota(costs.begin(), costs.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = costs[0]++;
    for (std::size_t at = 1; at < costs.size(); ++at) {
      const std::size_t change = diagonal + (letter == to[at - 1] ? 0 : 1);
      diagonal = std::exchange(costs[at], std::min({change, costs[at] + 1, costs[at - 1] + 1}));
    }
  }
  return costs.back();
}

void check_command(const std::string& word, const std::map<std::string, cli::Action>& actions) {
  if (actions.count(word) != 0 || cli::starts_with(word, "-")) return;
  cli::Strings names;
  for (const auto& action : actions) names.push_back(action.first);
  const auto distance = [&](const std::string& name) {
    return word.size() > 2 && cli::starts_with(name, word) ? 0
                                                           : edit_distance(cli::lower(word), name);
  };
  const std::string& nearest = *std::min_element(
      names.begin(), names.end(), [&](const std::string& left, const std::string& right) {
        return distance(left) < distance(right);
      });
  throw cli::BadInput(
      fmt::format("there is no command '{}'. {}", word,
                  distance(nearest) <= std::min<std::size_t>(2, nearest.size() / 2)
                      ? fmt::format("Did you mean '{}'?", nearest)
                      : fmt::format("The commands are {}. See --help", cli::joined(names))));
}

}  // namespace

int main(int argc, char** argv) try {
  CLI::App app(
      "Reads training logs: says how fast a run was, why it was slow, and whether it got slower.",
      "stepmeter");
  app.set_version_flag("--version", "stepmeter " STEPMETER_VERSION);
  app.footer(
      "Example:\n  STEPMETER_LOG=run.jsonl ./train && stepmeter summary run.jsonl\n\n"
      "'stepmeter COMMAND --help' shows a command's flags, with defaults in [brackets].\n"
      "Exit codes: 0 fine, 1 regression, 2 bad usage or unreadable input, 3 inconclusive, 4 no "
      "usable result.");
  app.require_subcommand(0, 1);

  // Another program's words never pass through CLI11, which would split one like [a,b].
  const bool runs_program =
      argc > 1 && cli::is_one_of(argv[1], {"ab", "sweep", "profile", "watch"});
  char** const end = argv + argc;
  char** const dashes = runs_program ? std::find(argv, end, std::string_view("--")) : end;
  const cli::Strings program(dashes == end ? end : dashes + 1, end);

  std::map<std::string, cli::Action> actions;
  actions["summary"] = cli::declare_summary(*app.add_subcommand("summary"));
  actions["compare"] = cli::declare_compare(*app.add_subcommand("compare"));
  actions["ab"] = cli::declare_ab(*app.add_subcommand("ab"), program);
  actions["history"] = cli::declare_history(*app.add_subcommand("history"));
  actions["watch"] = cli::declare_watch(*app.add_subcommand("watch"), program);
  actions["goodput"] = cli::declare_goodput(*app.add_subcommand("goodput"));
  actions["tipc"] = cli::declare_tipc(*app.add_subcommand("tipc"));
  actions["sweep"] = cli::declare_sweep(*app.add_subcommand("sweep"), program);
  actions["profile"] = cli::declare_profile(*app.add_subcommand("profile"), program);
  actions["report"] = cli::declare_report(*app.add_subcommand("report"));
  actions["export"] = cli::declare_export(*app.add_subcommand("export"));
  if (argc > 1) check_command(argv[1], actions);
  try {
    app.parse(static_cast<int>(dashes - argv), argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    const bool has_extras = dynamic_cast<const CLI::ExtrasError*>(&error) != nullptr;
    if (has_extras && runs_program && dashes == end && !app.got_subcommand("watch"))
      throw cli::BadInput(fmt::format("{}. {}", missing_dashes, error.what()));
    throw cli::BadInput(std::string(error.what()) + ". See --help");
  }
  if (runs_program && program.empty() && (dashes != end || !app.got_subcommand("watch")))
    throw cli::BadInput(missing_dashes);
  if (!app.get_subcommands().empty())
    return actions.at(app.get_subcommands().front()->get_name())();
  std::fputs(app.help().c_str(), stderr);
  return cli::exit_bad_input;
} catch (const std::exception& error) {
  cli::say(error.what());
  return cli::exit_bad_input;
}
