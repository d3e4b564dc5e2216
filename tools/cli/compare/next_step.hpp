// What to run when a verdict is open.
#pragma once

#include <string>

#include "stepmeter/api/records.hpp"
#include "vocabulary.hpp"

namespace stepmeter::cli {

/// The command that was given, with some changes; or another.
struct NextStep {
  std::string purpose;             ///< The sentence before it. Empty if there is no such step.
  ByName<std::string> flags = {};  ///< An empty value leaves one out.
  ByName<std::string> variables = {};
  Strings other_command = {};
};

/// Only the user knows the programs behind two logs.
inline NextStep try_ab() {
  return {"Let your two programs take turns on one machine",
          {},
          {},
          {"stepmeter", "ab", "--", "./old", "--vs", "./new"}};
}

}  // namespace stepmeter::cli
