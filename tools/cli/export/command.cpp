// stepmeter export: runs for a spreadsheet or a dashboard.
#include "export/exports.hpp"
#include "export/tensorboard.hpp"
#include "flags.hpp"

namespace stepmeter::cli {
namespace {

struct ExportOptions {
  Strings logs;
  TextOptions text;
  std::string format;
  std::string output = "-";
  Metric metric;
};

/// A killed run's intervals are as good as any, so only what has none is a flaw.
int export_intervals(const ExportOptions& options) {
  const bool is_csv = options.format == "intervals";
  if (!is_csv && options.output == "-")
    throw BadInput("--format tensorboard writes a folder. Name it, as in: -o runs");
  const Output output(options.output, options.logs, options.text);
  Jobs jobs = read_jobs(options.logs, options.text, {false, false, KeptIntervals::all});
  jobs.remove_if([](const Job& job) {
    const auto tell = [&](const std::string& what) {
      say(fmt::format("{}: the run '{}' {}", job.source, job.run.name, what));
    };
    if (std::all_of(job.intervals.begin(), job.intervals.end(),
                    [](const auto& meter) { return meter->entries.empty(); })) {
      tell(job.saved ? "is a saved summary, which has no intervals"
                     : "has no intervals. " + joined(job.notes, ". "));
      return true;
    }
    if (job.ranks < job.run.world_size) {
      tell(fmt::format("has logs of {} of its {} ranks, so its rates are named logged_ranks_only/",
                       job.ranks, job.run.world_size));
    }
    return false;
  });
  if (jobs.empty()) {
    say("no interval was found, and nothing is written");
    return exit_unusable;
  }
  if (is_csv) {
    output.write_pieces([&](const WritePiece& write) { write_intervals_csv(jobs, write); });
    return exit_fine;
  }
  TensorBoardFolder folder(options.output);
  for (const Job& job : jobs) {
    JobCurve curve(job);
    folder.update(curve);
  }
  return exit_fine;
}

int run_export(const ExportOptions& options) {
  if (is_one_of(options.format, {"intervals", "tensorboard"})) return export_intervals(options);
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
  command.description("Write runs for a spreadsheet, TensorBoard or github-action-benchmark");
  command.footer(
      "Examples:\n  stepmeter export --format csv logs/ -o runs.csv\n  stepmeter export --format "
      "tensorboard logs/ -o runs");
  add_logs(command, options->logs);
  command
      .add_option("--format", options->format,
                  "csv has a row for each job, and intervals a row for each logged interval")
      ->required()
      ->check(CLI::IsMember({"csv", "intervals", "tensorboard", "github-benchmark"}));
  command
      .add_option("-o,--output", options->output,
                  "Write to this file, not to stdout; for tensorboard, a folder")
      ->type_name("PATH");
  add_metric_flag(command, options->metric);
  add_text_flags(command, options->text);
  return [options] { return run_export(*options); };
}

}  // namespace stepmeter::cli
