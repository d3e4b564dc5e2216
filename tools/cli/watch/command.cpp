// stepmeter watch: shows running jobs, and says where one hangs.
#include <filesystem>

#include "flags.hpp"
#include "process/given_files.hpp"
#include "watch/watcher.hpp"

namespace stepmeter::cli {
namespace {

int run_watch(const WatchFlags& flags, const Strings& program) {
  if (flags.once && !program.empty())
    throw BadInput("--once cannot wait for a program. Leave out one of them");
  if (flags.stop_on_hang && program.empty())
    throw BadInput(
        "--stop-on-hang ends only a program that it started, as in: stepmeter watch --stop-on-hang "
        "-- ./train");
  if (flags.relay.is_used() && program.empty())
    throw BadInput(
        "--step-line reads the output of a program. Give that after --, as in: -- ./train");
  for (const std::string& path : flags.logs) {
    std::error_code absent;
    const auto status = std::filesystem::status(path, absent);
    if (path == "-" || std::filesystem::is_other(status))
      throw BadInput(
          fmt::format("'{}' is no file or folder. Write the log to a file, and watch that", path));
    if (program.empty() && is_executable(path))
      throw BadInput(
          fmt::format("'{0}' is a program. To run it, put it after --, as in: -- {0}", path));
    if (flags.once && !std::filesystem::exists(status))
      throw BadInput(fmt::format("cannot open '{}': {}", path, absent.message()));
  }
  const Strings given = files_given_to(program);
  for (const std::string& output : {flags.trace, flags.prometheus, flags.tensorboard})
    check_not_given(output, given);
  return watch(flags, program);
}

}  // namespace

Action declare_watch(CLI::App& command, const Strings& program) {
  const auto flags = std::make_shared<WatchFlags>();
  const auto seconds = CLI::Range(0.001, 1e9).description("");
  command.description("Show running jobs, and say where one hangs");
  command.footer(
      "Examples:\n  stepmeter watch\n  stepmeter watch logs/\n  stepmeter watch --tensorboard runs "
      "-- ./train\n  stepmeter watch --stop-on-hang "
      "--trace hang.json -- mpirun -np 4 ./train");
  command
      .add_option("LOG", flags->logs, "JSON logs or folders to follow [every meter on this host]")
      ->type_name("");
  command
      .add_option(
          "--hang-after", flags->hang_after_seconds,
          "A job is hung after so long without progress, or longer if its steps are long [60]")
      ->check(seconds)
      ->type_name("SECONDS");
  add_name_flag(command, flags->names);
  command.add_flag("--once", flags->once,
                   "Print the state once, and exit 4 if a meter is hung or dead");
  command.add_flag("--json", flags->json, "Print JSON, one line for each update");
  command.add_flag("--stop-on-hang", flags->stop_on_hang,
                   "End the program after -- and all that it started, and exit 4");
  command
      .add_option("--trace", flags->trace,
                  "Write each rank's latest steps and phases for Perfetto, at a hang or death, or "
                  "with --once now")
      ->type_name("FILE");
  command.add_option("--tensorboard", flags->tensorboard, "Keep each job's curves in this folder")
      ->type_name("FOLDER");
  command
      .add_option("--prometheus", flags->prometheus,
                  "Keep each job's figures in this .prom file, for node_exporter")
      ->type_name("FILE");
  command
      .add_option("--every", flags->every_seconds,
                  "Without a terminal, the time between two lines on a job [30]")
      ->check(seconds)
      ->type_name("SECONDS");
  CLI::Option* step_line = add_step_line_flag(command, flags->relay);
  command
      .add_option("--loss", flags->relay.loss, "With --step-line, the name before the loss [loss]")
      ->needs(step_line);
  return [flags, program] { return run_watch(*flags, program); };
}

}  // namespace stepmeter::cli
