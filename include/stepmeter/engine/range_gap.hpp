// The time after a `steps()` range, which is no step's unless the program says that it reads.
#pragma once

#include <cstdint>
#include <optional>

#include "stepmeter/api/engine.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

/// Is open from the end of a range until the next range or step, and sums the `reading()` scopes in
/// between. Times are work time.
class RangeGap {
 public:
  [[nodiscard]] bool is_open() const noexcept { return is_open_; }
  void open() noexcept { is_open_ = true; }

  /// This also ends a reading.
  void close() noexcept {
    is_open_ = false;
    read_ns_ = 0;
    reading_since_ns_.reset();
  }

  /// Its ticket is negative, and so is no phase's. One inside another counts for nothing.
  Ticket begin_reading(std::int64_t now_ns) noexcept {
    if (reading_since_ns_) return 0;
    reading_since_ns_ = now_ns;
    return --ticket_;
  }

  void end_reading(Ticket reading, std::int64_t now_ns) noexcept {
    if (reading != ticket_) return;
    read_ns_ = read_ns(now_ns);
    reading_since_ns_.reset();
  }

  [[nodiscard]] std::int64_t read_ns(std::int64_t now_ns) const noexcept {
    return read_ns_ + now_ns - reading_since_ns_.value_or(now_ns);
  }

 private:
  bool is_open_ = false;
  Ticket ticket_ = 0;
  std::int64_t read_ns_ = 0;
  std::optional<std::int64_t> reading_since_ns_;
};

}  // namespace detail
STEPMETER_NAMESPACE_END
