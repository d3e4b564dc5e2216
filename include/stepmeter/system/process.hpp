// Who and when this process is: host, pid, time of day, and whether it has been forked.
#pragma once

#ifdef _WIN32
#include <process.h>
#else
#include <pthread.h>
#include <unistd.h>
#endif

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <ctime>
#include <string>

#include "stepmeter/engine/callbacks.hpp"
#include "stepmeter/format/fmt.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

#ifdef _WIN32

inline std::int64_t process_id() { return ::_getpid(); }
inline void to_utc(const std::time_t& time, std::tm& parts) { ::gmtime_s(&parts, &time); }
inline ForkWatch watch_forks() { return {}; }

inline std::string host_name() {
  const char* name = std::getenv("COMPUTERNAME");
  return name != nullptr ? name : "";
}

#else

inline std::int64_t process_id() { return ::getpid(); }
inline void to_utc(const std::time_t& time, std::tm& parts) { ::gmtime_r(&time, &parts); }

/// Comparing pids would cost a system call for each range in a window.
inline ForkWatch watch_forks() {
  static std::atomic<unsigned> forks{0};
  [[maybe_unused]] static const int registered =
      ::pthread_atfork(nullptr, nullptr, [] { ++forks; });
  return ForkWatch(forks);
}

inline std::string host_name() {
  std::array<char, 257> name{};
  ::gethostname(name.data(), name.size() - 1);
  return name.data();
}

#endif

/// To the microsecond, so that the text sorts as the times do.
inline std::string rfc3339(std::chrono::system_clock::time_point time) {
  const auto micros =
      std::chrono::duration_cast<std::chrono::microseconds>(time.time_since_epoch()).count();
  std::tm utc{};
  to_utc(static_cast<std::time_t>(micros / 1'000'000), utc);
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:06}Z", utc.tm_year + 1900,
                     utc.tm_mon + 1, utc.tm_mday, utc.tm_hour, utc.tm_min, utc.tm_sec,
                     micros % 1'000'000);
}

}  // namespace detail
STEPMETER_NAMESPACE_END
