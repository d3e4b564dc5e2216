// stepmeter export: runs for a spreadsheet or a dashboard.
#include "commands/command.hpp"
#include "views/exports.hpp"

namespace stepmeter::cli {
namespace {

struct ExportOptions {
  Strings logs;
  TextOptions text;
  std::string format;
  std::string output = "-";
  Metric metric;
};

int run_export(const ExportOptions& options) {
  const Output output(options.output, options.logs, options.text);
  const Jobs jobs = read_jobs(options.logs, options.text, {false, false});
  const bool csv = options.format == "csv";
  output.write(csv ? csv_text(jobs) : github_benchmark_json(jobs, options.metric));
  bool unusable = report_flaws(jobs);
  for (const Job& job : jobs) {
    if (csv || !job.flaw().empty() || options.metric.of(job)) continue;
    say(fmt::format("{}: the run '{}' has no {} above 0", job.source, job.run.name,
                    options.metric.text()));
    unusable = true;
  }
  return unusable ? exit_unusable : exit_fine;
}

}  // namespace

Action declare_export(CLI::App& command) {
  const auto options = std::make_shared<ExportOptions>();
  command.description("Write runs as CSV, or as the input of github-action-benchmark");
  command.footer("Example:\n  stepmeter export --format csv logs/ -o runs.csv");
  add_logs(command, options->logs);
  command.add_option("--format", options->format, "The format")
      ->required()
      ->check(CLI::IsMember({"csv", "github-benchmark"}));
  command.add_option("-o,--output", options->output, "Write here, not to stdout")
      ->type_name("FILE");
  add_metric_flag(command, options->metric);
  add_text_flags(command, options->text);
  return [options] { return run_export(*options); };
}

}  // namespace stepmeter::cli
