// stepmeter goodput: what a training made of its time, over all its attempts.
#include "flags.hpp"
#include "goodput/goodput_view.hpp"
#include "model/groups.hpp"
#include "output/terminal_text.hpp"

namespace stepmeter::cli {
namespace {

struct GoodputOptions {
  Strings logs;
  Strings names;
  bool json = false;
  bool markdown = false;
};

Jobs timed_jobs(const Strings& logs) {
  Jobs jobs = read_jobs(logs, {}, {false, false, KeptIntervals::of_resumed});
  jobs.remove_if([](const Job& job) {
    if (job.has_sums) return false;
    say(job.source + (job.records > 0 ? ": a text log has no times, and is left out. Set "
                                        "STEPMETER_LOG for the trainer, and give that file"
                                      : ": it has no record. If an attempt died before it could "
                                        "write one, its time counts as down"));
    return true;
  });
  return jobs;
}

int run_goodput(const GoodputOptions& options) {
  const Jobs jobs = timed_jobs(options.logs);
  const ByName<JobList> names = by_name(jobs, options.names);
  if (names.empty()) say(options.names.empty() ? "no run was found" : "no run has that --name");
  std::vector<Training> booked;
  for (const auto& [name, named] : names) {
    Trainings trainings = book_trainings(name, named);
    std::move(trainings.booked.begin(), trainings.booked.end(), std::back_inserter(booked));
    for (const Attempts& refused : trainings.refused) {
      say(fmt::format("{}: no goodput for {} of '{}': {}", refused.jobs[0]->source,
                      counted(refused.jobs.size(), "run"), name, refused.refusal));
    }
  }
  Document document;
  bool is_usable = !booked.empty();
  for (const Training& training : booked) {
    document.push_back(section_of(training));
    if (!training.lacks_logs) continue;
    say(fmt::format("logs of '{}' are missing, so its figures are too low", training.name));
    is_usable = false;
  }
  print(options.json       ? goodput_json(booked)
        : options.markdown ? markdown_text(document)
                           : terminal_text(document));
  return is_usable ? exit_fine : exit_unusable;
}

}  // namespace

Action declare_goodput(CLI::App& command) {
  const auto options = std::make_shared<GoodputOptions>();
  command.description("Say where the time went in a training that was stopped and resumed");
  command.footer("Example:\n  stepmeter goodput logs/");
  add_logs(command, options->logs)
      ->description("The JSON logs of all attempts: files, folders, or - for standard input");
  add_name_flag(command, options->names);
  CLI::Option* json = command.add_flag("--json", options->json, "Print JSON");
  command.add_flag("--markdown", options->markdown, "Print Markdown")->excludes(json);
  return [options] { return run_goodput(*options); };
}

}  // namespace stepmeter::cli
