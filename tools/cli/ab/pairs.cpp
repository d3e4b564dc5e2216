#include "ab/pairs.hpp"

#include <algorithm>
#include <cmath>

#include "ab/loss_check.hpp"
#include "ab/names.hpp"
#include "ab/run_length.hpp"
#include "ab/sampled_runs.hpp"
#include "ab/saved_result.hpp"
#include "ab/turn_check.hpp"
#include "process/trial_folders.hpp"
#include "stepmeter/api/manual_clock.hpp"
#include "stepmeter/system/process.hpp"

namespace stepmeter::cli {
namespace {

constexpr std::size_t first_whole_pairs = 3;

/// Both sides get through their runs together, unless their turns would differ much in length. A
/// turn has room for more than its lead-in.
Both<double> steps_in_turn(const Job& base, const Job& next, double turn_seconds) {
  constexpr double fewest_steps = 3;
  const double mean_seconds =
      (to_seconds(base.summary.batch_ns) + to_seconds(next.summary.batch_ns)) / 2;
  const auto steps_of = [&](const Job& job) {
    const double share = std::clamp(to_seconds(job.summary.batch_ns) / mean_seconds, 0.5, 2.0);
    return share * turn_seconds / std::max(job.summary.batch_cost.value_or(1), 1e-9);
  };
  const double longer = std::max(fewest_steps / std::min(steps_of(base), steps_of(next)), 1.0);
  return {longer * steps_of(base), longer * steps_of(next)};
}

/// The runs of one name, each side in the order of the pairs.
struct NamedRuns {
  std::string name;
  Both<JobList> whole = {};
  Both<JobList> in_turns = {};
  bool takes_turns = false;
};

/// Owns the state of one `ab`: three whole pairs, and then, for each name whose verdict is still
/// open, pairs in turns if a stop cannot hurt the programs, and else whole pairs.
class PairRunner {
 public:
  PairRunner(const AbOptions& options, Jobs& jobs) : options_(options), jobs_(jobs) {
    gate_.pairing = options.pairs > 0 ? Pairing::fixed : Pairing::sequential;
  }

  Comparisons run(const OnPair& on_pair) && {
    while (interrupt() == 0 && (names_.empty() || !(is_over() || is_out_of_time()))) {
      const double before = seconds();
      const bool is_first = names_.empty();
      add_pair();
      // The first may have been cut short, and begun again.
      pair_seconds_ = is_first ? 2 * whole_.longest_seconds() : seconds() - before;
      on_pair(standing(), seconds());
    }
    return result();
  }

 private:
  [[nodiscard]] double seconds() const { return to_seconds(detail::steady_ns() - start_ns_); }
  [[nodiscard]] std::size_t pairs_asked() const { return static_cast<std::size_t>(options_.pairs); }
  [[nodiscard]] bool has_budget() const { return options_.pairs == 0 || options_.budget_given; }
  [[nodiscard]] bool is_out_of_time() const {
    return has_budget() && seconds() + pair_seconds_ > options_.budget_seconds;
  }
  [[nodiscard]] bool any_takes_turns() const {
    return std::any_of(names_.begin(), names_.end(),
                       [](const NamedRuns& runs) { return runs.takes_turns; });
  }

  [[nodiscard]] Comparison of_whole_runs(const NamedRuns& runs, Pairing pairing) const {
    Gate gate = gate_;
    gate.pairing = pairing;
    return compare_pairs(runs.whole[0], runs.whole[1], gate).at(0);
  }

  /// Whole pairs stay evidence, unless the number of pairs is given.
  [[nodiscard]] Comparison standing_of(const NamedRuns& runs) const {
    Comparison whole = of_whole_runs(runs, gate_.pairing);
    const bool adds_to_whole = options_.pairs == 0 && !options_.turn_ms_given;
    if (!runs.takes_turns || runs.in_turns[0].size() < (adds_to_whole ? 2 : 1) ||
        whole.verdict == Verdict::unusable)
      return whole;
    if (!adds_to_whole) whole.pairs.clear();
    Comparison in_turns =
        compare_pairs(runs.in_turns[0], runs.in_turns[1], gate_, {{runs.name, whole.pairs}}).at(0);
    in_turns.turns = true;
    return in_turns;
  }

  [[nodiscard]] Comparisons standing() const {
    Comparisons comparisons;
    for (const NamedRuns& runs : names_) comparisons.push_back(standing_of(runs));
    return comparisons;
  }

  [[nodiscard]] bool needs_pair(const NamedRuns& runs) const {
    if (options_.pairs == 0) return !standing_of(runs).is_settled;
    return (runs.takes_turns ? runs.in_turns : runs.whole)[0].size() < pairs_asked();
  }

  [[nodiscard]] bool is_over() const {
    const auto ends_all = [&](const Comparison& each) {
      return each.verdict == Verdict::unusable ||
             (each.verdict == Verdict::regression && each.is_settled && options_.pairs == 0);
    };
    const Comparisons all = standing();
    const bool has_mismatch =
        options_.same_loss && options_.pairs == 0 && loss_.has_settled_mismatch();
    // With `--turn-ms`, turns begin after one whole pair. A `pass` must still be checked by three.
    const bool lacks_check =
        any_takes_turns() && overall(all) == Verdict::pass && whole_.count() < first_whole_pairs;
    return has_mismatch || std::any_of(all.begin(), all.end(), ends_all) ||
           (!lacks_check && std::none_of(names_.begin(), names_.end(),
                                         [&](const NamedRuns& runs) { return needs_pair(runs); }));
  }

  void add_pair() {
    const auto turn = std::find_if(names_.begin(), names_.end(), [&](const NamedRuns& runs) {
      return runs.takes_turns && needs_pair(runs);
    });
    turn != names_.end() ? add_pair_in_turns(*turn) : add_whole_pair();
    for (const NamedRuns& runs : names_) check_turns(runs);
  }

  void add_whole_pair() {
    const std::optional<Both<RunInPair>> pair = whole_.run_pair();
    if (!pair) return;
    if (names_.empty()) {
      JudgedNames chosen = choose_names(*pair, gate_);
      for (std::string& name : chosen.names) names_.push_back({std::move(name)});
      notes_ = std::move(chosen.notes);
    }
    for (const std::size_t side : {0U, 1U}) {
      const RunInPair& run = (*pair)[side];
      if (run.folder.empty()) continue;
      for (NamedRuns& runs : names_) keep(run, side, runs, false);
      if (run.failure.empty()) loss_.add(run.jobs, side == 1);
      if (!run.held.empty())
        unsafe_stop_ = fmt::format("{} holds {}, whose calls a stop can cut short",
                                   side_labels[side], run.held);
    }
    if (whole_.count() == (options_.turn_ms_given ? 1 : first_whole_pairs)) plan_turns();
  }

  void keep(const RunInPair& run, std::size_t side, NamedRuns& runs, bool in_turns) {
    const std::optional<Job> logged = job_named(run.jobs, runs.name);
    std::string failure = run.failure;
    if (failure.empty() && !logged)
      failure =
          run.jobs.empty() ? no_log_failure : fmt::format("it logged no run named '{}'", runs.name);
    if (!failure.empty()) failure += "; see " + output_in(run.folder);
    JobList& kept = (in_turns ? runs.in_turns : runs.whole)[side];
    Job& job = jobs_.emplace_back(job_of_trial(logged ? &*logged : nullptr, failure, run.folder));
    job.run.name = runs.name;
    job.intervals.clear();
    job.pair = PairMember{id_,
                          static_cast<std::int64_t>(kept.size()) + 1,
                          side_names[side],
                          in_turns,
                          true,
                          gate_.metric.text(),
                          gate_.tolerance,
                          failure};
    kept.push_back(&job);
    folders_[&job] = run.folder;
  }

  void give_up_turns(const std::string& cause) {
    for (NamedRuns& runs : names_) runs.takes_turns = false;
    notes_.push_back("Whole runs are paired, because " + cause);
    say(cause + ". Going on with whole runs");
  }

  void plan_turns() {
    if (options_.whole_runs || options_.run.relay.is_used() || gate_.metric.is_memory()) return;
    for (NamedRuns& runs : names_)
      runs.takes_turns = !of_whole_runs(runs, Pairing::sequential).is_settled;
    if (!any_takes_turns()) return;
    if (!names_[0].whole[0][0]->has_sums || !names_[0].whole[1][0]->has_sums)
      return give_up_turns("a program that only prints text cannot take turns");
    if (gate_.metric.text() == "wall_ips")
      return give_up_turns("wall_ips would include the wait for each turn");
    if (!can_list_descendants()) return give_up_turns("taking turns needs Linux and its /proc");
    if (!unsafe_stop_.empty() && !options_.turn_ms_given) give_up_turns(unsafe_stop_);
  }

  void add_pair_in_turns(NamedRuns& runs) try {
    const TurnSettings turns{
        runs.name, steps_in_turn(*runs.whole[0][0], *runs.whole[1][0], options_.turn_ms / 1000),
        whole_.patience_seconds(), !options_.turn_ms_given};
    const Both<RunInPair> pair = run_in_turns(whole_.options(), turns, runs.in_turns[0].size() % 2);
    if (interrupt() != 0) return;
    for (const std::size_t side : {0U, 1U}) {
      const std::optional<Job> job = job_named(pair[side].jobs, runs.name);
      const std::string flaw = job ? job->flaw() : "is not logged";
      if (!flaw.empty()) throw ProgramFailed(side, pair[side].folder, "its run " + flaw);
    }
    LossCheck with_turns = loss_;
    with_turns.add(pair[0].jobs, false);
    if (whole_.count() > 1 && loss_.base_repeats_itself() && !with_turns.base_repeats_itself())
      throw NoTurns("BASE computes another loss beside NEW, as when both use one file");
    for (const std::size_t side : {0U, 1U}) keep(pair[side], side, runs, true);
  } catch (const ProgramFailed& failure) {
    if (runs.in_turns[0].empty()) {
      return give_up_turns(fmt::format("{} failed beside the other: {}; see {}",
                                       side_labels[failure.side], failure.what(),
                                       output_in(failure.folder)));
    }
    // It has run beside the other before, so the fault is its own.
    keep({failure.folder, {}, failure.what()}, failure.side, runs, false);
  } catch (const NoTurns& cause) {
    give_up_turns(cause.what());
  }

  void check_turns(const NamedRuns& runs) {
    if (!runs.takes_turns) return;
    const Comparison whole = of_whole_runs(runs, Pairing::fixed);
    const Comparison in_turns = standing_of(runs);
    if (!in_turns.turns || !whole.decision || !in_turns.decision ||
        !contradicts_turns(whole, in_turns, gate_))
      return;
    give_up_turns(
        fmt::format("whole runs give {} and turns give {}, as when work or a wait goes on while a "
                    "side is stopped",
                    change_text(whole.decision->change.estimate),
                    change_text(in_turns.decision->change.estimate)));
  }

  /// Threads that wait for each other multiply a crowded host's noise, and more pairs help little.
  [[nodiscard]] NextStep measure_again(const Comparison& comparison) const {
    const std::optional<int> more = comparison.decision.value_or(Decision()).more_runs;
    const Job& run = *comparison.next.runs.at(0);
    if (!more && comparison.corrections.leaves_in_wait() && !run.run.context.openmp.empty() &&
        run.summary.resources.value_or(Resources()).active_threads > 1)
      return {
          "Use one thread, whose wait for a CPU can be taken out", {}, {{"OMP_NUM_THREADS", "1"}}};
    const double budget = std::max(
        {options_.budget_seconds * 2, 1.2 * (seconds() + more.value_or(6) * pair_seconds_)});
    return {"Give it more time",
            {{"--budget", fmt::format("{:.0f}", 10 * std::ceil(budget / 10))}, {"--pairs", ""}}};
  }

  /// Samples are of real time, so they say nothing of a manual clock's.
  void find_functions(Comparison& comparison) const {
    constexpr double longest_seconds = 16;
    if (options_.no_stacks || interrupt() != 0 || gate_.scaling || gate_.metric.is_memory() ||
        comparison.verdict != Verdict::regression ||
        !comparison.decision.value_or(Decision()).is_beyond ||
        !has_real_clock(comparison.next.runs[0]->run) || !comparison.base.runs[0]->has_sums)
      return;
    name_functions(comparison, whole_.options(), gate_,
                   std::max(std::min(longest_seconds, options_.budget_seconds / 4),
                            2.5 * whole_.longest_seconds()));
  }

  Comparisons result() {
    if (interrupt() != 0) gate_.pairing = Pairing::sequential;  // Fewer pairs than were planned.
    Comparisons comparisons = standing();
    for (Comparison& each : comparisons) {
      if (&each == comparisons.data())
        each.notes.insert(each.notes.begin(), notes_.begin(), notes_.end());
      if (each.verdict == Verdict::inconclusive && each.next_step.purpose.empty())
        each.next_step = measure_again(each);
      find_functions(each);
      if (&each == comparisons.data() && each.decision && (!gate_.scaling || options_.same_loss)) {
        LossMatch match = loss_.match();
        match.is_required = options_.same_loss;
        apply_loss_match(match, each);
      }
      whole_.tell_of_cut(each);
    }
    Strings commands;
    for (const Strings& words : options_.run.programs)
      commands.push_back(Invocation{words, {}}.shell_line());
    save_result(comparisons, gate_, commands, folders_);
    return comparisons;
  }

  const AbOptions& options_;
  Jobs& jobs_;
  Gate gate_ = options_.gate;
  WholeRuns whole_{options_.run, options_.budget_seconds, has_budget()};
  LossCheck loss_{
      gate_.loss};  ///< Of the whole runs, in which the two cannot be in each other's way.
  std::vector<NamedRuns> names_;
  std::map<const Job*, std::string> folders_;
  Strings notes_;
  std::string unsafe_stop_;  ///< Why a stop could hurt one of the programs.
  std::string id_ = detail::rfc3339(std::chrono::system_clock::now());
  std::int64_t start_ns_ = detail::steady_ns();
  double pair_seconds_ = 0;  ///< Of the last pair.
};

}  // namespace

Comparisons run_pairs(const AbOptions& options, Jobs& jobs, const OnPair& on_pair) {
  return PairRunner(options, jobs).run(on_pair);
}

}  // namespace stepmeter::cli
