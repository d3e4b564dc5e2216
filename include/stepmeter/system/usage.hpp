// Reads what the process uses right now, cheaply enough for each interval and with no allocation.
#pragma once

#if !defined(_WIN32)
#include <sys/resource.h>
#include <sys/wait.h>
#endif

#include <cstdint>
#include <ctime>
#include <optional>

#include "stepmeter/system/kernel_files.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

enum class CpuOf { process, this_thread };

/// So far.
inline std::optional<std::int64_t> cpu_ns([[maybe_unused]] CpuOf whom) noexcept {
#if !defined(_WIN32)
  timespec time{};
  if (::clock_gettime(whom == CpuOf::process ? CLOCK_PROCESS_CPUTIME_ID : CLOCK_THREAD_CPUTIME_ID,
                      &time) == 0)
    return std::int64_t{time.tv_sec} * 1'000'000'000 + time.tv_nsec;
#endif
  return std::nullopt;
}

/// For how long this thread has been ready to run with no CPU to run on.
inline std::optional<std::int64_t> thread_cpu_wait_ns() noexcept {
  return number_after(KernelFile("/proc/thread-self/schedstat").text(), " ");
}

/// Resident, less the pages that are backed by files, which the kernel can drop.
inline std::optional<std::int64_t> memory_bytes() noexcept {
  const KernelFile status("/proc/self/status", "VmRSS:");
  const auto resident = number_after(status.text(), "VmRSS:");
  const auto of_files = number_after(status.text(), "\nRssFile:");
  if (!resident || !of_files || *of_files > *resident) return std::nullopt;
  return (*resident - *of_files) * 1024;
}

struct ChildProcesses {
  bool any_now = false;
  std::int64_t of_ended = 0;  ///< Grows with each one that ends and is waited for.
};

/// It collects no child: that is for the program to do.
STEPMETER_COLD inline std::optional<ChildProcesses> child_processes() noexcept {
#if !defined(_WIN32)
  siginfo_t child{};
  rusage ended{};
  if (::getrusage(RUSAGE_CHILDREN, &ended) == 0) {
    return ChildProcesses{::waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) == 0,
                          ended.ru_minflt + ended.ru_nvcsw};
  }
#endif
  return std::nullopt;
}

}  // namespace detail
STEPMETER_NAMESPACE_END
