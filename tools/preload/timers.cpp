#include "timers.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <ctime>

#include "kernel.hpp"

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): glibc's names.
extern "C" void* __libc_stack_end;
/// `sigaction`, by a name that neither we nor a sanitizer wrap.
extern "C" int __sigaction(int, const struct sigaction*, struct sigaction*);
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

namespace stepmeter::preload {
namespace {

/// A thread's own stack may be too small for a signal, as a coroutine's is.
constexpr std::size_t signal_stack_bytes = 256 << 10;

struct SampledThread {
  std::int32_t id;
  std::uint64_t stack_top;
  std::int64_t cpu_ns;  ///< At its last sample.
  std::atomic<int>* timer;
  void* signal_stack;
};

thread_local SampledThread this_thread;

std::atomic<SamplePool*> pool;
std::atomic<bool> owns_signal;
long process;
long period_ns;
int pool_file;
ino_t pool_inode;
pthread_key_t thread_end;
/// One more than each timer's id, or 0. Further threads get no timer.
std::array<std::atomic<int>, 4096> timers;

std::int64_t now_ns(clockid_t clock) {
  timespec time{};
  call_kernel(SYS_clock_gettime, clock, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

/// Unlike `memcpy`, it cannot fault. Returns how many bytes there were.
long copy_memory(void* to, std::uint64_t from, std::size_t bytes) {
  const iovec target{to, bytes};
  const iovec source{reinterpret_cast<void*>(from), bytes};  // NOLINT(performance-no-int-to-ptr)
  return call_kernel(SYS_process_vm_readv, this_thread.id, &target, 1, &source, 1, 0);
}

void delete_timer(std::atomic<int>& timer) {
  if (const int id = timer.exchange(0); id > 0) call_kernel(SYS_timer_delete, id - 1);
}

void fill(SampleSlot& slot, char* stack, const mcontext_t& context) {
  constexpr std::array<int, register_count> by_dwarf_number{
      REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
      REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
  for (std::size_t at = 0; at < register_count; ++at)
    slot.registers[at] = static_cast<std::uint64_t>(context.gregs[by_dwarf_number[at]]);
  const std::uint64_t from = slot.registers[stack_pointer] - red_zone;
  const long copied =
      copy_memory(stack, from, std::min(this_thread.stack_top - from, most_stack_bytes));
  slot.stack_bytes = static_cast<std::uint64_t>(std::max(copied, 0L));
  slot.thread = this_thread.id;
}

void take_sample(int /*signal*/, siginfo_t* cause, void* context) {
  SamplePool* const shared = pool;
  if (cause->si_code != SI_TIMER || shared == nullptr) return;
  if (const Refusal refusal = shared->refusal; refusal != Refusal::none) return refuse(refusal);
  const std::int64_t start_ns = now_ns(CLOCK_THREAD_CPUTIME_ID);
  for (std::size_t at = 0; at < SamplePool::size; ++at) {
    SampleSlot& slot = shared->slots[at];
    auto state = SampleSlot::State::free;
    if (slot.state != state || !slot.state.compare_exchange_strong(state, SampleSlot::State::taken))
      continue;
    slot.at_ns = now_ns(CLOCK_MONOTONIC);
    slot.cpu_ns = start_ns - this_thread.cpu_ns;
    fill(slot, shared->stacks[at].data(), static_cast<ucontext_t*>(context)->uc_mcontext);
    slot.state = SampleSlot::State::full;
    break;
  }
  this_thread.cpu_ns = now_ns(CLOCK_THREAD_CPUTIME_ID);
  shared->copying_ns += this_thread.cpu_ns - start_ns;
}

void provide_signal_stack() {
  stack_t stack{};
  if (call_kernel(SYS_sigaltstack, 0, &stack) != 0 || (stack.ss_flags & SS_DISABLE) == 0) return;
  stack = {::mmap(nullptr, signal_stack_bytes, PROT_READ | PROT_WRITE,
                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0),
           0, signal_stack_bytes};
  if (stack.ss_sp != MAP_FAILED && call_kernel(SYS_sigaltstack, &stack, 0) == 0)
    this_thread.signal_stack = stack.ss_sp;
}

void end_thread(void* /*key*/) {
  if (this_thread.timer != nullptr) delete_timer(*this_thread.timer);
  if (this_thread.signal_stack == nullptr) return;
  stack_t stack{};
  const stack_t none{nullptr, SS_DISABLE, 0};
  call_kernel(SYS_sigaltstack, 0, &stack);
  // A sanitizer takes any such stack for its own, and may have unmapped ours.
  if (stack.ss_sp == this_thread.signal_stack && call_kernel(SYS_sigaltstack, &none, 0) == 0)
    ::munmap(stack.ss_sp, signal_stack_bytes);
}

/// The descriptor is out of the way of the program's own, which take the lowest free number.
bool open_pool() {
  constexpr int high_number = 700;
  rlimit file_size{};
  if (::getrlimit(RLIMIT_FSIZE, &file_size) != 0 || file_size.rlim_cur < sizeof(SamplePool))
    return false;
  const long made = call_kernel(SYS_memfd_create, pool_file_name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
  pool_file = static_cast<int>(call_kernel(SYS_fcntl, made, F_DUPFD_CLOEXEC, high_number));
  if (pool_file < 0) pool_file = static_cast<int>(call_kernel(SYS_fcntl, made, F_DUPFD_CLOEXEC, 3));
  call_kernel(SYS_close, made);
  struct stat status {};
  void* memory = MAP_FAILED;
  if (call_kernel(SYS_ftruncate, pool_file, sizeof(SamplePool)) == 0 &&
      call_kernel(SYS_fcntl, pool_file, F_ADD_SEALS, F_SEAL_SHRINK) == 0 &&
      call_kernel(SYS_fstat, pool_file, &status) == 0)
    memory = ::mmap(nullptr, sizeof(SamplePool), PROT_READ | PROT_WRITE, MAP_SHARED, pool_file, 0);
  if (memory == MAP_FAILED) return call_kernel(SYS_close, pool_file), false;
  pool_inode = status.st_ino;
  process = call_kernel(SYS_getpid);
  pool = static_cast<SamplePool*>(memory);
  return true;
}

void close_pool() {
  ::munmap(pool.exchange(nullptr), sizeof(SamplePool));
  struct stat status {};
  if (call_kernel(SYS_fstat, pool_file, &status) == 0 && status.st_ino == pool_inode &&
      status.st_size == sizeof(SamplePool))
    call_kernel(SYS_close, pool_file);
}

void arm_timer() {
  this_thread.id = static_cast<std::int32_t>(call_kernel(SYS_gettid));
  this_thread.cpu_ns = now_ns(CLOCK_THREAD_CPUTIME_ID);
  this_thread.timer = nullptr;
  sigevent event{};
  event.sigev_notify = SIGEV_THREAD_ID;
  event.sigev_signo = sample_signal;
  event._sigev_un._tid = this_thread.id;
  int id = 0;
  if (call_kernel(SYS_timer_create, CLOCK_THREAD_CPUTIME_ID, &event, &id) != 0)
    return refuse(Refusal::no_timer);
  for (std::atomic<int>& timer : timers) {
    if (int none = 0; timer != 0 || !timer.compare_exchange_strong(none, id + 1)) continue;
    this_thread.timer = &timer;
    // It first fires at the next tick, so that threads with a short life are sampled too.
    const itimerspec period{{period_ns / 1'000'000'000, period_ns % 1'000'000'000}, {0, 1}};
    if (owns_signal) call_kernel(SYS_timer_settime, id, 0, &period, 0);
    return;
  }
  call_kernel(SYS_timer_delete, id);
}

/// Timers do not pass to a child, and its samples are of its own memory.
void start_child() {
  if (pool == nullptr) return;
  const int programs_errno = errno;
  const Refusal refusal = pool.load()->refusal;
  for (std::atomic<int>& timer : timers) {
    if (timer != 0) timer = 0;
  }
  close_pool();
  if (open_pool()) refusal == Refusal::none ? arm_timer() : refuse(refusal);
  errno = programs_errno;
}

void start_process() {
  const char* period = std::getenv(period_variable);
  period_ns = period != nullptr ? std::atol(period) : 0;
  if (period_ns <= 0 || ::pthread_key_create(&thread_end, end_thread) != 0 || !open_pool()) return;
  ::pthread_atfork(nullptr, nullptr, start_child);
  struct sigaction action {};
  __sigaction(sample_signal, nullptr, &action);
  if (action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN)
    return refuse(Refusal::uses_signal);
  this_thread.id = static_cast<std::int32_t>(process);
  if (char byte = 0; copy_memory(&byte, reinterpret_cast<std::uint64_t>(period), 1) != 1)
    return refuse(Refusal::no_copy);
  action.sa_sigaction = take_sample;
  action.sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK;
  sigfillset(&action.sa_mask);
  owns_signal = __sigaction(sample_signal, &action, nullptr) == 0;
}

__attribute__((constructor)) void start_main_thread() {
  if (is_sampling()) start_timer(__libc_stack_end);
}

}  // namespace

// Another library's constructor may start threads before ours has run.
bool is_sampling() {
  static std::atomic<bool> has_begun;
  if (!has_begun && environ != nullptr && !has_begun.exchange(true)) {
    const int programs_errno = errno;
    start_process();
    errno = programs_errno;
  }
  return owns_signal;
}

void start_timer(const void* stack_top) {
  if (!owns_signal || pool == nullptr) return;
  const int programs_errno = errno;
  const std::uint64_t ours = std::uint64_t{1} << (sample_signal - 1);
  std::uint64_t blocked = 0;
  call_kernel(SYS_rt_sigprocmask, SIG_UNBLOCK, &ours, &blocked, sizeof ours);
  seems_blocked = seems_blocked || (blocked & ours) != 0;
  this_thread.stack_top = reinterpret_cast<std::uint64_t>(stack_top);
  provide_signal_stack();
  ::pthread_setspecific(thread_end, &this_thread);
  arm_timer();
  errno = programs_errno;
}

void refuse(Refusal cause) {
  // A child of `vfork` shares this memory, and has no timers.
  if (pool == nullptr || call_kernel(SYS_getpid) != process) return;
  auto none = Refusal::none;
  pool.load()->refusal.compare_exchange_strong(none, cause);
  if (!owns_signal.exchange(false)) return;
  for (std::atomic<int>& timer : timers) delete_timer(timer);
  // This also discards a signal that is on its way.
  const struct sigaction by_default {};
  __sigaction(sample_signal, &by_default, nullptr);
}

}  // namespace stepmeter::preload
