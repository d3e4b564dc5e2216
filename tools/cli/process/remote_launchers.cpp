#include "process/remote_launchers.hpp"

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "process/open_files.hpp"
#include "process/process_tree.hpp"
#include "stepmeter/system/kernel_files.hpp"

namespace stepmeter::cli {

std::optional<std::string> remote_launcher_name(std::int64_t pid) {
  const std::string comm = detail::read_start(fmt::format("/proc/{}/comm", pid));
  std::string name(split(comm, '\n')[0]);
  const bool may_start_it_here = starts_with(name, "mpirun") || starts_with(name, "mpiexec") ||
                                 is_one_of(name, {"orterun", "prterun"});
  if (is_one_of(name, {"srun", "sbatch", "salloc", "jsrun", "aprun", "bsub", "qsub", "qrsh", "flux",
                       "ssh", "rsh", "pdsh", "docker", "docker-compose", "podman", "nerdctl",
                       "kubectl", "systemd-run"}) ||
      (may_start_it_here && descendants_of(static_cast<pid_t>(pid)).empty()))
    return name;
  return std::nullopt;
}

Strings values_given_to(std::int64_t pid, const std::string& variable) {
  Strings values;
  for (const char* list : {"environ", "cmdline"}) {
    std::ifstream file(fmt::format("/proc/{}/{}", pid, list));
    for (std::string word; std::getline(file, word, '\0');) {
      const std::size_t at = word.find(variable + '=');
      if (at == std::string::npos) continue;
      word.erase(0, word.find_first_not_of("'\"", at + variable.size() + 1));
      values.push_back(word.substr(0, word.find_first_of("'\" ;\n")));
    }
  }
  return values;
}

bool holds_socket(std::int64_t pid) {
  const std::vector<OpenFile> files = open_files_of(pid);
  return std::any_of(files.begin(), files.end(), [](const OpenFile& file) {
    return starts_with(file.target, "socket:") &&
           !is_one_of(std::filesystem::path(file.link).filename().native(), {"0", "1", "2"});
  });
}

}  // namespace stepmeter::cli
