// A trainer with the parts and faults that `stepmeter ab` must cope with, each behind a flag.
#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cmath>
#include <condition_variable>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <deque>
#include <mutex>
#include <stepmeter/stepmeter.hpp>
#include <thread>

#include "common/arguments.hpp"

namespace {

using Microseconds = std::chrono::duration<double, std::micro>;

/// A unit is about a microsecond of one CPU.
void compute(int units) {
  volatile double value = 1;
  for (int count = 0; count < 300 * units; ++count) value = value * 0.5 + 1;
}

/// Threads that fill a queue, each by computing and then waiting as for a disk.
class Loader {
 public:
  Loader(int threads, int work, Microseconds wait) : room_(2 * threads) {
    for (int count = 0; count < threads; ++count) {
      threads_.emplace_back([this, work, wait] {
        do {
          compute(work);
          std::this_thread::sleep_for(wait);
        } while (put());
      });
    }
  }
  Loader(const Loader&) = delete;
  Loader& operator=(const Loader&) = delete;

  ~Loader() {
    change([this] { closed_ = true; }, [] { return true; });
    for (std::thread& thread : threads_) thread.join();
  }

  void take() {
    if (!threads_.empty()) change([this] { --ready_; }, [this] { return ready_ > 0; });
  }

 private:
  template <class Change, class Possible>
  bool change(Change make, Possible possible) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, possible);
    make();
    changed_.notify_all();
    return !closed_;
  }

  bool put() {
    return change([this] { ++ready_; }, [this] { return closed_ || ready_ < room_; });
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  int room_;
  int ready_ = 0;
  bool closed_ = false;
  std::vector<std::thread> threads_;
};

/// A queue of work that ends by the clock, as on a device, even while the process is stopped.
class Queue {
 public:
  Queue(Microseconds length, int depth, std::string await)
      : length_(std::chrono::duration_cast<Steady::duration>(length)),
        depth_(static_cast<std::size_t>(depth)),
        await_(std::move(await)) {}

  /// Waits for room first.
  void add() {
    if (length_.count() == 0) return;
    if (ends_.size() == depth_) {
      if (await_ == "block") std::this_thread::sleep_until(ends_.front());
      while (Steady::now() < ends_.front()) {
        if (await_ == "poll") std::this_thread::sleep_for(Microseconds(50));
      }
      ends_.pop_front();
    }
    ends_.push_back(std::max(Steady::now(), ends_.empty() ? Steady::time_point() : ends_.back()) +
                    length_);
  }

 private:
  using Steady = std::chrono::steady_clock;

  Steady::duration length_;
  std::size_t depth_;
  std::string await_;
  std::deque<Steady::time_point> ends_;
};

/// A thread or a child process that only burns the trainer's CPU.
void start_rival(const std::string& kind) {
  if (kind == "none") return;
  const pid_t trainer = getpid();
  const auto burn = [trainer] {
    while (getpid() == trainer || getppid() == trainer) compute(100);
    _exit(0);
  };
  if (kind == "thread") return std::thread(burn).detach();
  if (fork() == 0) burn();
}

/// It stays resident for good. Returns false if there is no more.
bool take_memory(std::size_t bytes) {
  if (bytes == 0) return true;
  // A sanitizer's `mmap` would take more, for its own use.
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  void* memory = reinterpret_cast<void*>(syscall(SYS_mmap, nullptr, bytes, PROT_READ | PROT_WRITE,
                                                 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0L));
  if (memory != MAP_FAILED) std::memset(memory, 1, bytes);
  return memory != MAP_FAILED;
}

double loss_at(int step, int shifted_step, const std::string& fault) {
  if (fault == "nan" && step == 50) return NAN;
  if (fault == "unseeded") return getpid();
  return step == shifted_step ? 1.000001 : 1;
}

void fail(const std::string& how) {
  if (how == "crash") std::raise(SIGKILL);
  while (how == "hang") pause();
  for (; how == "chatter"; std::this_thread::sleep_for(Microseconds(50'000)))
    std::fputs("retrying\n", stderr);
}

}  // namespace

int main(int argc, char** argv) {
  const example::Arguments arguments(argc, argv,
                                     {{"--steps", "300"},
                                      {"--batch", "32"},
                                      {"--work", "1000"},
                                      {"--loaders", "0"},
                                      {"--load-work", "0"},
                                      {"--load-wait-us", "0"},
                                      {"--sleep-us", "0"},
                                      {"--queue-us", "0"},
                                      {"--depth", "1"},
                                      {"--await", "block"},
                                      {"--rival", "none"},
                                      {"--stall", "0"},
                                      {"--fault", "none"},
                                      {"--lock", ""},
                                      {"--log-work", "0"},
                                      {"--leak-kb", "0"},
                                      {"--keep-mb", "0"},
                                      {"--loss-shift-at", "0"},
                                      {"--exact", "0"}});
  const int work = arguments.number("--work", 0);
  const int batch = arguments.number("--batch", 1);
  const int stall = arguments.number("--stall", 0);
  const int log_work = arguments.number("--log-work", 0);
  const int steps = arguments.number("--steps", 1);
  const std::string& fault = arguments.text("--fault");
  const int loss_shift_at = arguments.number("--loss-shift-at", 0);
  const std::size_t leak_bytes = static_cast<std::size_t>(arguments.number("--leak-kb", 0)) << 10U;
  take_memory(static_cast<std::size_t>(arguments.number("--keep-mb", 0)) << 20U);
  // As a port does, a lock keeps a second copy from starting.
  const std::string& lock = arguments.text("--lock");
  if (!lock.empty() && flock(open(lock.c_str(), O_RDONLY | O_CREAT, 0600), LOCK_EX | LOCK_NB) != 0)
    return 1;

  // With --exact, a unit of work is a microsecond of a manual clock, and takes no time.
  stepmeter::ManualClock clock;
  stepmeter::Options options;
  if (arguments.number("--exact", 0) != 0) options.clock = &clock;
  auto meter = stepmeter::open(options);
  options.name = "eval";
  auto idle_meter = stepmeter::open(options);
  Loader loader(arguments.number("--loaders", 0), arguments.number("--load-work", 0),
                Microseconds(arguments.number("--load-wait-us", 0)));
  Queue queue(Microseconds(arguments.number("--queue-us", 0)), arguments.number("--depth", 1),
              arguments.text("--await"));
  const Microseconds sleep(arguments.number("--sleep-us", 0));
  start_rival(arguments.text("--rival"));
  for (int number = 1; number <= steps && !meter.done(); ++number) {
    loader.take();
    auto step = meter.step(batch);
    queue.add();
    std::this_thread::sleep_for(sleep);
    const int units = work + (number % 100 == 0 ? stall : 0) + (step.logs() ? log_work : 0);
    options.clock != nullptr ? clock.advance(Microseconds(units)) : compute(units);
    step.metric("loss", loss_at(number, loss_shift_at, fault));
    if (!take_memory(leak_bytes)) std::abort();
    if (number == 50) fail(fault);
    if (number == 115 && fault == "hang-late") fail("hang");
    if (number % 100 != 1) continue;
    const auto pause = meter.pause("eval");
    idle_meter.step(1).end();
  }
}
