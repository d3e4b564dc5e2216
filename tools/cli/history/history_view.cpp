#include "history/history_view.hpp"

#include <array>
#include <cmath>

#include "compare/comparison.hpp"
#include "compare/differences_json.hpp"
#include "output/sparkline.hpp"
#include "statistics/robust.hpp"

namespace stepmeter::cli {
namespace {

std::string trend_text(const History& history, std::size_t width) {
  std::vector<std::optional<double>> values;
  values.reserve(history.points.size());
  for (const Point& point : history.points) values.push_back(point.value);
  return sparkline(values, width);
}

const char* verdict_of(const History& history, const Gate& gate) {
  return history.standing == Standing::slower ? gate.metric.worse() : to_string(history.standing);
}

/// The parts of a step that moved by a third of the largest move or more.
std::string time_text(const LevelChange& change) {
  Strings parts;
  for (const TimeChange& each : change.time_changes) {
    const TimeChange& largest = change.time_changes[0];
    const double more = each.next - each.base;
    if (!each.beyond_noise || 3 * std::fabs(more) < std::fabs(largest.next - largest.base) ||
        parts.size() == 3)
      break;
    parts.push_back(fmt::format("{} {}{}", each.part, more > 0 ? "+" : "", seconds_text(more)));
  }
  return joined(parts);
}

void add_remarks(const History& history, const LevelChange& change, double tolerance,
                 Strings& remarks) {
  const std::string where =
      change.drift ? "During the drift" : "At " + label_of(history.points[change.after]);
  if (!change.drift && change.earliest < change.latest) {
    remarks.push_back(fmt::format("{}: noise leaves the place open, from {} to {}", where,
                                  label_of(history.points[change.earliest]),
                                  label_of(history.points[change.latest])));
  }
  if (change.wall_change)
    remarks.push_back(fmt::format("{}: by the wall clock the change is {}", where,
                                  change_text(*change.wall_change)));
  if (!change.only_on.empty())
    remarks.push_back(fmt::format("{}: only the runs on {} show it", where, change.only_on));
  const Point& after = history.points[change.after];
  if (!change.drift && after.tagged && after.at == history.points[change.before].at)
    remarks.push_back(fmt::format("{}: the {} stayed the same, so look at the machine and the data",
                                  where, history.by));
  if (change.holds && change.slowdown <= tolerance)
    remarks.push_back(where + ": with the small changes before it, this is beyond the tolerance");
  for (const Difference& each : change.differences)
    remarks.push_back(
        fmt::format("{}: {} changed too: {} → {}", where, each.what, each.base, each.next));
}

/// What is put down to the machine, and so to no commit.
Strings machine_remarks(const History& history) {
  Strings remarks;
  const auto& models = history.machine.of_models;
  const auto model_at = [&](std::size_t at) {
    return MachineModel(*history.points[at].runs[0]).text();
  };
  for (std::size_t model = 1; model < models.size(); ++model) {
    const auto [first, share] = models[model];
    remarks.push_back(fmt::format(
        "Another machine from {} on: {} gives {} against {}, and has a level of its own",
        label_of(history.points[first]), model_at(first), change_text(share),
        model_at(models[0].first)));
  }
  for (const auto& [from, share] : history.machine.shown_by_reruns) {
    remarks.push_back(
        fmt::format("The machine changed by {} on {}: reruns of an older commit show it, so no "
                    "commit is blamed",
                    change_text(share), history.points[from].runs[0]->run.started.substr(0, 10)));
  }
  return remarks;
}

void add_failures(const History& history, Strings& remarks) {
  constexpr std::size_t most_listed = 5;
  std::size_t count = 0;
  for (auto point = history.points.rbegin(); point != history.points.rend(); ++point) {
    if (!point->failure.empty() && ++count <= most_listed)
      remarks.push_back(fmt::format("{} failed: {}", dated_label(*point), point->failure));
  }
  if (count > most_listed)
    remarks.push_back(counted(count - most_listed, "earlier point") + " failed too");
}

Section section_of(const History& history, const Gate& gate) {
  const std::vector<Point>& points = history.points;
  const auto text_of = [&](double value) { return gate.metric.format(value, history.unit); };
  Table table;
  table.rows.push_back({"points", fmt::format("{}, from {} to {}", points.size(),
                                              dated_label(points[0]), dated_label(points.back()))});
  Values values;
  for (const Point& point : points) {
    if (point.value) values.push_back(*point.value);
  }
  if (!values.empty()) {
    const auto [least, most] = std::minmax_element(values.begin(), values.end());
    table.rows.push_back(
        {gate.metric.text(), fmt::format("latest {}; lowest {}, highest {}", text_of(values.back()),
                                         text_of(*least), text_of(*most))});
  }
  table.rows.push_back({"trend", trend_text(history, 60)});
  Section section = changes_section(history, gate);
  section.tables.insert(section.tables.begin(), std::move(table));
  return section;
}

Json json_of(const History& history, const LevelChange& change) {
  const auto at = [&](std::size_t index) { return history.points[index].at; };
  Json json = change.drift ? Json{{"from", at(change.before)}, {"to", at(change.after)}}
                           : Json{{"at", at(change.after)},
                                  {"before", at(change.before)},
                                  {"earliest", at(change.earliest)},
                                  {"latest", at(change.latest)}};
  const Bounds bounds = change.change.bounds.value_or(Bounds{});
  json.update({{"change", change.change.estimate},
               {"interval", {bounds.low, bounds.high}},
               {"wall_change", or_null(change.wall_change)},
               {"holds", change.holds},
               {"alert", change.is_news}});
  add_differences(json, change.time_changes, change.differences);
  return json;
}

Json json_of(const History& history, const Gate& gate) {
  Json json{{"name", history.name},
            {"verdict", to_string(history.standing)},
            {"unit", gate.metric.unit(history.unit)},
            {"points", Json::array()},
            {"changes", Json::array()},
            {"drift", Json::array()},
            {"notes", machine_remarks(history)}};
  for (const std::string& note : history.notes) json["notes"].push_back(note);
  for (const Point& point : one_for_each_tag(history.points, history.corrections)) {
    json["points"].push_back({{"at", point.at},
                              {"value", or_null(point.value)},
                              {"started", point.runs[0]->run.started},
                              {"runs", point.runs.size()},
                              {"failure", point.failure.empty() ? Json() : Json(point.failure)}});
  }
  for (const LevelChange& change : history.changes)
    json[change.drift ? "drift" : "changes"].push_back(json_of(history, change));
  return json;
}

}  // namespace

std::optional<double> latest_value(const History& history) {
  for (auto point = history.points.rbegin(); point != history.points.rend(); ++point) {
    if (point->value) return point->value;
  }
  return std::nullopt;
}

std::string label_of(const Point& point) {
  if (!point.tagged) return point.at.empty() ? "undated" : point.at.substr(0, 19);
  const bool is_hash =
      point.at.size() >= 32 && point.at.find_first_not_of("0123456789abcdef") == std::string::npos;
  return is_hash ? point.at.substr(0, 10) : point.at;
}

std::string dated_label(const Point& point) {
  const std::string day = point.runs[0]->run.started.substr(0, 10);
  return point.tagged && !day.empty() ? fmt::format("{} ({})", label_of(point), day)
                                      : label_of(point);
}

std::string brief_text(const History& history, const LevelChange& change) {
  return fmt::format(fmt::runtime(change.drift ? "a drift of {} since {}" : "{} at {}"),
                     change_text(change.change.estimate),
                     label_of(history.points[change.drift ? change.before : change.after]));
}

OverviewRow row_of(const History& history, const Gate& gate) {
  OverviewRow row;
  row.name = history.name;
  row.verdict = verdict_of(history, gate);
  constexpr std::array concerns{Concern::none,   Concern::none,   Concern::unsure,
                                Concern::unsure, Concern::slower, Concern::broken};
  row.concern = concerns[static_cast<std::size_t>(history.standing)];
  if (history.standing == Standing::ended) row.weight = -1e9;
  if (const auto value = latest_value(history))
    row.figure = gate.metric.format(*value, history.unit);
  row.trend = trend_text(history, 20);
  Strings remarks;
  if (history.standing == Standing::failed)
    remarks.push_back(label_of(history.points[*history.failed]) + " failed");
  // The worst slowdown that holds, or else the last change.
  const LevelChange* told = nullptr;
  for (const LevelChange& change : history.changes) {
    if (told == nullptr || !told->holds || (change.holds && change.slowdown > told->slowdown))
      told = &change;
    if (change.holds) row.weight += change.slowdown + (change.is_news ? 1e3 : 0);
  }
  if (told != nullptr)
    remarks.push_back(brief_text(history, *told) + (told->is_news ? " (new)" : ""));
  if (history.changes.size() > 1)
    remarks.push_back(counted(history.changes.size() - 1, "more change"));
  if (history.standing == Standing::too_short)
    remarks.push_back(counted(history.points.size(), "point"));
  if (!history.missing_since.empty()) remarks.push_back("no run since " + history.missing_since);
  row.remark = joined(remarks, "; ");
  return row;
}

std::string status_of(const LevelChange& change, const Metric& metric) {
  if (change.is_news) return fmt::format("new {}", metric.worsening());
  if (change.holds) return fmt::format("still {}", metric.worse());
  if (change.may_be_hosts) return "may be the host's";
  if (change.slowdown < 0) return metric.is_memory() ? "smaller" : "faster";
  return change.tolerated ? "within the tolerance" : "made good";
}

Section changes_section(const History& history, const Gate& gate) {
  Table table{{"change (95% range)", "last before", "first after", "time per step", "status"}, {}};
  Strings remarks;
  for (const LevelChange& change : history.changes) {
    table.rows.push_back({(change.drift ? "drift " : "") + interval_text(change.change),
                          dated_label(history.points[change.before]),
                          dated_label(history.points[change.after]), time_text(change),
                          status_of(change, gate.metric)});
    add_remarks(history, change, gate.tolerance, remarks);
  }
  if (!history.has_enough_points) {
    remarks.emplace_back("Too short to show a change: that takes three sound points at each level");
  } else if (history.changes.empty()) {
    remarks.emplace_back("No change of 2% or more stands out from the noise");
  }
  for (std::string& remark : machine_remarks(history)) remarks.push_back(std::move(remark));
  add_failures(history, remarks);
  if (!history.missing_since.empty())
    remarks.push_back("Other names have run since its last run, on " + history.missing_since);
  remarks.insert(remarks.end(), history.notes.begin(), history.notes.end());
  return {history.name + ": " + verdict_of(history, gate), {std::move(table)}, std::move(remarks)};
}

Document document_of(const Histories& histories, const Gate& gate, bool brief) {
  std::vector<Entry> entries;
  for (const History& history : histories) {
    const auto has_failed = [](const Point& point) { return !point.failure.empty(); };
    entries.push_back({row_of(history, gate), {section_of(history, gate)}});
    entries.back().routine = history.changes.empty() && history.notes.empty() &&
                             machine_remarks(history).empty() &&
                             std::none_of(history.points.begin(), history.points.end(), has_failed);
  }
  return with_overview(std::move(entries), brief);
}

std::string history_json(const Histories& histories, const Gate& gate) {
  Json all = Json::array();
  Standing worst = histories.empty() ? Standing::failed : Standing::fine;
  for (const History& history : histories) {
    all.push_back(json_of(history, gate));
    worst = std::max(worst, history.standing);
  }
  return json_text({{"verdict", to_string(worst)},
                    {"metric", gate.metric.text()},
                    {"tolerance", gate.tolerance},
                    {"histories", std::move(all)}});
}

}  // namespace stepmeter::cli
