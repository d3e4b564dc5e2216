// Tells a meter whose CPU time and memory it logs.
#pragma once

#include "stepmeter/system/memory_room.hpp"
#include "stepmeter/system/usage.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

/// By default it is the meter's own process and thread. The command's relay gives another
/// program's.
struct UsageSource {
  using Total = std::optional<std::int64_t> (*)();

  Total cpu_ns = [] { return detail::cpu_ns(CpuOf::process); };
  Total cpu_wait_ns = thread_cpu_wait_ns;
  Total memory_bytes = detail::memory_bytes;
  MemoryRoom (*memory_room)() = detail::memory_room;
};

}  // namespace detail
STEPMETER_NAMESPACE_END
