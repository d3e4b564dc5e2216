// Where the time of some runs went: over steps, within a step, over the run and over ranks.
#include <algorithm>
#include <cmath>

#include "output/job_view.hpp"
#include "report/html.hpp"
#include "report/pictures.hpp"
#include "report/plot.hpp"
#include "stepmeter/log/figures.hpp"

namespace stepmeter::cli {
namespace {

/// Such as `new, mean of 5 runs: 12 ms`.
std::string bar_label(const Layer& layer, double seconds) {
  Strings words;
  if (!layer.label.empty()) words.push_back(layer.label);
  if (layer.runs.size() > 1) words.push_back("mean of " + counted(layer.runs.size(), "run"));
  return (words.empty() ? "" : joined(words) + ": ") + short_seconds(seconds);
}

/// Bars, and a legend that has the shares of the last.
std::string split_picture(const std::string& title, const Layers& layers,
                          const std::function<std::vector<Bar::Part>(const JobList&)>& parts_of) {
  std::vector<Bar> bars;
  double total = 0;
  for (const Layer& layer : layers) {
    Bar bar{"", parts_of(layer.runs), {}};
    double sum = 0;
    for (const Bar::Part& part : bar.parts) sum += part.value;
    if (!(sum > 0)) continue;
    bar.label = bar_label(layer, total = sum);
    bars.push_back(std::move(bar));
  }
  if (bars.empty()) return "";
  std::vector<Key> keys;
  Strings listed;
  for (auto bar = bars.rbegin(); bar != bars.rend(); ++bar) {
    for (const Bar::Part& part : bar->parts) {
      if (part.value <= 1e-12 || lists(listed, part.label)) continue;
      listed.push_back(part.label);
      const std::string amount = fmt::format(" {} ({})", short_seconds(part.value),
                                             percent_text(ratio(part.value, total)));
      keys.push_back({part.label + (bar == bars.rbegin() ? amount : ""), part.colour});
    }
  }
  return figure(title, bar_chart(bars) + legend(keys));
}

template <class Get>
double mean_over(const JobList& runs, Get get) {
  double sum = 0;
  for (const Job* run : runs) sum += get(run->summary);
  return sum / static_cast<double>(runs.size());
}

std::vector<Bar::Part> step_parts(const JobList& runs, Palette& palette) {
  constexpr std::size_t most_phases = 8;  // The palette has no more colours.
  double rest = mean_over(runs, [](const Summary& each) { return each.batch_cost.value_or(0); });
  if (rest <= 0) return {};
  std::vector<Bar::Part> parts{
      {"reader", mean_over(runs, [](const Summary& each) { return each.reader_cost.value_or(0); }),
       colour::reader}};
  const ByName<PhaseTotal>& phases = runs.back()->summary.phases;
  Strings largest;
  for (const auto& phase : phases) {
    if (!detail::is_nested(phases, phase.first)) largest.push_back(phase.first);
  }
  std::stable_sort(largest.begin(), largest.end(), [&](const auto& left, const auto& right) {
    return phases.at(left).ns > phases.at(right).ns;
  });
  largest.resize(std::min(largest.size(), most_phases));
  for (const std::string& name : largest) {
    const auto seconds = [&](const Summary& each) {
      return each.phases.count(name) != 0
                 ? mean_seconds(each.phases.at(name).ns, each.steps).value_or(0)
                 : 0;
    };
    parts.push_back({name, mean_over(runs, seconds), palette.colour_of(name)});
  }
  parts.push_back({"sync",
                   mean_over(runs,
                             [](const Summary& each) {
                               return mean_seconds(each.sync_ns, each.steps).value_or(0);
                             }),
                   colour::waiting});
  for (const Bar::Part& part : parts) rest -= part.value;
  parts.push_back({"the rest", std::max(rest, 0.0), colour::other});
  return parts;
}

std::vector<Bar::Part> wall_parts(const JobList& runs) {
  const auto mean = [&](std::int64_t TimeParts::*part) {
    return mean_over(runs, [part](const Summary& each) { return to_seconds(each.time_ns.*part); });
  };
  return {{"warm-up", mean(&TimeParts::warmup), colour::warmup},
          {"measured", mean(&TimeParts::measured), colour::runs},
          {"profiled", mean(&TimeParts::profiled), colour::profiled},
          {"paused", mean(&TimeParts::paused), colour::pause},
          {"aborted", mean(&TimeParts::aborted), colour::bad},
          {"outside steps, and the meter", mean(&TimeParts::outside) + mean(&TimeParts::meter),
           colour::other}};
}

/// The seconds that steps took, with how many took them.
std::map<double, double> step_times(const JobList& runs) {
  std::map<double, double> counts;
  for (const Job* run : runs) {
    for (const Bucket& bucket : run->summary.batch_histogram) {
      if (bucket.count > 0)
        counts[to_seconds(std::max<std::int64_t>(bucket.ns, 1))] +=
            static_cast<double>(bucket.count);
    }
  }
  return counts;
}

/// The mean seconds of a rank's step: up to the end of its read, of its own work, and in all.
struct RankTimes {
  double reader = 0;
  double own = 0;
  double whole = 0;
};

RankTimes times_of_rank(const JobList& runs, std::size_t index) {
  RankTimes times;
  const auto count = static_cast<double>(runs.size());
  for (const Job* run : runs) {
    const RankFigures& rank = run->by_rank[index];
    times.reader += rank.reader_cost.value_or(0) / count;
    times.own += rank.own_cost.value_or(rank.batch_cost.value_or(0)) / count;
    times.whole += rank.batch_cost.value_or(0) / count;
  }
  return times;
}

}  // namespace

std::string distribution_picture(const Layers& layers) {
  if (step_times(layers.back().runs).empty()) return "";
  Bounds range{INFINITY, 0};
  for (const Layer& layer : layers) {
    for (const auto& each : step_times(layer.runs))
      range = {std::min(range.low, each.first * 0.9), std::max(range.high, each.first * 1.1)};
  }
  const bool of_steps = layers.back().runs.back()->summary.quantiles_of == "step";
  const std::string title =
      fmt::format("Share of steps by {} time", of_steps ? "step" : "their interval's mean step");
  Plot plot(title, short_seconds, [](double share) { return fmt::format("{:.3g}%", 100 * share); });
  plot.logarithmic_x = range.high > 30 * range.low;
  const auto place = [&](double seconds) {
    return plot.logarithmic_x ? std::log10(seconds) : seconds;
  };
  plot.hold_x(place(range.low));
  plot.hold_x(place(range.high));
  const double width = (place(range.high) - place(range.low)) / 40;
  std::vector<Key> keys;
  for (const Layer& layer : layers) {
    std::map<double, double> bins;
    double total = 0;
    for (const auto& [seconds, count] : step_times(layer.runs)) {
      bins[place(range.low) + width * std::floor((place(seconds) - place(range.low)) / width)] +=
          count;
      total += count;
    }
    // The layers stand side by side in a bin, so that neither hides the other.
    const double part = 0.9 * width / static_cast<double>(layers.size());
    const double offset = &layer == layers.data() ? 0 : part;
    for (const auto& [left, count] : bins) {
      plot.column(left + offset, left + offset + part, count / total, layer.colour);
      const double middle = left + width / 2;
      plot.reading(middle,
                   "about " + short_seconds(plot.logarithmic_x ? std::pow(10, middle) : middle),
                   std::string(trim(fmt::format("{} {:.3g}%", layer.label, 100 * count / total))));
    }
    if (!layer.label.empty())
      keys.push_back({layer.label + (bins.empty() ? ": a saved summary has no step times" : ""),
                      layer.colour});
  }
  return figure(title, plot.html(keys));
}

std::string step_picture(const Layers& layers, Palette& palette) {
  return split_picture("Where a step's time goes", layers,
                       [&](const JobList& runs) { return step_parts(runs, palette); });
}

std::string wall_picture(const Layers& layers) {
  return split_picture("Where the wall time went", layers, wall_parts);
}

/// Many ranks share a column, which shows the slowest of them.
std::string ranks_picture(const JobList& all_runs) {
  const std::vector<RankFigures>& ranks = all_runs.back()->by_rank;
  if (ranks.size() < 2) return "";
  JobList runs;
  std::copy_if(all_runs.begin(), all_runs.end(), std::back_inserter(runs),
               [&](const Job* run) { return run->by_rank.size() == ranks.size(); });
  const std::vector<Key> keys{{"reader", colour::reader},
                              {"work", colour::runs},
                              {"transfers and waiting", colour::waiting}};
  const std::string title =
      "Step time by rank" + (runs.size() > 1 ? ", mean of " + counted(runs.size(), "run") : "");
  std::vector<Bar> bars;
  Plot plot(title, short_number, short_seconds);
  const std::size_t per_column = (ranks.size() + 127) / 128;
  for (std::size_t first = 0; first < ranks.size(); first += per_column) {
    const std::size_t end = std::min(first + per_column, ranks.size());
    RankTimes most;
    for (std::size_t at = first; at < end; ++at) {
      const RankTimes times = times_of_rank(runs, at);
      most = {std::max(most.reader, times.reader), std::max(most.own, times.own),
              std::max(most.whole, times.whole)};
    }
    const RankFigures& rank = ranks[first];
    const auto left = static_cast<double>(rank.rank);
    for (const auto& [height, key] :
         {std::pair{most.whole, keys[2]}, {most.own, keys[1]}, {most.reader, keys[0]}}) {
      if (height > 0)
        plot.column(left, static_cast<double>(ranks[end - 1].rank) + 0.9, height, key.colour);
    }
    const std::string place = end - first > 1
                                  ? fmt::format("ranks {} to {}", rank.rank, ranks[end - 1].rank)
                                  : fmt::format("rank {} on {}", rank.rank, rank.host);
    const std::string text = most.whole > 0
                                 ? fmt::format("{}, {} without transfers",
                                               short_seconds(most.whole), short_seconds(most.own))
                                 : "no steps";
    plot.reading(left, place, text);
    bars.push_back({fmt::format("{}: {}", place, text),
                    {{keys[0].label, most.reader, keys[0].colour},
                     {keys[1].label, most.own - most.reader, keys[1].colour},
                     {keys[2].label, most.whole - most.own, keys[2].colour}},
                    {}});
  }
  return figure(title, bars.size() <= 16 ? bar_chart(bars) + legend(keys) : plot.html(keys));
}

}  // namespace stepmeter::cli
