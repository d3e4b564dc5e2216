// What the checks of CUDA share. They run on a GPU, and against the stand-in in tests/devices.
#pragma once

#include <dlfcn.h>

#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>
#include <stepmeter/device/cuda.hpp>
#include <stepmeter/stepmeter.hpp>
#include <string>
#include <vector>

#include "gpu/launch.hpp"

namespace checks {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

/// Each prints its figures, and returns whether it passed.
using Checks = std::map<std::string, std::function<bool()>>;

Checks wait_checks();
Checks loop_checks();
Checks harm_checks();
Checks limit_checks();
Checks span_checks();
Checks slowdown_checks();
Checks cost_checks();

constexpr int skipped = 77;
constexpr int warmup_steps = 10;

inline void must(cudaError_t error) {
  if (error == cudaSuccess) return;
  std::printf("CUDA failed: %s", cudaGetErrorString(error));
  std::exit(1);
}

inline void need_two_devices() {
  int devices = 0;
  must(cudaGetDeviceCount(&devices));
  if (devices >= 2) return;
  std::printf("it needs two devices");
  std::exit(skipped);
}

template <class... Arguments>
void call_driver(const char* name, Arguments... arguments) {
  const auto function =
      reinterpret_cast<int (*)(Arguments...)>(dlsym(dlopen("libcuda.so.1", RTLD_LAZY), name));
  if (function == nullptr || function(arguments...) != 0) must(cudaErrorUnknown);
}

inline bool has_context(int device) {
  unsigned flags = 0;
  int is_active = 0;
  call_driver("cuDevicePrimaryCtxGetState", device, &flags, &is_active);
  return is_active != 0;
}

inline cudaStream_t new_stream(unsigned flags = cudaStreamNonBlocking) {
  cudaStream_t stream = nullptr;
  must(cudaStreamCreateWithFlags(&stream, flags));
  return stream;
}

inline cudaEvent_t new_event() {
  cudaEvent_t event = nullptr;
  must(cudaEventCreate(&event));
  return event;
}

/// Makes the context and loads the kernel, which no stopwatch should see.
inline void warm_up() {
  launch(nullptr, 1ms);
  must(cudaDeviceSynchronize());
}

inline double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

inline double seconds_until_idle(Clock::time_point start) {
  must(cudaDeviceSynchronize());
  return seconds_since(start);
}

/// The defaults, without the text.
inline stepmeter::Options silent_options() {
  stepmeter::Options options;
  options.text = "off";
  return options;
}

inline stepmeter::Meter open_with_spans() {
  stepmeter::Options options = silent_options();
  options.device_events = stepmeter::cuda_events();
  return stepmeter::open(options);
}

/// Each is one launch, for 32 samples.
inline void take_steps(stepmeter::Meter& meter, cudaStream_t stream, int count,
                       std::chrono::nanoseconds length = 5ms) {
  for (int taken = 0; taken < count; ++taken) {
    const auto step = meter.step(32);
    launch(stream, length);
  }
}

/// Prints both rates.
inline bool has_rate(const stepmeter::Summary& summary, int steps, double seconds, double limit) {
  const double ips = summary.ips.value_or(0);
  const double by_stopwatch = 32 * steps / seconds;
  std::printf("ips is %.1f, and %.1f by a stopwatch (limit: %.0f%% apart). ", ips, by_stopwatch,
              100 * limit);
  return std::fabs(ips / by_stopwatch - 1) < limit;
}

/// Prints what is not so.
inline bool expect(bool holds, const char* what) {
  if (!holds) std::printf("Expected: %s. ", what);
  return holds;
}

struct StepsWithoutRate : stepmeter::Sink {
  void on_interval(const stepmeter::Interval& interval) override {
    if (!interval.ips) steps.push_back(interval.step);
  }

  std::vector<std::int64_t> steps;  ///< The last of each such interval.
};

inline bool says_not_awaited(const stepmeter::Summary& summary) {
  for (const stepmeter::Finding& finding : summary.findings) {
    if (finding.id == "device_not_awaited") return true;
  }
  return false;
}

}  // namespace checks
