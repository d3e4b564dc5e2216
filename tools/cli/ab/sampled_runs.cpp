#include "ab/sampled_runs.hpp"

#include <algorithm>
#include <cctype>
#include <filesystem>

#include "ab/function_changes.hpp"
#include "process/process_tree.hpp"
#include "process/trial_folders.hpp"
#include "stacks/sampler.hpp"
#include "stepmeter/api/manual_clock.hpp"

namespace stepmeter::cli {
namespace {

constexpr std::size_t most_pairs = 40;

void add_sentence(Strings& notes, std::string text) {
  text[0] = static_cast<char>(std::toupper(text[0]));
  notes.push_back(std::move(text));
}

/// The run is ended after `seconds`. Its logs are not kept.
StackSamples sample_run(const PairOptions& options, std::size_t side,
                        const SamplerSettings& settings, StackTable& stacks, double seconds,
                        std::string& problem) {
  const std::filesystem::path folder = new_side_folder(options, side, "sampled");
  Invocation invocation = sampled(invocation_of(options, side, folder), settings);
  invocation.variables["STEPMETER_LIVE"] = "1";
  StackSamples samples;
  {
    KeptProgram program(invocation, output_in(folder), seconds);
    Sampler sampler(settings, stacks, [descendants = Descendants(program.keeper())]() mutable {
      const std::vector<pid_t>& processes = descendants.now();
      return std::vector<std::int64_t>(processes.begin(), processes.end());
    });
    samples = std::move(
        sampler.sample_until([&] { return interrupt() != 0 || program.ending(); })[settings.name]
            .samples);
    if (problem.empty()) problem = sampler.problem();
    const std::optional<Ending> ending = program.ending();
    if (ending && !ending->timed_out && ending->code != 0)
      problem = fmt::format("functions may be missing, as a sampled run of {} failed: {}",
                            side_labels[side], ending_text(*ending));
  }
  std::filesystem::remove_all(folder);
  return samples;
}

bool explains_half(const std::vector<FunctionChange>& functions, const StepTimes& times) {
  double ns = 0;
  for (const FunctionChange& each : functions) ns += each.other_thread ? 0 : each.change_ns;
  return ns > 0.5e9 * times.slowdown_seconds();
}

/// More samples would change little.
bool explains_all(const std::vector<FunctionChange>& functions, const StepTimes& times) {
  double sure_ns = 0;
  for (const FunctionChange& each : functions)
    sure_ns += each.other_thread ? 0 : each.change_ns - each.margin_ns;
  return sure_ns > 0.75e9 * times.slowdown_seconds() && sure_ns > 0;
}

}  // namespace

void name_functions(Comparison& comparison, const PairOptions& options, const Gate& gate,
                    double seconds) {
  std::string problem = why_no_sampling();
  if (!problem.empty()) return add_sentence(comparison.notes, problem);
  say("it is slower; sampling both programs to find where");
  const std::int64_t start_ns = detail::steady_ns();
  const StepTimes times = step_times_of(comparison);
  const bool with_pauses =
      gate.metric.text() == "wall_ips" || starts_with(gate.metric.text(), "pause:");
  SamplerSettings settings;
  settings.name = comparison.name;
  StackTable stacks;
  Both<std::vector<StackSamples>> runs;
  for (std::size_t pair = 0; pair < most_pairs; ++pair) {
    for (const std::size_t side : {pair % 2, 1 - pair % 2}) {
      StackSamples samples = sample_run(options, side, settings, stacks, seconds / 2, problem);
      if (samples.count > 0) runs[side].push_back(std::move(samples));
    }
    if (interrupt() != 0) return;
    if (runs[0].empty() || runs[1].empty()) break;
    FunctionChanges changes = function_changes(runs, times, with_pauses);
    comparison.functions = std::move(changes.slower);
    comparison.faster_functions = std::move(changes.faster);
    // The slowdown is certain, so a search that has not found its function is given longer.
    const double allowed = explains_half(comparison.functions, times) ? seconds : 2.5 * seconds;
    const double spent = to_seconds(detail::steady_ns() - start_ns);
    if (spent + spent / static_cast<double>(pair + 1) > allowed ||
        (pair > 0 && explains_all(comparison.functions, times)))
      break;
  }
  if (!problem.empty()) return add_sentence(comparison.notes, problem);
  if (comparison.functions.empty())
    comparison.notes.emplace_back("No function's time grew by more than the noise of sampling");
}

}  // namespace stepmeter::cli
