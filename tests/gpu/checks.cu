// The CUDA back end against the real runtime. Each check is a process of its own: checks NAME.
#include <dlfcn.h>

#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <stepmeter/device/cuda.hpp>
#include <stepmeter/stepmeter.hpp>
#include <string>

namespace {

using Clock = std::chrono::steady_clock;

constexpr int no_gpu = 77;
constexpr int warmup_steps = 10;
constexpr unsigned long long ms = 1'000'000;

/// One thread, so that several can run at once.
__global__ void spin(unsigned long long ns) {
  unsigned long long start = 0;
  unsigned long long now = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
  do {
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  } while (now - start < ns);
}

void must(cudaError_t error) {
  if (error == cudaSuccess) return;
  std::printf("CUDA failed: %s\n", cudaGetErrorString(error));
  std::exit(1);
}

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

stepmeter::Meter open_meter(bool with_sync = true) {
  stepmeter::Options options;
  options.text = "off";
  options.use_environment = false;
  options.warmup_steps = warmup_steps;
  options.device_events = stepmeter::cuda_events();
  if (with_sync) options.sync = [] { must(cudaDeviceSynchronize()); };
  return stepmeter::open(options);
}

cudaStream_t new_stream() {
  cudaStream_t stream = nullptr;
  must(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return stream;
}

cudaEvent_t new_event() {
  cudaEvent_t event = nullptr;
  must(cudaEventCreate(&event));
  return event;
}

void spin_in_span(stepmeter::Meter& meter, cudaStream_t stream, unsigned long long ns) {
  auto span = meter.span("spin", stream);
  spin<<<1, 1, 0, stream>>>(ns);
}

void take_steps(stepmeter::Meter& meter, cudaStream_t stream, int count) {
  for (int taken = 0; taken < count; ++taken) {
    auto step = meter.step(1);
    spin_in_span(meter, stream, ms);
  }
}

stepmeter::DeviceTimes device_times(stepmeter::Meter& meter) {
  const stepmeter::Summary summary = meter.finish();
  must(cudaGetLastError());
  return summary.device.value_or(stepmeter::DeviceTimes());
}

bool rate() {
  constexpr int steps = 300;
  auto meter = open_meter();
  Clock::time_point start;
  for (int taken = 0; taken < warmup_steps + steps; ++taken) {
    if (taken == warmup_steps) {
      must(cudaDeviceSynchronize());
      start = Clock::now();
    }
    auto step = meter.step(32);
    spin<<<1, 1>>>(5 * ms);
  }
  must(cudaDeviceSynchronize());
  const double by_stopwatch = 32 * steps / seconds_since(start);
  const double ips = meter.finish().ips.value_or(0);
  std::printf("ips is %.1f, and %.1f by a stopwatch (limit: 1%% apart)\n", ips, by_stopwatch);
  return std::fabs(ips / by_stopwatch - 1) < 0.01;
}

bool span_times() {
  constexpr int steps = 500;  // Long enough for the back end to move its anchor.
  auto meter = open_meter();
  cudaStream_t stream = new_stream();
  cudaEvent_t begin = new_event();
  cudaEvent_t end = new_event();
  double own_ms = 0;
  for (int taken = 0; taken < warmup_steps + steps; ++taken) {
    auto step = meter.step(1);
    auto span = meter.span("spin", stream);
    must(cudaEventRecord(begin, stream));
    spin<<<1, 1, 0, stream>>>(5 * ms);
    must(cudaEventRecord(end, stream));
    span.end();
    must(cudaStreamSynchronize(stream));
    float elapsed_ms = 0;
    must(cudaEventElapsedTime(&elapsed_ms, begin, end));
    if (taken >= warmup_steps) own_ms += elapsed_ms;
  }
  const stepmeter::SpanTotal total = device_times(meter).spans["spin"];
  const double span_ms = static_cast<double>(total.ns) / ms;
  std::printf("%lld of %d spans took %.1f ms, and %.1f ms by CUDA's events (limit: 2%% apart)\n",
              static_cast<long long>(total.count), steps, span_ms, own_ms);
  return total.count == steps && std::fabs(span_ms / own_ms - 1) < 0.02;
}

/// Of the time that the device was busy.
double overlap_share(cudaStream_t first, cudaStream_t second) {
  auto meter = open_meter();
  for (int taken = 0; taken < warmup_steps + 50; ++taken) {
    auto step = meter.step(1);
    spin_in_span(meter, first, 5 * ms);
    spin_in_span(meter, second, 5 * ms);
  }
  const stepmeter::DeviceTimes times = device_times(meter);
  return static_cast<double>(times.overlap_ns) / static_cast<double>(times.busy_ns);
}

bool overlap() {
  cudaStream_t stream = new_stream();
  const double on_one = overlap_share(stream, stream);
  const double on_two = overlap_share(stream, new_stream());
  std::printf("%.1f%% on one stream (limit: 0.1%%), and %.1f%% on two (at least 90%%)\n",
              100 * on_one, 100 * on_two);
  return on_one < 0.001 && on_two > 0.9;
}

/// Earlier spans are still in flight during the capture, so the meter polls them in it.
bool graph() {
  auto meter = open_meter();
  cudaStream_t stream = new_stream();
  take_steps(meter, stream, warmup_steps + 5);
  cudaGraph_t captured = nullptr;
  cudaGraphExec_t runnable = nullptr;
  std::size_t nodes = 0;
  auto step = meter.step(1);
  must(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  spin_in_span(meter, stream, ms);
  must(cudaStreamEndCapture(stream, &captured));
  must(cudaGraphGetNodes(captured, nullptr, &nodes));
  must(cudaGraphInstantiateWithFlags(&runnable, captured, 0));
  auto span = meter.span("graph", stream);
  must(cudaGraphLaunch(runnable, stream));
  span.end();
  step.end();
  stepmeter::DeviceTimes times = device_times(meter);
  const double launch_ms = static_cast<double>(times.spans["graph"].ns) / ms;
  std::printf("%zu node and %lld dropped span (1 of each is right); its 1 ms launch took %.2f ms\n",
              nodes, static_cast<long long>(times.dropped), launch_ms);
  return nodes == 1 && times.dropped == 1 && times.spans["spin"].count == 5 && launch_ms > 0.99;
}

bool reset() {
  long long timed = 0;
  for (int round = 0; round < 2; ++round) {
    auto meter = open_meter();
    take_steps(meter, new_stream(), warmup_steps + 10);
    timed += device_times(meter).spans["spin"].count;
    must(cudaDeviceReset());
  }
  must(cudaGetLastError());
  std::printf("two meters, each destroyed after a reset, timed %lld of 20 spans\n", timed);
  return timed == 20;
}

bool has_context() {
  using GetState = int (*)(int device, unsigned* flags, int* active);
  void* driver = dlopen("libcuda.so.1", RTLD_LAZY);
  const auto get_state = reinterpret_cast<GetState>(dlsym(driver, "cuDevicePrimaryCtxGetState"));
  unsigned flags = 0;
  int active = 0;
  if (get_state == nullptr || get_state(0, &flags, &active) != 0) must(cudaErrorUnknown);
  return active != 0;
}

double free_mebibytes() {
  std::size_t unused = 0;
  std::size_t total = 0;
  must(cudaDeviceSynchronize());
  must(cudaMemGetInfo(&unused, &total));
  return static_cast<double>(unused) / (1 << 20);
}

/// Free memory is the whole device's, so no other program should be using it.
bool memory() {
  auto meter = open_meter();
  const bool made_context = has_context();
  cudaStream_t stream = new_stream();
  spin<<<1, 1, 0, stream>>>(ms);
  const double before = free_mebibytes();
  take_steps(meter, stream, 1100);
  const double taken = before - free_mebibytes();
  std::printf("open makes %s context, and 1,100 spans take %.0f MiB (limit: 16)\n",
              made_context ? "a" : "no", taken);
  return !made_context && has_context() && taken <= 16;
}

bool span_cost() {
  constexpr int count = 200;
  auto meter = open_meter();
  cudaStream_t stream = new_stream();
  cudaEvent_t events[] = {new_event(), new_event()};
  double bare = HUGE_VAL;
  double spanned = HUGE_VAL;
  for (int round = 0; round < 50; ++round) {
    auto step = meter.step(1);
    must(cudaDeviceSynchronize());
    auto start = Clock::now();
    for (int done = 0; done < 2 * count; ++done) must(cudaEventRecord(events[done % 2], stream));
    bare = std::fmin(bare, seconds_since(start) / count);
    must(cudaDeviceSynchronize());
    start = Clock::now();
    for (int done = 0; done < count; ++done) meter.span("empty", stream).end();
    if (round >= warmup_steps) spanned = std::fmin(spanned, seconds_since(start) / count);
  }
  const long long dropped = device_times(meter).dropped;
  std::printf("a span takes %.1f us, %.1f times two bare events (limit: 5); %lld were dropped\n",
              spanned * 1e6, spanned / bare, dropped);
  return spanned < 5 * bare && dropped == 0;
}

/// For `stepmeter watch` to end. The kernel gives up after a minute, in case nobody does.
bool hang() {
  auto meter = open_meter();
  for (int number = 1; number <= 30; ++number) {
    auto step = meter.step(1);
    spin<<<1, 1>>>(number == 25 ? 60'000 * ms : ms);
  }
  return false;
}

bool device() {
  cudaDeviceProp properties{};
  int driver = 0;
  must(cudaGetDeviceProperties(&properties, 0));
  must(cudaDriverGetVersion(&driver));
  std::printf("%s, with a driver for CUDA %d.%d\n", properties.name, driver / 1000,
              driver % 1000 / 10);
  return true;
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, bool (*)()> checks{
      {"device", device},   {"rate", rate},           {"span_times", span_times},
      {"overlap", overlap}, {"graph", graph},         {"reset", reset},
      {"memory", memory},   {"span_cost", span_cost}, {"hang", hang}};
  if (argc != 2 || checks.count(argv[1]) == 0) return 2;
  int devices = 0;
  const cudaError_t error = cudaGetDeviceCount(&devices);
  if (error == cudaSuccess && devices > 0) return checks.at(argv[1])() ? 0 : 1;
  std::printf("%s\n", cudaGetErrorString(error));
  return no_gpu;
}
