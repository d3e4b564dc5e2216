// stepmeter compare: the regression gate.
#include "commands/command.hpp"
#include "views/comparison_view.hpp"

namespace stepmeter::cli {
namespace {

struct CompareOptions {
  std::string base;
  std::string next;
  TextOptions text;
  Gate gate;
  bool allow_inconclusive = false;
  bool json = false;
  bool markdown = false;
  std::string junit;
};

int run_compare(CompareOptions options) {
  if (options.base == "-" && options.next == "-")
    throw BadInput("only one side can be standard input");
  const Gate& gate = options.gate;
  if (gate.scaling && !gate.metric.higher_is_better())
    throw BadInput("--scaling needs a --metric that is a rate");
  if (gate.min_efficiency &&
      (!gate.scaling || *gate.min_efficiency <= 0 || *gate.min_efficiency > 1)) {
    throw BadInput("--min-efficiency needs --scaling, and a share above 0 and up to 100%");
  }
  const Output junit(options.junit, {options.base, options.next}, options.text);
  options.gate.same_path = is_same_path(options.base, options.next);
  Needs needs;
  needs.timelines = false;
  const Jobs base = read_jobs({options.base}, options.text, needs);
  const Jobs next = read_jobs({options.next}, options.text, needs);
  const Comparisons comparisons = compare(base, next, options.gate);
  if (options.json) {
    print(comparison_json(comparisons, options.gate));
  } else {
    const Document document = document_of(comparisons, options.gate);
    print(options.markdown ? markdown_text(document) : terminal_text(document));
  }
  if (!options.junit.empty())
    junit.write(comparison_junit(comparisons, options.gate, options.allow_inconclusive));
  switch (overall(comparisons)) {
    case Verdict::pass: return exit_fine;
    case Verdict::inconclusive: return options.allow_inconclusive ? exit_fine : exit_inconclusive;
    case Verdict::regression: return exit_regression;
    default: return exit_unusable;
  }
}

}  // namespace

Action declare_compare(CLI::App& command) {
  const auto options = std::make_shared<CompareOptions>();
  command.description("Fail if NEW is slower than BASE; runs are matched by name");
  command.footer(
      "Example:\n  stepmeter compare baseline.json logs/ --tolerance 3% --junit gate.xml");
  command
      .add_option("BASE", options->base, "A log, a folder of logs, or the output of summary --json")
      ->required()
      ->type_name("");
  command.add_option("NEW", options->next, "The same, for the runs to judge")
      ->required()
      ->type_name("");
  add_gate_flags(command, options->gate, options->text);
  command.add_flag("--scaling", options->gate.scaling,
                   "The sides are two world sizes: give the efficiency");
  add_share(command, "--min-efficiency", options->gate.min_efficiency,
            "With --scaling, fail below this");
  command.add_flag("--allow-inconclusive", options->allow_inconclusive, "Exit 0 for that verdict");
  CLI::Option* json = command.add_flag("--json", options->json, "Print JSON");
  command.add_flag("--markdown", options->markdown, "Print Markdown, for a pull request")
      ->excludes(json);
  command.add_option("--junit", options->junit, "Also write JUnit XML")->type_name("FILE");
  add_text_flags(command, options->text);
  return [options] { return run_compare(*options); };
}

}  // namespace stepmeter::cli
