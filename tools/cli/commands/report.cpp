// stepmeter report: one HTML page about some runs.
#include <algorithm>

#include "commands/command.hpp"
#include "model/ranks.hpp"
#include "views/page.hpp"

namespace stepmeter::cli {
namespace {

struct ReportOptions {
  Strings logs;
  std::string baseline;
  std::string output = "report.html";
  TextOptions text;
  Gate gate;
};

int run_report(const ReportOptions& options) {
  check_not_input(options.output, options.logs);
  check_not_input(options.output, {options.baseline});
  const Jobs jobs = read_jobs(options.logs, options.text);
  std::optional<Jobs> baseline;
  if (!options.baseline.empty()) baseline = read_jobs({options.baseline}, options.text);
  write_output(report_page(jobs, baseline, options.gate), options.output);
  report_flaws(jobs);
  if (options.output != "-") say("wrote " + options.output);
  return std::any_of(jobs.begin(), jobs.end(), [](const Job& job) { return job.measured(); })
             ? exit_fine
             : exit_unusable;
}

}  // namespace

Action declare_report(CLI::App& command) {
  const auto options = std::make_shared<ReportOptions>();
  command.description("Write one HTML page that needs no network and no scripts");
  command.footer("Example:\n  stepmeter report logs/ --baseline last-night/ -o report.html");
  add_logs(command, options->logs);
  command.add_option("-o,--output", options->output, "The page [report.html]")->type_name("FILE");
  command
      .add_option("--baseline", options->baseline,
                  "Runs to overlay, and to judge against as compare does")
      ->type_name("LOG");
  add_gate_flags(command, options->gate, options->text);
  add_text_flags(command, options->text);
  return [options] { return run_report(*options); };
}

}  // namespace stepmeter::cli
