// Windows' C runtime appends by seeking and then writing, so writers of one file must take turns.
#pragma once

#ifdef _WIN32
#include <io.h>

#include <cstdint>

#include "stepmeter/api/version.hpp"

// Declared here, to keep the macros of <windows.h> out of the program.
struct _OVERLAPPED;
extern "C" {
__declspec(dllimport) int __stdcall LockFileEx(void*, unsigned long, unsigned long, unsigned long,
                                               unsigned long, _OVERLAPPED*);
__declspec(dllimport) int __stdcall UnlockFileEx(void*, unsigned long, unsigned long, unsigned long,
                                                 _OVERLAPPED*);
}

STEPMETER_NAMESPACE_BEGIN
namespace detail {

/// Locks a byte that no file reaches, so readers are never refused. A pipe or console has no lock.
class AppendLock {
 public:
  explicit AppendLock(int descriptor) noexcept
      : handle_(reinterpret_cast<void*>(::_get_osfhandle(descriptor))),
        held_(::LockFileEx(handle_, exclusive, 0, 1, 0, place()) != 0) {}

  AppendLock(const AppendLock&) = delete;
  AppendLock& operator=(const AppendLock&) = delete;

  ~AppendLock() {
    if (held_) ::UnlockFileEx(handle_, 0, 1, 0, place());
  }

 private:
  static constexpr unsigned long exclusive = 2;

  /// Laid out as OVERLAPPED.
  struct Place {
    std::uintptr_t internal = 0;
    std::uintptr_t internal_high = 0;
    std::uint32_t offset = 0;
    std::uint32_t offset_high = 1U << 30U;
    void* event = nullptr;
  };

  _OVERLAPPED* place() noexcept { return reinterpret_cast<_OVERLAPPED*>(&place_); }

  Place place_;
  void* handle_;
  bool held_;
};

}  // namespace detail
STEPMETER_NAMESPACE_END
#endif
