// Charts as inline SVG. Lengths across are shares of the width and text keeps its size, so they
// fit any screen. Colours are attributes, so they survive a server that blocks style sheets.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "analysis/statistics.hpp"
#include "outcome.hpp"

namespace stepmeter::cli {

// Each reads on both a light and a dark page.
namespace colour {
constexpr const char* blue = "#3b82f6";
constexpr const char* orange = "#f59e0b";
constexpr const char* green = "#10b981";
constexpr const char* purple = "#a855f7";
constexpr const char* red = "#ef4444";
constexpr const char* grey = "#8b95a5";
}  // namespace colour

/// For the nth of several like things.
const char* nth_colour(std::size_t index);

using Format = std::string (*)(double);

/// Such as `160k`.
std::string short_number(double value);
std::string short_seconds(double seconds);

struct Key {
  std::string label;
  const char* colour;
};

std::string legend(const std::vector<Key>& keys);

struct Spot {
  double x;
  double y;
};

/// Lines and rectangles over two axes. It grows to hold what is added.
class Plot {
 public:
  Plot(std::string label, Format x_format, Format y_format)
      : label_(std::move(label)), x_format_(x_format), y_format_(y_format) {}

  void line(std::vector<Spot> spots, const char* colour);
  void dot(Spot spot, const char* colour);
  /// From 0 up, and never too low to see.
  void column(double left, double right, double height, const char* colour);
  /// Behind the lines, over the whole height.
  void band(double left, double right, const char* colour);
  /// A mark on the x axis.
  void tick(double x, const char* colour);

  [[nodiscard]] bool empty() const { return lines_.empty() && boxes_.empty(); }
  [[nodiscard]] std::string svg() const;

  bool logarithmic_x = false;  ///< The x values are then logarithms to base 10.

 private:
  struct Line {
    std::vector<Spot> spots;
    const char* colour;
    bool dot = false;
  };
  struct Box {
    enum class Kind { column, band, tick } kind;
    double left;
    double right;
    double height;
    const char* colour;
  };

  void hold(Spot spot);

  std::string label_;
  Format x_format_;
  Format y_format_;
  std::vector<Line> lines_;
  std::vector<Box> boxes_;
  std::optional<Bounds> x_range_;
  Bounds y_range_;
};

struct Bar {
  struct Part {
    std::string label;
    double value;
    const char* colour;
  };

  std::string label;
  std::vector<Part> parts;
  std::optional<Bounds> whisker;
};

/// One below another, on one scale, each under its label.
std::string bar_chart(const std::vector<Bar>& bars);

}  // namespace stepmeter::cli
