#include "compare/verdict.hpp"

#include "compare/comparison_view.hpp"
#include "output/terminal_text.hpp"

namespace stepmeter::cli {
namespace {

/// The words of the command as it was given, with the changes to its flags.
Strings words_with(const VerdictOptions& options, ByName<std::string> changes) {
  changes.emplace("--out", "");  // A second result would be mixed with the first.
  Strings words{"stepmeter", options.command->get_name()};
  for (const CLI::Option* option : options.command->get_options()) {
    if (changes.count(option->get_name()) != 0) continue;
    for (const std::string& value : option->results()) {
      if (option->nonpositional()) words.push_back(option->get_name());
      if (option->get_items_expected_max() > 0) words.push_back(value);
    }
  }
  for (const auto& [flag, value] : changes) {
    if (!value.empty()) words.insert(words.end(), {flag, value});
  }
  const Strings& programs = options.programs.words;
  if (!programs.empty()) words.emplace_back("--");
  words.insert(words.end(), programs.begin(), programs.end());
  return words;
}

std::string command_line_of(const NextStep& step, const VerdictOptions& options) {
  if (!step.other_command.empty()) return Invocation{step.other_command, {}}.shell_line();
  Invocation invocation{words_with(options, step.flags), options.programs.variables};
  for (const auto& [name, value] : step.variables) invocation.variables[name] = value;
  return invocation.shell_line();
}

/// Null unless the whole verdict is open.
const NextStep* next_step_of(const Comparisons& comparisons) {
  if (overall(comparisons) != Verdict::inconclusive) return nullptr;
  for (const Comparison& each : comparisons) {
    if (each.verdict == Verdict::inconclusive && !each.next_step.purpose.empty())
      return &each.next_step;
  }
  return nullptr;
}

}  // namespace

void add_verdict_flags(CLI::App& command, Gate& gate, TextOptions& text, VerdictOptions& options) {
  options.command = &command;
  add_gate_flags(command, gate, text);
  command.add_flag("--scaling", gate.scaling, "The sides are two world sizes: give the efficiency");
  add_share(command, "--min-efficiency", gate.min_efficiency, "With --scaling, fail below this");
  command.add_flag("--allow-inconclusive", options.allow_inconclusive,
                   "Exit 0 if the noise leaves the verdict open");
  CLI::Option* json = command.add_flag("--json", options.json, "Print JSON");
  command.add_flag("--markdown", options.markdown, "Print Markdown, for a pull request")
      ->excludes(json);
  command.add_option("--junit", options.junit, "Also write JUnit XML")->type_name("FILE");
  add_text_flags(command, text);
}

void check_gate(const Gate& gate) {
  if (gate.scaling && !gate.metric.higher_is_better())
    throw BadInput("--scaling needs a --metric that is a rate");
  if (gate.min_efficiency &&
      (!gate.scaling || *gate.min_efficiency <= 0 || *gate.min_efficiency > 1)) {
    throw BadInput("--min-efficiency needs --scaling, and a share above 0 and up to 100%");
  }
}

int give_verdict(const Comparisons& comparisons, const Gate& gate, const VerdictOptions& options,
                 const Output& junit) {
  const NextStep* next = next_step_of(comparisons);
  const std::string next_command = next != nullptr ? command_line_of(*next, options) : "";
  say_if_masked(next_command);
  if (options.json) {
    print(comparison_json(comparisons, gate, next_command));
  } else {
    const Document document = document_of(comparisons, gate, !options.markdown);
    std::string text = options.markdown ? markdown_text(document) : terminal_text(document);
    if (next != nullptr) {
      text += fmt::format("\n{}:\n{}{}\n", next->purpose, options.markdown ? "\n    " : "",
                          detail::one_line(next_command));
    }
    print(text);
  }
  if (!options.junit.empty())
    junit.write(comparison_junit(comparisons, gate, options.allow_inconclusive));
  switch (overall(comparisons)) {
    case Verdict::pass: return exit_fine;
    case Verdict::inconclusive: return options.allow_inconclusive ? exit_fine : exit_inconclusive;
    case Verdict::regression: return exit_regression;
    default: return exit_unusable;
  }
}

}  // namespace stepmeter::cli
