// The rate, the loss and the memory over the steps of some runs.
#include <algorithm>

#include "output/job_view.hpp"
#include "report/html.hpp"
#include "report/pictures.hpp"
#include "report/plot.hpp"

namespace stepmeter::cli {
namespace {

/// The newest few, newest first: more lines cannot be told apart.
JobList drawn_runs(const Layer& layer) {
  JobList runs;
  for (auto run = layer.runs.rbegin();
       run != layer.runs.rend() && runs.size() < colour::of_runs.size(); ++run) {
    if (!(*run)->timeline.points().empty()) runs.push_back(*run);
  }
  return runs;
}

/// Such as `baseline`, `run 3` or `new run 2 (failed)`, counted from the oldest. Empty for the only
/// run of a chart.
std::string whose_line(const Layer& layer, const Job* run) {
  if (layer.runs.size() == 1) return layer.label;
  const auto number = std::find(layer.runs.begin(), layer.runs.end(), run) - layer.runs.begin() + 1;
  const Status status = run->summary.status;
  return std::string(
      trim(fmt::format("{} run {}{}", layer.label, number,
                       status == Status::ok ? "" : fmt::format(" ({})", to_string(status)))));
}

/// The runs of a side have its colour. With no sides, each that is drawn has its own.
const char* colour_of(const Layer& layer, const Job* run) {
  const JobList runs = drawn_runs(layer);
  const auto place = std::find(runs.begin(), runs.end(), run) - runs.begin();
  return layer.label.empty() ? colour::of_runs.at(static_cast<std::size_t>(place)) : layer.colour;
}

const char* step_word(const Job& job) { return job.has_sums ? "step" : "record"; }

std::string place_of(const Job& job, std::int64_t step) {
  return fmt::format("{} {}", step_word(job), step);
}

using ValueOf = std::function<std::optional<double>(const Stretch&)>;

using SpotsOf = std::function<std::vector<Spot>(const Job&)>;

SpotsOf over_timeline(const ValueOf& value_of) {
  return [value_of](const Job& run) {
    std::vector<Spot> spots;
    for (const Stretch& stretch : run.timeline.points()) {
      if (const auto value = value_of(stretch))
        spots.push_back({static_cast<double>(stretch.step), *value});
    }
    return spots;
  };
}

/// Returns false if the layer has nothing to draw.
bool draw_lines(Plot& plot, const Layer& layer, const SpotsOf& spots_of, const Format& text_of,
                std::vector<Key>& keys) {
  std::size_t drawn = 0;
  for (const Job* run : drawn_runs(layer)) {
    std::vector<Spot> spots = spots_of(*run);
    if (spots.empty()) continue;
    const std::string whose = whose_line(layer, run);
    for (const Spot spot : spots) {
      plot.reading(spot.x, fmt::format("{} {:.0f}", step_word(*run), spot.x),
                   std::string(trim(whose + ' ' + text_of(spot.y))));
    }
    const char* stroke = colour_of(layer, run);
    if (layer.label.empty() ? !whose.empty() : drawn == 0)
      keys.push_back({layer.label.empty() ? whose : layer.label, stroke});
    plot.line(std::move(spots), stroke, stroke == colour::baseline ? Stroke::wide : Stroke::thin,
              whose);
    ++drawn;
  }
  return drawn > 0;
}

/// A saved summary has no steps to draw, so its one figure is drawn as a level.
void draw_layers(Plot& plot, const Layers& layers, const SpotsOf& spots_of, std::vector<Key>& keys,
                 const std::function<std::optional<double>(const Layer&)>& figure_of,
                 const char* figure_name, const Format& text_of = number_text) {
  for (const Layer& layer : layers) {
    if (draw_lines(plot, layer, spots_of, text_of, keys)) continue;
    if (const auto level = figure_of(layer); level && layers.size() > 1) {
      plot.level(*level, layer.colour);
      keys.push_back({fmt::format("{}: a saved summary has only {}, {}", layer.label, figure_name,
                                  text_of(*level)),
                      layer.colour});
    }
  }
}

/// Labels the slowest measured interval. Where a point stands for many intervals, a faint line
/// follows the slowest of each.
void point_out_lowest(Plot& plot, const Layer& layer, std::vector<Key>& keys) {
  const Job* holder = nullptr;
  std::pair<double, std::int64_t> lowest;
  for (const Job* run : drawn_runs(layer)) {
    for (const Stretch& stretch : run->timeline.points()) {
      if (stretch.slowest && (holder == nullptr || *stretch.slowest < lowest))
        holder = run, lowest = *stretch.slowest;
    }
  }
  if (holder == nullptr) return;
  const std::string whose = whose_line(layer, holder);
  std::vector<Spot> spots;
  bool hidden = false;
  for (const Stretch& stretch : holder->timeline.points()) {
    if (!stretch.slowest) continue;
    const auto [rate, step] = *stretch.slowest;
    spots.push_back({static_cast<double>(step), rate});
    if (rate >= 0.9 * ratio(stretch.work[0], stretch.seconds).value_or(0)) continue;
    hidden = true;
    plot.reading(static_cast<double>(stretch.step), place_of(*holder, stretch.step),
                 std::string(trim(whose + " at least " + number_text(rate))));
  }
  if (hidden) {
    plot.line(std::move(spots), colour_of(layer, holder), Stroke::faint, whose);
    keys.push_back({"a point is many intervals; the faint line is their slowest", layer.colour});
  }
  plot.point_out(
      {static_cast<double>(lowest.second), lowest.first},
      fmt::format("lowest: {} at {}", number_text(lowest.first), place_of(*holder, lowest.second)),
      colour_of(layer, holder));
}

void mark_stages(Plot& plot, const Job& job, std::vector<Key>& keys) {
  std::map<std::string, const char*> marks;
  for (const Stretch& stretch : job.timeline.points()) {
    const auto end = static_cast<double>(stretch.step);
    if (stretch.warmup) plot.band(end - stretch.steps, end, marks["warm-up"] = colour::warmup);
    if (stretch.profiled) plot.band(end - stretch.steps, end, marks["profiled"] = colour::profiled);
    if (stretch.paused) plot.tick(end - stretch.steps / 2, marks["pause"] = colour::pause);
  }
  for (const auto& [label, mark] : marks) keys.push_back({label, mark});
}

/// The loss; or else one that is named after it, or any metric.
std::string metric_to_draw(const Job& job, const std::string& loss) {
  Strings names = job.summary.not_finite;
  for (const auto& metric : job.tail_metrics) names.push_back(metric.first);
  if (names.empty() || lists(names, loss)) return loss;
  const auto found = std::find_if(names.begin(), names.end(),
                                  [&](const std::string& name) { return is_loss(name, loss); });
  return found != names.end() ? *found : names[0];
}

void mark_not_finite(Plot& plot, const Layer& layer, const std::string& name,
                     std::vector<Key>& keys) {
  bool marked = false;
  for (const Job* run : drawn_runs(layer)) {
    for (const Stretch& stretch : run->timeline.points()) {
      if (!lists(stretch.not_finite, name)) continue;
      const auto end = static_cast<double>(stretch.step);
      plot.band(end - stretch.steps, end, colour::bad);
      plot.reading(end, place_of(*run, stretch.step),
                   std::string(trim(whose_line(layer, run) + " not finite")));
      if (!std::exchange(marked, true))
        plot.rule(end, "not finite by " + place_of(*run, stretch.step), colour::bad);
    }
  }
  if (marked)
    keys.push_back(
        {"not a number, or infinite" + (layer.label.empty() ? "" : ", in " + layer.label),
         colour::bad});
}

}  // namespace

std::string rate_picture(const Layers& layers) {
  const JobList runs = drawn_runs(layers.back());
  if (runs.empty()) return "";
  const Job& job = *runs[0];
  const bool counts_samples =
      !job.has_sums || job.summary.samples > 0 || job.summary.wall_samples > 0;
  const std::string title =
      fmt::format("{}/s over {}s{}", counts_samples ? unit_of(job) : "steps", step_word(job),
                  job.meters() > job.ranks ? ", of one meter"
                  : job.run.world_size > 1 ? ", on rank 0"
                                           : "");
  Plot plot(title, short_number, short_number);
  plot.hold_y(0);
  std::vector<Key> keys;
  mark_stages(plot, job, keys);
  const auto rate_of_one = [](const Layer& layer) {
    const Job& newest = *layer.runs.back();
    if (!newest.by_rank.empty()) return newest.by_rank[0].ips;
    return ratio(MeanRate(layer.runs).mean.value_or(0), static_cast<double>(newest.meters()));
  };
  draw_layers(plot, layers, over_timeline([](const Stretch& stretch) {
                return ratio(stretch.work[0], stretch.seconds);
              }),
              keys, rate_of_one, "its mean");
  point_out_lowest(plot, layers.back(), keys);
  return figure(title, plot.html(keys));
}

std::string loss_picture(const Layers& layers, const std::string& loss) {
  const JobList runs = drawn_runs(layers.back());
  if (runs.empty()) return "";
  const std::string name = metric_to_draw(*runs[0], loss);
  const std::string title = fmt::format("{} over {}s", name, step_word(*runs[0]));
  Plot plot(title, short_number, short_number);
  std::vector<Key> keys;
  const auto value_of = [&](const Stretch& stretch) {
    const auto found = stretch.metrics.find(name);
    return found != stretch.metrics.end() ? found->second.value() : std::nullopt;
  };
  const auto tail_of = [&](const Layer& layer) {
    Mean mean;
    for (const Job* run : layer.runs) {
      if (run->saved && run->tail_metrics.count(name) != 0)
        mean.add({run->tail_metrics.at(name), 1});
    }
    return mean.value();
  };
  draw_layers(plot, layers, over_timeline(value_of), keys, tail_of, "its last tenth");
  for (const Layer& layer : layers) mark_not_finite(plot, layer, name, keys);
  return figure(title, plot.html(keys));
}

std::string memory_picture(const Layers& layers) {
  const JobList newest = drawn_runs(layers.back());
  if (newest.empty() || newest[0]->memory_curve.points().size() < 2) return "";
  const Job& job = *newest[0];
  const std::string rank =
      fmt::format(", on rank {}, {}", job.memory_curve.rank,
                  job.summary.memory_growth ? "which grows fastest" : "the largest");
  const std::string title = "Memory over steps" + (job.memory_rank ? rank : "");
  Plot plot = memory_plot(title, short_number,
                          static_cast<double>(job.memory_curve.points().rbegin()->second.bytes));
  plot.hold_y(0);
  const auto spots_of = [](const Job& run) {
    std::vector<Spot> spots;
    for (const auto& [slot, point] : run.memory_curve.points())
      spots.push_back({static_cast<double>(point.step), static_cast<double>(point.bytes)});
    return spots;
  };
  const auto peak_of = [](const Layer& layer) { return Metric("memory").of(*layer.runs.back()); };
  std::vector<Key> keys;
  draw_layers(plot, layers, spots_of, keys, peak_of, "its peak", detail::memory_text);
  return figure(title, plot.html(keys));
}

}  // namespace stepmeter::cli
