// Learns whether the process is exiting with a failure, before static meters are destroyed.
#pragma once

#include <atomic>
#include <cstdlib>

#include "stepmeter/api/version.hpp"

#if defined(__GLIBC__)
#include <dlfcn.h>
#endif

STEPMETER_NAMESPACE_BEGIN
namespace detail {

/// Tells a static meter's destructor whether the process is exiting with a status other than 0.
/// Where the platform does not say, it never is.
class ExitWatch {
 public:
  ExitWatch() = default;
  ExitWatch(void (*renew_handler)() noexcept, const std::atomic<bool>& exit_fails) noexcept
      : renew_(renew_handler), failing_(&exit_fails) {}

  /// To be called once the meter is in its place.
  void renew() const noexcept {
    if (renew_ != nullptr) renew_();
  }
  [[nodiscard]] bool failing() const noexcept { return failing_ != nullptr && *failing_; }

 private:
  void (*renew_)() noexcept = nullptr;
  const std::atomic<bool>* failing_ = nullptr;
};

#if defined(__GLIBC__)

// libc++abi's header lacks these two. Names of our own cannot clash with libstdc++'s.
int add_exit_handler(void (*handler)(void*, int), void* argument, void* owner) noexcept
    __asm__("__cxa_atexit");
void run_exit_handlers(void* owner) noexcept __asm__("__cxa_finalize");
// This one's header defines thousands of macros.
unsigned long auxiliary_value(unsigned long type) noexcept __asm__("getauxval");

/// Owns one exit handler, to which glibc passes the status. Handlers and destructors run newest
/// first, so it has to be renewed after a static meter is built. Each shared library has its own.
class __attribute__((visibility("hidden"))) ExitHandler {
 public:
  static ExitWatch watch() noexcept {
    // These sanitizers wrap each handler in one that does not pass the status on.
    static const bool wrapped = ::dlsym(RTLD_DEFAULT, "__tsan_init") != nullptr ||
                                ::dlsym(RTLD_DEFAULT, "__msan_init") != nullptr;
    if (wrapped) return {};
    static const AtEnd on_unload{retire};
    renew();
    // exit() destroys its thread's objects before all else, which serves a meter that has taken no
    // step. In a shared library, such an object would keep dlclose from unloading it.
    static const bool stays_loaded = in_main_program();
    if (stays_loaded) {
      thread_local const AtEnd on_thread_exit{renew};
    }
    return {renew, failing};
  }

 private:
  struct AtEnd {
    void (*call)() noexcept;
    ~AtEnd() { call(); }
  };

  static void note(void* /*argument*/, int status) noexcept {
    if (status != 0) failing = true;
  }

  /// Running the old handler, with status 0, frees its place: any number of meters need only one.
  static void renew() noexcept {
    if (retired) return;
    run_exit_handlers(&failing);
    add_exit_handler(note, nullptr, &failing);
  }

  static void retire() noexcept {
    retired = true;
    run_exit_handlers(&failing);
  }

  static bool in_main_program() noexcept {
    constexpr unsigned long program_headers = 3;  // AT_PHDR
    Dl_info ours{};
    Dl_info program{};
    ::dladdr(&failing, &ours);
    // NOLINTNEXTLINE(performance-no-int-to-ptr): getauxval gives addresses as integers.
    ::dladdr(reinterpret_cast<void*>(auxiliary_value(program_headers)), &program);
    return ours.dli_fbase == program.dli_fbase;
  }

  static inline std::atomic<bool> failing{false};
  static inline std::atomic<bool> retired{false};
};

inline ExitWatch watch_exit() noexcept { return ExitHandler::watch(); }

#else

inline ExitWatch watch_exit() noexcept { return {}; }

#endif

}  // namespace detail
STEPMETER_NAMESPACE_END
