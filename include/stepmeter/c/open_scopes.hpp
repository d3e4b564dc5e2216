// Matches the ends that a C program calls to its beginnings, as scope objects do in C++.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "stepmeter/api/engine.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

/// Owns the tickets of the open steps and of their parts, innermost last. A scope that records
/// nothing, such as a step in a pause, is kept too, so that its end is not taken for another's.
class OpenScopes {
 public:
  enum class Kind : std::uint8_t { step, phase, reading };

  struct Scope {
    Kind kind = Kind::step;
    bool records = false;
    Ticket ticket = 0;
  };

  /// False if a scope that begins now could not be kept. It must then record nothing.
  [[nodiscard]] bool has_room() const noexcept { return size_ < scopes_.size(); }

  STEPMETER_HOT void push(const Scope& scope) noexcept {
    if (STEPMETER_RARELY(!has_room())) {
      ++beyond_;
    } else {
      scopes_[size_++] = scope;
    }
  }

  /// Takes off the innermost scope of a kind, and all in it. Null if none is open.
  STEPMETER_HOT const Scope* pop(Kind kind) noexcept {
    static constexpr Scope not_kept{};
    if (STEPMETER_RARELY(beyond_ > 0)) {
      --beyond_;
      return &not_kept;
    }
    const Scope* scope = innermost(kind);
    if (scope != nullptr) size_ = static_cast<std::size_t>(scope - scopes_.data());
    return scope;
  }

  /// Null if there is none. A part is looked for only within the innermost step.
  [[nodiscard]] STEPMETER_HOT const Scope* innermost(Kind kind) const noexcept {
    for (std::size_t at = size_; at-- > 0;) {
      if (scopes_[at].kind == kind) return &scopes_[at];
      if (scopes_[at].kind == Kind::step) break;
    }
    return nullptr;
  }

  /// For a new step, with which the engine has ended any that was left open.
  STEPMETER_HOT void drop_steps() noexcept {
    beyond_ = 0;
    for (std::size_t at = 0; at < size_; ++at) {
      if (scopes_[at].kind == Kind::step) size_ = at;
    }
    if (STEPMETER_RARELY(!has_room())) size_ = 0;
  }

 private:
  std::size_t size_ = 0;
  std::size_t beyond_ = 0;  ///< Open scopes for which there was no room.
  std::array<Scope, 256> scopes_;
};

}  // namespace detail
STEPMETER_NAMESPACE_END
