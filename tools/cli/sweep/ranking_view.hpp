// A sweep's ranking as a table.
#pragma once

#include "compare/comparison.hpp"
#include "output/document.hpp"
#include "stepmeter/prose/quantities.hpp"
#include "sweep/ranking.hpp"

namespace stepmeter::cli {

inline std::string standing_of(const Candidate& candidate, bool best) {
  if (!candidate.mean) return candidate.failure.empty() ? "not run" : "failed";
  if (best) return "best";
  const std::string text = interval_text(candidate.change);
  return candidate.tied ? text + ", tied" : text;
}

/// 0 if no tie is the noise's doing.
inline int repeat_to_try(const std::vector<Candidate>& ranked) {
  int repeat = 0;
  for (const Candidate& each : ranked) repeat = std::max(repeat, each.repeat_to_try);
  return repeat;
}

/// `host_note` is from `rank_candidates`.
inline Section section_of(const std::vector<Candidate>& ranked, const Metric& metric,
                          const std::string& host_note) {
  Section section{"settings, best first",
                  {{{"setting", metric.text(), "runs", "against the best (95%)", "findings"}, {}}},
                  {}};
  if (!host_note.empty()) section.remarks.push_back(host_note);
  if (ranked[0].wall_mean) section.tables[0].header.emplace_back("by the wall clock");
  if (ranked[0].cpu_per_sample) section.tables[0].header.emplace_back("CPU time per sample");
  for (const Candidate& each : ranked) {
    section.tables[0].rows.push_back(
        {each.label, each.mean ? metric.format(*each.mean, each.unit) : "",
         std::to_string(each.values.size()), standing_of(each, &each == ranked.data()),
         joined(each.findings)});
    Strings& row = section.tables[0].rows.back();
    if (each.wall_mean) row.push_back(metric.format(*each.wall_mean, each.unit));
    if (each.cpu_per_sample) row.push_back(seconds_text(*each.cpu_per_sample));
    row.resize(section.tables[0].header.size());
    if (!each.failure.empty()) section.remarks.push_back(each.label + " failed: " + each.failure);
    if (each.runs.empty()) continue;
    for (const std::string& note : each.runs.back()->notes)
      section.remarks.push_back(each.label + ": " + note);
  }
  if (const int repeat = repeat_to_try(ranked); repeat > 0) {
    section.remarks.push_back(fmt::format(
        "The runs vary too much to tell the tied settings apart. Try --repeat {}", repeat));
  }
  return section;
}

}  // namespace stepmeter::cli
