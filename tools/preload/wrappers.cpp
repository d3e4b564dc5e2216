// The functions of the C library that the timers must know of. Each does for the program what it
// would do without them.
#include <dlfcn.h>
#include <pthread.h>
#include <threads.h>
#include <unistd.h>

#include <cerrno>
#include <cstdarg>
#include <cstdlib>

#include "kernel.hpp"
#include "timers.hpp"

namespace stepmeter::preload {
namespace {

/// The function that the program would have called.
template <class Function>
class Wrapped {
 public:
  constexpr explicit Wrapped(const char* name) : name_(name) {}

  Function* find() {
    if (function_ == nullptr) function_ = reinterpret_cast<Function*>(::dlsym(RTLD_NEXT, name_));
    return function_;
  }

 private:
  const char* name_;
  std::atomic<Function*> function_ = nullptr;
};

using SetMask = int(int, const sigset_t*, sigset_t*);
using SetHandler = sighandler_t(int, sighandler_t);

Wrapped<int(pthread_t*, const pthread_attr_t*, void* (*)(void*), void*)> next_pthread_create(
    "pthread_create");
Wrapped<int(thrd_t*, thrd_start_t, void*)> next_thrd_create("thrd_create");
Wrapped<SetMask> next_pthread_sigmask("pthread_sigmask");
Wrapped<SetMask> next_sigprocmask("sigprocmask");
Wrapped<int(int, const struct sigaction*, struct sigaction*)> next_sigaction("sigaction");
Wrapped<SetHandler> next_signal("signal");
Wrapped<SetHandler> next_sysv_signal("__sysv_signal");
Wrapped<int(unsigned, void*, unsigned)> next_queue_init("io_uring_queue_init");
Wrapped<int(unsigned, void*, void*)> next_queue_init_params("io_uring_queue_init_params");

/// A handler of a signal may call these, and `dlsym` is not safe there.
__attribute__((constructor)) void find_signal_functions() {
  next_pthread_sigmask.find();
  next_sigprocmask.find();
  next_sigaction.find();
  next_signal.find();
  next_sysv_signal.find();
}

template <class Result>
struct ThreadStart {
  Result (*function)(void*);
  void* argument;
  bool seems_blocked;
};

template <class Result>
Result run_thread(void* memory) {
  constexpr std::size_t frames_of_the_c_library = 512;
  const auto start = *static_cast<ThreadStart<Result>*>(memory);
  std::free(memory);
  seems_blocked = start.seems_blocked;
  start_timer(static_cast<char*>(__builtin_frame_address(0)) + frames_of_the_c_library);
  return start.function(start.argument);
}

/// `create` takes a function and its argument, and returns 0 if the thread was made.
template <class Result, class Create>
int create_thread(Result (*function)(void*), void* argument, Create create) {
  using Start = ThreadStart<Result>;
  auto* start = is_sampling() ? static_cast<Start*>(std::malloc(sizeof(Start))) : nullptr;
  if (start == nullptr) return create(function, argument);
  *start = {function, argument, seems_blocked};
  const int error = create(run_thread<Result>, start);
  if (error != 0) std::free(start);
  return error;
}

int set_mask(Wrapped<SetMask>& next, int how, const sigset_t* signals, sigset_t* before) {
  if (!is_sampling()) return next.find()(how, signals, before);
  sigset_t others{};
  if (signals != nullptr) others = *signals;
  const bool names_ours = sigismember(&others, sample_signal) == 1;
  sigdelset(&others, sample_signal);
  const int error = next.find()(how, signals != nullptr ? &others : nullptr, before);
  if (error != 0) return error;
  if (before != nullptr && seems_blocked) sigaddset(before, sample_signal);
  if (signals != nullptr && (names_ours || how == SIG_SETMASK))
    seems_blocked = names_ours && how != SIG_UNBLOCK;
  return 0;
}

/// Whether the call can be left out: it only asks about our signal, or wants it ignored, as it is
/// by default. A program that wants it for a handler gets it.
bool keeps_signal(int signal, sighandler_t handler) {
  if (signal != sample_signal || !is_sampling()) return false;
  if (handler == SIG_DFL || handler == SIG_IGN) return true;
  refuse(Refusal::uses_signal);
  return false;
}

/// io_uring would deliver the signal inside its wait, which then returns early.
void note_io_uring() {
  if (is_sampling()) refuse(Refusal::has_io_uring);
}

}  // namespace
}  // namespace stepmeter::preload

using namespace stepmeter::preload;

#pragma GCC visibility push(default)
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's begin with `__`.
extern "C" {

int pthread_create(pthread_t* thread, const pthread_attr_t* attributes, void* (*function)(void*),
                   void* argument) noexcept {
  return create_thread(function, argument, [&](void* (*first)(void*), void* its_argument) {
    return next_pthread_create.find()(thread, attributes, first, its_argument);
  });
}

int thrd_create(thrd_t* thread, thrd_start_t function, void* argument) {
  return create_thread(function, argument, [&](thrd_start_t first, void* its_argument) {
    return next_thrd_create.find()(thread, first, its_argument);
  });
}

int pthread_sigmask(int how, const sigset_t* signals, sigset_t* before) noexcept {
  return set_mask(next_pthread_sigmask, how, signals, before);
}

int sigprocmask(int how, const sigset_t* signals, sigset_t* before) noexcept {
  return set_mask(next_sigprocmask, how, signals, before);
}

int sigaction(int signal, const struct sigaction* action, struct sigaction* before) noexcept {
  if (!keeps_signal(signal, action != nullptr ? action->sa_handler : SIG_DFL))
    return next_sigaction.find()(signal, action, before);
  if (before != nullptr) *before = {};
  return 0;
}

sighandler_t signal(int signal, sighandler_t handler) noexcept {
  return keeps_signal(signal, handler) ? SIG_DFL : next_signal.find()(signal, handler);
}

// What `signal` is in strict C.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
sighandler_t __sysv_signal(int signal, sighandler_t handler) noexcept {
  return keeps_signal(signal, handler) ? SIG_DFL : next_sysv_signal.find()(signal, handler);
}

int io_uring_queue_init(unsigned entries, void* ring, unsigned flags) {
  note_io_uring();
  auto* const next = next_queue_init.find();
  return next != nullptr ? next(entries, ring, flags) : -ENOSYS;
}

int io_uring_queue_init_params(unsigned entries, void* ring, void* parameters) {
  note_io_uring();
  auto* const next = next_queue_init_params.find();
  return next != nullptr ? next(entries, ring, parameters) : -ENOSYS;
}

// An allocator may call this while it starts, when `dlsym` could not allocate.
long syscall(long number, ...) noexcept {
  constexpr unsigned long first_error = -4095UL;
  std::array<long, 6> words{};
  va_list arguments;
  va_start(arguments, number);
  for (long& word : words) word = va_arg(arguments, long);
  va_end(arguments);
  const long result =
      call_kernel(number, words[0], words[1], words[2], words[3], words[4], words[5]);
  if (static_cast<unsigned long>(result) >= first_error)
    return errno = static_cast<int>(-result), -1;
  if (number == SYS_io_uring_setup) note_io_uring();
  return result;
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
#pragma GCC visibility pop
