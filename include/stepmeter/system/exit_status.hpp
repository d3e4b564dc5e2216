// Learns the code with which the process exits, and tells the meters that it concerns.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "stepmeter/system/process.hpp"

#if defined(__GLIBC__)
#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>
#endif

STEPMETER_NAMESPACE_BEGIN
namespace detail {

/// Takes an exit code other than 0. It may be called from any thread, and must not throw.
using ExitListener = std::function<void(int code)>;

/// A meter's link to its process's exit. Where the platform does not tell the code, it is always 0.
struct ExitWatch {
  /// To be called once the meter is in its place.
  void (*renew)() noexcept = []() noexcept {};
  /// So far: only a static meter's destructor can see another than 0.
  int (*code)() noexcept = []() noexcept { return 0; };
  /// Gives a meter a listener. Of the meters that have ended, only the last keeps it.
  void (*listen)(const void* meter, ExitListener listener, bool has_ended) =
      [](const void*, ExitListener, bool) {};  // NOLINT(performance-unnecessary-value-param)
};

#if defined(__GLIBC__)

// libc++abi's header lacks these two. Names of our own cannot clash with libstdc++'s.
int add_exit_handler(void (*handler)(void*, int), void* argument, void* owner) noexcept
    __asm__("__cxa_atexit");
void run_exit_handlers(void* owner) noexcept __asm__("__cxa_finalize");
// This one's header defines thousands of macros.
unsigned long auxiliary_value(unsigned long type) noexcept __asm__("getauxval");

/// Owns the listeners of one process. The code goes to the last meter to end, and meters that are
/// never closed end with the process.
class ExitListeners {
 public:
  STEPMETER_COLD void set(const void* meter, ExitListener listener, bool has_ended) {
    const Lock lock(mutex_);
    for (Entry& each : std::exchange(entries_, {})) {
      const bool is_outdated = each.meter == meter || (has_ended && each.meter == nullptr);
      if (!is_outdated) entries_.push_back(std::move(each));
    }
    entries_.push_back({has_ended ? nullptr : meter, std::move(listener)});
  }

  /// Until it `is_last_chance`, it waits for open meters, which may be static and end yet.
  STEPMETER_COLD void tell(int code, bool is_last_chance) noexcept {
    if (!are_of_this_process()) return;
    const Lock lock(mutex_);
    const auto is_open = [](const Entry& each) { return each.meter != nullptr; };
    bool any_open = false;
    for (const Entry& each : entries_) any_open |= is_open(each);
    if (any_open && !is_last_chance) return;
    for (const Entry& each : std::exchange(entries_, {})) {
      if (code != 0 && is_open(each) == any_open) each.listener(code);
    }
  }

  [[nodiscard]] bool are_of_this_process() const noexcept { return ::getpid() == process_; }

 private:
  struct Entry {
    const void* meter;  ///< Null once it has ended.
    ExitListener listener;
  };

  struct Lock {
    explicit Lock(pthread_mutex_t& held) noexcept : mutex(held) { ::pthread_mutex_lock(&mutex); }
    ~Lock() { ::pthread_mutex_unlock(&mutex); }
    pthread_mutex_t& mutex;
  };

  pid_t process_ = ::getpid();
  pthread_mutex_t mutex_ = PTHREAD_MUTEX_INITIALIZER;
  std::vector<Entry> entries_;
};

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
    return {renew, []() noexcept { return code.load(); }, listen};
  }

  /// After all static meters, and when a shared library is unloaded.
  struct LastWord {
    ~LastWord() {
      if (ExitListeners* all = listeners) all->tell(code, true);
    }
  };

 private:
  struct AtEnd {
    void (*call)() noexcept;
    ~AtEnd() { call(); }
  };

  static void note(void* /*argument*/, int status) noexcept {
    if ((status & 0xff) == 0) return;
    code = status & 0xff;
    if (ExitListeners* all = listeners) all->tell(code, false);
  }

  /// A forked child begins anew: its parent's listeners are not its own, and may be locked.
  STEPMETER_COLD static void listen(const void* meter, ExitListener listener, bool has_ended) {
    ExitListeners* all = listeners;
    if (all == nullptr || !all->are_of_this_process()) {
      auto fresh = std::make_unique<ExitListeners>();
      if (listeners.compare_exchange_strong(all, fresh.get())) {
        if (all != nullptr) keep_until_exit(all);
        all = fresh.release();
      }
    }
    all->set(meter, std::move(listener), has_ended);
  }

  /// Running the old handler, with status 0, frees its place: any number of meters need only one.
  static void renew() noexcept {
    if (retired) return;
    run_exit_handlers(&code);
    add_exit_handler(note, nullptr, &code);
  }

  static void retire() noexcept {
    retired = true;
    run_exit_handlers(&code);
  }

  static bool in_main_program() noexcept {
    constexpr unsigned long program_headers = 3;  // AT_PHDR
    Dl_info ours{};
    Dl_info program{};
    ::dladdr(&code, &ours);
    // NOLINTNEXTLINE(performance-no-int-to-ptr): getauxval gives addresses as integers.
    ::dladdr(reinterpret_cast<void*>(auxiliary_value(program_headers)), &program);
    return ours.dli_fbase == program.dli_fbase;
  }

  static inline std::atomic<int> code{0};
  static inline std::atomic<ExitListeners*> listeners{nullptr};
  static inline std::atomic<bool> retired{false};
};

__attribute__((init_priority(101),
               visibility("hidden"))) inline const ExitHandler::LastWord last_word;

inline ExitWatch watch_exit() noexcept { return ExitHandler::watch(); }

#else

inline ExitWatch watch_exit() noexcept { return {}; }

#endif

}  // namespace detail
STEPMETER_NAMESPACE_END
