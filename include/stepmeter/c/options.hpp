// Turns the options of a C program, of whatever release, into `Options`.
#pragma once

#include <algorithm>
#include <cstring>
#include <string>

#include "stepmeter/api/options.hpp"
#include "stepmeter/stepmeter.h"
#include "stepmeter/system/settings.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): the name is C's.
struct stepmeter_clock : stepmeter::ManualClock {};

STEPMETER_NAMESPACE_BEGIN
namespace detail {

inline stepmeter_options default_c_options() {
  const Options defaults;
  stepmeter_options options{};
  options.size = sizeof options;
  options.enabled = options.cycle_counter = options.use_environment = options.live = 1;
  options.log_every = defaults.log_every;
  options.warmup_steps = defaults.warmup_steps;
  options.first_step = defaults.first_step;
  options.rank = -1;
  options.ranks_per_replica = defaults.ranks_per_replica;
  return options;
}

/// Fields that the program does not know of keep their defaults, and those that this release does
/// not know of are passed over.
inline stepmeter_options complete_c_options(const stepmeter_options* given) {
  stepmeter_options options = default_c_options();
  if (given != nullptr) std::memcpy(&options, given, (std::min)(given->size, sizeof options));
  return options;
}

/// All but `sync`. It sets `problem` if something is left out.
STEPMETER_COLD inline Options options_from_c(const stepmeter_options& given, const char*& problem) {
  Options options;
  const auto set = [](std::string& field, const char* text) {
    if (text != nullptr) field = text;
  };
  options.enabled = given.enabled != 0;
  options.cycle_counter = given.cycle_counter != 0;
  options.use_environment = given.use_environment != 0;
  options.live = given.live != 0;
  set(options.name, given.name);
  set(options.unit, given.unit);
  set(options.log_path, given.log_path);
  set(options.text, given.text);
  set(options.profile, given.profile);
  set(options.profile_ranks, given.profile_ranks);
  set(options.trace_path, given.trace_path);
  set(options.job, given.job);
  set(options.device, given.device);
  set(options.quiet, given.quiet);
  options.log_every = given.log_every;
  options.warmup_steps = given.warmup_steps;
  options.first_step = given.first_step;
  options.ranks_per_replica = given.ranks_per_replica;
  options.clock = given.clock;
  if (given.max_steps != 0) options.max_steps = given.max_steps;
  if (given.total_steps != 0) options.total_steps = given.total_steps;
  if (given.rank != -1) options.rank = given.rank;
  if (given.world_size != 0) options.world_size = given.world_size;
  if (bits_of(given.flops_per_sample) != 0) options.flops_per_sample = given.flops_per_sample;
  if (bits_of(given.peak_flops) != 0) options.peak_flops = given.peak_flops;
  if (const auto tags = parse_tags(given.tags != nullptr ? given.tags : "")) {
    options.tags = *tags;
  } else {
    problem = "options.tags is ignored. It takes name=value pairs, as in commit=abc,precision=fp16";
  }
  return options;
}

}  // namespace detail
STEPMETER_NAMESPACE_END
