#include "profile/launcher_line.hpp"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <optional>

#include "process/given_files.hpp"

namespace stepmeter::cli {
namespace {

std::string file_name_of(const std::string& path) {
  return std::filesystem::path(path).filename().string();
}

bool is_launcher(const std::string& word) {
  const std::string name = file_name_of(word);
  return !contains(word, "=") && (is_one_of(name, {"srun", "jsrun", "orterun", "prterun"}) ||
                                  starts_with(name, "mpirun") || starts_with(name, "mpiexec"));
}

/// MPICH's launcher. Intel MPI's `mpirun` is a script that calls it.
bool is_hydra(const std::string& path) {
  std::error_code absent;
  std::string start(1 << 16, '\0');
  std::ifstream(path).read(start.data(), static_cast<std::streamsize>(start.size()));
  return contains(std::filesystem::canonical(path, absent).string(), "hydra") ||
         (starts_with(start, "#!") && contains(start, "hydra"));
}

/// How many values follow the flag. Empty if it is not known: the lists hold the common flags, and
/// those whose values may look like a program.
std::optional<std::size_t> values_of_flag(std::string_view flag, std::string_view next,
                                          bool is_srun) {
  const bool has_value = contains(flag, "=") || (is_srun && flag.size() > 2 && flag[1] != '-');
  flag.remove_prefix(std::min(flag.find_first_not_of('-'), flag.size()));
  if (has_value ||
      is_one_of(flag, {"", "allow-run-as-root", "oversubscribe", "tag-output", "report-bindings",
                       "genvall", "prepend-rank", "label", "l", "unbuffered", "u", "exclusive",
                       "exact", "overlap", "verbose", "v"}))
    return 0;
  if (is_one_of(flag, {"genv", "env"})) return contains(next, "=") ? 1 : 2;
  if (contains(flag, "mca")) return 2;
  constexpr std::string_view with_one_value =
      "n np N c ppn map-by bind-to rank-by host hosts H hostfile machinefile x J job-name p "
      "partition w nodelist A account qos reservation constraint C prolog epilog task-prolog "
      "task-epilog launcher bootstrap mpi cpu-bind gpu-bind distribution export o output error "
      "chdir wdir container-image";
  const auto names = split(with_one_value, ' ');
  if (std::find(names.begin(), names.end(), flag) != names.end()) return 1;
  return std::nullopt;
}

/// Such as `4G` or `gpu:4`. Any other word may be a program that only the other hosts have.
bool is_surely_a_value(std::string_view word) {
  return word.find_first_of("0123456789") == 0 || word.find_first_of(":,=%") != std::string::npos;
}

/// Among the words from `at` up to `end`.
std::optional<std::size_t> program_among(const Strings& words, std::size_t at, std::size_t end,
                                         bool is_srun) {
  const auto is_program = [](const std::string& word) { return !find_program(word).empty(); };
  bool guessed = false;
  while (at < end && starts_with(words[at], "-")) {
    const std::string next = at + 1 < end ? words[at + 1] : "";
    const auto values = values_of_flag(words[at], next, is_srun);
    if (!values && is_program(next)) {
      // It is the program and not the flag's value only if no later word can be.
      const auto later = words.begin() + static_cast<std::ptrdiff_t>(at + 2);
      if (std::any_of(later, words.begin() + static_cast<std::ptrdiff_t>(end), is_program))
        return std::nullopt;
      return at + 1;
    }
    if (!values && !starts_with(next, "-") && !is_surely_a_value(next)) return std::nullopt;
    guessed = guessed || !values;
    at += 1 + values.value_or(starts_with(next, "-") ? 0 : 1);
  }
  return at < end && (!guessed || is_program(words[at])) ? std::optional(at) : std::nullopt;
}

}  // namespace

LauncherLine read_launcher_line(const Strings& words) {
  const bool is_wrapped =
      is_one_of(file_name_of(words[0]), {"env", "timeout", "time", "nice", "nohup", "stdbuf",
                                         "taskset", "numactl", "ionice", "chrt", "setsid"});
  const auto searched = is_wrapped ? words.end() : words.begin() + 1;
  const auto launcher = std::find_if(words.begin(), searched, is_launcher);
  if (launcher == searched) return {"", {0}};
  const std::string name = file_name_of(*launcher);
  LauncherLine line{"OMPI_COMM_WORLD_RANK", {}};
  if (name == "srun" || name == "jsrun") {
    line.rank_variable = name == "srun" ? "SLURM_PROCID" : "JSM_NAMESPACE_RANK";
  } else if (contains(name, "hydra") || is_hydra(find_program(*launcher)) || lists(words, "-ppn") ||
             lists(words, "-genv")) {
    line.rank_variable = "PMI_RANK";
  }
  for (auto begin = static_cast<std::size_t>(launcher - words.begin()) + 1, end = begin;
       begin <= words.size(); begin = ++end) {
    while (end < words.size() && words[end] != ":") ++end;
    const auto place = program_among(words, begin, end, name == "srun");
    if (!place) {
      throw BadInput(fmt::format("cannot tell which program '{}' starts. {}", *launcher,
                                 launcher_first_advice));
    }
    line.programs.push_back(*place);
  }
  return line;
}

}  // namespace stepmeter::cli
