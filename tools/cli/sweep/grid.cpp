#include "sweep/grid.hpp"

#include <cmath>
#include <set>

#include "model/secrets.hpp"
#include "stepmeter/system/system_probe.hpp"

namespace stepmeter::cli {
namespace {

constexpr std::size_t most_settings = 10'000;

/// In one pass, so that braces within a value stay as they are.
std::string filled(const std::string& word, const ByName<std::string>& parameters) {
  std::string text;
  for (std::size_t at = 0; at < word.size(); ++at) {
    const std::size_t end = word[at] == '{' ? word.find('}', at) : std::string::npos;
    const auto found = end == std::string::npos
                           ? parameters.end()
                           : parameters.find(word.substr(at + 1, end - at - 1));
    text += found == parameters.end() ? word.substr(at, 1) : found->second;
    if (found != parameters.end()) at = end;
  }
  return text;
}

void check_axes(const std::vector<Axis>& axes, const Strings& words) {
  if (axes.empty()) throw BadInput("there is nothing to sweep. Give --env, --param or --threads");
  std::set<std::string> names;
  std::size_t size = 1;
  for (const Axis& axis : axes) {
    if (!names.insert(axis.name).second)
      throw BadInput(fmt::format("'{}' is swept twice", axis.name));
    if (!axis.is_variable && !contains(joined(words, " "), '{' + axis.name + '}')) {
      throw BadInput(
          fmt::format("--param {0}: the command has no {{{0}}} to put it in", axis.name));
    }
    if (axis.name == "STEPMETER_LOG")
      throw BadInput("the sweep sets STEPMETER_LOG itself; --out names its folder");
    size *= axis.values.size();
    if (size > most_settings) throw BadInput("the grid has more than 10,000 settings");
  }
}

}  // namespace

Axis parse_axis(const std::string& text, bool is_variable) {
  const std::size_t equals = text.find('=');
  const std::string name = text.substr(0, equals);
  const std::string allowed =
      std::string("abcdefghijklmnopqrstuvwxyz0123456789_") + (is_variable ? "" : "-.");
  if (equals == std::string::npos || name.empty() ||
      lower(name).find_first_not_of(allowed) != std::string::npos) {
    throw BadInput(fmt::format("{}: '{}' is not like NAME=a,b", is_variable ? "--env" : "--param",
                               masked_word(text)));
  }
  Axis axis{name, {""}, is_variable};
  for (std::size_t at = equals + 1; at < text.size(); ++at) {
    if (text[at] == ',') {
      axis.values.emplace_back();
    } else {
      axis.values.back() += text[text.compare(at, 2, "\\,") == 0 ? ++at : at];
    }
  }
  if (std::set(axis.values.begin(), axis.values.end()).size() < axis.values.size()) {
    throw BadInput(fmt::format("'{}' lists a value twice; --repeat sets the number of runs", name));
  }
  return axis;
}

Axis thread_axis() {
  const auto cpus =
      std::max<std::int64_t>(1, std::llround(detail::usable_cpus(detail::cpus_of_threads({0}), 0,
                                                                 detail::Cgroup().quota(), 1)));
  std::set<std::int64_t> counts{cpus, (cpus + 1) / 2};
  for (std::int64_t count = 1; count < cpus; count *= 2) counts.insert(count);
  Axis axis{"OMP_NUM_THREADS", {}, true};
  for (const std::int64_t count : counts) axis.values.push_back(std::to_string(count));
  return axis;
}

std::vector<Setting> make_grid(const std::vector<Axis>& axes, const Invocation& base) {
  check_axes(axes, base.words);
  std::vector<Setting> grid{{base, {}}};
  for (const Axis& axis : axes) {
    for (const Setting& partial : std::exchange(grid, {})) {
      for (const std::string& value : axis.values) {
        Setting& setting = grid.emplace_back(partial);
        setting.shown.values.emplace_back(axis.name, value);
        if (axis.is_variable)
          setting.invocation.variables[axis.name] =
              value.empty() ? std::nullopt : std::optional(value);
      }
    }
  }
  for (Setting& setting : grid) {
    ByName<std::string> parameters;
    for (std::size_t at = 0; at < axes.size(); ++at) {
      if (!axes[at].is_variable) parameters.insert(setting.shown.values[at]);
    }
    for (std::string& word : setting.invocation.words) word = filled(word, parameters);
    setting.shown = shown_setting(setting.shown.values, setting.invocation.line_with_secrets());
  }
  return grid;
}

}  // namespace stepmeter::cli
