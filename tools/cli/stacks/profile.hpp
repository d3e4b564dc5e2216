// Where a meter's time went, by function, as samples of its stacks tell.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "stacks/unwinder.hpp"
#include "stepmeter/live/page_layout.hpp"
#include "stepmeter/log/histogram.hpp"
#include "vocabulary.hpp"

namespace stepmeter::cli {

struct FunctionPlace {
  /// A phase's name, `reader`, `sync`, `pause:NAME`, `outside`, or `step` for the rest.
  std::string phase;
  std::string name;
  bool in_other_thread = false;

  /// Or after a `steps()` range: either is no part of a step.
  [[nodiscard]] bool is_in_pause() const {
    return starts_with(phase, "pause:") || phase == detail::outside_name;
  }
  bool operator<(const FunctionPlace& other) const {
    return std::tie(phase, name, in_other_thread) <
           std::tie(other.phase, other.name, other.in_other_thread);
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

struct FunctionTime : SampledTime {
  double asleep_seconds = 0;
  ByName<double> by_callee;  ///< The empty name is for the time in the function itself.
  /// Until the sampler has finished. Then the next two are of the address with most time.
  std::map<std::pair<const Unwinder*, std::uint64_t>, std::pair<double, const Function*>>
      by_address;
  std::string location;
  std::uint64_t code = 0;  ///< As in `Function`.

  void add(const FunctionTime& more);
  void scale_by(double factor);
};

/// The samples of one step, or of many.
struct Samples {
  std::map<FunctionPlace, FunctionTime> functions;
  SampledTime in_steps;  ///< Of the meter's thread, less pauses and the next.
  double cpu_wait_seconds = 0;
  double others_ready_seconds = 0;  ///< What the samples of other threads stand for.
  double others_cpu_seconds = 0;    ///< What those threads have used, by the kernel's count.
  std::int64_t count = 0;
  std::int64_t steps = 0;  ///< Those with no sample too.
  /// Counts by the phase and the frames, outermost first, with `;` between.
  ByName<double> folded;

  void add(const Unwinder& unwinder, const Stack& stack, FunctionPlace place, double seconds);
  void add(const Samples& more);
  void scale_by(double factor);
  /// A sample cannot tell a thread that runs from one that waits for a CPU.
  void hold_others_to_their_cpu_time();
};

/// One look at a thread.
struct ThreadLook {
  bool is_at_other_thread = false;
  double seconds = 0;                        ///< That it stands for, whatever the thread did.
  std::optional<std::int64_t> into_step_ns;  ///< Empty if it is not known.
  Samples samples;
};

/// Samples by the part of its step that each fell in. Where no CPU is free, the sampler runs when
/// the trainer gives way, so some parts get more samples than others, although all last equally
/// long.
class SamplesByPart {
 public:
  /// `step_ns` is 0 if it is not known.
  void add(const ThreadLook& look, std::int64_t step_ns);
  /// Those that belong to no part, and keep their weight.
  Samples& unplaced() { return unplaced_; }
  /// All of them, weighted so that each part has the same time.
  [[nodiscard]] Samples evened() &&;

 private:
  struct Part {
    double seconds = 0;
    Samples samples;
  };
  using Parts = std::array<Part, 16>;

  Parts of_meter_;
  Parts of_other_threads_;
  Samples unplaced_;
};

struct SampledStep {
  std::int64_t step = 0;
  double seconds = 0;
  Samples samples;
};

/// Of the measured steps of all meters of one name. Its size does not grow with theirs.
struct Profile {
  static constexpr std::size_t most_slow_steps = 200;
  /// Of one step, so that one which never ends does not fill the memory. The last takes all later
  /// samples.
  static constexpr std::size_t most_looks = 1000;

  SamplesByPart by_part;  ///< Until the sampler has finished. Then they are in the next.
  Samples samples;
  detail::Histogram step_times;      ///< Of the steps whose beginning and end were seen.
  std::int64_t steps = 0;            ///< The same.
  double step_seconds = 0;           ///< The same.
  std::vector<SampledStep> slowest;  ///< Of those that have samples, slowest first.

  /// `ns` is 0 if it is not known.
  void add_step(std::int64_t step, std::int64_t ns, const std::vector<ThreadLook>& looks);
};

/// The name with most time; empty if there is none.
std::string largest_in(const ByName<double>& seconds);

/// Such as `forward → cblas_sgemm`.
inline std::string with_callee(const std::string& name, const std::string& callee) {
  return callee.empty() ? name : name + " → " + callee;
}

}  // namespace stepmeter::cli
