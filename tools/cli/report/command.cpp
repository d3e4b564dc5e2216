// stepmeter report: one HTML page about some runs.
#include <algorithm>

#include "compare/gate_flags.hpp"
#include "report/page.hpp"

namespace stepmeter::cli {
namespace {

struct ReportOptions {
  Strings logs;
  std::string baseline;
  std::string output = "report.html";
  TextOptions text;
  Gate gate;
  std::string by = commit_tag;
};

int run_report(ReportOptions options) {
  Strings inputs = options.logs;
  inputs.push_back(options.baseline);
  const Output output(options.output, inputs, options.text);
  options.gate.same_path =
      options.logs.size() == 1 && is_same_path(options.logs[0], options.baseline);
  Needs needs;
  needs.memory_curves = true;
  needs.intervals = KeptIntervals::of_resumed;
  const Jobs jobs = read_jobs(options.logs, options.text, needs);
  std::optional<Jobs> baseline;
  needs.intervals = KeptIntervals::none;
  if (!options.baseline.empty()) baseline = read_jobs({options.baseline}, options.text, needs);
  require_names(jobs, options.gate.names);
  output.write(report_page(jobs, baseline, options.gate, options.by));
  report_flaws(jobs);
  if (options.output != "-") say("wrote " + options.output);
  return std::any_of(jobs.begin(), jobs.end(), [](const Job& job) { return job.measured(); })
             ? exit_fine
             : exit_unusable;
}

}  // namespace

Action declare_report(CLI::App& command) {
  const auto options = std::make_shared<ReportOptions>();
  command.description(
      "Write one HTML page that works offline, with all that the other commands say of the logs");
  command.footer("Example:\n  stepmeter report logs/ --baseline last-night/ -o report.html");
  add_logs(command, options->logs);
  command.add_option("-o,--output", options->output, "The page [report.html]")->type_name("FILE");
  command
      .add_option("--baseline", options->baseline,
                  "Runs to overlay, and to judge against as compare does")
      ->type_name("LOG");
  add_gate_flags(command, options->gate, options->text);
  add_by_flag(command, options->by);
  add_text_flags(command, options->text);
  return [options] { return run_report(*options); };
}

}  // namespace stepmeter::cli
