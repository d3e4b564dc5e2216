// What `compare` and `ab` share: their flags, and how they give a verdict.
#pragma once

#include "compare/comparison.hpp"
#include "compare/gate_flags.hpp"
#include "process/child.hpp"

namespace stepmeter::cli {

struct VerdictOptions {
  bool allow_inconclusive = false;
  bool json = false;
  bool markdown = false;
  std::string junit;
  const CLI::App* command = nullptr;  ///< As it was given.
  Invocation programs;  ///< What follows `--`, and the variables that bear on its speed.
};

/// Those of the gate too.
void add_verdict_flags(CLI::App& command, Gate& gate, TextOptions& text, VerdictOptions& options);

/// Throws for flags that contradict each other.
void check_gate(const Gate& gate);

/// Prints it, with what to run next if it is open, writes `junit` if that was asked for, and
/// returns the exit code.
int give_verdict(const Comparisons& comparisons, const Gate& gate, const VerdictOptions& options,
                 const Output& junit);

}  // namespace stepmeter::cli
