// The CPU time and the wait for a CPU that fall within steps, and the memory at each record.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <thread>
#include <utility>

#include "stepmeter/engine/time_ledger.hpp"
#include "stepmeter/system/process.hpp"
#include "stepmeter/system/usage_source.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

/// What the steps since the last interval used.
struct Usage {
  std::optional<std::int64_t> cpu_ns;
  std::optional<std::int64_t> cpu_wait_ns;
  std::optional<std::int64_t> memory_bytes;
  bool memory_is_new = false;  ///< It was read just now, while the run goes on.
};

/// Gives the steps their share of a total that the system keeps, such as CPU time.
class StepShare {
 public:
  /// Of the `span_ns` since the last reading, steps took `steps_ns`. Where `is_mixed`, much else
  /// came unannounced, such as work before `epoch()`, so the steps are taken to be like those
  /// before. `steps_ns` is negative if time that was taken for a read has turned out to be none.
  STEPMETER_RARE void add(std::optional<std::int64_t> total, std::int64_t span_ns,
                          std::int64_t steps_ns, bool is_mixed) noexcept {
    const std::optional<std::int64_t> before = std::exchange(total_, total);
    last_share_.reset();
    if (!total || span_ns <= 0 || (!before && rate_ < 0)) return;
    const auto used =
        static_cast<double>(before ? (std::max)(*total - *before, std::int64_t{0}) : INT64_MAX);
    const double rate = used / static_cast<double>(span_ns);
    if (before && !is_mixed && steps_ns > 0) rate_ = rate;
    const double share =
        (std::min)(used, static_cast<double>(steps_ns) * (rate_ < 0 ? rate : rate_));
    last_share_ = static_cast<std::int64_t>(share);
    unreported_ = (std::max)(unreported_.value_or(0) + *last_share_, std::int64_t{0});
  }

  [[nodiscard]] std::optional<std::int64_t> last_share() const noexcept { return last_share_; }

  /// The next reading is of another total.
  void forget_total() noexcept { total_.reset(); }

  std::optional<std::int64_t> report(bool for_good) noexcept {
    return for_good ? std::exchange(unreported_, std::nullopt) : unreported_;
  }

 private:
  std::optional<std::int64_t> total_;
  std::optional<std::int64_t> unreported_;
  std::optional<std::int64_t> last_share_;
  double rate_ = -1;  ///< Per nanosecond, when last the steps had the time to themselves.
};

/// Also books the meter's own time, from which it tells the wait for a CPU. It asks the system only
/// where the meter leaves the ordinary way anyway: at records and pauses.
class StepUsage {
 public:
  /// Time that is not a step's is worth a reading from this length on.
  static constexpr std::int64_t long_ns = 1'000'000;

  /// CPU time would make no sense beside a manual clock's.
  StepUsage(TimeLedger& ledger, const UsageSource& source, bool has_real_clock) noexcept
      : ledger_(ledger), source_(source), has_real_clock_(has_real_clock) {}

  /// Follows a stamp, and takes `meter` time. Of such time since the last reading, the meter spent
  /// `asleep_ns` asleep in its work, and `turn_ns` waiting for its turn.
  STEPMETER_RARE void read(std::int64_t asleep_ns = 0, std::int64_t turn_ns = 0) noexcept {
    const TimeParts& parts = ledger_.parts;
    const std::int64_t now_ns = ledger_.elapsed_ns();
    const std::int64_t span_ns = now_ns - std::exchange(read_at_ns_, now_ns);
    if (!has_real_clock_) return;
    const std::int64_t all_others_ns = parts.outside + parts.aborted + parts.paused;
    const std::int64_t others_ns = all_others_ns - std::exchange(others_ns_, all_others_ns);
    const std::int64_t steps_ns =
        span_ns - others_ns - (parts.meter - std::exchange(meter_ns_, parts.meter));
    const std::int64_t mixed_in_ns = others_ns + turn_ns;
    const GuestScope guest;
    if (std::exchange(thread_, std::this_thread::get_id()) != std::this_thread::get_id()) {
      cpu_wait_.forget_total();
      known_wait_ns_.reset();
    }
    cpu_.add(source_.cpu_ns(), span_ns, steps_ns, mixed_in_ns + asleep_ns > span_ns / 50);
    std::optional<std::int64_t> wait_ns = source_.cpu_wait_ns();
    // A wait in this reading is in the next step's time, and so belongs to the next reading.
    if (const std::int64_t held_up_ns = book_work(ledger_.set_aside()); held_up_ns > 0) {
      wait_ns = *known_wait_ns_ - held_up_ns;
    } else {
      known_wait_ns_ = wait_ns;
    }
    cpu_wait_.add(wait_ns, steps_ns + mixed_in_ns, steps_ns, mixed_in_ns > span_ns / 50);
  }

  /// For the time since the last stamp, in which the meter was at work.
  STEPMETER_RARE void book_own_work() noexcept {
    const std::int64_t ns = ledger_.set_aside();
    const std::int64_t own_ns = ns - book_work(ns);
    if (own_ns >= long_ns) read(own_ns);  // It has slept, as in a write to a full pipe.
  }

  /// For the time since the last stamp, in which it waited for its turn of `stepmeter ab`.
  STEPMETER_RARE void book_turn() noexcept {
    const std::int64_t ns = ledger_.set_aside();
    ledger_.parts.meter += ns;
    read(0, ns);
  }

  /// For the interval that closes at the last stamp. A very short one gets no reading unless it
  /// `ends_stage`, so its share goes to a later one, and its memory is that of an earlier one.
  Usage of_interval(bool ends_stage) noexcept {
    constexpr std::int64_t very_short_ns = 5'000'000;
    constexpr std::int64_t longest_gap_ns = 100'000'000;
    const std::int64_t now_ns = ledger_.elapsed_ns();
    const bool is_short = now_ns - std::exchange(interval_at_ns_, now_ns) < very_short_ns;
    if (is_short && !ends_stage && now_ns < memory_at_ns_ + longest_gap_ns)
      return {std::nullopt, std::nullopt, memory_bytes_};
    return report(true);
  }

  /// Since the last reading. It counts for its interval too.
  Usage of_last_step() noexcept {
    read();
    return {cpu_.last_share(), cpu_wait_.last_share(), memory_bytes_};
  }

  /// The same steps count for their interval again.
  Usage of_progress() noexcept { return report(false); }

 private:
  /// The kernel often sees in one of the meter's calls that the thread's time is up. The wait for a
  /// CPU that follows would have come without the meter too, so it stays in the steps. Returns it.
  STEPMETER_RARE std::int64_t book_work(std::int64_t ns) noexcept {
    constexpr std::int64_t longer_than_work_ns = 200'000;
    std::int64_t held_up_ns = 0;
    if (ns >= longer_than_work_ns && known_wait_ns_ && thread_ == std::this_thread::get_id()) {
      const GuestScope guest;
      const std::int64_t before_ns = *known_wait_ns_;
      known_wait_ns_ = source_.cpu_wait_ns().value_or(before_ns);
      held_up_ns = (std::min)(*known_wait_ns_ - before_ns, ns);
    }
    ledger_.put_back(held_up_ns);
    ledger_.parts.meter += ns - held_up_ns;
    return held_up_ns;
  }

  STEPMETER_RARE Usage report(bool for_good) noexcept {
    const GuestScope guest;
    memory_at_ns_ = ledger_.elapsed_ns();
    memory_bytes_ = source_.memory_bytes();
    read();
    if (!has_real_clock_) ledger_.parts.meter += ledger_.set_aside();
    return {cpu_.report(for_good), cpu_wait_.report(for_good), memory_bytes_,
            memory_bytes_.has_value()};
  }

  TimeLedger& ledger_;
  const UsageSource& source_;
  bool has_real_clock_;
  StepShare cpu_;
  StepShare cpu_wait_;
  std::thread::id thread_;
  std::optional<std::int64_t> known_wait_ns_;  ///< That thread's total, when last it was asked.
  std::int64_t read_at_ns_ = 0;
  std::int64_t others_ns_ = 0;  ///< At the last reading, as is the next.
  std::int64_t meter_ns_ = 0;
  std::int64_t interval_at_ns_ = 0;
  std::int64_t memory_at_ns_ = INT64_MIN;
  std::optional<std::int64_t> memory_bytes_;
};

}  // namespace detail
STEPMETER_NAMESPACE_END
