// The loops that trainers have: the meter gives each its rate, and slows none of them down.
#include <thread>

#include "gpu/checks.hpp"

namespace checks {
namespace {

/// Each step reads, and launches 5 ms of work.
struct Loop {
  std::chrono::milliseconds read;
  int last_step_that_waits;
  bool has_blocking_stream;  ///< Else it works in the default stream.
  bool has_second_stream = false;
};

constexpr int loop_steps = 400;

const std::map<std::string, Loop>& loops() {
  static const std::map<std::string, Loop> all{
      {"waits_in_each_step", {0ms, loop_steps, false}},
      {"runs_ahead", {0ms, 0, false}},
      {"runs_ahead_blocking", {0ms, 0, true}},
      {"ahead_with_reader", {4ms, 0, false}},
      {"ahead_with_reader_blocking", {4ms, 0, true}},
      {"second_stream", {0ms, loop_steps, true, true}},
      {"ahead_after_warmup", {4ms, warmup_steps, false}},
      {"ahead_after_warmup_blocking", {4ms, warmup_steps, true}}};
  return all;
}

struct LoopTimes {
  double all_seconds = 0;
  double measured_seconds = 0;  ///< From the end of warm-up's work on the device.
  stepmeter::Summary summary;
};

/// The program itself waits for its stream after the loop.
LoopTimes run_loop(const Loop& loop, bool is_metered) {
  warm_up();
  cudaStream_t stream = loop.has_blocking_stream ? new_stream(cudaStreamDefault) : nullptr;
  cudaStream_t second = new_stream(cudaStreamDefault);
  auto meter = is_metered ? stepmeter::open(silent_options()) : stepmeter::Meter();
  const auto start = Clock::now();
  double warmup_seconds = 0;
  for (int number = 1; number <= loop_steps; ++number) {
    std::this_thread::sleep_for(loop.read);
    auto step = meter.step(32);
    if (loop.has_second_stream && number % 60 == 5) launch(second, 300ms);
    launch(stream, 5ms);
    if (number <= loop.last_step_that_waits) must(cudaStreamSynchronize(stream));
    step.end();
    if (number == warmup_steps) warmup_seconds = std::fmax(seconds_since(start), 0.005 * number);
  }
  must(cudaStreamSynchronize(stream));
  const double seconds = seconds_since(start);
  return {seconds, seconds - warmup_seconds, meter.finish()};
}

bool gets_its_rate(const Loop& loop) {
  const LoopTimes times = run_loop(loop, true);
  return has_rate(times.summary, loop_steps - warmup_steps, times.measured_seconds, 0.03) &&
         expect(!says_not_awaited(times.summary), "no finding");
}

/// The best of three runs each, with warm-up.
bool is_not_slowed(const Loop& loop) {
  double without = HUGE_VAL;
  double with = HUGE_VAL;
  for (int round = 0; round < 3; ++round) {
    without = std::fmin(without, run_loop(loop, false).all_seconds);
    with = std::fmin(with, run_loop(loop, true).all_seconds);
  }
  std::printf("it takes %+.2f%% with the meter (limit: 1%%)", 100 * (with / without - 1));
  return with < 1.01 * without;
}

Checks for_each_loop(const std::string& suffix, bool (*check)(const Loop&)) {
  Checks all;
  for (const auto& entry : loops())
    all[entry.first + suffix] = [check, loop = entry.second] { return check(loop); };
  return all;
}

}  // namespace

Checks loop_checks() { return for_each_loop("", gets_its_rate); }
Checks slowdown_checks() { return for_each_loop("_cost", is_not_slowed); }

}  // namespace checks
