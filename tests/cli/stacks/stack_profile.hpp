// Runs `stepmeter profile --stacks` for a test.
#pragma once

#include "support/stacks.hpp"

namespace test {

struct StackProfile {
  [[nodiscard]] Strings words(const Strings& flags, const Strings& trainer) const {
    const Strings start{program("stepmeter"), "profile", "--stacks", "-o", folder / "profile"};
    return followed_by(followed_by(followed_by(start, flags), {"--"}), trainer);
  }

  Json json_of(const Strings& trainer, const Strings& flags = {}) {
    outcome = run(words(followed_by(flags, {"--json"}), trainer));
    INFO(outcome.err);
    return Json::parse(outcome.out);
  }

  /// A copy of the planted trainer, changed by objcopy.
  [[nodiscard]] std::string copy_with(const Strings& flags) const {
    const Strings files{program("planted_trainer"), folder / "train"};
    REQUIRE(run(followed_by(followed_by({"objcopy"}, flags), files)).code == 0);
    return folder / "train";
  }

  Folder folder;
  Outcome outcome;
};

inline Strings known(const std::string& kind, int steps,
                     const std::string& path = program("known_trainer")) {
  return {"env", "STEPMETER_TEXT=off", "STEPMETER_WARMUP=1", path, kind, std::to_string(steps)};
}

}  // namespace test
