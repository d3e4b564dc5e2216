// Calls the stepmeter command as its users do, on logs that real meters write.
#pragma once

#include "support/process.hpp"
#include "support/rig.hpp"

namespace test {

inline Outcome command(Strings words, const Variables& variables = {}) {
  words.insert(words.begin(), program("stepmeter"));
  return run(words, variables);
}

inline Json json_from(Strings words) {
  words.emplace_back("--json");
  const Outcome outcome = command(words);
  INFO(outcome.err);
  return Json::parse(outcome.out);
}

inline Json only_run(const std::string& path) {
  const Json runs = json_from({"summary", path}).at("runs");
  REQUIRE(runs.size() == 1);
  return runs[0];
}

/// The message of a command that must refuse its input.
inline std::string refusal(const Strings& words) {
  const Outcome outcome = command(words);
  CHECK(outcome.code == 2);
  return outcome.err;
}

/// A meter that logs to a file.
struct Logger : Rig {
  explicit Logger(const std::string& path, std::int64_t rank = 0, std::int64_t world_size = 1) {
    options.log_path = path;
    options.rank = rank;
    options.world_size = world_size;
  }
};

/// Appends a run of 20 steps of 100 samples for each rate.
inline std::string log_runs(const std::string& path, const std::vector<double>& rates,
                            const std::function<void(stepmeter::Options&)>& adjust = {}) {
  for (const double ips : rates) {
    Logger rig(path);
    if (adjust) adjust(rig.options);
    rig.open();
    rig.steps(20, 100, Duration(static_cast<std::int64_t>(1e11 / ips)));
  }
  return path;
}

/// The report on these logs, with these flags.
inline std::string page_of(Strings words) {
  words.insert(words.begin(), {"report", "-o", "-"});
  const Outcome outcome = command(words);
  CHECK_MESSAGE(outcome.code == 0, outcome.err);
  return outcome.out;
}

/// As if the run had been killed before it wrote its last record.
inline void drop_last_line(const Folder& folder, const std::string& name) {
  const std::string text = read_file(folder / name);
  folder.write(name, text.substr(0, text.rfind('\n', text.size() - 2) + 1));
}

inline std::string replaced(std::string text, const std::string& part, const std::string& with) {
  for (auto at = text.find(part); at != std::string::npos; at = text.find(part, at + with.size())) {
    text.replace(at, part.size(), with);
  }
  return text;
}

}  // namespace test
