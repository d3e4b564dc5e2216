// Starts programs under Open MPI, on this host only.
#pragma once

#include "support/process.hpp"

namespace test {

inline Strings under_mpirun(int ranks, const Strings& words) {
  Strings command{"mpirun",
                  "--allow-run-as-root",
                  "--oversubscribe",
                  "--mca",
                  "btl",
                  "self,vader",
                  "--mca",
                  "oob_tcp_if_include",
                  "lo",
                  "-np",
                  std::to_string(ranks)};
  command.insert(command.end(), words.begin(), words.end());
  return command;
}

inline Outcome mpirun(int ranks, const Strings& words, Variables variables) {
  variables.emplace("ASAN_OPTIONS", "detect_leaks=0");  // Open MPI leaks.
  return run(under_mpirun(ranks, words), variables);
}

}  // namespace test
