// How a relay is to meter a program that has no meter of its own.
#pragma once

#include <string>

#include "vocabulary.hpp"

namespace stepmeter::cli {

/// The command's first argument when it runs as a relay. Those of `RelayOptions::words` follow.
constexpr const char* relay_argument = "--relay";
/// The name of the meter of `RelayMode::beside_meters`.
constexpr const char* whole_program_name = "the whole program";
/// Begins the relay's last line if it has no figure to give.
constexpr const char* no_figure_words = "no steps are measured, as ";

enum class RelayMode {
  none,
  step_lines,
  whole_program,
  beside_meters  ///< The same, but it logs nothing, and the program's own meters stay as they are.
};

struct RelayOptions {
  RelayMode mode = RelayMode::none;
  std::string pattern = {};
  std::string loss = "loss";

  [[nodiscard]] bool is_used() const { return mode != RelayMode::none; }
  [[nodiscard]] Strings words() const {
    return {std::to_string(static_cast<int>(mode)), pattern, loss};
  }
};

}  // namespace stepmeter::cli
