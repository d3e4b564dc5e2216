// A trainer with no meter, which prints a line for each step and never flushes.
#include <unistd.h>

#include <array>
#include <chrono>
#include <cstdio>
#include <vector>

#include "common/arguments.hpp"

namespace printing {

__attribute__((noinline)) void compute(int microseconds) {
  volatile double value = 1;
  for (int count = 0; count < 300 * microseconds; ++count) value = value * 0.5 + 1;
}

__attribute__((noinline)) void await_disk(int microseconds) {
  if (microseconds > 0) usleep(static_cast<useconds_t>(microseconds));
}

__attribute__((noinline)) void hang() {
  for (;;) pause();
}

}  // namespace printing

int main(int argc, char** argv) {
  const example::Arguments arguments(argc, argv,
                                     {{"--steps", "100"},
                                      {"--work", "1000"},
                                      {"--sleep-us", "0"},
                                      {"--leak-kib", "0"},
                                      {"--hang-at", "0"},
                                      {"--buffer", "0"},
                                      {"--rate", "0"}});
  const auto number = [&](const char* flag) { return arguments.number(flag, 0); };
  static std::array<char, 1 << 20> buffer;
  if (number("--buffer") != 0) std::setvbuf(stdout, buffer.data(), _IOFBF, buffer.size());
  const int steps = number("--steps");
  const int work = number("--work");
  const int sleep = number("--sleep-us");
  const int hang_at = number("--hang-at");
  const auto leak = static_cast<std::size_t>(number("--leak-kib")) << 10U;
  std::vector<std::vector<char>> leaked;
  // The first line ends start-up, and ten steps of warm-up follow.
  constexpr int first_measured = 12;
  auto start = std::chrono::steady_clock::now();
  for (int step = 1; step <= steps; ++step) {
    if (step == first_measured) start = std::chrono::steady_clock::now();
    if (step == hang_at) printing::hang();
    printing::compute(work);
    printing::await_disk(sleep);
    if (leak > 0) leaked.emplace_back(leak, 'x');
    std::printf("iteration %d, loss: %.3f\n", step, 1.0 / step);
  }
  const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
  if (number("--rate") != 0)
    std::fprintf(stderr, "own rate: %f\n", (steps - first_measured + 1) / seconds.count());
}
