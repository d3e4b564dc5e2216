// Times spans with OpenCL events. Opt-in: include it, and link OpenCL 1.2 or later.
#pragma once

#if defined(__APPLE__)
#include <OpenCL/cl.h>
#else
#include <CL/cl.h>
#endif

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "stepmeter/api/extensions.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

/// Owns the events of the spans in flight.
class OpenclEvents final : public DeviceEvents {
 public:
  std::string start(std::size_t slots, ByName<std::string>& /*description*/) override {
    slots_ = std::vector<Slot>(slots);
    return {};
  }

  bool begin(std::size_t slot, void* stream) override {
    slots_[slot] = {mark(stream), nullptr};
    return slots_[slot].begin != nullptr;
  }

  bool end(std::size_t slot, void* stream, void* event) override {
    Slot& events = slots_[slot];
    if (event != nullptr && clRetainEvent(static_cast<cl_event>(event)) == CL_SUCCESS) {
      events = {nullptr, Event(static_cast<cl_event>(event))};
    } else {
      events.end = mark(stream);
      // A runtime may hold the marker back until the next blocking call, and time it only then.
      if (events.end != nullptr) clFlush(static_cast<cl_command_queue>(stream));
    }
    return events.end != nullptr;
  }

  Times read(std::size_t slot, bool wait) override {
    Slot& events = slots_[slot];
    cl_event end = events.end.get();
    if (wait) clWaitForEvents(1, &end);
    cl_int status = CL_COMPLETE;
    clGetEventInfo(end, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, nullptr);
    if (status > CL_COMPLETE) return {};
    Times times;
    times.exact = events.begin == nullptr;
    const bool timed =
        (times.exact ? time_of(end, CL_PROFILING_COMMAND_START, times.begin_ns)
                     : time_of(events.begin.get(), CL_PROFILING_COMMAND_END, times.begin_ns)) &&
        time_of(end, CL_PROFILING_COMMAND_END, times.end_ns);
    times.state = timed ? Times::State::done : Times::State::lost;
    events = {};
    return times;
  }

  void stop() override { slots_.clear(); }

 private:
  struct Release {
    void operator()(cl_event event) const noexcept { clReleaseEvent(event); }
  };
  using Event = std::unique_ptr<_cl_event, Release>;

  /// With no `begin`, `end` is a command's own event.
  struct Slot {
    Event begin;
    Event end;
  };

  static Event mark(void* queue) noexcept {
    cl_event event = nullptr;
    if (queue != nullptr)
      clEnqueueMarkerWithWaitList(static_cast<cl_command_queue>(queue), 0, nullptr, &event);
    return Event(event);
  }

  static bool time_of(cl_event event, cl_profiling_info which, std::int64_t& ns) noexcept {
    return clGetEventProfilingInfo(event, which, sizeof ns, &ns, nullptr) == CL_SUCCESS;
  }

  std::vector<Slot> slots_;
};

}  // namespace detail

/// For `Options::device_events`. Queues must be in order, on one device, and made with
/// `CL_QUEUE_PROFILING_ENABLE`.
inline std::shared_ptr<DeviceEvents> opencl_events() {
  return std::make_shared<detail::OpenclEvents>();
}

STEPMETER_NAMESPACE_END
