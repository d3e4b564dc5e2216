// What the tests of stacks share.
#pragma once

#include "stacks/elf_file.hpp"
#include "support/command.hpp"

namespace test {

inline bool stacks_missing() {
  return missing(stepmeter::cli::why_no_stacks().empty(), "libdw, on Linux for x86-64");
}

inline Strings planted(Strings flags, const std::string& path = program("planted_trainer")) {
  flags.insert(flags.begin(), {"env", "STEPMETER_TEXT=off", "OMP_NUM_THREADS=1", path});
  return flags;
}

inline Strings followed_by(Strings words, const Strings& more) {
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

/// The first entry of that name; null if there is none.
inline Json named(const Json& list, const std::string& name) {
  for (const Json& each : list) {
    if (each.at("name") == name) return each;
  }
  return {};
}

}  // namespace test
