// The parts of a step, and which of them some lost time went to.
#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <string_view>

#include "stepmeter/log/timed_steps.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

/// The seconds of each part: those of `part_names`, and then a run's first 96 phases.
using Parts = std::array<double, 100>;

/// `gap` is what no phase covers, in a step that has phases. `cpu_wait` lies within the others.
constexpr std::array<const char*, 4> part_names{"cpu_wait", "gap", "reader", "sync"};
constexpr std::size_t cpu_wait_part = 0;
constexpr std::size_t gap_part = 1;
constexpr std::size_t reader_part = 2;
constexpr std::size_t sync_part = 3;
constexpr std::string_view phase_prefix = "phase:";

/// Owns the places of a run's phases in `Parts`.
class PartPlaces {
 public:
  static constexpr std::size_t none = Parts().size();

  Parts of(const Figures& figures) {
    Parts parts{to_seconds(figures.step_cpu_wait_ns.value_or(0)), 0,
                to_seconds(figures.reader_ns.value_or(0)), to_seconds(figures.sync_ns)};
    double gap = to_seconds(figures.batch_ns) - parts[reader_part] - parts[sync_part];
    for (const auto& [name, phase] : figures.phases) {
      if (const std::size_t at = phases_.of(name); at != none) parts[at] = to_seconds(phase.ns);
      if (!is_nested(figures.phases, name)) gap -= to_seconds(phase.ns);
    }
    if (!figures.phases.empty()) parts[gap_part] = gap;
    return parts;
  }

  /// How many places are in use.
  [[nodiscard]] std::size_t size() const noexcept {
    return part_names.size() + phases_.names().size();
  }

  /// Such as `reader` or `phase:forward`; empty for `none`.
  [[nodiscard]] STEPMETER_COLD std::string name_of(std::size_t place) const {
    if (place < part_names.size()) return part_names[place];
    if (place >= size()) return "";
    return std::string(phase_prefix) + phases_.names()[place - part_names.size()];
  }

  /// The largest part that has more than `least` seconds, or `none`. It is no part of `beside`, nor
  /// around it. An inner phase with half of that goes before the one around it, and so does the
  /// wait for a CPU before the part that it fell in.
  [[nodiscard]] STEPMETER_COLD std::size_t holder_of(double least, const Parts& by_part,
                                                     std::size_t beside = none) const {
    std::size_t holder = none;
    for (std::size_t at = gap_part; at < size() && least > 0; ++at) {
      if (by_part[at] <= least || holds(at, beside) || holds(beside, at)) continue;
      const bool is_inner = holds(holder, at) && 2 * by_part[at] > by_part[holder];
      if (holder == none || is_inner || (by_part[at] > by_part[holder] && !holds(at, holder)))
        holder = at;
    }
    const bool is_wait = beside == none && least > 0 && by_part[cpu_wait_part] > 1.5 * least;
    return is_wait ? cpu_wait_part : holder;
  }

  /// For one step, held against the run's mean step.
  [[nodiscard]] STEPMETER_COLD std::size_t holder_in(const SlowStep& step, const Figures& run) {
    Parts lost = of(figures_of(step));
    const Parts of_run = of(run);
    const double steps = (std::max)(static_cast<double>(run.steps), 1.0);
    // A slow step has only as much of the wait for the device as was beyond the usual.
    for (std::size_t at = 0; at < size(); ++at)
      lost[at] -= at != sync_part ? of_run[at] / steps : 0;
    const double all = to_seconds(step.batch_ns) - to_seconds(run.batch_ns - run.sync_ns) / steps;
    return holder_of(all / 2, lost);
  }

 private:
  /// Whether they are the same, or the second is a phase within the first.
  [[nodiscard]] STEPMETER_COLD bool holds(std::size_t outer, std::size_t inner) const {
    return outer != none && starts_with(name_of(inner) + '/', name_of(outer) + '/');
  }

  NamePlaces<part_names.size(), none> phases_;
};

/// Of a name that `PartPlaces` has given.
STEPMETER_COLD inline std::string part_text(std::string_view name) {
  if (starts_with(name, phase_prefix))
    return "the phase " + std::string(name.substr(phase_prefix.size()));
  return name == "reader"     ? "the reader"
         : name == "sync"     ? "the wait for the device"
         : name == "cpu_wait" ? "the wait for a CPU"
         : name == "gap"      ? "the part of the step that no phase covers"
                              : "no named phase";
}

}  // namespace detail
STEPMETER_NAMESPACE_END
