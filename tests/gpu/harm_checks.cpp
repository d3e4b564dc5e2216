// The meter's wait makes no context, and breaks no graph capture.
#include <memory>
#include <stdexcept>
#include <thread>
#include <vector>

#include "gpu/checks.hpp"

namespace checks {
namespace {

bool no_context() {
  auto meter = stepmeter::open(silent_options());
  for (int number = 1; number <= 30; ++number) meter.step(32).end();
  const stepmeter::Summary summary = meter.finish();
  return expect(!has_context(0), "no context is made") &&
         expect(summary.ips && summary.cuda_device.empty(), "a rate, and no device");
}

/// Steps `first` to 31 are captured, so an interval closes in between. The graph then runs once.
bool survives_capture(cudaStream_t stream, stepmeter::Options options, int first,
                      const std::vector<std::int64_t>& steps_without_rate) {
  const auto sink = std::make_shared<StepsWithoutRate>();
  options.sinks = {sink};
  warm_up();
  auto meter = stepmeter::open(options);
  const auto start = Clock::now();
  take_steps(meter, stream, first - 1);
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t runnable = nullptr;
  std::size_t nodes = 0;
  must(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  take_steps(meter, stream, 32 - first);
  must(cudaStreamEndCapture(stream, &graph));
  must(cudaGraphGetNodes(graph, nullptr, &nodes));
  must(cudaGraphInstantiateWithFlags(&runnable, graph, 0));
  must(cudaGraphLaunch(runnable, stream));
  take_steps(meter, stream, 169);
  const stepmeter::Summary summary = meter.finish();
  must(cudaGetLastError());
  return has_rate(summary, 200, seconds_until_idle(start), 0.08) &&
         expect(static_cast<int>(nodes) == 32 - first, "the graph has only its own kernels") &&
         expect(sink->steps == steps_without_rate, "other intervals without a rate");
}

/// Step 29, which the meter waits for at step 30, is captured too.
bool capture_blocking() {
  return survives_capture(new_stream(cudaStreamDefault), silent_options(), 29, {30, 40});
}

bool capture_of_last_step() {
  return survives_capture(new_stream(cudaStreamDefault), silent_options(), 30, {});
}

bool capture_non_blocking() { return survives_capture(new_stream(), silent_options(), 30, {}); }

/// With the `sync` of docs/devices.md.
bool survives_sync(cudaStream_t captured, cudaStream_t stream) {
  stepmeter::Options options = silent_options();
  options.sync = [stream] {
    auto capture = cudaStreamCaptureStatusNone;
    if (cudaStreamIsCapturing(stream, &capture) != cudaSuccess) {
      cudaGetLastError();
    } else if (capture == cudaStreamCaptureStatusNone) {
      cudaStreamSynchronize(stream);
    }
  };
  return survives_capture(captured, options, 30, {});
}

bool capture_with_sync() {
  cudaStream_t stream = new_stream();
  return survives_sync(stream, stream);
}

bool capture_with_sync_of_stream_0() {
  return survives_sync(new_stream(cudaStreamDefault), nullptr);
}

/// The meter has seen the steps' work, and so need not wait for all streams.
bool capture_during_finish() {
  auto meter = stepmeter::open(silent_options());
  take_steps(meter, nullptr, 35);
  cudaStream_t stream = new_stream();
  cudaGraph_t graph = nullptr;
  std::thread([&] {
    must(cudaSetDevice(0));
    must(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
    launch(stream, 1ms);
  }).join();
  const stepmeter::Summary summary = meter.finish();
  must(cudaStreamEndCapture(stream, &graph));
  return expect(summary.ips.value_or(1e9) < 6410, "the device's rate");
}

/// The first reset comes while the meter has events in the context.
bool reset_before_finish() {
  auto meter = stepmeter::open(silent_options());
  take_steps(meter, nullptr, 5);
  must(cudaDeviceReset());
  take_steps(meter, nullptr, 5);
  const auto start = Clock::now();
  take_steps(meter, nullptr, 190);
  const double seconds = seconds_since(start);
  must(cudaDeviceReset());
  const stepmeter::Summary summary = meter.finish();
  return has_rate(summary, 190, seconds, 0.03) && expect(!has_context(0), "no context is made");
}

struct LastStatus : stepmeter::Sink {
  void on_summary(const stepmeter::Summary& summary) override { status = summary.status; }

  stepmeter::Status status = stepmeter::Status::ok;
};

bool goes_on_after_throw(stepmeter::Options options) {
  const auto sink = std::make_shared<LastStatus>();
  options.sinks = {sink};
  Clock::time_point start;
  try {
    auto meter = stepmeter::open(options);
    take_steps(meter, nullptr, 29, 1ms);
    const auto step = meter.step(32);
    launch(nullptr, 3s);
    start = Clock::now();
    throw std::runtime_error("a rank is lost");
  } catch (const std::runtime_error&) {
    const double seconds = seconds_since(start);
    std::printf("it was caught after %.1f ms. ", 1000 * seconds);
    return seconds < 2 && expect(sink->status == stepmeter::Status::failed, "the status failed");
  }
}

bool throw_beside_kernel() { return goes_on_after_throw(silent_options()); }

bool throw_with_sync() {
  stepmeter::Options options = silent_options();
  options.sync = [] { must(cudaDeviceSynchronize()); };
  return goes_on_after_throw(options);
}

}  // namespace

Checks harm_checks() {
  return {{"no_context", no_context},
          {"capture_blocking", capture_blocking},
          {"capture_non_blocking", capture_non_blocking},
          {"capture_of_last_step", capture_of_last_step},
          {"capture_with_sync", capture_with_sync},
          {"capture_with_sync_of_stream_0", capture_with_sync_of_stream_0},
          {"capture_during_finish", capture_during_finish},
          {"reset_before_finish", reset_before_finish},
          {"throw_beside_kernel", throw_beside_kernel},
          {"throw_with_sync", throw_with_sync}};
}

}  // namespace checks
