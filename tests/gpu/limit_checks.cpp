// The meter never waits for ever, and a wait that is long or given up gives no wrong rate.
#include <memory>
#include <thread>

#include "gpu/checks.hpp"

namespace checks {
namespace {

bool took_about(Clock::time_point start, double right_seconds) {
  const double seconds = seconds_since(start);
  std::printf("it took %.1f s (%.0f is right). ", seconds, right_seconds);
  return seconds > right_seconds && seconds < right_seconds + 4;
}

/// The meter gives up at step 30, and waits no more.
bool stuck_kernel() {
  auto meter = stepmeter::open(silent_options());
  take_steps(meter, nullptr, 24, 1ms);
  const auto start = Clock::now();
  take_steps(meter, nullptr, 1, 25s);
  take_steps(meter, nullptr, 50, 1ms);
  const stepmeter::Summary summary = meter.finish();
  return took_about(start, 20) && expect(!summary.ips, "no rate") &&
         expect(says_not_awaited(summary), "a finding");
}

/// The trainer waits for its own stream in each step, and still can after `finish`.
bool endless_second_stream() {
  cudaStream_t own = new_stream(cudaStreamDefault);
  warm_up();
  auto meter = stepmeter::open(silent_options());
  const auto start = Clock::now();
  launch(new_stream(cudaStreamDefault), 25s);
  for (int number = 1; number <= 100; ++number) {
    const auto step = meter.step(32);
    launch(own, 2ms);
    must(cudaStreamSynchronize(own));
    if (number % 25 == 0) meter.pause("save").end();
  }
  meter.finish();
  launch(own, 2ms);
  must(cudaStreamSynchronize(own));
  return took_about(start, 10);
}

/// The trainer waits only after its loop.
bool long_stall() {
  stepmeter::Options options = silent_options();
  const auto sink = std::make_shared<StepsWithoutRate>();
  options.sinks = {sink};
  auto meter = stepmeter::open(options);
  take_steps(meter, nullptr, 54, 2ms);
  take_steps(meter, nullptr, 1, 12s);
  take_steps(meter, nullptr, 945, 2ms);
  must(cudaDeviceSynchronize());
  return has_rate(meter.finish(), 990, 12 + 989 * 0.002, 0.03) &&
         expect(sink->steps.empty(), "a rate for every interval");
}

/// The meter gives up at step 30. The device then catches up, while the host reads for step 35.
bool stall_beyond_limit() {
  stepmeter::Options options = silent_options();
  const auto sink = std::make_shared<StepsWithoutRate>();
  options.sinks = {sink};
  auto meter = stepmeter::open(options);
  take_steps(meter, nullptr, 10, 2ms);
  const auto start = Clock::now();
  take_steps(meter, nullptr, 14, 2ms);
  take_steps(meter, nullptr, 1, 21s);
  take_steps(meter, nullptr, 9, 2ms);
  std::this_thread::sleep_for(2s);
  take_steps(meter, nullptr, 66, 2ms);
  const double seconds = seconds_until_idle(start);
  return has_rate(meter.finish(), 90, seconds, 0.03) &&
         expect(sink->steps == std::vector<std::int64_t>{30, 40}, "two intervals without a rate");
}

}  // namespace

Checks limit_checks() {
  return {{"stuck_kernel", stuck_kernel},
          {"endless_second_stream", endless_second_stream},
          {"long_stall", long_stall},
          {"stall_beyond_limit", stall_beyond_limit}};
}

}  // namespace checks
