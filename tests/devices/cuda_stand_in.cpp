#include "cuda_stand_in.hpp"

#include <cuda_profiler_api.h>
#include <cuda_runtime_api.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "gpu/launch.hpp"

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
namespace {
using Clock = std::chrono::steady_clock;
using Lock = std::lock_guard<std::recursive_mutex>;
}  // namespace

struct CUstream_st {
  void* context = nullptr;
  unsigned long long context_id = 0;
  bool is_blocking = true;
  CUgraph_st* capture = nullptr;
  Clock::time_point idle_at = {};
};

struct CUevent_st {
  unsigned long long context_id = 0;  ///< 0 once it is destroyed.
  Clock::time_point done_at = {};
};

struct CUgraph_st {
  std::vector<std::chrono::nanoseconds> kernels;
  bool is_invalidated = false;
};

namespace {

constexpr int invalid_context = 201;
constexpr int not_found = 500;
constexpr int not_ready = 600;
constexpr int context_is_destroyed = 709;
constexpr int forbidden_in_capture = 900;
constexpr int would_join_capture = 906;

struct Context {
  int device = 0;
  unsigned long long id = 0;            ///< 0 while it is not alive.
  std::vector<cudaStream_t> streams{};  ///< The legacy stream is the first.
};

std::recursive_mutex mutex;
CudaStandIn state;
std::array<Context, 2> primaries{{{0}, {1}}};
std::deque<Context> other_contexts;
std::deque<CUstream_st> streams;
std::deque<CUevent_st> events;
std::deque<CUgraph_st> graphs;
int captures = 0;
thread_local std::vector<Context*> stack;
thread_local int capture_mode = cudaStreamCaptureModeGlobal;

void hold_to(bool kept, const char* rule) {
  if (kept) return;
  std::fprintf(stderr, "broken rule: %s\n", rule);
  std::abort();
}

cudaStream_t add_stream(Context& context, bool is_blocking) {
  streams.push_back({&context, context.id, is_blocking});
  return context.streams.emplace_back(&streams.back());
}

void start(Context& context) {
  context.id = static_cast<unsigned>(++state.contexts_made);
  context.streams.clear();
  add_stream(context, true);
}

int check_current() {
  return stack.empty() ? invalid_context : stack.back()->id == 0 ? context_is_destroyed : 0;
}

Context& current() {
  hold_to(check_current() == 0, "a live context is current");
  return *stack.back();
}

/// As the runtime does, it makes one if need be.
Context& runtime_context() {
  if (stack.empty()) stack.push_back(primaries.data());
  if (stack.back()->id == 0) start(*stack.back());
  return current();
}

Context& context_of(const CUstream_st& stream) { return *static_cast<Context*>(stream.context); }

CUstream_st& use(cudaStream_t stream) {
  if (stream == nullptr || stream == cudaStreamLegacy) return *current().streams[0];
  hold_to(context_of(*stream).id == stream->context_id, "no stream is used after its context");
  return *stream;
}

CUevent_st& use(cudaEvent_t event) {
  hold_to(event != nullptr && event->context_id == current().id,
          "an event is used only while it lives, and in its own context");
  hold_to(captures == 0 || capture_mode == cudaStreamCaptureModeRelaxed,
          "during a graph capture, events are used only in relaxed mode");
  return *event;
}

/// The legacy stream and the blocking streams wait for each other.
bool follows(const CUstream_st& stream, const CUstream_st& other) {
  const CUstream_st* legacy = context_of(stream).streams[0];
  return &other == &stream || (&stream == legacy && other.is_blocking) ||
         (&other == legacy && stream.is_blocking);
}

/// When all that the stream's next work would follow is done. To ask enqueues nothing.
Clock::time_point idle_at(const CUstream_st& stream) {
  Clock::time_point time;
  for (const CUstream_st* other : context_of(stream).streams) {
    if (!follows(stream, *other)) continue;
    hold_to(other->capture == nullptr, "no event, wait or query joins a graph capture");
    time = std::max(time, other->idle_at);
  }
  return time;
}

/// Returns when the work will be done.
Clock::time_point enqueue(CUstream_st& stream, std::chrono::nanoseconds length) {
  return stream.idle_at = std::max(Clock::now(), idle_at(stream)) + length;
}

/// A wait for a whole context, or its event, invalidates the captures of all streams and threads.
bool breaks_captures(const Context& context) {
  bool breaks = false;
  for (const CUstream_st* stream : context.streams) {
    if (stream->capture != nullptr) breaks = stream->capture->is_invalidated = true;
  }
  return breaks;
}

Clock::time_point idle_at(const Context& context) {
  Clock::time_point time = Clock::now();
  if (breaks_captures(context)) return time;
  for (const CUstream_st* stream : context.streams) time = std::max(time, stream->idle_at);
  return time;
}

/// Other threads go on meanwhile.
template <class Time>
cudaError_t sleep_until(Time time) {
  std::unique_lock lock(mutex);
  const Clock::time_point end = time();
  lock.unlock();
  std::this_thread::sleep_until(end);
  return cudaSuccess;
}

}  // namespace

CudaStandIn& cuda_stand_in() { return state; }

void launch(cudaStream_t stream, std::chrono::nanoseconds length) {
  const Lock lock(mutex);
  runtime_context();
  if (CUgraph_st* graph = use(stream).capture) return graph->kernels.push_back(length);
  enqueue(use(stream), length);
}

extern "C" {

// The driver.

int cuInit(unsigned /*flags*/) { return hold_to(false, "the meter never starts the driver"), 0; }
int cuDriverGetVersion(int* version) { return *version = 13'000, 0; }
int cuDeviceGetCount(int* count) { return *count = int{primaries.size()}, 0; }
int cuDeviceGet(int* device, int ordinal) { return *device = ordinal, 0; }
int cuDeviceTotalMem_v2(std::size_t* bytes, int /*device*/) { return *bytes = 1U << 30U, 0; }
int cuDeviceGetName(char* name, int size, int device) {
  return std::snprintf(name, static_cast<std::size_t>(size), "Stand-in %d", device), 0;
}

int cuDevicePrimaryCtxGetState(int device, unsigned* /*flags*/, int* is_active) {
  const Lock lock(mutex);
  return *is_active = primaries.at(static_cast<std::size_t>(device)).id != 0 ? 1 : 0, 0;
}
int cuDevicePrimaryCtxRetain(void** handle, int device) {
  const Lock lock(mutex);
  Context& context = primaries.at(static_cast<std::size_t>(device));
  hold_to(context.id != 0, "only an active context is retained");
  return *handle = &context, 0;
}
int cuDevicePrimaryCtxRelease_v2(int /*device*/) { return 0; }

int cuCtxCreate_v2(void** handle, unsigned /*flags*/, int device) {
  const Lock lock(mutex);
  start(*stack.emplace_back(&other_contexts.emplace_back(Context{device})));
  return *handle = stack.back(), 0;
}
int cuCtxDestroy_v2(void* /*handle*/) {
  const Lock lock(mutex);
  current().id = 0;
  return stack.pop_back(), 0;
}
int cuCtxGetCurrent(void** handle) { return *handle = stack.empty() ? nullptr : stack.back(), 0; }
int cuCtxPushCurrent_v2(void* handle) {
  const Lock lock(mutex);
  stack.push_back(static_cast<Context*>(handle));
  return current(), 0;
}
int cuCtxPopCurrent_v2(void** handle) { return *handle = stack.back(), stack.pop_back(), 0; }
int cuCtxGetDevice(int* device) { return *device = stack.back()->device, 0; }
int cuCtxGetId(void* handle, unsigned long long* id) {
  const Lock lock(mutex);
  *id = handle != nullptr ? static_cast<Context*>(handle)->id : current().id;
  return hold_to(*id != 0, "no dead context is asked for its id"), 0;
}
int cuCtxSynchronize() {
  return sleep_until([] { return idle_at(current()); });
}
int cuCtxRecordEvent(void* handle, cudaEvent_t event) {
  const Lock lock(mutex);
  if (state.is_before_12_5) return not_found;
  const Context& context = *static_cast<Context*>(handle);
  if (breaks_captures(context)) return forbidden_in_capture;
  return use(event).done_at = idle_at(context), 0;
}

int cuThreadExchangeStreamCaptureMode(int* mode) { return std::swap(*mode, capture_mode), 0; }
int cuStreamCreate(cudaStream_t* stream, unsigned flags) {
  const Lock lock(mutex);
  ++state.live_streams_of_driver;
  return *stream = add_stream(current(), flags != cudaStreamNonBlocking), 0;
}
int cuStreamDestroy_v2(cudaStream_t stream) {
  const Lock lock(mutex);
  --state.live_streams_of_driver;
  return use(stream).context_id = 0, 0;
}
int cuStreamQuery(cudaStream_t stream) {
  const Lock lock(mutex);
  hold_to(captures == 0 || capture_mode == cudaStreamCaptureModeRelaxed,
          "during a graph capture, streams are asked only in relaxed mode");
  return idle_at(use(stream)) <= Clock::now() ? 0 : not_ready;
}
int cuStreamGetCtx(cudaStream_t stream, void** handle) {
  const Lock lock(mutex);
  return *handle = use(stream).context, 0;
}
int cuStreamIsCapturing(cudaStream_t handle, int* status) {
  const Lock lock(mutex);
  if (const int error = check_current()) return error;
  const CUstream_st& stream = use(handle);
  *status = stream.capture != nullptr ? 1 : 0;
  for (const CUstream_st* other : context_of(stream).streams) {
    if (other != &stream && other->capture != nullptr && follows(stream, *other))
      return would_join_capture;
  }
  return 0;
}

int cuEventCreate(cudaEvent_t* event, unsigned /*flags*/) {
  const Lock lock(mutex);
  ++state.live_events;
  return *event = &events.emplace_back(CUevent_st{current().id}), 0;
}
int cuEventDestroy_v2(cudaEvent_t event) {
  const Lock lock(mutex);
  --state.live_events;
  return use(event).context_id = 0, 0;
}
int cuEventRecord(cudaEvent_t event, cudaStream_t stream) {
  const Lock lock(mutex);
  hold_to(use(event).context_id == use(stream).context_id,
          "an event and its stream share a context");
  ++state.events_recorded;
  if (&use(stream) == current().streams[0]) ++state.events_in_legacy_stream;
  return event->done_at = enqueue(use(stream), {}), 0;
}
int cuEventQuery(cudaEvent_t event) {
  const Lock lock(mutex);
  return use(event).done_at <= Clock::now() ? 0 : not_ready;
}
int cuEventElapsedTime(float* milliseconds, cudaEvent_t first, cudaEvent_t second) {
  const Lock lock(mutex);
  hold_to(std::min(use(first).done_at, use(second).done_at) > Clock::time_point(),
          "only recorded events have a time");
  *milliseconds =
      std::chrono::duration<float, std::milli>(second->done_at - first->done_at).count();
  return std::max(cuEventQuery(first), cuEventQuery(second));
}

// The runtime.

cudaError_t cudaPeekAtLastError() { return static_cast<cudaError_t>(state.last_error); }
cudaError_t cudaGetLastError() {
  return static_cast<cudaError_t>(std::exchange(state.last_error, 0));
}
const char* cudaGetErrorString(cudaError_t /*error*/) { return "an error"; }
cudaError_t cudaProfilerStart() { return ++state.profiler_calls, cudaSuccess; }
cudaError_t cudaProfilerStop() { return ++state.profiler_calls, cudaSuccess; }
cudaError_t cudaDriverGetVersion(int* version) { return cuDriverGetVersion(version), cudaSuccess; }
cudaError_t cudaGetDeviceCount(int* count) { return cuDeviceGetCount(count), cudaSuccess; }
cudaError_t cudaGetDevice(int* device) {
  return *device = stack.empty() ? 0 : stack.back()->device, cudaSuccess;
}
cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  return cuDeviceGetName(properties->name, sizeof properties->name, device), cudaSuccess;
}
cudaError_t cudaMemGetInfo(std::size_t* unused, std::size_t* total) {
  return cuDeviceTotalMem_v2(total, 0), *unused = *total, cudaSuccess;
}
cudaError_t cudaSetDevice(int device) {
  const Lock lock(mutex);
  stack = {&primaries.at(static_cast<std::size_t>(device))};
  return runtime_context(), cudaSuccess;
}
cudaError_t cudaDeviceReset() {
  const Lock lock(mutex);
  if (!stack.empty()) stack.back()->id = 0;
  return state.live_events = state.live_streams_of_driver = 0, cudaSuccess;
}
cudaError_t cudaDeviceSynchronize() {
  return sleep_until([] { return idle_at(runtime_context()); });
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  const Lock lock(mutex);
  return *stream = add_stream(runtime_context(), flags != cudaStreamNonBlocking), cudaSuccess;
}
cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return sleep_until([&] { return idle_at(use(stream)); });
}
cudaError_t cudaStreamQuery(cudaStream_t stream) {
  return static_cast<cudaError_t>(cuStreamQuery(stream));
}
cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  int is_capturing = 0;
  if (const int error = cuStreamIsCapturing(stream, &is_capturing))
    return static_cast<cudaError_t>(state.last_error = error);
  *status = is_capturing != 0 ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone;
  return cudaSuccess;
}
cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode /*mode*/) {
  const Lock lock(mutex);
  return use(stream).capture = &graphs.emplace_back(), ++captures, cudaSuccess;
}
cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  const Lock lock(mutex);
  *graph = std::exchange(use(stream).capture, nullptr);
  --captures;
  return (*graph)->is_invalidated ? cudaErrorStreamCaptureInvalidated : cudaSuccess;
}
cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t* /*nodes*/, std::size_t* count) {
  return *count = graph->kernels.size(), cudaSuccess;
}
cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* runnable, cudaGraph_t graph,
                                          unsigned long long /*flags*/) {
  return *runnable = reinterpret_cast<cudaGraphExec_t>(graph), cudaSuccess;
}
cudaError_t cudaGraphLaunch(cudaGraphExec_t runnable, cudaStream_t stream) {
  for (const auto length : reinterpret_cast<cudaGraph_t>(runnable)->kernels) launch(stream, length);
  return cudaSuccess;
}

cudaError_t cudaEventCreate(cudaEvent_t* event) {
  const Lock lock(mutex);
  return runtime_context(), cuEventCreate(event, 0), cudaSuccess;
}
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return cuEventRecord(event, stream), cudaSuccess;
}
cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t first, cudaEvent_t second) {
  return static_cast<cudaError_t>(cuEventElapsedTime(milliseconds, first, second));
}
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
