// Includes point one way. docs/architecture.md draws the layers.
#include <filesystem>

#include "support/process.hpp"

using namespace test;

namespace {

/// The folder that a path begins with; empty for a file at the top.
std::string layer_of(const std::string& path) {
  return path.substr(0, path.find('/') != std::string::npos ? path.find('/') : 0);
}

/// `allowed` gives, for each folder under `root`, what its includes in quotes may begin with.
void check_includes(const std::string& root, const std::map<std::string, Strings>& allowed) {
  const std::string start = "#include \"";
  for (const auto& entry : std::filesystem::recursive_directory_iterator(source_path(root))) {
    if (!entry.is_regular_file()) continue;
    const std::string file = entry.path().lexically_relative(source_path(root));
    const Strings& beginnings = allowed.at(layer_of(file));
    for (const std::string& line : lines_of(read_file(entry.path()))) {
      if (line.rfind(start, 0) != 0) continue;
      const auto begins = [&](const std::string& text) { return line.rfind(start + text, 0) == 0; };
      CHECK_MESSAGE(std::any_of(beginnings.begin(), beginnings.end(), begins), file, ": ", line);
    }
  }
}

/// Each layer may include itself, those before it, and `below`.
std::map<std::string, Strings> stacked(const std::string& prefix, const Strings& layers,
                                       Strings below) {
  std::map<std::string, Strings> allowed;
  for (const std::string& layer : layers) {
    below.push_back(prefix + layer + '/');
    allowed[layer] = below;
  }
  return allowed;
}

}  // namespace

TEST_CASE("each layer of the library includes only those below it") {
  auto allowed = stacked(
      "stepmeter/",
      {"api", "basics", "log", "live", "prose", "diagnosis", "system", "engine", "output", "c"},
      {});
  allowed["device"] = allowed["profiling"] = {"stepmeter/api/", "stepmeter/device/",
                                              "stepmeter/system/cuda_driver.hpp"};
  allowed["c"].insert(allowed["c"].end(), {"stepmeter/runtime.hpp", "stepmeter/stepmeter.h\""});
  allowed[""] = {"stepmeter/"};
  check_includes("include/stepmeter", allowed);
}

TEST_CASE("so does each folder of the command, of which only the relay uses the engine") {
  const Strings shared{"stepmeter/api/",    "stepmeter/basics/", "stepmeter/log/",
                       "stepmeter/live/",   "stepmeter/prose/",  "stepmeter/diagnosis/",
                       "stepmeter/system/", "outcome.hpp",       "vocabulary.hpp",
                       "sample_pool.hpp",   "lines.hpp"};
  auto allowed = stacked(
      "", {"model", "statistics", "output", "text_log", "log", "process", "stacks", "relay"},
      shared);
  Strings below_commands = allowed["relay"];
  allowed["relay"].insert(allowed["relay"].end(), {"stepmeter/meter.hpp", "stepmeter/runtime.hpp"});
  below_commands.emplace_back("flags.hpp");
  allowed[""] = below_commands;
  // A command may use the results of those before it.
  allowed.merge(stacked("",
                        {"tipc", "profile", "goodput", "summary", "compare", "history", "sweep",
                         "ab", "export", "watch", "report"},
                        below_commands));
  check_includes("tools/cli", allowed);
}
