// What a watcher knows of one meter, from its live page or its log.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/run.hpp"
#include "stepmeter/live/page_layout.hpp"

namespace stepmeter::cli {

using detail::ScopeKind;

/// Times are seconds on this host's steady clock, here and in `LiveMeter`.
struct Scope {
  ScopeKind kind = ScopeKind::reader;
  std::string name;
  std::int64_t step = 0;
  double begin = 0;
  std::optional<double> end;

  /// After a `steps()` range. It is watched as a first pause, but the program called no `pause`.
  [[nodiscard]] bool is_outside() const {
    return kind == ScopeKind::first_pause && name == detail::outside_name;
  }

  /// Such as `reader` or `phase:forward`.
  [[nodiscard]] std::string text() const {
    switch (kind) {
      case ScopeKind::step: return "step";
      case ScopeKind::sync: return "sync";
      case ScopeKind::phase: return "phase:" + name;
      case ScopeKind::transfer: return "transfer:" + name;
      case ScopeKind::pause:
      case ScopeKind::first_pause: return is_outside() ? name : "pause:" + name;
      default: return "reader";
    }
  }
};

/// The longest that each kind of scope has taken, in seconds.
struct LongestScopes {
  double any = 0;
  std::optional<double> step;  ///< After warm-up.
  ByName<double> pauses;

  /// Of the pauses of that name, or with no name, of steps. All count until there is one.
  [[nodiscard]] double of(const std::optional<std::string>& pause) const {
    if (!pause) return step.value_or(any);
    const auto found = pauses.find(*pause);
    return found != pauses.end() ? found->second : any;
  }
};

/// The pause that a meter is in.
struct CurrentPause {
  std::string name;
  bool is_first = false;  ///< Of its name.
};

/// From best to worst.
enum class MeterState { finished, running, stopped, hung, dead };

inline const char* to_string(MeterState state) {
  switch (state) {
    case MeterState::finished: return "finished";
    case MeterState::running: return "running";
    case MeterState::stopped: return "stopped";
    case MeterState::hung: return "hung";
    default: return "dead";
  }
}

/// Whose a meter is, from surely not the watched program's to surely so.
enum class Owner {
  other,
  unknown,
  launcher,  ///< The program started it through srun, ssh or the like.
  descendant
};

/// Of the run it has the record, the log, the times and the status: what tells launches apart.
struct LiveMeter : LoggedRun {
  MeterState state = MeterState::running;  ///< Never `hung`, which only its whole job can be.
  std::int64_t pid = 0;                    ///< As this host knows it, if it runs here.
  detail::Progress progress;
  /// Of the measured steps in its log; without one, of those since shortly before it was first
  /// seen.
  detail::ProgressPoint totals;
  std::vector<Scope> scopes;   ///< Those that are open, outermost first. Empty without a page.
  double active_at = 0;        ///< When it last began or ended a scope, or wrote a record.
  double woke_at = -HUGE_VAL;  ///< When it, or the watcher, was last continued after a stop.
  double died_at = 0;
  double worked_at = -HUGE_VAL;  ///< When its processes were last seen at work, in something new.
  LongestScopes longest;
  std::optional<CurrentPause> pause;  ///< Without a page, it may have ended since its record.
  double unlogged_seconds =
      0;                       ///< Without a page: for so long it may take steps and write nothing.
  std::optional<Owner> owner;  ///< Empty if no program is watched.
  bool was_found_by_search = false;  ///< Of processes, which with a program are the program's.
  bool is_in_private_log = false;
  bool was_seen_alive = false;
  bool lacks_log = false;     ///< Its records are wanted, and none has come.
  bool lost_records = false;  ///< They are wanted, and some that it made have not come.
  bool took_step = false;
  bool completed_step = false;

  [[nodiscard]] bool has_page() const { return !scopes.empty(); }
  [[nodiscard]] bool has_ended() const {
    return state == MeterState::finished || state == MeterState::dead;
  }
  [[nodiscard]] double quiet_seconds(double now) const {
    return now - std::max(active_at, woke_at);
  }
  /// The longest that scopes such as its present one have taken.
  [[nodiscard]] double usual_seconds() const {
    if (!pause) return longest.of(std::nullopt);
    return std::max(longest.of(pause->name), has_page() ? 0 : longest.of(std::nullopt));
  }
  [[nodiscard]] std::int64_t step() const {
    return has_page() && state != MeterState::finished ? scopes.back().step : progress.step;
  }
  /// The innermost transfer or `sync` that is open, or null.
  [[nodiscard]] const Scope* wait() const {
    for (auto scope = scopes.rbegin(); scope != scopes.rend(); ++scope) {
      if (scope->kind == ScopeKind::pause || scope->kind == ScopeKind::first_pause) return nullptr;
      if (scope->kind == ScopeKind::transfer || scope->kind == ScopeKind::sync) return &*scope;
    }
    return nullptr;
  }
};

using LiveMeters = std::vector<LiveMeter*>;

}  // namespace stepmeter::cli
