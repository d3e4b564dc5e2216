// Where a meter's time went, as samples of its stacks tell.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "stacks/stack.hpp"
#include "stepmeter/log/histogram.hpp"

namespace stepmeter::cli {

/// What the time of a sample is a part of.
enum class TimeKind { step, pause, other_thread };

struct SamplePlace {
  const Stack* stack = nullptr;
  /// A phase's name, `reader`, `sync`, `pause:NAME`, `outside`, or `step` for the rest. Empty for
  /// another thread.
  std::string phase;
  TimeKind kind = TimeKind::step;
  bool is_asleep = false;

  bool operator<(const SamplePlace& other) const {
    return std::tie(stack, phase, kind, is_asleep) <
           std::tie(other.stack, other.phase, other.kind, other.is_asleep);
  }
};

/// Samples, each of which stands for some seconds.
struct SampledTime {
  double seconds = 0;
  double squares = 0;

  void add(const SampledTime& more) {
    seconds += more.seconds;
    squares += more.squares;
  }
};

/// The samples of one step or of many, and the exact times that they are parts of.
struct StackSamples {
  std::map<SamplePlace, SampledTime> times;
  std::int64_t count = 0;  ///< Of those in the steps.
  std::int64_t steps = 0;
  double step_seconds = 0;
  double cpu_wait_seconds = 0;    ///< Of the meter's thread.
  double others_cpu_seconds = 0;  ///< Of all other threads.

  void add(const StackSamples& more);
  [[nodiscard]] SampledTime total_of(TimeKind kind) const;
};

struct SampledStep {
  std::int64_t step = 0;
  StackSamples samples;
};

/// Of the measured steps of all meters of one name. Its size does not grow with theirs.
struct Profile {
  static constexpr std::size_t most_slow_steps = 200;

  StackSamples samples;
  detail::Histogram step_times;
  std::vector<SampledStep> slowest;  ///< Slowest first.

  void add_step(std::int64_t step, std::int64_t ns, StackSamples of_step);
};

}  // namespace stepmeter::cli
