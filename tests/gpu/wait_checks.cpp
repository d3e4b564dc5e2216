// With no option, the meter's rate is the device's.
#include <array>
#include <thread>

#include "gpu/checks.hpp"

namespace checks {
namespace {

constexpr int measured_steps = 190;

/// The README's loop, in a stream that the meter waits for at each interval.
bool is_awaited(cudaStream_t stream) {
  auto meter = stepmeter::open(silent_options());
  take_steps(meter, stream, warmup_steps);
  const auto start = Clock::now();
  take_steps(meter, stream, measured_steps);
  const double seconds = seconds_until_idle(start);
  const stepmeter::Summary summary = meter.finish();
  return has_rate(summary, measured_steps, seconds, 0.03) &&
         expect(*summary.ips < 6410, "no more than the kernels allow") &&
         expect(meter.last_interval().ips.value_or(1e9) < 7000,
                "intervals have the device's rate") &&
         expect(summary.batch_quantiles.p50 > 0.0045, "the median step is the device's") &&
         expect(summary.cuda_device.count("model") == 1, "the device's model is logged") &&
         expect(!says_not_awaited(summary), "no finding");
}

/// The first launch makes the context.
bool default_stream() { return is_awaited(nullptr); }
bool blocking_stream() { return is_awaited(new_stream(cudaStreamDefault)); }

bool non_blocking_stream() {
  warm_up();
  cudaStream_t stream = new_stream();
  auto meter = stepmeter::open(silent_options());
  const auto start = Clock::now();
  take_steps(meter, stream, 200);
  const stepmeter::Summary summary = meter.finish();
  must(cudaDeviceSynchronize());
  return has_rate(summary, 200, seconds_since(start), 0.08) &&
         expect(says_not_awaited(summary), "a finding") &&
         expect(!summary.batch_quantiles.p50, "no quantiles of the host's times");
}

/// Nothing is left for the meter to see, whatever one launch takes.
bool wait_after_loop() {
  warm_up();
  cudaStream_t stream = new_stream();
  bool passed = true;
  for (const std::chrono::microseconds on_host : {0us, 200us, 1500us}) {
    auto meter = stepmeter::open(silent_options());
    for (int number = 1; number <= 100; ++number) {
      const auto step = meter.step(32);
      std::this_thread::sleep_for(on_host);
      launch(stream, 5ms);
    }
    must(cudaStreamSynchronize(stream));
    const stepmeter::Summary summary = meter.finish();
    passed =
        expect(!summary.ips, "no rate") && expect(says_not_awaited(summary), "a finding") && passed;
  }
  return passed;
}

/// Steps that wait for the device keep their rate, although much time follows them.
bool evaluation_after_loop() {
  bool passed = true;
  for (const std::string sign : {"less time than the steps", "a loss", "a pause", "max_steps"}) {
    stepmeter::Options options = silent_options();
    if (sign == "max_steps") options.max_steps = 40;
    auto meter = stepmeter::open(options);
    for (auto&& [step, batch] : meter.steps(std::vector<int>(40, 32))) {
      step.add(batch);
      launch(nullptr, 5ms);
      must(cudaStreamSynchronize(nullptr));
      if (sign == "a loss") step.metric("loss", 1);
    }
    const auto pause = sign == "a pause" ? meter.pause("eval") : stepmeter::Pause();
    std::this_thread::sleep_for(sign == "less time than the steps" ? 130ms : 600ms);
    passed = expect(meter.finish().ips > 3200, ("a rate, with " + sign).c_str()) && passed;
  }
  return passed;
}

/// The evaluation's kernels are no step's, and the last step of each range is not lost.
bool evaluation_between_ranges() {
  auto meter = stepmeter::open(silent_options());
  for (int epoch = 1; epoch <= 4; ++epoch) {
    for (auto&& [step, batch] : meter.steps(std::vector<int>(10, 32))) {
      step.add(batch);
      launch(nullptr, 20ms);
    }
    launch(nullptr, 100ms);
  }
  return has_rate(meter.finish(), 30, 0.6, 0.03);
}

/// The last interval is half full, so the program's wait holds five steps' work.
bool copy_after_loop() {
  auto meter = stepmeter::open(silent_options());
  take_steps(meter, nullptr, warmup_steps);
  const auto start = Clock::now();
  take_steps(meter, nullptr, 45, 20ms);
  const double seconds = seconds_until_idle(start);
  return has_rate(meter.finish(), 45, seconds, 0.03);
}

/// Each epoch ends amid an interval, and the program waits before its evaluation's pause.
bool wait_before_pause() {
  auto meter = stepmeter::open(silent_options());
  for (int epoch = 1; epoch <= 6; ++epoch) {
    meter.epoch(epoch);
    take_steps(meter, nullptr, 19, 10ms);
    must(cudaStreamSynchronize(nullptr));
    const auto pause = meter.pause("eval");
    launch(nullptr, 20ms);
  }
  const double ips = meter.finish().ips.value_or(0);
  std::printf("ips is %.1f, and the kernels allow 3200. ", ips);
  return ips > 2500 && ips < 3300;
}

/// The device works on through the pauses, so nothing tells the steps' time.
bool non_blocking_and_pauses() {
  warm_up();
  cudaStream_t stream = new_stream();
  bool passed = true;
  for (const bool waits_in_pause : {true, false}) {
    auto meter = stepmeter::open(silent_options());
    for (int epoch = 1; epoch <= 4; ++epoch) {
      take_steps(meter, stream, 150, 2ms);
      const auto pause = meter.pause("eval");
      waits_in_pause ? must(cudaStreamSynchronize(stream)) : std::this_thread::sleep_for(50ms);
    }
    const stepmeter::Summary summary = meter.finish();
    passed =
        expect(!summary.ips, "no rate") && expect(says_not_awaited(summary), "a finding") && passed;
  }
  return passed;
}

bool work_after_loop() {
  auto meter = stepmeter::open(silent_options());
  take_steps(meter, nullptr, 100);
  launch(nullptr, 500ms);
  const stepmeter::Summary summary = meter.finish();
  return expect(summary.ips > 4500, "the steps' own rate") &&
         expect(!says_not_awaited(summary), "no finding");
}

bool wait_in_each_step() {
  auto meter = stepmeter::open(silent_options());
  for (int number = 1; number <= 100; ++number) {
    const auto step = meter.step(32);
    launch(nullptr, number == 55 ? 300ms : 2ms);
    must(cudaStreamSynchronize(nullptr));
  }
  const stepmeter::Summary summary = meter.finish();
  return expect(summary.quantiles_of == "step", "quantiles of steps") &&
         expect(summary.slowest_step == 55, "step 55 is the slowest") &&
         expect(!says_not_awaited(summary), "no finding");
}

/// The meter's thread has no context, and another does the launches.
bool launching_thread() {
  auto meter = stepmeter::open(silent_options());
  Clock::time_point start;
  for (int number = 1; number <= 100; ++number) {
    if (number == warmup_steps + 1) start = Clock::now();
    const auto step = meter.step(32);
    std::thread([] { launch(nullptr, 10ms); }).join();
  }
  const stepmeter::Summary summary = meter.finish();
  const double seconds = seconds_since(start);
  void* context = nullptr;
  call_driver("cuCtxGetCurrent", &context);
  return has_rate(summary, 100 - warmup_steps, seconds, 0.03) &&
         expect(*summary.ips < 3210, "no more than the kernels allow") &&
         expect(context == nullptr, "the thread still has no context");
}

/// Neither meter waits for the other's device, which is twice as slow or as fast.
bool thread_for_each_device() {
  need_two_devices();
  std::array<stepmeter::Summary, 2> summaries;
  std::array<double, 2> seconds{};
  const auto train = [&](std::size_t device) {
    must(cudaSetDevice(static_cast<int>(device)));
    const auto length = device == 0 ? 5ms : 10ms;
    auto meter = stepmeter::open(silent_options());
    take_steps(meter, nullptr, warmup_steps, length);
    const auto start = Clock::now();
    take_steps(meter, nullptr, measured_steps, length);
    seconds.at(device) = seconds_until_idle(start);
    summaries.at(device) = meter.finish();
  };
  std::thread other(train, 1);
  train(0);
  other.join();
  return has_rate(summaries[0], measured_steps, seconds[0], 0.03) &&
         has_rate(summaries[1], measured_steps, seconds[1], 0.03) &&
         expect(*summaries[0].ips > 1.5 * *summaries[1].ips, "each has its own rate");
}

/// The work is on a device that is not the current one when the meter waits.
bool other_device() {
  need_two_devices();
  auto meter = stepmeter::open(silent_options());
  const auto start = Clock::now();
  for (int number = 1; number <= 200; ++number) {
    const auto step = meter.step(32);
    must(cudaSetDevice(1));
    launch(nullptr, 5ms);
    must(cudaSetDevice(0));
  }
  const stepmeter::Summary summary = meter.finish();
  must(cudaSetDevice(1));
  must(cudaDeviceSynchronize());
  return has_rate(summary, 200, seconds_since(start), 0.08);
}

/// The meter counts on these two rules of CUDA's, from its programming guide.
bool legacy_stream_rules() {
  warm_up();
  cudaStream_t first = new_stream(cudaStreamDefault);
  cudaStream_t second = new_stream(cudaStreamDefault);
  launch(first, 200ms);
  const bool covers_blocking = cudaStreamQuery(nullptr) == cudaErrorNotReady;
  must(cudaDeviceSynchronize());
  launch(nullptr, 200ms);
  launch(first, 2s);
  must(cudaEventRecord(new_event(), second));
  const auto start = Clock::now();
  must(cudaStreamSynchronize(second));
  const double seconds = seconds_since(start);
  return expect(covers_blocking, "to ask the legacy stream covers the blocking ones") &&
         expect(seconds > 0.1 && seconds < 1,
                "a blocking stream's event follows the legacy stream, and no other");
}

bool turned_off() {
  setenv("STEPMETER_SYNC", "off", 1);
  auto meter = stepmeter::open(silent_options());
  take_steps(meter, nullptr, 20, 100ms);
  const stepmeter::Summary summary = meter.finish();
  return expect(summary.sync_ns == 0 && summary.ips > 3200, "the host's rate");
}

}  // namespace

Checks wait_checks() {
  return {{"default_stream", default_stream},
          {"blocking_stream", blocking_stream},
          {"non_blocking_stream", non_blocking_stream},
          {"wait_after_loop", wait_after_loop},
          {"evaluation_after_loop", evaluation_after_loop},
          {"evaluation_between_ranges", evaluation_between_ranges},
          {"copy_after_loop", copy_after_loop},
          {"wait_before_pause", wait_before_pause},
          {"non_blocking_and_pauses", non_blocking_and_pauses},
          {"work_after_loop", work_after_loop},
          {"wait_in_each_step", wait_in_each_step},
          {"launching_thread", launching_thread},
          {"thread_for_each_device", thread_for_each_device},
          {"other_device", other_device},
          {"legacy_stream_rules", legacy_stream_rules},
          {"turned_off", turned_off}};
}

}  // namespace checks
