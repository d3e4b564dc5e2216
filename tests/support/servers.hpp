// Asks the real TensorBoard and Prometheus, each in a network of its own with only loopback.
#pragma once

#include <filesystem>

#include "support/nsys.hpp"

namespace test {

/// Runs a script in which `ask URL TEXT` prints the page once it holds the text, or after a minute.
/// The servers that it starts end with it.
inline Outcome with_servers(const std::string& script, const Strings& arguments) {
  Strings words{"unshare", "--pid", "--fork", "--mount-proc", "sh", "-c", R"(
    ask() {
      for _ in $(seq 300); do
        page=$(curl -s --noproxy '*' -g "http://127.0.0.1:$1")
        case $page in *"$2"*) break ;; esac
        sleep 0.2
      done
      printf '%s\n' "$page"
    }
  )" + script, "sh"};
  words.insert(words.end(), arguments.begin(), arguments.end());
  return run_offline(words);
}

inline bool servers_missing(bool installed, const std::string& what) {
  return missing(installed && !on_path("curl").empty() && with_servers("true", {}).code == 0,
                 what + ", curl and namespaces");
}

inline std::string tensorboard() {
  const std::string installed = variable("STEPMETER_TEST_TENSORBOARD");
  return std::filesystem::exists(installed) ? installed : on_path("tensorboard");
}

/// The content of each file, by its path within the folder.
inline std::map<std::string, std::string> files_under(const std::string& folder) {
  std::map<std::string, std::string> files;
  std::error_code absent;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder, absent)) {
    if (entry.is_regular_file())
      files[entry.path().lexically_relative(folder)] = read_file(entry.path());
  }
  return files;
}

}  // namespace test
