// Adds pairs of runs until the verdict is settled or the time is spent.
#pragma once

#include <functional>
#include <string>

#include "ab/pair_runs.hpp"
#include "compare/comparison.hpp"

namespace stepmeter::cli {

struct AbOptions {
  PairOptions run;
  Gate gate;
  double budget_seconds = 90;
  bool budget_given = false;
  int pairs = 0;  ///< Exactly so many; 0 to stop when the verdict is settled.
  bool whole_runs = false;
  bool no_stacks = false;
  bool same_loss = false;
  double turn_ms = 10;
  bool turn_ms_given = false;  ///< That asks for turns from the start, whatever a stop may cut.
};

/// Told the standing after each pair, and the seconds so far.
using OnPair = std::function<void(const Comparisons&, double)>;

/// The comparisons point into `jobs`. After an interrupt they are of the pairs so far.
Comparisons run_pairs(const AbOptions& options, Jobs& jobs, const OnPair& on_pair);

}  // namespace stepmeter::cli
