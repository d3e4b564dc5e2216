// Asks CUDA's devices whether they have work, and waits for them, but never for ever.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "stepmeter/system/cuda_driver.hpp"
#include "stepmeter/system/process.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

/// From best to worst. It is `unknown` if nobody may ask, as during a graph capture.
enum class DeviceState { absent, idle, unknown, busy };

/// Owns one mark in this thread's context, or if it has none, in each device's. A wait that reaches
/// its limit returns `busy`, so a limit of 0 only asks.
class CudaWait {
 public:
  bool has_context() noexcept {
    return in_each(true, &CudaWait::find_nothing) == DeviceState::idle;
  }

  STEPMETER_COLD void describe(ByName<std::string>& description) {
    driver_.in_contexts(true, [&] { return driver_.describe(description), true; });
  }

  /// For the default stream and the blocking ones. It enqueues nothing.
  DeviceState await_idle(std::int64_t limit_ns) noexcept {
    return in_each(true, &CudaWait::poll_streams, limit_ns);
  }

  /// Moves the mark behind the work so far. In a blocking stream of our own it follows the default
  /// stream, and holds up nothing. In the default stream it follows the blocking streams too, but
  /// makes each of them wait for the others.
  void mark(bool follows_blocking_streams) noexcept {
    follows_blocking_streams_ = follows_blocking_streams;
    in_each(true, &CudaWait::move_mark);
  }

  DeviceState await_mark(std::int64_t limit_ns) noexcept {
    return in_each(true, &CudaWait::poll_mark, limit_ns);
  }

  /// For every stream of every active context. It would break any thread's graph capture.
  DeviceState await_all_streams(std::int64_t limit_ns) noexcept {
    return in_each(false, &CudaWait::poll_context, limit_ns);
  }

  /// For how long the last wait saw work.
  [[nodiscard]] std::int64_t busy_ns() const noexcept { return busy_ns_; }

  void release() noexcept { in_each(false, &CudaWait::destroy_mark); }

 private:
  using Handle = CudaDriver::Handle;
  static constexpr unsigned without_timing = 2;

  struct Mark {
    unsigned long long context = 0;  ///< That of a context which has died is never touched again.
    Handle stream = nullptr;
    Handle event = nullptr;
  };

  /// The actions, which follow, work in the current context and return a result of the driver's.
  STEPMETER_RARE DeviceState in_each(bool own_suffices, int (CudaWait::*action)(),
                                     std::int64_t limit_ns = 0) noexcept {
    const GuestScope guest;
    DeviceState worst = DeviceState::absent;
    limit_ns_ = limit_ns;
    busy_ns_ = 0;
    driver_.in_contexts(own_suffices, [&] {
      const int result = (this->*action)();
      worst = (std::max)(worst, result == CudaDriver::success     ? DeviceState::idle
                                : result == CudaDriver::not_ready ? DeviceState::busy
                                                                  : DeviceState::unknown);
      return worst == DeviceState::busy;
    });
    return worst;
  }

  int find_nothing() { return CudaDriver::success; }
  int poll_streams() { return driver_.await(nullptr, limit_ns_, busy_ns_); }

  int poll_mark() {
    const Mark* mark = mark_of(driver_.context_id());
    return mark != nullptr && mark->event != nullptr
               ? driver_.await(mark->event, limit_ns_, busy_ns_)
               : CudaDriver::success;
  }

  STEPMETER_COLD int move_mark() {
    const unsigned long long context = driver_.context_id();
    Mark* mark = mark_of(context);
    if (context == 0 || !may_enqueue()) return CudaDriver::not_found;
    if (mark == nullptr) {
      *(mark = &marks_[marks_made_++ % marks_.size()]) = {context};
      if (driver_.call(CudaDriver::create_stream, &mark->stream, 0U) == CudaDriver::success)
        driver_.call(CudaDriver::create_event, &mark->event, without_timing);
    }
    return driver_.call(CudaDriver::record_event, mark->event,
                        follows_blocking_streams_ ? CudaDriver::legacy_stream() : mark->stream);
  }

  STEPMETER_COLD int destroy_mark() {
    if (Mark* mark = mark_of(driver_.context_id()); mark != nullptr && mark->event != nullptr) {
      driver_.call(CudaDriver::destroy_event, mark->event);
      driver_.call(CudaDriver::destroy_stream, mark->stream);
      *mark = {};
    }
    return CudaDriver::success;
  }

  STEPMETER_COLD int poll_context() {
    Handle event = nullptr;
    if (!may_enqueue() ||
        driver_.call(CudaDriver::create_event, &event, without_timing) != CudaDriver::success)
      return CudaDriver::not_found;
    int result = driver_.call(CudaDriver::record_context, driver_.current_context(), event);
    if (result == CudaDriver::success) result = driver_.await(event, limit_ns_, busy_ns_);
    if (result == CudaDriver::not_found) {  // A driver before 12.5.
      const std::int64_t start_ns = steady_ns();
      result = driver_.call(CudaDriver::synchronize_context);
      busy_ns_ += steady_ns() - start_ns;
    }
    driver_.call(CudaDriver::destroy_event, event);
    return result;
  }

  [[nodiscard]] bool may_enqueue() const noexcept {
    return driver_.check_stream(CudaDriver::legacy_stream()) == CudaDriver::success;
  }

  Mark* mark_of(unsigned long long context) noexcept {
    for (Mark& mark : marks_) {
      if (mark.context == context) return &mark;
    }
    return nullptr;
  }

  CudaDriver driver_;
  std::array<Mark, 16> marks_{};
  std::size_t marks_made_ = 0;
  bool follows_blocking_streams_ = false;
  std::int64_t limit_ns_ = 0;
  std::int64_t busy_ns_ = 0;
};

}  // namespace detail
STEPMETER_NAMESPACE_END
