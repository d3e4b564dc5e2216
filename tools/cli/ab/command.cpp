// stepmeter ab: settles whether one program is slower than another.
#include <unistd.h>

#include <algorithm>
#include <ctime>

#include "ab/pairs.hpp"
#include "compare/comparison_view.hpp"
#include "compare/verdict.hpp"
#include "process/given_files.hpp"
#include "stepmeter/log/speed_variables.hpp"
#include "stepmeter/system/environment.hpp"

namespace stepmeter::cli {
namespace {

/// On a terminal it rewrites one line. Elsewhere it adds one now and then.
class ProgressLine {
 public:
  explicit ProgressLine(const Gate& gate) : gate_(gate) {}

  void show(const Comparisons& comparisons, double seconds) {
    if (comparisons.empty() || !comparisons[0].decision) return;
    const std::string text =
        fmt::format("{:.0f} s, {}", seconds, progress_text(comparisons[0], gate_));
    if (terminal_) {
      std::fprintf(stderr, "\x1b[K%s\r",
                   text.substr(0, detail::terminal_columns(stderr) - 1).c_str());
    } else if (seconds >= next_line_seconds_) {
      say(text);
      next_line_seconds_ = seconds + 10;
    }
  }

  void clear() const {
    if (terminal_) std::fputs("\x1b[K", stderr);
  }

 private:
  const Gate& gate_;
  bool terminal_ = is_terminal(stderr);
  double next_line_seconds_ = 0;
};

int run_ab(AbOptions options, VerdictOptions verdict, const Strings& words) {
  const auto versus = std::find(words.begin(), words.end(), "--vs");
  if (versus == words.begin() || words.end() - versus < 2 ||
      std::count(versus, words.end(), "--vs") > 1)
    throw BadInput("give two programs with one --vs between them, as in: -- ./old --vs ./new");
  options.run.programs = {Strings(words.begin(), versus), Strings(versus + 1, words.end())};
  check_gate(options.gate);
  options.run.relay.loss = options.gate.loss;
  if (options.gate.last > 0) throw BadInput("--last chooses among logs. For ab, give --pairs");
  const Output junit(verdict.junit, files_given_to(words), options.run.text);
  std::string& out = options.run.out;
  if (out.empty()) out = fmt::format("ab-{}-{}", std::time(nullptr), ::getpid());
  say("the logs go to " + out);
  catch_interrupts();
  ProgressLine progress(options.gate);
  Jobs jobs;
  const Comparisons comparisons =
      run_pairs(options, jobs,
                [&](const Comparisons& so_far, double seconds) { progress.show(so_far, seconds); });
  progress.clear();
  if (interrupt() != 0) say("interrupted; this is the result so far");
  options.gate.pairing = Pairing::sequential;
  verdict.programs.words = words;
  for (const auto& [name, value] :
       detail::speed_variables(detail::Environment::of_process().variables))
    verdict.programs.variables[name] = value;
  const int code = give_verdict(comparisons, options.gate, verdict, junit);
  return interrupt() != 0 ? 128 + interrupt() : code;
}

}  // namespace

Action declare_ab(CLI::App& command, const Strings& program) {
  const auto options = std::make_shared<AbOptions>();
  const auto verdict = std::make_shared<VerdictOptions>();
  const auto positive = CLI::Range(1, INT32_MAX).description("");
  command.description(
      "Run two programs against each other, and fail if the one after --vs is slower");
  command.footer(
      "Example:\n  stepmeter ab --tolerance 2% -- ./old --batch 64 --vs ./new --batch "
      "64");
  command
      .add_option("--budget", options->budget_seconds,
                  "Start no pair that would end after so many seconds [90]")
      ->check(CLI::Range(0.001, 1e9).description(""))
      ->each([options](const std::string& /*text*/) { options->budget_given = true; });
  command
      .add_option("--pairs", options->pairs,
                  "Run exactly so many pairs [until the verdict is settled]")
      ->check(positive);
  command
      .add_option("--steps", options->run.steps,
                  "Stop each run after so many steps, warm-up included [all]")
      ->check(positive);
  command.add_option("--out", options->run.out, "The folder for the logs [ab-TIME]")
      ->type_name("FOLDER");
  command.add_flag("--whole-runs", options->whole_runs,
                   "Run one after the other, for programs that do not fit in memory twice");
  command.add_flag("--no-stacks", options->no_stacks,
                   "After a regression, do not look for the functions behind it");
  command.add_flag("--same-loss", options->same_loss,
                   "Fail unless NEW logs exactly the loss that BASE does");
  command
      .add_option("--turn-ms", options->turn_ms,
                  "Take turns from the start, of so many milliseconds [10, if whole runs leave the "
                  "verdict open]")
      ->check(CLI::Range(0.001, 1e6).description(""))
      ->each([options](const std::string& /*text*/) { options->turn_ms_given = true; });
  add_verdict_flags(command, options->gate, options->run.text, *verdict);
  add_step_line_flag(command, options->run.relay)->excludes("--turn-ms");
  add_whole_program_flag(command, options->run.relay)->excludes("--turn-ms");
  command.get_option("--last")->group("");  // It is refused, with a message.
  return [options, verdict, program] { return run_ab(*options, *verdict, program); };
}

}  // namespace stepmeter::cli
