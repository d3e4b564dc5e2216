#include "stacks/tracer.hpp"

#if defined(__linux__) && defined(__x86_64__)
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>
#endif

#include <cerrno>
#include <chrono>
#include <future>
#include <thread>

#include "process/processes.hpp"

namespace stepmeter::cli {

#if defined(__linux__) && defined(__x86_64__)

namespace {

/// Why the thread has stopped. Empty if it has ended, or has not stopped in 0.2 s.
std::optional<int> await_stop(pid_t thread) {
  // Not a blocking wait: a thread that waits for a disk may never stop. And the program's own exit
  // status must stay for its parent.
  for (int attempt = 0; attempt < 2000; ++attempt) {
    siginfo_t event{};
    if (::waitid(P_PID, static_cast<id_t>(thread), &event,
                 WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL) != 0)
      break;
    if (event.si_code == CLD_TRAPPED) return event.si_status;
    if (event.si_pid != 0) break;
    std::this_thread::sleep_for(std::chrono::microseconds(50));
  }
  return std::nullopt;
}

/// A thread that had just gone to sleep in a call such as `epoll_wait` would get EINTR for our
/// stop. This code makes the kernel repeat the call, unless a handler of a real signal runs.
void undo_interruption(pid_t thread, user_regs_struct registers) {
  constexpr std::int64_t restart_unless_handled = -514;
  const auto call = static_cast<std::int64_t>(registers.orig_rax);
  if (call < 0 || call == SYS_close || static_cast<std::int64_t>(registers.rax) != -EINTR) return;
  registers.rax = static_cast<std::uint64_t>(restart_unless_handled);
  ::ptrace(PTRACE_SETREGS, thread, nullptr, &registers);
}

std::optional<ThreadState> stop_and_copy(pid_t thread, ThreadReader& reader, int& refusal) {
  if (::ptrace(PTRACE_SEIZE, thread, nullptr, nullptr) != 0) {
    const int cause = errno;
    const Strings fields = stat_fields_of(thread);
    if (cause != ESRCH && !fields.empty() && !is_one_of(fields[0], {"Z", "X"})) refusal = cause;
    return std::nullopt;
  }
  ::ptrace(PTRACE_INTERRUPT, thread, nullptr, nullptr);
  const std::optional<int> stop = await_stop(thread);
  user_regs_struct got{};
  if (!stop || ::ptrace(PTRACE_GETREGS, thread, nullptr, &got) != 0) return std::nullopt;
  const ThreadState state = reader.state_with({got.rax, got.rdx, got.rcx, got.rbx, got.rsi, got.rdi,
                                               got.rbp, got.rsp, got.r8, got.r9, got.r10, got.r11,
                                               got.r12, got.r13, got.r14, got.r15, got.rip});
  undo_interruption(thread, got);
  const std::intptr_t signal_on_its_way = *stop >> 8 == PTRACE_EVENT_STOP ? 0 : *stop;
  ::ptrace(PTRACE_DETACH, thread, nullptr, signal_on_its_way);
  return state;
}

}  // namespace

// Only the end of its tracer frees a thread that was told to stop and has not yet.
std::optional<ThreadState> state_by_stopping(std::int64_t thread, ThreadReader& reader,
                                             int& refusal) {
  return std::async(std::launch::async,
                    [&] { return stop_and_copy(static_cast<pid_t>(thread), reader, refusal); })
      .get();
}

#else

std::optional<ThreadState> state_by_stopping(std::int64_t /*thread*/, ThreadReader& /*reader*/,
                                             int& /*refusal*/) {
  return std::nullopt;
}

#endif

}  // namespace stepmeter::cli
