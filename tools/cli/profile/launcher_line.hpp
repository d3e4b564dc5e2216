// Understands a command line that holds mpirun, srun or jsrun.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "outcome.hpp"

namespace stepmeter::cli {

struct LauncherLine {
  std::string rank_variable;  ///< It will hold each process's rank. Empty without a launcher.
  /// Where each program is named. A launcher may start several, with `:` between them.
  std::vector<std::size_t> programs;
};

constexpr const char* launcher_first_advice =
    "Put the launcher first: LAUNCHER FLAGS stepmeter profile --steps A:B -- PROGRAM";

/// Throws if it is in doubt which program a launcher starts.
LauncherLine read_launcher_line(const Strings& words);

}  // namespace stepmeter::cli
