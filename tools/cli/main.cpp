// The stepmeter command: parses the command line and runs one command.
#include <algorithm>
#include <exception>
#include <map>
#include <numeric>

#include "flags.hpp"
#include "model/secrets.hpp"
#include "process/child.hpp"
#include "process/given_files.hpp"
#include "relay/relay.hpp"

namespace cli = stepmeter::cli;

namespace {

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

/// Empty if no name is near enough.
std::string guess_at(const std::string& word, const cli::Strings& names) {
  const auto distance = [&](const std::string& name) {
    return word.size() > 2 && cli::starts_with(name, word) ? 0
                                                           : edit_distance(cli::lower(word), name);
  };
  const std::string& nearest = *std::min_element(
      names.begin(), names.end(), [&](const std::string& left, const std::string& right) {
        return distance(left) < distance(right);
      });
  if (distance(nearest) > std::min<std::size_t>(2, nearest.size() / 2)) return "";
  return fmt::format("Did you mean '{}'?", nearest);
}

void check_command(const std::string& word, const std::map<std::string, cli::Action>& actions) {
  if (actions.count(word) != 0 || cli::starts_with(word, "-")) return;
  cli::Strings names;
  for (const auto& action : actions) names.push_back(action.first);
  std::string advice = guess_at(word, names);
  if (advice.empty()) advice = fmt::format("The commands are {}. See --help", cli::joined(names));
  throw cli::BadInput(fmt::format("there is no command '{}'. {}", cli::masked_word(word), advice));
}

/// For words that no flag takes.
[[noreturn]] void refuse_extras(const CLI::App& app, bool lacks_program) {
  const cli::Strings extras = app.remaining(true);
  const CLI::App& command = app.get_subcommands().empty() ? app : *app.get_subcommands().front();
  cli::Strings flags;
  for (const CLI::Option* option : command.get_options()) {
    for (const std::string& name : option->get_lnames()) flags.push_back("--" + name);
  }
  std::string advice = guess_at(extras.at(0).substr(0, extras[0].find('=')), flags);
  if (advice.empty())
    advice = lacks_program ? "Give the program after --, as in: -- ./train" : "See --help";
  throw cli::BadInput(
      fmt::format("not expected: {}. {}", cli::Invocation{extras, {}}.shell_line(), advice));
}

/// A CI server would take yesterday's file for the result of a command that fails or is killed.
void remove_old_verdict(const CLI::App& app, cli::Strings words) {
  for (const std::string& word : app.remaining(true)) words.push_back(word);
  for (const CLI::App* command : app.get_subcommands()) {
    const CLI::Option* junit = command->get_option_no_throw("--junit");
    if (junit == nullptr || junit->empty()) continue;
    for (const CLI::Option* option : command->get_options()) {
      if (option->get_positional())
        words.insert(words.end(), option->results().begin(), option->results().end());
    }
    cli::remove_junit_result(junit->results().back(), cli::files_given_to(words));
  }
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc > 4 && std::string_view(argv[1]) == cli::relay_argument)
    return cli::run_relay({argv + 2, argv + argc});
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
  } catch (const CLI::ExtrasError&) {
    remove_old_verdict(app, program);
    refuse_extras(app, runs_program && dashes == end && !app.got_subcommand("watch"));
  } catch (const std::exception& error) {
    remove_old_verdict(app, program);
    const bool is_ours = dynamic_cast<const CLI::ParseError*>(&error) == nullptr;
    throw cli::BadInput(is_ours ? error.what()
                                : cli::mask_line(error.what()).text + ". See --help");
  }
  remove_old_verdict(app, program);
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
