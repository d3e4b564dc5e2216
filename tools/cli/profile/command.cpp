// stepmeter profile: runs a program under Nsight Systems, or samples its stacks.
#include <filesystem>
#include <map>

#include "flags.hpp"
#include "model/secrets.hpp"
#include "process/given_files.hpp"
#include "process/watched_program.hpp"
#include "profile/launcher_line.hpp"
#include "profile/profiler.hpp"
#include "profile/stack_profile.hpp"

namespace stepmeter::cli {
namespace {

namespace fs = std::filesystem;

using Reports = std::map<std::string, fs::file_time_type>;

/// A `.qdstrm` is a report that nsys could not convert here, and that its GUI imports.
Reports reports_at(const fs::path& prefix) {
  Reports reports;
  for (const auto& entry : fs::directory_iterator(fs::absolute(prefix).parent_path())) {
    const fs::path name = entry.path().filename();
    if (starts_with(name.string(), prefix.filename().string() + '.') &&
        is_one_of(name.extension().string(), {".nsys-rep", ".qdstrm", ".ncu-rep"})) {
      reports[(prefix.parent_path() / name).string()] = entry.last_write_time();
    }
  }
  return reports;
}

/// The profiler is told to replace its report, and what it exports from that.
void check_reports(const ProfileRequest& request, const std::string& prefix) {
  const Strings given = files_given_to(request.program);
  const std::string flags = joined(request.flags);
  for (const char* kind : {"nsys-rep", "qdstrm", "ncu-rep"})
    check_not_given(fmt::format("{}.{}", prefix, kind), given);
  for (const auto& [format, extension] :
       {std::pair("sqlite", ".sqlite"), {"json", ".json"}, {"text", ".txt"}, {"hdf", ".h5"}}) {
    if (contains(flags, "--export") && contains(flags, format))
      check_not_given(prefix + extension, given);
  }
}

int run_profile(const ProfileRequest& request, bool only_print) {
  const ProfilePlan plan = plan_profile(request);
  if (only_print) {
    print(plan.invocation.shell_line() + '\n');
    say_if_masked(plan.invocation.shell_line());
    return exit_fine;
  }
  if (plan.report_prefix.empty()) return WatchedProgram(plan.invocation).wait().code;
  if (!request.compute && find_program(request.nsys).empty()) {
    throw BadInput(
        fmt::format("cannot find '{}'. Put Nsight Systems on PATH, or name it with --nsys. "
                    "STEPMETER_TRACE=FILE gives a trace without it",
                    request.nsys));
  }
  if (find_program(request.program[0]).empty())
    throw BadInput(fmt::format("cannot find the program '{}'", masked_word(request.program[0])));
  check_reports(request, plan.report_prefix);
  fs::create_directories(fs::absolute(plan.report_prefix).parent_path());
  const Reports before = reports_at(plan.report_prefix);
  const int code = WatchedProgram(plan.invocation).wait().code;
  bool written = false;
  for (const auto& [path, time] : reports_at(plan.report_prefix)) {
    if (before.count(path) != 0 && before.at(path) == time) continue;
    if (contains(fs::path(path).filename().string(), "%q{")) {
      say(fmt::format("all ranks wrote to '{}', as the launcher does not set that variable. {}",
                      path, launcher_first_advice));
      return code != 0 ? code : exit_unusable;
    }
    say("wrote " + path);
    written = true;
  }
  if (written) return code;
  say(code != 0
          ? fmt::format(
                "no report was written: the program or the profiler ended with exit code {}", code)
          : fmt::format("no report was written, because the window {} never opened. The program "
                        "must reach those "
                        "steps, with its meter enabled and built with NVTX; see its warnings above",
                        request.steps));
  if (code == 0 && !request.flags.empty())
    say("a flag that you gave the profiler may also be the cause: -t must include nvtx");
  return code != 0 ? code : exit_unusable;
}

}  // namespace

Action declare_profile(CLI::App& command, const Strings& program) {
  const auto request = std::make_shared<ProfileRequest>();
  request->program = program;
  command.description(
      "Profile some steps of the program after --: with Nsight Systems, or with --stacks");
  command.footer(
      "Other flags go to Nsight.\n\nExamples:\n  stepmeter profile --stacks -- ./train\n  "
      "stepmeter profile --steps 100:110 "
      "--export=sqlite -- ./train");
  command.allow_extras();
  command.add_option("--steps", request->steps, "Steps A to B-1, or several such windows")
      ->type_name("A:B[,C:D]");
  command.add_option("-o,--output", request->output,
                     "The report's path, without its extension [profile]");
  command.add_option("--nsys", request->nsys, "The nsys to run [the one on PATH]")
      ->type_name("PATH");
  command.add_flag("--ncu", request->compute, "Use Nsight Compute");
  const CLI::Option* only_print = command.add_flag("--print", "Only show the command");
  const auto options = std::make_shared<StackProfileOptions>();
  CLI::Option* stacks =
      command.add_flag("--stacks", "Name the functions that take the time; needs no Nsight")
          ->excludes("--nsys", "--ncu", "--print");
  command
      .add_option("--rate", options->samples_per_second, "With --stacks, samples in a second [250]")
      ->check(CLI::Range(1.0, 1e4).description(""))
      ->needs(stacks);
  command.add_option("--name", options->name, "With --stacks, the meter [the one that trains]")
      ->needs(stacks);
  add_step_line_flag(command, options->relay)->needs(stacks);
  add_whole_program_flag(command, options->relay)->needs(stacks);
  CLI::Option* json =
      command.add_flag("--json", options->json, "With --stacks, print JSON")->needs(stacks);
  command.add_flag("--markdown", options->markdown, "With --stacks, print Markdown")
      ->needs(stacks)
      ->excludes(json);
  return [request, only_print, options, stacks, &command] {
    request->flags = command.remaining();
    if (stacks->count() > 0 && !request->flags.empty())
      throw BadInput(fmt::format("not expected with --stacks: {}. See --help",
                                 Invocation{request->flags, {}}.shell_line()));
    if (stacks->count() > 0) return profile_stacks(*request, *options);
    if (request->steps.empty())
      throw BadInput("--steps is required, unless you pass --stacks. See --help");
    return run_profile(*request, only_print->count() > 0);
  };
}

}  // namespace stepmeter::cli
