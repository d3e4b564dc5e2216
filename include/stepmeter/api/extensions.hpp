// The ways to extend a meter. The built-in logs, NVTX and device back ends use the same ones.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "stepmeter/api/records.hpp"

STEPMETER_NAMESPACE_BEGIN

/// Takes records. Its time is booked as `meter`; an exception from it becomes one warning.
class Sink {
 public:
  virtual ~Sink() = default;
  virtual void on_run(const Run& /*run*/) {}
  virtual void on_interval(const Interval& /*interval*/) {}
  virtual void on_summary(const Summary& /*summary*/) {}
  /// The open interval so far, when no record has come for 30 s.
  virtual void on_progress(const Interval& /*so_far*/) {}
  /// The first pause of its name begins, or one of a name that has taken a second, or the time
  /// after a `steps()` range, which has the name `outside`.
  virtual void on_pause(const PauseStart& /*pause*/) {}
};

/// Adds to a record before the sinks see it.
class Probe {
 public:
  virtual ~Probe() = default;
  virtual void on_run(Run& /*run*/) {}
  virtual void on_interval(Interval& /*interval*/) {}
  virtual void on_summary(Summary& /*summary*/) {}
};

/// A stretch of time inside a profiling window, or the window itself.
struct Range {
  enum class Kind { window, reader, step, phase, reading, pause, transfer, span };

  Kind kind = Kind::window;
  std::string_view name;      ///< Followed by a NUL, and valid until the meter is destroyed.
  std::int64_t step = 0;      ///< The step that it belongs to; for a window, the first.
  std::int64_t begin_ns = 0;  ///< Since the run started.
  std::int64_t end_ns = 0;    ///< Set for `pop` only.
  std::int64_t bytes = 0;     ///< Of a transfer.
  std::int64_t stream = 0;    ///< Of a span: streams are numbered in order of first use.
};

/// Takes ranges, strictly nested: each push gets one pop, and the outermost is a window.
class Profiler {
 public:
  virtual ~Profiler() = default;
  virtual void push(const Range& range) = 0;
  virtual void pop(const Range& range) = 0;
  /// A device span of a profiled step, once its times are known: perhaps after the window.
  virtual void on_span(const Range& /*span*/) {}
};

/// Times stretches of a device's streams with events. A slot holds the events of one span, and
/// is used again once `read` has said anything but `pending`. It serves one meter.
class DeviceEvents {
 public:
  struct Times {
    enum class State { pending, done, lost };

    State state = State::pending;
    std::int64_t begin_ns = 0;  ///< On the device's clock.
    std::int64_t end_ns = 0;
    bool exact = false;  ///< False if it may include time spent waiting for the device.
  };

  virtual ~DeviceEvents() = default;
  /// Returns why it cannot work, or nothing. It may describe the device.
  virtual std::string start(std::size_t slots, ByName<std::string>& description) = 0;
  /// These return false if the span cannot be timed. `event` is the program's own, or null.
  virtual bool begin(std::size_t slot, void* stream) = 0;
  virtual bool end(std::size_t slot, void* stream, void* event) = 0;
  virtual Times read(std::size_t slot, bool wait) = 0;
  /// The run has finished. Let go of the events now, as the program may reset its device next.
  virtual void stop() {}
};

STEPMETER_NAMESPACE_END
