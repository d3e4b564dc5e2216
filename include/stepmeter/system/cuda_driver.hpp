// Calls CUDA's driver if the program has loaded it, with no header or library of CUDA's.
#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>
#include <thread>

#include "stepmeter/api/manual_clock.hpp"
#include "stepmeter/api/records.hpp"
#include "stepmeter/basics/fmt.hpp"
#include "stepmeter/system/loaded_libraries.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

/// It never starts the driver, makes no context, and keeps no context's handle, which could die.
/// The runtime's last error is not touched by the driver.
class CudaDriver {
 public:
  /// A context, stream or event.
  using Handle = void*;

  /// In the order of the names in `is_loaded`.
  enum Function {
    get_current,
    push_current,
    pop_current,
    get_context_id,
    get_context_device,
    record_context,
    synchronize_context,
    count_devices,
    get_device,
    get_primary_state,
    retain_primary,
    release_primary,
    get_device_name,
    get_device_memory,
    get_version,
    is_capturing,
    get_stream_context,
    create_stream,
    query_stream,
    destroy_stream,
    exchange_capture_mode,
    create_event,
    record_event,
    query_event,
    destroy_event,
    elapsed_time_v2,
    elapsed_time,
    function_count
  };

  // These are values of CUresult.
  static constexpr int success = 0;
  static constexpr int not_found = 500;
  static constexpr int not_ready = 600;
  static constexpr int would_join_capture = 906;

  // NOLINTNEXTLINE(performance-no-int-to-ptr): it is CU_STREAM_LEGACY.
  static Handle legacy_stream() noexcept { return reinterpret_cast<Handle>(std::uintptr_t{1}); }

  bool is_loaded() noexcept { return is_loaded_ || (library_.is_loaded() && find_functions()); }

  /// The arguments must have the types that the function takes.
  template <class... Arguments>
  int call(Function function, Arguments... arguments) const noexcept {
    const auto address = reinterpret_cast<int (*)(Arguments...)>(functions_[function]);
    return address != nullptr ? address(arguments...) : not_found;
  }

  /// Makes each context current in turn, and calls `visit()` until that returns true: first this
  /// thread's own, and then each active device's. With `own_suffices`, a thread that has its own
  /// gets no other. Returns false if there is none.
  template <class Visit>
  bool in_contexts(bool own_suffices, Visit visit) noexcept {
    return visit_contexts(
        own_suffices, [](void* state) { return (*static_cast<Visit*>(state))(); }, &visit);
  }

  /// The context must be alive. During `visit()`, no call of ours can spoil a graph capture by
  /// being one of those that a capture forbids in all threads.
  template <class Visit>
  bool in_context(Handle context, Visit visit) const noexcept {
    const bool pushes = context != current_context();
    if (pushes && call(push_current, context) != success) return false;
    int mode = 2;  // CU_STREAM_CAPTURE_MODE_RELAXED
    const bool is_relaxed = call(exchange_capture_mode, &mode) == success;
    const bool result = visit();
    if (is_relaxed) call(exchange_capture_mode, &mode);
    if (pushes) call(pop_current, &context);
    return result;
  }

  // The rest is about the current context.

  [[nodiscard]] Handle current_context() const noexcept {
    Handle context = nullptr;
    return call(get_current, &context) == success ? context : nullptr;
  }

  /// No later context has the same. It is 0 with a driver before CUDA 12.
  [[nodiscard]] unsigned long long context_id() const noexcept {
    unsigned long long id = 0;
    return call(get_context_id, Handle(), &id) == success ? id + 1 : 0;
  }

  /// `success` if an event may be recorded in the stream, with no graph capture in the way.
  [[nodiscard]] int check_stream(Handle stream) const noexcept {
    int capture = 0;
    const int result = call(is_capturing, stream, &capture);
    return result == success && capture != 0 ? would_join_capture : result;
  }

  /// For the event, or with none, for the legacy stream, which may not be asked during a capture.
  /// It polls, because the driver's own waits have no limit, and returns `not_ready` once
  /// `limit_ns` has passed. The time for which it saw work is added to `busy_ns`.
  STEPMETER_COLD STEPMETER_RARE int await(Handle event, std::int64_t limit_ns,
                                          std::int64_t& busy_ns) const noexcept {
    constexpr std::int64_t one_ms = 1'000'000;
    const std::int64_t before_ns = busy_ns;
    for (const std::int64_t start_ns = steady_ns();;) {
      const std::int64_t waited_ns = steady_ns() - start_ns;
      int result = event != nullptr ? call(query_event, event) : check_stream(legacy_stream());
      if (event == nullptr && result == success) result = call(query_stream, legacy_stream());
      if (result != not_ready || waited_ns >= limit_ns) return result;
      busy_ns = before_ns + waited_ns;
      if (waited_ns > one_ms || event == nullptr)
        std::this_thread::sleep_for(
            std::chrono::nanoseconds((std::min)(1 + waited_ns / 8192, one_ms)));
    }
  }

  STEPMETER_COLD void describe(ByName<std::string>& description) const {
    int device = 0;
    int version = 0;
    std::size_t bytes = 0;
    std::array<char, 256> model{};
    call(get_context_device, &device);
    call(get_device_name, model.data(), int{model.size() - 1}, device);
    call(get_device_memory, &bytes, device);
    call(get_version, &version);
    describe(description, model.data(), version, bytes);
  }

  STEPMETER_COLD static void describe(ByName<std::string>& description, const char* model,
                                      int version, std::size_t bytes) {
    description["model"] = model;
    description["driver"] = fmt::format("CUDA {}.{}", version / 1000, version % 1000 / 10);
    description["memory"] = fmt::format("{} MiB", bytes >> 20U);
  }

 private:
  STEPMETER_COLD bool find_functions() noexcept {
    constexpr std::array<const char*, function_count> names{"cuCtxGetCurrent",
                                                            "cuCtxPushCurrent_v2",
                                                            "cuCtxPopCurrent_v2",
                                                            "cuCtxGetId",
                                                            "cuCtxGetDevice",
                                                            "cuCtxRecordEvent",
                                                            "cuCtxSynchronize",
                                                            "cuDeviceGetCount",
                                                            "cuDeviceGet",
                                                            "cuDevicePrimaryCtxGetState",
                                                            "cuDevicePrimaryCtxRetain",
                                                            "cuDevicePrimaryCtxRelease_v2",
                                                            "cuDeviceGetName",
                                                            "cuDeviceTotalMem_v2",
                                                            "cuDriverGetVersion",
                                                            "cuStreamIsCapturing",
                                                            "cuStreamGetCtx",
                                                            "cuStreamCreate",
                                                            "cuStreamQuery",
                                                            "cuStreamDestroy_v2",
                                                            "cuThreadExchangeStreamCaptureMode",
                                                            "cuEventCreate",
                                                            "cuEventRecord",
                                                            "cuEventQuery",
                                                            "cuEventDestroy_v2",
                                                            "cuEventElapsedTime_v2",
                                                            "cuEventElapsedTime"};
    for (std::size_t at = 0; at < names.size(); ++at) functions_[at] = library_.function(names[at]);
    return is_loaded_ = true;
  }

  /// A context stays current after it has been reset or destroyed, but then refuses every call.
  [[nodiscard]] Handle own_context() const noexcept {
    Handle context = current_context();
    if (context == nullptr) return nullptr;
    const int result = check_stream(legacy_stream());
    return result == success || result == would_join_capture ? context : nullptr;
  }

  STEPMETER_COLD STEPMETER_RARE bool visit_contexts(bool own_suffices, bool (*visit)(void*),
                                                    void* state) noexcept {
    if (!is_loaded()) return false;
    const auto visit_in = [&](Handle context) {
      return in_context(context, [&] { return visit(state); });
    };
    Handle own = own_context();
    if (own != nullptr && (visit_in(own) || own_suffices)) return true;
    bool found = own != nullptr;
    int devices = 0;
    if (call(count_devices, &devices) != success) return found;
    for (int ordinal = 0; ordinal < devices; ++ordinal) {
      int device = 0;
      int is_active = 0;
      unsigned flags = 0;
      Handle context = nullptr;
      // To retain a context that is not active would make it.
      if (call(get_device, &device, ordinal) != success ||
          call(get_primary_state, device, &flags, &is_active) != success || is_active == 0 ||
          call(retain_primary, &context, device) != success) {
        continue;
      }
      found = true;
      const bool is_last = context != own && visit_in(context);
      call(release_primary, device);
      if (is_last) break;
    }
    return found;
  }

#if defined(_WIN32)
  LibraryWatch library_{"nvcuda.dll"};
#else
  LibraryWatch library_{"libcuda.so"};
#endif
  bool is_loaded_ = false;
  std::array<AnyFunction, function_count> functions_{};
};

}  // namespace detail
STEPMETER_NAMESPACE_END
