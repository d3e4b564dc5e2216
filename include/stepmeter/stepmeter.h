/* stepmeter for C99. docs/c.md is its manual. A null meter does nothing in every function. */
#ifndef STEPMETER_H
#define STEPMETER_H

/* NOLINTBEGIN(modernize-*, readability-identifier-naming): this is C. */
#include <stddef.h>
#include <stdint.h>

#include "stepmeter/api/build.h"

#ifdef __cplusplus
extern "C" {
#endif

/* One run. It belongs to one thread at a time. */
typedef struct stepmeter_meter stepmeter_meter;

/* A clock for tests, which moves only when told to. */
typedef struct stepmeter_clock stepmeter_clock;

typedef enum stepmeter_status {
  STEPMETER_OK,
  STEPMETER_FAILED,
  STEPMETER_INTERRUPTED
} stepmeter_status;

/* Start from stepmeter_default_options(). The fields are those of docs/api.md. A null string keeps
 * the default, and strings are copied. Later releases add fields only at the end. */
typedef struct stepmeter_options {
  size_t size; /* Tells the library which fields the program was compiled with. */
  int enabled;
  int cycle_counter;
  int use_environment;
  const char* name;
  const char* unit;
  const char* log_path;
  const char* text;
  int64_t log_every;
  int64_t warmup_steps;
  int64_t first_step;
  int64_t max_steps;   /* 0 for none. */
  int64_t total_steps; /* 0 for none. */
  const char* profile;
  const char* profile_ranks;
  const char* trace_path;
  int64_t rank;       /* -1 for the launcher's. */
  int64_t world_size; /* 0 for the launcher's. */
  const char* job;
  int64_t ranks_per_replica;
  const char* tags;         /* Such as "commit=abc,precision=fp16". */
  void (*sync)(void* data); /* Waits for an asynchronous device. */
  void* sync_data;
  const char* device;
  double flops_per_sample; /* 0 for none. */
  double peak_flops;       /* 0 for none. */
  const char* quiet;
  const stepmeter_clock* clock; /* It must outlive the meter. */
  int live;
} stepmeter_options;

/* Fills the first `size` bytes with the defaults. For bindings from other languages. */
STEPMETER_EXPORT void stepmeter_options_init(stepmeter_options* options, size_t size);

static inline stepmeter_options stepmeter_default_options(void) {
  stepmeter_options options;
  stepmeter_options_init(&options, sizeof options);
  return options;
}

/* Starts a run. `options` may be null, and the STEPMETER_ variables override them. It returns null
 * only for want of memory. The macro tells the log how the caller was compiled. */
STEPMETER_EXPORT stepmeter_meter* stepmeter_open(const stepmeter_options* options);
STEPMETER_EXPORT stepmeter_meter* stepmeter_open_from(const stepmeter_options* options,
                                                      const char* compiler, int optimised);
#define stepmeter_open(...) \
  stepmeter_open_from(__VA_ARGS__, STEPMETER_COMPILER, STEPMETER_OPTIMISED)

/* Ends all that is open, writes the summary and frees the meter. */
STEPMETER_EXPORT void stepmeter_close(stepmeter_meter* meter, stepmeter_status status);

/* Begin a step when its batch has arrived: reader_cost ends there. */
STEPMETER_EXPORT void stepmeter_step_begin(stepmeter_meter* meter, int64_t samples);
STEPMETER_EXPORT void stepmeter_step_end(stepmeter_meter* meter);

/* For a callback that runs after each step. The first is a whole step; the second is ended by
 * stepmeter_step_end, so that it can have metrics. */
STEPMETER_EXPORT void stepmeter_tick(stepmeter_meter* meter, int64_t samples);
STEPMETER_EXPORT void stepmeter_tick_begin(stepmeter_meter* meter, int64_t samples);

/* These are about the open step. In a pause, a metric is that pause's. */
STEPMETER_EXPORT void stepmeter_add(stepmeter_meter* meter, int64_t samples);
STEPMETER_EXPORT void stepmeter_count(stepmeter_meter* meter, const char* name, double amount);
STEPMETER_EXPORT void stepmeter_flops(stepmeter_meter* meter, double amount);
STEPMETER_EXPORT void stepmeter_metric(stepmeter_meter* meter, const char* name, double value);
STEPMETER_EXPORT void stepmeter_discard(stepmeter_meter* meter);

/* These are about the step that began last: whether it closes an interval, and its number. */
STEPMETER_EXPORT int stepmeter_logs(const stepmeter_meter* meter);
STEPMETER_EXPORT int64_t stepmeter_step_number(const stepmeter_meter* meter);

/* Parts of a step. Each end is that of the innermost open part of its kind. */
STEPMETER_EXPORT void stepmeter_phase_begin(stepmeter_meter* meter, const char* name);
STEPMETER_EXPORT void stepmeter_phase_end(stepmeter_meter* meter);
STEPMETER_EXPORT void stepmeter_transfer_begin(stepmeter_meter* meter, const char* name,
                                               int64_t bytes);
STEPMETER_EXPORT void stepmeter_transfer_end(stepmeter_meter* meter);
STEPMETER_EXPORT void stepmeter_reading_begin(stepmeter_meter* meter);
STEPMETER_EXPORT void stepmeter_reading_end(stepmeter_meter* meter);

/* Time that is not training. */
STEPMETER_EXPORT void stepmeter_pause_begin(stepmeter_meter* meter, const char* name);
STEPMETER_EXPORT void stepmeter_pause_end(stepmeter_meter* meter);

STEPMETER_EXPORT void stepmeter_epoch(stepmeter_meter* meter, int64_t number);

/* Not 0 once the last step asked for has begun. Beginning another then exits the process. */
STEPMETER_EXPORT int stepmeter_done(const stepmeter_meter* meter);

STEPMETER_EXPORT stepmeter_clock* stepmeter_clock_new(void);
STEPMETER_EXPORT void stepmeter_clock_advance(stepmeter_clock* clock, int64_t nanoseconds);
STEPMETER_EXPORT void stepmeter_clock_free(stepmeter_clock* clock);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, readability-identifier-naming) */

#endif
