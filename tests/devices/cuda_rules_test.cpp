// What only the stand-in for CUDA can show. This is not a test on a GPU.
#include <stepmeter/stepmeter.h>

#include <filesystem>
#include <stepmeter/profiling/cuda_profiler.hpp>

#include "devices/cuda_stand_in.hpp"
#include "gpu/checks.hpp"
#include "support/command.hpp"

using namespace test;

namespace {

struct CudaRig {
  CudaRig() {
    cudaDeviceReset();
    cuda = {};
    options.log_path = log;
  }

  void train(int steps, cudaStream_t stream = nullptr) const {
    auto meter = stepmeter::open(options);
    checks::take_steps(meter, stream, steps);
  }

  Folder folder;
  std::string log = folder / "run.jsonl";
  stepmeter::Options options = checks::silent_options();
  CudaStandIn& cuda = cuda_stand_in();
};

/// The kernels allow 6,400. A busy host can only make that less.
bool is_device_rate(double ips) { return ips > 100 && ips < 6410; }

}  // namespace

TEST_CASE_FIXTURE(CudaRig,
                  "the log names the device, if its context is made before or after open") {
  if (missing(!program("stepmeter").empty(), "the command")) return;
  SUBCASE("before") {
    checks::warm_up();
    train(30);
    CHECK(records_of(read_file(log), "run").at(0).at("options").at("device") == "cuda");
  }
  SUBCASE("after") { train(30); }
  const Json run = only_run(log);
  CHECK(run.at("options").at("device") == "cuda");
  CHECK(run.at("context").at("device").at("model") == "Stand-in 0");
  CHECK(is_device_rate(run.at("ips")));
  CHECK(cuda.live_events == 0);
  CHECK(cuda.live_streams_of_driver == 0);
}

TEST_CASE_FIXTURE(CudaRig, "nothing is enqueued if the device keeps up") {
  auto meter = stepmeter::open(options);
  for (int number = 1; number <= 45; ++number) {
    const auto step = meter.step(32);
    launch(nullptr, 1ms);
    cudaStreamSynchronize(nullptr);
  }
  meter.pause("eval").end();
  meter.finish();
  CHECK(cuda.events_recorded == 0);
}

TEST_CASE_FIXTURE(CudaRig, "a trainer that waits for its stream is not tied to a second one" *
                               times_something()) {
  cudaStream_t own = checks::new_stream(cudaStreamDefault);
  cudaStream_t second = checks::new_stream(cudaStreamDefault);
  for (const int job_from_step : {1, 5, 25}) {
    auto meter = stepmeter::open(options);
    for (int number = 1; number <= 45; ++number) {
      const auto step = meter.step(32);
      if (number == job_from_step) launch(second, 600ms);
      launch(own, 1ms);
      cudaStreamSynchronize(own);
      if (number == 35) meter.pause("save").end();
    }
    CHECK(cudaStreamQuery(second) == cudaErrorNotReady);
  }
  CHECK(cuda.events_in_legacy_stream == 0);
}

TEST_CASE_FIXTURE(CudaRig, "where the host runs ahead, the device has work during the next read" *
                               times_something()) {
  for (cudaStream_t stream : {cudaStream_t(), checks::new_stream(cudaStreamDefault)}) {
    auto meter = stepmeter::open(options);
    checks::take_steps(meter, stream, 29);
    checks::take_steps(meter, stream, 1, 300ms);
    CHECK(cudaStreamQuery(stream) == cudaErrorNotReady);
    CHECK(meter.last_interval().batch_ns > 25 * ms);
  }
}

TEST_CASE_FIXTURE(CudaRig, "a C program gets the device's rate with no option") {
  stepmeter_options c_options = stepmeter_default_options();
  c_options.text = "off";
  c_options.log_path = log.c_str();
  stepmeter_meter* meter = stepmeter_open(&c_options);
  for (int number = 1; number <= 35; ++number) {
    stepmeter_tick_begin(meter, 32);
    launch(nullptr, 5ms);
  }
  stepmeter_close(meter, STEPMETER_OK);
  CHECK(is_device_rate(summary_in(log).at("ips")));
}

TEST_CASE_FIXTURE(CudaRig, "a driver before 12.5 also waits for a non-blocking stream at the end") {
  cuda.is_before_12_5 = true;
  train(100, checks::new_stream());
  CHECK(summary_in(log).at("ips") < 6900);
}

TEST_CASE_FIXTURE(CudaRig, "a run with no rate passes no gate") {
  if (missing(!program("stepmeter").empty(), "the command")) return;
  cudaStream_t stream = checks::new_stream();
  {
    auto meter = stepmeter::open(options);
    checks::take_steps(meter, stream, 600, 2ms);
    cudaStreamSynchronize(stream);
  }
  CHECK(only_run(log).at("ips").is_null());
  const Outcome outcome = command({"compare", log_runs(folder / "base.jsonl", {6400}), log});
  CHECK(outcome.code != 0);
  CHECK_HAS(outcome.out + outcome.err, "has no rate");
}

TEST_CASE_FIXTURE(CudaRig, "a text log whose lines have the host's times gives no rate") {
  if (missing(!program("stepmeter").empty(), "the command")) return;
  for (const std::string stream : {"stdout", "stderr"}) {
    options.text = stream;
    const Outcome trained = in_child([&] { train(100, checks::new_stream()); });
    const std::string text = folder.write("text", stream == "stdout" ? trained.out : trained.err);
    CHECK(only_run(text).at("ips").is_null());
    CHECK_HAS(command({"summary", text}).err, "has no rate");
  }
}

TEST_CASE_FIXTURE(CudaRig, "work that a reset has dropped gives no rate") {
  {
    auto meter = stepmeter::open(options);
    checks::take_steps(meter, nullptr, 19, 50ms);
    cudaDeviceReset();
  }
  CHECK(summary_in(log).at("ips").is_null());
}

TEST_CASE_FIXTURE(CudaRig, "a meter that is not the last one open leaves another's capture alone") {
  const auto outer = stepmeter::open(checks::silent_options());
  cudaStream_t stream = checks::new_stream();
  cudaGraph_t graph = nullptr;
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  train(20);
  cudaStreamEndCapture(stream, &graph);
  CHECK(is_device_rate(summary_in(log).at("ips")));
}

TEST_CASE_FIXTURE(CudaRig,
                  "a loss that is fetched only for the log does not hide the device's time") {
  {
    auto meter = stepmeter::open(options);
    for (int number = 1; number <= 40; ++number) {
      auto step = meter.step(32);
      launch(nullptr, 5ms);
      if (step.logs()) cudaDeviceSynchronize();
    }
  }
  const Json summary = summary_in(log);
  CHECK(is_device_rate(summary.at("ips")));
  CHECK(summary.at("batch_quantiles").at("p50") > 0.0045);
}

TEST_CASE_FIXTURE(CudaRig, "spans make no context, and finish destroys every event") {
  options.device_events = stepmeter::cuda_events();
  auto meter = stepmeter::open(options);
  meter.span("too early").end();
  CHECK(cuda.contexts_made == 0);
  checks::warm_up();
  for (int number = 1; number <= 2010; ++number) {
    const auto step = meter.step(1);
    meter.span("kernel").end();
  }
  CHECK(meter.finish().device.value().spans.at("kernel").count == 2000);
  CHECK(cuda.live_events == 0);
}

TEST_CASE_FIXTURE(CudaRig,
                  "the program's unread error is left alone, and keeps no profiler from starting") {
  options.profile = "3:5";
  options.profilers = {stepmeter::cuda_profiler()};
  options.device_events = stepmeter::cuda_events();
  cuda.last_error = cudaErrorInvalidValue;
  train(10);
  CHECK(cuda.profiler_calls == 2);
  CHECK(cuda.last_error == cudaErrorInvalidValue);
  take_nvtx_calls();
}

TEST_CASE_FIXTURE(CudaRig, "with HIP loaded and no sync, the meter warns") {
  Dl_info any_library{};
  REQUIRE(dladdr(reinterpret_cast<void*>(&cuda_stand_in), &any_library) != 0);
  std::filesystem::copy_file(any_library.dli_fname, folder / "libamdhip64.so.6");
  const Outcome outcome = in_child([&] {
    options.text = "stderr";
    auto meter = stepmeter::open(options);
    dlopen((folder / "libamdhip64.so.6").c_str(), RTLD_LAZY);
    for (int number = 1; number <= 30; ++number) meter.step(1).end();
  });
  CHECK(occurrences(outcome.err, "HIP is loaded: the meter has no Options::sync") == 1);
}
