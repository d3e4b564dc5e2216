// The phases and readings that are open in a step, innermost last.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "stepmeter/engine/range_stack.hpp"
#include "stepmeter/engine/record_builder.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

/// Identifies one opening of a scope. Zero is a scope that records nothing.
using Ticket = std::int64_t;

class PhaseStack {
 public:
  static constexpr std::int64_t no_bytes = -1;

  PhaseStack(RecordBuilder& records, TimeLedger& ledger, RangeStack& ranges, Callbacks& callbacks)
      : records_(records), ledger_(ledger), ranges_(ranges), callbacks_(callbacks) {
    top_ = frames_.data();
    ranges_.reserve(frames_.size());
  }

  [[nodiscard]] bool empty() const noexcept { return top_ == frames_.data(); }

  /// With `bytes`, it is a transfer.
  STEPMETER_HOT Ticket begin_phase(std::string_view name, std::int64_t bytes = no_bytes) noexcept {
    if (STEPMETER_RARELY(top_->refused)) return 0;
    PhaseTable::Entry* phase = records_.find_phase(name, top_->phase);
    if (STEPMETER_RARELY(phase == nullptr)) return begin_new_phase(name, bytes);
    return push({0, phase, 0, bytes, kind_of(bytes), top_->in_reading});
  }

  /// One inside another counts for nothing: that time is read time already.
  Ticket begin_reading() noexcept {
    if (top_->in_reading) return 0;
    return push({0, top_->phase, 0, no_bytes, Range::Kind::reading, true, top_->refused});
  }

  /// The usual end, of the innermost phase. Returns false if `end` is needed instead.
  STEPMETER_HOT bool end_plainly(Ticket ticket, std::int64_t step) noexcept {
    if (STEPMETER_RARELY(top_->ticket != ticket || ranges_.active())) return false;
    pop(step, ledger_.stamp_running());
    return true;
  }

  /// Ends a scope, and those open in it.
  void end(Ticket ticket, std::int64_t step) noexcept {
    const Frame* frame = top_;
    while (frame->ticket > ticket) --frame;
    if (frame->ticket != ticket) return;
    const bool innermost = frame == top_;
    const std::int64_t work_ns = ledger_.stamp();
    while (top_ >= frame) pop(step, work_ns);
    ranges_.pop_to(ranges_around_frames + static_cast<std::size_t>(top_ - frames_.data()));
    ranges_.resume_pause();
    if (!innermost) {
      callbacks_.misuse("a phase ended before a phase or reading inside it, which was ended too");
    }
  }

  void end_all(std::int64_t step, std::int64_t work_ns) noexcept {
    while (!empty()) pop(step, work_ns);
  }

  std::int64_t reader_ns = 0;  ///< Of the open step. Readings add to it.

 private:
  struct Frame {
    Ticket ticket = 0;
    PhaseTable::Entry* phase = nullptr;  ///< The innermost phase at or below this frame.
    std::int64_t begin_ns = 0;
    std::int64_t bytes = no_bytes;
    Range::Kind kind = Range::Kind::step;
    bool in_reading = false;
    bool refused = false;  ///< Its name was refused, so phases inside it would be misnamed.
  };

  static constexpr std::size_t ranges_around_frames = 2;  // The window and the step.

  static Range::Kind kind_of(std::int64_t bytes) noexcept {
    return bytes == no_bytes ? Range::Kind::phase : Range::Kind::transfer;
  }

  static std::size_t parts_of(std::string_view path) noexcept {
    return 1 + static_cast<std::size_t>(std::count(path.begin(), path.end(), '/'));
  }

  STEPMETER_HOT Ticket push(const Frame& frame) noexcept {
    *++top_ = frame;
    top_->ticket = ++tickets_;
    top_->begin_ns = ledger_.stamp_running();
    if (STEPMETER_RARELY(ranges_.active())) push_range();
    return top_->ticket;
  }

  STEPMETER_COLD void push_range() noexcept {
    if (top_->kind == Range::Kind::reading) {
      ranges_.push(top_->kind, "reading");
    } else {
      ranges_.push(top_->kind, top_->refused ? std::string_view("unnamed") : top_->phase->path,
                   (std::max)(top_->bytes, std::int64_t{0}));
    }
  }

  STEPMETER_HOT void pop(std::int64_t step, std::int64_t work_ns) noexcept {
    const Frame& frame = *top_--;
    if (STEPMETER_RARELY(frame.kind == Range::Kind::reading)) {
      reader_ns += work_ns - frame.begin_ns;
    } else if (!STEPMETER_RARELY(frame.refused)) {
      PhaseTotal& total = frame.phase->value.for_step(step);
      ++total.count;
      total.ns += work_ns - frame.begin_ns;
      if (STEPMETER_RARELY(frame.kind == Range::Kind::transfer)) {
        records_.transfer(step, frame.phase->path, frame.bytes, work_ns - frame.begin_ns);
      }
    }
  }

  /// A phase lies no deeper than its path has parts, so the nest need grow only for a new name.
  STEPMETER_COLD Ticket begin_new_phase(std::string_view name, std::int64_t bytes) noexcept {
    constexpr std::size_t spare = 3;  // The step, a reading and a refused phase.
    const std::size_t needed =
        spare + parts_of(name) + (top_->phase != nullptr ? parts_of(top_->phase->path) : 0);
    if (frames_.size() < needed) {
      callbacks_.guarded(Callbacks::own_work, [&] {
        const auto depth = top_ - frames_.data();
        ranges_.reserve(2 * needed);
        frames_.resize(2 * needed);
        top_ = frames_.data() + depth;
      });
      if (frames_.size() < needed) return 0;
    }
    PhaseTable::Entry* phase = records_.add_phase(name, top_->phase);
    return push({0, phase, 0, bytes, kind_of(bytes), top_->in_reading, phase == nullptr});
  }

  std::vector<Frame> frames_ = std::vector<Frame>(8);  ///< The first stands for the step.
  Frame* top_ = nullptr;
  Ticket tickets_ = 0;
  RecordBuilder& records_;
  TimeLedger& ledger_;
  RangeStack& ranges_;
  Callbacks& callbacks_;
};

}  // namespace detail
STEPMETER_NAMESPACE_END
