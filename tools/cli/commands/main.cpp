// The stepmeter command: parses the command line and runs one command.
#include <algorithm>
#include <exception>
#include <map>

#include "commands/command.hpp"

namespace cli = stepmeter::cli;

int main(int argc, char** argv) try {
  CLI::App app(
      "Reads training logs: says how fast a run was, why it was slow, and whether it got slower.",
      "stepmeter");
  app.set_version_flag("--version", "stepmeter " STEPMETER_VERSION);
  app.footer(
      "Example:\n  STEPMETER_LOG=run.jsonl ./train && stepmeter summary run.jsonl\n\n"
      "'stepmeter COMMAND --help' shows a command's flags and an example.\n"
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
  try {
    app.parse(static_cast<int>(dashes - argv), argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    throw cli::BadInput(std::string(error.what()) + ". See --help");
  }
  if (runs_program && program.empty() && (dashes != end || !app.got_subcommand("watch")))
    throw cli::BadInput("give the program after --, as in: -- ./train");
  if (!app.get_subcommands().empty())
    return actions.at(app.get_subcommands().front()->get_name())();
  std::fputs(app.help().c_str(), stderr);
  return cli::exit_bad_input;
} catch (const std::exception& error) {
  cli::say(error.what());
  return cli::exit_bad_input;
}
