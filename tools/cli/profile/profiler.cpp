#include "profile/profiler.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "model/temporary_file.hpp"
#include "process/given_files.hpp"
#include "profile/launcher_line.hpp"
#include "stepmeter/system/settings.hpp"

namespace stepmeter::cli {
namespace {

/// Nsight Compute has this flag since 2024.4. One that cannot be found is taken to be recent.
bool ncu_knows(const char* flag) {
  if (find_program("ncu").empty()) return true;
  const auto [descriptor, path] = make_temporary_file();
  ::close(descriptor);
  run_detached({{"ncu", "--help"}, {}}, path, 30);
  std::ostringstream help;
  help << std::ifstream(path).rdbuf();
  ::unlink(path.c_str());
  return contains(help.str(), flag);
}

/// Both tools refuse a flag that is given twice, so each of the user's replaces ours.
Strings profiler_words(const ProfileRequest& request, std::size_t windows,
                       const std::string& output) {
  Strings words = request.compute ? Strings{"ncu"} : Strings{request.nsys, "profile"};
  const auto add = [&](std::string_view long_name, std::string_view short_name,
                       const Strings& ours) {
    const bool given =
        std::any_of(request.flags.begin(), request.flags.end(), [&](const std::string& flag) {
          return flag.substr(0, flag.find('=')) == long_name ||
                 (!short_name.empty() && starts_with(flag, short_name));
        });
    if (!given) words.insert(words.end(), ours.begin(), ours.end());
  };
  if (request.compute) {
    add("--nvtx", "", {"--nvtx"});
    add("--nvtx-include", "", {"--nvtx-include", "stepmeter@window/"});
    constexpr const char* scope = "--nvtx-push-pop-scope";
    if (ncu_knows(scope)) add(scope, "", {scope, "process"});
    add("--force-overwrite", "-f", {"-f"});
  } else {
    add("--trace", "-t", {"-t", "nvtx,cuda"});
    add("--sample", "-s", {"--sample=none"});
    add("--cpuctxsw", "", {"--cpuctxsw=none"});
    add("--resolve-symbols", "", {"--resolve-symbols=false"});
    add("--capture-range", "-c", {"-c", "nvtx"});
    add("--nvtx-capture", "-p", {"-p", "window@stepmeter"});
    add("--capture-range-end", "",
        {windows > 1 ? "--capture-range-end=repeat" : "--capture-range-end=stop"});
    add("--force-overwrite", "-f", {"-f", "true"});
  }
  words.insert(words.end(), {"-o", output});
  words.insert(words.end(), request.flags.begin(), request.flags.end());
  return words;
}

}  // namespace

std::vector<detail::Window> windows_in(const std::string& steps) {
  const auto parsed = detail::parse_windows(steps, 1);
  if (!parsed || parsed->defaulted || parsed->plan.windows.empty()) {
    throw BadInput(fmt::format(
        "--steps: '{}' is not A:B with A below B, as in 100:110 or 100:110,500:505", steps));
  }
  return parsed->plan.windows;
}

ProfilePlan plan_profile(const ProfileRequest& request) {
  const std::size_t windows = windows_in(request.steps).size();
  const auto names_output = [](const std::string& flag) {
    return flag.substr(0, flag.find('=')) == "--export";
  };
  if (request.compute && std::any_of(request.flags.begin(), request.flags.end(), names_output))
    throw BadInput("with --ncu, name the report with -o and not with --export");
  if (contains(request.output, "%"))
    throw BadInput("--output cannot hold a %; each rank's number is added for you");
  ProfilePlan plan{{request.program, {{"STEPMETER_PROFILE", request.steps}}}, request.output};
  if (std::filesystem::path(plan.report_prefix).extension() == ".nsys-rep")
    plan.report_prefix.erase(plan.report_prefix.rfind('.'));

  detail::Warnings left_to_the_program;
  Options options;
  const detail::Settings settings =
      detail::settle(options, detail::Environment::of_process(), left_to_the_program);
  const auto [variable, places] = read_launcher_line(request.program);
  if (variable.empty() && options.world_size > 1) {
    if (!settings.rank_profiles) return {plan.invocation, ""};
    plan.report_prefix += fmt::format(".rank{}", *options.rank);
  }
  const Strings profiler = profiler_words(
      request, windows, plan.report_prefix + (variable.empty() ? "" : ".rank%q{" + variable + '}'));
  Strings& words = plan.invocation.words;
  for (auto at = places.rbegin(); at != places.rend(); ++at)
    words.insert(words.begin() + static_cast<std::ptrdiff_t>(*at), profiler.begin(),
                 profiler.end());
  return plan;
}

}  // namespace stepmeter::cli
