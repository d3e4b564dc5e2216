// Device spans in flight, in a ring of fixed size, and the sums of those that have come back.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "stepmeter/basics/numbers.hpp"
#include "stepmeter/engine/callbacks.hpp"
#include "stepmeter/engine/coverage.hpp"
#include "stepmeter/engine/name_table.hpp"
#include "stepmeter/engine/time_ledger.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

constexpr std::size_t span_slots = 1024;

/// Spans are numbered from 1 as they begin, and come back in that order. Only `finish` waits.
class DeviceSpans {
 public:
  STEPMETER_COLD DeviceSpans(Callbacks& callbacks, TimeLedger& ledger)
      : callbacks_(callbacks),
        ledger_(ledger),
        ring_(callbacks.device_events ? span_slots : 0),
        busy_(ring_.size()) {}

  /// Returns the span's number, or 0 if it is not timed.
  std::int64_t begin(std::string_view name, void* stream, std::int64_t step, Stage stage) noexcept {
    std::int64_t number = 0;
    if (ring_.empty()) return number;
    callbacks_.external(subject, [&] {
      // The open step may yet be aborted, so its spans stay until there is no other room.
      while (oldest_ < next_ && (at(oldest_).step < step || full()) && take_oldest(false)) {
      }
      PendingSpan pending{names_.find(name), stream_index(stream), step, stage};
      if (pending.name == nullptr) pending.name = names_.add(name);
      if (pending.name == nullptr) callbacks_.warnings->too_many_names();
      pending.enqueued_ns = ledger_.peek_ns();
      if (full() || pending.name == nullptr || pending.stream == streams_.size() ||
          !callbacks_.device_events->begin(slot(next_), stream)) {
        return drop(pending);
      }
      at(next_) = pending;
      number = next_++;
    });
    return number;
  }

  void end(std::int64_t number, void* event) noexcept {
    if (number < oldest_ || at(number).state != PendingSpan::State::open) return;
    PendingSpan& pending = at(number);
    pending.state = PendingSpan::State::lost;
    callbacks_.external(subject, [&] {
      if (callbacks_.device_events->end(slot(number), streams_[pending.stream].handle, event))
        pending.state = PendingSpan::State::sent;
      pending.enqueue_ns = ledger_.peek_ns() - pending.enqueued_ns;
    });
  }

  void abort(std::int64_t step) noexcept {
    for (std::int64_t number = next_ - 1; number >= oldest_ && at(number).step == step; --number) {
      at(number).aborted = true;
    }
  }

  /// Ends the open spans, and takes them all. Without a `wait`, those in flight are dropped.
  STEPMETER_COLD void finish(bool wait) noexcept {
    for (std::int64_t number = oldest_; number < next_; ++number) end(number, nullptr);
    callbacks_.external(subject, [&]() STEPMETER_COLD {
      while (oldest_ < next_) {
        if (!take_oldest(wait)) drop(at(oldest_++));
      }
    });
    oldest_ = next_;
  }

  [[nodiscard]] STEPMETER_COLD std::optional<DeviceTimes> times(std::int64_t batch_ns) const {
    if (ring_.empty()) return std::nullopt;
    DeviceTimes times = times_;
    for (const auto& entry : names_.entries()) {
      if (entry.value.count > 0) times.spans[entry.path] = entry.value;
    }
    times.busy_ns = busy_.total_ns();
    std::int64_t sum_ns = 0;
    for (const Stream& stream : streams_) sum_ns += times.stream_ns.emplace_back(stream.busy_ns);
    times.overlap_ns = (std::max)(std::int64_t{0}, sum_ns - times.busy_ns);
    if (times.dropped == 0 && !times.spans.empty()) {
      times.idle_share = ratio((std::max)(std::int64_t{0}, batch_ns - times.busy_ns), batch_ns);
    }
    return times;
  }

 private:
  static constexpr const char* subject = Callbacks::device_subject;
  static constexpr std::size_t max_streams = 256;

  struct PendingSpan {
    enum class State { open, sent, lost };

    NameTable<SpanTotal>::Entry* name = nullptr;
    std::size_t stream = 0;
    std::int64_t step = 0;
    Stage stage = Stage::measured;
    State state = State::open;
    bool aborted = false;
    std::int64_t enqueued_ns = 0;
    std::int64_t enqueue_ns = 0;
  };

  struct Stream {
    void* handle = nullptr;
    std::int64_t busy_ns = 0;
    std::int64_t busy_until_ns = INT64_MIN;
  };

  static std::size_t slot(std::int64_t number) noexcept {
    return static_cast<std::size_t>(number) % span_slots;
  }
  PendingSpan& at(std::int64_t number) noexcept { return ring_[slot(number)]; }
  [[nodiscard]] bool full() const noexcept { return next_ - oldest_ == std::int64_t{span_slots}; }

  /// The number of streams, if there is no room for another.
  std::size_t stream_index(void* handle) {
    std::size_t index = 0;
    while (index < streams_.size() && streams_[index].handle != handle) ++index;
    if (index == streams_.size() && index < max_streams) streams_.push_back({handle});
    return index;
  }

  void drop(const PendingSpan& pending) noexcept {
    if (pending.stage == Stage::measured && !pending.aborted) ++times_.dropped;
  }

  /// A span that the back end has lost, as when its context ended before `finish`, is dropped.
  /// Returns false if the span is not back yet.
  bool take_oldest(bool wait) {
    using State = DeviceEvents::Times::State;
    const PendingSpan& pending = at(oldest_);
    if (pending.state == PendingSpan::State::open) return false;
    const DeviceEvents::Times times = pending.state == PendingSpan::State::sent
                                          ? callbacks_.device_events->read(slot(oldest_), wait)
                                          : DeviceEvents::Times{State::lost};
    if (times.state == State::pending && !wait) return false;
    ++oldest_;
    if (times.state != State::done || times.end_ns < times.begin_ns) {
      drop(pending);
    } else if (pending.stage == Stage::profiled) {
      show(pending, times);
    } else if (pending.stage == Stage::measured && !pending.aborted) {
      book(pending, times);
    }
    return true;
  }

  void book(const PendingSpan& pending, const DeviceEvents::Times& times) noexcept {
    SpanTotal& total = pending.name->value;
    ++total.count;
    total.ns += times.end_ns - times.begin_ns;
    total.enqueue_ns += pending.enqueue_ns;
    // A span within another on its stream adds nothing.
    Stream& stream = streams_[pending.stream];
    stream.busy_ns += (std::max)(times.end_ns, stream.busy_until_ns) -
                      (std::max)(times.begin_ns, stream.busy_until_ns);
    stream.busy_until_ns = (std::max)(times.end_ns, stream.busy_until_ns);
    busy_.add(times.begin_ns, times.end_ns);
    if (!times.exact) times_.overlap_is_upper_bound = true;
    align_clocks(pending, times);
  }

  /// No span starts before it is enqueued, so the one that started soonest ties the two clocks.
  void align_clocks(const PendingSpan& pending, const DeviceEvents::Times& times) noexcept {
    device_to_host_ns_ = (std::max)(device_to_host_ns_, pending.enqueued_ns - times.begin_ns);
  }

  void show(const PendingSpan& pending, const DeviceEvents::Times& times) {
    align_clocks(pending, times);
    const Range span{Range::Kind::span,
                     pending.name->path,
                     pending.step,
                     times.begin_ns + device_to_host_ns_,
                     times.end_ns + device_to_host_ns_,
                     0,
                     static_cast<std::int64_t>(pending.stream)};
    callbacks_.tell_profilers(&Profiler::on_span, span);
  }

  Callbacks& callbacks_;
  TimeLedger& ledger_;
  std::vector<PendingSpan> ring_;
  std::int64_t oldest_ = 1;
  std::int64_t next_ = 1;
  NameTable<SpanTotal> names_;
  std::vector<Stream> streams_;
  Coverage busy_;
  DeviceTimes times_;
  std::int64_t device_to_host_ns_ = INT64_MIN;
};

}  // namespace detail
STEPMETER_NAMESPACE_END
