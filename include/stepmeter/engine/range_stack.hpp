// Keeps the profilers' ranges strictly nested, in whatever order the program ends its scopes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "stepmeter/engine/callbacks.hpp"
#include "stepmeter/engine/phase_stack.hpp"
#include "stepmeter/engine/time_ledger.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

/// Owns the open ranges. Outside a window every call but `open_window` pushes nothing. A pause is
/// always the innermost range: when one around it ends, it is popped, and `resume_pause` pushes it
/// again.
class RangeStack {
 public:
  RangeStack(Callbacks& callbacks, const TimeLedger& ledger)
      : callbacks_(callbacks), ledger_(ledger) {}

  [[nodiscard]] bool active() const noexcept { return !open_.empty(); }

  /// Makes room for this many scopes within a step, so that a push never allocates.
  void reserve(std::size_t scopes) { open_.reserve(scopes + 4); }

  void open_window(std::int64_t step) noexcept {
    if (active() || callbacks_.profilers.all.empty()) return;
    step_ = step;
    push(Range::Kind::window, "window");
  }

  /// A trainer that ticks does all its work between ticks, so for it that time is the step.
  void await_step(std::int64_t step, bool ticking) noexcept {
    step_ = step;
    if (ticking) {
      push(Range::Kind::step, "step");
    } else {
      push(Range::Kind::reader, "reader");
    }
    resume_pause();
  }

  STEPMETER_RARE void begin_step() noexcept {
    if (open_.back().kind != Range::Kind::reader) return;
    pop_to(1);
    push(Range::Kind::step, "step");
  }

  STEPMETER_RARE void begin_part(const OpenPart& part) noexcept {
    if (part.kind == Range::Kind::reading) return push(part.kind, "reading");
    push(part.kind, part.refused ? std::string_view("unnamed") : part.phase->path, part.bytes);
  }

  /// Leaves so many parts of the step open.
  void end_parts(std::size_t left) noexcept {
    constexpr std::size_t window_and_step = 2;
    pop_to(window_and_step + left);
    resume_pause();
  }

  void pop_to(std::size_t depth) noexcept {
    for (; open_.size() > depth; open_.pop_back()) {
      Range& range = open_.back();
      range.end_ns = ledger_.elapsed_ns();
      callbacks_.tell_profilers(&Profiler::pop, range);
    }
  }

  void begin_pause(std::string_view name) noexcept {
    pause_ = name;
    resume_pause();
  }

  void end_pause() noexcept {
    if (active() && open_.back().kind == Range::Kind::pause) pop_to(open_.size() - 1);
    pause_.reset();
  }

 private:
  void resume_pause() noexcept {
    if (pause_) push(Range::Kind::pause, *pause_);
  }

  void push(Range::Kind kind, std::string_view name, std::int64_t bytes = 0) noexcept {
    if (!active() && kind != Range::Kind::window) return;
    open_.push_back({kind, name, step_, ledger_.elapsed_ns(), 0, bytes});
    callbacks_.tell_profilers(&Profiler::push, open_.back());
  }

  Callbacks& callbacks_;
  const TimeLedger& ledger_;
  std::vector<Range> open_;
  std::optional<std::string_view> pause_;
  std::int64_t step_ = 0;
};

}  // namespace detail
STEPMETER_NAMESPACE_END
