// The ids that `Options::quiet` can silence.
#pragma once

#include <array>
#include <string_view>

#include "stepmeter/api/version.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

constexpr std::array<std::string_view, 27> finding_ids{"bad_setting",
                                                       "misuse",
                                                       "threads_unset",
                                                       "threads_oversubscribed",
                                                       "cpu_throttled",
                                                       "cpu_contended",
                                                       "openmp_runtimes_mixed",
                                                       "reader_bound",
                                                       "stalls",
                                                       "slowing_down",
                                                       "slow_stretches",
                                                       "warmup_too_short",
                                                       "unoptimised_build",
                                                       "metric_not_finite",
                                                       "no_overlap",
                                                       "workload_too_small",
                                                       "small_transfers",
                                                       "straggler",
                                                       "aborted_steps",
                                                       "slow_after_pause",
                                                       "slow_after_window",
                                                       "ranks_wait",
                                                       "mfu_impossible",
                                                       "logs_too_often",
                                                       "device_not_awaited",
                                                       "memory_growing",
                                                       "time_outside_steps"};

}  // namespace detail
STEPMETER_NAMESPACE_END
