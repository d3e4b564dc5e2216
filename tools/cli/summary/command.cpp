// stepmeter summary: each run's figures and findings, and absolute limits on them.
#include "flags.hpp"
#include "goodput/trainings.hpp"
#include "log/summary_writer.hpp"
#include "output/job_view.hpp"
#include "output/terminal_text.hpp"
#include "stepmeter/prose/quantities.hpp"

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

/// Why a run breaks the limits that were given.
struct Breach {
  int code = exit_fine;
  Strings causes;

  void add(int with, std::string cause) {
    code = std::max(code, with);
    causes.push_back(std::move(cause));
  }
};

Breach breach_of(const Job& job, const SummaryOptions& options) {
  Breach breach;
  if (options.min_ips > 0 && !job.summary.ips) {
    breach.add(exit_unusable, "has no rate to hold against --min-ips");
  } else if (options.min_ips > 0 && *job.summary.ips < options.min_ips * (1 - 1e-12)) {
    breach.add(exit_regression, fmt::format("has a rate of {}, below --min-ips {}",
                                            fixed(*job.summary.ips, 3), options.min_ips));
  }
  if (!options.max_reader_share) return breach;
  const std::optional<double> share = job.reader_share();
  if (!share) {
    breach.add(exit_unusable, "has no reader_cost to hold against --max-reader-share");
  } else if (*share > *options.max_reader_share + 1e-12) {
    breach.add(exit_regression,
               fmt::format("reads for {} of each step, above --max-reader-share {}",
                           percent_text(share), percent_text(options.max_reader_share)));
  }
  return breach;
}

Entry entry_of(const Group& group, const SummaryOptions& options) {
  Entry entry{row_of(group), {}};
  for (const Job* job : group.jobs) {
    entry.details.push_back(section_of(*job));
    const Breach breach = breach_of(*job, options);
    const Concern concern = breach.code == exit_unusable ? Concern::broken : Concern::slower;
    if (breach.causes.empty() || entry.row.concern >= concern) continue;
    entry.row.concern = concern;
    entry.row.verdict = breach.code == exit_unusable ? "unusable" : "beyond a limit";
    entry.row.remark += "; one " + breach.causes[0];
  }
  return entry;
}

Document document_of(const Jobs& jobs, const SummaryOptions& options) {
  const ByName<JobList> names = by_name(jobs);
  std::vector<Entry> entries;
  for (const auto& [name, named] : names) {
    std::vector<Group> groups{{name, named}};
    if (names.size() > 1) groups = like_groups(name, named);
    for (const Group& group : groups) entries.push_back(entry_of(group, options));
  }
  return with_overview(std::move(entries), false);
}

void point_to_goodput(const Jobs& jobs) {
  for (const auto& [name, named] : by_name(jobs)) {
    for (const Attempts& attempts : find_trainings(named)) {
      if (!attempts.refusal.empty() || attempts.jobs.size() < 2) continue;
      say(fmt::format(
          "{} runs of '{}' look like one training that was resumed. 'stepmeter goodput' "
          "gives its rate over all of them",
          attempts.jobs.size(), name));
      break;
    }
  }
}

int run_summary(const SummaryOptions& options) {
  const Jobs jobs = read_jobs(options.logs, options.text, {options.json, false});
  if (options.json) {
    print(summary_json(jobs));
  } else {
    const Document document = document_of(jobs, options);
    print(options.markdown ? markdown_text(document) : terminal_text(document));
  }
  int code = report_flaws(jobs) ? exit_unusable : exit_fine;
  for (const Job& job : jobs) {
    const Breach breach = breach_of(job, options);
    for (const std::string& cause : breach.causes)
      say(fmt::format("{}: the run '{}' {}", job.source, job.run.name, cause));
    code = std::max(code, breach.code);
  }
  point_to_goodput(jobs);
  return code;
}

}  // namespace

Action declare_summary(CLI::App& command) {
  const auto options = std::make_shared<SummaryOptions>();
  command.description("Print each job's figures and findings, with its ranks merged");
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
