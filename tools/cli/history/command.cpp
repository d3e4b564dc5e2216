// stepmeter history: which name got slower, and at which commit.
#include "compare/gate_flags.hpp"
#include "history/history_view.hpp"
#include "output/terminal_text.hpp"

namespace stepmeter::cli {
namespace {

struct HistoryFlags {
  Strings logs;
  TextOptions text;
  Gate gate;
  HistoryOptions history;
  bool json = false;
  bool markdown = false;
};

int alert_code(const Histories& histories, const Metric& metric) {
  int code = histories.empty() ? exit_unusable : exit_fine;
  for (const History& history : histories) {
    if (history.standing == Standing::failed) {
      say(fmt::format("{}: its newest night failed: {}", history.name,
                      history.points[*history.failed].failure));
      code = exit_unusable;
    }
    if (history.has_just_ended) {
      say(fmt::format("{}: it has left no log since {}, while other names have", history.name,
                      history.missing_since));
      code = exit_unusable;
    }
    for (const LevelChange& change : history.changes) {
      if (!change.is_news) continue;
      say(fmt::format("{}: a new {}: {}", history.name, metric.worsening(),
                      brief_text(history, change)));
      code = std::max(code, exit_regression);
    }
  }
  return code;
}

int run_history(const HistoryFlags& flags) {
  Needs needs;
  needs.tail_metrics = needs.timelines = needs.slow_steps = false;
  const Jobs jobs = read_jobs(flags.logs, flags.text, needs);
  require_names(jobs, flags.gate.names);
  const Histories histories = histories_of(jobs, flags.gate, flags.history);
  if (flags.json) {
    print(history_json(histories, flags.gate));
  } else {
    const Document document = document_of(histories, flags.gate, !flags.markdown);
    print(flags.markdown ? markdown_text(document) : terminal_text(document));
  }
  if (histories.empty()) say("no run was found");
  return flags.history.alert > 0 || histories.empty() ? alert_code(histories, flags.gate.metric)
                                                      : exit_fine;
}

}  // namespace

Action declare_history(CLI::App& command) {
  const auto flags = std::make_shared<HistoryFlags>();
  command.description("Find where each name's speed changed over many nights, and slow drift");
  command.footer("Example:\n  stepmeter history nights/ --by commit --alert 1");
  add_logs(command, flags->logs);
  add_by_flag(command, flags->history.by);
  command
      .add_option("--alert", flags->history.alert,
                  "Exit 1 for a slowdown that the last N points have shown, and 4 if a run of the "
                  "newest failed or a name has stopped")
      ->check(CLI::Range(1, INT32_MAX).description(""))
      ->type_name("N");
  add_judging_flags(command, flags->gate, flags->text);
  CLI::Option* json = command.add_flag("--json", flags->json, "Print JSON");
  command.add_flag("--markdown", flags->markdown, "Print Markdown, for a comment")->excludes(json);
  add_text_flags(command, flags->text);
  return [flags] { return run_history(*flags); };
}

}  // namespace stepmeter::cli
