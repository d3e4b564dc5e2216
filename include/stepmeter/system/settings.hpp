// Lays the environment over the options. A bad value warns, and the value beneath it stands.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "stepmeter/api/options.hpp"
#include "stepmeter/basics/fmt.hpp"
#include "stepmeter/basics/numbers.hpp"
#include "stepmeter/diagnosis/finding_ids.hpp"
#include "stepmeter/system/launcher.hpp"
#include "stepmeter/system/window_syntax.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

constexpr const char* text_choices = "auto, summary, stderr, stdout or off";

/// What follows from the options and the environment, beyond the options themselves.
struct Settings {
  WindowPlan plan;
  bool rank_profiles = true;
  std::int64_t local_ranks = 1;
  std::vector<std::string> quiet;
  std::string launcher;  ///< That gave the job its id; empty if none did.
  bool waits_for_cuda = false;
};

STEPMETER_COLD inline std::optional<bool> parse_switch(std::string_view text) {
  const std::string word = lower(text);
  if (is_one_of(word, {"1", "true", "yes", "on"})) return true;
  if (is_one_of(word, {"0", "false", "no", "off"})) return false;
  return std::nullopt;
}

STEPMETER_COLD inline std::optional<std::map<std::string, std::string>> parse_tags(
    std::string_view text) {
  std::map<std::string, std::string> tags;
  for (const std::string_view tag : split(text, ',')) {
    if (tag.empty()) continue;
    const std::size_t equals = tag.find('=');
    if (equals == 0 || equals == std::string_view::npos) return std::nullopt;
    tags[std::string(trim(tag.substr(0, equals)))] = trim(tag.substr(equals + 1));
  }
  return tags;
}

/// Changes the options that it is given, and is used once.
class SettingsReader {
 public:
  SettingsReader(Options& options, const Environment& environment, Warnings& warnings)
      : options_(options), environment_(environment), warnings_(warnings) {}

  STEPMETER_COLD Settings read() && {
    reject_near_misses();
    read_output();
    read_clock();
    read_steps();
    read_ranks();
    positive("flops_per_sample", options_.flops_per_sample);
    positive("peak_flops", options_.peak_flops);
    drop_nulls("Options::sinks", options_.sinks);
    drop_nulls("Options::profilers", options_.profilers);
    drop_nulls("Options::probes", options_.probes);
    const bool waits_for_cuda = read_device();
    WindowPlan plan = read_windows();
    const bool rank_profiles = read_profile_ranks();
    std::vector<std::string> quiet = read_quiet();
    return {std::move(plan),  rank_profiles, local_ranks_,
            std::move(quiet), launcher_,     waits_for_cuda};
  }

 private:
  /// The names that a reader of `Options` would guess.
  STEPMETER_COLD void reject_near_misses() {
    for (const auto& [guess, name] : {std::pair{"STEPMETER_WARMUP_STEPS", "STEPMETER_WARMUP"},
                                      {"STEPMETER_LOG_PATH", "STEPMETER_LOG"},
                                      {"STEPMETER_LOG_FILE", "STEPMETER_LOG"},
                                      {"STEPMETER_ENABLE", "STEPMETER_ENABLED"},
                                      {"STEPMETER_DISABLE", "STEPMETER_ENABLED=0"},
                                      {"STEPMETER_UNIT", "Options::unit"},
                                      {"STEPMETER_FIRST_STEP", "Options::first_step"}}) {
      if (variable(guess)) warnings_.bad_setting(guess, std::string("is not read. Use ") + name);
    }
  }

  /// A launcher or a YAML file leaves `~` as it is.
  STEPMETER_COLD void read_path(const std::string& field, const char* name, std::string& path) {
    checked(field, name, path, "",
            "a file's path, or for the log - as stdout; unset, nothing is written",
            [](const std::string& text) {
              return !is_one_of(lower(text), {"stdout", "stderr", "off"});
            });
    const auto home = environment_.get("HOME");
    if (home && starts_with(path, "~/")) path.replace(0, 1, *home);
  }

  STEPMETER_COLD void read_switch(const char* name, bool& value) {
    const auto text = variable(name);
    if (!text) return;
    const auto given = parse_switch(*text);
    if (!given) reject(name, *text, "1, true, yes, on, 0, false, no or off");
    value = given.value_or(value);
  }

  STEPMETER_COLD void read_output() {
    read_switch("STEPMETER_ENABLED", options_.enabled);
    read_switch("STEPMETER_LIVE", options_.live);
    // A sandbox that forbids the page does so for a second meter too.
    if (parse_switch(environment_.get("STEPMETER_LIVE").value_or("")) == false)
      options_.live = false;
    options_.name = variable("STEPMETER_NAME").value_or(options_.name);
    read_path("log_path", "STEPMETER_LOG", options_.log_path);
    read_path("trace_path", "STEPMETER_TRACE", options_.trace_path);
    checked("text", "STEPMETER_TEXT", options_.text, defaults_.text, text_choices,
            [](const std::string& text) {
              return is_one_of(lower(text), {"auto", "summary", "stderr", "stdout", "off"});
            });
    options_.text = lower(options_.text);
    if (const auto text = variable("STEPMETER_TAGS")) {
      auto tags = parse_tags(*text);
      if (!tags)
        return reject("STEPMETER_TAGS", *text, "name=value pairs, as in commit=abc,precision=fp16");
      tags->merge(options_.tags);
      options_.tags = std::move(*tags);
    }
  }

  STEPMETER_COLD void read_clock() {
    const auto text = variable("STEPMETER_CLOCK");
    if (!text) return;
    if (!is_one_of(lower(*text), {"steady", "auto"}))
      return reject("STEPMETER_CLOCK", *text, "steady or auto");
    options_.cycle_counter = lower(*text) == "auto";
  }

  STEPMETER_COLD void read_steps() {
    integer("log_every", "STEPMETER_LOG_EVERY", &Options::log_every, 1);
    integer("warmup_steps", "STEPMETER_WARMUP", &Options::warmup_steps, 0);
    integer("first_step", "", &Options::first_step, 0);
    integer("max_steps", "STEPMETER_MAX_STEPS", &Options::max_steps, 1);
    integer("total_steps", "STEPMETER_TOTAL_STEPS", &Options::total_steps, 1);
  }

  STEPMETER_COLD void read_ranks() {
    integer("rank", "STEPMETER_RANK", &Options::rank, 0);
    integer("world_size", "STEPMETER_WORLD_SIZE", &Options::world_size, 1);
    integer("ranks_per_replica", "", &Options::ranks_per_replica, 1);
    const Launch launch = detect_launch(environment_, warnings_, options_.rank.has_value());
    const std::int64_t rank = options_.rank.value_or(launch.rank);
    const std::int64_t asked_size = options_.world_size.value_or(launch.world_size);
    // Falling back to rank 0 would give the job two of them.
    const std::int64_t size = (std::max)(asked_size, rank + 1);
    if (size != asked_size) {
      reject("STEPMETER_WORLD_SIZE (Options::world_size)", fmt::format("{}", asked_size),
             fmt::format("a whole number above the rank (STEPMETER_RANK), which is {}", rank));
    }
    if (options_.ranks_per_replica > size) {
      reject("Options::ranks_per_replica", fmt::format("{}", options_.ranks_per_replica),
             fmt::format("a whole number from 1 to the world size, which is {}", size));
      options_.ranks_per_replica = 1;
    }
    local_ranks_ = launch.local_ranks;
    options_.rank = rank;
    options_.world_size = size;
    options_.job =
        variable("STEPMETER_JOB").value_or(options_.job.empty() ? launch.job : options_.job);
    if (!launch.job.empty() && options_.job == launch.job) launcher_ = launch.launcher;
  }

  /// Returns whether the meter may wait for CUDA by itself.
  STEPMETER_COLD bool read_device() {
    options_.device = variable("STEPMETER_DEVICE").value_or(options_.device);
    if (!options_.sync && is_one_of(lower(options_.device), {"", "cpu"})) options_.device = "cpu";
    // What the wait would harm, it would harm in a second meter too.
    const std::string text = environment_.get("STEPMETER_SYNC").value_or("auto");
    const std::optional<bool> is_on = lower(text) == "auto" ? true : parse_switch(text);
    if (!is_on && options_.use_environment) reject("STEPMETER_SYNC", text, "off or auto");
    return !options_.sync && is_on.value_or(true);
  }

  STEPMETER_COLD WindowPlan read_windows() {
    const auto parse = [this](const std::string& text) {
      return parse_windows(text, options_.first_step);
    };
    checked("profile", "STEPMETER_PROFILE", options_.profile, "",
            "A:B with A below B, as in 100:110, 100:110,500:505 or 100:110;exit, or Paddle's "
            "batch_range=[10,20]",
            [&](const std::string& text) { return parse(text).has_value(); });
    ParsedWindows parsed = parse(options_.profile).value_or(ParsedWindows{});
    if (parsed.defaulted) {
      warnings_.bad_setting("STEPMETER_PROFILE (Options::profile)",
                            "'" + options_.profile +
                                "' has an empty or negative range, so batch_range=[10,20] is used. "
                                "It takes [a,b] with 0 <= a < b");
    }
    for (const Window& window : parsed.plan.windows) {
      if (options_.first_step <= (std::max)(window.begin, std::int64_t{1}) ||
          options_.first_step >= window.end)
        continue;
      warnings_.bad_setting(
          "STEPMETER_PROFILE (Options::profile)",
          fmt::format("the run resumes inside the window {}:{}, so only its steps from {} on are "
                      "profiled, and those are not warmed up. Choose later steps",
                      window.begin, window.end, options_.first_step));
    }
    if (!options_.trace_path.empty() &&
        (parsed.plan.windows.empty() || options_.trace_path == "-")) {
      reject("STEPMETER_TRACE (Options::trace_path)", std::exchange(options_.trace_path, {}),
             "a file's path, together with a window such as STEPMETER_PROFILE=100:110");
    }
    return std::move(parsed.plan);
  }

  STEPMETER_COLD bool read_profile_ranks() {
    const auto holds_rank = [this](const std::string& text) {
      return lists_rank(text, options_.rank.value_or(0));
    };
    checked("profile_ranks", "STEPMETER_PROFILE_RANKS", options_.profile_ranks,
            defaults_.profile_ranks, "all, or ranks as in 0,4-7",
            [&](const std::string& text) { return holds_rank(text).has_value(); });
    return holds_rank(options_.profile_ranks).value_or(true);
  }

  STEPMETER_COLD std::vector<std::string> read_quiet() {
    const std::string text = variable("STEPMETER_QUIET").value_or(options_.quiet);
    std::vector<std::string> known;
    for (const std::string_view id : finding_ids) append(known, id);
    std::vector<std::string> ids;
    for (const std::string_view id : split(text, ',')) {
      if (id.empty()) continue;
      // The program's own probes may use any id.
      if (!options_.probes.empty() || lists(known, id)) {
        append(ids, id);
      } else {
        reject("STEPMETER_QUIET (Options::quiet)", std::string(id), "some of " + joined(known));
      }
    }
    return ids;
  }

  [[nodiscard]] std::optional<std::string> variable(std::string_view name) const {
    return options_.use_environment ? environment_.get(name) : std::nullopt;
  }

  STEPMETER_COLD STEPMETER_RARE void reject(std::string_view subject, std::string_view value,
                                            std::string_view forms) {
    warnings_.bad_setting(subject, fmt::format("'{}' is ignored. It takes {}", value, forms));
  }

  template <class Valid>
  STEPMETER_COLD void checked(const std::string& field, const char* name, std::string& value,
                              const std::string& fallback, const char* forms, Valid valid) {
    if (const auto text = variable(name)) {
      if (valid(*text)) {
        value = *text;
      } else {
        reject(name, *text, forms);
      }
    }
    if (valid(value)) return;
    reject("Options::" + field, value, forms);
    value = fallback;
  }

  template <class Integer>
  STEPMETER_COLD void integer(const std::string& field, const char* name, Integer Options::*member,
                              std::int64_t least) {
    const std::string forms = fmt::format("a whole number from {} to 10^18", least);
    if (const auto text = variable(name)) {
      if (const auto parsed = parse_integer(*text, least)) {
        options_.*member = *parsed;
      } else {
        reject(name, *text, forms);
      }
    }
    const std::optional<std::int64_t> value = options_.*member;
    if (!value || (*value >= least && *value <= largest_setting)) return;
    reject("Options::" + field, fmt::format("{}", *value), forms);
    options_.*member = defaults_.*member;
  }

  STEPMETER_COLD void positive(const std::string& field, std::optional<double>& value) {
    if (!value || (is_finite(*value) && *value > 0)) return;
    warnings_.bad_setting("Options::" + field,
                          "the value is ignored. It takes a finite number above 0");
    value.reset();
  }

  template <class Pointers>
  STEPMETER_COLD void drop_nulls(const char* subject, Pointers& pointers) {
    std::size_t kept = 0;
    for (auto& pointer : pointers) {
      if (pointer) pointers[kept++].swap(pointer);
    }
    if (kept < pointers.size()) reject(subject, "nullptr", "pointers to objects");
    while (kept < pointers.size()) pointers.pop_back();
  }

  Options& options_;
  Options defaults_;
  std::int64_t local_ranks_ = 1;
  std::string launcher_;
  const Environment& environment_;
  Warnings& warnings_;
};

/// Leaves every value in `options` valid, with rank and world size set.
inline Settings settle(Options& options, const Environment& environment, Warnings& warnings) {
  return SettingsReader(options, environment, warnings).read();
}

}  // namespace detail
STEPMETER_NAMESPACE_END
