#include "running/profiler.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "stepmeter/system/settings.hpp"

namespace stepmeter::cli {
namespace {

/// The variable that will hold each process's rank, if the program is a launcher.
std::string rank_variable(const std::string& program) {
  const std::string name = std::filesystem::path(program).filename().string();
  if (name == "srun") return "SLURM_PROCID";
  if (!starts_with(name, "mpirun") && !starts_with(name, "mpiexec")) return "";
  std::error_code absent;
  const bool mpich =
      contains(std::filesystem::canonical(find_program(program), absent).string(), "hydra");
  return mpich ? "PMI_RANK" : "OMPI_COMM_WORLD_RANK";
}

/// Where a launcher's own words end: at the first program that is not the value of a flag.
std::size_t launched_program(const Strings& words) {
  for (std::size_t at = 1; at < words.size(); ++at) {
    const std::string_view flag =
        std::string_view(words[at - 1])
            .substr(std::min(words[at - 1].find_first_not_of('-'), words[at - 1].size()));
    const bool is_value =
        words[at - 1] != flag && is_one_of(flag, {"map-by", "bind-to", "rank-by", "host", "H", "x",
                                                  "J", "p", "w", "A", "job-name", "partition"});
    const bool in_mca = at > 1 && contains(words[at - 2], "-mca");
    if (!is_value && !in_mca && !find_program(words[at]).empty()) return at;
  }
  throw BadInput(
      fmt::format("cannot tell which program '{0}' starts. Put the launcher first: {0} ... "
                  "stepmeter profile ...",
                  words[0]));
}

Strings profiler_words(const ProfileRequest& request, std::size_t windows,
                       const std::string& output) {
  Strings words = request.compute ? Strings{"ncu"} : Strings{request.nsys, "profile"};
  const auto add = [&](std::string_view long_name, std::string_view short_name,
                       const Strings& ours) {
    const bool given =
        std::any_of(request.flags.begin(), request.flags.end(), [&](const std::string& flag) {
          return is_one_of(flag.substr(0, flag.find('=')), {long_name, short_name});
        });
    if (!given) words.insert(words.end(), ours.begin(), ours.end());
  };
  if (request.compute) {
    words.insert(words.end(), {"--nvtx", "--nvtx-include", "stepmeter@window/",
                               "--nvtx-push-pop-scope", "process", "-f"});
  } else {
    add("--trace", "-t", {"-t", "nvtx,cuda"});
    add("--sample", "-s", {"--sample=none"});
    add("--cpuctxsw", "--cpuctxsw", {"--cpuctxsw=none"});
    add("--resolve-symbols", "--resolve-symbols", {"--resolve-symbols=false"});
    add("--capture-range", "-c", {"-c", "nvtx", "-p", "window@stepmeter"});
    add("--capture-range-end", "--capture-range-end",
        {windows > 1 ? "--capture-range-end=repeat" : "--capture-range-end=stop"});
    add("--force-overwrite", "-f", {"-f", "true"});
  }
  words.insert(words.end(), {"-o", output});
  words.insert(words.end(), request.flags.begin(), request.flags.end());
  return words;
}

}  // namespace

std::string find_program(const std::string& name) {
  const std::string folders =
      contains(name, "/") ? "" : detail::Environment::of_process().get("PATH").value_or("");
  for (const std::string_view folder : split(folders, ':')) {
    const std::filesystem::path path = std::filesystem::path(folder) / name;
    std::error_code absent;
    if (std::filesystem::is_regular_file(path, absent) && ::access(path.c_str(), X_OK) == 0)
      return path.string();
  }
  return "";
}

ProfilePlan plan_profile(const ProfileRequest& request) {
  const auto parsed = detail::parse_windows(request.steps, 1);
  if (!parsed || parsed->defaulted || parsed->plan.windows.empty()) {
    throw BadInput(
        fmt::format("--steps: '{}' is not A:B with A below B, as in 100:110 or 100:110,500:505",
                    request.steps));
  }
  if (contains(request.output, "%"))
    throw BadInput("--output cannot hold a %; each rank's number is added for you");
  ProfilePlan plan{{request.program, {{"STEPMETER_PROFILE", request.steps}}}, request.output};
  if (std::filesystem::path(plan.report_prefix).extension() == ".nsys-rep")
    plan.report_prefix.erase(plan.report_prefix.rfind('.'));

  detail::Warnings left_to_the_program;
  Options options;
  const detail::Settings settings =
      detail::settle(options, detail::Environment::of_process(), left_to_the_program);
  const std::string variable = rank_variable(request.program[0]);
  if (variable.empty() && options.world_size > 1) {
    if (!settings.rank_profiles) return {plan.invocation, ""};
    plan.report_prefix += fmt::format(".rank{}", *options.rank);
  }
  const Strings profiler =
      profiler_words(request, parsed->plan.windows.size(),
                     plan.report_prefix + (variable.empty() ? "" : ".rank%q{" + variable + '}'));
  Strings& words = plan.invocation.words;
  const std::size_t at = variable.empty() ? 0 : launched_program(words);
  words.insert(words.begin() + static_cast<std::ptrdiff_t>(at), profiler.begin(), profiler.end());
  return plan;
}

}  // namespace stepmeter::cli
