// Matches the ends that a C program calls to its beginnings, as scope objects do in C++.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "stepmeter/api/engine.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

/// Owns the tickets of the open phases, transfers and readings, innermost last. One that records
/// nothing, such as a phase in a pause, is kept too, so that its end is not taken for another's.
class OpenParts {
 public:
  enum class Kind : std::uint8_t { phase, reading };

  /// False if a part that begins now could not be kept. It must then record nothing.
  [[nodiscard]] bool has_room() const noexcept { return size_ < parts_.size(); }

  [[nodiscard]] std::size_t depth() const noexcept { return size_ + beyond_; }

  void cut_to(std::size_t depth) noexcept {
    size_ = (std::min)(size_, depth);
    beyond_ = (std::min)(beyond_, depth - size_);
  }

  void push(Kind kind, Ticket ticket) noexcept {
    if (has_room()) {
      parts_[size_++] = {kind, ticket};
    } else {
      ++beyond_;
    }
  }

  /// Takes off the innermost part of a kind, and all in it. Empty if none is open.
  std::optional<Ticket> pop(Kind kind) noexcept {
    if (STEPMETER_RARELY(beyond_ > 0)) return --beyond_, 0;
    for (std::size_t at = size_; at-- > 0;) {
      if (parts_[at].kind == kind) return parts_[size_ = at].ticket;
    }
    return std::nullopt;
  }

  /// A step's end also ends what is open in it. Parts around the step, which record nothing, stay.
  STEPMETER_HOT void end_step() noexcept {
    if (STEPMETER_RARELY(size_ > 0)) drop_recording_parts();
  }

 private:
  struct Part {
    Kind kind = Kind::phase;
    Ticket ticket = 0;
  };

  STEPMETER_RARE void drop_recording_parts() noexcept {
    std::size_t kept = 0;
    while (kept < size_ && parts_[kept].ticket == 0) ++kept;
    size_ = kept < parts_.size() ? kept : 0;
    beyond_ = 0;
  }

  std::size_t size_ = 0;
  std::size_t beyond_ = 0;  ///< Open parts for which there was no room.
  std::array<Part, 256> parts_;
};

}  // namespace detail
STEPMETER_NAMESPACE_END
