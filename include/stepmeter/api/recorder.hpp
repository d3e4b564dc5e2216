// Averaging recorders: sums of time and work, from which means and rates are taken.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <utility>

#include "stepmeter/api/count.hpp"
#include "stepmeter/api/manual_clock.hpp"

STEPMETER_NAMESPACE_BEGIN

/// Sums integer nanoseconds, so its rate is total work over total time and never a mean of rates.
class AverageRecorder {
 public:
  template <class Rep, class Period>
  void record(std::chrono::duration<Rep, Period> duration, detail::Count count = 1) noexcept {
    record(std::chrono::round<std::chrono::nanoseconds>(duration), count);
  }

  void record(std::chrono::nanoseconds duration, detail::Count count = 1) noexcept {
    total_ += duration;
    count_ += count.value;
    ++records_;
  }

  /// Adds time that belongs to the records as a whole, such as a wait for a device.
  void extend(std::chrono::nanoseconds duration) noexcept { total_ += duration; }

  void reset() noexcept { *this = AverageRecorder(); }

  [[nodiscard]] std::chrono::nanoseconds total() const noexcept { return total_; }
  /// The sum of the counts.
  [[nodiscard]] std::int64_t count() const noexcept { return count_; }
  /// The number of `record` calls.
  [[nodiscard]] std::int64_t records() const noexcept { return records_; }

  /// Seconds per `record` call; empty before the first.
  [[nodiscard]] std::optional<double> average() const noexcept {
    if (records_ <= 0) return std::nullopt;
    return static_cast<double>(total_.count()) / (static_cast<double>(records_) * 1e9);
  }

  /// Count over total; empty while no time has been recorded.
  [[nodiscard]] std::optional<double> per_second() const noexcept {
    if (total_.count() <= 0) return std::nullopt;
    return static_cast<double>(count_) * 1e9 / static_cast<double>(total_.count());
  }

 private:
  std::chrono::nanoseconds total_{0};
  std::int64_t count_ = 0;
  std::int64_t records_ = 0;
};

/// Records its own lifetime in a recorder, which must outlive it.
class [[nodiscard]] ScopedTimer {
 public:
  ScopedTimer() = default;

  explicit ScopedTimer(AverageRecorder& recorder, detail::Count count = 1,
                       const ManualClock* clock = nullptr) noexcept
      : recorder_(&recorder), count_(count.value), clock_(clock), start_ns_(now_ns()) {}

  ScopedTimer(ScopedTimer&& other) noexcept
      : recorder_(std::exchange(other.recorder_, nullptr)),
        count_(other.count_),
        clock_(other.clock_),
        start_ns_(other.start_ns_) {}

  ScopedTimer& operator=(ScopedTimer&& other) noexcept {
    if (this == &other) return *this;
    end();
    recorder_ = std::exchange(other.recorder_, nullptr);
    count_ = other.count_;
    clock_ = other.clock_;
    start_ns_ = other.start_ns_;
    return *this;
  }

  ~ScopedTimer() { end(); }

  void end() noexcept {
    if (recorder_ == nullptr) return;
    recorder_->record(std::chrono::nanoseconds(now_ns() - start_ns_), count_);
    recorder_ = nullptr;
  }

 private:
  [[nodiscard]] std::int64_t now_ns() const noexcept {
    return clock_ != nullptr ? clock_->now().count() : detail::steady_ns();
  }

  AverageRecorder* recorder_ = nullptr;
  std::int64_t count_ = 0;
  const ManualClock* clock_ = nullptr;
  std::int64_t start_ns_ = 0;
};

STEPMETER_NAMESPACE_END
