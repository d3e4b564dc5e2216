// The CUDA back end against a stand-in for the runtime. This is not a test on a GPU.
#include <stepmeter/profiling/cuda_profiler.hpp>

#include "devices/cuda_stand_in.hpp"
#include "support/rig.hpp"

using namespace test;

namespace {

struct CudaRig : Rig {
  CudaRig() {
    cudaDeviceReset();
    cuda = {};
    options.quiet += ",workload_too_small,no_overlap";
    options.device_events = stepmeter::cuda_events();
  }

  /// Each has a span of 2 ms.
  void spans(int count) {
    for (int taken = 0; taken < count; ++taken) {
      const auto step = meter.step(1);
      const auto span = meter.span("kernel");
      cuda.now_ms += 2;
      wait(4ms);
    }
  }

  CudaStandIn& cuda = cuda_stand_in();
};

}  // namespace

TEST_CASE_FIXTURE(CudaRig, "with no span, no context is made") {
  open();
  steps(20, 1, 1ms);
  finish();
  options.device_events.reset();
  CHECK(cuda.contexts_made == 0);
}

TEST_CASE_FIXTURE(CudaRig,
                  "finish destroys every event, so a reset may follow while Options lives") {
  open();
  spans(2000);
  CHECK(finish().device.value().spans.at("kernel").ns == 4000 * ms);
  CHECK(cuda.live_events == 0);
  cudaDeviceReset();
  options.device_events.reset();
  CHECK(cuda.contexts_made == 1);
}

TEST_CASE_FIXTURE(CudaRig, "a reset before finish loses only the spans in flight") {
  open();
  spans(10);
  cudaDeviceReset();
  spans(10);
  cudaDeviceReset();
  const stepmeter::DeviceTimes device = finish().device.value();
  CHECK(device.spans.at("kernel").count == 16);
  CHECK(device.dropped == 4);
  CHECK(cuda.contexts_made == 2);
}

TEST_CASE_FIXTURE(CudaRig, "nothing is recorded during a graph capture") {
  open();
  spans(5);
  cuda.capturing = true;
  spans(3);
  cuda.capturing = false;
  CHECK(finish().device.value().dropped == 3);
}

TEST_CASE_FIXTURE(CudaRig,
                  "the program's unread error is left alone, and keeps no profiler from starting") {
  options.profile = "3:5";
  options.profilers = {stepmeter::cuda_profiler()};
  cuda.last_error = cudaErrorInvalidValue;
  open();
  spans(10);
  finish();
  CHECK(cuda.profiler_calls == 2);
  CHECK(cuda.last_error == cudaErrorInvalidValue);
  take_nvtx_calls();
}
