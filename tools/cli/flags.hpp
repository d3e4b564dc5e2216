// What the commands share: how each is declared, and the flags that several take.
#pragma once

#include <CLI/CLI.hpp>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "log/inputs.hpp"
#include "log/result_file.hpp"
#include "model/metric.hpp"
#include "process/relay_options.hpp"

namespace stepmeter::cli {

/// Runs once the command line is parsed, and returns the exit code.
using Action = std::function<int()>;

// Each adds its flags and help to its own subcommand.
Action declare_summary(CLI::App& command);
Action declare_compare(CLI::App& command);
Action declare_history(CLI::App& command);
Action declare_goodput(CLI::App& command);
Action declare_tipc(CLI::App& command);
Action declare_report(CLI::App& command);
Action declare_export(CLI::App& command);

// These run `program`: the words after `--`.
Action declare_ab(CLI::App& command, const Strings& program);
Action declare_watch(CLI::App& command, const Strings& program);
Action declare_sweep(CLI::App& command, const Strings& program);
Action declare_profile(CLI::App& command, const Strings& program);

CLI::Option* add_logs(CLI::App& command, Strings& paths);
void add_text_flags(CLI::App& command, TextOptions& options);
void add_name_flag(CLI::App& command, Strings& names);
void add_by_flag(CLI::App& command, std::string& by);
CLI::Option* add_metric_flag(CLI::App& command, Metric& metric);

CLI::Option* add_step_line_flag(CLI::App& command, RelayOptions& relay);
/// After `--step-line` and `--steps`.
CLI::Option* add_whole_program_flag(CLI::App& command, RelayOptions& relay);

/// A bare number below 1 is a share of 1, and any other a percentage.
double parse_share(const std::string& flag, std::string_view text);

/// Takes `5%`, or the same as `5` or `0.05`.
void add_share(CLI::App& command, const std::string& flag, std::optional<double>& share,
               const std::string& description);

/// Throws unless each name is that of a job, or of a sweep's setting under it.
void require_names(const Jobs& jobs, const Strings& names);

/// Says on stderr which runs cannot be relied on. Returns true if there is one, or no run at all.
bool report_flaws(const Jobs& jobs);

/// By any spelling.
bool is_same_path(const std::string& left, const std::string& right);

}  // namespace stepmeter::cli
