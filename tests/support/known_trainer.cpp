// An optimised trainer whose functions have known shares of its time, or that is hard to sample.
// Usage: known_trainer KIND STEPS
#include <fcntl.h>
#include <linux/io_uring.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <ctime>
#include <map>
#include <stepmeter/stepmeter.hpp>
#include <string>
#include <thread>
#include <vector>

#define KNOWN __attribute__((noinline))

/// By its name it is no function of the user's. So its callers are charged, and all have one speed.
extern "C" __attribute__((noinline)) void stepmeter_spin(int microseconds) {
  volatile double value = 1;
  for (int count = 0; count < 300 * microseconds; ++count) value = value * 0.5 + 1;
}

namespace known {

double cpu_seconds() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
}

KNOWN void small() { stepmeter_spin(210); }
KNOWN void medium() { stepmeter_spin(630); }
KNOWN void large() { stepmeter_spin(1260); }
void compute() { small(), medium(), large(); }

KNOWN void nap() { usleep(2000); }
KNOWN void sleep_in_a_frame() {
  std::array<volatile char, 200> locals{};
  usleep(6000U + static_cast<unsigned>(locals[0]));
}

double seconds_of_reading = 0;

KNOWN void read_shard() {
  constexpr std::size_t bytes = 256 << 20;
  static std::vector<char> shard(bytes);
  static const int file = memfd_create("shard", 0);
  const double start = cpu_seconds();
  const std::vector<iovec> pieces(3, {shard.data(), bytes});
  if (ftruncate(file, 3 * bytes) != 0 || preadv(file, pieces.data(), 3, 0) < 0) std::abort();
  seconds_of_reading += cpu_seconds() - start;
}

KNOWN void start_loader() {
  std::thread([] {
    for (volatile double value = 1;;) value = value * 0.5 + 1;
  }).detach();
}

/// Returns the share of reading, in the steps after the first.
double train(const std::string& kind, int steps) {
  auto meter = stepmeter::open();
  double start = 0;
  for (int count = 0; count < steps; ++count) {
    if (count == 1) start = cpu_seconds(), seconds_of_reading = 0;
    const auto step = meter.step(1);
    if (kind == "sleeps") {
      nap(), sleep_in_a_frame();
      continue;
    }
    if (kind == "reads") read_shard(), stepmeter_spin(30'000);
    compute();
  }
  return seconds_of_reading / (cpu_seconds() - start);
}

/// Returns whether it can be done here.
bool prepare(const std::string& kind) {
  if (kind == "loader") start_loader();
  if (kind == "signal") std::signal(SIGURG, [](int) { std::_Exit(1); });
  if (kind == "fork" && fork() > 0) std::_Exit(wait(nullptr) > 0 ? 0 : 1);
  io_uring_params parameters{};
  return kind != "io_uring" || syscall(SYS_io_uring_setup, 1, &parameters) >= 0;
}

}  // namespace known

int main(int argc, char** argv) {
  if (argc < 3 || !known::prepare(argv[1])) return 77;
  const double share = known::train(argv[1], std::stoi(argv[2]));
  if (share > 0) std::fprintf(stderr, "%f\n", share);
}
