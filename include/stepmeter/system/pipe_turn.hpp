// A pipe keeps only short writes in one piece, so those who write to one take turns.
#pragma once

#ifndef _WIN32
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>
#endif

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <climits>
#include <cstddef>
#include <thread>

#include "stepmeter/api/version.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

/// The longest write that a pipe keeps whole.
#ifdef PIPE_BUF
constexpr std::size_t whole_write_bytes = PIPE_BUF;
#else
constexpr std::size_t whole_write_bytes = 4096;
#endif

#ifndef _WIN32

/// Holds a record lock on the pipe against other processes, and a flag against other threads.
class PipeTurn {
 public:
  explicit PipeTurn(int descriptor) noexcept : descriptor_(descriptor) {}
  PipeTurn(const PipeTurn&) = delete;
  PipeTurn& operator=(const PipeTurn&) = delete;

  ~PipeTurn() {
    if (!held_) return;
    set_lock(F_UNLCK);
    writing_process() = 0;
  }

  /// Where locks do not work, only threads take turns.
  bool try_take() noexcept {
    const pid_t self = ::getpid();
    if (writing_process().exchange(self) == self) return false;
    held_ = set_lock(F_WRLCK) || (errno != EAGAIN && errno != EACCES);
    if (!held_) writing_process() = 0;
    return held_;
  }

  /// Gives up on a holder that has had room to write for a second, as it must have been stopped.
  /// While the pipe is full, the holder is only waiting for the reader, and gets longer.
  bool take() noexcept {
    using namespace std::chrono_literals;
    using Steady = std::chrono::steady_clock;
    const Steady::time_point start = Steady::now();
    Steady::time_point last_full = start;
    for (auto nap = 50us; !try_take(); nap = (std::min)(2 * nap, 2000us)) {
      const Steady::time_point now = Steady::now();
      pollfd writable{descriptor_, POLLOUT, 0};
      if (::poll(&writable, 1, 0) == 0) last_full = now;
      if (now - last_full > 1s || now - start > 10s) return false;
      std::this_thread::sleep_for(nap);
    }
    return true;
  }

 private:
  /// A pid and not a mutex, so that a child forked in another thread's turn finds it free.
  static std::atomic<pid_t>& writing_process() noexcept {
    static std::atomic<pid_t> process{0};
    return process;
  }

  bool set_lock(short type) const noexcept {
    struct flock lock {};
    lock.l_type = type;
    lock.l_whence = SEEK_SET;
    return ::fcntl(descriptor_, F_SETLK, &lock) == 0;
  }

  int descriptor_;
  bool held_ = false;
};

#endif

}  // namespace detail
STEPMETER_NAMESPACE_END
