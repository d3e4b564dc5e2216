// Runs `stepmeter ab` on the trainers of this folder.
#pragma once

#include "support/command.hpp"

namespace test {

inline Strings exact_trainer(Strings flags = {}) {
  flags.insert(flags.begin(), {program("made_up_trainer"), "--exact", "1"});
  return flags;
}

struct Ab {
  [[nodiscard]] Strings words(Strings flags, const Strings& base, const Strings& next) const {
    flags.insert(flags.begin(), {"ab", "--json", "--out", folder / "out"});
    flags.emplace_back("--");
    flags.insert(flags.end(), base.begin(), base.end());
    flags.emplace_back("--vs");
    flags.insert(flags.end(), next.begin(), next.end());
    return flags;
  }

  Json run(const Strings& flags, const Strings& base, const Strings& next,
           const Variables& variables = {}) {
    outcome = command(words(flags, base, next), variables);
    INFO(outcome.err);
    return Json::parse(outcome.out);
  }

  /// NEW's run in that pair.
  [[nodiscard]] Json judged_in_turns(int pair) const {
    return only_run(folder / ("out/new/turns-" + std::to_string(pair) + "/trial.json"));
  }

  Folder folder;
  Outcome outcome;
};

}  // namespace test
