// How often the gate gives each verdict, by noise and number of runs.
#include <algorithm>
#include <cstdio>

#include "support/gate_simulation.hpp"

int main() {
  using stepmeter::cli::Verdict;
  std::puts("noise  runs  no change: regression inconclusive  10% slower: regression inconclusive");
  for (const double noise : {0.01, 0.02, 0.05}) {
    for (const int runs : {3, 5, 8, 20}) {
      auto same = test::simulate_gate(runs, noise, 0, 10'000);
      auto slower = test::simulate_gate(runs, noise, 0.10, 10'000);
      std::printf("%4.0f%% %5d %21.2f%% %11.1f%% %22.2f%% %11.1f%%\n", 100 * noise, runs,
                  100 * same[Verdict::regression], 100 * same[Verdict::inconclusive],
                  100 * slower[Verdict::regression], 100 * slower[Verdict::inconclusive]);
    }
  }
  const double false_alarms = test::simulate_gate(5, 0.02, 0, 10'000)[Verdict::regression];
  const double found = test::simulate_gate(5, 0.02, 0.10, 10'000)[Verdict::regression];
  std::printf(
      "at 2%% noise and 5 runs: %.2f%% false regressions (target 1%%), %.2f%% found (target "
      "99%%)\n",
      100 * false_alarms, 100 * found);
  const double false_passes = test::simulate_pairs(0.01, 0.0201, 0.02, 4000)[Verdict::pass];
  const double false_regressions = test::simulate_pairs(0.05, 0, 0.001, 4000)[Verdict::regression];
  std::printf("ab: %.2f%% false passes, %.2f%% false regressions (target 5%% each)\n",
              100 * false_passes, 100 * false_regressions);
  double too_early = 0;
  for (const double noise : {0.005, 0.02, 0.05})
    too_early =
        std::max(too_early, test::simulate_pairs(noise, 0.035, 0.05, 2000)[Verdict::regression]);
  std::printf(
      "ab: at most %.2f%% stop early with a regression of 0.7 times the tolerance (target 5%%)\n",
      100 * too_early);
  std::puts(
      "ab, whole and then in turns:\nnoise of each   slowdown  range missed  stopped wrongly  "
      "pairs");
  double missed = 0;
  for (const auto& [whole, turns] :
       {std::pair(0.01, 0.01), {0.15, 0.01}, {0.05, 0.02}, {0.01, 0.05}}) {
    for (const double slowdown : {0.0, 0.05, 0.1}) {
      const test::RangeErrors errors =
          test::simulate_whole_then_turns(whole, turns, slowdown, 4000);
      std::printf("%4.0f%% %4.0f%% %10.0f%% %13.2f%% %15.2f%% %6.1f\n", 100 * whole, 100 * turns,
                  100 * slowdown, 100 * errors.missed, 100 * errors.stopped_wrongly,
                  errors.mean_pairs);
      missed = std::max(missed, errors.missed);
    }
  }
  std::printf("the range ever misses the truth in at most %.2f%% (target 5%%)\n", 100 * missed);
  return missed <= 0.05 && too_early <= 0.05 && false_passes <= 0.05 && false_regressions <= 0.05 &&
                 false_alarms <= 0.01 && found >= 0.99
             ? 0
             : 1;
}
