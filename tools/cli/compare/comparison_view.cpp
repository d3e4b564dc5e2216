#include "compare/comparison_view.hpp"

#include <algorithm>
#include <cmath>

#include "compare/differences_json.hpp"
#include "compare/memory_change.hpp"
#include "output/terminal_text.hpp"
#include "stacks/stack.hpp"
#include "stepmeter/prose/quantities.hpp"

namespace stepmeter::cli {
namespace {

std::string side_text(const JudgedRuns& side, const Comparison& comparison, const Gate& gate) {
  return fmt::format("{} ({}{})",
                     side.mean ? gate.metric.format(*side.mean, comparison.unit) : "n/a",
                     counted(side.runs.size(), "run"),
                     comparison.corrections.takes_out_wait() ? ", less the wait for a CPU" : "");
}

std::string place_text(const FunctionChange& function) {
  const std::string& phase = function.phase;
  const std::string where = phase == "reader" ? ", in the reader"
                            : phase == "step" ? ""
                                              : ", in the phase " + phase;
  return fmt::format("in {}{}", function.name,
                     function.other_thread ? ", in another thread" : where);
}

/// The first function, and those that the noise does not tell apart from it.
std::string slower_text(const std::vector<FunctionChange>& functions) {
  Strings places;
  for (const FunctionChange& each : functions) {
    const double gap_ns = functions[0].change_ns - each.change_ns;
    if (gap_ns <= std::hypot(functions[0].margin_ns, each.margin_ns) &&
        !lists(places, place_text(each)))
      places.push_back(place_text(each));
  }
  return joined(places, "; ");
}

Table function_table(const Comparison& comparison) {
  Table table{{"function", "phase", "per step", "change (95% range)", "line"}, {}};
  const auto text_of = [](double ns) { return seconds_text(ns / 1e9); };
  for (const auto* functions : {&comparison.functions, &comparison.faster_functions}) {
    for (const FunctionChange& each : *functions) {
      table.rows.push_back(
          {with_callee(each.name, each.callee), each.other_thread ? "another thread" : each.phase,
           each.base_ns && each.new_ns ? text_of(*each.base_ns) + " → " + text_of(*each.new_ns)
                                       : "",
           fmt::format("{}{} ({} to {})", each.change_ns > 0 ? "+" : "", text_of(each.change_ns),
                       text_of(each.change_ns - each.margin_ns),
                       text_of(each.change_ns + each.margin_ns)),
           each.location});
    }
  }
  return without_empty_last_column(std::move(table));
}

Json functions_json(const std::vector<FunctionChange>& functions) {
  const auto whole_ns = [](std::optional<double> ns) {
    return ns ? Json(std::llround(*ns)) : Json();
  };
  Json list = Json::array();
  for (const FunctionChange& each : functions) {
    list.push_back(
        {{"name", each.name},
         {"phase", each.phase},
         {"base_ns", whole_ns(each.base_ns)},
         {"new_ns", whole_ns(each.new_ns)},
         {"change_ns", whole_ns(each.change_ns)},
         {"interval",
          {whole_ns(each.change_ns - each.margin_ns), whole_ns(each.change_ns + each.margin_ns)}},
         {"callee", text_or_null(each.callee)},
         {"location", text_or_null(each.location)},
         {"other_thread", each.other_thread},
         {"same_code", each.same_code}});
  }
  return list;
}

std::string pairs_text(const Comparison& comparison) {
  if (!comparison.turns) return fmt::format("{}, of whole runs", comparison.pairs.size());
  const std::size_t earlier = comparison.earlier_pairs.size();
  return fmt::format("{}, taking turns{}", comparison.pairs.size(),
                     earlier > 0 ? fmt::format(", after {} of whole runs", earlier) : "");
}

Json pairs_json(const Comparison& comparison) {
  const std::size_t whole = (comparison.turns ? comparison.earlier_pairs : comparison.pairs).size();
  return {{"pairs", comparison.all_pairs()}, {"whole_pairs", whole}, {"turns", comparison.turns}};
}

Table verdict_table(const Comparison& comparison, const Gate& gate) {
  Table table;
  table.rows = {{"base", side_text(comparison.base, comparison, gate)},
                {"new", side_text(comparison.next, comparison, gate)}};
  if (comparison.decision && gate.scaling) {
    const Change& change = comparison.decision->change;
    std::string text = fmt::format("{} from world size {} to {}", percent_text(1 + change.estimate),
                                   comparison.base.runs[0]->run.world_size,
                                   comparison.next.runs[0]->run.world_size);
    if (change.bounds) {
      text += fmt::format(" (95% range {} to {})", percent_text(1 + change.bounds->low),
                          percent_text(1 + change.bounds->high));
    }
    table.rows.push_back({"efficiency", text});
  } else if (comparison.decision) {
    const Change& change = comparison.decision->change;
    std::string text = fmt::format("{} in {}", change_text(change.estimate), gate.metric.text());
    if (change.is_lost_in_noise()) {
      text += ", which is lost in the noise";
    } else if (change.bounds) {
      text += fmt::format(" (95% range {} to {})", change_text(change.bounds->low),
                          change_text(change.bounds->high));
    }
    table.rows.push_back({"change", text + "; tolerance " + percent_text(gate.tolerance)});
  }
  if (!comparison.functions.empty())
    table.rows.push_back({"slower", slower_text(comparison.functions)});
  if (comparison.wall_change)
    table.rows.push_back(
        {"wall clock", change_text(*comparison.wall_change) + ", with the wait for a CPU"});
  if (comparison.cpu_change)
    table.rows.push_back({"CPU time", change_text(*comparison.cpu_change) + " per sample"});
  if (!comparison.pairs.empty()) table.rows.push_back({"pairs", pairs_text(comparison)});
  for (const TimeChange& each : comparison.pause_changes.pauses) {
    table.rows.push_back(
        {each.part, fmt::format("{} → {} each, which is not judged", seconds_text(each.base),
                                seconds_text(each.next))});
  }
  if (!comparison.pause_changes.pauses.empty())
    table.rows.push_back({"wall time", change_text(comparison.pause_changes.wall_time_change) +
                                           ", with the pauses"});
  if (comparison.base.loss && comparison.next.loss) {
    table.rows.push_back(
        {gate.loss, fmt::format("{} → {} over the last tenth", number_text(comparison.base.loss),
                                number_text(comparison.next.loss))});
  }
  const std::optional<double> base_peak = comparison.base.peak_memory_bytes;
  const std::optional<double> next_peak = comparison.next.peak_memory_bytes;
  if (base_peak && next_peak && !gate.metric.is_memory() &&
      (gate.max_memory_rise || has_large_memory_change(comparison))) {
    table.rows.push_back(
        {"peak memory",
         fmt::format("{} → {} ({})", detail::memory_text(*base_peak),
                     detail::memory_text(*next_peak), change_text(*next_peak / *base_peak - 1))});
  }
  for (const std::string& reason : comparison.reasons) table.rows.push_back({"because", reason});
  return table;
}

Json side_json(const JudgedRuns& side) {
  return {{"runs", side.runs.size()},
          {"mean", or_null(side.mean)},
          {"values", side.values},
          {"loss", or_null(side.loss)},
          {"peak_memory_bytes", or_null(side.peak_memory_bytes)}};
}

Json json_of(const Comparison& comparison, const Gate& gate) {
  Json json{{"name", comparison.name},
            {"verdict", to_string(comparison.verdict)},
            {"reasons", comparison.reasons},
            {"notes", comparison.notes},
            {"unit", comparison.unit},
            {"base", side_json(comparison.base)},
            {"new", side_json(comparison.next)},
            {"change", nullptr},
            {"interval", nullptr},
            {"more_runs", nullptr},
            {"wall_change", or_null(comparison.wall_change)},
            {"cpu_change", or_null(comparison.cpu_change)}};
  if (const auto& decision = comparison.decision) {
    json["change"] = decision->change.estimate;
    if (const auto& bounds = decision->change.bounds)
      json["interval"] = {bounds->low, bounds->high};
    if (gate.scaling) json["efficiency"] = 1 + decision->change.estimate;
    json["more_runs"] = or_null(decision->more_runs);
  }
  if (gate.pairing != Pairing::none) json.update(pairs_json(comparison));
  json["pause_changes"] = Json::array();
  for (const TimeChange& each : comparison.pause_changes.pauses)
    json["pause_changes"].push_back({{"part", each.part}, {"base", each.base}, {"new", each.next}});
  json["wall_time_change"] = comparison.pause_changes.pauses.empty()
                                 ? Json()
                                 : Json(comparison.pause_changes.wall_time_change);
  if (const auto& match = comparison.loss_match)
    json["loss_match"] = {{"same", or_null(match->same)}, {"text", match->text}};
  json["functions"] = functions_json(comparison.functions);
  json["faster_functions"] = functions_json(comparison.faster_functions);
  add_differences(json, comparison.time_changes, comparison.differences);
  return json;
}

}  // namespace

Section section_of(const Comparison& comparison, const Gate& gate) {
  const bool has_wait = comparison.corrections.takes_out_wait() && gate.metric.text() != "cpu";
  Table times{{has_wait ? "wall time per step" : "time per step", "base", "new", "change"}, {}};
  for (const TimeChange& each : comparison.time_changes) {
    const double change = each.next - each.base;
    times.rows.push_back(
        {each.part, seconds_text(each.base), seconds_text(each.next),
         each.beyond_noise ? (change > 0 ? "+" : "") + seconds_text(change) : "within the noise"});
  }
  Section section{comparison.name + ": " + to_string(comparison.verdict),
                  {verdict_table(comparison, gate), function_table(comparison), std::move(times)},
                  comparison.notes};
  for (const FunctionChange& each : comparison.functions) {
    if (each.same_code)
      section.remarks.push_back(each.name +
                                " has the same machine code on both sides: it has more to do, or "
                                "it or its data has moved in memory");
  }
  for (const Difference& each : comparison.differences) {
    section.remarks.push_back(fmt::format("{}: {} → {}", each.what, each.base, each.next));
  }
  if (comparison.loss_match) section.remarks.push_back(comparison.loss_match->text);
  return section;
}

OverviewRow row_of(const Comparison& comparison, const Gate& gate) {
  OverviewRow row;
  row.name = comparison.name;
  row.verdict = to_string(comparison.verdict);
  row.concern = static_cast<Concern>(comparison.verdict);
  if (comparison.next.mean) row.figure = gate.metric.format(*comparison.next.mean, comparison.unit);
  if (comparison.decision) {
    const Change& change = comparison.decision->change;
    row.weight = change.estimate * (gate.metric.higher_is_better() ? -1 : 1);
    row.remark =
        gate.scaling ? "efficiency " + percent_text(1 + change.estimate) : interval_text(change);
  }
  if (comparison.decision && comparison.decision->verdict == comparison.verdict) return row;
  if (!comparison.reasons.empty())
    row.remark += (row.remark.empty() ? "" : "; ") + comparison.reasons[0];
  return row;
}

Document document_of(const Comparisons& comparisons, const Gate& gate, bool brief) {
  std::vector<Entry> entries;
  for (const Comparison& comparison : comparisons) {
    entries.push_back({row_of(comparison, gate), {section_of(comparison, gate)}});
    entries.back().routine = comparison.verdict == Verdict::pass && comparison.notes.empty() &&
                             !has_large_memory_change(comparison) &&
                             comparison.pause_changes.pauses.empty();
  }
  Document document = with_overview(std::move(entries), brief);
  if (brief || comparisons.size() < 2)
    document.push_back({std::string("verdict: ") + to_string(overall(comparisons)), {}, {}});
  if (comparisons.empty()) document.back().remarks = {"Neither side has a run"};
  return document;
}

std::string progress_text(const Comparison& comparison, const Gate& gate) {
  const Change& change = comparison.decision.value_or(Decision{}).change;
  std::string text = fmt::format("{}: {}", counted(comparison.all_pairs().size(), "pair"),
                                 change_text(change.estimate));
  if (!change.bounds || change.is_lost_in_noise()) return text;
  // No change is in the middle, and five times the tolerance at each end.
  constexpr double half = 15;
  const auto place = [&](double share) {
    const double cells = share / std::max(gate.tolerance, 0.002) * half / 5;
    return static_cast<std::size_t>(std::lround(half + std::clamp(cells, -half, half)));
  };
  std::string bar(2 * static_cast<std::size_t>(half) + 1, ' ');
  for (std::size_t at = place(change.bounds->low); at <= place(change.bounds->high); ++at)
    bar[at] = '-';
  bar[place(gate.metric.higher_is_better() ? -gate.tolerance : gate.tolerance)] = '|';
  bar[place(change.estimate)] = 'o';
  return fmt::format("{} ({} to {}) [{}]", text, change_text(change.bounds->low),
                     change_text(change.bounds->high), bar);
}

std::string comparison_json(const Comparisons& comparisons, const Gate& gate,
                            const std::string& next_command) {
  Json runs = Json::array();
  for (const Comparison& comparison : comparisons) runs.push_back(json_of(comparison, gate));
  Json json{{"verdict", to_string(overall(comparisons))},
            {"metric", gate.metric.text()},
            {"tolerance", gate.tolerance},
            {"comparisons", std::move(runs)}};
  json["next_command"] = text_or_null(next_command);
  if (gate.pairing != Pairing::none)
    json.update(pairs_json(comparisons.empty() ? Comparison{} : comparisons[0]));
  return json_text(json);
}

std::string comparison_junit(const Comparisons& comparisons, const Gate& gate,
                             bool allow_inconclusive) {
  ByName<int> counts;
  std::string cases;
  for (const Comparison& comparison : comparisons) {
    std::string details;
    const std::string text = terminal_text({section_of(comparison, gate)}, any_width);
    for (const std::string_view line : split(text, '\n')) details += markup_escaped(line) + '\n';
    const bool allowed = comparison.verdict == Verdict::inconclusive && allow_inconclusive;
    const char* element = comparison.verdict == Verdict::unusable ? "error"
                          : allowed                               ? "skipped"
                                                                  : "failure";
    cases += fmt::format("  <testcase classname=\"stepmeter\" name=\"{}\">\n",
                         markup_escaped(comparison.name));
    if (comparison.verdict != Verdict::pass) {
      ++counts[element];
      cases += fmt::format("    <{} message=\"{}: {}\">{}</{}>\n", element,
                           to_string(comparison.verdict),
                           markup_escaped(joined(comparison.reasons, "; ")), details, element);
    }
    cases += fmt::format("    <system-out>{}</system-out>\n  </testcase>\n", details);
  }
  if (comparisons.empty()) {
    ++counts["error"];
    cases = R"(  <testcase classname="stepmeter" name="logs"><error message="no run"/></testcase>)"
            "\n";
  }
  return fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n<testsuite name=\"stepmeter\" "
      "tests=\"{}\" failures=\"{}\" errors=\"{}\" skipped=\"{}\">\n{}</testsuite>\n</testsuites>\n",
      std::max<std::size_t>(comparisons.size(), 1), counts["failure"], counts["error"],
      counts["skipped"], cases);
}

}  // namespace stepmeter::cli
