#include "flags.hpp"

#include <charconv>
#include <filesystem>

#include "model/groups.hpp"
#include "process/process_tree.hpp"
#include "relay/step_pattern.hpp"

namespace stepmeter::cli {

double parse_share(const std::string& flag, std::string_view text) {
  const bool percent = !text.empty() && text.back() == '%';
  const char* end = text.data() + text.size() - (percent ? 1 : 0);
  double value = -1;
  if (std::from_chars(text.data(), end, value).ptr != end || !is_finite(value) || value < 0) {
    throw BadInput(fmt::format("{}: '{}' is not a share. Write it as 5% or 0.05", flag, text));
  }
  return percent || value >= 1 ? value / 100 : value;
}

CLI::Option* add_logs(CLI::App& command, Strings& paths) {
  return command
      .add_option("LOG", paths, "JSON or text logs: files, folders, or - for standard input")
      ->required()
      ->type_name("");
}

CLI::Option* add_metric_flag(CLI::App& command, Metric& metric) {
  return command.add_option_function<std::string>(
      "--metric", [&metric](const std::string& text) { metric = Metric(text); },
      "ips (the default), wall_ips, batch_cost, reader_cost, cpu, memory, p50, p90, p99, "
      "counter:NAME, phase:NAME or pause:NAME");
}

namespace {

void use_relay(RelayOptions& relay, RelayMode mode) {
  if (!can_list_descendants())
    throw BadInput("to measure a program as it is needs Linux and its /proc");
  relay.mode = mode;
}

}  // namespace

CLI::Option* add_step_line_flag(CLI::App& command, RelayOptions& relay) {
  const auto set = [&relay](const std::string& text) {
    const StepPattern checked(text);
    use_relay(relay, RelayMode::step_lines);
    relay.pattern = text;
  };
  return command
      .add_option_function<std::string>("--step-line", set,
                                        "For a program with no meter: a line that matches, as for "
                                        "grep -E, ends a step. A group is the step's number")
      ->type_name("REGEX");
}

CLI::Option* add_whole_program_flag(CLI::App& command, RelayOptions& relay) {
  return command
      .add_flag_callback(
          "--whole-program", [&relay] { use_relay(relay, RelayMode::whole_program); },
          "For a program with no meter: time it from its start to its exit")
      ->excludes("--step-line", "--steps");
}

void add_name_flag(CLI::App& command, Strings& names) {
  command.add_option("--name", names, "Use only the runs of this name; may be repeated")
      ->allow_extra_args(false);
}

void add_by_flag(CLI::App& command, std::string& by) {
  command.add_option("--by", by, "A history has one point for each value of this tag [commit]")
      ->type_name("TAG");
}

void add_share(CLI::App& command, const std::string& flag, std::optional<double>& share,
               const std::string& description) {
  const auto set = [flag, &share](const std::string& text) { share = parse_share(flag, text); };
  command.add_option_function<std::string>(flag, set, description)->type_name("SHARE");
}

void require_names(const Jobs& jobs, const Strings& names) {
  for (const std::string& name : names) {
    const auto has_it = [&](const Job& job) {
      return name == job.run.name ||
             name == fmt::format("{} ({})", job.run.name, tag_of(job, sweep_tag));
    };
    if (std::none_of(jobs.begin(), jobs.end(), has_it))
      throw BadInput(fmt::format("--name: no run is named '{}'", name));
  }
}

bool report_flaws(const Jobs& jobs) {
  bool flawed = jobs.empty();
  if (flawed) say("no run was found");
  for (const Job& job : jobs) {
    if (job.flaw().empty()) continue;
    say(fmt::format("{}: the run '{}' {}", job.source, job.run.name, job.flaw()));
    flawed = true;
  }
  return flawed;
}

bool is_same_path(const std::string& left, const std::string& right) {
  std::error_code absent;
  return std::filesystem::equivalent(left, right, absent);
}

}  // namespace stepmeter::cli
