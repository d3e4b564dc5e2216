// What `summary --json` makes of a text.
#pragma once

#include "support/command.hpp"

namespace test {

inline Outcome read_text(const std::string& text, Strings flags = {}) {
  const Folder folder;
  flags.insert(flags.begin(), {"summary", "--json", folder.write("log", text)});
  return command(flags);
}

inline Json text_run(const std::string& text, const Strings& flags = {}) {
  const Outcome outcome = read_text(text, flags);
  REQUIRE_MESSAGE(outcome.code != 2, outcome.err);
  return Json::parse(outcome.out).at("runs").at(0);
}

}  // namespace test
