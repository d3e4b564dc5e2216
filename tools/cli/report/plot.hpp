// Lines and marks over two axes, with their values as a list for those who want to read them.
#pragma once

#include <functional>
#include <map>
#include <utility>

#include "report/charts.hpp"

namespace stepmeter::cli {

using Format = std::function<std::string(double)>;

struct Spot {
  double x;
  double y;
};

/// A wide line stays visible beneath a thin one that coincides with it.
enum class Stroke { thin, faint, wide, dashed, dots, small_dots };

/// It grows to hold what is added.
class Plot {
 public:
  Plot(std::string label, Format x_format, Format y_format)
      : label_(std::move(label)), x_format_(std::move(x_format)), y_format_(std::move(y_format)) {}

  /// `whose` is shown where the pointer rests on it.
  void line(std::vector<Spot> spots, const char* colour, Stroke stroke = Stroke::thin,
            std::string whose = "");
  /// Dashed, across the whole width.
  void level(double y, const char* colour);
  /// A dot with its text beside it.
  void point_out(Spot spot, std::string text, const char* colour);
  /// A line over the whole height, with its text on top.
  void rule(double x, std::string text, const char* colour);
  /// It does not widen the plot. An end beyond the plot is drawn as an arrow.
  void whisker(double x, Bounds bounds, const char* colour);
  /// From 0 up, and never too low to see.
  void column(double left, double right, double height, const char* colour);
  /// Behind the lines, over the whole height.
  void band(double left, double right, const char* colour);
  /// A mark on the x axis.
  void tick(double x, const char* colour);
  /// Makes the x axis, or the y axis, reach so far.
  void hold_x(double x);
  void hold_y(double y);
  /// Adds to what is read at `x`. `place` names it, as in `step 120`.
  void reading(double x, const std::string& place, const std::string& text);

  [[nodiscard]] bool empty() const { return lines_.empty() && boxes_.empty() && notes_.empty(); }
  /// Empty if the plot is.
  [[nodiscard]] std::string html(const std::vector<Key>& keys) const;

  double y_unit = 1;  ///< The values on the y axis are round numbers of this, such as a MiB.
  bool logarithmic_x = false;              ///< The x values are then logarithms to base 10.
  std::map<double, std::string> x_labels;  ///< If any, they replace the round values.

 private:
  struct Line {
    std::vector<Spot> spots;
    const char* colour;
    Stroke stroke;
    std::string whose;
  };
  struct Box {
    enum class Kind { column, band, tick, whisker, level } kind;
    Bounds x;
    Bounds y;
    const char* colour;
  };
  struct Note {
    double x;
    std::optional<double> y;  ///< Empty for a rule.
    std::string text;
    const char* colour;
  };
  struct Frame;

  [[nodiscard]] Frame frame() const;
  [[nodiscard]] std::string axes_svg(const Frame& frame) const;
  [[nodiscard]] static std::string box_svg(const Box& box, const Frame& frame);
  [[nodiscard]] std::string lines_svg(const Frame& frame) const;
  [[nodiscard]] std::string notes_svg(const Frame& frame) const;

  std::string label_;
  Format x_format_;
  Format y_format_;
  std::vector<Line> lines_;
  std::vector<Box> boxes_;
  std::vector<Note> notes_;
  std::map<double, std::string> readings_;
  std::optional<Bounds> x_range_;
  std::optional<Bounds> y_range_;
};

/// Its y values are bytes, of up to about `largest`.
Plot memory_plot(std::string label, Format x_format, double largest);

}  // namespace stepmeter::cli
