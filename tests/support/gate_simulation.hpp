// The gate's verdicts on seeded, simulated runs.
#pragma once

#include <cmath>
#include <map>
#include <random>

#include "statistics/statistics.hpp"

namespace test {

/// The share of each verdict at the default tolerance, where `noise` is the spread between runs.
inline std::map<stepmeter::cli::Verdict, double> simulate_gate(int runs, double noise,
                                                               double slowdown, int trials) {
  std::mt19937_64 random(2024);
  std::lognormal_distribution<double> factor(0, noise);
  const auto side = [&](double ips) {
    std::vector<double> rates(static_cast<std::size_t>(runs));
    for (double& rate : rates) rate = ips * factor(random);
    return stepmeter::cli::LogStatistics(rates);
  };
  std::map<stepmeter::cli::Verdict, double> shares;
  for (int trial = 0; trial < trials; ++trial) {
    const stepmeter::cli::LogStatistics base = side(100);
    shares[decide(base, side(100 * (1 - slowdown)), 0.05, true).verdict] += 1.0 / trials;
  }
  return shares;
}

/// The share of each verdict with which `ab` stops early, within 200 pairs. A pair's ratio has
/// the heavy tails of Student's t with three degrees of freedom, times `noise`.
inline std::map<stepmeter::cli::Verdict, double> simulate_pairs(double noise, double slowdown,
                                                                double tolerance, int trials) {
  using namespace stepmeter::cli;
  std::mt19937_64 random(2026);
  std::student_t_distribution<double> error(3);
  std::map<Verdict, double> shares;
  for (int trial = 0; trial < trials; ++trial) {
    std::vector<double> ratios;
    Verdict verdict = Verdict::inconclusive;
    while (verdict == Verdict::inconclusive && ratios.size() < 200) {
      ratios.push_back((1 - slowdown) * std::exp(noise * error(random)));
      const Decision decision =
          decide_pairs(LogStatistics(ratios), Pairing::sequential, tolerance, true);
      if (decision.is_settled) verdict = decision.verdict;
    }
    shares[verdict] += 1.0 / trials;
  }
  return shares;
}

/// How often the range of `ab` ever misses the truth, or stops on the wrong side of the tolerance.
struct RangeErrors {
  double missed = 0;
  double stopped_wrongly = 0;
  double mean_pairs = 0;
};

/// Three whole pairs, and if those leave it open, up to 40 in turns, each kind with its own normal
/// noise. The tolerance is 5%.
inline RangeErrors simulate_whole_then_turns(double whole_noise, double turn_noise, double slowdown,
                                             int trials) {
  using namespace stepmeter::cli;
  std::mt19937_64 random(2027);
  std::normal_distribution<double> error;
  RangeErrors errors;
  for (int trial = 0; trial < trials; ++trial) {
    std::vector<double> whole(3);
    std::vector<double> turns;
    for (double& ratio : whole) ratio = (1 - slowdown) * std::exp(whole_noise * error(random));
    Decision decision = decide_pairs(LogStatistics(whole), Pairing::sequential, 0.05, true);
    bool missed = false;
    for (;;) {
      const std::optional<Bounds>& range = decision.change.bounds;
      missed = missed || (range && (range->low > -slowdown || range->high < -slowdown));
      if (decision.is_settled || turns.size() == 40) break;
      turns.push_back((1 - slowdown) * std::exp(turn_noise * error(random)));
      if (turns.size() > 1)
        decision = decide_pairs(LogStatistics(turns), Pairing::sequential, 0.05, true,
                                LogStatistics(whole));
    }
    const bool is_wrong =
        decision.is_settled && (decision.verdict == Verdict::pass) == (slowdown >= 0.05);
    errors.missed += missed ? 1.0 / trials : 0;
    errors.stopped_wrongly += is_wrong ? 1.0 / trials : 0;
    errors.mean_pairs += static_cast<double>(3 + turns.size()) / trials;
  }
  return errors;
}

}  // namespace test
