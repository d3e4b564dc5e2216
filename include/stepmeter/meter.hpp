// Meter and its scopes, on the standard library alone: for source files that do not call open().
#pragma once

#include <cstdlib>
#include <exception>
#include <string_view>
#include <utility>

#include "stepmeter/api/options.hpp"
#include "stepmeter/api/recorder.hpp"
#include "stepmeter/api/scopes.hpp"
#include "stepmeter/api/steps.hpp"

STEPMETER_NAMESPACE_BEGIN

/// Meters one training loop, from one thread at a time. One that is default-constructed, moved from
/// or finished does nothing.
class [[nodiscard]] Meter {
 public:
  Meter() = default;

  /// Programs call `open` instead.
  explicit Meter(detail::Engine* engine) noexcept : engine_(engine) {}

  Meter(Meter&&) noexcept = default;

  Meter& operator=(Meter&& other) noexcept {
    if (this == &other) return *this;
    close();
    engine_ = std::move(other.engine_);
    return *this;
  }

  ~Meter() { close(); }

  /// Call it when the batch has arrived: reader_cost ends here. `samples` are this rank's.
  [[nodiscard]] STEPMETER_HOT Step step(detail::Count samples = 0) noexcept {
    return detail::begin_step(engine_.get(), samples.value, false);
  }

  /// `for (auto&& [step, batch] : meter.steps(loader))` takes a step for each batch of any range.
  /// Advancing the range is the read, and the time between two ranges is no step's. The loop also
  /// ends when `done()` is true.
  template <class Batches>
  Steps<Batches> steps(Batches&& batches) {
    return Steps<Batches>(std::forward<Batches>(batches), engine_.get());
  }

  /// A step whose reader_cost is unknown, for after-step callbacks. It may be dropped at once.
  STEPMETER_HOT Step tick(detail::Count samples = 0) noexcept {
    return detail::begin_step(engine_.get(), samples.value, true);
  }

  STEPMETER_HOT Phase phase(std::string_view name) noexcept {
    return scope<Phase>(engine_ ? engine_->begin_phase(name) : 0);
  }

  /// A phase that also keeps its size, so that latency and bandwidth can be told apart.
  Phase transfer(std::string_view name, detail::Count bytes) noexcept {
    return scope<Phase>(engine_ ? engine_->begin_transfer(name, bytes.value) : 0);
  }

  /// `stream` is a `cudaStream_t` or a `cl_command_queue`. It needs `Options::device_events`.
  Span span(std::string_view name, void* stream = nullptr) noexcept {
    return scope<Span>(engine_ ? engine_->begin_span(name, stream) : 0);
  }

  Reading reading() noexcept { return scope<Reading>(engine_ ? engine_->begin_reading() : 0); }

  Pause pause(std::string_view name = "pause") noexcept {
    return scope<Pause>(engine_ ? engine_->begin_pause(name) : 0);
  }

  /// Labels the steps that follow and restarts the reader's clock, unless `number` is unchanged.
  void epoch(detail::Count number) noexcept {
    if (engine_) engine_->epoch(number.value);
  }

  /// True once the last step asked for has begun. Beginning another then exits the process.
  [[nodiscard]] bool done() const noexcept { return engine_ && engine_->done(); }

  /// Its `steps` is 0 until the first has closed. The next to close overwrites it.
  [[nodiscard]] const Interval& last_interval() const noexcept {
    static const Interval none;
    return engine_ ? engine_->last_interval() : none;
  }

  /// Ends every scope and the run, and writes the summary. Later calls return the same one.
  Summary finish(Status status = Status::ok) {
    return engine_ ? engine_->finish(status) : Summary();
  }

 private:
  template <class Scope>
  STEPMETER_HOT Scope scope(detail::Ticket ticket) noexcept {
    return Scope(ticket != 0 ? engine_.get() : nullptr, ticket);
  }

  void close() noexcept {
    if (engine_) engine_->close();
  }

  detail::SharedEnginePtr engine_;
};

STEPMETER_NAMESPACE_END
