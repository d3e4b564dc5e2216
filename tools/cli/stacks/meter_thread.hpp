// Watches the thread that takes a meter's steps, for the time in which it does not run.
#pragma once

#include <functional>
#include <optional>

#include "stacks/followed_meter.hpp"
#include "stacks/thread_state.hpp"

namespace stepmeter::cli {

/// Owns what the kernel had counted for that thread at the last look.
class MeterThread {
 public:
  using Unwind = std::function<const Stack*(std::int64_t process, const ThreadState&)>;

  MeterThread(std::int64_t pid, FollowedMeter meter) : pid_(pid), meter_(std::move(meter)) {}

  FollowedMeter& meter() { return meter_; }
  [[nodiscard]] const FollowedMeter& meter() const { return meter_; }
  /// `thread` is the id that its own process knows, and has just been sampled.
  bool is_thread(std::int64_t thread);
  /// Gives the meter the wait for a CPU since the last look, and a sample if the thread sleeps.
  void look(const Unwind& unwind);
  /// It has slept in the last second, or has sleep that no sample stands for yet.
  [[nodiscard]] bool sleeps() const;
  /// Its CPU, if it has lately waited for that for a third of the time.
  [[nodiscard]] std::optional<std::size_t> shared_cpu() const { return shared_cpu_; }
  /// As of `ThreadReader`.
  [[nodiscard]] int refusal() const { return reader_ ? reader_->refusal() : 0; }

 private:
  void follow(std::int64_t thread);
  void check_for_rivals(const ThreadTimes& now);

  std::int64_t pid_;
  std::int64_t process_ = 0;  ///< The thread's, which is not the meter's if that is a relay.
  FollowedMeter meter_;
  std::int64_t thread_ = 0;
  std::int64_t our_id_ = 0;  ///< The same thread's, in our pid namespace.
  std::optional<ThreadReader> reader_;
  std::optional<ThreadTimes> times_;
  std::int64_t sampled_sleep_ns_ = 0;  ///< The thread's sleep up to its last sample.
  std::int64_t seen_asleep_ns_ = 0;
  ThreadTimes at_last_check_;
  std::optional<std::size_t> shared_cpu_;
};

}  // namespace stepmeter::cli
