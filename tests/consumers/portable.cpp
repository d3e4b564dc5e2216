// Exercises all that differs between platforms: clocks, files, exceptions and threads. Eight
// meters run at once and share a log.
#include <cstdio>
#include <stdexcept>
#include <stepmeter/engine/clock.hpp>
#include <stepmeter/stepmeter.hpp>
#include <stepmeter/system/file.hpp>
#include <thread>

namespace {

bool train(std::size_t index) {
  stepmeter::Options options;
  options.text = "off";
  options.log_path = "logs/shared.jsonl";
  options.trace_path = "logs/" + std::to_string(index) + ".trace";
  options.profile = "15:25";
  options.quiet = "unoptimised_build";
  auto meter = stepmeter::open(options);
  for (int number = 1; number <= 100; ++number) {
    try {
      auto step = meter.step(10);
      auto phase = meter.phase("forward");
      std::this_thread::sleep_for(std::chrono::microseconds(100));
      if (number == 50) throw std::runtime_error("a bad batch");
    } catch (const std::runtime_error&) {  // The step is aborted, and training goes on.
    }
  }
  const stepmeter::Summary summary = meter.finish();
  const stepmeter::TimeParts& time = summary.time_ns;
  return summary.samples == 790 && summary.wall_ns == time.warmup + time.measured + time.profiled +
                                                          time.aborted + time.outside + time.meter;
}

/// Enough writes at once that an append which is not atomic always loses some.
void append_lines() {
  stepmeter::detail::File file;
  file.open("logs/lines");
  for (int line = 0; line < 500; ++line) file.write("a whole line\n");
}

/// Whether or not this machine would be trusted with it, the counter stays near the steady clock.
bool counter_follows_steady_clock() {
  stepmeter::detail::Clock clock(nullptr, true);
  const std::int64_t start_ns = stepmeter::detail::steady_ns();
  for (std::int64_t before_ns = start_ns; before_ns < start_ns + 30'000'000;) {
    const std::int64_t ns = clock.now_ns();
    const std::int64_t after_ns = stepmeter::detail::steady_ns();
    if (ns < before_ns - 2'000'000 || ns > after_ns + 2'000'000) return false;
    before_ns = after_ns;
  }
  return true;
}

}  // namespace

int main() {
  std::array<bool, 8> sound{};
  std::vector<std::thread> threads;
  threads.reserve(sound.size());
  for (std::size_t index = 0; index < sound.size(); ++index) {
    threads.emplace_back([&sound, index] {
      sound[index] = train(index);
      append_lines();
    });
  }
  for (std::thread& thread : threads) thread.join();
  std::printf("%d sound meters, %s\n",
              static_cast<int>(std::count(sound.begin(), sound.end(), true)),
              counter_follows_steady_clock() ? "a sound clock" : "a clock that strays");
}
