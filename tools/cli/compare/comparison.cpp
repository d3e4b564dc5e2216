#include "compare/comparison.hpp"

#include <algorithm>
#include <cmath>

#include "compare/evidence.hpp"
#include "compare/memory_change.hpp"
#include "compare/second_looks.hpp"
#include "compare/sides.hpp"
#include "model/groups.hpp"

namespace stepmeter::cli {
namespace {

/// So much faster than a saved baseline, a later slowdown of that size would still pass.
constexpr double stale_baseline_gain = 1.25;

bool is_usable(const Job& job, const Gate& gate) { return gate.metric.flaw_of(job).empty(); }

/// There is no loss unless every usable run has it.
void take_figures(JudgedRuns& side, const Corrections& corrections, const Gate& gate) {
  Mean loss;
  bool has_loss = true;
  for (const Job* job : side.runs) {
    if (!job->flaw().empty()) continue;
    if (is_usable(*job, gate)) side.values.push_back(corrections.value_of(*job));
    const auto tail = job->tail_metrics.find(gate.loss);
    has_loss = has_loss && tail != job->tail_metrics.end();
    if (has_loss) loss.add({tail->second, 1});
  }
  if (has_loss) side.loss = loss.value();
  if (!side.values.empty() && like_groups("", side.runs).size() == 1)
    side.mean = LogStatistics(side.values).geometric_mean();
}

Corrections basis_of(const Comparison& comparison, const Gate& gate) {
  JobList usable;
  for (const JobList* side : {&comparison.base.runs, &comparison.next.runs})
    std::copy_if(side->begin(), side->end(), std::back_inserter(usable),
                 [&](const Job* job) { return is_usable(*job, gate); });
  return {usable, gate.metric};
}

/// With `--scaling`, the rates of one rank are judged.
double divisor_of(const JudgedRuns& side, const Gate& gate) {
  return gate.scaling ? static_cast<double>(side.runs[0]->run.world_size) : 1;
}

/// NEW over BASE for each pair.
std::vector<double> pair_ratios(const Comparison& comparison, const Gate& gate,
                                const std::function<double(const Job&)>& factor) {
  const JudgedRuns& base = comparison.base;
  const JudgedRuns& next = comparison.next;
  std::vector<double> ratios;
  ratios.reserve(base.values.size());
  for (std::size_t at = 0; at < base.values.size(); ++at) {
    ratios.push_back(next.values[at] * factor(*next.runs[at]) / divisor_of(next, gate) /
                     (base.values[at] * factor(*base.runs[at]) / divisor_of(base, gate)));
  }
  return ratios;
}

Decision decide_on(Comparison& comparison, const Gate& gate) {
  const auto as_it_is = [](const Job& /*run*/) { return 1.0; };
  Decision decision;
  if (gate.pairing == Pairing::none) {
    decision = decide_again(comparison, gate, as_it_is);
  } else {
    const std::vector<double> ratios = pair_ratios(comparison, gate, as_it_is);
    for (const double ratio : ratios) comparison.pairs.push_back(ratio - 1);
    decision = decide_pairs(LogStatistics(ratios), gate.pairing, gate.tolerated(),
                            gate.metric.higher_is_better(), ratios_of(comparison.earlier_pairs));
  }
  return gate.scaling && !gate.min_efficiency
             ? Decision{Verdict::pass, decision.change, std::nullopt, false, true}
             : decision;
}

std::string explain(const Comparison& comparison, const Decision& decision, const Metric& metric) {
  if (!decision.change.bounds && decision.verdict == Verdict::inconclusive)
    return "a verdict needs three pairs, and the budget was spent before";
  if (!decision.change.bounds) {
    const bool single = comparison.base.runs.size() == 1 || comparison.next.runs.size() == 1;
    return fmt::format("with {}, the tolerance alone decides",
                       single ? "one run on a side" : "no variance between runs");
  }
  if (decision.verdict == Verdict::pass)
    return fmt::format("even with the noise, it is no {} than the tolerance allows",
                       metric.worse());
  if (decision.verdict == Verdict::regression) {
    return decision.is_settled ? fmt::format("even with the noise, the {} is beyond the tolerance",
                                             metric.worsening())
                               : fmt::format(
                                     "it is {}, and likely by more than the tolerance, though the "
                                     "range leaves that open",
                                     metric.worse());
  }
  if (!decision.change.may_be_none())
    return fmt::format("it is {}, by about as much as the tolerance", metric.worse());
  return comparison.corrections.leaves_in_wait()
             ? "the runs vary too much, as other work on the host was in their way"
             : "the runs vary too much";
}

NextStep more_runs_for(const Decision& decision) {
  if (!decision.more_runs) return try_ab();
  return {fmt::format("Add about {} to each side, and then run",
                      counted(static_cast<std::size_t>(*decision.more_runs), "run"))};
}

void judge_loss(Comparison& comparison, const Gate& gate) {
  Strings in_base;
  for (const Job* job : comparison.base.runs) {
    for (const std::string& name : job->summary.not_finite) detail::add_to_set(in_base, name);
  }
  for (const Job* job : comparison.next.runs) {
    if (const std::string name = job->diverged_loss(gate.loss, in_base); !name.empty())
      return comparison.worsen(Verdict::regression,
                               fmt::format("{} is not finite in {}", name, job->source));
  }
  for (const Job* job : comparison.base.runs) {
    if (job->diverged_loss(gate.loss, in_base).empty()) continue;
    return comparison.worsen(
        Verdict::unusable,
        fmt::format("{} is not finite in the BASE run in {}", gate.loss, job->source));
  }
  if (!gate.max_loss_rise) return;
  const std::optional<double> base = comparison.base.loss;
  const std::optional<double> next = comparison.next.loss;
  if (!base || !next) {
    comparison.worsen(
        Verdict::unusable,
        fmt::format("--max-loss-rise needs the metric '{}' in every run; --loss names another, "
                    "such as eval/loss for that of the pause 'eval'",
                    gate.loss));
  } else if (comparison.base.runs[0]->tail_basis != comparison.next.runs[0]->tail_basis) {
    comparison.worsen(
        Verdict::unusable,
        fmt::format("one side has {} of every step, and the other only of each interval's last, "
                    "so --max-loss-rise cannot compare them. Log BASE again as NEW is logged",
                    gate.loss));
  } else if (*next - *base > (*gate.max_loss_rise + 1e-12) * std::fabs(*base)) {
    comparison.worsen(
        Verdict::regression,
        fmt::format("{} over the last tenth rose from {} to {}, by more than {}", gate.loss,
                    fixed(*base, 0), fixed(*next, 0), percent_text(gate.max_loss_rise)));
  }
}

/// In a folder that is reused, the healthy runs of earlier nights can outvote tonight's.
void judge_latest_runs(Comparison& comparison, const Gate& gate) {
  const JobList& runs = comparison.next.runs;
  const std::size_t first = runs.size() - nights_of(runs).back().size();
  if (first == 0 || gate.scaling || gate.same_path || gate.pairing != Pairing::none) return;
  const Corrections& corrections = comparison.corrections;
  const Decision latest =
      decide(corrections.sample_of(comparison.base.runs),
             corrections.sample_of({runs.begin() + static_cast<std::ptrdiff_t>(first), runs.end()}),
             gate.tolerance, gate.metric.higher_is_better());
  if (!latest.is_beyond) return;
  const bool is_clear = latest.verdict == Verdict::regression && latest.change.bounds;
  comparison.worsen(
      is_clear ? Verdict::unusable : Verdict::inconclusive,
      fmt::format("NEW holds older runs too, and its latest alone give {}. Judge those with "
                  "--last {}",
                  change_text(latest.change.estimate), runs.size() - first));
  comparison.next_step = {"Judge the latest runs alone",
                          {{"--last", std::to_string(runs.size() - first)}}};
}

void advise_on_baseline(Comparison& comparison, const Decision& decision, const Gate& gate) {
  const double factor = 1 + decision.change.estimate;
  const double gain = gate.metric.higher_is_better() ? factor : 1 / factor;
  if (gate.scaling || gate.metric.is_memory() || gain < stale_baseline_gain ||
      !comparison.base.runs.back()->saved || gate.pairing != Pairing::none)
    return;
  comparison.notes.push_back(fmt::format(
      "NEW is {:.2g} times as fast as the saved baseline, so a large slowdown would still pass. "
      "Renew the baseline with 'stepmeter summary --json'",
      gain));
}

void add_notes_of_runs(Comparison& comparison) {
  constexpr std::size_t most_notes = 40;
  for (const JobList* side : {&comparison.base.runs, &comparison.next.runs}) {
    for (const Job* job : *side) {
      for (const std::string& note : job->notes) {
        if (comparison.notes.size() < most_notes)
          comparison.notes.push_back(job->source + ": " + note);
      }
    }
  }
}

/// Either can make a run measure something else than was meant.
void add_mistakes_of_new(Comparison& comparison) {
  for (const Job* job : comparison.next.runs) {
    for (const Finding& finding : job->summary.findings) {
      const std::string note =
          fmt::format("NEW has the finding {}: {}", finding.id, finding.message);
      if (is_one_of(finding.id, {"misuse", "bad_setting"}) && !lists(comparison.notes, note))
        comparison.notes.push_back(note);
    }
  }
}

void describe_change(Comparison& comparison, const Gate& gate) {
  const JobList& base = comparison.base.runs;
  const JobList& next = comparison.next.runs;
  const Corrections& corrections = comparison.corrections;
  if (gate.metric.is_wall_time())
    comparison.time_changes = time_changes(base, next, corrections, gate.pairing != Pairing::none);
  if (!gate.scaling)
    comparison.pause_changes = pause_changes(base, next, gate.pairing != Pairing::none);
  if (corrections.takes_out_wait())
    comparison.wall_change = wall_change_of(base, next, corrections);
  if (corrections.leaves_in_wait()) comparison.cpu_change = cpu_change_of(comparison);
}

/// The verdict is `unusable` until there is evidence for another.
Comparison judge(const std::string& name, ComparedJobs sides, const Gate& gate) {
  Comparison comparison;
  comparison.name = name;
  comparison.reasons = std::move(sides.doubts);
  comparison.notes = std::move(sides.notes);
  comparison.earlier_pairs = std::move(sides.earlier_pairs);
  const JobList& base = comparison.base.runs = std::move(sides.base);
  const JobList& next = comparison.next.runs = std::move(sides.next);
  comparison.unit = unit_of(base, next);
  comparison.corrections = basis_of(comparison, gate);
  take_figures(comparison.base, comparison.corrections, gate);
  take_figures(comparison.next, comparison.corrections, gate);
  if (std::string note = comparison.corrections.note(); !note.empty())
    comparison.notes.push_back(std::move(note));
  add_mistakes_of_new(comparison);
  add_notes_of_runs(comparison);
  if (!base.empty() && !next.empty()) comparison.differences = differences(base, next);
  for (std::string& doubt : doubts_about(base, next, gate))
    comparison.reasons.push_back(std::move(doubt));
  if (!comparison.reasons.empty()) return comparison;

  const Decision decision = decide_on(comparison, gate);
  comparison.decision = decision;
  comparison.verdict = decision.verdict;
  comparison.is_settled = decision.is_settled;
  take_second_looks(comparison, gate);
  describe_change(comparison, gate);
  judge_memory(comparison, gate);
  judge_loss(comparison, gate);
  if (comparison.verdict == Verdict::pass && sides.older_than_base) {
    comparison.worsen(
        Verdict::unusable,
        "the newest runs of NEW are in BASE too, and its others are older, so nothing is new");
  }
  if (comparison.verdict == Verdict::pass) judge_latest_runs(comparison, gate);
  const bool gated = !gate.scaling || gate.min_efficiency;
  if (gated && comparison.verdict == decision.verdict &&
      (comparison.reasons.empty() || decision.verdict == Verdict::regression))
    comparison.reasons.push_back(explain(comparison, decision, gate.metric));
  for (std::string& cause : other_causes(base, next))
    comparison.reasons.push_back(std::move(cause));
  if (comparison.next_step.purpose.empty() && gate.pairing == Pairing::none)
    comparison.next_step = more_runs_for(decision);
  if (comparison.verdict == Verdict::pass) advise_on_baseline(comparison, decision, gate);
  return comparison;
}

}  // namespace

Comparisons compare(const Jobs& base, const Jobs& next, const Gate& gate) {
  Comparisons comparisons;
  for (auto& [name, sides] : choose_sides(base, next, gate))
    comparisons.push_back(judge(name, std::move(sides), gate));
  return comparisons;
}

LogStatistics ratios_of(const std::vector<double>& changes) {
  std::vector<double> ratios;
  ratios.reserve(changes.size());
  for (const double change : changes) ratios.push_back(1 + change);
  return LogStatistics(ratios);
}

Decision decide_again(const Comparison& comparison, const Gate& gate,
                      const std::function<double(const Job&)>& factor) {
  const bool higher_is_better = gate.metric.higher_is_better();
  if (gate.pairing != Pairing::none)
    return decide_pairs(LogStatistics(pair_ratios(comparison, gate, factor)), gate.pairing,
                        gate.tolerated(), higher_is_better);
  const auto sample_of = [&](const JudgedRuns& side) {
    std::vector<double> values = side.values;
    for (std::size_t at = 0; at < values.size(); ++at)
      values[at] *= factor(*side.runs[at]) / divisor_of(side, gate);
    LogStatistics sample(values);
    sample.own_margin =
        values.size() == 1 ? comparison.corrections.sample_of(side.runs).own_margin : 0;
    return sample;
  };
  return decide(sample_of(comparison.base), sample_of(comparison.next), gate.tolerated(),
                higher_is_better);
}

Comparisons compare_pairs(const JobList& base, const JobList& next, const Gate& gate,
                          const ByName<std::vector<double>>& earlier_pairs) {
  ByName<ComparedJobs> all;
  for (const Job* job : base) all[job->run.name].base.push_back(job);
  for (const Job* job : next) all[job->run.name].next.push_back(job);
  Comparisons comparisons;
  for (auto& [name, sides] : all) {
    if (const auto found = earlier_pairs.find(name); found != earlier_pairs.end())
      sides.earlier_pairs = found->second;
    Strings failures;
    for (const JobList* side : {&sides.base, &sides.next}) {
      for (const Job* job : *side) {
        if (!job->pair->failure.empty())
          failures.push_back(fmt::format("{} failed: {}", side_labels[side == &sides.next ? 1 : 0],
                                         job->pair->failure));
      }
    }
    if (sides.base.size() != sides.next.size()) sides.doubts = {"a pair lacks one of its runs"};
    Comparison& comparison = comparisons.emplace_back(judge(name, std::move(sides), gate));
    if (!failures.empty()) comparison.reasons = std::move(failures);
  }
  return comparisons;
}

Verdict overall(const Comparisons& comparisons) {
  Verdict worst = comparisons.empty() ? Verdict::unusable : Verdict::pass;
  for (const Comparison& comparison : comparisons) worst = std::max(worst, comparison.verdict);
  return worst;
}

}  // namespace stepmeter::cli
