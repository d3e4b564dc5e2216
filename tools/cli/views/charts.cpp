#include "views/charts.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "stepmeter/format/numbers.hpp"
#include "views/document.hpp"

namespace stepmeter::cli {
namespace {

// Across in percent, and down in pixels.
constexpr double plot_left = 12;
constexpr double plot_width = 85;
constexpr double plot_top = 10;
constexpr double plot_height = 170;

/// Nothing larger is drawn, so that sums and differences stay finite.
bool drawable(double value) { return is_finite(value) && std::fabs(value) < 1e100; }

/// 1, 2 or 5 times a power of ten, which cuts `length` into at most `most` parts.
double round_step(double length, double most) {
  const double power = std::pow(10, std::floor(std::log10(length / most)));
  for (const double factor : {1, 2, 5}) {
    if (factor * power * most >= length) return factor * power;
  }
  return 10 * power;
}

std::vector<double> round_values(Bounds range, double step) {
  std::vector<double> values;
  for (int index = 0; index < 12; ++index) {
    const double value = (std::ceil(range.low / step - 1e-9) + index) * step;
    if (value <= range.high + step * 1e-9) values.push_back(value + 0.0);
  }
  return values;
}

Bounds widened(Bounds range) {
  const double least = std::max(std::fabs(range.high) * 1e-9, 1e-100);
  return range.high - range.low > least
             ? range
             : Bounds{range.low, range.low + std::max(1.0, std::fabs(range.low))};
}

std::string axis_text(double x_percent, double y, const char* anchor, const std::string& text) {
  return fmt::format(
      R"(<text x="{:.1f}%" y="{:.0f}" text-anchor="{}" fill="currentColor" opacity=".7">{}</text>)",
      x_percent, y, anchor, markup_escaped(text));
}

std::string rectangle(double left, double width, double top, double height, const char* colour,
                      double opacity, const std::string& title = "") {
  return fmt::format(
      R"(<rect x="{:.2f}%" y="{:.1f}" width="{:.2f}%" height="{:.1f}" fill="{}" opacity="{}">{}</rect>)",
      left, top, width, height, colour, opacity,
      title.empty() ? "" : "<title>" + markup_escaped(title) + "</title>");
}

}  // namespace

const char* nth_colour(std::size_t index) {
  constexpr std::array colours{colour::blue, colour::green, colour::purple, "#ec4899",
                               "#06b6d4",    "#84cc16",     "#b45309",      "#6366f1"};
  return colours[index % colours.size()];
}

std::string short_number(double value) {
  for (const auto& [size, suffix] : {std::pair{1e9, "G"}, {1e6, "M"}, {1e3, "k"}}) {
    if (std::fabs(value) >= size * (size > 1e3 ? 1 : 10))
      return fmt::format("{:.6g}{}", value / size, suffix);
  }
  return fmt::format("{:.4g}", value);
}

std::string short_seconds(double seconds) {
  for (const auto& [size, unit] : {std::pair{1.0, "s"}, {1e-3, "ms"}, {1e-6, "µs"}}) {
    if (seconds >= size * 0.9999) return fmt::format("{:.4g} {}", seconds / size, unit);
  }
  return seconds > 0 ? fmt::format("{:.4g} ns", seconds * 1e9) : "0";
}

std::string legend(const std::vector<Key>& keys) {
  std::string html = "<p class=\"legend\">";
  for (const Key& key : keys) {
    html += fmt::format(
        R"(<span><svg width="10" height="10" aria-hidden="true"><rect width="10" height="10" rx="2" fill="{}"/></svg> {}</span> )",
        key.colour, markup_escaped(key.label));
  }
  return html + "</p>";
}

void Plot::hold(Spot spot) {
  const Bounds x = x_range_.value_or(Bounds{spot.x, spot.x});
  x_range_ = {std::min(x.low, spot.x), std::max(x.high, spot.x)};
  y_range_ = {std::min(y_range_.low, spot.y), std::max(y_range_.high, spot.y)};
}

void Plot::line(std::vector<Spot> spots, const char* colour) {
  const auto unfit = [](Spot spot) { return !drawable(spot.x) || !drawable(spot.y); };
  spots.erase(std::remove_if(spots.begin(), spots.end(), unfit), spots.end());
  for (const Spot spot : spots) hold(spot);
  if (spots.size() == 1) spots.push_back(spots[0]);  // A round cap makes it a dot.
  if (!spots.empty()) lines_.push_back({std::move(spots), colour});
}

void Plot::dot(Spot spot, const char* colour) {
  if (!drawable(spot.y)) return;
  line({spot}, colour);
  lines_.back().dot = true;
}

void Plot::column(double left, double right, double height, const char* colour) {
  hold({left, height});
  hold({right, height});
  boxes_.push_back({Box::Kind::column, left, right, height, colour});
}

void Plot::band(double left, double right, const char* colour) {
  hold({left, 0});
  hold({right, 0});
  if (!boxes_.empty() && boxes_.back().colour == colour && boxes_.back().right == left) {
    boxes_.back().right = right;
  } else {
    boxes_.push_back({Box::Kind::band, left, right, 0, colour});
  }
}

void Plot::tick(double x, const char* colour) {
  hold({x, 0});
  boxes_.push_back({Box::Kind::tick, x, x, 0, colour});
}

std::string Plot::svg() const {
  const Bounds x = widened(x_range_.value_or(Bounds{}));
  Bounds y = widened(y_range_);
  const double y_step = round_step(y.high - y.low, 5);
  y = {std::floor(y.low / y_step) * y_step, std::ceil(y.high / y_step - 1e-9) * y_step};
  const auto across = [&](double value) { return (value - x.low) / (x.high - x.low); };
  const auto down = [&](double value) { return plot_height * (y.high - value) / (y.high - y.low); };
  constexpr double bottom = plot_top + plot_height;

  std::string svg =
      fmt::format(R"(<svg width="100%" height="{}" font-size="11" role="img" aria-label="{}">)",
                  bottom + 22, markup_escaped(label_));
  for (const double value : round_values(y, y_step)) {
    svg += rectangle(plot_left, plot_width, plot_top + down(value), 1, colour::grey, 0.25);
    svg += axis_text(plot_left - 1.5, plot_top + down(value) + 4, "end", y_format_(value));
  }
  const double x_step = round_step(x.high - x.low, 5);
  for (const double value : round_values(x, logarithmic_x ? std::ceil(x_step) : x_step)) {
    svg += axis_text(plot_left + plot_width * across(value), bottom + 17,
                     across(value) > 0.95 ? "end" : "middle",
                     x_format_(logarithmic_x ? std::pow(10, value) : value));
  }
  for (const Box& box : boxes_) {
    const double height = box.kind == Box::Kind::band ? plot_height
                          : box.kind == Box::Kind::tick
                              ? 9
                              : std::max(3.0, plot_height - down(box.height));
    svg +=
        rectangle(plot_left + plot_width * across(box.left),
                  std::max(0.5, plot_width * (across(box.right) - across(box.left))),
                  bottom - height, height, box.colour, box.kind == Box::Kind::band ? 0.25 : 0.75);
  }
  svg += fmt::format(
      R"(<svg x="{}%" y="{}" width="{}%" height="{}" viewBox="0 0 1000 {}" preserveAspectRatio="none" overflow="visible" )"
      R"(fill="none" stroke-width="1.8" stroke-linejoin="round" stroke-linecap="round">)",
      plot_left, plot_top, plot_width, plot_height, plot_height);
  for (const Line& line : lines_) {
    svg += fmt::format(
        R"(<polyline stroke="{}"{} opacity=".85" vector-effect="non-scaling-stroke" points=")",
        line.colour, line.dot ? R"( stroke-width="8")" : "");
    for (const Spot spot : line.spots)
      svg += fmt::format("{:.0f},{:.1f} ", 1000 * across(spot.x), down(spot.y));
    svg += "\"/>";
  }
  return svg + "</svg></svg>";
}

std::string bar_chart(const std::vector<Bar>& bars) {
  const auto length_of = [](const Bar::Part& part) {
    return drawable(part.value) ? std::max(part.value, 0.0) : 0;
  };
  double longest = 1e-100;
  for (const Bar& bar : bars) {
    double total = 0;
    for (const Bar::Part& part : bar.parts) total += length_of(part);
    // An interval from few runs can be far wider than the bars, and is then cut at the edge.
    longest =
        std::max({longest, total, bar.whisker ? std::min(bar.whisker->high, 1.5 * total) : 0});
  }
  std::string html;
  for (const Bar& bar : bars) {
    html += fmt::format(
        R"(<p class="bar">{}</p><svg width="100%" height="20" role="img" aria-label="{}">)",
        markup_escaped(bar.label), markup_escaped(bar.label));
    double left = 0;
    for (const Bar::Part& part : bar.parts) {
      const double width = 100 * length_of(part) / longest;
      html += rectangle(left, width, 1, 18, part.colour, 0.9, part.label);
      left += width;
    }
    if (bar.whisker) {
      const double low = std::min(100 * bar.whisker->low / longest, 99.7);
      const double high = std::min(100 * bar.whisker->high / longest, 99.7);
      html += rectangle(low, high - low, 9, 2, "currentColor", 1) +
              rectangle(low, 0.3, 5, 10, "currentColor", 1) +
              rectangle(high, 0.3, 5, 10, "currentColor", 1);
    }
    html += "</svg>";
  }
  return html;
}

}  // namespace stepmeter::cli
