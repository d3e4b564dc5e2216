// Memory that the user's other processes can find through /proc and read, but never change.
#pragma once

#if defined(__linux__)
#include <sys/mman.h>
#include <sys/syscall.h>
#endif

#include <cstddef>
#include <memory>

#include "stepmeter/system/file.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

/// Owns the descriptor by which others find the memory, from `open` to `close`. A store to the
/// memory cannot fault or wait.
class SealedMemory {
 public:
#if defined(__linux__) && defined(SYS_memfd_create)
  /// Returns zeros; or null if anything fails, or the program cannot spare a descriptor.
  STEPMETER_COLD std::shared_ptr<void> open(const char* name, std::size_t size) {
    // The C library may be older than the kernel, and lack these names.
    constexpr unsigned close_on_exec = 1, allow_sealing = 2, never_execute = 8;  // NOLINT
    constexpr int add_seals = 1033, no_more_seals = 1, keep_size = 2 | 4,
                  no_new_writer = 16;  // NOLINT
    long made = ::syscall(SYS_memfd_create, name, close_on_exec | allow_sealing | never_execute);
    if (made < 0) made = ::syscall(SYS_memfd_create, name, close_on_exec | allow_sealing);
    const int file = above_streams(static_cast<int>(made));
    const auto make_room = [&] {
      return ::fallocate(file, 0, 0, static_cast<off_t>(size)) == 0 ? std::error_code()
                                                                    : last_error();
    };
    void* memory = MAP_FAILED;
    if (descriptor_.take(file) && descriptor_.can_be_spared(8) && !without_signals(make_room) &&
        ::fchmod(file, 0400) == 0 && ::fcntl(file, add_seals, keep_size) == 0) {
      memory = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, file, 0);
    }
    // As under `ulimit -f`. The meter then goes on without a page, and says nothing.
    if (memory == MAP_FAILED) return close(), nullptr;
    ::fcntl(file, add_seals, no_new_writer | no_more_seals);  // From Linux 5.1 on.
    return {memory, [size](void* start) { ::munmap(start, size); }};
  }
#else
  std::shared_ptr<void> open(const char* /*name*/, std::size_t /*size*/) { return nullptr; }
#endif

  void close() noexcept { descriptor_.close(); }

 private:
  Descriptor descriptor_;
};

}  // namespace detail
STEPMETER_NAMESPACE_END
