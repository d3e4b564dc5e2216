// Puts a finding into words.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "stepmeter/prose/finding_clauses.hpp"
#include "stepmeter/prose/quantities.hpp"
#include "stepmeter/prose/step_parts.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

/// The last word of a figure's key is its unit.
STEPMETER_COLD inline std::string figure_text(std::string_view key, double value) {
  const std::string_view unit = key.substr(key.rfind('_') + 1);
  if (unit == "share") return percent_text(value);
  if (unit == "seconds") return seconds_text(value);
  if (unit == "rate") return number_text(value);
  if (unit == "bytes") return bytes_text(value);
  if (unit == "memory") return memory_text(value);
  if (unit == "cpus") return fmt::format("{:.4g}", value);
  return fmt::format("{:.{}f}", value, unit == "factor" ? 1 : 0);
}

STEPMETER_COLD inline std::optional<std::string> fact_text(const Finding& finding, const Run& run,
                                                           std::string_view key) {
  if (key == "code" ? !run.context.compiler.empty() : key == "text" && run.options.log_every == 0)
    return "";
  if (key == "step") return run.options.log_every == 0 ? "record" : "step";
  if (const auto name = finding.names.find(key); name != finding.names.end()) return name->second;
  const auto figure = finding.figures.find(key);
  if (figure == finding.figures.end()) return std::nullopt;
  return figure_text(key, figure->second);
}

/// Empty if the clause does not apply.
STEPMETER_COLD inline std::string clause_text(const Clause& clause, const Finding& finding,
                                              const Run& run) {
  for (std::string_view condition : split(clause.when, ' ')) {
    const bool is_denied = starts_with(condition, "!");
    const auto sides = split(condition.substr(is_denied ? 1 : 0), '=');
    const auto fact = fact_text(finding, run, sides[0]);
    const bool holds = fact && (sides.size() == 1 || starts_with(*fact, sides[1]));
    if (!condition.empty() && holds == is_denied) return "";
  }
  std::string text;
  std::string_view rest = clause.text;
  for (; contains(rest, "{"); rest.remove_prefix(rest.find('}') + 1)) {
    const std::size_t open = rest.find('{');
    const std::string_view key = rest.substr(open + 1, rest.find('}') - open - 1);
    const auto fact = fact_text(finding, run, key);
    if (!fact) return "";
    text.append(rest.substr(0, open))
        .append(is_one_of(key, {"part", "second_part"}) ? part_text(*fact) : *fact);
  }
  return text.append(rest);
}

/// Its advice is only such as the user of that run can follow.
STEPMETER_COLD inline std::string finding_text(const Finding& finding, const Run& run) {
  std::string text;
  for (const Clause& clause : finding_clauses) {
    for (const std::string_view id : split(clause.ids, ' '))
      text += id == finding.id ? clause_text(clause, finding, run) : "";
  }
  return text;
}

}  // namespace detail
STEPMETER_NAMESPACE_END
