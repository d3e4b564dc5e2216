#include "views/pictures.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "stepmeter/format/figures.hpp"
#include "views/charts.hpp"
#include "views/job_view.hpp"
#include "views/ranking_view.hpp"

namespace stepmeter::cli {
namespace {

/// More lines than this cannot be told apart.
constexpr std::size_t most_lines = 8;

struct Drawn {
  std::string label;
  const char* colour;
  Side runs;  ///< The newest few.

  [[nodiscard]] const Job& newest() const { return *runs.back(); }
};

/// The baseline, if any, comes first and so lies beneath.
using Layers = std::vector<Drawn>;

std::string figure(const std::string& title, const std::string& body) {
  return fmt::format("<figure><figcaption>{}</figcaption>{}</figure>\n", markup_escaped(title),
                     body);
}

std::vector<Key> keys_of(const Layers& layers) {
  std::vector<Key> keys;
  for (const Drawn& layer : layers) {
    if (layers.size() > 1) keys.push_back({layer.label, layer.colour});
  }
  return keys;
}

std::string over_steps(const Job& job) { return job.from_text() ? " over records" : " over steps"; }

/// Where intervals were merged, a dip goes down to the slowest of them.
std::vector<Spot> rate_line(const Job& job) {
  std::vector<Spot> spots;
  for (const Stretch& stretch : job.timeline.points()) {
    const auto rate = ratio(stretch.work, stretch.seconds);
    if (!rate) continue;
    const double lowest = stretch.lowest_rate.value_or(*rate);
    spots.push_back({static_cast<double>(stretch.step), lowest < 0.7 * *rate ? lowest : *rate});
  }
  return spots;
}

std::string rate_picture(const Layers& layers) {
  const Job& job = layers.back().newest();
  const bool counts_samples = job.from_text() || job.summary.samples > 0;
  const std::string title = (counts_samples ? unit_of(job) : "steps") + "/s" + over_steps(job) +
                            (job.meters() > job.ranks ? ", of one meter"
                             : job.run.world_size > 1 ? ", on rank 0"
                                                      : "");
  Plot plot(title, short_number, short_number);
  std::map<std::string, const char*> marks;
  for (const Stretch& stretch : job.timeline.points()) {
    const auto end = static_cast<double>(stretch.step);
    if (stretch.warmup) plot.band(end - stretch.steps, end, marks["warm-up"] = colour::orange);
    if (stretch.profiled) plot.band(end - stretch.steps, end, marks["profiled"] = colour::purple);
    if (stretch.paused) plot.tick(end - stretch.steps / 2, marks["pause"] = colour::green);
  }
  for (const Drawn& layer : layers) {
    for (const Job* run : layer.runs) plot.line(rate_line(*run), layer.colour);
  }
  std::vector<Key> keys = keys_of(layers);
  for (const auto& [label, mark] : marks) keys.push_back({label, mark});
  return plot.empty() ? "" : figure(title, plot.svg() + legend(keys));
}

std::string loss_picture(const Layers& layers, std::string name) {
  const Job& job = layers.back().newest();
  if (job.tail_metrics.count(name) == 0 && !job.tail_metrics.empty()) {
    const auto of_pause =
        std::find_if(job.tail_metrics.begin(), job.tail_metrics.end(),
                     [&](const auto& metric) { return is_loss(metric.first, name); });
    name = (of_pause != job.tail_metrics.end() ? of_pause : job.tail_metrics.begin())->first;
  }
  Plot plot(name, short_number, short_number);
  for (const Drawn& layer : layers) {
    for (const Job* run : layer.runs) {
      std::vector<Spot> spots;
      for (const Stretch& stretch : run->timeline.points()) {
        const auto found = stretch.metrics.find(name);
        if (found != stretch.metrics.end())
          spots.push_back(
              {static_cast<double>(stretch.step), found->second.over_steps.value().value_or(0)});
      }
      plot.line(std::move(spots), layer.colour);
    }
  }
  return plot.empty() ? "" : figure(name + over_steps(job), plot.svg() + legend(keys_of(layers)));
}

std::string distribution_picture(const Layers& layers) {
  Bounds range{INFINITY, 0};
  for (const Drawn& layer : layers) {
    for (const Bucket& bucket : layer.newest().summary.batch_histogram) {
      const double seconds = to_seconds(std::max<std::int64_t>(bucket.ns, 1));
      range = {std::min(range.low, seconds * 0.9), std::max(range.high, seconds * 1.1)};
    }
  }
  if (range.high <= 0) return "";
  const std::string title =
      fmt::format("Share of steps by {} time", layers.back().newest().summary.quantiles_of == "step"
                                                   ? "step"
                                                   : "their interval's mean step");
  Plot plot(title, short_seconds, [](double share) { return fmt::format("{:.3g}%", 100 * share); });
  plot.logarithmic_x = range.high > 30 * range.low;
  const auto place = [&](double seconds) {
    return plot.logarithmic_x ? std::log10(seconds) : seconds;
  };
  const double width = (place(range.high) - place(range.low)) / 48;
  for (const Drawn& layer : layers) {
    std::map<double, double> counts;
    double total = 0;
    for (const Bucket& bucket : layer.newest().summary.batch_histogram) {
      const double seconds = to_seconds(std::max<std::int64_t>(bucket.ns, 1));
      counts[std::floor((place(seconds) - place(range.low)) / width)] +=
          static_cast<double>(bucket.count);
      total += static_cast<double>(bucket.count);
    }
    for (const auto& [bin, count] : counts) {
      const double left = place(range.low) + bin * width;
      if (count > 0) plot.column(left, left + 0.9 * width, count / total, layer.colour);
    }
  }
  plot.tick(place(range.low), "none");
  plot.tick(place(range.high), "none");
  return figure(title, plot.svg() + legend(keys_of(layers)));
}

/// Bars, and a legend that has the shares of the last.
std::string split_picture(const std::string& title, const std::vector<Bar>& bars) {
  if (bars.empty()) return "";
  double total = 0;
  for (const Bar::Part& part : bars.back().parts) total += part.value;
  std::vector<Key> keys;
  for (const Bar::Part& part : bars.back().parts) {
    if (part.value > 0)
      keys.push_back({fmt::format("{} {} ({})", part.label, short_seconds(part.value),
                                  percent_text(ratio(part.value, total))),
                      part.colour});
  }
  return figure(title, bar_chart(bars) + legend(keys));
}

std::string bar_label(const Layers& layers, const Drawn& layer, double seconds) {
  return (layers.size() > 1 ? layer.label + ": " : "") + short_seconds(seconds);
}

std::string step_picture(const Layers& layers) {
  constexpr std::size_t most_phases = 16;
  std::vector<Bar> bars;
  ByName<const char*> colours;
  for (const Drawn& layer : layers) {
    const Summary& summary = layer.newest().summary;
    if (!summary.batch_cost) continue;
    Bar bar{bar_label(layers, layer, *summary.batch_cost),
            {{"reader", summary.reader_cost.value_or(0), colour::orange}},
            {}};
    for (const auto& [name, phase] : summary.phases) {
      if (detail::is_nested(summary.phases, name) || bar.parts.size() > most_phases) continue;
      bar.parts.push_back({name, mean_seconds(phase.ns, summary.steps).value_or(0),
                           colours.emplace(name, nth_colour(colours.size())).first->second});
    }
    bar.parts.push_back(
        {"sync", mean_seconds(summary.sync_ns, summary.steps).value_or(0), colour::red});
    double rest = *summary.batch_cost;
    for (const Bar::Part& part : bar.parts) rest -= part.value;
    bar.parts.push_back({"the rest", rest > 1e-12 ? rest : 0, colour::grey});
    bars.push_back(std::move(bar));
  }
  return split_picture("Where a step's time goes", bars);
}

std::string wall_picture(const Layers& layers) {
  std::vector<Bar> bars;
  for (const Drawn& layer : layers) {
    const Summary& summary = layer.newest().summary;
    const TimeParts& time = summary.time_ns;
    if (summary.wall_ns <= 0) continue;
    bars.push_back({bar_label(layers, layer, to_seconds(summary.wall_ns)),
                    {{"warm-up", to_seconds(time.warmup), colour::orange},
                     {"measured", to_seconds(time.measured), colour::blue},
                     {"profiled", to_seconds(time.profiled), colour::purple},
                     {"paused", to_seconds(time.paused), colour::green},
                     {"aborted", to_seconds(time.aborted), colour::red},
                     {"outside", to_seconds(time.outside), colour::grey},
                     {"meter", to_seconds(time.meter), nth_colour(3)}},
                    {}});
  }
  return split_picture("Where the wall time went", bars);
}

/// Many ranks share a column, which shows the slowest of them.
std::string ranks_picture(const Job& job) {
  if (job.by_rank.size() < 2) return "";
  const std::vector<Key> keys{
      {"reader", colour::orange}, {"work", colour::blue}, {"transfers and waiting", colour::grey}};
  std::vector<Bar> bars;
  Plot plot("Step time by rank", short_number, short_seconds);
  const std::size_t per_column = (job.by_rank.size() + 127) / 128;
  for (std::size_t first = 0; first < job.by_rank.size(); first += per_column) {
    const std::size_t end = std::min(first + per_column, job.by_rank.size());
    double reader = 0;
    double own = 0;
    double whole = 0;
    for (std::size_t at = first; at < end; ++at) {
      const RankFigures& rank = job.by_rank[at];
      reader = std::max(reader, rank.reader_cost.value_or(0));
      own = std::max(own, rank.own_cost.value_or(rank.batch_cost.value_or(0)));
      whole = std::max(whole, rank.batch_cost.value_or(0));
    }
    const RankFigures& rank = job.by_rank[first];
    for (const auto& [height, key] :
         {std::pair{whole, keys[2]}, {own, keys[1]}, {reader, keys[0]}}) {
      if (height > 0)
        plot.column(static_cast<double>(rank.rank),
                    static_cast<double>(job.by_rank[end - 1].rank) + 0.9, height, key.colour);
    }
    bars.push_back(
        {fmt::format("rank {} on {}: {}", rank.rank, rank.host,
                     rank.ips ? number_text(rank.ips) + ' ' + unit_of(job) + "/s" : "no steps"),
         {{keys[0].label, reader, keys[0].colour},
          {keys[1].label, own - reader, keys[1].colour},
          {keys[2].label, whole - own, keys[2].colour}},
         {}});
  }
  return figure("Step time by rank",
                (bars.size() <= 16 ? bar_chart(bars) : plot.svg()) + legend(keys));
}

Side newest_of(const Side& runs) {
  return {runs.end() - static_cast<std::ptrdiff_t>(std::min(runs.size(), most_lines)), runs.end()};
}

}  // namespace

std::string pictures_of(const Side& runs, const Side& baseline, const std::string& loss) {
  Layers layers;
  if (!baseline.empty()) layers.push_back({"baseline", colour::grey, newest_of(baseline)});
  layers.push_back({"new", colour::blue, newest_of(runs)});
  return rate_picture(layers) + distribution_picture(layers) + step_picture(layers) +
         wall_picture(layers) + loss_picture(layers, loss) + ranks_picture(*runs.back());
}

std::string pairs_picture(const Comparison& comparison, const Gate& gate) {
  if (!comparison.decision || comparison.pairs.empty()) return "";
  const std::string title = "Change in " + gate.metric.text() + " in each pair";
  const auto pair_text = [](double pair) {
    return pair == std::floor(pair) ? short_number(pair) : "";
  };
  Plot plot(title, pair_text, [](double share) { return fmt::format("{:+.3g}%", 100 * share); });
  const auto level = [&](double share, const char* colour) {
    plot.line({{0.5, share}, {static_cast<double>(comparison.pairs.size()) + 0.5, share}}, colour);
  };
  const Change& change = comparison.decision->change;
  level(gate.metric.higher_is_better() ? -gate.tolerance : gate.tolerance, colour::red);
  if (change.bounds)
    level(change.bounds->low, colour::grey), level(change.bounds->high, colour::grey);
  level(change.estimate, colour::green);
  for (std::size_t at = 0; at < comparison.pairs.size(); ++at)
    plot.dot({static_cast<double>(at + 1), comparison.pairs[at]}, colour::blue);
  return figure(title, plot.svg() + legend({{"a pair", colour::blue},
                                            {"all pairs", colour::green},
                                            {"95% interval", colour::grey},
                                            {"tolerance", colour::red}}));
}

std::string sweep_picture(const std::vector<Candidate>& ranked, const Metric& metric) {
  std::vector<Bar> bars;
  for (const Candidate& each : ranked) {
    if (!each.mean) continue;
    const char* fill = bars.empty() ? colour::green : each.tied ? colour::blue : colour::grey;
    bars.push_back({each.label + ": " + metric.format(*each.mean, each.unit),
                    {{each.label, *each.mean, fill}},
                    each.bounds});
  }
  return figure(metric.text() + " by setting, with 95% intervals",
                bar_chart(bars) + legend({{"best", colour::green},
                                          {"cannot be told from it", colour::blue},
                                          {"worse", colour::grey}}));
}

}  // namespace stepmeter::cli
