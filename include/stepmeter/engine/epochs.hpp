// Which epoch the latest step belongs to.
#pragma once

#include <cstdint>
#include <optional>

#include "stepmeter/api/version.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

/// Remembers the current epoch and the one before, as an interval may close after a new one is
/// named.
class Epochs {
 public:
  /// Labels the steps from `first_step` on. Returns false if the epoch is unchanged.
  bool set(std::int64_t epoch, std::int64_t first_step) noexcept {
    if (current_ == epoch) return false;
    earlier_ = of(first_step - 1);
    current_ = epoch;
    first_step_ = first_step;
    return true;
  }

  [[nodiscard]] std::optional<std::int64_t> of(std::int64_t step) const noexcept {
    return step >= first_step_ ? current_ : earlier_;
  }

 private:
  std::optional<std::int64_t> current_;
  std::optional<std::int64_t> earlier_;
  std::int64_t first_step_ = 0;
};

}  // namespace detail
STEPMETER_NAMESPACE_END
