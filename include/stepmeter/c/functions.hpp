// Defines the functions of stepmeter.h. Only implementation.hpp includes it.
#pragma once

#include <cstdint>
#include <cstring>
#include <memory>
#include <new>
#include <optional>

#include "stepmeter/c/open_parts.hpp"
#include "stepmeter/c/options.hpp"
#include "stepmeter/runtime.hpp"
#include "stepmeter/stepmeter.h"

// NOLINTBEGIN(misc-definitions-in-headers, readability-identifier-naming)

/// Owns an engine, and what a C++ program would keep in its scope objects.
struct stepmeter_meter {
  using Kind = stepmeter::detail::OpenParts::Kind;
  using Ticket = stepmeter::detail::Ticket;

  STEPMETER_HOT void begin_step(std::int64_t samples, bool tick) noexcept {
    if (STEPMETER_RARELY(!engine->begin_step(samples, tick))) {
      ++idle_steps;
      pause_had_steps = true;
      return;
    }
    if (STEPMETER_RARELY(in_step)) parts.end_step();  // The engine has ended it.
    idle_steps = 0;
    in_step = true;
    logs = engine->closes_interval();
    step_number = engine->number();
  }

  STEPMETER_HOT void end_step() noexcept {
    if (STEPMETER_RARELY(idle_steps > 0)) {
      --idle_steps;
    } else if (STEPMETER_RARELY(!in_step)) {
      engine->misuse("stepmeter_step_end was called with no step open");
    } else {
      in_step = false;
      parts.end_step();
      engine->end_step(step_number);
    }
  }

  template <class Begin>
  STEPMETER_HOT void begin_part(Kind kind, Begin begin) noexcept {
    if (STEPMETER_RARELY(!parts.has_room()))
      engine->misuse("over 256 phases are open, and further ones record nothing. End each one");
    parts.push(kind, parts.has_room() ? begin() : 0);
  }

  STEPMETER_HOT void end_part(Kind kind, const char* misuse) noexcept {
    const std::optional<Ticket> ticket = parts.pop(kind);
    if (STEPMETER_RARELY(!ticket)) return engine->misuse(misuse);
    if (*ticket != 0) engine->end_part(*ticket);
  }

  void begin_pause(const char* name) noexcept {
    if (open_pauses++ > 0) return;
    pause = engine->begin_pause(name);
    parts_before_pause = parts.depth();
    pause_had_steps = false;
  }

  /// What began in the pause must not take the ends of what began before it.
  void end_pause() noexcept {
    if (open_pauses == 0)
      return engine->misuse("stepmeter_pause_end was called with no pause open");
    if (--open_pauses > 0) return;
    engine->end_pause(pause);
    if (idle_steps == 0 && parts.depth() <= parts_before_pause) return;
    engine->misuse("a pause ended before a step or phase that began in it, which was ended too");
    idle_steps = 0;
    parts.cut_to(parts_before_pause);
  }

  /// Whether a step is open that records. With none open at all, it warns.
  [[nodiscard]] bool records_step() const noexcept {
    if (!in_step && idle_steps == 0) {
      engine->misuse(
          "a metric, count or other figure of a step was given outside any step, and is left out. "
          "Give it before stepmeter_step_end");
    }
    return in_step && idle_steps == 0;
  }

  static const char* name_or_default(const char* name) noexcept {
    return name != nullptr ? name : "unnamed";
  }

  static stepmeter_meter* open(const stepmeter_options* given, stepmeter::detail::Build build) {
    build.scopes_unwind = false;
    const stepmeter_options complete = stepmeter::detail::complete_c_options(given);
    const char* problem = given != nullptr && given->size == 0
                              ? "the options are ignored. Start from stepmeter_default_options()"
                              : nullptr;
    stepmeter::Options options = stepmeter::detail::options_from_c(complete, problem);
    auto meter = std::make_unique<stepmeter_meter>();
    if (complete.sync != nullptr) {
      options.sync = [self = meter.get(), sync = complete.sync, data = complete.sync_data] {
        const auto leave = [](bool* in_sync) { *in_sync = false; };
        const std::unique_ptr<bool, decltype(leave)> until_return(&(self->in_sync = true), leave);
        sync(data);
      };
    }
    meter->engine = stepmeter::detail::start_engine(std::move(options), build);
    if (problem != nullptr) meter->engine->misuse(problem);
    return meter.release();
  }

  static stepmeter_meter* open_or_null(const stepmeter_options* given, const char* compiler,
                                       std::optional<bool> optimised) noexcept {
#if STEPMETER_USES_EXCEPTIONS
    try {
      return open(given, stepmeter::detail::build_with(compiler, optimised));
    } catch (const std::exception&) {
      return nullptr;
    }
#else
    return open(given, stepmeter::detail::build_with(compiler, optimised));
#endif
  }

  stepmeter::detail::Engine* engine = nullptr;
  std::int64_t step_number = 0;
  std::int64_t idle_steps = 0;  ///< Open steps that record nothing, such as those in a pause.
  bool in_step = false;
  bool logs = false;
  bool in_sync = false;
  std::int64_t open_pauses = 0;  ///< They need not nest with steps, and only the outermost records.
  Ticket pause = 0;
  std::size_t parts_before_pause = 0;
  bool pause_had_steps = false;
  stepmeter::detail::OpenParts parts;
};

void stepmeter_options_init(stepmeter_options* options, size_t size) {
  if (options == nullptr) return;
  stepmeter_options defaults = stepmeter::detail::default_c_options();
  defaults.size = size;
  std::memset(options, 0, size);
  std::memcpy(options, &defaults, (std::min)(size, sizeof defaults));
}

// The brackets keep the macro of the same name away.
stepmeter_meter*(stepmeter_open)(const stepmeter_options* options) {
  return stepmeter_meter::open_or_null(options, "unknown", std::nullopt);
}

stepmeter_meter* stepmeter_open_from(const stepmeter_options* options, const char* compiler,
                                     int optimised) {
  return stepmeter_meter::open_or_null(options, compiler != nullptr ? compiler : "unknown",
                                       optimised != 0);
}

void stepmeter_close(stepmeter_meter* meter, stepmeter_status status) {
  using stepmeter::Status;
  if (meter == nullptr) return;
  if (meter->in_sync)
    return meter->engine->misuse("stepmeter_close was called from sync, and is ignored");
  if (meter->open_pauses > 0 && meter->pause_had_steps) {
    meter->engine->misuse(
        "a pause was never ended, and the steps after its beginning are in no figure. Call "
        "stepmeter_pause_end on every way out of it");
    if (status == STEPMETER_OK) status = STEPMETER_FAILED;
  }
  meter->engine->finish(status == STEPMETER_OK            ? Status::ok
                        : status == STEPMETER_INTERRUPTED ? Status::interrupted
                                                          : Status::failed);
  meter->engine->destroy();
  delete meter;
}

void stepmeter_step_begin(stepmeter_meter* meter, int64_t samples) {
  if (meter != nullptr) meter->begin_step(samples, false);
}

void stepmeter_step_end(stepmeter_meter* meter) {
  if (meter != nullptr) meter->end_step();
}

void stepmeter_tick(stepmeter_meter* meter, int64_t samples) {
  stepmeter_tick_begin(meter, samples);
  stepmeter_step_end(meter);
}

void stepmeter_tick_begin(stepmeter_meter* meter, int64_t samples) {
  if (meter != nullptr) meter->begin_step(samples, true);
}

void stepmeter_add(stepmeter_meter* meter, int64_t samples) {
  if (meter != nullptr && meter->records_step()) meter->engine->add(meter->step_number, samples);
}

void stepmeter_count(stepmeter_meter* meter, const char* name, double amount) {
  if (meter != nullptr && meter->records_step())
    meter->engine->count(meter->step_number, stepmeter_meter::name_or_default(name), amount);
}

void stepmeter_flops(stepmeter_meter* meter, double amount) {
  if (meter != nullptr && meter->records_step()) meter->engine->flops(meter->step_number, amount);
}

void stepmeter_metric(stepmeter_meter* meter, const char* name, double value) {
  if (meter == nullptr) return;
  name = stepmeter_meter::name_or_default(name);
  if (meter->open_pauses > 0) return meter->engine->pause_metric(meter->pause, name, value);
  if (meter->records_step()) meter->engine->metric(meter->step_number, name, value);
}

void stepmeter_discard(stepmeter_meter* meter) {
  if (meter != nullptr && meter->records_step()) meter->engine->discard(meter->step_number);
}

int stepmeter_logs(const stepmeter_meter* meter) {
  return meter != nullptr && meter->idle_steps == 0 && meter->logs ? 1 : 0;
}

int64_t stepmeter_step_number(const stepmeter_meter* meter) {
  return meter != nullptr && meter->idle_steps == 0 ? meter->step_number : 0;
}

void stepmeter_phase_begin(stepmeter_meter* meter, const char* name) {
  if (meter == nullptr) return;
  meter->begin_part(stepmeter_meter::Kind::phase, [&] {
    return meter->engine->begin_phase(stepmeter_meter::name_or_default(name));
  });
}

void stepmeter_phase_end(stepmeter_meter* meter) {
  if (meter != nullptr)
    meter->end_part(stepmeter_meter::Kind::phase,
                    "stepmeter_phase_end was called with no phase open");
}

void stepmeter_transfer_begin(stepmeter_meter* meter, const char* name, int64_t bytes) {
  if (meter == nullptr) return;
  meter->begin_part(stepmeter_meter::Kind::phase, [&] {
    return meter->engine->begin_transfer(stepmeter_meter::name_or_default(name), bytes);
  });
}

void stepmeter_transfer_end(stepmeter_meter* meter) {
  if (meter != nullptr)
    meter->end_part(stepmeter_meter::Kind::phase,
                    "stepmeter_transfer_end was called with no transfer open");
}

void stepmeter_reading_begin(stepmeter_meter* meter) {
  if (meter == nullptr) return;
  meter->begin_part(stepmeter_meter::Kind::reading, [&] { return meter->engine->begin_reading(); });
}

void stepmeter_reading_end(stepmeter_meter* meter) {
  if (meter != nullptr)
    meter->end_part(stepmeter_meter::Kind::reading,
                    "stepmeter_reading_end was called with no reading open");
}

void stepmeter_pause_begin(stepmeter_meter* meter, const char* name) {
  if (meter != nullptr) meter->begin_pause(name != nullptr ? name : "pause");
}

void stepmeter_pause_end(stepmeter_meter* meter) {
  if (meter != nullptr) meter->end_pause();
}

void stepmeter_epoch(stepmeter_meter* meter, int64_t number) {
  if (meter != nullptr) meter->engine->epoch(number);
}

int stepmeter_done(const stepmeter_meter* meter) {
  return meter != nullptr && meter->engine->done() ? 1 : 0;
}

stepmeter_clock* stepmeter_clock_new() { return new (std::nothrow) stepmeter_clock; }

void stepmeter_clock_advance(stepmeter_clock* clock, int64_t nanoseconds) {
  if (clock != nullptr) clock->advance(std::chrono::nanoseconds(nanoseconds));
}

void stepmeter_clock_free(stepmeter_clock* clock) { delete clock; }

// NOLINTEND(misc-definitions-in-headers, readability-identifier-naming)
