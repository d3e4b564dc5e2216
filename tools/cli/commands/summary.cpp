// stepmeter summary: each run's figures and findings, and absolute limits on them.
#include "commands/command.hpp"
#include "stepmeter/format/quantities.hpp"
#include "views/job_view.hpp"
#include "views/saved_summary.hpp"

namespace stepmeter::cli {
namespace {

struct SummaryOptions {
  Strings logs;
  TextOptions text;
  bool json = false;
  bool markdown = false;
  double min_ips = 0;
  std::optional<double> max_reader_share;
};

int check_limits(const Job& job, const SummaryOptions& options) {
  int code = exit_fine;
  const auto fail = [&](int with, const std::string& cause) {
    say(fmt::format("{}: the run '{}' {}", job.source, job.run.name, cause));
    code = std::max(code, with);
  };
  if (options.min_ips > 0 && !job.summary.ips) {
    fail(exit_unusable, "has no rate to hold against --min-ips");
  } else if (options.min_ips > 0 && *job.summary.ips < options.min_ips * (1 - 1e-12)) {
    fail(exit_regression, fmt::format("has a rate of {}, below --min-ips {}",
                                      fixed(*job.summary.ips, 3), options.min_ips));
  }
  if (!options.max_reader_share) return code;
  const std::optional<double> share = job.reader_share();
  if (!share) {
    fail(exit_unusable, "has no reader_cost to hold against --max-reader-share");
  } else if (*share > *options.max_reader_share + 1e-12) {
    fail(exit_regression, fmt::format("reads for {} of each step, above --max-reader-share {}",
                                      percent_text(share), percent_text(options.max_reader_share)));
  }
  return code;
}

int run_summary(const SummaryOptions& options) {
  const Jobs jobs = read_jobs(options.logs, options.text, {options.json, false});
  if (options.json) {
    print(summary_json(jobs));
  } else {
    Document document;
    for (const Job& job : jobs) document.push_back(section_of(job));
    print(options.markdown ? markdown_text(document) : terminal_text(document));
  }
  int code = report_flaws(jobs) ? exit_unusable : exit_fine;
  for (const Job& job : jobs) code = std::max(code, check_limits(job, options));
  return code;
}

}  // namespace

Action declare_summary(CLI::App& command) {
  const auto options = std::make_shared<SummaryOptions>();
  command.description("Print each run's figures and findings, with its ranks merged");
  command.footer("Example:\n  stepmeter summary logs/ --min-ips 1000 --max-reader-share 20%");
  add_logs(command, options->logs);
  CLI::Option* json =
      command.add_flag("--json", options->json, "Print JSON, which also serves as a baseline");
  command.add_flag("--markdown", options->markdown, "Print Markdown, for a pull request")
      ->excludes(json);
  command.add_option("--min-ips", options->min_ips, "Exit 1 if a run is slower")
      ->check(CLI::Validator(CLI::NonNegativeNumber).description(""));
  add_share(command, "--max-reader-share", options->max_reader_share,
            "Exit 1 if reading takes more of a run's step time");
  add_text_flags(command, options->text);
  return [options] {
    if (!is_finite(options->min_ips)) throw BadInput("--min-ips takes a finite number");
    return run_summary(*options);
  };
}

}  // namespace stepmeter::cli
