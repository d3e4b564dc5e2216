// Describes a run from its settings and its process.
#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "stepmeter/api/options.hpp"
#include "stepmeter/basics/text.hpp"
#include "stepmeter/engine/name_table.hpp"
#include "stepmeter/system/process.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

STEPMETER_COLD inline std::optional<std::string> unless_empty(const std::string& text) {
  return text.empty() ? std::nullopt : std::optional(text);
}

/// All that needs no look at the machine.
STEPMETER_COLD inline void describe_run(const Options& options, Run& run) {
  run.rank = options.rank.value_or(0);
  run.name = options.name;
  run.unit = options.unit;
  run.world_size = options.world_size.value_or(1);
  run.job = unless_empty(options.job);
  run.tags = options.tags;
  run.options.log_every = options.log_every;
  run.options.warmup_steps = options.warmup_steps;
  run.options.first_step = options.first_step;
  run.options.max_steps = options.max_steps;
  run.options.profile = unless_empty(options.profile);
  run.options.ranks_per_replica = options.ranks_per_replica;
  run.options.sync = static_cast<bool>(options.sync);
  run.options.device = unless_empty(options.device);
  run.options.flops_per_sample = options.flops_per_sample;
  run.options.peak_flops = options.peak_flops;
  run.options.total_steps = options.total_steps;
  run.context.version = STEPMETER_VERSION;
}

/// Sets the start time, and an id that no other meter has.
STEPMETER_COLD inline void stamp_run(Run& run) {
  run.started = rfc3339(std::chrono::system_clock::now());
  run.run = fmt::format(
      "{:016x}",
      hash_name(fmt::format("{} {} {} {} {} {}", run.context.host, run.context.pid, run.rank,
                            run.started, steady_ns(), static_cast<const void*>(&run))));
}

}  // namespace detail
STEPMETER_NAMESPACE_END
