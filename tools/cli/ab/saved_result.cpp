#include "ab/saved_result.hpp"

#include <algorithm>

#include "ab/loss_check.hpp"
#include "process/trial_folders.hpp"

namespace stepmeter::cli {
namespace {

Gate gate_of(const PairMember& pair, Gate flags) {
  if (!flags.metric_given) flags.metric = Metric(pair.metric);
  if (!flags.tolerance_given) flags.tolerance = pair.tolerance;
  flags.pairing = pair.sequential ? Pairing::sequential : Pairing::fixed;
  if (!pair.result) return flags;
  if (!flags.loss_given) flags.loss = pair.result->loss;
  if (!flags.max_loss_rise) flags.max_loss_rise = pair.result->max_loss_rise;
  if (!flags.max_memory_rise) flags.max_memory_rise = pair.result->max_memory_rise;
  flags.scaling = pair.result->scaling;
  flags.min_efficiency = pair.result->min_efficiency;
  return flags;
}

void take_verdict(Comparison& comparison, const AbResult& saved) {
  for (const Verdict verdict :
       {Verdict::pass, Verdict::inconclusive, Verdict::regression, Verdict::unusable}) {
    if (saved.verdict == to_string(verdict)) comparison.verdict = verdict;
  }
  if (!saved.reasons.empty()) comparison.reasons = saved.reasons;
  comparison.notes = saved.notes;
}

constexpr const char* judged_anew = "The pairs are judged anew, by the flags given to report";

void take_saved(Comparison& comparison, const AbResult& saved, bool is_anew) {
  comparison.functions = saved.functions;
  comparison.faster_functions = saved.faster_functions;
  if (saved.loss_match) apply_loss_match(*saved.loss_match, comparison);
  if (is_anew) {
    comparison.notes.push_back(fmt::format("{}; ab said {}", judged_anew, saved.verdict));
  } else {
    take_verdict(comparison, saved);
  }
  for (std::size_t side = 0; side < std::min(side_labels.size(), saved.commands.size()); ++side)
    comparison.notes.push_back(fmt::format("{} was: {}", side_labels[side], saved.commands[side]));
}

}  // namespace

SavedComparisons saved_result(JobList runs, const Gate& flags) {
  std::stable_sort(runs.begin(), runs.end(), [](const Job* left, const Job* right) {
    return left->pair->number < right->pair->number;
  });
  JobList base;
  JobList next;
  for (const Job* run : runs) (run->pair->side == side_names[0] ? base : next).push_back(run);
  const Gate gate = gate_of(*runs[0]->pair, flags);
  const bool is_anew = flags.metric_given || flags.tolerance_given || flags.loss_given ||
                       flags.max_loss_rise || flags.max_memory_rise;
  ByName<std::vector<double>> earlier_pairs;
  for (const Job* run : base) {
    if (run->pair->result && !flags.metric_given)
      earlier_pairs[run->run.name] = run->pair->result->earlier_pairs;
  }
  Comparisons comparisons = compare_pairs(base, next, gate, earlier_pairs);
  for (Comparison& comparison : comparisons) {
    const PairMember& pair =
        *(comparison.base.runs.empty() ? comparison.next : comparison.base).runs[0]->pair;
    comparison.turns = pair.turns;
    if (pair.result) {
      take_saved(comparison, *pair.result, is_anew);
    } else {
      comparison.notes.emplace_back(
          is_anew ? judged_anew : "This ab saved no verdict, so its pairs are judged anew");
    }
  }
  return {gate, std::move(comparisons)};
}

void save_result(const Comparisons& comparisons, const Gate& gate, const Strings& commands,
                 const std::map<const Job*, std::string>& folders) {
  ByName<Jobs> by_folder;
  for (const Comparison& each : comparisons) {
    const AbResult result{commands,
                          gate.loss,
                          gate.max_loss_rise,
                          gate.scaling,
                          gate.min_efficiency,
                          to_string(each.verdict),
                          each.reasons,
                          each.notes,
                          each.functions,
                          gate.max_memory_rise,
                          each.loss_match,
                          each.earlier_pairs,
                          each.faster_functions};
    for (const JobList* side : {&each.base.runs, &each.next.runs}) {
      for (const Job* run : *side) {
        PairMember& pair = *by_folder[folders.at(run)].emplace_back(*run).pair;
        pair.sequential = gate.pairing == Pairing::sequential;
        pair.result = result;
      }
    }
  }
  for (const auto& [folder, runs] : by_folder) record_trial(runs, folder);
}

}  // namespace stepmeter::cli
