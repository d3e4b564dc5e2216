// One of the two programs of a pair that takes turns.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <random>
#include <string>

#include "process/child.hpp"
#include "process/process_tree.hpp"
#include "stepmeter/api/records.hpp"

namespace stepmeter::cli {

/// Why two programs cannot take turns. It is no failure of theirs, as they may still run whole.
struct NoTurns : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct TurnTooLong : NoTurns {
  using NoTurns::NoTurns;
};

struct TurnPlan {
  Invocation invocation;
  std::string output;           ///< The file for what it prints.
  std::string name;             ///< Of the meters that take turns.
  double steps = 3;             ///< In a turn, on average.
  unsigned seed = 0;            ///< For the lengths of turns.
  double patience_seconds = 0;  ///< The longest that a turn may take.
  bool spares_calls = true;     ///< Turns end once a stop is seen to be able to cut one.
};

/// Owns a program and the pipes to its meters. Between its turns every process of it is stopped.
class ProgramInTurns {
 public:
  /// The program starts with its first turn.
  explicit ProgramInTurns(TurnPlan plan);
  ProgramInTurns(const ProgramInTurns&) = delete;
  ProgramInTurns& operator=(const ProgramInTurns&) = delete;
  ~ProgramInTurns();

  /// Lets it run until all of its meters that take steps wait, or it ends, or an interrupt comes.
  /// Throws `NoTurns`.
  void take_turn();

  /// Set once it has ended.
  [[nodiscard]] const std::optional<Ending>& ending() const { return ending_; }
  [[nodiscard]] std::size_t meters_that_joined() const { return meters_.size(); }

 private:
  struct Meter {
    enum class State { running, waiting, gone };

    State state = State::running;
    int replies = -1;
    std::int64_t step = 0;  ///< At which it last waited.
  };

  void resume();
  void stop();
  void read_messages();
  [[nodiscard]] bool all_wait() const;

  TurnPlan plan_;
  std::minstd_rand lengths_{plan_.seed};
  std::filesystem::path folder_;
  int inbox_ = -1;
  std::optional<KeptProgram> program_;
  std::optional<Freezer> freezer_;
  ByName<Meter> meters_;  ///< By the id of their run.
  std::optional<Ending> ending_;
};

}  // namespace stepmeter::cli
