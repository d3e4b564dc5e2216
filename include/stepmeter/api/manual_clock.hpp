// The two sources of time that a program can see: the steady clock, and one for tests.
#pragma once

#include <chrono>
#include <cstdint>

#include "stepmeter/api/version.hpp"

STEPMETER_NAMESPACE_BEGIN

/// A clock that moves only when told to. It must outlive whatever reads it.
class ManualClock {
 public:
  /// Time never runs backwards: a negative duration is ignored.
  template <class Rep, class Period>
  void advance(std::chrono::duration<Rep, Period> duration) noexcept {
    if (duration.count() > 0) now_ += std::chrono::round<std::chrono::nanoseconds>(duration);
  }

  [[nodiscard]] std::chrono::nanoseconds now() const noexcept { return now_; }

 private:
  std::chrono::nanoseconds now_{0};
};

namespace detail {

inline std::int64_t steady_ns() noexcept {
  const auto now = std::chrono::steady_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::nanoseconds>(now).count();
}

}  // namespace detail
STEPMETER_NAMESPACE_END
