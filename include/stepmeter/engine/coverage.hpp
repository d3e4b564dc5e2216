// The length of a union of stretches of time that arrive nearly in order, in fixed memory.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "stepmeter/api/version.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

/// Owns the latest stretches, which never overlap, and the total of all earlier ones.
class Coverage {
 public:
  /// Exact as long as no stretch begins before more than `lateness` earlier ones have ended.
  explicit Coverage(std::size_t lateness) : lateness_(lateness) {
    pieces_.reserve(2 * lateness + 2);
  }

  void add(std::int64_t begin_ns, std::int64_t end_ns) noexcept {
    const auto first =
        std::partition_point(pieces_.begin(), pieces_.end(),
                             [&](const Piece& piece) { return piece.end_ns < begin_ns; });
    auto last = first;
    for (; last != pieces_.end() && last->begin_ns <= end_ns; ++last) {
      begin_ns = (std::min)(begin_ns, last->begin_ns);
      end_ns = (std::max)(end_ns, last->end_ns);
      total_ns_ -= last->end_ns - last->begin_ns;
    }
    total_ns_ += end_ns - begin_ns;
    pieces_.insert(pieces_.erase(first, last), {begin_ns, end_ns});
    if (pieces_.size() > 2 * lateness_) {
      pieces_.erase(pieces_.begin(), pieces_.end() - static_cast<std::ptrdiff_t>(lateness_));
    }
  }

  [[nodiscard]] std::int64_t total_ns() const noexcept { return total_ns_; }

 private:
  struct Piece {
    std::int64_t begin_ns;
    std::int64_t end_ns;
  };

  std::size_t lateness_;
  std::vector<Piece> pieces_;  ///< Ascending and apart.
  std::int64_t total_ns_ = 0;
};

}  // namespace detail
STEPMETER_NAMESPACE_END
