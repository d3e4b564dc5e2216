// The report's colours. Each means one thing, and reads on light and on dark.
#pragma once

#include <array>
#include <string>

#include "stepmeter/api/records.hpp"

namespace stepmeter::cli {

namespace colour {
constexpr const char* runs = "#3b82f6";  ///< The runs in question, and their measured steps.
constexpr const char* baseline = "#6b7280";
constexpr const char* estimate = "#10b981";  ///< What is concluded: a level, a mean, the best.
constexpr const char* bad = "#ef4444";
constexpr const char* reader = "#f97316";
constexpr const char* warmup = "#eab308";
constexpr const char* profiled = "#a855f7";
constexpr const char* pause = "#06b6d4";
constexpr const char* waiting = "#a16207";  ///< For the device, or for other ranks.
constexpr const char* other = "#b4bcc9";

/// For the newest runs of a chart, newest first.
constexpr std::array of_runs{runs,      "#ec4899", "#84cc16", "#0f766e",
                             "#f0abfc", "#9f1239", "#7dd3fc", "#4d7c0f"};
}  // namespace colour

/// Gives each phase or series one of the remaining colours, and the same wherever it comes again.
class Palette {
 public:
  const char* colour_of(const std::string& name) {
    constexpr std::array colours{"#6366f1", "#ec4899", "#84cc16", "#0f766e",
                                 "#f0abfc", "#9f1239", "#7dd3fc", "#4d7c0f"};
    return given_.emplace(name, colours[given_.size() % colours.size()]).first->second;
  }

 private:
  ByName<const char*> given_;
};

}  // namespace stepmeter::cli
