#include "report/plot.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "output/document.hpp"

namespace stepmeter::cli {
namespace {

// Across in percent, and down in pixels.
constexpr double plot_right = 97;
/// Of a figure on a screen of 360 pixels, with the widest of the common fonts.
constexpr double widest_character = 2.4;
constexpr double plot_top = 22;
constexpr double plot_height = 170;
constexpr double plot_bottom = plot_top + plot_height;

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

/// To at least `share` of its size, so that rounding or a steady value does not fill the plot.
Bounds widened(Bounds range, double share) {
  const double size = std::max(std::fabs(range.low), std::fabs(range.high));
  const double lack = (size > 1e-100 ? share * size : 1) - (range.high - range.low);
  if (lack <= 0) return range;
  const double below = range.low >= 0 ? std::min(range.low, lack / 2) : lack / 2;
  return {range.low - below, range.high + lack - below};
}

void grow(std::optional<Bounds>& range, double value) {
  if (!drawable(value)) return;
  const Bounds old = range.value_or(Bounds{value, value});
  range = {std::min(old.low, value), std::max(old.high, value)};
}

double width_of(const std::string& text) {
  return widest_character * static_cast<double>(columns_of(text));
}

std::string svg_text(double x, double y, const char* anchor, const std::string& text) {
  return fmt::format(
      R"(<text class="axis" x="{:.1f}%" y="{:.0f}" text-anchor="{}" fill="currentColor">{}</text>)",
      x, y, anchor, markup_escaped(text));
}

/// As much of the text lies left of its place as of the plot, so it stays within that at any width.
/// Where styles are blocked, the nearest anchor has to do.
std::string note_text(double across, double left, double y, const std::string& text) {
  constexpr std::array anchors{"start", "middle", "end"};
  const double anchor = std::clamp(std::round(2 * across), 0.0, 2.0);
  return fmt::format(
      R"svg(<text class="note" x="{:.1f}%" y="{:.0f}" text-anchor="{}" style="transform:translateX({:.0f}%)" fill="currentColor">{}</text>)svg",
      left, y, anchors.at(anchor > 0 ? static_cast<std::size_t>(anchor) : 0),
      100 * (anchor / 2 - across), markup_escaped(text));
}

const char* attributes_of(Stroke stroke) {
  switch (stroke) {
    case Stroke::faint: return R"(stroke-width="1" opacity=".45")";
    case Stroke::wide: return R"(stroke-width="6" opacity=".45")";
    case Stroke::dashed: return R"(stroke-width="1.8" stroke-dasharray="5 5")";
    case Stroke::dots: return R"(stroke-width="8")";
    case Stroke::small_dots: return R"(stroke-width="4.5")";
    default: return R"(stroke-width="1.8")";
  }
}

}  // namespace

/// Turns values into places.
struct Plot::Frame {
  Bounds x;
  Bounds y;
  double y_step = 1;
  double plot_left = 0;  ///< It leaves room for the longest label.

  [[nodiscard]] double plot_width() const { return plot_right - plot_left; }
  /// From 0 to 1.
  [[nodiscard]] double across(double value) const { return (value - x.low) / (x.high - x.low); }
  [[nodiscard]] double left(double value) const { return plot_left + plot_width() * across(value); }
  /// From the top of the plot.
  [[nodiscard]] double down(double value) const {
    return plot_height * (y.high - std::clamp(value, y.low, y.high)) / (y.high - y.low);
  }
};

void Plot::hold_x(double x) { grow(x_range_, x); }

void Plot::hold_y(double y) { grow(y_range_, y); }

void Plot::line(std::vector<Spot> spots, const char* colour, Stroke stroke, std::string whose) {
  const auto unfit = [](Spot spot) { return !drawable(spot.x) || !drawable(spot.y); };
  spots.erase(std::remove_if(spots.begin(), spots.end(), unfit), spots.end());
  for (const Spot spot : spots) hold_x(spot.x), hold_y(spot.y);
  if (spots.size() == 1 && stroke == Stroke::thin) stroke = Stroke::small_dots;
  if (!spots.empty()) lines_.push_back({std::move(spots), colour, stroke, std::move(whose)});
}

void Plot::level(double y, const char* colour) {
  if (!drawable(y)) return;
  hold_y(y);
  boxes_.push_back({Box::Kind::level, {}, {y, y}, colour});
}

void Plot::point_out(Spot spot, std::string text, const char* colour) {
  if (!drawable(spot.x) || !drawable(spot.y)) return;
  line({spot}, colour, Stroke::dots);
  notes_.push_back({spot.x, spot.y, std::move(text), colour});
}

void Plot::rule(double x, std::string text, const char* colour) {
  hold_x(x);
  notes_.push_back({x, std::nullopt, std::move(text), colour});
}

void Plot::whisker(double x, Bounds bounds, const char* colour) {
  boxes_.push_back({Box::Kind::whisker, {x, x}, bounds, colour});
}

void Plot::column(double left, double right, double height, const char* colour) {
  if (!drawable(height)) return;
  hold_x(left), hold_x(right), hold_y(0), hold_y(height);
  boxes_.push_back({Box::Kind::column, {left, right}, {0, height}, colour});
}

void Plot::band(double left, double right, const char* colour) {
  hold_x(left), hold_x(right);
  if (!boxes_.empty() && boxes_.back().colour == colour && boxes_.back().x.high == left) {
    boxes_.back().x.high = right;
  } else {
    boxes_.push_back({Box::Kind::band, {left, right}, {}, colour});
  }
}

void Plot::tick(double x, const char* colour) {
  hold_x(x);
  boxes_.push_back({Box::Kind::tick, {x, x}, {}, colour});
}

void Plot::reading(double x, const std::string& place, const std::string& text) {
  if (!drawable(x)) return;
  const auto [found, is_first] = readings_.try_emplace(x, place + ": " + text);
  if (!is_first) found->second += ", " + text;
}

std::string Plot::axes_svg(const Frame& frame) const {
  std::string svg;
  for (const double value : round_values(frame.y, frame.y_step)) {
    const double y = plot_top + frame.down(value);
    svg += rectangle(frame.plot_left, frame.plot_width(), y, 1, colour::baseline, 0.25);
    svg += svg_text(frame.plot_left - 1.5, y + 4, "end", y_format_(value));
  }
  std::map<double, std::string> labels = x_labels;
  if (labels.empty()) {
    // Fewer, until each has room beside the next.
    bool has_room = false;
    for (int most = 5; most > 1 && !has_room; --most) {
      const double round = round_step(frame.x.high - frame.x.low, most);
      const double step = logarithmic_x ? std::ceil(round) : round;
      labels.clear();
      for (const double value : round_values(frame.x, step))
        labels[value] = x_format_(logarithmic_x ? std::pow(10, value) : value);
      const double apart = frame.left(frame.x.low + step) - frame.plot_left;
      has_room = std::all_of(labels.begin(), labels.end(), [&](const auto& label) {
        return 1.5 * width_of(label.second) < apart;
      });
    }
  }
  for (const auto& [value, text] : labels) {
    const double across = frame.across(value);
    const char* anchor = across > 0.97                      ? "end"
                         : across < 0.03 && text.size() > 6 ? "start"
                                                            : "middle";
    svg += svg_text(frame.left(value), plot_bottom + 17, anchor, text);
  }
  return svg;
}

std::string Plot::box_svg(const Box& box, const Frame& frame) {
  const double left = frame.left(box.x.low);
  const double width = std::max(0.5, frame.left(box.x.high) - left);
  const double top = plot_top + frame.down(box.y.high);
  const double bottom = plot_top + frame.down(box.y.low);
  switch (box.kind) {
    case Box::Kind::band: return rectangle(left, width, plot_top, plot_height, box.colour, 0.2);
    case Box::Kind::tick: return rectangle(left, width, plot_bottom - 9, 9, box.colour, 0.9);
    case Box::Kind::column: {
      const double height = std::max(3.0, bottom - top);
      return rectangle(left, width, bottom - height, height, box.colour, 0.75);
    }
    case Box::Kind::level:
      return fmt::format(
          R"(<line x1="{0}%" x2="{1}%" y1="{2:.1f}" y2="{2:.1f}" stroke="{3}" {4}/>)",
          frame.plot_left, plot_right, top, box.colour, attributes_of(Stroke::dashed));
    default: {
      const auto end = [&](double y, bool cut, const char* arrow) {
        return cut ? svg_text(left, y + 4, "middle", arrow)
                   : rectangle(left - 0.7, 1.4, y, 1.5, box.colour, 1);
      };
      return rectangle(left - 0.15, 0.3, top, bottom - top, box.colour, 1) +
             end(top, box.y.high > frame.y.high, "▲") + end(bottom, box.y.low < frame.y.low, "▼");
    }
  }
}

std::string Plot::lines_svg(const Frame& frame) const {
  std::string svg = fmt::format(
      R"(<svg x="{}%" y="{}" width="{}%" height="{}" viewBox="0 0 1000 {}" preserveAspectRatio="none" overflow="visible" )"
      R"(fill="none" stroke-linejoin="round" stroke-linecap="round">)",
      frame.plot_left, plot_top, frame.plot_width(), plot_height, plot_height);
  for (const Line& line : lines_) {
    // A line of no length is a dot, by its round ends.
    const bool dots =
        line.stroke == Stroke::dots || line.stroke == Stroke::small_dots || line.spots.size() == 1;
    std::string path;
    for (const Spot spot : line.spots) {
      path += fmt::format("{}{:.1f},{:.1f}{}", dots || path.empty() ? 'M' : ' ',
                          1000 * frame.across(spot.x), frame.down(spot.y), dots ? "h0" : "");
    }
    svg +=
        fmt::format(R"(<path stroke="{}" {} vector-effect="non-scaling-stroke" d="{}">{}</path>)",
                    line.colour, attributes_of(line.stroke), path,
                    line.whose.empty() ? "" : "<title>" + markup_escaped(line.whose) + "</title>");
  }
  return svg + "</svg>";
}

std::string Plot::notes_svg(const Frame& frame) const {
  constexpr double room = 0.2;  // For the text of a rule, on a narrow screen.
  std::string svg;
  double free_above = -1;
  double free_within = -1;
  for (const Note& note : notes_) {
    const double across = frame.across(note.x);
    const double left = frame.left(note.x);
    if (note.y) {
      const double down = frame.down(*note.y);
      svg +=
          note_text(across, left, plot_top + down + (down > plot_height - 20 ? -8 : 16), note.text);
      continue;
    }
    svg += rectangle(left - 0.1, 0.2, plot_top - 4, plot_height + 4, note.colour, 0.9);
    double& free = across >= free_above ? free_above : free_within;
    if (across < free) continue;
    svg += note_text(across, left, plot_top + (&free == &free_above ? -8 : 10), note.text);
    free = across + room;
  }
  return svg;
}

Plot::Frame Plot::frame() const {
  Frame frame{widened(x_range_.value_or(Bounds{}), 1e-9),
              widened(y_range_.value_or(Bounds{}), 0.01)};
  const double step = frame.y_step = y_unit * round_step((frame.y.high - frame.y.low) / y_unit, 5);
  frame.y = {std::floor(frame.y.low / step + 1e-9) * step,
             std::ceil(frame.y.high / step - 1e-9) * step};
  for (const double value : round_values(frame.y, step))
    frame.plot_left = std::max(frame.plot_left, width_of(y_format_(value)) + 3.5);
  return frame;
}

std::string Plot::html(const std::vector<Key>& keys) const {
  if (empty()) return "";
  const Frame frame = this->frame();
  std::string html = fmt::format(
      R"(<svg class="plot" width="100%" height="{}" font-size="11" role="img" aria-label="{}">)",
      plot_bottom + 22, markup_escaped(label_));
  html += axes_svg(frame);
  for (const Box& box : boxes_) html += box_svg(box, frame);
  html += lines_svg(frame) + notes_svg(frame) + "</svg>" + legend(keys);
  if (readings_.empty()) return html;
  html += R"(<details class="values"><summary>Values</summary><ol>)";
  for (const auto& [x, text] : readings_)
    html += fmt::format(R"(<li data-x="{:.2f}">{})", frame.left(x), markup_escaped(text));
  return html + "</ol></details>";
}

Plot memory_plot(std::string label, Format x_format, double largest) {
  const bool in_gibibytes = largest >= 4.0 * (1 << 30);
  const double unit = in_gibibytes ? 1 << 30 : 1 << 20;
  Plot plot(std::move(label), std::move(x_format), [=](double bytes) {
    return fmt::format("{:.6g} {}", bytes / unit, in_gibibytes ? "GiB" : "MiB");
  });
  plot.y_unit = unit;
  return plot;
}

}  // namespace stepmeter::cli
