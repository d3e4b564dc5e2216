#include "compare/differences.hpp"

#include <algorithm>
#include <set>

#include "model/groups.hpp"
#include "stepmeter/log/json_writer.hpp"
#include "stepmeter/log/speed_variables.hpp"

namespace stepmeter::cli {
namespace {

template <class Value>
std::string plain_text(const Value& value) {
  if constexpr (std::is_same_v<Value, std::optional<std::string>>) {
    return value.value_or("");
  } else if constexpr (std::is_same_v<Value, Strings>) {
    return joined(value);
  } else {
    std::string text;
    detail::JsonWriter(text).value(value);
    return text == "null" ? "" : text;
  }
}

/// The values that a side's runs have for each setting, where `unset` is one too.
ByName<std::set<std::string>> values_on(const JobList& side) {
  ByName<std::set<std::string>> values;
  ByName<std::size_t> runs_with;
  for (const Job* job : side) {
    for (const auto& [what, value] : settings_of(*job)) {
      values[what].insert(value);
      ++runs_with[what];
    }
  }
  for (const auto& [what, count] : runs_with) {
    if (count < side.size()) values[what].insert("unset");
  }
  return values;
}

std::string values_text(const std::set<std::string>& values) {
  if (values.empty()) return "unset";
  return values.size() > 4 ? counted(values.size(), "value")
                           : joined({values.begin(), values.end()}, " or ");
}

std::vector<Difference> differences_of(const JobList& base, const JobList& next,
                                       bool only_lasting) {
  if (lacks_sums(base) || lacks_sums(next)) return {};
  auto before = values_on(base);
  auto after = values_on(next);
  for (const auto& setting : after) before[setting.first];
  std::vector<Difference> found;
  for (const auto& [what, values] : before) {
    const bool varies = values.size() > 1 && after[what].size() > 1;
    if (values != after[what] && !(only_lasting && varies))
      found.push_back({what, values_text(values), values_text(after[what])});
  }
  return found;
}

}  // namespace

ByName<std::string> settings_of(const Job& job) {
  ByName<std::string> settings;
  if (!job.has_sums) return settings;
  const auto add = [&](const std::string& what, const std::string& value) {
    if (!value.empty()) settings[what] = value;
  };
  detail::for_each_field(job.run.options, [&](std::string_view key, const auto& value) {
    add("option " + std::string(key), plain_text(value));
  });
  for (const auto& [name, value] : job.run.tags) {
    if (name != pair_tag) settings["tag " + name] = value;
  }
  if (job.batch_size) add("samples per step", fmt::format("{:.0f}", *job.batch_size));
  if (job.meters() > job.ranks) add("meters", std::to_string(job.meters()));
  const Context& context = job.run.context;
  add("stepmeter", context.version);
  add("host", context.host);
  add("clock", context.clock);
  add("CPU", context.cpu_model);
  add("usable CPUs", plain_text(context.usable_cpus));
  add("allowed CPUs", plain_text(context.allowed_cpus));
  add("CPU quota", plain_text(context.cpu_quota));
  add("ranks on the host", plain_text(context.local_ranks));
  add("compiler", context.compiler);
  add("optimised", plain_text(context.optimised));
  add("BLAS", joined(context.blas));
  add("OpenMP", joined(context.openmp));
  Strings files;
  for (const std::string& path : context.libraries)
    files.push_back(path.substr(path.rfind('/') + 1));
  std::sort(files.begin(), files.end());
  add("libraries", joined(files));
  for (const auto& [what, value] : context.device) add("device " + what, value);
  settings.merge(detail::speed_variables(context.environment));
  return settings;
}

std::vector<Difference> differences(const JobList& base, const JobList& next) {
  return differences_of(base, next, false);
}

std::vector<Difference> lasting_differences(const JobList& base, const JobList& next) {
  return differences_of(base, next, true);
}

}  // namespace stepmeter::cli
