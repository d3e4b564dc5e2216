// Finds the limit that this process's memory would reach first.
#pragma once

#include <algorithm>
#include <string>

#include "stepmeter/diagnosis/memory_forecast.hpp"
#include "stepmeter/system/cgroup.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

/// `root` stands for `/`.
STEPMETER_COLD inline MemoryRoom memory_room_under(const std::string& root,
                                                   const std::string& process = "self") {
  const std::string status = read_start(root + "/proc/" + process + "/status");
  const std::string limits = read_start(root + "/proc/" + process + "/limits");
  const auto own = [&](const char* key) { return number_after(status, key).value_or(0) * 1024; };
  MemoryRoom room;
  room.peak_bytes = static_cast<double>(own("\nVmHWM:"));
  room.file_bytes = static_cast<double>(own("\nRssFile:"));
  const auto consider = [&](std::optional<std::int64_t> bytes, const char* limit, bool is_shared) {
    if (bytes && (room.limit == nullptr || static_cast<double>(*bytes) < room.bytes))
      room = {static_cast<double>(*bytes), limit, is_shared, room.peak_bytes, room.file_bytes};
  };
  if (const auto available = number_after(read_start(root + "/proc/meminfo"), "MemAvailable:"))
    consider(*available * 1024, "host", true);
  consider(Cgroup(root).memory().room_bytes, "cgroup", true);
  if (const auto limit = number_after(limits, "Max address space"))
    consider(*limit - own("\nVmSize:"), "ulimit", false);
  if (const auto limit = number_after(limits, "Max data size"))
    consider(*limit - own("\nVmData:"), "ulimit", false);
  return room;
}

STEPMETER_COLD inline MemoryRoom memory_room() { return memory_room_under(""); }

}  // namespace detail
STEPMETER_NAMESPACE_END
