// Runs one pair of fresh processes for `ab`: whole, one after the other, or taking turns.
#pragma once

#include <array>
#include <string>

#include "ab/program_in_turns.hpp"
#include "log/inputs.hpp"

namespace stepmeter::cli {

/// Of BASE and of NEW.
template <class Value>
using Both = std::array<Value, 2>;

struct PairOptions {
  Both<Strings> programs;
  std::string out;
  std::int64_t steps = 0;
  TextOptions text;
  RelayOptions relay;
};

/// In turns, a side crashed or hung. That may be because of the other.
struct ProgramFailed : std::runtime_error {
  ProgramFailed(std::size_t which, std::string its_folder, const std::string& cause)
      : std::runtime_error(cause), side(which), folder(std::move(its_folder)) {}

  std::size_t side;
  std::string folder;
};

/// What one program did in one pair.
struct RunInPair {
  std::string folder;
  Jobs jobs;
  std::string failure;  ///< How it ended, if not well.
  double seconds = 0;
  bool was_too_long = false;  ///< It was stopped, and its jobs are of the steps so far.
  std::string held = {};      ///< What a stop would have cut short, as `a socket`.
};

struct RunLimits {
  double silence_seconds = 0;  ///< With no new record, a run has hung, whatever else it prints.
  double run_seconds = 0;      ///< 0 for none, as for the next.
  double cut_seconds =
      0;  ///< Then it is too long, once its measured steps have taken `steps_seconds`.
  double steps_seconds = 0;
};

// `side` is 0 for BASE and 1 for NEW.

std::string new_side_folder(const PairOptions& options, std::size_t side, const char* kind);
/// It logs to `folder`.
Invocation invocation_of(const PairOptions& options, std::size_t side, const std::string& folder);

RunInPair run_whole(const PairOptions& options, std::size_t side, const RunLimits& limits);

struct TurnSettings {
  std::string name;
  Both<double> steps{3, 3};  ///< In a turn, on average.
  double patience_seconds = 0;
  bool spares_calls = true;
};

/// Throws `NoTurns`, also if a side fails. After an interrupt the runs are empty.
Both<RunInPair> run_in_turns(const PairOptions& options, const TurnSettings& turns,
                             std::size_t first);

}  // namespace stepmeter::cli
