// What `sweep`, `ab` and `history` concluded.
#include <algorithm>
#include <charconv>
#include <cmath>

#include "history/history_view.hpp"
#include "report/html.hpp"
#include "report/pictures.hpp"
#include "report/plot.hpp"
#include "sweep/ranking_view.hpp"

namespace stepmeter::cli {
namespace {

Plot plot_of(const Metric& metric, const std::string& title, double typical) {
  if (metric.is_memory()) return memory_plot(title, short_number, typical);
  return {title, short_number, metric.higher_is_better() ? short_number : short_seconds};
}

/// The settings of a sweep that differ only in one number, by that number.
struct Curves {
  std::string parameter;
  ByName<std::map<double, const Candidate*>> by_others;
  std::map<double, std::string> numbers;
};

/// Over the `index`th part of labels like `threads=2 batch=64`. Empty if it is not always a number.
Curves curves_over(const std::vector<Candidate>& candidates, std::size_t index) {
  Curves curves;
  for (const Candidate& candidate : candidates) {
    const auto parts = split(candidate.label, ' ');
    const std::size_t equals = index < parts.size() ? parts[index].find('=') : std::string::npos;
    if (equals == std::string::npos) return {};
    const std::string_view text = parts[index].substr(equals + 1);
    double number = NAN;
    if (std::from_chars(text.data(), text.data() + text.size(), number).ptr !=
            text.data() + text.size() ||
        !drawable(number))
      return {};
    Strings others(parts.begin(), parts.end());
    others.erase(others.begin() + static_cast<std::ptrdiff_t>(index));
    if (!curves.by_others[joined(others, " ")].emplace(number, &candidate).second) return {};
    curves.parameter = parts[index].substr(0, equals);
    curves.numbers[number] = text;
  }
  return curves;
}

/// Over the number that has the most values.
Curves curves_of(const std::vector<Candidate>& candidates) {
  constexpr std::size_t most_curves = 8;
  Curves best;
  for (std::size_t index = 0; index < split(candidates[0].label, ' ').size(); ++index) {
    Curves curves = curves_over(candidates, index);
    if (curves.numbers.size() > best.numbers.size() && curves.by_others.size() <= most_curves)
      best = std::move(curves);
  }
  return best;
}

std::string value_text(const Candidate& candidate, const Metric& metric) {
  if (!candidate.mean) return standing_of(candidate, false);
  std::string mean = metric.format(*candidate.mean, candidate.unit);
  if (!candidate.bounds) return mean;
  return fmt::format("{} ({} to {})", mean, metric.number(candidate.bounds->low),
                     metric.number(candidate.bounds->high));
}

/// With its failure, or its interval.
void mark_setting(Plot& plot, double x, const Candidate& setting, const char* stroke) {
  if (!setting.failure.empty()) plot.rule(x, "failed", colour::bad);
  if (!setting.mean || !setting.bounds) return;
  plot.hold_y(std::min(setting.bounds->high, 1.3 * *setting.mean));
  plot.whisker(x, *setting.bounds, stroke);
}

std::string curves_picture(const Curves& curves, const Candidate& best, const Metric& metric,
                           Palette& palette) {
  const double least = curves.numbers.begin()->first;
  const double most = curves.numbers.rbegin()->first;
  const bool logarithmic = least > 0 && most >= 8 * least;
  const auto place = [&](double number) { return logarithmic ? std::log10(number) : number; };
  const std::string title =
      fmt::format("{} over {}{}, with 95% ranges",
                  metric.higher_is_better() ? metric.unit(best.unit) : metric.text(),
                  curves.parameter, logarithmic ? " (logarithmic)" : "");
  Plot plot = plot_of(metric, title, best.mean.value_or(0));
  const double span = place(most) - place(least);
  plot.hold_x(place(least) - span / 20);
  plot.hold_x(place(most) + span / 20);
  plot.hold_y(0);
  for (const auto& [number, text] : curves.numbers) {
    if (plot.x_labels.empty() || place(number) - plot.x_labels.rbegin()->first > span / 8)
      plot.x_labels[place(number)] = text;
  }
  std::vector<Key> keys;
  std::vector<Spot> best_spot;
  for (const auto& [others, settings] : curves.by_others) {
    const char* stroke = curves.by_others.size() > 1 ? palette.colour_of(others) : colour::runs;
    if (curves.by_others.size() > 1) keys.push_back({others, stroke});
    std::vector<Spot> spots;
    for (const auto& [number, each] : settings) {
      plot.reading(place(number), curves.parameter + '=' + curves.numbers.at(number),
                   std::string(trim(others + ' ' + value_text(*each, metric))));
      mark_setting(plot, place(number), *each, stroke);
      if (!each->mean) continue;
      spots.push_back({place(number), *each->mean});
      if (each == &best) best_spot = {spots.back()};
    }
    plot.line(spots, stroke);
    plot.line(spots, stroke, Stroke::small_dots);
  }
  plot.point_out(best_spot.at(0), "best", colour::estimate);
  return figure(title, plot.html(keys));
}

void mark_change(Plot& plot, const LevelChange& change, const Metric& metric,
                 std::vector<Key>& keys) {
  const char* mark = change.slowdown > 0 ? colour::bad : colour::estimate;
  const std::string size = change_text(change.change.estimate);
  const auto before = static_cast<double>(change.before);
  const auto after = static_cast<double>(change.after);
  if (change.drift) plot.band(before, after, mark);
  plot.rule(change.drift ? before : (before + after) / 2, change.drift ? "drift " + size : size,
            mark);
  plot.reading(after, "", (change.drift ? "the end of a drift of " : "a change of ") + size);
  if (change.slowdown > 0 && keys.back().colour != mark)
    keys.push_back({fmt::format("a {}", metric.worsening()), mark});
}

}  // namespace

std::string sweep_picture(const std::vector<Candidate>& ranked, const Metric& metric,
                          Palette& palette) {
  const Curves curves = curves_of(ranked);
  if (curves.numbers.size() > 1) return curves_picture(curves, ranked[0], metric, palette);
  std::vector<Bar> bars;
  for (const Candidate& each : ranked) {
    if (!each.mean) continue;
    const char* fill = bars.empty() ? colour::estimate : each.tied ? colour::runs : colour::other;
    bars.push_back({each.label + ": " + value_text(each, metric),
                    {{each.label, *each.mean, fill}},
                    each.bounds});
  }
  return figure(metric.text() + " by setting, with 95% ranges",
                bar_chart(bars) + legend({{"best", colour::estimate},
                                          {"cannot be told from it", colour::runs},
                                          {"worse", colour::other}}));
}

std::string pairs_picture(const Comparison& comparison, const Gate& gate) {
  if (!comparison.decision || comparison.pairs.empty()) return "";
  const std::string title = "Change in " + gate.metric.text() + " in each pair";
  const auto pair_text = [](double pair) {
    return pair == std::floor(pair) ? short_number(pair) : "";
  };
  Plot plot(title, pair_text, [](double share) { return fmt::format("{:+.3g}%", 100 * share); });
  const std::vector<double> pairs = comparison.all_pairs();
  const auto level = [&](double share, Stroke stroke) {
    plot.line({{0.5, share}, {static_cast<double>(pairs.size()) + 0.5, share}}, colour::estimate,
              stroke);
  };
  const Change& change = comparison.decision->change;
  plot.hold_y(0);
  plot.level(gate.metric.higher_is_better() ? -gate.tolerance : gate.tolerance, colour::bad);
  if (change.bounds)
    level(change.bounds->low, Stroke::faint), level(change.bounds->high, Stroke::faint);
  level(change.estimate, Stroke::thin);
  std::vector<Spot> spots;
  for (const double pair : pairs) {
    spots.push_back({static_cast<double>(spots.size() + 1), pair});
    plot.reading(spots.back().x, fmt::format("pair {}", spots.size()), change_text(pair));
  }
  plot.line(spots, colour::runs, Stroke::dots);
  return figure(title, plot.html({{"a pair", colour::runs},
                                  {"all pairs, and their 95% range", colour::estimate},
                                  {"tolerance", colour::bad}}));
}

std::string history_picture(const History& history, const Metric& metric) {
  const std::vector<Point>& points = history.points;
  const std::string title =
      fmt::format("{} by {}", metric.higher_is_better() ? metric.unit(history.unit) : metric.text(),
                  points.back().tagged ? history.by : "run");
  Plot plot = plot_of(metric, title, latest_value(history).value_or(0));
  std::vector<Key> keys{{"a point", colour::runs}, {"the level", colour::estimate}};
  std::vector<Spot> spots;
  std::vector<Spot> levels;
  bool has_failure = false;
  for (std::size_t at = 0; at < points.size(); ++at) {
    const Point& point = points[at];
    const auto x = static_cast<double>(at);
    if (point.value) {
      spots.push_back({x, *point.value});
      levels.push_back({x, history.levels[at].value_or(*point.value)});
      plot.reading(x, dated_label(point), metric.format(*point.value, history.unit));
    }
    if (point.failure.empty()) continue;
    has_failure = true;
    plot.tick(x, colour::bad);
    plot.reading(x, dated_label(point), "a run failed");
  }
  for (const LevelChange& change : history.changes) mark_change(plot, change, metric, keys);
  if (has_failure) keys.push_back({"on the axis: a failed run", colour::bad});
  plot.line(spots, colour::runs, Stroke::faint);
  plot.line(spots, colour::runs, spots.size() > 30 ? Stroke::small_dots : Stroke::dots);
  if (history.has_enough_points) {
    plot.line(levels, colour::estimate);
  } else {
    keys.erase(keys.begin() + 1);
  }
  if (!spots.empty()) plot.hold_y(spots.back().y * 0.95), plot.hold_y(spots.back().y * 1.05);
  for (const std::size_t at : {std::size_t{0}, points.size() / 2, points.size() - 1})
    plot.x_labels[static_cast<double>(at)] = points[at].runs[0]->run.started.substr(0, 10);
  return figure(title, plot.html(keys));
}

}  // namespace stepmeter::cli
