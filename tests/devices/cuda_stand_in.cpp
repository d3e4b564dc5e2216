#include "cuda_stand_in.hpp"

#include <cuda_profiler_api.h>
#include <cuda_runtime_api.h>

#include <cstdio>
#include <cstdlib>
#include <deque>
#include <utility>

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
struct CUevent_st {
  unsigned long long context = 0;  ///< 0 once it is destroyed.
  float time_ms = -1;
};

namespace {

CudaStandIn state;
std::deque<CUevent_st> events;
unsigned long long context = 0;
cudaStreamCaptureMode capture_mode = cudaStreamCaptureModeGlobal;

void hold_to(bool kept, const char* rule) {
  if (kept) return;
  std::fprintf(stderr, "broken rule: %s\n", rule);
  std::abort();
}

void make_context() {
  if (context == 0) context = static_cast<unsigned>(++state.contexts_made);
}

CUevent_st& use(cudaEvent_t event) {
  hold_to(event != nullptr && context != 0 && event->context == context,
          "no event is used after it is destroyed, or after a reset");
  hold_to(!state.capturing || capture_mode == cudaStreamCaptureModeRelaxed,
          "during a graph capture, events are used only in relaxed mode");
  return *event;
}

}  // namespace

CudaStandIn& cuda_stand_in() { return state; }

extern "C" {

int cuCtxGetCurrent(void** handle) { return *handle = &context, 0; }
int cuCtxGetId(void* /*handle*/, unsigned long long* id) {
  return *id = context, context != 0 ? 0 : 709;
}

cudaError_t cudaPeekAtLastError() { return static_cast<cudaError_t>(state.last_error); }
cudaError_t cudaGetLastError() {
  return static_cast<cudaError_t>(std::exchange(state.last_error, 0));
}
const char* cudaGetErrorString(cudaError_t /*error*/) { return "an error"; }
cudaError_t cudaGetDevice(int* device) { return *device = 0, cudaSuccess; }
cudaError_t cudaDriverGetVersion(int* version) { return *version = 13'000, cudaSuccess; }
cudaError_t cudaGetDeviceProperties(cudaDeviceProp* /*properties*/, int /*device*/) {
  return cudaSuccess;
}
cudaError_t cudaProfilerStart() { return ++state.profiler_calls, cudaSuccess; }
cudaError_t cudaProfilerStop() { return ++state.profiler_calls, cudaSuccess; }

cudaError_t cudaDeviceReset() {
  context = 0;
  state.live_events = 0;
  return cudaSuccess;
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  make_context();
  std::swap(*mode, capture_mode);
  return cudaSuccess;
}

cudaError_t cudaStreamIsCapturing(cudaStream_t /*stream*/, cudaStreamCaptureStatus* status) {
  make_context();
  *status = state.capturing ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone;
  return cudaSuccess;
}

cudaError_t cudaEventCreate(cudaEvent_t* event) {
  make_context();
  ++state.live_events;
  *event = &events.emplace_back(CUevent_st{context});
  return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  use(event).context = 0;
  --state.live_events;
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t /*stream*/) {
  hold_to(!state.capturing, "nothing is recorded during a graph capture");
  use(event).time_ms = state.now_ms;
  return cudaSuccess;
}

/// An event is done only once time has moved on.
cudaError_t cudaEventQuery(cudaEvent_t event) {
  return use(event).time_ms < state.now_ms ? cudaSuccess : cudaErrorNotReady;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) { return use(event), cudaSuccess; }

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t first, cudaEvent_t second) {
  hold_to(use(first).time_ms >= 0 && use(second).time_ms >= 0, "only recorded events have a time");
  *milliseconds = second->time_ms - first->time_ms;
  return cudaSuccess;
}
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
