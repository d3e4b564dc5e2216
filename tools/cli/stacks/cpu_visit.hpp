// Moves this thread to another CPU for a while.
#pragma once

#ifdef __linux__
#include <sched.h>
#endif

#include <cstddef>
#include <optional>
#include <utility>

namespace stepmeter::cli {

/// Owns the CPUs that this thread had. They come back with its end, so no later child inherits
/// less.
class CpuVisit {
 public:
#ifdef __linux__
  CpuVisit() { ::sched_getaffinity(0, sizeof own_, &own_); }
  CpuVisit(const CpuVisit&) = delete;
  CpuVisit& operator=(const CpuVisit&) = delete;
  ~CpuVisit() { go_to(std::nullopt); }

  /// With none, it goes back.
  void go_to(std::optional<std::size_t> cpu) {
    if (std::exchange(cpu_, cpu) == cpu) return;
    cpu_set_t one{};
    CPU_SET(cpu.value_or(0), &one);
    ::sched_setaffinity(0, sizeof one, cpu ? &one : &own_);
  }

 private:
  cpu_set_t own_{};
  std::optional<std::size_t> cpu_;
#else
  void go_to(std::optional<std::size_t> /*cpu*/) {}
#endif
};

}  // namespace stepmeter::cli
